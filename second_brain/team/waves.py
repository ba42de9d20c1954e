"""A team at work. All that it learns goes into the run's state, so starting again resumes it."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from second_brain import git
from second_brain.claims import Claim
from second_brain.errors import UserError
from second_brain.llm.base import OverBudget
from second_brain.memory import Memory
from second_brain.running import signals_interrupt
from second_brain.team import briefing, commands, gate
from second_brain.team.plan import MAX_FILES, Plan, Task
from second_brain.team.retry import Tries, entries
from second_brain.team.runs import Run
from second_brain.team.workers import Crew, Row
from second_brain.team.worktrees import Repo


def go(
    memory: Memory, repo: Repo, run: Run, changes: dict[str, Any], show: Callable[[Row], object]
) -> None:
    """`changes` are this start's options. A fault that ends the run goes into its ledger."""
    with run.held():
        run.note(**changes, stopped="", has_ended=False)
        Team(Crew(memory.settings, repo, run, show), memory).go()


class Team:
    def __init__(self, crew: Crew, memory: Memory) -> None:
        self.crew, self.repo, self.run, self.memory = crew, crew.repo, crew.run, memory
        self.state, self.plan = crew.run.state, Plan.model_validate(crew.run.state["plan"])

    @cached_property
    def rules(self) -> list[Claim]:
        return briefing.rules(self.memory)

    def go(self) -> None:
        try:
            with signals_interrupt():
                if not gate.is_passed(self.state["gate"]):
                    self._work()
                if gate.is_passed(self.state["gate"]):
                    self._deliver()
            self.run.note(has_ended=True)
        except OverBudget as over:
            self.run.note(stopped=f"{over} A larger total can be given with --budget.")
        except UserError as problem:
            self.run.note(stopped=briefing.tidy(str(problem)))

    def _work(self) -> None:
        self.crew.tidy()
        self._adopt()
        if not self.state["tests_before"]:
            self.crew.together([self._baseline])
        done = self.state["merged_tasks"]
        self._merge()
        for wave in self.plan.waves():
            # What does not need a failed task goes on without it.
            self._wave([t for t in wave if t.id not in done and set(t.depends_on) <= set(done)])
        if len(done) == len(self.plan.tasks):
            changed = self.repo.changed(self.state["start"], self.state["merged"])
            known = self._known(changed[:MAX_FILES], self.plan.goal)
            self.crew.together([partial(gate.judge, self.crew, self.plan, known)])

    def _baseline(self) -> None:
        ran = self.crew.baseline(
            self.plan.test, if_missing="give another --test", if_hung="give a longer --timeout"
        )
        self.run.note(tests_before=commands.ending(ran, self.state["timeout"]))

    def _known(self, patterns: list[str], text: str) -> str:
        return briefing.known(self.memory, self.rules, patterns, text)

    def _wave(self, tasks: list[Task]) -> None:
        crew, workers, jobs = self.crew, self.state["workers"], []
        ways = min(len(tasks), workers) + 1  # One share is held back for what comes after.
        for task in tasks:
            crew.tell(task.id, "waiting")
            known = self._known(task.files, task.description)
            jobs.append(Tries(crew, self.plan, task, self.rules, known, ways).go)
        try:
            stops = crew.together(jobs, workers)
        finally:
            self._merge()
        for over in filter(None, stops):
            raise over

    def _merge(self) -> None:
        """In the plan's order. Tasks that ran side by side share no file, so nothing conflicts."""
        state = self.state
        for task in (task for task in self.plan.tasks if task.id not in state["merged_tasks"]):
            for entry in entries(state, task.id, "done"):
                message = self.repo.git("log", "-1", "--format=%B", entry["commit"]).decode()
                merged = self.repo.combine(state["merged"], entry["base"], entry["commit"], message)
                with self.run.changing():
                    state["merged"] = merged
                    state["merged_tasks"].append(task.id)
        if state["merged"] not in (state["start"], self._kept_tip()):
            self._keep()

    def _keep(self) -> None:
        """A branch, so that the work can be looked at and mended, and git does not collect it."""
        commit, name = self.state["merged"], f"{self.run.id}-unfinished"
        self._drop_kept()
        if self.repo.has(f"refs/heads/{name}"):
            name += f"-{commit[:7]}"
        self.repo.branch(name, commit)
        self.run.note(kept={"branch": name, "commit": commit})

    def _kept_tip(self) -> str:
        kept = self.state["kept"]
        ask = ("rev-parse", "--verify", "-q")
        return git.ask(self.repo.root, *ask, f"refs/heads/{kept['branch']}") if kept else ""

    def _drop_kept(self) -> None:
        """Unless the person has committed to it since, or has it checked out."""
        if (kept := self.state["kept"]) and self._kept_tip() == kept["commit"]:
            with suppress(UserError):
                self.repo.git("branch", "-D", "--", kept["branch"])

    def _adopt(self) -> None:
        """The person may have mended the work on its branch."""
        if (tip := self._kept_tip()) and tip != self.state["kept"]["commit"]:
            start, name = self.state["start"], self.state["kept"]["branch"]
            if git.ask(self.repo.root, "merge-base", start, tip) != start:
                raise UserError(
                    f"{name} no longer grows from {start[:7]}; put your commits on that."
                )
            self.run.note(merged=tip, kept={"branch": name, "commit": tip})

    def _deliver(self) -> None:
        """Always as a branch, and to a folder's files too if one was given."""
        state, commit, into = self.state, self.state["merged"], self.state["into"]
        folder, branch = (into, "") if os.path.isabs(into) else ("", into)
        patch = self.crew.keep("result", state["start"], commit)
        if branch or not state["branch"]:
            delivered = self.crew.deliver(commit, branch)
            self._drop_kept()
            self.run.note(**delivered, kept=None)
        # Taken off first, so that files which no longer fit do not fail every later start.
        self.run.note(into="", is_over=True)
        if folder and patch and folder != state["applied_to"]:
            self.run.note(**self.crew.deliver(commit, folder))
