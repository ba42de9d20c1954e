"""Telling which of the agent's sentences only repeat a paste or a tool's result.

Text that a context took in is kept as checksums of each run of six words, and not as text.
"""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from second_brain import git
from second_brain.store.conversations.outside import LOOPBACK, URL

RUN_WORDS = 6
# Chinese and Japanese put no spaces between words, which are about two characters long.
RUN_CHARACTERS = 12
UNSPACED = re.compile(rf"[\u3040-\u30ff\u3400-\u9fff]{{{RUN_CHARACTERS},}}")
WORD = re.compile(r"[^\W_]+")
ADDRESS = re.compile(r"""(?i)\b(?:(?:https?|ftp|wss?)://|www\.)[^\s<>"'`)\]]+""")
SENTENCE = re.compile(r"(?:[^\n.!?。！？]|[.!?](?=\S))+[.!?。！？]*")


def runs(text: str) -> set[int]:
    """The checksum of each run of `RUN_WORDS` words in `text`."""
    words = WORD.findall(text.lower())
    spaced = map(" ".join, zip(*(words[n:] for n in range(RUN_WORDS)), strict=False))
    return {*map(_checksum, spaced), *(_checksum(run) for run, _, _ in _unspaced_runs(text))}


def addresses(text: str) -> set[int]:
    return {_checksum(found.rstrip(".,;:!?*/")) for found in ADDRESS.findall(text)}


def find(text: str, foreign: set[int], own_addresses: set[int], root: Path) -> list[str]:
    """The sentences that repeat a run of `foreign` text, or hold an address of unknown origin."""
    marked = [(start, end) for run, start, end in _placed_runs(text) if _checksum(run) in foreign]
    marked += [
        found.span()
        for found in ADDRESS.finditer(text)
        if not _is_known(found[0].rstrip(".,;:!?*/"), own_addresses, root)
    ]
    return [
        sentence[0].strip()
        for sentence in SENTENCE.finditer(text)
        if any(start < sentence.end() and sentence.start() < end for start, end in marked)
    ]


def _is_known(address: str, own_addresses: set[int], root: Path) -> bool:
    if _checksum(address) in own_addresses or any(map(LOOPBACK.fullmatch, URL.findall(address))):
        return True
    # Only committed files count, because the agent can write to the working tree.
    asked = ("grep", "-qIF", "-e", address, "HEAD")
    if is_committed := git.output(root, *asked) is not None:
        own_addresses.add(_checksum(address))
    return is_committed


def _placed_runs(text: str) -> Iterator[tuple[str, int, int]]:
    words = list(WORD.finditer(text))
    for at in range(len(words) - RUN_WORDS + 1):
        run = words[at : at + RUN_WORDS]
        yield " ".join(word[0].lower() for word in run), run[0].start(), run[-1].end()
    yield from _unspaced_runs(text)


def _unspaced_runs(text: str) -> Iterator[tuple[str, int, int]]:
    for found in UNSPACED.finditer(text):
        for at in range(found.start(), found.end() - RUN_CHARACTERS + 1):
            yield text[at : at + RUN_CHARACTERS], at, at + RUN_CHARACTERS


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
