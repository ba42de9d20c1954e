"""Taking one edit back out of a text that has been edited since."""

from collections import Counter
from difflib import SequenceMatcher

# The time goes with the pairs of equal lines. Past this many, repeated lines anchor no match.
MAX_PAIRS = 1_000_000


def steps(old: list[str], new: list[str]) -> list[tuple[bool, int, int, int, int]]:
    """Stretches of both lists, in order: whether they are the same, and their bounds in each."""
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    tail = next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    counts = Counter(after)
    is_large = sum(counts[line] for line in before) > MAX_PAIRS
    is_junk = (lambda line: counts[line] > 1) if is_large else None
    middle = SequenceMatcher(is_junk, before, after, autojunk=False).get_opcodes()
    return [
        (True, 0, head, 0, head),
        *((step == "equal", head + a, head + b, head + c, head + d) for step, a, b, c, d in middle),
        (True, len(old) - tail, len(old), len(new) - tail, len(new)),
    ]


def revert(before: str, after: str, current: str) -> str | None:
    """`current` without the edit `before` -> `after`, or None if later edits touched its lines."""
    old, new, now = (text.splitlines(keepends=True) for text in (before, after, current))
    # Where each line of `after` is today, if it is still there.
    place = {
        first + offset: start + offset
        for is_same, first, end, start, _ in steps(new, now)
        if is_same
        for offset in range(end - first)
    }
    for is_same, first, end, old_first, old_end in reversed(steps(new, old)):
        if is_same:
            continue
        if first == end:  # The edit removed lines. They go back after the nearest survivor.
            start = stop = next((place[n] + 1 for n in range(first - 1, -1, -1) if n in place), 0)
        else:
            start = place.get(first, -1)
            stop = start + end - first
            if [place.get(n) for n in range(first, end)] != list(range(start, stop)):
                return None
        now[start:stop] = old[old_first:old_end]
    # What was once the last line may have no end, and must not run into the next.
    ended = [line if line.splitlines() != [line] else f"{line}\n" for line in now[:-1]]
    return "".join(ended + now[-1:])
