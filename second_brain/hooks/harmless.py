"""Letting a harmless shell command pass before the store is opened.

The person waits for this hook before every command, and most commands concern no guard and no note.
Finding that out here takes half the time that `events.respond` needs. This only ever says that
there is nothing to say: in any doubt, the event takes the usual way.

So that it stays quick, neither this module nor one that it imports may load `typing` or `pathlib`.
"""

import json
import os
import sqlite3
import time
from collections.abc import Mapping

from second_brain import environment
from second_brain.guards import counters
from second_brain.guards.table import may_run, names_sb, needs_parsing
from second_brain.store import connection
from second_brain.store.schema import MIGRATIONS
from second_brain.text import session_id

WAIT_SECONDS = 0.1
MAX_CONFIG_BYTES = 100_000
# An unfinished write is recovered, a pending confirmation is revoked, and a trial takes snapshots.
HAS_WORK = """
    SELECT 1 FROM operations WHERE done = 0
    UNION ALL SELECT 1 FROM confirmations WHERE session = ?
    UNION ALL SELECT 1 FROM trials WHERE NOT ended"""


def let_pass(payload: Mapping[str, object], environ: Mapping[str, str]) -> bool:
    """Whether this PreToolUse event needs no answer. If so, it has been counted."""
    given, session = payload.get("tool_input"), payload.get("session_id")
    line = given.get("command") if isinstance(given, dict) else None
    if payload.get("tool_name") != "Bash" or environment.QUARANTINE in environ:
        return False
    if not isinstance(line, str) or not isinstance(session, str):
        return False
    if needs_parsing(line) or names_sb(line):
        return False
    home = environment.store_home(environ)
    try:
        if _has_own_rules(home, environ) or _may_have_notes(home, line):
            return False
        return _count(home, session_id(session))
    except (OSError, ValueError, RecursionError, sqlite3.Error):
        return False  # The usual way meets the same fault, and knows what to do about it.


def _has_own_rules(home: str, environ: Mapping[str, str]) -> bool:
    path = os.path.join(home, environment.CONFIG)
    if environ.get("SB_GUARD_RULES"):
        return True
    if not os.path.lexists(path):
        return False
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_CONFIG_BYTES:
        return True
    with open(path, "rb") as file:
        config = json.load(file)
    return not isinstance(config, dict) or "guard_rules" in config


def _may_have_notes(home: str, line: str) -> bool:
    """Whether a note of any project is about a program that the line has."""
    if not os.path.exists(path := os.path.join(home, "cache", "pages.db")):
        return False
    with connection.borrowed(path, WAIT_SECONDS, lasting=False) as db:
        anchors = db.execute("SELECT anchor FROM anchors WHERE key = 'command:'").fetchall()
    return any(may_run(line, anchor) for (anchor,) in anchors)


def _count(home: str, session: str) -> bool:
    path = os.path.join(home, "state.db")
    with connection.borrowed(path, WAIT_SECONDS, wanted=len(MIGRATIONS)) as db:
        if db.execute(HAS_WORK, [session]).fetchall():
            return False
        counters.add(db, session, counters.GUARDED, time.time())
    return True
