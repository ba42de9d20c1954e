"""Turning text into search terms, in the same way for pages and for queries."""

import _thread
import re
import sqlite3
from collections.abc import Iterable
from functools import cache, lru_cache

from second_brain.search.wordlists import (
    DOUBTFUL_MARKERS,
    EVERYDAY,
    FOREIGN_MARKERS,
    IRREGULAR,
    STOP_WORDS,
    WEAK_MARKERS,
    is_acronym,
)

WORD = re.compile(r"\w+(?:[.\-]\w+)*")
CONTRACTION = re.compile(r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b", re.IGNORECASE)
# Letters with a stroke are not letters with an accent, so nothing else folds them.
STROKED = str.maketrans("łŁđĐøØ", "lLdDoO")
# At least three letters, then the longest ending of a noun, an adjective or a verb.
RUSSIAN_WORD = (
    "(.{3,}?)(?:[аяеиуо]ть|[аяеи]л[аои]|[ая]ет|[ая]ют|ай|и?[ая]м?[их]|и?[ая]м|[ео]го|[ео]му|[иы][ейхм]"
    "|[иы]ми|и?[ео][ейм]|[ео]в|ая|яя|ую|и[июя]|ь[юя]|[аеиоуыьюяй])(?:ся|сь)?"
)
LONGEST_WORD = 80
REMEMBERED_STEMS = 30_000


def words(text: str) -> list[tuple[str, ...]]:
    """Each word's terms: the whole word first, then its parts if it is an identifier."""
    if not text.isascii():
        import unicodedata  # Most prompts are ASCII, and their hook need not load this.

        text = unicodedata.normalize("NFKC", text).translate(STROKED)
        text = _cjk().sub(_pairs, text) if max(text) >= "\u3040" else text
    return list(
        filter(None, map(_expand, WORD.findall(CONTRACTION.sub("", text.replace("\\.", ".")))))
    )


def terms(text: str) -> list[str]:
    return stems([term for word in words(text) for term in word])


def stems(found: list[str]) -> list[str]:
    """The terms without accents, and without English or Russian endings."""
    with _stemming:
        if len(_stems) > REMEMBERED_STEMS:
            _stems.clear()
        if new := set(found).difference(_stems):
            _stems.update(_stem(list(new)))
        return [_stems[term] for term in found]


_stemming = _thread.allocate_lock()
_stems: dict[str, str] = {}


def _stem(new: list[str]) -> Iterable[tuple[str, str]]:
    db = _stemmer()
    db.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(new))
    found = dict(db.execute("SELECT doc, group_concat(term, '') FROM stems GROUP BY doc"))
    db.rollback()
    return ((term, _without_russian_ending(found.get(n, term))) for n, term in enumerate(new))


def _without_russian_ending(term: str) -> str:
    if not "\u0430" <= term[-1:] <= "\u0451":
        return term
    found = re.fullmatch(RUSSIAN_WORD, term := term.replace("ё", "е"))
    return found[1] if found else term


@cache
def _stemmer() -> sqlite3.Connection:
    """An in-memory table for SQLite's Porter stemmer, which costs a hook no import."""
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.executescript("""
        CREATE VIRTUAL TABLE words USING fts5 (word, content = '', columnsize = 0,
            tokenize = "porter unicode61 remove_diacritics 2 tokenchars '_'");
        CREATE VIRTUAL TABLE stems USING fts5vocab (words, instance)""")
    return db


@lru_cache(maxsize=20_000)
def _expand(word: str) -> tuple[str, ...]:
    if len(word) > LONGEST_WORD:
        return ()
    if "\u30a1" <= word[0] <= "\u30ff":
        # Katakana spells loan words, whose last long vowel is optional. Compounds have no spaces.
        whole = word.rstrip("ー") or word
        return tuple(dict.fromkeys([whole, *(whole[n : n + 2] for n in range(len(whole) - 1))]))
    if word.isalpha() and not any(c.isupper() for c in word[1:]):
        return () if word.lower() in STOP_WORDS else (IRREGULAR.get(word.lower(), word.lower()),)
    word = re.sub(r"^[vV](?=\d+\.\d)", "", word)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z]{2})", " ", word)
    parts = re.findall(r"[^\W_]+", spaced.lower())
    # getUserId and get_user_id are one term. Digits stay apart, so that 1.10 is not 11.0.
    whole = re.sub(r"(?<=\d) (?=\d)", "_", " ".join(parts)).replace(" ", "")
    found = dict.fromkeys([whole, *(part for part in parts if len(part) > 1)])
    return tuple(term for term in found if term and term not in STOP_WORDS)


@cache
def _cjk() -> re.Pattern[str]:
    katakana = "[\u30a1-\u30fa][\u30a1-\u30fa\u30fc-\u30ff]*"
    return re.compile(f"({katakana})|[\u3040-\u309f\u30fc\u3400-\u9fff\uac00-\ud7af]+")


def _pairs(run: re.Match[str]) -> str:
    """Make a term of every two neighbouring characters, for scripts that have no spaces."""
    text = run[0]
    if run[1] and len(text) <= LONGEST_WORD:
        return f" {text} "
    return f" {' '.join(text[n : n + 2] for n in range(max(1, len(text) - 1)))} "


def is_foreign(text: str) -> bool:
    """Whether it is written in a language other than English."""
    said = text.split()
    found = {word.strip(",.?!:;¿¡").lower() for word in set(said) if not is_acronym(word, text)}
    markers = len(found & FOREIGN_MARKERS)
    # The shortest English words, such as "a" and "no", are words of those languages too.
    english = sum(len(word) > 2 for word in found & STOP_WORDS)
    is_enough = markers > 1 or (len(said) < 8 and found.isdisjoint(DOUBTFUL_MARKERS))
    if markers > english and is_enough:
        return True
    if markers + len(found & WEAK_MARKERS) >= 2 * english + 2:
        return True
    if not _has_other_letters(text):
        return False
    from second_brain.search import languages

    return languages.is_in_other_letters(text)


def _has_other_letters(text: str) -> bool:
    """English prose often has dashes and curly quotes, which say nothing of its language."""
    return not text.isascii() and any(c.isalpha() for c in set(text) if c > "\x7f")


def subject_terms(text: str) -> set[str]:
    """The terms that say what a text is about."""
    return set(stems([word[0] for word in words(text) if word[0] not in EVERYDAY]))
