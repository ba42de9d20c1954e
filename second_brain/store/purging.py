"""Carrying out a purge, so that it happens wholly or not at all.

Erased text cannot be rolled back. So the plan, an `Intent`, is saved first, and every step is safe
to repeat. If the purge is interrupted, the next process to take the write lock finishes it. The
saved plan holds the string, so it is deleted last.
"""

import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from second_brain import files, locks
from second_brain.environment import CONFIG
from second_brain.errors import UserError
from second_brain.settings import Setting, Settings
from second_brain.store import backups, caches, run_folders, state
from second_brain.store.erasure import Eraser, Rewriter
from second_brain.store.markdown import wiki
from second_brain.text import decode

# Erasing from these would lose the wiki, capture an excluded project or lift a guard.
PROTECTIVE_SETTINGS = ("knowledge_dir", "exclude_projects", "guard_rules", "code_exclude")


class Intent(NamedTuple):
    """The plan of a purge: the `text` to erase, and the pages to rename because of it."""

    text: str
    wiki: str
    renamed: dict[str, str]  # Ids of pages, old to new, some of which are only in the journal.
    moves: dict[str, str]  # Old and new paths of the pages that exist now.
    skills: Sequence[str] = ()  # Paths of the skills that `sb distill` wrote.

    def eraser(self) -> Eraser:
        return Eraser(self.text, self.renamed)


def files_holding(home: Path, intent: Intent) -> list[Path]:
    """The files that hold the string."""
    rewriters = stored(home, intent)
    return [path for path, erase in rewriters if (data := files.read(path)) and erase(data) != data]


def count_values(db: sqlite3.Connection, home: Path, intent: Intent) -> int:
    return sum(intent.eraser().database(each, dry_run=True) for each in _databases(db, home))


def begin(home: Path, intent: Intent, holding: list[Path]) -> None:
    """Save the plan. There is no way back after this, so what is sure to fail is refused now."""
    folders = [path.resolve().parent for path in holding]
    folders += [Path(intent.wiki, path).parent for path in intent.moves]
    if locked := [folder for folder in folders if not os.access(folder, os.W_OK)]:
        raise UserError(
            f"{locked[0]} cannot be written, so nothing was purged; check its permissions."
        )
    try:
        files.replace(_intent_file(home), json.dumps(intent).encode())
    except OSError as error:
        if not _intent_file(home).exists():
            raise UserError(f"Nothing was purged: {files.unwritable(error, home)}.") from None


def finish(db: sqlite3.Connection, home: Path) -> None:
    """Carry out the purge that has begun, if there is one. The caller holds the write lock."""
    if not (home / state.UNFINISHED_PURGE).exists():
        return
    try:
        if intent := unfinished(home):
            busy = "A purge is waiting for an import to end; the next command will finish it."
            with locks.hold_archive(home, busy):
                _erase(db, home, intent)
        shutil.rmtree(home / state.UNFINISHED_PURGE)
    except (OSError, sqlite3.OperationalError) as error:
        raise UserError(
            f"A purge is not finished: {files.unwritable(error, home)}, and the next command "
            f"finishes it. To stop it halfway, delete {home / state.UNFINISHED_PURGE}."
        ) from None


def unfinished(home: Path) -> Intent | None:
    saved = files.read(_intent_file(home))
    return Intent(*json.loads(saved)) if saved else None


def _intent_file(home: Path) -> Path:
    # It has a folder of its own, so that one cheap check also finds a half-written copy.
    return home / state.UNFINISHED_PURGE / "intent.json"


def _erase(db: sqlite3.Connection, home: Path, intent: Intent) -> None:
    rewrite(dict(stored(home, intent)))
    rename(Path(intent.wiki), intent.moves)
    rewrite_databases(db, home, intent.eraser())


def rewrite(rewriters: Mapping[Path, Callable[[bytes], bytes]]) -> None:
    files.discard_drafts(rewriters)
    for path, change in rewriters.items():
        if (data := files.read(path)) and (changed := change(data)) != data:
            files.replace(path, changed)


def rename(root: Path, moves: Mapping[str, str]) -> None:
    for old, new in moves.items():
        if (root / old).exists() and not (root / new).exists():
            (root / old).rename(root / new)
            files.sync_folder((root / new).parent)


def rewrite_databases(db: sqlite3.Connection, home: Path, rewriter: Rewriter) -> None:
    # A restored copy would read transcripts again from an earlier place, and bring the text back.
    backups.discard_temporary(home)
    for each in _databases(db, home):
        rewriter.database(each, dry_run=False)
        _compact(each)
    caches.discard(home)  # The indexes hold word stems, which the eraser would not recognise.


def _compact(db: sqlite3.Connection) -> None:
    """Get rid of old values, which linger in free pages and in the write-ahead log."""
    db.execute("VACUUM")
    if not state.empty_log(db):
        raise UserError(
            "A purge is not finished: another program is reading state.db. Close it, and the next "
            "command finishes it."
        )


def _databases(db: sqlite3.Connection, home: Path) -> Iterator[sqlite3.Connection]:
    for folder in backups.listing(home):
        with closing(state.connect(folder / "state.db", 30)) as copy:
            yield copy
    yield db


def notes(home: Path, root: Path) -> list[Path]:
    """The hot tier, the pages, and the hot tier's backups. What sessions are given comes first."""
    found = [home / "USER.md", *home.glob("projects/*/PROJECT.md")]
    found += [root / page for page in wiki.scan(root, is_whole=True)]
    copies = [path for each in backups.listing(home) for path in backups.plain_files(each)]
    return found + [path for path in copies if path.suffix == ".md"]


def configs(home: Path) -> list[Path]:
    return [folder / CONFIG for folder in (home, *backups.listing(home))]


def erased_config(eraser: Eraser, data: bytes) -> bytes:
    """`config.json` without the string.

    A setting stays as it is if it would become invalid, or if it protects something.
    """
    try:
        values = json.loads(decode(data))
        changed = dict(values)
    except (ValueError, TypeError):
        return data
    for name, value in values.items() if isinstance(values, dict) else ():
        setting, new = vars(Settings).get(name), eraser.walk(value)
        if name not in PROTECTIVE_SETTINGS:
            with suppress(UserError):
                if isinstance(setting, Setting):
                    setting.check(str(new), CONFIG)
                changed[name] = new
    return data if changed == values else (json.dumps(changed, indent=2) + "\n").encode()


def stored(home: Path, intent: Intent) -> Iterator[tuple[Path, Callable[[bytes], bytes]]]:
    """Each file that may hold the string, with the function that erases it from that file."""
    eraser = intent.eraser()
    plain = [*notes(home, Path(intent.wiki)), *home.glob("logs/*")]
    yield from ((path, eraser.file) for path in plain)
    yield from ((Path(path), eraser.skill) for path in intent.skills)
    yield from ((path, partial(erased_config, eraser)) for path in configs(home))
    for folder in run_folders.listing(home):
        yield from ((p, eraser.file) for p in (*folder.glob("*.patch"), *folder.glob("*.log")))
        yield folder / run_folders.STATE, eraser.values
    yield from ((path, eraser.archive) for path in home.glob("transcripts/*/*.jsonl"))
