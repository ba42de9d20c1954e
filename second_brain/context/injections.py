"""The `injections` table: what recent prompts were given, word for word, for the viewer."""

import sqlite3
import zlib
from typing import NamedTuple

from second_brain.store.state import transaction

KEPT = 1000


class Injection(NamedTuple):
    session: str
    time: float
    prompt: str  # Its opening. Empty for the start of a session.
    text: str


def add(db: sqlite3.Connection, project: str, prompt_id: str, given: Injection) -> None:
    """Record an injection. Two hooks may each answer a part of one prompt, and those are joined."""
    query = """
        INSERT INTO injections (project, key, session, time, prompt, text) VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET text = trim(text || char(10, 10) || excluded.text, char(10))"""
    # As in `sent_text`, a prompt is identified by its id together with its words.
    key = f"{prompt_id}:{zlib.crc32(given.prompt.encode())}" if prompt_id else None
    with transaction(db):
        db.execute(query, [project, key, *given])
        db.execute(
            "DELETE FROM injections WHERE id <= (SELECT max(id) FROM injections) - ?", [KEPT]
        )


def latest(db: sqlite3.Connection, project: str) -> list[Injection]:
    query = "SELECT session, time, prompt, text FROM injections WHERE project = ? ORDER BY id DESC"
    return [Injection(*row) for row in db.execute(query, [project])]


def text_given_to(db: sqlite3.Connection, session: str) -> str:
    """What a session was given at its latest start, and since."""
    query = """
        SELECT text FROM injections WHERE session = :session AND id >= coalesce(
            (SELECT max(id) FROM injections WHERE session = :session AND prompt = ''), 0)"""
    return "\n".join(row[0] for row in db.execute(query, {"session": session}))
