"""Saving the full text of each shortened output for a few days, so that the agent can read it."""

import os
import time
from contextlib import suppress
from pathlib import Path

from second_brain import files
from second_brain.context.compress.shorten import Shortened
from second_brain.redact import scrub

MAX_AGE_SECONDS = 3 * 24 * 3600
MAX_BYTES = 50_000_000
MAX_FILES = 500


def keep(home: Path, output: str) -> Path:
    path = home / "cache" / "outputs" / f"{os.urandom(6).hex()}.txt"
    data = scrub(output).encode("utf-8", errors="replace")
    with open(files.open_private(path, os.O_WRONLY | os.O_EXCL), "wb") as file:
        file.write(data)
    _prune(path, MAX_BYTES - len(data))
    return path


def _prune(newest: Path, room: int) -> None:
    others = []
    for path in newest.parent.glob("*.txt"):
        # Another session may be pruning too.
        with suppress(OSError):
            if path != newest:
                status = path.stat()
                others.append((status.st_mtime, status.st_size, path))
    oldest = time.time() - MAX_AGE_SECONDS
    for rank, (written, size, path) in enumerate(sorted(others, reverse=True), 2):
        room -= size
        if room < 0 or written < oldest or rank > MAX_FILES:
            with suppress(OSError):
                path.unlink()


def reply(shortened: Shortened, path: Path) -> str:
    return f"{shortened.text}\n[Second Brain left out {shortened.left_out}. Whole output: {path}]"
