"""Workers side by side, under one budget. However a run ends, no process or worktree is left."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from second_brain import files, running
from second_brain.errors import Problem
from second_brain.llm import calls, headless, spend
from second_brain.llm.base import OverBudget
from second_brain.memory import Memory
from second_brain.processes import TIMED_OUT
from second_brain.settings import Settings
from second_brain.team.runs import Run
from second_brain.workspaces import Repo

T = TypeVar("T")


class Row(NamedTuple):
    """One line of the progress table."""

    name: str
    tier: str = ""
    status: str = "waiting"
    detail: str = ""
    dollars: float = 0


class Stopped(Exception):
    """Ends a worker's thread once its work is no longer wanted."""


class Crew:
    """Its methods are for the threads of `together`. Each of those opens a `memory` of its own."""

    def __init__(
        self, settings: Settings, repo: Repo, run: Run, show: Callable[[Row], object]
    ) -> None:
        self.settings, self.repo, self.run, self._show = settings, repo, run, show
        self.stop = threading.Event()
        self._rows: dict[str, Row] = {}
        self._granted = 0.0
        self._money, self._testing = threading.Lock(), threading.Lock()

    def memory(self) -> Memory:
        return Memory(self.settings, self.repo.root)

    def tell(self, name: str, status: str, detail: str = "") -> None:
        self._update(name, status=status, detail=detail)

    def _update(self, name: str, **fields: object) -> None:
        self._rows[name] = self._rows.get(name, Row(name))._replace(**fields)  # type: ignore[arg-type]
        self._show(self._rows[name])

    def together(self, jobs: Sequence[Callable[[], T]], at_once: int = 0) -> list[T]:
        """The results of those that were not stopped. An error or Ctrl-C stops them all."""
        self.stop.clear()
        with running.signals_interrupt(), ThreadPoolExecutor(at_once or len(jobs) or 1) as pool:
            futures = []
            try:
                futures += [pool.submit(self._unless_stopped, job) for job in jobs]
                # In short waits, because Windows delivers Ctrl-C only between them.
                while (found := wait(futures, 0.2, FIRST_EXCEPTION)).not_done:
                    if any(future.exception() for future in found.done):
                        break
            finally:
                self.stop.set()
                with _deaf():
                    wait(futures)
        self.stop.clear()
        return [result for future in futures for result in future.result()]

    def _unless_stopped(self, job: Callable[[], T]) -> list[T]:
        with suppress(Stopped):
            if not self.stop.is_set():
                return [job()]
        return []

    @contextmanager
    def worktree(self, name: str, commit: str) -> Iterator[Path]:
        """If the work is cut short, what was edited is kept in `NAME.unfinished.patch`."""
        folder = self.run.folder / "trees" / name
        self._salvage(folder)
        files.replace(folder.with_name(f"{name}.base"), commit.encode())
        with self.repo.worktree(commit, folder) as tree:
            try:
                yield tree
            except BaseException:
                self._salvage(folder)
                raise
        folder.with_name(f"{name}.base").unlink()

    def tidy(self) -> None:
        """After a run that was killed outright."""
        for mark in (self.run.folder / "trees").glob("*.base"):
            self._salvage(mark.with_suffix(""))
            self.repo.remove(mark.with_suffix(""))
            mark.unlink()

    def _salvage(self, folder: Path) -> None:
        base = files.read(folder.with_name(f"{folder.name}.base"))
        if base and (folder / ".git").is_file():
            with suppress(Problem):
                commit = self.repo.commit(folder, "Unfinished")
                self.keep(f"{folder.name}.unfinished", base.decode(), commit)

    def keep(self, name: str, base: str, commit: str) -> Path | None:
        """Write a change to the run's folder, as a patch. None if there is no change."""
        if not (patch := self.repo.diff(base, commit)):
            return None
        files.replace(self.run.folder / f"{name}.patch", patch)
        return self.run.folder / f"{name}.patch"

    def work(
        self, name: str, tier: calls.Tier, job: headless.Job, ways: int = 1
    ) -> headless.Result:
        """Run one worker, which may spend what is left of the budget divided by `ways`."""
        model, latest = calls.model_for(self.settings, tier, "claude"), headless.Result()
        booking, dollars = self._grant(model, ways)
        before = self._rows.get(name, Row(name)).dollars

        def watch(doing: str, so_far: headless.Result) -> None:
            nonlocal latest
            self._charge(so_far.dollars - latest.dollars)
            latest = so_far
            self._update(name, detail=doing, dollars=before + so_far.dollars)

        try:
            self._update(name, tier=tier, status="working", detail="")
            result = headless.run(self.settings, job, model, dollars, self.stop, watch)
            watch("", result)
        finally:
            with self._money, self.memory() as memory:
                self._granted -= dollars - latest.dollars
                used = (latest.tokens_in, latest.tokens_out, latest.dollars)
                spend.settle(memory.db, booking, model, *used)
        if result.failure and self.stop.is_set():
            raise Stopped
        return result

    def _grant(self, model: str, ways: int) -> tuple[int, float]:
        with self._money, self.memory() as memory:
            budget, spent = self.run.state["budget"], self.run.state["spent"]
            wanted = min((budget - spent) / ways, budget - spent - self._granted)
            if wanted < spend.LEAST_GRANT:
                raise OverBudget(f"The budget is used up (${spent:.2f} of ${budget:.2f}).")
            booking, dollars = spend.grant(memory.db, self.settings, memory.now(), model, wanted)
            self._granted += dollars
            return booking, dollars

    def _charge(self, dollars: float) -> None:
        with self._money, self.run.changing() as state:
            state["spent"] = round(state["spent"] + dollars, 6)
            self._granted -= dollars

    def test(
        self, command: str, tree: Path, timeout: float, below: str = "", python: str = ""
    ) -> running.Ran:
        """Run `command` on the worktree's commit, in its folder `below`. Commit first."""
        self.repo.furnish(tree)
        environ = dict(self.settings.environ)
        # An editable install would otherwise have the tests import the person's own files.
        roots = [root / "src" for root in dict.fromkeys([tree / below, tree])]
        first = [*(root for root in roots if not (root / "__init__.py").exists()), tree / below]
        own = environ.get("PYTHONPATH", "").replace(str(self.repo.root), str(tree))
        environ["PYTHONPATH"] = os.pathsep.join(filter(None, [own, *map(str, first)]))
        if any((root / ".venv").is_symlink() for root in (tree, tree / below)):
            environ["UV_NO_SYNC"] = "1"  # `uv run` would point the person's environment here.
        if python:
            environ["PATH"] = os.pathsep.join([str(Path(python).parent), environ.get("PATH", "")])
        # Relative, so that it needs no quoting that the person's path did not.
        up = os.path.relpath(tree, tree / below) + os.sep
        command = command.replace(f"{self.repo.root}{os.sep}", up)
        # One at a time: tests that share a port or a database would fail each other.
        with self._testing:
            if not self.stop.is_set():
                ran = running.run(command, tree / below, environ, timeout, self.stop)
                if ran.exit_code != TIMED_OUT or not self.stop.is_set():
                    return ran
        raise Stopped


def interpreter(given: str, root: Path, environ: Mapping[str, str]) -> str:
    """The one that was asked for, or the repository's own. Empty leaves PATH as it is."""
    if given:
        if not (found := shutil.which(os.path.expanduser(given), path=environ.get("PATH"))):
            raise Problem(f"The interpreter {given} was not found; give its path.")
        return os.path.abspath(found)  # Not resolved: a virtual environment's is a link.
    inside = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
    own = [root / name / inside for name in (".venv", "venv") if not environ.get("VIRTUAL_ENV")]
    return next((str(path) for path in own if path.is_file()), "")


@contextmanager
def _deaf() -> Iterator[None]:
    """A second Ctrl-C must not cut the clean-up short."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda *_: None) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
