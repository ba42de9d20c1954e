"""Locates a finding in a way that survives edits, and decides whether two are the same."""

from typing import NamedTuple

from second_brain.notes.attempts import duplicates, wording
from second_brain.text import digest, normalize, one_line

NEAR_LINES = 3
# Two shared words show only the same subject. A lock may be never released, or released too early.
LEAST_SHARED = 3
LEAST_OVERLAP = 0.6
# These words occur in the description of nearly any defect, so they are ignored.
FILLER = """may might can could will would when if case cause lead result fail failure error
    exception crash raise throw return missing check handle not never possible potential bug value
    function call code line"""


class Source(NamedTuple):
    """A changed file, as reviewed."""

    was: str
    lines: list[str]
    changed: list[tuple[int, int]]  # The first and last line of each hunk.
    symbols: list[tuple[str, int, int]]  # Functions and types, with their first and last lines.

    def symbol_at(self, line: int) -> tuple[str, int, int]:
        """Return the innermost symbol around a line, or else the whole file with no name."""
        around = [each for each in self.symbols if each[1] <= line <= each[2]]
        return min(around, key=lambda each: each[2] - each[1], default=("", 1, len(self.lines)))

    def is_in_change(self, line: int) -> bool:
        """Whether a line is in a hunk, or in a symbol that has one. A deleted file has line 1."""
        symbol, first, last = self.symbol_at(line)
        first, last = (first, last) if symbol else (line, line)
        is_real = 1 <= line <= max(1, len(self.lines))
        return is_real and any(start <= last and first <= end for start, end in self.changed)

    def digest_at(self, line: int, reach: int = 0) -> str:
        """Return a digest of a line's text, together with `reach` lines on each side."""
        return digest(one_line(" ".join(self.lines[max(0, line - 1 - reach) : line + reach])), 8)

    def is_same(self, one: tuple[int, str], other: tuple[int, str]) -> bool:
        """Whether two findings, each a line and a title, are the same.

        Hiding a defect is the worse error, so in doubt they differ.
        """
        (line, title), (other_line, other_title) = one, other
        if abs(line - other_line) > NEAR_LINES or self.symbol_at(line) != self.symbol_at(
            other_line
        ):
            return False
        # Two calls in a row can have the same fault, and are two faults.
        return says_the_same(title, other_title, self.code_at(line), line == other_line)

    def code_at(self, line: int) -> str:
        return " ".join(self.lines[max(0, line - 1 - NEAR_LINES) : line + NEAR_LINES])


def says_the_same(first: str, second: str, code: str, is_same_line: bool) -> bool:
    """Whether two titles describe one defect. On different lines, both must name the same code."""
    if is_same_line and (
        normalize(first) == normalize(second) or duplicates.is_same(first, second, None)
    ):
        return True
    one, other, named = (_key_words(text) for text in (first, second, code))
    shared, own = one & other, (one - other, other - one)
    # Titles that differ in one word, or name different variables, describe different defects.
    if all(own) and (max(map(len, own)) == 1 or all(each & named for each in own)):
        return False
    if not is_same_line and not shared & named:
        return False
    if not any(own) and shared:
        return (
            not duplicates.conflict(wording.read(first), wording.read(second))
            or len(shared) >= LEAST_SHARED
        )
    fewer, more = sorted([len(one), len(other)])
    return len(shared) >= max(LEAST_SHARED, LEAST_OVERLAP * fewer, more / 2)


def _key_words(text: str) -> frozenset[str]:
    """Return a text's key words. Names are split, so that `ZeroDivision` matches "zero"."""
    return wording.read(wording.with_names_split(text)).ideas - wording.read(FILLER).ideas
