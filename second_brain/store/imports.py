"""What `sb import host` and `sb share` have proposed, so that it is proposed only once."""

import sqlite3
from collections.abc import Collection, Iterable
from typing import NamedTuple

# The actions of sharing's rows. SYNCED records the version at which a file and a page last agreed,
# SEEN that a version of a file was offered or written, and TRUST that a clone is trusted.
SYNCED, SEEN, TRUST = "tie", "seen", "trust"


class Imported(NamedTuple):
    project: str  # Empty for the person's own files.
    key: str  # A digest of the text, so that it is still recognised after a purge.
    file: str
    # "pin" or "add". `sb share` has other actions, and uses `title` and `text` in its own way.
    action: str
    title: str
    text: str
    # The text has left its file, and a dream has proposed to archive its note.
    is_gone: bool = False


class SharingRow(NamedTuple):
    """One fact of `sb share`'s state, which is kept in the same table as imports."""

    key: str
    action: str
    file: str = ""
    page: str = ""
    version: str = ""  # Only a SYNCED row stores this. A SEEN row has it in the digest of its key.
    commit: str = ""
    is_gone: bool = False


def select_sharing(db: sqlite3.Connection, project: str, *actions: str) -> list[SharingRow]:
    """The `title` column holds the page, and `text` the commit, after the version if it has one."""
    found = []
    for row in select(db, project, actions):
        version, commit = "", row.text
        if row.action == SYNCED:
            version, _, commit = row.text.partition(" ")
        found.append(
            SharingRow(row.key, row.action, row.file, row.title, version, commit, row.is_gone)
        )
    return found


def save_sharing(db: sqlite3.Connection, project: str, rows: Iterable[SharingRow]) -> None:
    def encode(row: SharingRow) -> Imported:
        text = f"{row.version} {row.commit}" if row.action == SYNCED else row.commit
        return Imported(project, row.key, row.file, row.action, row.page, text, row.is_gone)

    save(db, map(encode, rows))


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
