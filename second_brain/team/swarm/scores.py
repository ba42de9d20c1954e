"""Ranks test runs by how close they came to passing."""

from typing import NamedTuple

from second_brain import testruns
from second_brain.processes import TIMED_OUT
from second_brain.running import Ran


class Score(NamedTuple):
    exit_code: int
    passed: int = 0
    failed: int = 0
    errors: int = 0  # Tests or files that could not even be run.
    is_exact: bool = False  # From a summary that the runner always prints.

    @property
    def distance(self) -> tuple[bool, int, bool, int]:
        """A sort key, in which smaller is closer to passing.

        Passes count before failures, because a run that ends in an import error has few failures
        and is still far from passing.
        """
        return self.exit_code == TIMED_OUT, -self.passed, self.errors > 0, self.failed + self.errors

    def __str__(self) -> str:
        numbers = {"passed": self.passed, "failed": self.failed, "errors": self.errors}
        counts = [f"{number} {name}" for name, number in numbers.items() if number]
        ended = "timed out" if self.exit_code == TIMED_OUT else f"exit {self.exit_code}"
        return ", ".join(counts) if counts and self.exit_code != TIMED_OUT else ended


def read(ran: Ran) -> Score:
    return Score(ran.exit_code, *testruns.count_results(ran.output))


def passes_by_skipping(score: Score, before: Score) -> bool:
    """Whether a run exits 0 only because the failing tests were skipped, or never reached."""
    needed = before.passed
    if before.failed or (before.errors and not before.passed):
        needed += 1
    return not score.exit_code and before.is_exact and score.passed < needed
