"""A prompt or a search, read as words with weights."""

import math
from typing import NamedTuple

from second_brain.search.index import Index
from second_brain.search.terms import words
from second_brain.text import clean

MAX_CHARS = 600
MAX_WORDS = 48
# BM25 visits every posting of every term, so this bounds the time of a search at any size.
MAX_POSTINGS = 6000


class Word(NamedTuple):
    terms: tuple[str, ...]  # The whole word, then its parts.
    rarity: float  # From 0, in every passage, to 1, in at most one.


class Query(NamedTuple):
    text: str
    words: tuple[Word, ...]
    terms: tuple[str, ...]  # What BM25 is asked for.


def parts(text: str) -> list[str]:
    """The question in a long prompt is before the paste or after it, so each end is asked apart."""
    if len(text) <= MAX_CHARS:
        return [clean(text)]
    head, tail = clean(text[:MAX_CHARS]).strip(), clean(text[-MAX_CHARS:]).strip()
    ends = [head.split("\n")[0], tail.split("\n")[-1], head]
    return [end for end in dict.fromkeys(ends) if end.strip()]


def read(index: Index, text: str) -> Query:
    found = list(dict.fromkeys(words(text)))[:MAX_WORDS]
    size = index.size()
    counts = {term: index.frequency(term, MAX_POSTINGS) for word in found for term in word}
    asked: list[str] = []
    postings = 0
    for term in sorted(filter(counts.get, counts), key=counts.__getitem__):
        postings += counts[term]
        if asked and postings > MAX_POSTINGS:
            break
        asked.append(term)
    weighted = (Word(word, _rarity(counts[word[0]], size)) for word in found)
    return Query(text, tuple(weighted), tuple(asked))


def _rarity(frequency: int, size: int) -> float:
    # As if there were fifty more passages: in a wiki of five notes, no word is common yet.
    return math.log((size + 50) / max(frequency, 1)) / math.log(size + 50)
