"""Copies of the store as it was before a migration: one for each of the last few formats."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from second_brain import files

KEPT = 3


def listing(home: Path) -> list[Path]:
    """Oldest first."""
    found = [path for path in home.glob("backups/format-*") if path.name[7:].isdecimal()]
    return sorted(found, key=lambda path: int(path.name[7:]))


def plain_files(home: Path) -> list[Path]:
    """What a backup holds beside the database. A backup is laid out as the home is."""
    found = [home / "config.json", home / "USER.md", *home.glob("projects/*/PROJECT.md")]
    return [path for path in found if path.is_file()]


def make(home: Path, version: int) -> None:
    """The caller holds the database's write lock, so no operation starts meanwhile.

    A migration that keeps failing replaces its own backup, and pushes out no older one.
    """
    discard_draft(home)
    draft, folder = home / "backups" / "draft", home / "backups" / f"format-{version}"
    try:
        # A connection cannot be copied while it is writing, so another one reads.
        with (
            closing(sqlite3.connect(home / "state.db")) as source,
            closing(sqlite3.connect(files.touch(draft / "state.db"))) as copy,
        ):
            source.backup(copy)
        for path in plain_files(home):
            files.replace(draft / path.relative_to(home), path.read_bytes())
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
        files.sync_folder(folder.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for old in [path for path in listing(home) if path != folder][: 1 - KEPT]:
        shutil.rmtree(old, ignore_errors=True)


def discard_draft(home: Path) -> None:
    """What a process that was killed may have left. None of it may get into the next backup."""
    if (draft := home / "backups" / "draft").exists():
        shutil.rmtree(draft)
