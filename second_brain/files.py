"""Reading files within a size limit, and writing them atomically and for their owner alone."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# The limit for any file that people write by hand, other than a page.
MAX_SETTINGS_BYTES = 1_000_000
PRIVATE = 0o600
DRAFT = ".sb-{}.tmp"  # The name of the temporary file that `replace` writes first.
# How long Windows is given to let go of a file: by its readers, and by one who is replacing it.
READERS_SECONDS, REPLACER_SECONDS = 2, 0.1


class FileRefused(OSError):
    """A file that could take unbounded time or memory to read."""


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
    return os.open(path, flags | os.O_CREAT | getattr(os, "O_BINARY", 0), PRIVATE)


def touch(path: Path) -> Path:
    """Create `path` if it is missing, and return it."""
    # Closing any descriptor drops this process's POSIX locks on a file, so never reopen one.
    if not path.exists():
        os.close(open_private(path, os.O_WRONLY))
    return path


def read(path: Path, limit: int | None = None) -> bytes | None:
    """The file's bytes, or None if there is no such file. A pipe or a device is refused."""
    try:
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or os.path.realpath(path) == os.devnull):
            raise FileRefused(errno.EINVAL, "it is a pipe or a device, not a file", str(path))
        return when_free(
            lambda: path.read_bytes() if limit is None else read_at_most(path, limit),
            REPLACER_SECONDS,
        )
    except (FileNotFoundError, NotADirectoryError):
        return None


def when_free(action: Callable[[], T], seconds: float = READERS_SECONDS) -> T:
    """Do something to a file, and on Windows try again for a while if that is refused.

    There, a file cannot be replaced or deleted while a hook or a virus scanner is reading it, nor
    opened while it is being replaced.
    """
    if sys.platform == "win32":
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            try:
                return action()
            except PermissionError:
                time.sleep(0.01)
    return action()


def remove(path: Path) -> None:
    when_free(lambda: path.unlink(missing_ok=True))


def read_at_most(path: Path, limit: int = MAX_SETTINGS_BYTES) -> bytes:
    """Read a file or a pipe, and raise `FileRefused` if it has more than `limit` bytes."""
    with path.open("rb") as file:
        # Asking for `limit` bytes at once would allocate that many for each small file.
        data = file.read(min(limit, 2**16))
        if not file.peek(1):
            return data
        if os.fstat(file.fileno()).st_size <= limit:  # A pipe has no size.
            data += file.read(limit + 1 - len(data))
            if len(data) <= limit:
                return data
    raise FileRefused(errno.EFBIG, f"it is larger than {limit / 10**6:g} MB", str(path))


def unreadable(name: object, error: OSError) -> str:
    """A message for a file that cannot be read, with the cause and the next step."""
    step = (
        "shorten or move it" if isinstance(error, FileRefused) else "check its path and permissions"
    )
    return f"{name} cannot be read ({error.strerror}); {step}."


def unwritable(error: Exception, place: Path) -> str:
    """A message for a file that cannot be written. It names `place` if the error names none."""
    name, cause = getattr(error, "filename", None), getattr(error, "strerror", None)
    step = "Check its permissions and free space"
    return f"{name or place} cannot be written ({cause or error}). {step}"


def replace(path: Path, data: bytes | None, mode: int = PRIVATE, *, lasting: bool = True) -> None:
    """Make `data` the content of `path`, atomically and durably. `None` removes the file.

    A file that can be made again need not be `lasting`, which saves waiting for the drive.
    """
    if data is None:
        if os.path.lexists(path):
            remove(path)
            if lasting:
                sync_folder(path.parent)
        return
    path = path.resolve()  # A note that is a symlink stays one.
    if path.exists():
        mode = path.stat().st_mode & 0o777
    draft = path.with_name(DRAFT.format(os.urandom(4).hex()))
    try:
        with open(open_private(draft, os.O_WRONLY | os.O_EXCL), "wb") as file:
            file.write(data)
            file.flush()
            (sync if lasting else os.fsync)(file.fileno())
        # Windows has only a read-only mark, with which the draft could not be deleted.
        if mode != PRIVATE and sys.platform != "win32":
            draft.chmod(mode)
        when_free(lambda: draft.replace(path))
    except BaseException as error:
        if os.path.lexists(draft):
            remove(draft)
        if isinstance(error, OSError) and error.filename in (None, str(draft)):
            error.filename = str(path)  # The draft's name would mean nothing to a person.
        raise
    if lasting:
        sync_folder(path.parent)


def discard_drafts(beside: Iterable[Path]) -> None:
    """Remove what a writer that was killed in `replace` left in these files' folders."""
    for folder in {path.resolve().parent for path in beside}:
        for draft in folder.glob(DRAFT.format("*")):
            draft.unlink(missing_ok=True)


def sync(descriptor: int) -> None:
    """Flush an open file, so that it survives a power cut."""
    if sys.platform == "darwin":  # There, fsync leaves the data in the drive's own cache.
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            # Network drives and some others do not offer it.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(descriptor)


def sync_folder(path: Path) -> None:
    """Flush a folder's entries, so that they survive a power cut. Windows cannot do this."""
    if sys.platform != "win32":
        folder = os.open(path, os.O_RDONLY)
        try:
            sync(folder)
        finally:
            os.close(folder)


def stamp(status: os.stat_result) -> str:
    """A string that changes when a file may have, even if its modification time was put back."""
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"
