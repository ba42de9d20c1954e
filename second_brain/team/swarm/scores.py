"""How close a test run came to passing, from what the runner printed."""

import re
from typing import NamedTuple

from second_brain.processes import TIMED_OUT
from second_brain.running import Ran

# The closing lines of runners that print them whether they pass or fail.
SUMMARY = re.compile(
    r"(?m)^(?:=* ?\d+ (?:passed|failed|errors?|skipped)\b.* in [\d.]+s"  # pytest
    r"|\s*Tests:? +\d+ (?:passed|failed).*"  # jest, vitest
    r"|test result: .*"  # cargo
    r"|\s*\d+ (?:passing \(|failing$)"  # mocha
    r"|[#ℹ] (?:pass|fail) \d+$)"  # node
)
COUNTED = {
    "passed": r"\b(\d+) (?:tests? )?(?:passed|passing)\b|\b(?:[#ℹ] )?pass(?:ed:)? +(\d+)",
    "failed": r"\b(\d+) (?:tests? )?(?:failed|failing|failures?)\b|\bfail(?:ed:)? +(\d+)",
    "errors": r"\b(\d+) errors?\b",
}
# Runners that give a total, and then what went wrong. The last such summary is the whole run's.
TOTALS = (
    r"(?m)^Ran (\d+) tests? in .*\s+(?:OK|FAILED)(.*)",  # unittest
    r"Tests run: (\d+)(.*)",  # JUnit, Maven
    r"(?m)^(\d+) (?:examples?|runs?|tests?)(?: completed)?,(.*)",  # RSpec, Minitest, Gradle
)
UNPASSED = r"(?i)(failures?|failed|errors?|skip\w*|pending)[=:] ?(\d+)|(\d+) (fail|err|skip|pend)"
# For runners with no summary, such as Go's and TAP.
LINES = {
    "passed": r"(?m)^\s*(?:ok\b|--- PASS|PASS\b.)",
    "failed": r"(?m)^\s*(?:not ok|--- FAIL|FAIL\b.)",
}
COMPILER = r"(?m)^\S+:\d+:\d+: |^error(?:\[\w+\])?: (?!test failed)|\berror TS\d+"


class Score(NamedTuple):
    exit_code: int
    passed: int = 0
    failed: int = 0
    errors: int = 0  # Tests or files that could not even be run.
    is_exact: bool = False  # From a summary that the runner always prints.

    @property
    def distance(self) -> tuple[bool, int, bool, int]:
        """Smaller is closer. A run that ends in an import error has few failures, and is far."""
        return self.exit_code == TIMED_OUT, -self.passed, self.errors > 0, self.failed + self.errors

    def __str__(self) -> str:
        counts = [f"{getattr(self, name)} {name}" for name in COUNTED if getattr(self, name)]
        ended = "timed out" if self.exit_code == TIMED_OUT else f"exit {self.exit_code}"
        return ", ".join(counts) if counts and self.exit_code != TIMED_OUT else ended


def read(ran: Ran) -> Score:
    output = re.sub(r"\[[\d;]*m", "", ran.output)  # What is left of colours.
    if summary := "\n".join(SUMMARY.findall(output)):
        return Score(ran.exit_code, *_counts(summary), is_exact=True)
    for pattern in TOTALS:
        if found := re.findall(pattern, output):
            total, rest = int(found[-1][0]), re.findall(UNPASSED, found[-1][1])
            kinds = [((a or d).lower()[0], int(b or c)) for a, b, c, d in rest]
            failed, errors = (sum(n for kind, n in kinds if kind == k) for k in "fe")
            passed = max(0, total - sum(n for _, n in kinds))
            return Score(ran.exit_code, passed, failed, errors, is_exact=pattern == TOTALS[0])
    passed, failed, _ = _counts("\n".join(output.splitlines()[-5:]))
    if not passed + failed:
        passed, failed = (len(re.findall(pattern, output)) for pattern in LINES.values())
    return Score(ran.exit_code, passed, failed, len(re.findall(COMPILER, output)))


def _counts(text: str) -> tuple[int, int, int]:
    found = [re.finditer(f"(?i){pattern}", text) for pattern in COUNTED.values()]
    passed, failed, errors = (sum(int(m[m.lastindex or 1]) for m in each) for each in found)
    return passed, failed, errors


def is_hollow(score: Score, before: Score) -> bool:
    """Whether it exits 0 only because the failing tests were skipped, or never reached."""
    needed = before.passed + bool(before.failed or (before.errors and not before.passed))
    return not score.exit_code and before.is_exact and score.passed < needed
