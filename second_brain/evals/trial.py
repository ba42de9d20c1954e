"""`sb trial`: starting and ending one, and running the tests that decide its sessions.

They run on snapshots, in a worktree, so they neither disturb a session nor see its later edits.
"""

import os
import tempfile
import time
from pathlib import Path

from second_brain import locks, running
from second_brain.errors import Problem
from second_brain.llm.quarantine import SESSION_VARIABLES
from second_brain.memory import Memory
from second_brain.processes import TIMED_OUT
from second_brain.store import trials
from second_brain.store.state import transaction
from second_brain.store.trials import Entry, Side, Trial
from second_brain.team import briefing, commands, environment, starting
from second_brain.text import clean, one_line
from second_brain.workspaces import Repo

DAY = 86400


def start(memory: Memory, name: str, command: str, timeout: float) -> tuple[Trial, bool]:
    """Returns the trial, and whether the tests pass now. They have to be able to run."""
    repo, now = Repo.at(memory.root or Path.cwd(), memory.settings.environ), memory.now()
    name = one_line(clean(name)) or time.strftime("%Y-%m-%d-%H%M%S", time.localtime(now))
    _require_room(memory, name)
    command = commands.storable(command.strip() or starting.runbook_test(briefing.rules(memory)))
    if not command:
        raise Problem("No command for this repository's tests is known; give --test COMMAND.")
    trial = Trial(0, memory.project, name, command, timeout, now, 0)
    ran = _test(memory, repo, trial, repo.snapshot())
    if not _is_verdict(ran):
        raise Problem(
            f"In a fresh worktree, `{command}` {commands.ending(ran, timeout)}; no trial was "
            "started. Give another --test, or a longer --timeout."
        )
    with transaction(memory.db):
        _require_room(memory, name)
        trials.create(memory.db, trial)
    return find(memory, name), ran.exit_code == 0


def _require_room(memory: Memory, name: str) -> None:
    for other in trials.select(memory.db, memory.project):
        if not other.ended:
            raise Problem(f"The trial {other.name} is still open; end it with `sb trial end`.")
        if other.name == name:
            raise Problem(f"There has been a trial called {name}; choose another name.")


def find(memory: Memory, name: str = "") -> Trial:
    """By default, this project's latest."""
    known = trials.select(memory.db, memory.project)
    if found := next((trial for trial in known if name in ("", trial.name)), None):
        return found
    if known:
        raise Problem(f"There is no trial {name!r}; there is {', '.join(t.name for t in known)}.")
    raise Problem("This project has had no trial; start one with `sb trial start`.")


def end(memory: Memory) -> Trial:
    """Run again, it finishes tests that were interrupted."""
    trial = find(memory)
    if not trial.ended:
        # A checkout still shows the work of its latest session, and of no earlier one.
        latest = {entry.root: entry for entry in trials.entries(memory.db, trial)}
        for entry in latest.values():
            if memory.now() - entry.seen < DAY and os.path.isdir(entry.root):
                _snapshot(memory, entry, "after")
        trials.end(memory.db, trial, memory.now())
    _test_snapshots(memory, trial)
    return find(memory)


def verify(memory: Memory, session: str, side: Side) -> None:
    if entry := trials.entry(memory.db, session):
        _snapshot(memory, entry, side)
        _test_snapshots(memory, trials.get(memory.db, entry.trial))


def _snapshot(memory: Memory, entry: Entry, side: Side) -> None:
    commit = Repo(Path(entry.root), memory.settings.environ).snapshot()
    trials.note_snapshot(memory.db, entry.session, side, commit)


def _test_snapshots(memory: Memory, trial: Trial) -> None:
    """One run at a time. A session that is not yet over, or changed nothing, needs none."""
    with locks.hold(memory.settings.home / "run" / "trial.lock", DAY):
        for entry in trials.entries(memory.db, trial):
            repo = Repo(Path(entry.root), memory.settings.environ)
            sides: dict[Side, tuple[str, int | None]] = {
                "before": (entry.before_commit, entry.before_exit),
                "after": (entry.after_commit, entry.after_exit),
            }
            due = {side: commit for side, (commit, code) in sides.items() if code is None}
            if not due or not all(commit and repo.has(commit) for commit, _ in sides.values()):
                continue
            is_changed = repo.changed(entry.before_commit, entry.after_commit)
            for side, commit in due.items():
                code = trials.UNCHANGED
                if is_changed:
                    ran = _test(memory, repo, trial, commit)
                    code = ran.exit_code if _is_verdict(ran) else trials.NO_VERDICT
                trials.note_exit(memory.db, entry.session, side, commit, code)


def _test(memory: Memory, repo: Repo, trial: Trial, commit: str) -> running.Ran:
    settings = memory.settings
    environ = {k: v for k, v in settings.environ.items() if not k.startswith(SESSION_VARIABLES)}
    python = environment.interpreter("", repo.root, environ)
    with tempfile.TemporaryDirectory(prefix="sb-tree-", ignore_cleanup_errors=True) as scratch:
        tree = Path(os.path.realpath(scratch), repo.root.name)
        try:
            repo.check_out(commit, tree)
            repo.furnish(tree)
            command = environment.moved(trial.command, repo.root, tree, settings.user_home)
            with environment.Environment(repo.root, environ, python).entered(tree, "") as inside:
                return running.run(command, tree, inside, trial.timeout)
        finally:
            repo.remove(tree)


def _is_verdict(ran: running.Ran) -> bool:
    return ran.exit_code != TIMED_OUT and not commands.why_not_started(ran)
