"""Locks between processes and threads, released when their holder dies.

A lock is an exclusive transaction on an empty SQLite file. That works on every system, and needs
no package: the installer locks before there are any, and hooks cannot afford to import one.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from second_brain import files
from second_brain.errors import UserError


@contextmanager
def hold(path: Path, wait: float = 0, busy: str = "") -> Iterator[None]:
    """Take the lock within `wait` seconds, or raise a `UserError` whose message is `busy`."""
    with try_hold(path, wait) as taken:
        if not taken:
            raise UserError(busy or f"Another process still holds {path}; try again later.")
        yield


@contextmanager
def try_hold(path: Path, wait: float = 0) -> Iterator[bool]:
    """Yield whether the lock was taken, for a caller that leaves the work to its holder."""
    connection = sqlite3.connect(files.touch(path), timeout=wait, isolation_level=None)
    with closing(connection):
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
            taken = True
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            taken = False
        except sqlite3.DatabaseError:
            path.unlink(missing_ok=True)  # Overwritten with garbage; the next try starts afresh.
            raise
        yield taken


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    # A read takes a shared lock, so two processes that only look never see each other.
    with closing(sqlite3.connect(path, timeout=0)) as connection:
        try:
            connection.execute("PRAGMA schema_version")
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
