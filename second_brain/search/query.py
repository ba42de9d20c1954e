"""A prompt or a search, read as weighted words and a span of time."""

import math
import re
from itertools import takewhile
from typing import Literal, NamedTuple

from second_brain.search import dates
from second_brain.search.index import Index, Totals
from second_brain.search.terms import is_foreign, stems, words
from second_brain.search.wordlists import ASKING, COMMON, EVERYDAY, FOLLOW_UP, FRAMING
from second_brain.text import clean

WHOLE_CHARS = 600  # A longer prompt probably holds a paste.
END_CHARS = 300
END_LINES = 3
PROSE_CHARS = 2000
MAX_WORDS = 40
EVERYDAY_WEIGHT = 0.4
COMMON_WEIGHT = 0.7
PART_WEIGHT = 0.5
UNSURE_WEIGHT = 0.3
EARLIER_WEIGHT = 0.7
FOLLOW_UP_WORDS = 4
# Which word lists apply besides the English ones. Those of languages with Latin letters share words
# with English, such as "plus" and "os", so they are kept from the English in a Russian prompt.
Foreign = Literal["latin", "other", ""]


class Word(NamedTuple):
    terms: tuple[str, ...]  # The whole word, then its parts.
    weight: float  # From 0, if it is in every passage, to 1, if it is in at most one.
    is_distinctive: bool  # It names a subject, as "fix" and "file" do not.
    is_specific: bool  # Not every project has that subject, as they all have "config".
    is_name: bool  # An identifier, path, version or ticket, which nobody shares by chance.
    is_earlier: bool  # From the previous prompt.


class Query(NamedTuple):
    text: str
    words: tuple[Word, ...]
    weights: dict[str, float]  # Each term that the index has, rarest first.
    frequencies: dict[str, int]
    spans: tuple[tuple[float, float], ...]
    is_question: bool
    is_foreign: bool  # It has words of a language other than English.


def read(index: Index, totals: Totals, text: str, now: float, previous: str = "") -> list[Query]:
    """The questions that `text` asks. Each is ranked apart, so that none drowns another."""
    queries = [_query(index, totals, part, "", now) for part in parts(text)]
    if previous and len(queries) == 1 and is_follow_up(queries[0].text):
        queries.append(_query(index, totals, queries[0].text, previous, now))
    return queries


def parts(text: str) -> list[str]:
    """The pieces of a prompt to search for: all of a short one, or the two ends of a long one.

    The question in a long prompt comes before the pasted text, or after it.
    """
    if len(text) <= WHOLE_CHARS and text.count("\n") < 6:
        return [clean(text)]
    head, tail = (_lines(end) for end in (text[: 4 * END_CHARS], text[-4 * END_CHARS :]))
    opening, closing = " ".join(_request_lines(head)), " ".join(_request_lines(tail[::-1])[::-1])
    if len(opening) > END_CHARS:  # The paste starts on the question's own line.
        opening = opening[:20] + re.split(r"[?.:]\s", opening[20:END_CHARS])[0]
    if len(closing) > END_CHARS:
        closing = re.split(r"[?.:]\s", closing[-END_CHARS:-20])[-1] + closing[-20:]
    middle = clean(text) if len(text) <= PROSE_CHARS else ""
    return [part for part in dict.fromkeys([opening, closing, middle]) if part.strip()]


def _request_lines(lines: list[str]) -> list[str]:
    """The lines at one end of a prompt that say what is wanted, and not "Hi" or "Thanks"."""
    prose = list(takewhile(_is_prose, lines[:END_LINES]))
    asking = [line for line in prose if line.endswith("?") and len(line) > 20]
    return asking or prose or lines[:1]


def _is_prose(line: str) -> bool:
    return sum(c.isalpha() or c in " ,.'?" for c in line[:END_CHARS]) > 0.85 * len(line[:END_CHARS])


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, clean(text).split("\n")) if line and line[:3] != "```"]


def has_subject(text: str) -> bool:
    foreign = _foreign(text)
    return any(_is_distinctive(word, foreign) for word in _words(text, foreign))


def is_follow_up(text: str) -> bool:
    """Whether a prompt names something of its own, but needs the one before to make sense."""
    said = "".join(c if c.isalnum() else " " for c in text.lower()).split()
    leans = said[:1] == ["and"] or said[1:2] == ["about"] or not FOLLOW_UP.isdisjoint(said)
    return leans and 0 < sum(map(_is_distinctive, words(text))) <= FOLLOW_UP_WORDS


def _foreign(text: str) -> Foreign:
    """Even a few words in another script need their lists. A lone μ or Δ is only a symbol."""
    letters = [] if text.isascii() else [c for c in text if c >= "\u0370" and c.isalpha()]
    if len(letters) > 1 or any(c >= "\u0400" for c in letters):
        return "other"
    return "latin" if is_foreign(text) else ""


