"""A page as passages of about a thousand characters, cut at headings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from second_brain.store.markdown import outline

TARGET_CHARS = 1000
HEADING_CHARS = 200
# This matches code, so that it is kept, and then what tells a reader nothing: HTML anchors,
# comments, and the addresses of links between pages.
NOISE = re.compile(
    rf"(?P<code>{outline.CODE})|<a name=[^<>]{{0,300}}></a>|<!--[^<>]{{0,2000}}-->"
    r"|\[(?P<label>[^\[\]\n]{1,300})\]\((?:[^():\s]{1,300}\.md)?(?:#[^()\s]{0,300})?(?<!\()\)"
)
ADDRESS = re.compile(r"\]\(https?:[^()\s]{0,1000}\)")


class Section(NamedTuple):
    heading: str
    text: str
    level: int
    headings: str  # Its own heading, after every heading above it.


class Chunk(NamedTuple):
    heading: str
    text: str
    # The headings above it, and the line that introduces its list if it starts inside one.
    headings: str


def split(text: str) -> list[Chunk]:
    """Cut a page's text into chunks. There is always one, so that a bare title can be found."""
    chunks = [chunk for section in sections(plain(text)) for chunk in chunks_of(section)]
    return chunks or [Chunk("", "", "")]


def chunks_of(section: Section) -> Iterator[Chunk]:
    at = 0
    for passage in passages(section.text):
        at = section.text.find(passage, at)
        names = (section.headings, at and outline.lead_in(section.text, at)[-HEADING_CHARS:])
        yield Chunk(section.heading, passage, outline.PATH_MARK.join(n for n in names if n))
        at += len(passage)


def plain(text: str) -> str:
    """The text as it is shown, without markup noise. Code is never changed."""
    return NOISE.sub(lambda noise: noise["code"] or noise["label"] or "", text)


def searchable(text: str) -> str:
    """What terms and vectors are made from: without escapes, or the addresses of links."""
    return ADDRESS.sub("]", text).replace("\\", "")


def sections(text: str) -> Iterator[Section]:
    heading, level = "", 1
    lines: list[str] = []
    path: dict[int, str] = {}

    def ended() -> Section:
        headings = outline.PATH_MARK.join(path.values())
        return Section(heading, "\n".join(lines).strip(), level, headings)

    for line in outline.scan(text, any_format=True):
        if line.heading:
            yield ended()
            heading, level, lines = searchable(line.heading).strip()[:HEADING_CHARS], line.level, []
            path = {n: name for n, name in path.items() if n < level} | {level: heading}
        elif line.kind != "underline":
            lines.append(line.text)
    yield ended()


def passages(body: str) -> Iterator[str]:
    """Cut text at paragraphs, lines or sentences into pieces of about `TARGET_CHARS`."""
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
