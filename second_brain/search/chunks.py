"""A page as passages of about a thousand characters, cut at headings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

TARGET_CHARS = 1000
HEADING = re.compile(r"(#{1,6}|={2,6})[ \t]+(\S.*)")  # Markdown's, and AsciiDoc's.
UNDERLINES = "=-~^"  # Markdown's other kind, and reStructuredText's.
# Code, which is kept. Then what says nothing to a reader: anchors, comments, links between pages.
NOISE = re.compile(
    r"(?s)(```.*?(?:```|\Z)|~~~.*?~~~|`[^`\n]+`)|<a name=[^<>]{0,300}></a>|<!--[^<>]{0,2000}-->"
    r"|\[([^\[\]\n]{1,300})\]\((?:[^():\s]{1,300}\.md)?(?:#[^()\s]{0,300})?(?<!\()\)"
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
    return NOISE.sub(lambda noise: noise[1] or noise[2] or "", text)


def searchable(text: str) -> str:
    """What terms and vectors are made from: without escapes, or the addresses of links."""
    return ADDRESS.sub("]", text).replace("\\", "")


def sections(text: str) -> Iterator[Section]:
    heading, level, fenced = "", 1, False
    lines: list[str] = []
    for line in text.split("\n"):
        found = None
        if not fenced and lines and _underlines(line.rstrip(), lines[-1].rstrip()):
            found = lines.pop(), UNDERLINES.index(line[0]) + 1
        elif line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        elif not fenced and (match := HEADING.match(line)):
            found = match[2], len(match[1])
        if found:
            yield Section(heading, "\n".join(lines).strip(), level)
            heading, level, lines = searchable(found[0]).strip()[:200], found[1], []
        else:
            lines.append(line)
    yield Section(heading, "\n".join(lines).strip(), level)


def _underlines(line: str, above: str) -> bool:
    is_rule = len(line) > 3 and line[0] in UNDERLINES and not line.strip(line[0])
    return is_rule and above[:1].isalnum() and len(above) <= len(line) + 3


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
