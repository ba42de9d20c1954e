"""A run's folder: its state, saved whole after every step, so that it can always be resumed."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any

from second_brain import files, locks
from second_brain.errors import UserError
from second_brain.memory import Memory
from second_brain.store import run_folders
from second_brain.store.run_folders import STATE

FORMAT = 1
KEPT = 30  # Finished runs. One that was cut short is never removed.


class Run:
    """`state` has kind, id, project, time, budget, spent and is_over, beside each kind's own."""

    def __init__(self, folder: Path, state: dict[str, Any]) -> None:
        self.folder, self.state, self._lock = folder, state, RLock()

    @property
    def id(self) -> str:
        return str(self.state["id"])

    @property
    def is_running(self) -> bool:
        return locks.is_held(self.folder / "lock")

    @contextmanager
    def changing(self) -> Iterator[dict[str, Any]]:
        """The state, for one thread at a time. What goes in must be redacted already."""
        with self._lock:
            yield self.state
            files.replace(self.folder / STATE, json.dumps(self.state, indent=1).encode())

    def note(self, **fields: object) -> None:
        with self.changing() as state:
            state |= fields

    @contextmanager
    def held(self) -> Iterator[None]:
        busy = f"{self.id} is still running; wait for it, or stop it with Ctrl-C."
        with locks.hold(self.folder / "lock", busy=busy):
            yield


def create(
    memory: Memory, kind: str, budget: float, state: dict[str, Any], folder: Path | None = None
) -> Run:
    stamp = time.strftime("%m%d-%H%M", time.localtime(memory.now()))
    name, home = f"{kind}-{stamp}-{os.urandom(2).hex()}", memory.settings.home / "runs"
    folder = (folder or home / name).absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(
            f"{folder} is not an empty folder; choose another, or resume what is in it."
        )
    for old in [run for run in _all(memory) if run.state["is_over"]][KEPT:]:
        shutil.rmtree(home / old.id, ignore_errors=True)
    common = {"format": FORMAT, "kind": kind, "id": name, "project": memory.project}
    common |= {"time": memory.now(), "budget": budget, "spent": 0.0, "is_over": False}
    run = Run(folder, common | state)
    try:
        files.replace(folder / ".gitignore", b"*\n")  # It may lie in the person's repository.
        run_folders.point(home / name, folder)
        with run.changing():
            return run
    except OSError as error:
        raise UserError(f"{folder} cannot be written ({error.strerror}); choose another.") from None


def select(memory: Memory, kind: str) -> list[Run]:
    """This project's, newest first."""
    here = (kind, memory.project)
    return [run for run in _all(memory) if (run.state["kind"], run.state["project"]) == here]


def find(memory: Memory, kind: str, name: str = "") -> Run:
    """By its id or its folder. With neither, the latest."""
    if name and (Path(name) / STATE).is_file():
        found = [run for run in [_load(Path(name).absolute())] if run.state["kind"] == kind]
    elif name and (memory.settings.home / "runs" / name).is_dir():
        found = [_load(memory.settings.home / "runs" / name)]
    else:
        found = [] if name else select(memory, kind)
    if not found or found[0].state["kind"] != kind:
        which = f"run {name!r}" if name else "run in this project"
        raise UserError(f"There is no {kind} {which}; see `sb {kind} --help` to start one.")
    return found[0]


def _all(memory: Memory) -> list[Run]:
    found = []
    for folder in run_folders.listing(memory.settings.home):
        with suppress(UserError):
            found.append(_load(folder))
    return sorted(found, key=lambda run: -run.state["time"])


def _load(folder: Path) -> Run:
    folder = run_folders.follow(folder)
    try:
        state = json.loads((folder / STATE).read_bytes())
        if state["format"] > FORMAT:
            raise UserError(f"{folder} was written by a newer Second Brain; update the plugin.")
    except (OSError, ValueError, LookupError, TypeError):
        raise UserError(f"{folder / STATE} cannot be read; start a new run.") from None
    return Run(folder, state)
