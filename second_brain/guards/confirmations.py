"""Calls that the person is being asked about.

The PreToolUse hook notes a call and asks. The client runs the call only on a yes, so a call that
arrives and finds its own note was confirmed.
"""

import sqlite3

from second_brain import clock

LIFE_SECONDS = 3600


def expect(db: sqlite3.Connection, call: str, session: str, now: float) -> None:
    db.execute("REPLACE INTO confirmations VALUES (?, ?, ?)", [call, session, now])


def redeem(db: sqlite3.Connection, call: str, session: str | None, now: float) -> bool:
    """True once. A caller that knows its session cannot use another session's note."""
    query = """
        DELETE FROM confirmations WHERE call = ? AND session = coalesce(?, session)
            AND time BETWEEN ? AND ?"""
    return (
        db.execute(query, [call, session, now - LIFE_SECONDS, now + clock.SLACK_SECONDS]).rowcount
        > 0
    )


def revoke(db: sqlite3.Connection, session: str, prefix: str = "") -> None:
    """A refused call never arrives, and its note must not be left for a later one to use."""
    where, values = "session = ? AND call GLOB ?", [session, prefix + "*"]
    if db.execute(f"SELECT 1 FROM confirmations WHERE {where}", values).fetchone():
        db.execute(f"DELETE FROM confirmations WHERE {where}", values)
