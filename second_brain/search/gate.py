"""Deciding whether a search hit is relevant enough to inject. A ranking always has a best hit.

This is a logistic model of whether a passage answers a prompt. The weights were fitted on the
development data of `retrieval.py`, `dialogues.py` and `languages.py` in `benchmarks`. Most of the
unrelated prompts were real ones, from other projects.
"""

import math
from collections.abc import Mapping, Sequence
from operator import mul
from typing import NamedTuple

from second_brain.search.index import GAP, Passage
from second_brain.search.query import Query
from second_brain.search.signals import Words

LEADERS = 3
# Once one of the leading hits has shown that the prompt is on topic, a hit that scores nearly as
# well as the best needs only this much fit.
RUNNER_UP_FIT, RUNNER_UP_SCORE = 0.15, 0.85
LEAST_SCORE = 0.55
PARTS_CREDIT = 0.7
USUAL_WORDS = 10


class Evidence(NamedTuple):
    """How well a passage fits a prompt, whatever else the search found."""

    cosine: float | None  # None without a vector.
    coverage: float  # The share of the prompt's words, by weight, that the passage has.
    fit: float  # From 0 to 1. Over a half, it is worth injecting.


class Clues(NamedTuple):
    """What is known of a prompt and a passage, or the weight of each of those things."""

    constant: float
    cosine: float
    phrase: float  # Neighbouring words of the prompt are neighbours in the passage.
    titled: float  # The share of the prompt's subject that the title and heading have.
    name: float  # They share an identifier, path or ticket.
    specific: float  # The weight of the shared words that not every project uses.
    no_word: float  # They share no word of the subject.
    one_word: float  # One shared word is often chance, or another sense of it.
    beyond_best: float  # A second seldom is. This is the weight of the shared words but the best.
    known: float  # The share of the prompt's subject that the index has anywhere.
    enough_words: float  # A short prompt is near everything, and its words are easily all found.
    many_words: float  # A long one shares a few words with any passage.
    passage_length: float  # So does a long passage with any prompt.
    chance: float  # The larger the index, the better its best unrelated passage looks.
    missing: float  # So in a large index, the words that a passage lacks count more against it.
    is_foreign: float  # Short word lists leave more filler in its prompts, which no passage has.
    is_unspaced: float  # In Chinese and Japanese, many of the guessed words are in no passage.


WITH_VECTORS = Clues(
    constant=-3.35,
    cosine=17.3,
    phrase=1,
    titled=0,
    name=3,
    specific=0.9,
    no_word=-0.55,
    one_word=-1.3,
    beyond_best=0,
    known=1.8,
    enough_words=1.6,
    many_words=-1.4,
    passage_length=-1.1,
    chance=-0.75,
    missing=-3,
    is_foreign=0,
    is_unspaced=0,
)
BY_KEYWORDS = Clues(
    constant=0.6,
    cosine=0,
    phrase=4.8,
    titled=2,
    name=3,
    specific=0.75,
    no_word=-0.75,
    one_word=-0.75,
    beyond_best=1.8,
    known=2.4,
    enough_words=1.55,
    many_words=-2.1,
    passage_length=-1.25,
    chance=-0.1,
    missing=-3,
    is_foreign=0.7,
    is_unspaced=1.3,
)


def weigh(
    query: Query, passage: Passage, words: Words, cosine: float | None, size: int
) -> Evidence:
    """Estimate how well a passage fits. `size` is the number of passages in the index."""
    counts = words.counts.get(passage.chunk, {})
    found = [(word, _presence(word.terms, counts)) for word in query.words]
    distinctive = [(word, present) for word, present in found if word.is_distinctive]
    total = sum(word.weight for word in query.words) or 1
    coverage = sum(word.weight * present for word, present in found) / total
    # "Run the tests" is a chore. In "how do I run the tests", the same words are a subject.
    named = found if query.is_question else distinctive
    is_follow_up = any(word.is_earlier for word in query.words)
    if is_follow_up and not any(present and not word.is_earlier for word, present in named):
        return Evidence(cosine, coverage, 0)  # It answers only the prompt before.
    if not distinctive and len(found) < 2:
        return Evidence(cosine, coverage, 0)  # "Thanks", "continue".
    # Other languages spend more everyday words on a request, so there a passage must share the
    # subject.
    if query.is_foreign and cosine is None and not any(present for _, present in distinctive):
        return Evidence(cosine, coverage, 0)

    subject = [word for word, _ in distinctive]
    whole = [word for word, present in found if present == 1]
    name = min(1, sum(word.weight for word in whole if word.is_name))
    shared = sum(present > 0 for _, present in named)
    known = sum(word.weight for word in subject if word.terms[0] in query.weights)
    # The best of n unrelated passages is about this many deviations better than a lone one.
    chance = math.sqrt(2 * math.log(size + 4)) - math.sqrt(2 * math.log(5))
    clues = Clues(
        constant=1,
        cosine=cosine or 0,
        phrase=words.phrase.get(passage.chunk, 0) if shared else 0,
        titled=sum(w.weight for w in subject if f" {w.terms[0]} " in passage.head) / total,
        name=name,
        specific=min(3, sum(w.weight * present for w, present in found if w.is_specific)),
        no_word=not shared,
        one_word=shared == 1 and not name,
        beyond_best=min(1.5, sum(sorted(word.weight for word in whole)[:-1])),
        known=known / (sum(word.weight for word in subject) + 0.5),
        enough_words=math.log(1 + min(len(named), 4)),
        many_words=math.log(max(1, len(subject) / USUAL_WORDS)),
        passage_length=math.log(passage.body.count(GAP) + 6),
        chance=chance,
        missing=chance * (1 - coverage),
        is_foreign=query.is_foreign,
        is_unspaced=any("\u3040" <= word.terms[0] < "\ua000" for word in subject),
    )
    log_odds = sum(map(mul, BY_KEYWORDS if cosine is None else WITH_VECTORS, clues))
    return Evidence(cosine, coverage, 1 / (1 + math.exp(-log_odds)))


def _presence(terms: tuple[str, ...], counts: Mapping[str, int]) -> float:
    """1 if the passage has the whole word, and less if it has only an identifier's parts."""
    whole, *parts = terms
    if whole in counts:
        return 1
    share = sum(part in counts for part in parts) / (len(parts) or 1)
    # The parts of a word in katakana are pairs of letters, and a few of those are in any text.
    return 0 if whole >= "\u3040" and share < 1 else PARTS_CREDIT * share


def reasons_left_out(hits: Sequence[tuple[float, Evidence]]) -> list[str]:
    """For each ranked hit's score and evidence, why it is left out. Empty if it is not."""
    is_on_topic = any(evidence.fit > 0.5 for _, evidence in hits[:LEADERS])
    reasons = []
    for score, evidence in hits:
        share = score / hits[0][0] if hits[0][0] > 0 else 0
        if not is_on_topic:
            reasons.append("nothing fits the prompt well enough")
        elif evidence.fit <= (RUNNER_UP_FIT if share >= RUNNER_UP_SCORE else 0.5):
            reasons.append("it does not fit the prompt well enough")
        else:
            reasons.append("" if share >= LEAST_SCORE else "it is far behind the best")
    return reasons
