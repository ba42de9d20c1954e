"""Taking one edit back out of a text that has been edited since."""

from difflib import SequenceMatcher


def revert(before: str, after: str, current: str) -> str | None:
    """`current` without the edit `before` -> `after`, or None if later edits touched its lines."""
    old, new, now = (text.splitlines(keepends=True) for text in (before, after, current))
    # Where each line of `after` is today, if it is still there.
    place = {
        block.a + offset: block.b + offset
        for block in SequenceMatcher(None, new, now, autojunk=False).get_matching_blocks()
        for offset in range(block.size)
    }
    steps = SequenceMatcher(None, new, old, autojunk=False).get_opcodes()
    for step, first, end, old_first, old_end in reversed(steps):
        if step == "equal":
            continue
        if first == end:  # The edit removed lines. They go back after the nearest survivor.
            start = stop = next((place[n] + 1 for n in range(first - 1, -1, -1) if n in place), 0)
        else:
            start = place.get(first, -1)
            stop = start + end - first
            if [place.get(n) for n in range(first, end)] != list(range(start, stop)):
                return None
        now[start:stop] = old[old_first:old_end]
    return "".join(now)
