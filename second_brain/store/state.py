"""`state.db`, which holds the lasting data that is not Markdown, and helpers for SQLite."""

import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from second_brain import files
from second_brain.errors import TooNew, UserError
from second_brain.store.connection import (
    HOOK_LOG_BYTES,
    LOG_BYTES,
    Connection,
    close_unchanged,
    set_up,
    version,
)
from second_brain.store.schema import MIGRATIONS

UNFINISHED_PURGE = "unfinished-purge"  # This folder exists in `SB_HOME` while a purge is under way.
SIDE_FILES = ("-wal", "-shm", "-journal")  # The endings of what SQLite keeps beside a database.


class StandIn(sqlite3.Connection):
    """An in-memory replacement for `state.db`. What is written to it is lost when it closes."""


# The connections that are not in use. None unless `keep_connections` was called.
_idle: dict[Path, list[Connection]] | None = None


def keep_connections() -> None:
    """Reuse connections from now on.

    The server does, because opening a database and reading its schema takes longer than a search.
    """
    global _idle
    if sys.platform != "win32":  # On Windows, a cache that is open could not be deleted.
        _idle = {}


def is_hook_wait(wait: float) -> bool:
    """Whether the caller is a hook. Only a hook waits less than a second for a locked database."""
    return wait < 1


def connect(
    path: Path, wait: float, newest: int | None = None, *, lasting: bool = True
) -> sqlite3.Connection:
    """A connection to one of our databases. Transactions are explicit.

    One whose version is above `newest` is refused before anything is written to it.
    """
    inode = os.stat(files.touch(path)).st_ino
    with suppress(IndexError):
        while db := (_idle or {}).get(path, []).pop():
            if db.inode == inode:
                db.execute(f"PRAGMA busy_timeout = {int(wait * 1000)}")
                db.in_hook = is_hook_wait(wait)
                return db
            db.close()
    # A change of journal mode does not wait for other connections, and leaving WAL needs them all
    # to close. So each try is a new connection, after a pause that differs between processes.
    deadline = time.monotonic() + wait
    while True:
        try:
            return _open(path, inode, wait, newest, lasting)
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.002 + os.urandom(1)[0] / 25_000)


def _open(path: Path, inode: int, wait: float, newest: int | None, lasting: bool) -> Connection:
    db = sqlite3.connect(
        path, timeout=wait, isolation_level=None, check_same_thread=False, factory=Connection
    )
    try:
        db.path, db.inode, db.in_hook = path, inode, is_hook_wait(wait)
        db.row_factory = sqlite3.Row
        if newest is not None and version(db) > newest:
            _refuse_newer_format(db, path)
        set_up(db, path, lasting=lasting)
    except BaseException:
        db.close()
        raise
    return db


def release(path: Path, db: sqlite3.Connection) -> None:
    """Close a connection, or put it aside for reuse if `keep_connections` was called."""
    _checkpoint_if_due(db)
    if _idle is None or db.in_transaction or not isinstance(db, Connection):
        db.close()
    else:
        _idle.setdefault(path, []).append(db)


def open_state(home: Path, wait: float) -> sqlite3.Connection:
    db = connect(home / "state.db", wait, len(MIGRATIONS))
    try:
        db.execute("PRAGMA secure_delete = ON")
        if version(db) != len(MIGRATIONS):
            _migrate(db, home)
    except BaseException:
        db.close()
        raise
    return db


def is_missing(home: Path) -> bool:
    """Whether `state.db` is gone.

    An empty file counts as gone, because a crash can leave one and SQLite would take it for a new
    database.
    """
    try:
        return not (home / "state.db").stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return True


def open_stand_in() -> sqlite3.Connection:
    """An empty state in memory, for what must go on while `state.db` cannot be used."""
    db = sqlite3.connect(":memory:", isolation_level=None, factory=StandIn)
    db.row_factory = sqlite3.Row
    db.executescript(";".join(MIGRATIONS))
    return db


def is_stand_in(db: sqlite3.Connection) -> bool:
    return isinstance(db, StandIn)


def is_unfinished(db: sqlite3.Connection, home: Path) -> bool:
    """Whether an operation or a purge has begun and not ended. It may still be running."""
    is_writing = db.execute("SELECT 1 FROM operations WHERE done = 0").fetchone()
    return bool(is_writing) or (home / UNFINISHED_PURGE).exists()


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Run the block in a write transaction, or as part of the one that is open already."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.commit()
    except BaseException:
        db.rollback()
        raise
    _checkpoint_if_due(db)


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def stored_version(home: Path) -> int:
    """The format of `state.db`, read without migrating it. It is 0 if there is no store."""
    if is_missing(home):
        return 0
    with closing(connect(home / "state.db", 30, len(MIGRATIONS))) as db:
        return version(db)


