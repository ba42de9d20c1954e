"""`sb purge`: the one operation that destroys. Here is what it would reach, and what it leaves."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from second_brain import files, git
from second_brain.errors import Problem
from second_brain.memory import Memory
from second_brain.store import archive, purging, rescrub, sessions, skills, tracked, wiki
from second_brain.store.erasure import MARK, NAMES, Eraser
from second_brain.text import SAMPLE, digest, encoding_of

LEAST_CHARS = 4
MAX_SEARCHED_BYTES = 50_000_000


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
    return Purged(len(holding), len(intent.moves), values, _left(memory, text))


def _intent(memory: Memory, text: str) -> purging.Intent:
    """A page is named for its first words. So is one that now exists only in the journal."""
    root, eraser = memory.settings.wiki, Eraser(text)
    distilled = list(map(str, skills.listing(memory.db, memory.settings)))
    intent, present = (
        purging.Intent(text, str(root), {}, {}, distilled),
        wiki.scan(root, is_whole=True),
    )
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


def _left(memory: Memory, text: str) -> list[str]:
    """What holds it and is not ours to change, or cannot be changed without harm."""
    settings, root, eraser = memory.settings, memory.settings.wiki, Eraser(text)
    docs = [Path(file) for each in tracked.select(memory.db) for file in tracked.scan(each)]
    left = [f"the tracked doc {doc.as_posix()}" for doc in docs if eraser.is_in(files.read(doc))]
    unscanned = list(_other_files(root))
    others = [path for path in unscanned if _holds(eraser, path)]
    for path, text in skills.listing(memory.db, settings).items():
        others += [path] if not skills.is_untouched(text) and _holds(eraser, path) else []
    for path in purging.configs(settings.home):
        others += [path] * eraser.is_in(purging.erased_config(eraser, files.read(path) or b""))
    left += [f"the file {path.as_posix()}" for path in others]
    for (table, column), what in NAMES.items():
        names = (name for (name,) in memory.db.execute(f"SELECT DISTINCT {column} FROM {table}"))
        left += [f"{what} {name}" for name in names if eraser.name(name, holds_it=False) != name]
    left += [
        f"the name of {path.as_posix()}"
        for path in unscanned
        if eraser.name(path.name, holds_it=False) != path.name
    ]
    for path in map(Path, wiki.scan(root, ("",), is_whole=True)):
        for each in [path] * (path.suffix.lower() != ".md") + list(path.parents):
            if eraser.name(each.name, holds_it=False) != each.name:
                left.append(f"the name of {(root / each).as_posix()}")
    if (root / ".git").exists() and git.ask(root, "log", "--all", "-1", "-i", f"-S{text}"):
        left.append(f"the git history of {root.as_posix()}")
    return list(dict.fromkeys(left))


def _other_files(root: Path) -> Iterator[Path]:
    """All in the wiki but its pages: attachments, and what a sync tool or an editor keeps."""
    pages = wiki.scan(root, is_whole=True)
    listed = {root / path for path in wiki.scan(root, ("",), is_whole=True)}  # Also through links.
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]
        listed.update(Path(folder, name) for name in names)
    in_order = sorted(listed, key=lambda path: (len(path.parts), path))
    return (path for path in in_order if path.relative_to(root).as_posix() not in pages)


def _holds(eraser: Eraser, path: Path) -> bool:
    """Text is searched, and not images or video."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(SAMPLE)
        is_binary = b"\0" in start and not encoding_of(start).endswith(("-le", "-be"))
        return not is_binary and eraser.is_in(files.read(path, MAX_SEARCHED_BYTES))
    except (OSError, UnicodeError):
        return False


def scrub_old_store(memory: Memory) -> None:
    """Once after an upgrade: remove the secrets that the earlier release did not recognise."""
    if not rescrub.is_due(memory.db):
        return
    rescrub.archives(memory.settings.home)
    with memory.journal.locked():
        if rescrub.is_due(memory.db):
            for indexed in memory.indexes:
                indexed.close()
            rescrub.the_rest(memory.db, memory.settings)
