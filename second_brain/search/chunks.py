"""A page as passages of about a thousand characters, cut at headings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

TARGET_CHARS = 1000
HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")
# Markup that says nothing: anchors, comments, the address of a link, escapes.
NOISE = re.compile(r"<a name=[^<>]{0,300}></a>|<!--[^<>]{0,2000}-->|\\(?=[-_.()*+#\[\]!])")
LINK = re.compile(r"!?\[([^\[\]\n]{1,300})\]\([^()\s]{0,1000}\)")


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
    return LINK.sub(r"\1", NOISE.sub("", text))


def sections(text: str) -> Iterator[Section]:
    heading, level, fenced = "", 1, False
    lines: list[str] = []
    for line in text.split("\n"):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not fenced and (match := HEADING.match(line)):
            yield Section(heading, "\n".join(lines).strip(), level)
            heading, level, lines = match[2].strip()[:200], len(match[1]), []
        else:
            lines.append(line)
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
