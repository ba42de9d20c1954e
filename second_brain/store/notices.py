"""Messages for the person, which the worker leaves and the next hook shows once."""

import sqlite3


def post(db: sqlite3.Connection, key: str, project: str, text: str, now: float) -> None:
    """Leave a message, unless one with this key exists.

    With no project, any session may show it.
    """
    query = "INSERT OR IGNORE INTO notices (key, project, text, time) VALUES (?, ?, ?, ?)"
    db.execute(query, [key, project, text, now])


def withdraw(db: sqlite3.Connection, key: str) -> None:
    db.execute("DELETE FROM notices WHERE key = ?", [key])


def take(db: sqlite3.Connection, project: str, limit: int = 5) -> list[str]:
    """The messages that have not been shown yet. They are marked as shown."""
    waiting = "SELECT key, text FROM notices WHERE NOT shown AND project IN ('', ?) ORDER BY time"
    show = "UPDATE notices SET shown = 1 WHERE key = ? AND NOT shown"
    rows = db.execute(waiting, [project]).fetchall()[:limit]
    return [text for key, text in rows if db.execute(show, [key]).rowcount]