def run_script(db: sqlite3.Connection, script: str) -> None:
    """Run several statements. Unlike `executescript`, this stays in the caller's transaction."""
    statement = ""
    for piece in script.split(";"):
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):  # Not within a string or a trigger.
            db.execute(statement)
            statement = ""
    db.execute(statement)


def _checkpoint_if_due(db: sqlite3.Connection) -> None:
    """Fold a large log into the database, in a way that the WAL-reset bug cannot strike.

    The bug needs a commit that restarts the log while a checkpoint is starting, and SQLite's own
    automatic checkpoints let others write. So a second connection holds the write lock meanwhile.
    The checkpoint when the last connection closes is safe, since it locks the whole database.
    """
    if not isinstance(db, Connection) or db.checkpoints_itself:
        return
    # What was committed is safe in the log, so after any failure this is left to the next writer.
    with suppress(OSError, sqlite3.Error):
        limit = HOOK_LOG_BYTES if db.in_hook else LOG_BYTES
        is_due = not db.in_transaction and _log_bytes(db) > limit
        if is_due and os.stat(db.path).st_ino == db.inode:
            _checkpoint_alone(db, 0.05)


def _checkpoint_alone(db: Connection, wait: float) -> None:
    address = f"{db.path.absolute().as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, timeout=wait, uri=True)) as guard:
        guard.execute("BEGIN IMMEDIATE")
        db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def _log_bytes(db: Connection) -> int:
    return os.stat(f"{os.path.realpath(db.path)}-wal").st_size  # It is beside a link's target.


def empty_log(db: sqlite3.Connection) -> bool:
    """Fold the log into the database and drop its contents. False if others kept it in use.

    A TRUNCATE checkpoint that cannot get the write lock goes on without it, and so could meet the
    WAL-reset bug. With that bug, a write of the first page after a safe checkpoint starts the log
    again, and a size limit of zero cuts off the rest.
    """
    if not isinstance(db, Connection) or db.checkpoints_itself:
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    wait = db.execute("PRAGMA busy_timeout").fetchone()[0] / 1000
    two_pages, deadline = 2 * db.execute("PRAGMA page_size").fetchone()[0], time.monotonic() + wait
    db.execute("PRAGMA journal_size_limit = 0")
    try:
        while True:
            _checkpoint_alone(db, wait)
            with transaction(db):
                db.execute(f"PRAGMA user_version = {version(db)}")
            is_empty: bool = _log_bytes(db) < two_pages
            if is_empty or time.monotonic() > deadline:
                return is_empty
            time.sleep(0.05)
    except sqlite3.OperationalError as error:
        if not is_busy(error):
            raise
        return False
    finally:
        db.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")


def _migrate(db: sqlite3.Connection, home: Path) -> None:
    """Take every missing migration step or none, and only once however many processes try."""
    old = 0
    try:
        if version(db) < len(MIGRATIONS):
            with transaction(db):
                if (old := version(db)) < len(MIGRATIONS):
                    _back_up(home, old)
                    take_steps(db, old)
    except (OSError, sqlite3.Error) as error:
        if not old:
            raise
        cause = getattr(error, "strerror", None) or error
        raise UserError(
            f"{home / 'state.db'} could not be backed up and migrated ({cause}), and is as it "
            f"was. Check the permissions and free space of {home}, then run `sb upgrade`."
        ) from error
    if version(db) > len(MIGRATIONS):
        _refuse_newer_format(db, home / "state.db")


def _back_up(home: Path, old: int) -> None:
    if old:
        from second_brain.store import backups  # Hooks load this module, and seldom migrate.

        backups.make(home, old)


def take_steps(db: sqlite3.Connection, old: int) -> None:
    """Run the migrations that come after format `old`, in the caller's transaction."""
    for script in MIGRATIONS[old:]:
        run_script(db, script)
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _refuse_newer_format(db: sqlite3.Connection, path: Path) -> NoReturn:
    close_unchanged(db, path)
    raise TooNew(
        f"{path} was written by a newer Second Brain and was left alone; update the plugin "
        "in /plugin, and restart Claude Code."
    )