def _words(text: str, foreign: Foreign) -> list[tuple[str, ...]]:
    if foreign:
        from second_brain.search import languages  # An English prompt's hook need not load it.

        text = languages.without_grammar(text, is_latin=foreign == "latin")
    return words(text)


def _is_distinctive(word: tuple[str, ...], foreign: Foreign = "") -> bool:
    if foreign == "latin" or (foreign and not word[0].isascii()):
        from second_brain.search import languages

        if languages.is_everyday(word[0]):
            return False
    if len(word[0]) < 3 and word[0].isdigit():  # Such a number counts things, or marks a list.
        return False
    return not _is_listed(EVERYDAY, word[0]) and word[0] not in FRAMING


def _is_listed(listed: frozenset[str], word: str) -> bool:
    """Whether the word is listed, in any regular inflection.

    Stemming the lists instead would cost a cold hook two milliseconds.
    """
    forms = [word, word.removesuffix("s"), word.removesuffix("es")]
    for stem in (word.removesuffix("ed"), word.removesuffix("ing")):
        forms += [stem, stem + "e"]
        if stem[-2:-1] == stem[-1:]:  # As in "running".
            forms.append(stem[:-1])
    return not listed.isdisjoint(forms)


def _is_name(word: tuple[str, ...]) -> bool:
    """Whether it is an identifier, path or ticket. A short version such as 2.1 is too common."""
    whole = word[0]
    return (
        len(whole) > 3
        and whole[0] < "\u3040"  # The parts of a word in katakana are only pairs of letters.
        and (len(word) > 1 or not whole.isalpha())
        and ("_" not in whole or len(whole) > 7)
        and not (len(whole) == 4 and "1990" <= whole <= "2040" and whole.isdigit())  # A year.
    )


def _query(index: Index, totals: Totals, text: str, previous: str, now: float) -> Query:
    spans, undated = dates.find(text, now)
    whole = f"{previous}\n{text}".strip()
    foreign = _foreign(whole)
    own = _words(undated, foreign)
    dated = [word for word in _words(text, foreign) if word not in own] if spans else []
    found = list(dict.fromkeys([*own, *dated, *_words(previous, foreign)]))[: 8 * MAX_WORDS]
    stemmed = iter(stems([term for word in found for term in word]))
    terms = [tuple(next(stemmed) for _ in word) for word in found]
    counts = index.frequencies([term for word in terms for term in word])

    read: list[Word] = []
    weights: dict[str, float] = {}
    for word, spelled in dict(zip(terms, found, strict=True)).items():
        # A date's words may also be written in a note, but they are not what is asked about.
        is_distinctive = _is_distinctive(spelled, foreign) and spelled not in dated
        is_earlier = spelled not in own and spelled not in dated
        is_specific = is_distinctive and not _is_listed(COMMON, spelled[0])
        is_name = is_distinctive and _is_name(spelled)
        factor = 1 if is_specific else COMMON_WEIGHT if is_distinctive else EVERYDAY_WEIGHT
        factor *= EARLIER_WEIGHT if is_earlier else 1
        weight = factor * _rarity(counts[word[0]], totals.chunks)
        read.append(Word(word, weight, is_distinctive, is_specific, is_name, is_earlier))
        for number, term in enumerate(word):
            # Where the whole identifier is known, its parts are only a fallback.
            share = PART_WEIGHT if number and counts[word[0]] else 1
            if counts[term]:
                weights[term] = max(
                    weights.get(term, 0), factor * share * _rarity(counts[term], totals.chunks)
                )
    if foreign == "other":
        # Where words end is a guess in scripts without spaces. The other pairs of characters are no
        # evidence that a passage fits, but they can still find one.
        pairs = [word[0] for word in words(text) if word[0] >= "\u3040"][: 8 * MAX_WORDS]
        counts |= index.frequencies(pairs)
        for pair in filter(counts.__getitem__, pairs):
            weights.setdefault(pair, UNSURE_WEIGHT * _rarity(counts[pair], totals.chunks))
    kept = sorted(weights, key=lambda term: -weights[term])[:MAX_WORDS]
    return Query(
        whole,
        tuple(read),
        {term: weights[term] for term in kept},
        {term: counts[term] for term in kept},
        tuple(span.seconds() for span in spans),
        not ASKING.isdisjoint(text.lower().split()[:2]),
        bool(foreign),
    )


def _rarity(frequency: int, size: int) -> float:
    # As if there were fifty more passages: in a wiki of five notes, no word is common yet.
    return math.log((size + 50) / max(frequency, 1)) / math.log(size + 50)
