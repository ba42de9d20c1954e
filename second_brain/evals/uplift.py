"""`sb eval uplift`: each task is done twice by one headless agent, with memory and without."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from second_brain import processes
from second_brain.errors import UserError
from second_brain.evals import frozen, tasks
from second_brain.evals.trials import ARMS, MEMORY
from second_brain.llm import calls, claude_agent, spend
from second_brain.llm.base import OverBudget
from second_brain.memory import Memory
from second_brain.settings import Settings
from second_brain.team import commands, runs, tampering
from second_brain.team.workers import Crew, Row
from second_brain.team.worktrees import Repo
from second_brain.text import estimate_tokens

KIND = "uplift"
SYSTEM = (
    "Do the job by editing this repository's files. Nobody can answer a question. A file in which "
    "you change tests, or how they run, is put back as it was."
)
Task = dict[str, Any]


class UpliftState(runs.RunState):
    digest: str  # Of the list of tasks.
    tasks: list[Task]
    results: dict[str, dict[str, Any]]  # By task, and then by arm.
    tier: calls.Tier
    model: str
    share: float  # The most that one attempt may cost, in dollars.
    earlier: list[str]  # Earlier runs that had some of the same tasks.


def prepare(
    memory: Memory, path: Path | None, tier: calls.Tier, budget: float | None, timeout: float
) -> tuple[Repo, runs.Run[UpliftState]]:
    """Register the list at `path`, or without one find the latest run."""
    settings, repo = memory.settings, Repo.at(Path.cwd(), memory.settings.environ)
    earlier = runs.select(memory, KIND)
    if not path:
        if not earlier:
            raise UserError("There is no run to resume or report; give a list of tasks.")
        if budget and not earlier[0].state["is_over"]:
            earlier[0].state["budget"] = budget
        return repo, earlier[0]
    _require_setup(settings, memory.root)
    listed, digest = tasks.register(memory, repo, path)
    budget = budget or settings.run_budget
    if (share := budget / (len(ARMS) * len(listed))) < spend.LEAST_GRANT:
        raise UserError(f"${budget:g} leaves under a cent for each attempt; raise --budget.")
    state = {"digest": digest, "tasks": listed, "results": {}, "timeout": timeout}
    state |= {"tier": tier, "model": calls.model_for(settings, tier, "claude"), "share": share}
    state["earlier"] = [
        run.id for run in earlier if run.state["results"] and _prompts(run.state) & _prompts(state)
    ]
    return repo, runs.create(memory, KIND, budget, state)


def _prompts(state: dict[str, Any]) -> set[str]:
    return {task["prompt"] for task in state["tasks"]}


def _require_setup(settings: Settings, root: Path | None) -> None:
    if settings.in_agents_shell:
        raise UserError(
            "This runs a file's commands and spends money; run it in your own terminal."
        )
    if not (processes.ROOT / "hooks" / "hooks.json").is_file():
        raise UserError(
            "This copy has no hooks to give an agent; use the plugin's `sb`, or a clone's."
        )
    claude_agent.require(settings, root)


def carry_out(
    settings: Settings, repo: Repo, run: runs.Run[UpliftState], show: Callable[[Row], object]
) -> None:
    if run.state["is_over"]:
        return
    _require_setup(settings, repo.root)
    crew = Crew(settings, repo, run, show)
    with run.held(), frozen.store(settings) as home:
        crew.remove_leftovers()
        crew.in_parallel([lambda: _run_all(crew, home)])


def _run_all(crew: Crew[UpliftState], home: Path) -> None:
    state = crew.run.state
    for task in state["tasks"]:
        if task["id"] not in state["results"]:
            _check_task(crew, task)
    for number, task in enumerate(state["tasks"]):
        # Each arm goes first in turn, so that neither always finds the model's cache warm.
        for arm in ARMS if number % 2 else reversed(ARMS):
            if arm not in state["results"][task["id"]]:
                result = _attempt(crew, task, arm, home)
                with crew.run.changing():
                    state["results"][task["id"]][arm] = result
    with crew.run.changing():
        state["is_over"] = True


def _check_task(crew: Crew[UpliftState], task: Task) -> None:
    """Refuse a task whose test passes untouched or cannot start, before any money is spent."""
    name = f"{task['id']}.before"
    crew.show_status(name, "testing")
    with crew.worktree(name, task["judge"]) as tree:
        ran = crew.run_tests(name, task["test"], tree)
    if why := "it passes already" if ran.exit_code == 0 else commands.why_not_started(ran):
        with crew.run.changing() as state:
            state["is_over"] = True
        raise UserError(f"The test of {task['id']} can judge nothing ({why}); mend the list.")
    with crew.run.changing() as state:
        state["results"][task["id"]] = {}
    crew.show_status(name, "fails, as it should")


def _attempt(crew: Crew[UpliftState], task: Task, arm: str, home: Path) -> dict[str, Any]:
    name, state, repo = f"{task['id']}.{arm}", crew.run.state, crew.repo
    log = crew.run.folder / f"{name}.agent.log"
    _require_share(crew)
    with crew.worktree(name, task["start"]) as tree:
        plugin = frozen.thaw(crew.settings, home, tree) if arm == MEMORY else None
        job = claude_agent.Job(
            tree, SYSTEM, task["prompt"], lambda path: "", log=log, plugin=plugin
        )
        result = crew.run_worker(name, state["tier"], job._replace(dollars=state["share"]))
        commit = repo.commit(tree, name)
    # Running out of time or money is the agent's own result. A fault of the client is not.
    if result.failure.startswith("the client"):
        raise UserError(
            f"{name} is undecided: {result.failure}. Go on with `sb eval uplift --resume`."
        )
    injected = _count_injected(log)
    if (injected is None) == (arm == MEMORY):
        raise UserError(f"{name} did not get its arm's hooks; see {log}, and run `sb doctor`.")
    crew.save_patch(name, task["start"], commit)
    crew.show_status(name, "testing")
    rules = tampering.Rules(task["test"], "", task["protect"], task["allow"])
    undone = tampering.touched(repo, task["start"], commit, rules)
    judged = repo.restore(commit, task["judge"], [*undone, *task["hidden"]], "The task's tests")
    with crew.worktree(name, judged) as tree:
        passed = crew.run_tests(f"{name}.test", task["test"], tree).exit_code == 0
    crew.show_status(name, "passed" if passed else "failed")
    used = {"dollars": result.dollars, "tokens": result.tokens_in + result.tokens_out}
    used["injected"] = injected or 0
    return {"passed": passed, "cut_short": result.failure, "undone": undone, **used}


def _require_share(crew: Crew[UpliftState]) -> None:
    """Stop unless a full share is left. Two arms with unequal money would prove nothing."""
    state = crew.run.state
    with crew.memory() as memory:
        today = crew.settings.runs_daily_budget - spend.runs_today(memory.db, memory.now()).dollars
    for left, cap in ((today, "runs_daily_budget"), (state["budget"] - state["spent"], "--budget")):
        if left < state["share"] and not math.isclose(left, state["share"]):
            raise OverBudget(
                f"An attempt may need ${state['share']:.2f}, and ${max(0, left):.2f} is left; "
                f"raise {cap}, and go on with `sb eval uplift --resume`."
            )


def _count_injected(log: Path) -> int | None:
    """Return how many tokens the hooks added, from the client's log. None if no hook ran."""
    sizes = []
    for line in log.read_bytes().splitlines():
        with suppress(ValueError, LookupError):
            if (event := json.loads(line))["subtype"] == "hook_response":
                sizes.append(0)
                added = json.loads(event["output"])["hookSpecificOutput"]["additionalContext"]
                sizes.append(len(added.encode()))
    return estimate_tokens(sum(sizes)) if sizes else None
