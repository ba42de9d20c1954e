"""Whether two approaches, or two tasks, are the same in other words.

Vectors alone cannot decide it: "give the JVM more heap" is nearer to "less heap" than to most of
its rewordings. So the ideas of the two texts are compared first. Conflicting ideas rule a pair
out, and a fitted score weighs the ideas that are left over.
Refusing a new approach is the worse error, so in doubt two texts differ.
"""

from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from second_brain.notes.attempts import vocabulary
from second_brain.notes.attempts.wording import Ideas, Wording, listed, read
from second_brain.search.terms import is_foreign
from second_brain.text import normalize

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder, Vector

LEAST_SHARED = 2
# Under 2% of the near misses in the development pairs score this much.
LEAST_SCORE = {"keywords": 1.6, "vectors": 0.8}
# Tasks must score this much more, because their "not" is filler: "login does not work".
TASK_MARGIN = 0.3
# The weight of each of `signals`, as `python -m benchmarks.approaches --fit` prints them.
WEIGHTS = {
    "keywords": {
        "base": 0.34,
        "shared": 4.43,
        "unmatched": -1.63,
        "left_in_both": -1.65,
        "one_for_another": -0.81,
        "one_edit": -1.22,
        "narrowed": -0.77,
        "other_means": -0.94,
    },
    "vectors": {
        "base": 2.51,
        "shared": -0.39,
        "unmatched": -0.37,
        "left_in_both": -1.5,
        "one_for_another": -0.8,
        "one_edit": -0.91,
        "narrowed": -0.61,
        "other_means": -0.9,
        "cosine": 2.66,
        "novelty": -1.85,
        "most_novel": -4.05,
        "specific": -1.34,
    },
}

# What the stemmer leaves on. A short stem takes only these, so that "json" is not "jsonb".
ENDINGS = ("r", "er", "li", "abl", "ur", "ion", "ment")
LONG_STEM = 6
# The nearer a word's vector is to that of this text, the less the word says.
VAGUE = "use make do get put change thing way"
VAGUEST_COSINE = 0.6


class Surplus(NamedTuple):
    """What one text says and another does not. Each set lies within the one before it."""

    unmatched: Ideas  # The other text has no form of these words.
    left: Ideas  # Nor has it a paraphrase, and they are not a reason or something rejected.
    heavy: Ideas  # Nor are they light words.
    things: Ideas  # Nor are they the verb, for which there are more words than for a thing.


def is_same(first: str, second: str, encoder: "Encoder | None", *, tasks: bool = False) -> bool:
    if normalize(first) == normalize(second):
        return True
    one, other = read(first, tasks), read(second, tasks)
    if one.ideas == other.ideas:
        return bool(one.ideas) and not conflict(one, other)
    found = signals(first, second, encoder, tasks=tasks)
    if found is None:
        return False
    mode = "vectors" if encoder else "keywords"
    score = sum(WEIGHTS[mode][name] * value for name, value in found.items())
    return score >= LEAST_SCORE[mode] + (TASK_MARGIN if tasks else 0)


def conflict(one: Wording, other: Wording) -> bool:
    """Whether they differ in a number, a name, a direction or an order, or name opposites."""
    if _each_has_its_own(one.values, other.values):
        return True
    # `load_user` is no rewording of `save_user`.
    if one.names.keys() - other.ideas and other.names.keys() - one.ideas:
        return True
    for group in map(listed, [*vocabulary.EXCLUSIVE_GROUPS, *vocabulary.OPPOSITES.split()]):
        if _each_has_its_own(group.intersection(one.order), group.intersection(other.order)):
            return True
    if any(_turns_round(a, b) or _rejects(a, b) for a, b in ((one, other), (other, one))):
        return True
    sides = ((one.sides[pivot], other.sides[pivot]) for pivot in one.sides.keys() & other.sides)
    return any((a - b) & (d - c) and (b - a) & (c - d) for (a, b), (c, d) in sides)


def _each_has_its_own(one: Ideas, other: Ideas) -> bool:
    return bool(one - other and other - one)


def _turns_round(one: Wording, other: Wording) -> bool:
    """Whether it has a direction, such as "lower" or "not", that the other lacks."""
    lacking = one.directions - other.ideas
    if other.rejected:  # "Instead of X" says "not X".
        lacking -= listed("off")
    if one.values & other.values and not other.directions:  # "Raise it to 50", "set it to 50".
        lacking &= listed("off remove")
    own = set(other.order).difference(one.order)
    return any(not _paraphrases(direction) & own for direction in lacking)


def _rejects(one: Wording, other: Wording) -> bool:
    """Whether it rejects ("instead of X") what the other uses."""
    if not one.rejected or one.rejected - other.ideas or one.rejected & other.rejected:
        return False
    # "Replace the clock with a fake" rejects nothing that "fake the clock" uses.
    return bool(other.rejected or one.ideas - other.ideas)


