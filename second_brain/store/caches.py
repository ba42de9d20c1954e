"""The caches under `cache/`: opening a SQLite one, telling when it is damaged, and deleting them.

Every cache can be built again from the notes, the archive or the code.
"""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from second_brain import files
from second_brain.store.connection import version
from second_brain.store.state import SIDE_FILES, connect, is_busy, run_script, transaction

# Our caches are known by name, because the person may keep other things in `SB_HOME`.
NAMES = (
    r"(pages|conversations|exchanges|sentences|catalog|anchors)\.db(-wal|-shm|-journal)?"
    r"|code|contexts|outputs|reviews|uplift"
)


class Outdated(sqlite3.DatabaseError):
    """The cache has another format, so it must be built again."""


def open_cache(
    path: Path,
    wait: float,
    schema: str,
    format_number: int,
    on_create: Callable[[sqlite3.Connection], object] = lambda db: None,
) -> sqlite3.Connection:
    """Open a cache, and create its tables if it is new. Raises `Outdated` for another format."""
    db = connect(path, wait, lasting=False)
    try:
        if version(db) == 0:
            with transaction(db):
                if version(db) == 0:  # Another process may have created it meanwhile.
                    run_script(db, schema)
                    on_create(db)
                    db.execute(f"PRAGMA user_version = {format_number}")
        if version(db) != format_number:
            raise Outdated(f"{path.name} has another format")
    except BaseException:
        db.close()
        raise
    return db


def is_damage(error: sqlite3.Error, path: Path, schema: str) -> bool:
    """Whether rebuilding would help. It would not with a busy database or a full disk."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_ERROR:
        # SQLite gives this code both to a mistake in a query and to a file that lacks a table.
        return not _has_schema(path, schema)
    # For a corrupt file SQLite raises the base class, and for other failures a subclass.
    return type(error) in (sqlite3.DatabaseError, Outdated)


def _has_schema(path: Path, schema: str) -> bool:
    """Whether the file has every table that `schema` makes, and each can be read."""
    tables = "SELECT name, sql FROM sqlite_master WHERE type = 'table'"
    with closing(sqlite3.connect(":memory:")) as fresh:
        fresh.executescript(schema)
        wanted = dict(fresh.execute(tables))
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            for table in wanted:
                db.execute(f'SELECT * FROM "{table}" LIMIT 1').fetchall()
            return wanted.items() <= dict(db.execute(tables)).items()
    except sqlite3.DatabaseError as error:
        return is_busy(error)


def delete_database(path: Path) -> None:
    # The write-ahead log goes first, or it could be played into the next database of this name.
    for suffix in (*SIDE_FILES, ""):
        files.remove(path.with_name(path.name + suffix))


def listing(home: Path) -> list[Path]:
    """Every cache, in the order in which to delete them: a database comes after its log."""
    return sorted((p for p in home.glob("cache/*") if re.fullmatch(NAMES, p.name)), reverse=True)


def discard(home: Path) -> None:
    """Delete every cache."""
    import shutil  # Hooks load this module, and never come here.

    for path in listing(home):
        if path.is_dir():
            files.when_free(partial(shutil.rmtree, path.resolve()))
        files.remove(path)
