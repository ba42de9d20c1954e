"""Text as search terms. Pages and queries go through the same door; FTS5 then stems them."""

import re
import unicodedata
from functools import cache, lru_cache

WORD = re.compile(r"\w+(?:[.\-]\w+)*")
CONTRACTION = re.compile(r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b", re.IGNORECASE)
LONGEST_WORD = 80

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by
    ca can could did do does doing for from had has have having he her here hers him his how i if in
    into is it its just me more most my no nor not now of on once only or other our ours own same
    she should so some such than that the their them then there these they this those through to too
    us very was we were what when where which while who whom why will with wo would you your yours
    dont doesnt didnt cant wont isnt im ive lets let please pls""".split()
)


def words(text: str) -> list[tuple[str, ...]]:
    """Each word's terms: the whole word first, then its parts if it is an identifier."""
    if not text.isascii():
        text = _cjk().sub(_pairs, unicodedata.normalize("NFKC", text))
    return list(filter(None, map(_expand, WORD.findall(CONTRACTION.sub("", text)))))


def terms(text: str) -> list[str]:
    return [term for word in words(text) for term in word]


@lru_cache(maxsize=20_000)
def _expand(word: str) -> tuple[str, ...]:
    if len(word) > LONGEST_WORD:
        return ()
    if word.isalpha() and not any(c.isupper() for c in word[1:]):
        return () if word.lower() in STOP_WORDS else (word.lower(),)
    word = re.sub(r"^[vV](?=\d+\.\d)", "", word)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z]{2})", " ", word)
    parts = re.findall(r"[^\W_]+", spaced.lower())
    # getUserId and get_user_id are one term. Digits stay apart, so that 1.10 is not 11.0.
    whole = re.sub(r"(?<=\d) (?=\d)", "_", " ".join(parts)).replace(" ", "")
    found = dict.fromkeys([whole, *(part for part in parts if len(part) > 1)])
    return tuple(term for term in found if term and term not in STOP_WORDS)


@cache
def _cjk() -> re.Pattern[str]:
    return re.compile("[\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af]+")


def _pairs(run: re.Match[str]) -> str:
    """These scripts put no spaces between words, so every two neighbours make a term."""
    text = run[0]
    return f" {' '.join(text[n : n + 2] for n in range(max(1, len(text) - 1)))} "
