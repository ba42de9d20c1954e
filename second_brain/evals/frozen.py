"""A copy of the store, from which every attempt starts, so that none learns from another."""

import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from second_brain import files, locks, processes
from second_brain.settings import Settings
from second_brain.store import backups


@contextmanager
def store(settings: Settings) -> Iterator[Path]:
    """Yield a temporary copy of the store. It is in the cache, so a purge finds any
    that is left.
    """
    home, folder = settings.home, settings.home / "cache" / "uplift"
    busy = "Another uplift run is going on; wait for it, and use --resume."
    with locks.hold(home / "run" / "uplift.lock", busy=busy):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            yield _copy(home, folder / "frozen")
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _copy(home: Path, copy: Path) -> Path:
    for path in [*backups.plain_files(home), *home.glob("transcripts/*/*.jsonl")]:
        shutil.copy2(path, files.touch(copy / path.relative_to(home)))
    for path in [home / "state.db", *home.glob("cache/*.db")]:
        with (
            closing(sqlite3.connect(path)) as source,
            closing(sqlite3.connect(files.touch(copy / path.relative_to(home)))) as target,
        ):
            source.backup(target)
    # An open trial would otherwise put half of the attempts in its control arm.
    with closing(sqlite3.connect(copy / "state.db")) as db, db:
        db.execute("DELETE FROM trials")
    return copy


def thaw(settings: Settings, frozen: Path, tree: Path) -> dict[str, str]:
    """Make a fresh store for one attempt, map `tree` in it, and return the plugin's variables."""
    shutil.rmtree(home := frozen.with_name("home"), ignore_errors=True)
    shutil.copytree(frozen, home)
    own = {"SB_HOME": str(home), "SB_KNOWLEDGE_DIR": str(settings.wiki)}
    # Nothing is learned from an attempt, and an agent with no shell cannot be asked to run tests.
    own |= {"SB_WORKER": "off", "SB_LLM": "off", "SB_VERIFY_GATE": "off"}
    if settings.brain_os and settings.auto_codemap:
        index = processes.command("second_brain", "code", "index")
        subprocess.run(index, cwd=tree, env={**settings.environ, **own}, capture_output=True)
    return own
