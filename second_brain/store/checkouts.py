"""The checkouts whose code map the worker should bring up to date."""

import sqlite3
from pathlib import Path
from typing import NamedTuple


class Wanted(NamedTuple):
    """A checkout whose code map is due for an update."""

    root: str
    project: str
    times: int  # Requests are counted, so that one that arrives during an update is not lost.


def request_update(db: sqlite3.Connection, root: str, project: str) -> None:
    """Ask the worker to update this checkout's code map."""
    query = "INSERT INTO checkouts VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET times = times + 1"
    db.execute(query, [root, project])


def wanted(db: sqlite3.Connection) -> list[Wanted]:
    return [Wanted(*row) for row in db.execute("SELECT * FROM checkouts WHERE times")]


def mark_updated(db: sqlite3.Connection, done: Wanted) -> None:
    """Record that the requests in `done` have been dealt with."""
    query = "UPDATE checkouts SET times = max(0, times - ?) WHERE root = ?"
    db.execute(query, [done.times, done.root])


def latest_root(db: sqlite3.Connection, project: str) -> str:
    """The checkout of the project's latest session, or an empty string."""
    query = "SELECT root FROM sessions WHERE project = ? AND NOT imported ORDER BY seen DESC"
    return str((db.execute(query, [project]).fetchone() or [""])[0])


def roots(db: sqlite3.Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT root FROM checkouts")]


def known(db: sqlite3.Connection) -> list[Path]:
    """Each checkout that was ever used, some of which may be gone."""
    tables = ("sessions", "clones", "tracked", "checkouts")
    query = " UNION ".join(f"SELECT root FROM {table}" for table in tables)
    return [Path(root) for (root,) in db.execute(query) if root]


def forget(db: sqlite3.Connection, root: str) -> None:
    db.execute("DELETE FROM checkouts WHERE root = ?", [root])
