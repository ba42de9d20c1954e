"""Starting a swarm, resuming one, and handing over what it found."""

import glob
import os
import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from second_brain import files
from second_brain.errors import Problem
from second_brain.llm import headless
from second_brain.llm.base import OverBudget
from second_brain.memory import Memory
from second_brain.redact import redact
from second_brain.settings import Settings
from second_brain.team import commands, runs
from second_brain.team.crew import Crew, Row
from second_brain.team.runs import Run
from second_brain.team.swarm import task as tasks
from second_brain.team.swarm.rounds import Swarm
from second_brain.text import clean, one_line, shorten
from second_brain.workspaces import Repo

DEFAULTS = {"builders": 3, "debuggers": 3, "rounds": 3, "tier": "balanced", "timeout": 300.0}
# What a resumed run may be given anew.
ADJUSTABLE = ("debuggers", "rounds", "tier", "timeout", "budget")


def start(
    memory: Memory, task: tasks.Task, folder: Path, given: Mapping[str, Any]
) -> tuple[Run, str]:
    """`given` has the command's options. Returns the run, and its test command."""
    settings = memory.settings
    repo = Repo.at(folder, settings.environ)
    below = Path(os.path.realpath(folder)).relative_to(repo.root).as_posix().removesuffix(".")
    python = commands.interpreter(given.get("python", ""), repo.root, settings.environ)
    command = clean(tasks.command(task, python, settings.environ))
    for name, text in task.test_files.items():
        if text is None and not (folder / name).exists():
            raise Problem(f"The test file {name} is not in {folder}; run this where it is.")
    if task.test.strip() and "test" not in given:  # It came in a file.
        if command != task.test:
            raise Problem("The task's test_command has a control character; remove it.")
        commands.require_shown(memory, [command.strip()])
        commands.screen(memory, repo.root, command)
    headless.require(settings)

    def rooted(*paths: str) -> list[str]:
        relative = (os.path.relpath(os.path.join(folder, path), repo.root) for path in paths)
        return [path.replace(os.sep, "/") for path in relative]

    state = DEFAULTS | {key: given[key] for key in DEFAULTS if key in given}
    state |= {
        "task_id": redact(clean(task.name)),
        "goal": redact(clean(task.goal)).strip(),
        "test": redact(command),
        "has_secret": redact(command) != command,
        "root": str(repo.root),
        "below": below,
        "python": python,
        "may_hang": "timeout" in given,
        "into": repo.destination(given["into"]) if given.get("into") else "",
        "protect": rooted(*given.get("protect", ()), *map(glob.escape, task.test_files)),
        "allow": rooted(*given.get("allow", ())),
        "start": _with_tests(repo, below, task),
        "baseline": None,
        "tried": [],
        "first_attempt": "",
        "winner": "",
        "delivered": {},
    }
    budget = given.get("budget", settings.run_budget)
    return runs.create(memory, "swarm", budget, state, given.get("run_dir")), command


def resume(memory: Memory, name: str, given: Mapping[str, Any]) -> tuple[Run, str]:
    run = runs.find(memory, "swarm", name)
    repo = Repo.at(Path(run.state["root"]), memory.settings.environ)
    if fixed := set(given) - {*ADJUSTABLE, "into", "test"}:
        option = min(fixed).replace("_", "-")
        raise Problem(f"--{option} cannot change in a resumed run; leave it out, or start anew.")
    command = given.get("test", run.state["test"])
    if redact(clean(command)) != run.state["test"]:
        raise Problem("The test command cannot change in a resumed run; start a new one.")
    if run.state["has_secret"] and "test" not in given:
        raise Problem("The test command held a secret, and was not kept; give --test again.")
    commits = [run.state["start"], *(each["commit"] for each in run.state["tried"])]
    if not all(map(repo.has, commits)):
        raise Problem(
            f"git has since discarded this run's commits; see the patches in {run.folder}."
        )
    with run.held(), run.changing() as state:
        state |= {key: given[key] for key in ADJUSTABLE if key in given}
        state["may_hang"] |= "timeout" in given
        if given.get("into"):
            state |= {"into": repo.destination(given["into"]), "delivered": {}}
    return run, command


def _with_tests(repo: Repo, below: str, task: tasks.Task) -> str:
    written = {name: text for name, text in task.test_files.items() if text is not None}
    added = {posixpath.join(below, name): clean(text).encode() for name, text in written.items()}
    return repo.add(repo.snapshot(), added, "Add the task's tests")


def go(settings: Settings, run: Run, command: str, show: Callable[[Row], object]) -> dict[str, Any]:
    """Run to the end, or to the end of the budget. Returns the report."""
    repo = Repo(Path(run.state["root"]), settings.environ)
    swarm, stopped = Swarm(Crew(settings, repo, run, show), command), ""
    with run.held():
        try:
            swarm.go()
        except OverBudget as over:
            stopped = str(over)
        finally:
            with run.changing() as state:  # One that never began holds nothing worth keeping.
                state["is_over"] = not state["baseline"]
        best = swarm.winner or swarm.closest()
        name = "result" if swarm.winner else "closest"
        patch = swarm.crew.keep(name, run.state["start"], best["commit"])
        with run.changing() as state:
            state["is_over"] = not stopped
            if swarm.winner and not state["delivered"]:
                state["delivered"] = _deliver(repo, run, best["commit"])
        if swarm.winner:
            files.replace(run.folder / "closest.patch", None)
    status = "passed" if swarm.winner else "over_budget" if stopped else "failed"
    shown = ("name", "round", "status", "detail", "approach", "report")
    return {
        **{key: run.state[key] for key in ("id", "task_id", "root", "winner", "spent", "budget")},
        "status": "already_passing" if run.state["baseline"]["status"] == "passed" else status,
        "stopped": stopped,
        "closest": best["name"],
        "patch": patch.as_posix() if patch else "",
        "folder": run.folder.as_posix(),
        **{key: run.state["delivered"].get(key, "") for key in ("branch", "applied_to", "problem")},
        "workers": [{key: each[key] for key in shown} for each in run.state["tried"]],
    }


def _deliver(repo: Repo, run: Run, commit: str) -> dict[str, str]:
    """If what was asked for cannot be done, the result is still put on a branch."""
    state, into, problem = run.state, run.state["into"], ""
    message = f"{shorten(one_line(state['goal']), 72)}\n\nPasses: {state['test']}"
    result = repo.combine(state["start"], state["start"], commit, message)
    try:
        if os.path.isabs(into):
            repo.apply(repo.diff(state["start"], result), Path(into))
            return {"applied_to": into}
        if into:
            repo.branch(into, result)
            return {"branch": into}
    except Problem as failure:
        problem = str(failure)
    if not repo.has(f"refs/heads/{run.id}"):
        repo.branch(run.id, result)
    return {"branch": run.id, "problem": problem}
