"""`sb purge`: the one operation that destroys. Here is what it would reach, and what it leaves."""

import sqlite3
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from second_brain import files
from second_brain.errors import Problem
from second_brain.memory import Memory
from second_brain.store import archive, purging, sessions, tracked, wiki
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
    home = memory.settings.home
    # What is still unread would bring it back a moment later.
    for session in [] if dry_run else sessions.unfinished(memory.db, 0):
        if memory.settings.auto_capture and memory.settings.captures(session.project, session.root):
            archive.update(memory.db, memory.settings, session)
    with memory.journal.locked():
        intent = _intent(memory, text)
        holding = purging.holders(home, intent)
        values = purging.count_values(memory.db, home, intent)
        if not dry_run:
            for indexed in memory.indexes:
                indexed.close()  # Windows removes no file that is open.
            purging.begin(home, intent, holding)
            purging.finish(memory.db, home)
    if not dry_run:
        with suppress(OSError, sqlite3.OperationalError):  # The next scan catches up.
            memory.scan()
    return Purged(len(holding), len(intent.moves), values, _left(memory, Eraser(text)))


def _intent(memory: Memory, text: str) -> purging.Intent:
    """A page is named for its first words. So is one that now exists only in the journal."""
    root, eraser = memory.settings.wiki, Eraser(text)
    intent, present = purging.Intent(text, str(root), {}, {}), wiki.scan(root, is_whole=True)
    holding = {path for path in present if eraser.is_in(files.read(root / path))}
    paths = set(present)
    for path, *versions in memory.db.execute(
        "SELECT path, before, after FROM edits WHERE root = 'wiki'"
    ):
        paths.add(path)
        if any(map(eraser.is_in, versions)):
            holding.add(path)
    # An earlier purge may have given the same name to another page.
    taken = {wiki.folded(path[:-3]) for path in paths}
    for path in sorted(paths):
        folder, slash, name = path[:-3].rpartition("/")
        if (erased := eraser.name(name, holds_it=path in holding)) != name:
            names = (f"{folder}{slash}{erased}-{digest(path * n, 4)}" for n in count(1))
            new = intent.renamed[path[:-3]] = next(n for n in names if wiki.folded(n) not in taken)
            taken.add(wiki.folded(new))
            if path in present:
                intent.moves[path] = new + path[-3:]
    return intent


def _left(memory: Memory, eraser: Eraser) -> list[str]:
    """What holds it and is not ours to change: tracked docs, folders, attachments and trash."""
    root = memory.settings.wiki
    docs = [Path(file) for each in tracked.select(memory.db) for file in tracked.scan(each)]
    left = [f"the tracked doc {doc.as_posix()}" for doc in docs if eraser.is_in(files.read(doc))]
    for folder, suffixes in (
        (root, TEXT_ATTACHMENTS),
        (root / ".trash", (".md", *TEXT_ATTACHMENTS)),
    ):
        others = (folder / path for path in wiki.scan(folder, suffixes, is_whole=True))
        left += [f"the file {f.as_posix()}" for f in others if eraser.is_in(files.read(f))]
    for path in map(Path, wiki.scan(root, ("",), is_whole=True)):
        for each in [path] * (path.suffix.lower() != ".md") + list(path.parents):
            if eraser.name(each.name, holds_it=False) != each.name:
                left.append(f"the name of {(root / each).as_posix()}")
    return list(dict.fromkeys(left))
