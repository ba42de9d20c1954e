"""What each session has counted so far, such as its guarded calls and the files that it wrote."""

import sqlite3

from second_brain.text import count

GUARDED, SAVED = "guarded", "tokens saved"


def add(db: sqlite3.Connection, session: str, name: str, now: float, number: int = 1) -> int:
    """Add to a counter, and return its new value. Counters outlast a compaction."""
    query = """
        INSERT INTO tallies VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET number = number + excluded.number, time = excluded.time RETURNING number"""
    return int(db.execute(query, [session, name, number, now]).fetchall()[0][0])


def clear(db: sqlite3.Connection, session: str, name: str) -> None:
    db.execute("DELETE FROM tallies WHERE session = ? AND name = ?", [session, name])


def release(db: sqlite3.Connection, session: str) -> None:
    """Queue the files that a finished turn wrote, so that each is reviewed once, as it ended up."""
    query = "UPDATE OR REPLACE tallies SET name = 'review' || substr(name, 6) WHERE session = ?"
    db.execute(f"{query} AND name GLOB 'wrote *'", [session])


def to_review(db: sqlite3.Connection) -> list[tuple[str, str]]:
    """Return the queued files, each with its session."""
    rows = db.execute("SELECT session, substr(name, 8) FROM tallies WHERE name GLOB 'review *'")
    return [(session, file) for session, file in rows]


def tallies(db: sqlite3.Connection, session: str) -> dict[str, int]:
    return dict(db.execute("SELECT name, number FROM tallies WHERE session = ?", [session]))


def total(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute("SELECT total(number) FROM tallies WHERE name = ?", [name]).fetchone()[0])


def summary(counts: dict[str, int]) -> str:
    guarded, stopped = counts.get(GUARDED, 0), counts.get("deny", 0) + counts.get("ask", 0)
    share = (
        f"{100 * (guarded - stopped) // guarded}% of {count(guarded, 'guarded action')} passed; "
        if guarded
        else ""
    )
    names = {"deny": "denied", "ask": "asked", "flag": "flagged"}
    return share + ", ".join(f"{counts.get(key, 0)} {name}" for key, name in names.items())
