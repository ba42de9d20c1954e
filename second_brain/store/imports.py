"""What `sb import host` and `sb share` have proposed, so that it is proposed only once."""

import sqlite3
from collections.abc import Collection, Iterable
from typing import NamedTuple

SHARED = "shared in "  # How the source of a page that came through `sb share` begins.
TIE = "tie"  # The action of a row that ties a shared file to the page in its `title`.


class Imported(NamedTuple):
    project: str  # Empty for the person's own files.
    key: str  # A digest, so it still knows the source's text after a purge.
    file: str
    action: str  # pin or add. Sharing has its own, and its own use for the next two.
    title: str
    text: str
    is_gone: bool = False  # It has left its file, and a dream has said so.


def select(
    db: sqlite3.Connection, project: str, actions: Collection[str] = ("pin", "add")
) -> list[Imported]:
    query = "SELECT * FROM imports WHERE project IN ('', ?)"
    return [Imported(*row) for row in db.execute(query, [project]) if row["action"] in actions]


def exist(db: sqlite3.Connection, project: str) -> bool:
    query = "SELECT 1 FROM imports WHERE project IN ('', ?) AND action IN ('pin', 'add')"
    return db.execute(query, [project]).fetchone() is not None


def save(db: sqlite3.Connection, rows: Iterable[Imported]) -> None:
    db.executemany("REPLACE INTO imports VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
