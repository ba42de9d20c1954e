"""Splitting code, paths and commit subjects into stems that a task's words can be matched with."""

import re
from collections import Counter
from functools import lru_cache

IDENTIFIER = re.compile(r"[^\W\d]\w*")
PART = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[^\W\dA-Z_]+\d*")
SPACES = bytes(n if n > 127 or chr(n).isalnum() or chr(n) == "_" else 32 for n in range(256))
# Marks for a word that is a defined name, and for one in the file's path.
DEFINED, IN_PATH = "d", "p"
MIN_STEM_CHARS = 3
# An identifier is taken for a key from KEY_CHARS if it has digits, and always past MAX_CHARS.
KEY_CHARS, MAX_CHARS = 16, 80
SKIPPED = frozenset(
    "a an and are as at be by for from in is it of on or that the this to was when with".split()
)


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith("ss"):
        return word
    for ending in ("ing", "ed", "es", "s", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= MIN_STEM_CHARS:
            return word.removesuffix(ending)
    return word


@lru_cache(maxsize=10_000)
def split(identifier: str) -> tuple[str, ...]:
    """Return the stems of an identifier's parts, and last of the whole if it has several parts."""
    # What looks like a key or a hash may be a secret, and must not be stored.
    size = len(identifier)
    if size > MAX_CHARS or (size >= KEY_CHARS and re.search(r"\d\D+\d|\d{4}", identifier)):
        return ()
    parts = [part.lower() for part in PART.findall(identifier)]
    if len(parts) > 1:
        parts.append("".join(parts))
    return tuple([stem(part) for part in parts if len(part) > 1 and part not in SKIPPED])


def count(text: str) -> dict[str, int]:
    """Count the stems in a text."""
    counts: dict[str, int] = {}
    # Several times quicker than a pattern, and this reads every byte of a repository.
    runs = Counter(text.encode(errors="replace").translate(SPACES).split())
    for identifier, times in runs.items():
        for word in _split_bytes(identifier):
            counts[word] = counts.get(word, 0) + times
    return counts


@lru_cache(maxsize=50_000)
def _split_bytes(run: bytes) -> tuple[str, ...]:
    return tuple([word for name in IDENTIFIER.findall(run.decode()) for word in split(name)])


def whole(identifier: str) -> str:
    """Return the one stem that stands for a whole identifier."""
    return "".join(split(identifier)[-1:])


def tokens(path: str, text: str, names: list[str]) -> tuple[str, int]:
    """Return what the word index holds for a file, and the file's length in words.

    A token is a word with a mark: its count in the text, DEFINED or IN_PATH. So one range of the
    index gives all that ranking needs to know about a word.
    """
    counts = count(text)
    found = [f"{word}_{times}" for word, times in counts.items()]
    found += [f"{word}_{DEFINED}" for word in dict.fromkeys(map(whole, names)) if word]
    found += [f"{word}_{IN_PATH}" for word in count(path.rpartition(".")[0])]
    return " ".join(found), sum(counts.values())
