"""`sb purge`, the one operation that destroys: erase a string, and report where it remains."""

import sqlite3
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from second_brain import files
from second_brain.errors import UserError
from second_brain.memory import Memory
from second_brain.notes import leftovers
from second_brain.store import purging, rescrub, skills
from second_brain.store.conversations import archive, sessions
from second_brain.store.erasure import MARK, Eraser
from second_brain.store.markdown import wiki
from second_brain.text import digest

LEAST_CHARS = 4


class Purged(NamedTuple):
    files: int
    renamed: int
    database_values: int
    left: list[str]  # The places that still hold it, in words.


def purge(memory: Memory, text: str, *, dry_run: bool) -> Purged:
    if len(text.strip()) < LEAST_CHARS or text.strip().lower() in MARK:
        raise UserError(
            f"That could match too much; give at least {LEAST_CHARS} distinctive characters."
        )
    home = memory.settings.home
    # Unread turns are archived first, or they would bring the text back a moment later.
    for session in [] if dry_run else sessions.unfinished(memory.db, 0):
        if memory.settings.auto_capture and memory.settings.captures(session.project, session.root):
            archive.update(memory.db, memory.settings, session)
    with memory.journal.locked():
        intent = _intent(memory, text)
        holding = purging.files_holding(home, intent)
        values = purging.count_values(memory.db, home, intent)
        if not dry_run:
            for indexed in memory.indexes:
                indexed.close()  # Windows removes no file that is open.
            purging.begin(home, intent, holding)
            purging.finish(memory.db, home)
    if not dry_run:
        with suppress(OSError, sqlite3.OperationalError):  # The next scan catches up.
            memory.scan()
    return Purged(len(holding), len(intent.moves), values, leftovers.places(memory, intent))


def _intent(memory: Memory, text: str) -> purging.Intent:
    """Plan the purge, with a new name for each page whose name has the text.

    A page is named after its first words. That includes pages that now exist only in the journal.
    """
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


def scrub_old_store(memory: Memory) -> None:
    """Once after an upgrade: remove the secrets that the earlier release did not recognise."""
    if not rescrub.is_due(memory.db):
        return
    rescrub.redact_archives(memory.settings.home)
    with memory.journal.locked():
        if rescrub.is_due(memory.db):
            for indexed in memory.indexes:
                indexed.close()
            rescrub.redact_the_rest(memory.db, memory.settings)
