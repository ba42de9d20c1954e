"""A page as passages of about a thousand characters, cut at headings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from second_brain.store import outline

TARGET_CHARS = 1000
# Code, which is kept. Then what says nothing to a reader: anchors, comments, links between pages.
NOISE = re.compile(
    rf"(?P<code>{outline.CODE})|<a name=[^<>]{{0,300}}></a>|<!--[^<>]{{0,2000}}-->"
    r"|\[(?P<label>[^\[\]\n]{1,300})\]\((?:[^():\s]{1,300}\.md)?(?:#[^()\s]{0,300})?(?<!\()\)"
)
ADDRESS = re.compile(r"\]\(https?:[^()\s]{0,1000}\)")


class Section(NamedTuple):
    heading: str
    text: str
    level: int


def split(text: str) -> list[tuple[str, str]]:
    """Headings and passages. Never empty: a page with only a title is still found by it."""
    chunks = [
        (heading, passage)
        for heading, body, _ in sections(plain(text))
        for passage in passages(body)
    ]
    return chunks or [("", "")]


def plain(text: str) -> str:
    """What is shown. Nothing that could be part of a command is touched."""
    return NOISE.sub(lambda noise: noise["code"] or noise["label"] or "", text)


def searchable(text: str) -> str:
    """What terms and vectors are made from: without escapes, or the addresses of links."""
    return ADDRESS.sub("]", text).replace("\\", "")


def sections(text: str) -> Iterator[Section]:
    heading, level = "", 1
    lines: list[str] = []
    for line in outline.scan(text, any_format=True):
        if line.heading:
            yield Section(heading, "\n".join(lines).strip(), level)
            heading, level, lines = searchable(line.heading).strip()[:200], line.level, []
        elif line.kind != "underline":
            lines.append(line.text)
    yield Section(heading, "\n".join(lines).strip(), level)


def passages(body: str) -> Iterator[str]:
    start = 0
    while len(body) - start > TARGET_CHARS * 1.25:
        window = body[start : start + TARGET_CHARS]
        breaks = (window.rfind(mark, TARGET_CHARS // 2) for mark in ("\n\n", "\n", ". ", " "))
        length = next((at + 1 for at in breaks if at > 0), TARGET_CHARS)
        if passage := window[:length].strip():
            yield passage
        start += length
    if passage := body[start:].strip():
        yield passage
