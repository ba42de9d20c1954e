"""When each recurring task last ran, for each project."""

import sqlite3

from second_brain import clock

DREAM, SUGGESTION = "dream", "suggestion"
RESCRUB = "rescrub"  # A migration adds this entry, and the worker deletes it when the task is done.
BACKUP = "backup"


def last(db: sqlite3.Connection, project: str, task: str) -> float:
    """When the task last ran, or 0 if it never has."""
    row = db.execute(
        "SELECT time FROM schedule WHERE project = ? AND task = ?", [project, task]
    ).fetchone()
    return float(row[0]) if row else 0


def has(db: sqlite3.Connection, project: str, task: str) -> bool:
    query = "SELECT 1 FROM schedule WHERE project = ? AND task = ?"
    return db.execute(query, [project, task]).fetchone() is not None


def make_due(db: sqlite3.Connection, project: str, task: str) -> None:
    db.execute("DELETE FROM schedule WHERE project = ? AND task = ?", [project, task])


def is_due(db: sqlite3.Connection, project: str, task: str, now: float, every: float) -> bool:
    return clock.age(last(db, project, task), now) >= every


def record_run(db: sqlite3.Connection, project: str, task: str, now: float) -> None:
    """Record that the task ran at `now`."""
    db.execute("REPLACE INTO schedule VALUES (?, ?, ?)", [project, task, now])
