"""How long bookkeeping is kept. What a person or an agent wrote is never in here."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from second_brain import locks

DAY = 86400
KEPT_DAYS = {
    "confirmations": 1,
    "sent": 30,
    "injections": 30,
    "tallies": 30,
    "reports": 30,  # Of a session that was never archived.
    "notices": 30,
    # The client can resume a session for 30 days, unless it is told to keep them longer.
    "tasks": 90,
    "spend": 90,
    "usage": 730,
    "verdicts": 730,
}
# The person is owed a notice however long they stay away.
ONLY = {"notices": "shown"}
# That a failure was told, and what a server or a viewer leaves when it is killed.
MARKS = ("logs/told-*", "run/servers/*", "run/ui-*.html")
# What a context took in is needed while its session goes on, and can be worked out again.
CONTEXT_DAYS = 2
MARK_DAYS = 7


def expire(db: sqlite3.Connection, home: Path, now: float) -> None:
    for table, days in KEPT_DAYS.items():
        query = f"DELETE FROM {table} WHERE time < ? AND {ONLY.get(table, 'true')}"
        db.execute(query, [now - days * DAY])
    for path in (path for pattern in MARKS for path in home.glob(pattern)):
        with suppress(OSError):  # Its owner may remove it meanwhile.
            if path.stat().st_mtime < now - MARK_DAYS * DAY and not locks.is_held(path):
                path.unlink()
    for path in home.glob("cache/contexts/*"):
        with suppress(OSError):
            if path.stat().st_mtime < now - CONTEXT_DAYS * DAY:
                path.unlink()
