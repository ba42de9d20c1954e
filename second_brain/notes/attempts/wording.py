"""Reducing an approach or a task to its ideas, which are word stems with synonyms merged."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from second_brain.notes.attempts import vocabulary
from second_brain.notes.attempts.vocabulary import COUNTS, SYNONYMS
from second_brain.search.terms import stems, words

NAME = r"[\w.]+"
REJECTED = re.compile(
    rf"(?:instead of|rather than|in place of) (.+?)(?=[,;]| for | in | to |$)"
    rf"|(?:replace|swap) (.+?) (?:with|by|for) |\bfrom ({NAME}(?: {NAME})?) to\b"
    r"|\bchange (\W+) to\b"
)
REASON = re.compile(
    r"(?i)\b(?:so|because|since|to (?:avoid|prevent|stop|see|fix|make sure))\b(?<!, so)[^,;]*"
)
CIRCUMSTANCE = re.compile(r"\b(?:from|in|for|on|per|at|by|to) (?:an? |the )?(\S+)")
MEANS = re.compile(r"\b(?:to|with|as|by|use|using|via|add) (?:an? |the )?(\S+)")
OPERATOR = r"[<>=!]=+|(?<![-=])[<>](?=\d)|(?<!\S)[-<>+*/%&|?]+(?!\S)"
TOKEN = re.compile(rf"{OPERATOR}|(?:(?<![\w-])-)?\d+(?:\.\d+)*|[^\W\d]\w*(?:\.[^\W\d]\w*)*")
PIVOT = r"(?i)\b(?:before|after|once|then|to|into|with|over|from|inside|around)\b"
IDENTIFIER = re.compile(r"[a-z][A-Z]|[^\W\d][_.]\w")

Ideas = frozenset[str]


class Wording(NamedTuple):
    """What a text says, in the terms in which two texts are compared."""

    ideas: Ideas
    order: tuple[str, ...]  # Its ideas and its filler, as they come.
    spelling: dict[str, str]  # The word that each idea came from.
    values: Ideas  # Numbers and operators.
    directions: Ideas
    names: dict[str, Ideas]  # Identifiers, with their parts.
    compounds: dict[str, Ideas]  # Every two neighbouring words, written as one.
    means: Ideas  # The X of "use X" or "with X".
    rejected: Ideas  # The X of "instead of X".
    reason: Ideas  # The X of "so that X".
    sides: dict[str, tuple[Ideas, Ideas]]  # Around "before", "to" and the like.
    steps: int
    details: Ideas  # What narrows it: "a partial index", "with jitter", "on disk".

    @property
    def mentioned(self) -> Ideas:
        """Its ideas, its filler and the parts of its identifiers."""
        return frozenset(self.order).union(*self.names.values())


@lru_cache(maxsize=4096)
def read(text: str, is_task: bool = False) -> Wording:
    text = _with_phrases_merged(text)
    filler = _filler(is_task)

    def ideas(part: str) -> Ideas:
        return frozenset(_ideas(part)) - filler

    found, plain, tokens = ideas(text), text.lower(), TOKEN.findall(text)
    # The first word is the verb, which narrows nothing.
    each = [ideas(word) for word in text.split()[1:]]
    narrowing = [word for word, following in pairwise(each) if following and not is_task]
    order = tuple(_ideas(text))
    # The space keeps a lone "A" from being taken for an article.
    spelling = {idea: token.lower() for token in tokens for idea in _ideas(f" {token}")}
    reason = found - ideas(REASON.sub("", text))
    means = MEANS.search(plain)
    return Wording(
        ideas=found,
        order=order,
        spelling=spelling,
        values=frozenset(idea for idea in found if not idea[0].isalpha()),
        directions=(found - reason) & listed(vocabulary.DIRECTIONS),
        names={
            name: frozenset(_ideas(with_names_split(token)))
            for token in filter(IDENTIFIER.search, tokens)
            for name in ideas(token)
        },
        compounds={spelling[a] + b: frozenset((a, b)) for a, b in pairwise(order)},
        means=ideas(means[1] if means else ""),
        rejected=ideas(" ".join(part for parts in REJECTED.findall(plain) for part in parts)),
        reason=reason,
        sides={pivot: (ideas(left), ideas(right)) for pivot, left, right in _sides(text)},
        steps=1 + len(re.findall(r"\b(?:and then|and|then|plus)\b", plain)),
        details=ideas(plain.partition(" with ")[2]).union(
            *narrowing, *map(ideas, CIRCUMSTANCE.findall(plain))
        ),
    )


def with_names_split(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", text)


def without_numbers(text: str) -> str:
    return re.sub(rf"(?i)\b(?:\d[\d.]*|(?:{'|'.join(COUNTS)})\b)", " ", text)


@cache
def listed(word_list: str) -> Ideas:
    """The ideas in one of the lists of `vocabulary.py`."""
    return frozenset(_ideas(word_list.replace("/", " ")))


def _with_phrases_merged(text: str) -> str:
    text = re.sub(r"n['’]t\b", " not", re.sub(r"['’]s\b", "", text))
    text = re.sub(r"(?i)\broll\b(.{0,40}?) back\b", r"revert\1", text)
    text = re.sub(r"(?i)^back\b(.{0,40}?) out\b", r"revert\1", text)
    text = re.sub(r"(?i)\btake\b(.{0,40}?) out\b", r"remove\1", text)
    text = re.sub(
        r"(?i)\bre(install|build|compile|generate|create|run|shuffle|render|queue|deploy)",
        r"\1",
        text,
    )
    text = re.sub(r"(?<=\w )following (?=an? |the |each |every )", "after ", text)
    text = re.sub(r"(?<=\d)%", " percent", text)
    text = re.sub(r"\bC#", "csharp", re.sub(r"\bC\+\+", "cpp", text))
    text = re.sub(r"(?<!\S)--(\w+)(?![\w-])|\b(GET|PUT)\b", _kept_from_filler, text)
    for phrase, idea in _phrases():
        text = phrase.sub(idea, text)
    return text


def _kept_from_filler(found: re.Match[str]) -> str:
    """As a flag or an HTTP method, "force" and "put" are the very point."""
    word = (found[1] or found[2]).lower()
    return f"{word}flag" if word in vocabulary.FILLER.split() else found[0]


def _sides(text: str) -> Iterator[tuple[str, str, str]]:
    # A place that is named first may as well be named last: "In the worker, retry."
    text = re.sub(r"(?i)^(?:in|on|at|for|when|if) [^,]*, ", "", text)
    for pivot in re.finditer(PIVOT, text):
        left, right = text[: pivot.start()], text[pivot.end() :]
        if not left:  # "Before closing, flush."
            right, _, left = right.partition(",")
        if (word := pivot[0].lower()) in ("after", "once"):
            left, right = right, left
        yield "before" if word in ("after", "once", "then") else word, left, right


def _ideas(text: str) -> list[str]:
    found, synonyms = [], _synonyms()
    for token in TOKEN.findall(text):
        if not re.match(r"[^\W\d]", token) or token.lower() in ("all", "only"):
            found.append(token.lower())
        elif token.lower() in COUNTS:
            found.append(COUNTS[token.lower()])
        elif (stem := stems([token.lower()])[0]) in synonyms:
            found.append(synonyms[stem])
        elif token.isupper() and len(token) == 1:  # Lock A, lock B.
            if not text.startswith(f"{token} "):  # At the start, "A" is an article.
                found.append(token.lower())
        else:
            found += stems([word[0] for word in words(token)])
    return [idea for idea in found if idea]


@cache
def _synonyms() -> dict[str, str]:
    groups = [stems([w for w in group.split("/") if "-" not in w]) for group in SYNONYMS.split()]
    return {stem: group[0] for group in groups for stem in group}


@cache
def _phrases() -> list[tuple[re.Pattern[str], str]]:
    return [
        (re.compile(rf"(?i)\b{phrase.replace('-', '[ -]')}\b"), group.partition("/")[0])
        for group in SYNONYMS.split()
        for phrase in group.split("/")
        if "-" in phrase
    ]


@cache
def _filler(is_task: bool) -> frozenset[str]:
    filler = f"before {vocabulary.FILLER} {vocabulary.TASK_FILLER if is_task else ''}"
    return listed(filler).union(*map(listed, vocabulary.EXCLUSIVE_GROUPS))
