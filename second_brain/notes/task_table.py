"""Each session's working state, as one JSON object."""

import json
import sqlite3
from typing import Any


def get(db: sqlite3.Connection, session: str) -> dict[str, Any]:
    row = db.execute("SELECT details FROM tasks WHERE session = ?", [session]).fetchone()
    try:
        return dict(json.loads(row[0])) if row else {}
    except ValueError:  # A purge may have cut through the JSON.
        return {}


def put(
    db: sqlite3.Connection, session: str, project: str, now: float, details: dict[str, Any]
) -> None:
    query = """
        INSERT INTO tasks VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET time = excluded.time, details = excluded.details"""
    db.execute(query, [session, project, now, json.dumps(details, ensure_ascii=False)])


def latest(db: sqlite3.Connection, project: str) -> str:
    query = "SELECT session FROM tasks WHERE project = ? ORDER BY time DESC LIMIT 1"
    row = db.execute(query, [project]).fetchone()
    return str(row[0]) if row else ""
