"""Which symbols, in a task's files, the task is about."""

import math
from collections import Counter

from second_brain.code import facts, relevance, symbols, words
from second_brain.code.codemap import CodeMap
from second_brain.code.relevance import Ranked
from second_brain.code.sources import is_test
from second_brain.code.symbols import Found

ANCHOR_FILES, MAX_ANCHORS = 4, 6


def anchors(code: CodeMap, ranked: list[Ranked], task: str) -> list[Found]:
    """The symbols of the best files whose names say what the task says."""
    wanted, spelled = set(relevance.task_words(task)), relevance.code_words(task)
    best = [each for each in ranked if "test" in wanted or not is_test(each.path)][:ANCHOR_FILES]
    inside = {each.path: symbols.distinct(symbols.in_file(code, each.path)) for each in best}
    everything = [found for each in inside.values() for found in each]
    often = Counter(word for found in everything for word in set(words.split(found.name)))
    scores = {}
    for place, file in enumerate(best):
        for found in inside[file.path]:
            own = set(words.split(found.name))
            owner = set(words.count(found.qualified)) - own
            weights = {
                w: math.log(1 + len(everything) / (1 + often[w])) for w in wanted & (own | owner)
            }
            score = sum(weight * (1 if w in own else 0.5) for w, weight in weights.items())
            score *= math.sqrt(len(own & wanted) / (len(own) or 1))
            score *= 2 if words.whole(found.name) in spelled else 1
            score *= 1 if found.kind in facts.FUNCTIONS | facts.TYPES else 0.5
            scores[found] = score / (1 + place / 3)
    least = max(scores.values(), default=0) / 3
    return [s for s in sorted(scores, key=lambda s: -scores[s]) if scores[s] > least][:MAX_ANCHORS]
