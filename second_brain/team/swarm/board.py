"""One worker's view of the project's attempts. A debugger must claim an approach before
it edits.
"""

from collections.abc import Sequence
from contextlib import suppress

from second_brain.claims import Claim
from second_brain.errors import UserError
from second_brain.llm.claude_agent import Tool
from second_brain.notes.attempts import advice, attempt_table, claiming
from second_brain.team import briefing
from second_brain.team.swarm.state import SwarmState
from second_brain.team.workers import Crew

LISTED = 15
# Long enough for a worker and its wait for the tests. The swarm normally ends the claim sooner.
LEASE_SECONDS = 2 * 3600


class Board:
    def __init__(
        self,
        crew: Crew[SwarmState],
        name: str,
        *,
        must_claim: bool = False,
        rules: Sequence[Claim] = (),
    ) -> None:
        self.crew, self.name, self.must_claim = crew, name, must_claim
        self.rules = rules
        self.claimant, self.task = f"{crew.run.id}/{name}", crew.run.state["goal"]
        self.approach, self._has_edited = "", False

    @property
    def tools(self) -> tuple[Tool, ...]:
        """The worker's tools. None of them finishes an attempt, because the tests decide that."""
        return (
            Tool(
                "attempt_list",
                "The approaches to your goal that have failed or worked, or are in progress.",
                {},
                lambda given: self.listing(),
            ),
            Tool(
                "attempt_claim",
                "Reserve an approach, in one specific sentence, before you edit. Refused if it is "
                "in progress or has failed. `retry`: why a failed one may work now.",
                {"approach": True, "retry": False},
                lambda given: self.claim(given["approach"], given["retry"]),
            ),
        )

    def listing(self) -> str:
        with self.crew.memory() as memory:
            return advice.advice_text(advice.suggest(memory, self.task, LISTED))

    def objection(self, path: str) -> str:
        if self.must_claim and not self.approach:
            return "You hold no claim. Call attempt_claim with your approach, and then edit."
        if why_forbidden := briefing.why_forbidden(self.crew.settings, self.rules, path):
            return why_forbidden
        self._has_edited = True
        return ""

    def claim(self, approach: str, retry: str = "") -> str:
        if self.approach and self._has_edited:
            raise UserError(f"You have begun on your claim ({self.approach}); finish that.")
        try:
            claimed = self._claim(approach, retry)
        except claiming.AttemptRefused as refusal:
            self.crew.show_status(
                self.name, "turned away", f"{refusal.earlier.id} has that approach"
            )
            raise
        self.release("Its claimant chose another approach.", but=claimed.id)
        self.approach = claimed.approach
        self.crew.show_status(self.name, f"claimed {claimed.id}", claimed.approach)
        return f"Claimed {claimed.id}. Make the change; the tests are run when you end."

    def _claim(self, approach: str, retry: str = "") -> attempt_table.Attempt:
        # A run's attempts are one chain, so that it leaves one record and not one for each.
        with self.crew.memory() as memory, self.crew.run.changing() as state:
            claimed = claiming.claim(
                memory,
                self.task,
                approach,
                self.claimant,
                "agent",
                parent=state["first_attempt"],
                retry=retry,
                lease=LEASE_SECONDS,
            )
            state["first_attempt"] = state["first_attempt"] or claimed.id
            return claimed

    def adopt(self, summary: str) -> None:
        """Record a builder's work as an attempt. It need not claim one, but its failure counts."""
        if not self._open_attempts():
            with suppress(UserError):
                self._claim(summary)

    def finish(self, note: str, paths: list[str], run: attempt_table.Run | None = None) -> None:
        """Close the worker's attempt. With no `run`, it failed before it reached the tests."""
        root, outcome = self.crew.repo.root, "" if run else "failed"
        # A file that only the worker's tree has cannot anchor a note.
        here = [str(root / path) for path in paths if (root / path).exists()]
        with self.crew.memory() as memory:
            for each in self._open_attempts():
                claiming.finish(memory, each, outcome, "worker", note=note, paths=here, run=run)

    def release(self, why: str, but: str = "") -> None:
        """Abandon the worker's attempt, so that an approach with no fair try can be
        claimed again.
        """
        with self.crew.memory() as memory:
            for each in set(self._open_attempts()) - {but}:
                claiming.finish(memory, each, "abandoned", "worker", note=why)

    def _open_attempts(self) -> list[str]:
        with self.crew.memory() as memory:  # Whether or not the lease has run out.
            held = attempt_table.held_by(memory.db, memory.project, self.claimant, None)
            return [each.id for each in held]
