"""All that is settled before a team spends anything: its plan, its tests and its limits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from second_brain import git
from second_brain.brain.runbook import evidence
from second_brain.claims import Claim
from second_brain.errors import Problem
from second_brain.llm import headless
from second_brain.memory import Memory
from second_brain.redact import redact
from second_brain.team import briefing, commands, gate, ownership, runs
from second_brain.team.plan import Plan, load
from second_brain.text import clean
from second_brain.workspaces import Repo


def checked(memory: Memory, root: Path, plan: Plan, test: str) -> Plan:
    """The plan as it would be run and stored, with the test command that the gate would use."""
    rules = briefing.rules(memory)
    for task in plan.tasks:
        task.description = redact(clean(task.description))
        for path in ownership.named(task.files):
            if why := briefing.barred(memory.settings, rules, path):
                raise Problem(f"{task.id} cannot own {why} Leave that change to the person.")
    for command in plan.commands:
        commands.screen(memory, root, storable(command))
    plan.goal = redact(clean(plan.goal))
    plan.test = storable(test.strip() or plan.test or _runbook_test(rules))
    return plan


def storable(command: str) -> str:
    if redact(command) != command:
        raise Problem("A command holds a secret, and would be stored; put that in a variable.")
    return command


def _runbook_test(rules: Sequence[Claim]) -> str:
    tests = [
        claim
        for claim in evidence.for_path(rules, "")
        if claim.data["purpose"] == "test"
        and not (claim.data.get("hazard") or claim.data.get("is_server"))
    ]
    if not tests:
        raise Problem(
            "The merge gate needs this repository's tests, and no command for them is known; "
            'give --test COMMAND, or "test" in the plan.'
        )
    return str(min(tests, key=lambda claim: claim.status == "refuted").data["command"])


def prepare(
    memory: Memory, plan: Path | None, resume: str, *, test: str, into: str, **limits: float | None
) -> tuple[Repo, runs.Run, dict[str, Any]]:
    """A new run of `plan`, or else the one to resume, and what to change in its state."""
    settings = memory.settings
    changes: dict[str, Any] = {name: value for name, value in limits.items() if value}
    run = None if plan else runs.find(memory, "team", resume)
    repo = Repo.at(Path.cwd(), settings.environ)
    if run and (run.state["project"] != memory.project or not repo.has(run.state["merged"])):
        raise Problem(f"The work of {run.id} is not in this repository; go to {run.state['root']}.")
    if into and not (run and into == run.state["branch"]):
        changes["into"] = repo.destination(into)
    if not (run and gate.is_passed(run.state["gate"])):
        headless.require(settings)
    if not run:
        loaded = load(plan or Path(), repo.root)
        commands.require_shown(memory, loaded.commands)
        state = _first_state(repo, checked(memory, repo.root, loaded, test))
        run = runs.create(memory, "team", settings.run_budget, state | changes)
    elif test.strip() and not run.state["is_over"]:
        changes["plan"] = run.state["plan"] | {"test": storable(test.strip())}
    if session := settings.environ.get("CLAUDE_CODE_SESSION_ID"):
        changes["sessions"] = sorted({*run.state["sessions"], session})
    return repo, run, changes


def _first_state(repo: Repo, plan: Plan) -> dict[str, Any]:
    start = repo.snapshot()
    return {
        "plan": plan.model_dump(),
        "root": str(repo.root),
        "start": start,
        "has_uncommitted": start != git.ask(repo.root, "rev-parse", "HEAD"),
        "merged": start,  # The start, and on it the tasks in `merged_tasks`.
        "merged_tasks": [],
        "ledger": [],
        "gate": None,
        "tests_before": "",
        "kept": None,  # The branch that holds `merged` until the gate passes, and its commit.
        "branch": "",
        "applied_to": "",
        "stopped": "",  # Why, if a fault or the budget ended it.
        "has_ended": False,
        "sessions": [],
        "into": "",
        "workers": 4,
        "timeout": 600,
    }


def preview(plan: Plan, budget: float) -> dict[str, Any]:
    waves = [[task.model_dump() | {"tiers": task.tiers} for task in w] for w in plan.waves()]
    return {"goal": plan.goal, "waves": waves, "test": plan.test, "budget": budget}
