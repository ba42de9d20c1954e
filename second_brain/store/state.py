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
from second_brain.store.schema import MIGRATIONS

UNFINISHED_PURGE = "unfinished-purge"  # This folder exists in `SB_HOME` while a purge is under way.
SIDE_FILES = ("-wal", "-shm", "-journal")  # The endings of what SQLite keeps beside a database.
# A write-ahead log of this size is folded into its database. A hook leaves that to others, unless
# the log has grown several times as large.
LOG_BYTES, HOOK_LOG_BYTES = 4 * 2**20, 16 * 2**20


class Connection(sqlite3.Connection):
    path: Path
    inode = 0
    in_hook = False
    checkpoints_itself = True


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


def has_wal_reset_bug(release: tuple[int, int, int] = sqlite3.sqlite_version_info) -> bool:
    """Whether this SQLite can lose commits when a checkpoint starts just as another one writes."""
    return release < {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(release[:2], (3, 51, 3))


_is_remote: dict[int, bool] = {}  # By device.


def is_on_network(path: Path) -> bool:
    """Whether an existing database is on a network drive, where other machines may open it."""
    device = os.stat(path).st_dev
    if device not in _is_remote:
        _is_remote[device] = device != _system_device() and _ask_mounts(path)
    return _is_remote[device]


def _system_device() -> int | None:
    """The device of the system's own disk. Most homes are on it, and need no closer look."""
    try:
        return os.stat(os.environ.get("SYSTEMROOT", "/var")).st_dev
    except OSError:
        return None


def _ask_mounts(path: Path) -> bool:
    from second_brain.store import mounts

    return mounts.is_remote(path)


def connect(
    path: Path, wait: float, newest: int | None = None, *, lasting: bool = True
) -> sqlite3.Connection:
    """A connection to one of our databases. Transactions are explicit.

    One whose version is above `newest` is refused before anything is written to it. A cache is
    not `lasting`: if a power cut damages it, it is built again.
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
        if lasting:
            db.execute("PRAGMA fullfsync = ON")  # For macOS: see `files.sync`.
        if newest is not None and version(db) > newest:
            _refuse_newer_format(db, path)
        if is_on_network(path):
            _use_rollback_journal(db)
        else:
            _use_wal(db)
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


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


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


def _use_wal(db: Connection) -> None:
    db.execute("PRAGMA journal_mode = WAL")
    # With NORMAL, a commit survives a crash of the process, and waits for no drive. The journal
    # asks for more where a commit must also survive a power cut.
    db.execute("PRAGMA synchronous = NORMAL")
    if has_wal_reset_bug():
        db.checkpoints_itself = False
        db.execute("PRAGMA wal_autocheckpoint = 0")
        db.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")  # So that its size says what is due.
    if sys.platform == "darwin" and sys.version_info >= (3, 12) and db.in_hook:
        # The last connection to close would checkpoint, and so wait for two full syncs.
        db.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)


def _use_rollback_journal(db: Connection) -> None:
    """A write-ahead log is indexed in shared memory, which two machines do not share.

    A rollback journal needs only the file locks that a network drive passes on.
    """
    db.execute("PRAGMA journal_mode = DELETE")
    db.execute("PRAGMA synchronous = FULL")
    db.execute("PRAGMA cache_spill = OFF")  # Or a long write would shut readers out throughout.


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
    # The last connection to close folds the write-ahead log into the file, unless it only reads.
    has_log = Path(f"{path}-wal").exists() and Path(f"{path}-wal").stat().st_size
    if has_log:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as reader:
            version(reader)
            db.close()
    raise TooNew(
        f"{path} was written by a newer Second Brain and was left alone; update the plugin "
        "in /plugin, and restart Claude Code."
    )
