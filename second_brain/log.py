"""The error log, which `sb doctor` shows. Writing to it never raises."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from second_brain import clock, files
from second_brain.redact import scrub_line
from second_brain.text import timestamp

ROTATE_AT_BYTES = 512_000


def path(home: Path) -> Path:
    return home / "logs" / "errors.log"


def describe(error: BaseException) -> str:
    """One line for a person, free of secrets."""
    return scrub_line(f"{type(error).__name__}: {error}", 400)


def error(home: Path, where: str, cause: BaseException) -> None:
    """Log an error. `where` says what was being done."""
    line = f"{timestamp(time.time())} {where}: {describe(cause)}{_raised_at(cause)}\n"
    append(path(home), line)


def append(log: Path, line: str) -> None:
    try:
        with suppress(FileNotFoundError):
            if log.stat().st_size > ROTATE_AT_BYTES:
                log.replace(log.with_suffix(".log.1"))
        with open(files.open_private(log, os.O_WRONLY | os.O_APPEND), "wb") as file:
            file.write(line.encode())
    except OSError:
        # With nowhere to write, the client's debug log is the only place left.
        with suppress(OSError, ValueError):
            sys.stderr.write(line.encode("ascii", "backslashreplace").decode())  # Any code page.


def recent(home: Path, since: float) -> list[str]:
    lines = (files.read(path(home)) or b"").decode(errors="replace").splitlines()
    first, last = timestamp(since), timestamp(time.time() + clock.SLACK_SECONDS)
    return [line for line in lines if first <= line < last]


def _raised_at(cause: BaseException) -> str:
    frame = cause.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    return f" ({Path(frame.tb_frame.f_code.co_filename).name}:{frame.tb_lineno})" if frame else ""
