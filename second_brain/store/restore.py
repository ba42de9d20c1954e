"""Putting the recent backup in the place of a `state.db` that is gone.

The notes and archives have changed since the backup, and they take precedence. So a copy of the
backup is first brought in line with them, and then renamed to `state.db` in one step.
"""

import json
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from second_brain import files, locks
from second_brain.clock import DAY
from second_brain.store import backups, connection, journal, notices, projects, schedule, state
from second_brain.store.conversations import archive
from second_brain.store.schema import MIGRATIONS
from second_brain.text import timestamp

# New ids skip this many, because the ids of lost rows are still quoted in conversations and must
# never name something else.
SKIPPED_IDS = 10_000
NUMBERED = ("operations", "dreams", "inbox", "attempts")


def run(home: Path, wait: float) -> None:
    """Restore `state.db`. Without a sound backup this does nothing, and the store starts empty."""
    backup, draft = backups.recent(home), backups.restoring(home) / "state.db"
    if not backup.is_file():
        return
    busy = "state.db is being restored from its backup; try again in a moment."
    with locks.hold(home / "run" / "restore.lock", wait, busy=busy):
        if not state.is_missing(home) or not backups.is_sound(backup):
            return
        shutil.rmtree(draft.parent, ignore_errors=True)
        try:
            backups.copy_database(backup, draft)
            with closing(state.connect(draft, wait, len(MIGRATIONS))) as db, state.transaction(db):
                state.take_steps(db, connection.version(db))
                _reconcile(db, home, timestamp(backup.stat().st_mtime))
            for ending in state.SIDE_FILES:  # The lost file's log would be played into this one.
                (home / f"state.db{ending}").unlink(missing_ok=True)
            draft.replace(home / "state.db")
            files.sync_folder(home)
        finally:
            shutil.rmtree(draft.parent, ignore_errors=True)


def _reconcile(db: sqlite3.Connection, home: Path, made: str) -> None:
    """Bring the backup's copy in line with the files, which have changed since it was `made`."""
    for table in NUMBERED:
        query = "DELETE FROM sqlite_sequence WHERE name = ? RETURNING seq"
        last = max((row[0] for row in db.execute(query, [table]).fetchall()), default=0)
        db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [table, last + SKIPPED_IDS])
    now = time.time()
    journal.note_gap(db, now)
    with suppress(ValueError, AttributeError):
        keys = json.loads(files.read(home / projects.KEYS_FILE) or "{}")
        db.executemany("REPLACE INTO project_keys VALUES (?, ?)", keys.items())
    # A model may have read these sessions since the backup. Learning from them again would bring
    # back notes that were undone.
    db.execute(
        "UPDATE sessions SET modelled_to = learned_to, answer = '' "
        "WHERE seen > (SELECT max(seen) FROM sessions) - ? AND NOT imported",
        [DAY],
    )
    archive.catch_up(db, home)
    schedule.make_due(db, "", schedule.BACKUP)
    notices.withdraw(db, "restored")
    notices.post(db, "restored", "", f"state.db was restored from its backup of {made}.", now)
