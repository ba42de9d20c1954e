"""Telling a damaged cache, which is built again, from an error that rebuilding would not mend."""

import sqlite3
from contextlib import closing
from pathlib import Path

from second_brain.store.state import is_busy


def is_damage(error: sqlite3.Error, path: Path, schema: str) -> bool:
    """Whether rebuilding would help. It would not with a busy database or a full disk."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_ERROR:
        # SQLite gives this code both to a mistake in a query and to a file that lacks a table.
        return not _has_schema(path, schema)
    # We raise the plain class ourselves, for a file of another format.
    return type(error) is sqlite3.DatabaseError


def _has_schema(path: Path, schema: str) -> bool:
    """Whether the file has every table that `schema` makes, and each can be read."""
    listing = "SELECT name, sql FROM sqlite_master WHERE type = 'table'"
    with closing(sqlite3.connect(":memory:")) as fresh:
        fresh.executescript(schema)
        wanted = dict(fresh.execute(listing))
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            for table in wanted:
                db.execute(f'SELECT * FROM "{table}" LIMIT 1').fetchall()
            return wanted.items() <= dict(db.execute(listing)).items()
    except sqlite3.DatabaseError as error:
        return is_busy(error)
