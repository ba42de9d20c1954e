"""Copies of the store: one from before each of the last few migrations, and a recent `state.db`."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from second_brain import files
from second_brain.environment import CONFIG
from second_brain.errors import UserError

KEPT = 3
RECENT_SECONDS = 3600


def listing(home: Path) -> list[Path]:
    """The folders of the backups that were made before migrations, oldest first."""
    found = [path for path in home.glob("backups/format-*") if path.name[7:].isdecimal()]
    return sorted(found, key=lambda path: int(path.name[7:]))


def plain_files(home: Path) -> list[Path]:
    """What a backup holds beside the database. A backup has the layout of `SB_HOME`."""
    found = [home / CONFIG, home / "USER.md", *home.glob("projects/*/PROJECT.md")]
    return [path for path in found if path.is_file()]


def make(home: Path, version: int) -> None:
    """Back up the store before a migration from format `version`.

    The caller holds the database's write lock, so no operation starts meanwhile. A migration that
    keeps failing replaces its own backup, and pushes out no older one.
    """
    discard_draft(home)
    draft, folder = home / "backups" / "draft", home / "backups" / f"format-{version}"
    try:
        copy_database(home / "state.db", draft / "state.db")
        for path in plain_files(home):
            files.replace(draft / path.relative_to(home), path.read_bytes())
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
        files.sync_folder(folder.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for old in [path for path in listing(home) if path != folder][: 1 - KEPT]:
        shutil.rmtree(old, ignore_errors=True)


def recent(home: Path) -> Path:
    return home / "backups" / "recent" / "state.db"


def make_recent(home: Path) -> None:
    """Replace the recent backup of `state.db`, unless the database is damaged.

    The caller holds the journal's lock.
    """
    discard_draft(home)
    draft = home / "backups" / "draft" / "state.db"
    try:
        copy_database(home / "state.db", draft)
        if not is_sound(draft):
            raise UserError(f"{home / 'state.db'} is damaged; run `sb doctor` for the fix.")
        files.make_folder(recent(home).parent)
        draft.replace(recent(home))
        files.sync_folder(recent(home).parent)
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)


def copy_database(source: Path, target: Path) -> None:
    # A connection cannot be copied while it is writing, so another one reads.
    with (
        closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=rw", uri=True)) as reader,
        closing(sqlite3.connect(files.touch(target))) as copy,
    ):
        copy.execute("PRAGMA fullfsync = ON")
        reader.backup(copy)


def is_sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as db:
            return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")
    except sqlite3.OperationalError:
        raise  # A full disk or a lock says nothing about the file.
    except sqlite3.DatabaseError:
        return False


def restoring(home: Path) -> Path:
    """The folder in which the recent copy is made ready to take the place of `state.db`."""
    return home / "backups" / "restoring"


def temporary_folders(home: Path) -> list[Path]:
    """The temporary backup folders. They are made again, so a purge simply deletes them."""
    return [home / "backups" / "draft", restoring(home), recent(home).parent]


def discard_temporary(home: Path) -> None:
    for folder in filter(Path.exists, temporary_folders(home)):
        shutil.rmtree(folder)


def discard_draft(home: Path) -> None:
    """Delete what a killed backup left, so that none of it gets into the next one."""
    if (draft := home / "backups" / "draft").exists():
        shutil.rmtree(draft)
