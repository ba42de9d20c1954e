"""`sb purge`: the one operation that destroys. If interrupted, running it again finishes it."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from second_brain import files, locks
from second_brain.capture import archive
from second_brain.errors import Problem
from second_brain.memory import Memory
from second_brain.store import sessions, tracked, wiki
from second_brain.store.erasure import MARK, Eraser
from second_brain.text import digest

LEAST_CHARS = 4


class Purged(NamedTuple):
    files: int
    renamed: int
    database_values: int
    left: list[str]  # Tracked docs that hold it. They are the repository's, and are never changed.


def purge(memory: Memory, text: str, *, dry_run: bool) -> Purged:
    if len(text.strip()) < LEAST_CHARS or text.strip().lower() in MARK:
        raise Problem(
            f"That could match too much; give at least {LEAST_CHARS} distinctive characters."
        )
    home, eraser = memory.settings.home, Eraser(text)
    # What is still unread would bring it back a moment later.
    for session in [] if dry_run else sessions.unfinished(memory.db, 0):
        if memory.settings.captures(session.project, session.root):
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
        if not dry_run:
            for old, new in moves.items():
                old.rename(new)
            _scrub(memory)
    docs = [Path(file) for each in tracked.select(memory.db) for file in tracked.scan(each)]
    left = [doc.as_posix() for doc in docs if eraser.file(data := files.read(doc) or b"") != data]
    return Purged(changed, len(moves), values, left)


def _moves(memory: Memory, eraser: Eraser) -> dict[Path, Path]:
    """A page is named for its first words. So is one that now exists only in the journal."""
    root, moves = memory.settings.wiki, dict[Path, Path]()
    present = wiki.scan(root)
    journalled = [
        row[0] for row in memory.db.execute("SELECT DISTINCT path FROM edits WHERE root = 'wiki'")
    ]
    for path in {*present, *journalled}:
        folder, slash, name = path[:-3].rpartition("/")
        if eraser.is_in_name(name):
            new = f"{folder}{slash}{eraser.name(name)}-{digest(path, 4)}"
            eraser.renamed[path[:-3]] = new
            moves |= {root / path: root / f"{new}{path[-3:]}"} if path in present else {}
    eraser.renamed = dict(sorted(eraser.renamed.items(), key=lambda pair: -len(pair[0])))
    return moves


def _stored(memory: Memory, eraser: Eraser) -> Iterator[tuple[Path, Callable[[bytes], bytes]]]:
    home, root = memory.settings.home, memory.settings.wiki
    plain = [home / "USER.md", *home.glob("projects/*/PROJECT.md"), *home.glob("logs/*")]
    yield from (
        (path, eraser.file) for path in (*plain, *(root / page for page in wiki.scan(root)))
    )
    yield from ((path, eraser.archive) for path in home.glob("transcripts/*/*.jsonl"))


def _scrub(memory: Memory) -> None:
    """Old values linger in free pages and in the write-ahead log, and the indexes hold stems."""
    for indexed in memory.indexes:
        indexed.discard()
    memory.db.execute("VACUUM")
    if memory.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise Problem(
            "Another program is reading state.db, so its log still holds the text; run this again."
        )
    memory.scan()
