"""The signals that rank a passage. Each is a number from about -1 to 1, before it is weighted."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from second_brain.clock import DAY
from second_brain.records import UNREVIEWED
from second_brain.search.index import GAP, Passage
from second_brain.search.query import Query

K1, B = 1.2, 0.75  # BM25's usual constants.
HEAD_WEIGHT = 2
TOLD_LATER_DAYS = 7
FULL_LENGTH = 300
PASSAGE_TERMS, LONGEST_PAGE = 120, 100  # The second is in passages.


class Words(NamedTuple):
    """How the query's words occur in each candidate, by chunk. Scores are relative to the best."""

    counts: dict[int, dict[str, int]]
    keywords: dict[int, float]
    phrase: dict[int, float]
    title: dict[int, float]
    document: dict[int, float]  # By document.


def match(query: Query, passages: Sequence[Passage], average_length: float) -> Words:
    weights = query.weights
    needles = [(term, f" {term} ") for term in weights]
    firsts = [word.terms[0] for word in query.words]
    pairs = [(a, b, f" {a}{GAP}{b} ") for a, b in pairwise(firsts) if a in weights and b in weights]
    total = sum(weights.values())
    found = Words({}, {}, {}, {}, {})
    wholes: dict[int, dict[str, int]] = {}
    for passage in passages:
        text = passage.head * HEAD_WEIGHT + passage.body
        counts = {term: n for term, needle in needles if (n := text.count(needle))}
        found.counts[passage.chunk] = counts
        whole = wholes.setdefault(passage.document, {})
        if not counts:
            found.keywords[passage.chunk] = 0
            continue
        found.keywords[passage.chunk] = _bm25(weights, counts, passage.length / average_length)
        titled = [weights[term] for term in counts if f" {term} " in passage.head]
        found.title[passage.chunk] = sum(titled) / total
        if len(counts) > 1:
            together = [min(weights[a], weights[b]) for a, b, needle in pairs if needle in text]
            found.phrase[passage.chunk] = sum(together) / total
        for term, times in counts.items():
            whole[term] = whole.get(term, 0) + times
    # The candidates hold nearly every occurrence of the words that matter, so a document's counts
    # need no index of their own.
    lengths = {passage.document: passage.document_length for passage in passages}
    typical = sum(lengths.values()) / max(len(lengths), 1) or 1
    for document, counts in wholes.items():
        found.document[document] = _bm25(weights, counts, math.sqrt(lengths[document] / typical))
    return found._replace(
        keywords=_relative_to_best(found.keywords), document=_relative_to_best(found.document)
    )


def _bm25(weights: Mapping[str, float], counts: Mapping[str, int], length: float) -> float:
    damping = K1 * (1 - B + B * length)
    return sum([weights[term] * times / (times + damping) for term, times in counts.items()])


def _relative_to_best(scores: dict[int, float]) -> dict[int, float]:
    best = max(scores.values(), default=0) or 1
    return {key: score / best for key, score in scores.items()}


def context(passage: Passage, beside: Mapping[tuple[int, int], tuple[float, bool]]) -> float:
    """How well the turns around this one match.

    An answer seldom repeats its question, and a subject lasts for several turns.
    """
    if passage.position < 0:
        return 0
    two_back, before, after, two_on = (
        beside.get((passage.document, passage.position + step), (0, False))
        for step in (-2, -1, 1, 2)
    )
    asked_before = before[0] if before[1] else 0
    return asked_before + 0.2 * after[0] + 0.5 * max(two_back[0], two_on[0])


def focus(passage: Passage) -> float:
    """1 for a page of one passage, and less for a long one: the best of many may be so by luck."""
    passages = max(1, passage.document_length / PASSAGE_TERMS)
    return max(0, 1 - math.log(passages, LONGEST_PAGE))


def substance(passage: Passage) -> float:
    """A score for length, because "Thanks, will do" matches as easily as a real answer."""
    return min(len(passage.text), FULL_LENGTH) / FULL_LENGTH


def date(passage: Passage, spans: Sequence[tuple[float, float]]) -> float:
    """1 within the time that the query names, and less after it: people report things late."""
    best = 0.0
    for start, end in spans:
        if passage.time >= start:
            late = (passage.time - end) / DAY
            best = max(best, 1 if late < 0 else 0.45 * math.exp(-late / TOLD_LATER_DAYS))
    return best


def recency(passage: Passage, now: float, half_life_days: float) -> float:
    # Computed on read, so that a note is never rewritten for growing older.
    age = max(0.0, now - passage.time) / DAY
    return math.pow(0.5, age / half_life_days) if half_life_days else 0


def trust(passage: Passage) -> float:
    """0 for a current note by the person, and below 0 for anything else."""
    if passage.speaker:
        return {"tool": -1.0, "other": -0.5, "subagent": -0.5}.get(passage.speaker, 0)
    if passage.status in UNREVIEWED or passage.method == "inferred":
        return -1
    score = 0.0
    if passage.method != "asserted":
        score -= 0.3
    if passage.status != "current":
        score -= 0.7
    return score
