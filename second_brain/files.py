"""Private folders, and writes that happen whole or not at all."""

import os
import sys
from pathlib import Path


def make_folder(path: Path) -> Path:
    """Create `path` and its missing parents, each for its owner alone."""
    if not path.is_dir():
        if path.parent != path:
            make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def open_private(path: Path, flags: int) -> int:
    """A descriptor for `path`, which is created for its owner alone if it is missing."""
    make_folder(path.parent)
    return os.open(path, flags | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)


def touch(path: Path) -> Path:
    # Closing any descriptor drops this process's POSIX locks on a file, so never reopen one.
    if not path.exists():
        os.close(open_private(path, os.O_WRONLY))
    return path


def read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def replace(path: Path, data: bytes | None, mode: int = 0o600) -> None:
    """Make `data` the content of `path`, atomically and durably. `None` removes the file."""
    if data is None:
        path.unlink(missing_ok=True)
        return
    path = path.resolve()  # A note that is a symlink stays one.
    if path.exists():
        mode = path.stat().st_mode & 0o777
    draft = path.with_name(f".sb-{os.urandom(4).hex()}.tmp")
    try:
        with open(open_private(draft, os.O_WRONLY | os.O_EXCL), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if sys.platform != "win32":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def stamp(status: os.stat_result) -> str:
    """Changes whenever a file's content may have, even if its modification time was put back."""
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"