def signals(
    first: str, second: str, encoder: "Encoder | None", *, tasks: bool = False
) -> dict[str, float] | None:
    """What speaks for and against a rewording, or None if a rule says that they differ."""
    one, other = read(first, tasks), read(second, tasks)
    # In another language, the word that is left over may be "not".
    if conflict(one, other) or is_foreign(first) or is_foreign(second):
        return None
    a, b = _surplus(one, other), _surplus(other, one)
    shared = min(len(one.ideas - a.unmatched), len(other.ideas - b.unmatched))
    if not shared:
        return None
    shared += min(len(a.unmatched - a.left), len(b.unmatched - b.left))
    if shared < LEAST_SHARED and (a.heavy or b.heavy):
        return None
    # An added step makes it another approach.
    if (one.steps > other.steps and a.heavy) or (other.steps > one.steps and b.heavy):
        return None
    edits = SequenceMatcher(None, first.lower().split(), second.lower().split()).get_opcodes()
    places = [start for kind, start, *_ in edits if kind != "equal"]
    # Nobody rewords a text by repeating it with a change in one place, unless to its verb.
    if len(places) == 1 and places[0] > 0 and (a.heavy or b.heavy or not tasks):
        return None
    found = {
        "base": 1.0,
        "shared": shared / (shared + len(a.heavy) + len(b.heavy)),
        "unmatched": bool(a.unmatched or b.unmatched),
        "left_in_both": bool(a.left and b.left),
        "one_for_another": len(a.heavy) == len(b.heavy) == 1,
        "one_edit": len(places) == 1,
        "narrowed": bool(a.things & one.details or b.things & other.details),
        "other_means": bool(a.heavy & one.means or b.heavy & other.means),
    }
    if encoder:
        novelty = _novelty(a.left, one, first, second, encoder)
        novelty |= _novelty(b.left, other, second, first, encoder)
        heavy = {one.spelling[i] for i in a.heavy} | {other.spelling[i] for i in b.heavy}
        vaguest = min((cosine(word, VAGUE, encoder) for word in heavy), default=VAGUEST_COSINE)
        found["cosine"] = cosine(first, second, encoder)
        found["novelty"] = sum(novelty[word] for word in heavy)
        found["most_novel"] = max(novelty.values(), default=0)
        found["specific"] = VAGUEST_COSINE - vaguest
    return found


def _novelty(
    ideas: Ideas, wording: Wording, own: str, other: str, encoder: "Encoder"
) -> dict[str, float]:
    """How much nearer each word is to its own text than to the other, which may imply it."""
    said = (wording.spelling[idea] for idea in ideas)
    return {word: cosine(word, own, encoder) - cosine(word, other, encoder) for word in said}


def _surplus(one: Wording, other: Wording) -> Surplus:
    spare = other.ideas - one.ideas
    unmatched = frozenset(
        idea
        for idea in one.ideas - other.mentioned - _spelled_apart(one, other)
        if not any(_is_kin(idea, each) for each in spare)
    )
    left = frozenset(idea for idea in unmatched if not _paraphrases(idea) & spare)
    left -= one.rejected | one.reason
    if one.directions & other.directions & listed("increase decrease"):
        left -= listed(vocabulary.AMOUNTS)
    heavy = left - listed(vocabulary.LIGHT)
    return Surplus(unmatched, left, heavy, heavy.difference(one.order[:1], one.directions))


def _spelled_apart(one: Wording, other: Wording) -> set[str]:
    """Its ideas that are one word in one text and several in the other, as "deep copy" is."""
    said = other.mentioned | listed(vocabulary.FILLER) | listed(vocabulary.AMOUNTS)
    found = {name for name, parts in one.names.items() if parts & other.ideas and parts <= said}
    found.update(other.compounds)
    return found.union(*(parts for word, parts in one.compounds.items() if word in other.ideas))


def _is_kin(first: str, second: str) -> bool:
    """Whether two stems are forms of one word, as those of "parse" and "parser" are."""
    shorter, longer = sorted((first, second), key=len)
    if len(shorter) >= LONG_STEM:
        return longer.startswith(shorter[:-1])
    return longer in (shorter + ending for ending in ENDINGS)


def _paraphrases(idea: str) -> Ideas:
    return _paraphrase_table().get(idea, frozenset())


@cache
def _paraphrase_table() -> dict[str, Ideas]:
    table: dict[str, Ideas] = {}
    for group in map(listed, vocabulary.PARAPHRASES.split()):
        for idea in group:
            table[idea] = group.union(table.get(idea, ()))
    return table


def overlap(first: str, second: str, *, tasks: bool = False) -> float:
    """The share of the shorter text's ideas that the other has too."""
    one, other = read(first, tasks).ideas, read(second, tasks).ideas
    return len(one & other) / (min(len(one), len(other)) or 1)


def cosine(first: str, second: str, encoder: "Encoder") -> float:
    return float(_vector(first, encoder) @ _vector(second, encoder))


@lru_cache(maxsize=2048)
def _vector(text: str, encoder: "Encoder") -> "Vector":
    return encoder.encode(text)
