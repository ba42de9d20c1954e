"""The `queries` table: recent searches for prompts, which `sb eval retrieval` replays."""

import json
import sqlite3
from typing import NamedTuple

KEPT = 2000


class Asked(NamedTuple):
    session: str
    time: float
    prompt: str  # Empty if it was too long to keep, or was given no page.
    previous: str
    pool: list[str]  # The hashes of the passages that were ranked.
    given: dict[str, str]  # The pages that were given, each with its passage's hash.


def add(db: sqlite3.Connection, project: str, asked: Asked) -> None:
    details = json.dumps({"pool": asked.pool, "given": list(asked.given.items())})
    query = "INSERT INTO queries VALUES (NULL, ?, ?, ?, ?, ?, ?)"
    newest = db.execute(query, [project, *asked[:4], details]).lastrowid or 0
    db.execute("DELETE FROM queries WHERE id <= ?", [newest - KEPT])


def select(db: sqlite3.Connection, project: str) -> list[tuple[Asked, str]]:
    """Oldest first, each with its session's outcome."""
    query = """
        SELECT session, time, prompt, previous, details, coalesce(outcome, '')
        FROM queries LEFT JOIN sessions ON sessions.id = session
        WHERE queries.project = ? ORDER BY queries.id"""
    found = []
    for session, time, prompt, previous, text, outcome in db.execute(query, [project]):
        details = json.loads(text)
        asked = Asked(session, time, prompt, previous, details["pool"], dict(details["given"]))
        found.append((asked, outcome))
    return found
