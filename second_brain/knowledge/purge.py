"""`sb purge`: the one operation that destroys. If interrupted, running it again finishes it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from second_brain import files, locks
from second_brain.capture import archive
from second_brain.code import database
from second_brain.errors import Problem
from second_brain.memory import Memory
from second_brain.store import backups, run_folders, sessions, state, tracked, wiki
from second_brain.store.erasure import MARK, Eraser
from second_brain.text import digest

LEAST_CHARS = 4
TEXT_ATTACHMENTS = (".canvas", ".base", ".txt")


class Purged(NamedTuple):
    files: int
    renamed: int
    database_values: int
    left: list[str]  # The places that still hold it, in words.


def purge(memory: Memory, text: str, *, dry_run: bool) -> Purged:
    if len(text.strip()) < LEAST_CHARS or text.strip().lower() in MARK:
        raise Problem(
            f"That could match too much; give at least {LEAST_CHARS} distinctive characters."
        )
    home, eraser = memory.settings.home, Eraser(text)
    # What is still unread would bring it back a moment later.
    for session in [] if dry_run else sessions.unfinished(memory.db, 0):
        if memory.settings.auto_capture and memory.settings.captures(session.project, session.root):
            archive.update(memory.db, home, session)
    with memory.journal.locked(), locks.hold(home / "run" / "archive.lock", 600):
        moves = _moves(memory, eraser)
        changed = 0
        for path, erase in _stored(memory, eraser):
            if (data := files.read(path)) and (erased := erase(data)) != data:
                changed += 1
                if not dry_run:
                    files.replace(path, erased)
        values = eraser.database(memory.db, dry_run=dry_run)
        values += sum(_backup(each, eraser, dry_run) for each in backups.listing(home))
        if not dry_run:
            backups.discard_draft(home)
            for old, new in moves.items():
                old.rename(new)
            _scrub(memory)
    return Purged(changed, len(moves), values, _left(memory, Eraser(text)))


def _backup(folder: Path, eraser: Eraser, dry_run: bool) -> int:
    with closing(state.connect(folder / "state.db", 30)) as db:
        values = eraser.database(db, dry_run=dry_run)
        if not dry_run:
            db.execute("VACUUM")
    return values


def _moves(memory: Memory, eraser: Eraser) -> dict[Path, Path]:
    """A page is named for its first words. So is one that now exists only in the journal."""
    root, moves = memory.settings.wiki, dict[Path, Path]()
    present = wiki.scan(root, is_whole=True)
    holding = {path for path in present if _holds(eraser, files.read(root / path))}
    journalled = set()
    for path, *versions in memory.db.execute(
        "SELECT path, before, after FROM edits WHERE root = 'wiki'"
    ):
        journalled.add(path)
        if any(_holds(eraser, version) for version in versions):
            holding.add(path)
    for path in {*present, *journalled}:
        folder, slash, name = path[:-3].rpartition("/")
        if (erased := eraser.name(name, holds_it=path in holding)) != name:
            new = f"{folder}{slash}{erased}-{digest(path, 4)}"
            eraser.renamed[path[:-3]] = new
            moves |= {root / path: root / f"{new}{path[-3:]}"} if path in present else {}
    return moves


def _holds(eraser: Eraser, data: bytes | None) -> bool:
    return data is not None and eraser.file(data) != data


def _left(memory: Memory, eraser: Eraser) -> list[str]:
    """What holds it and is not ours to change: tracked docs, folders, attachments and trash."""
    root = memory.settings.wiki
    docs = [Path(file) for each in tracked.select(memory.db) for file in tracked.scan(each)]
    left = [f"the tracked doc {doc.as_posix()}" for doc in docs if _holds(eraser, files.read(doc))]
    for folder, suffixes in (
        (root, TEXT_ATTACHMENTS),
        (root / ".trash", (".md", *TEXT_ATTACHMENTS)),
    ):
        others = (folder / path for path in wiki.scan(folder, suffixes, is_whole=True))
        left += [f"the file {f.as_posix()}" for f in others if _holds(eraser, files.read(f))]
    for path in map(Path, wiki.scan(root, ("",), is_whole=True)):
        for each in [path] * (path.suffix.lower() != ".md") + list(path.parents):
            if eraser.name(each.name, holds_it=False) != each.name:
                left.append(f"the name of {(root / each).as_posix()}")
    return list(dict.fromkeys(left))


def _stored(memory: Memory, eraser: Eraser) -> Iterator[tuple[Path, Callable[[bytes], bytes]]]:
    home, root = memory.settings.home, memory.settings.wiki
    plain = [home / "USER.md", *home.glob("projects/*/PROJECT.md"), *home.glob("logs/*")]
    for folder in run_folders.listing(home):
        plain += [*folder.glob("*.patch"), *folder.glob("*.log")]
        yield folder / run_folders.STATE, eraser.values
    copies = [path for each in backups.listing(home) for path in backups.plain_files(each)]
    plain += [path for path in copies if path.suffix == ".md"]
    yield from (
        (path, eraser.file)
        for path in (*plain, *(root / page for page in wiki.scan(root, is_whole=True)))
    )
    yield from ((path, eraser.archive) for path in home.glob("transcripts/*/*.jsonl"))


def _scrub(memory: Memory) -> None:
    """Old values linger in free pages and in the write-ahead log, and the indexes hold stems."""
    for indexed in memory.indexes:
        indexed.discard()
    for path in (memory.settings.home / "cache" / "code").glob("*.db"):
        database.discard(path)
    database.discard(memory.settings.home / "cache" / "anchors.db")
    for path in (memory.settings.home / "cache" / "outputs").glob("*"):
        path.unlink(missing_ok=True)
    if (reviews := memory.settings.home / "cache" / "reviews").exists():
        shutil.rmtree(reviews)
    memory.db.execute("VACUUM")
    if memory.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise Problem(
            "Another program is reading state.db, so its log still holds the text; run this again."
        )
    memory.scan()
