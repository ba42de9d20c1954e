"""Whether two approaches, or two tasks, are one in other words.

Vectors cannot decide it: "give the JVM more heap" is nearer to "less heap" than to most of its
rewordings. So words rule a pair out, and vectors only excuse words that are left over. Refusing a
new approach is the worse error, so in doubt two texts differ.
"""

from functools import lru_cache
from typing import TYPE_CHECKING

from second_brain.notes.attempts.normalizing import Wording, read
from second_brain.text import normalize

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder, Vector

# Chosen on the dev split of benchmarks/data/approaches.jsonl.
LEAST_SHARED = 2
# By how many ideas of its own each of the two texts has.
LEAST_COSINE = {(0, 1): 0.55, (0, 2): 0.8, (0, 3): 0.85, (1, 2): 0.87}


def is_same(first: str, second: str, encoder: "Encoder | None", *, tasks: bool = False) -> bool:
    if normalize(first) == normalize(second):
        return True
    one, other = read(first, tasks), read(second, tasks)
    shared = one.ideas & other.ideas
    if not shared or conflict(one, other):
        return False
    fewer, more = sorted([len(one.ideas - shared), len(other.ideas - shared)])
    if not more:
        return True
    # Nobody rewords a text by repeating it and going on: "mock the clock in the worker".
    shorter, longer = sorted(map(normalize, (first, second)), key=len)
    if not tasks and longer.startswith(shorter):
        return False
    # A further step makes a further approach.
    if len(shared) < LEAST_SHARED or one.steps != other.steps:
        return False
    if (one.details & one.ideas) - shared or (other.details & other.ideas) - shared:
        return False
    if encoder is None:
        return (fewer, more) == (0, 1)
    # One word for another is what a near miss looks like, however close the vectors are.
    least = LEAST_COSINE.get((fewer, more))
    return least is not None and cosine(first, second, encoder) >= least


def conflict(one: Wording, other: Wording) -> bool:
    """Another number, name, direction or order."""
    if one.exact != other.exact or (one.names - other.ideas and other.names - one.ideas):
        return True
    if any(a - b and b - a for a, b in zip(one.rivals, other.rivals, strict=True)):
        return True
    pairs = ((one, other), (other, one))
    # One turns away from what the other takes up.
    if any(a.rejected and a.rejected <= b.ideas and not a.rejected & b.rejected for a, b in pairs):
        return True
    sides = ((one.sides[pivot], other.sides[pivot]) for pivot in one.sides.keys() & other.sides)
    return any((a - b) & (d - c) and (b - a) & (c - d) for (a, b), (c, d) in sides)


def overlap(first: str, second: str, *, tasks: bool = False) -> float:
    """The share of the shorter text's ideas that the other has too."""
    one, other = read(first, tasks).ideas, read(second, tasks).ideas
    return len(one & other) / (min(len(one), len(other)) or 1)


def cosine(first: str, second: str, encoder: "Encoder") -> float:
    return float(_vector(first, encoder) @ _vector(second, encoder))


@lru_cache(maxsize=1024)
def _vector(text: str, encoder: "Encoder") -> "Vector":
    return encoder.encode(text)
