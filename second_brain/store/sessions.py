"""The queue: each session's transcript, and how far each stage has got with it."""

import sqlite3
from typing import Literal, NamedTuple

Cursor = Literal["read_to", "archived_to", "learned_to", "modelled_to"]


class Session(NamedTuple):
    id: str
    project: str
    transcript: str
    seen: float
    queued: int  # Counts events, so that one that arrives during a drain is not lost.
    ended: int
    by_agent: int  # Another agent started it, so none of its prompts are the person's.
    read_to: int  # A byte offset in the client's transcript. The rest are offsets in our archive.
    archived_to: int
    learned_to: int
    modelled_to: int


def enqueue(
    db: sqlite3.Connection,
    session: str,
    project: str,
    transcript: str,
    now: float,
    *,
    ended: bool = False,
    by_agent: bool = False,
) -> None:
    db.execute(
        """
        INSERT INTO sessions (id, project, transcript, seen, queued, ended, by_agent)
        VALUES (?, ?, ?, ?, 1, ?, ?)
        ON CONFLICT (id) DO UPDATE SET
            read_to = CASE WHEN transcript = excluded.transcript THEN read_to ELSE 0 END,
            transcript = excluded.transcript, seen = excluded.seen, queued = queued + 1,
            ended = excluded.ended""",
        [session, project, transcript, now, ended, by_agent],
    )


def get(db: sqlite3.Connection, session: str) -> Session:
    return Session(*db.execute("SELECT * FROM sessions WHERE id = ?", [session]).fetchone())


def queued(db: sqlite3.Connection) -> list[Session]:
    return _select(db, "queued > 0")


def unfinished(db: sqlite3.Connection, since: float) -> list[Session]:
    """Recent sessions. Their transcripts may have grown after their last event, or without one."""
    return _select(db, "seen > ?", since)


def unmodelled(db: sqlite3.Connection) -> list[Session]:
    return _select(db, "modelled_to < learned_to")


def requeue(db: sqlite3.Connection, session: str) -> None:
    db.execute("UPDATE sessions SET queued = queued + 1 WHERE id = ?", [session])


def dequeue(db: sqlite3.Connection, session: Session) -> None:
    query = "UPDATE sessions SET queued = max(0, queued - ?) WHERE id = ?"
    db.execute(query, [session.queued, session.id])


def advance(db: sqlite3.Connection, session: str, cursor: Cursor, offset: int) -> None:
    db.execute(f"UPDATE sessions SET {cursor} = ? WHERE id = ?", [offset, session])


def is_new_turn(db: sqlite3.Connection, turn: str) -> bool:
    """True once for each turn: a forked session repeats its parent's."""
    return db.execute("INSERT OR IGNORE INTO turns VALUES (?)", [turn]).rowcount > 0


def last_capture(db: sqlite3.Connection) -> float | None:
    last: float | None = db.execute("SELECT max(seen) FROM sessions WHERE read_to").fetchone()[0]
    return last


def _select(db: sqlite3.Connection, condition: str, *values: float) -> list[Session]:
    query = f"SELECT * FROM sessions WHERE {condition} ORDER BY seen"
    return [Session(*row) for row in db.execute(query, values)]
