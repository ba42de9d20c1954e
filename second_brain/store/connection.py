"""Setting up a connection so that its commits are safe on this SQLite and on this drive."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

TYPE_CHECKING = False  # `hooks/harmless.py` says why `typing` is not imported.
if TYPE_CHECKING:
    from pathlib import Path

# A write-ahead log of this size is folded into its database. A hook leaves that to others, unless
# the log has grown several times as large.
LOG_BYTES, HOOK_LOG_BYTES = 4 * 2**20, 16 * 2**20


class Connection(sqlite3.Connection):
    path: "Path"
    inode = 0
    in_hook = False
    checkpoints_itself = True


def set_up(db: Connection, path: "Path | str", *, lasting: bool) -> None:
    """A cache is not `lasting`: if a power cut damages it, it is built again."""
    if lasting:
        db.execute("PRAGMA fullfsync = ON")  # For macOS: see `files.sync`.
    if is_on_network(path):
        _use_rollback_journal(db)
    else:
        _use_wal(db)


@contextmanager
def borrowed(
    path: str, wait: float, *, lasting: bool = True, wanted: int | None = None
) -> Iterator[Connection]:
    """A hook's connection for a statement or two. Unlike `state.connect`, it creates nothing.

    It raises `sqlite3.DatabaseError` unless the database has the `wanted` version, or any at all.
    """
    if not os.stat(path).st_size:
        raise sqlite3.DatabaseError(f"{path} is empty")
    with closing(
        sqlite3.connect(path, timeout=wait, isolation_level=None, factory=Connection)
    ) as db:
        found = version(db)
        if not found or wanted not in (None, found):
            close_unchanged(db, path)
            raise sqlite3.DatabaseError(f"{path} has another format")
        db.in_hook = True
        set_up(db, path, lasting=lasting)
        yield db


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def close_unchanged(db: sqlite3.Connection, path: "Path | str") -> None:
    """The last connection to close folds the log into the file, unless it only reads."""
    from pathlib import Path

    if os.path.exists(f"{path}-wal") and os.stat(f"{path}-wal").st_size:
        address = f"{Path(path).absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as reader:
            version(reader)
            db.close()


def has_wal_reset_bug(release: tuple[int, int, int] = sqlite3.sqlite_version_info) -> bool:
    """Whether this SQLite can lose commits when a checkpoint starts just as another one writes."""
    return release < {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(release[:2], (3, 51, 3))


_is_remote: dict[int, bool] = {}  # By device.


def is_on_network(path: "Path | str") -> bool:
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


def _ask_mounts(path: "Path | str") -> bool:
    from second_brain.store import mounts

    return mounts.is_remote(path)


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
