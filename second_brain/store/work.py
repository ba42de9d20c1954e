"""What each session was asked, what it touched, and how that ended."""

import json
import sqlite3
from typing import NamedTuple

KEPT = 500  # For each project.


class Work(NamedTuple):
    session: str
    time: float
    goal: str = ""
    outcome: str = ""  # pass, fail, or empty for unknown.
    edited: tuple[str, ...] = ()
    read: tuple[str, ...] = ()


def get(db: sqlite3.Connection, session: str) -> Work | None:
    row = db.execute("SELECT * FROM work WHERE session = ?", [session]).fetchone()
    return _work(row) if row else None


def put(db: sqlite3.Connection, project: str, work: Work) -> None:
    details = json.dumps({"edited": work.edited, "read": work.read}, ensure_ascii=False)
    values = [work.session, project, work.time, work.goal, work.outcome, details]
    db.execute("REPLACE INTO work VALUES (?, ?, ?, ?, ?, ?)", values)
    older = "SELECT session FROM work WHERE project = ? ORDER BY time DESC LIMIT -1 OFFSET ?"
    db.execute(f"DELETE FROM work WHERE session IN ({older})", [project, KEPT])


def of_project(db: sqlite3.Connection, project: str) -> list[Work]:
    """Newest first."""
    query = "SELECT * FROM work WHERE project = ? ORDER BY time DESC"
    return list(map(_work, db.execute(query, [project])))


def _work(row: sqlite3.Row) -> Work:
    try:
        details = json.loads(row["details"])
    except ValueError:  # A purge may have cut through the JSON.
        details = {}
    edited, read = (tuple(details.get(name, ())) for name in ("edited", "read"))
    return Work(row["session"], row["time"], row["goal"], row["outcome"], edited, read)
