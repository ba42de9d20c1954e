"""One task, tried at one tier after another until it is done. Every try goes into the ledger."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from second_brain.claims import Claim
from second_brain.llm import claude_agent
from second_brain.llm.base import OverBudget
from second_brain.running import NOT_STARTED
from second_brain.team import briefing, commands, ownership
from second_brain.team.plan import Plan, Task
from second_brain.team.workers import Crew
from second_brain.text import one_line, shorten

# A line of the ledger. Its status is done, failed, unchecked (its check has yet to end), or
# paused (its share of the budget ran out, and the next try goes on from its commit).
Entry = dict[str, Any]
OUTPUT_LINES = 40


class Report(BaseModel):
    summary: str
    status: Literal["done", "failed"]
    delete: list[str] = []  # A worker's tools can write a file, and cannot remove one.


def entries(state: dict[str, Any], task: str, status: str = "") -> list[Entry]:
    return [e for e in state["ledger"] if e["task"] == task and status in ("", e["status"])]


def _delete(tree: Path, paths: Sequence[str]) -> None:
    """Only files inside the tree. Whether they were the task's is judged from the commit."""
    for path in paths:
        with suppress(OSError, ValueError):
            file = (tree / path).parent.resolve() / Path(path).name
            if ".git" not in map(str.lower, file.relative_to(tree).parts):
                file.unlink()


class Tries:
    def __init__(
        self, crew: Crew, plan: Plan, task: Task, rules: Sequence[Claim], known: str, ways: int
    ) -> None:
        self.crew, self.plan, self.task, self.state = crew, plan, task, crew.run.state
        self.rules, self.known, self.ways = rules, known, ways
        self.refused: list[str] = []

    def go(self) -> OverBudget | None:
        """The budget's end is returned, not raised, so that workers who have their share go on."""
        crew, id, tiers = self.crew, self.task.id, self.task.tiers
        # A task that had failed at every tier gets one more try each time the run is resumed.
        allowed = max(len(tiers), len(entries(self.state, id, "failed")) + 1)
        for entry in entries(self.state, id, "unchecked"):
            with crew.worktree(entry["name"], entry["commit"]) as tree:
                self._check(entry, tree)
        while not entries(self.state, id, "done"):
            if (failed := len(entries(self.state, id, "failed"))) >= allowed:
                break
            try:
                if not self._try(failed):
                    break
            except OverBudget as over:
                crew.tell(id, "stopped", "no budget is left for it")
                return over
        return None

    def _try(self, failed: int) -> bool:
        """False if a better model could not help."""
        crew, task, before = self.crew, self.task, entries(self.state, self.task.id)
        tier, name = task.tiers[min(failed, len(task.tiers) - 1)], f"{task.id}.{len(before) + 1}"
        paused = before[-1] if before and before[-1]["status"] == "paused" else {}
        base = paused.get("base", self.state["merged"])
        self.refused = []
        with crew.worktree(name, paused.get("commit", base)) as tree:
            system, prompt = briefing.worker_instructions(), self._prompt(bool(paused))
            job = claude_agent.Job(
                tree, system, prompt, self._refusal, (), Report.model_json_schema()
            )
            result = crew.work(task.id, tier, job, self.ways)
            entry: Entry = {"task": task.id, "name": name, "tier": tier, "base": base}
            entry |= self._outcome(result, tree, base) | {"dollars": result.dollars, "output": ""}
            crew.keep(name, base, entry["commit"])
            with crew.run.changing() as state:
                state["ledger"].append(entry)
            if entry["status"] == "unchecked":
                return self._check(entry, tree)
        crew.tell(task.id, entry["status"], entry["why"])
        if entry["status"] == "paused" and entry["commit"] == paused.get("commit", base):
            raise OverBudget(f"{task.id} needs more of the budget than is left for it.")
        return True

    def _prompt(self, is_continued: bool) -> str:
        reports = {
            id: entries(self.state, id, "done")[0]["summary"]
            for id in sorted(self.plan.ancestors()[self.task.id])
        }
        failures = [
            "\n".join(filter(None, [f"{e['name']}: {e['why']}", e["summary"], e["output"]]))
            for e in entries(self.state, self.task.id, "failed")[-3:]
        ]
        prompt = briefing.for_worker(self.plan, self.task, self.known, reports, failures)
        if is_continued:
            prompt += "\n\nYour files hold the start of this work. Finish it."
        return prompt

    def _objection(self, path: str) -> str:
        if not ownership.owns(self.task.files, path):
            return f"{path} is not one of this task's files ({', '.join(self.task.files)})."
        return briefing.barred(self.crew.settings, self.rules, path)

    def _refusal(self, path: str) -> str:
        if why := self._objection(path):
            self.refused.append(briefing.tidy(path))
        return why

    def _outcome(self, result: claude_agent.Result, tree: Path, base: str) -> Entry:
        try:
            report = Report.model_validate(result.answer)
        except ValidationError:
            report = None
        repo, summary = self.crew.repo, briefing.tidy(report.summary if report else result.text)
        _delete(tree, report.delete if report else [])
        message = f"{shorten(one_line(self.task.description), 72)}\n\nTask {self.task.id} of: "
        commit = repo.commit(tree, message + shorten(one_line(self.plan.goal), 200))
        paths = repo.changed(base, commit)
        if result.failure or not report:
            why = result.failure or "it gave no report"
        elif report.status == "failed":
            why = "it reported failure"
        elif strays := list(filter(self._objection, paths)):
            why = briefing.tidy(f"it changed files that are not its own: {', '.join(strays[:5])}")
        else:
            why = "" if paths else "it changed nothing"
        status = "paused" if why == claude_agent.SHARE_USED else "failed" if why else "unchecked"
        found = {"status": status, "why": why, "summary": summary, "commit": commit}
        return found | {"files": list(map(briefing.tidy, paths)), "refused": self.refused[:10]}

    def _check(self, entry: Entry, tree: Path) -> bool:
        outcome, has_started = {"status": "done"}, True
        if self.task.check:
            self.crew.tell(self.task.id, "checking")
            ran = self.crew.test(entry["name"], self.task.check, tree)
            has_started = ran.exit_code not in NOT_STARTED
            if ran.exit_code:
                why = f"its check {commands.ending(ran, self.state['timeout'])}"
                outcome = {"status": "failed", "why": why, "output": ran.tail(OUTPUT_LINES)}
        with self.crew.run.changing():
            entry |= outcome
        self.crew.tell(self.task.id, entry["status"], entry["why"])
        return has_started
