"""Front matter, fences, headings and bullets of Markdown, found without a parser.

Hooks use this, so its patterns are compiled only when a text needs them.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

# Text that was pasted from a web page or a word processor has other spaces than the plain one.
SPACE = r"(?:[^\S\n]|\u200b)"
MARKER = r"(?:[-*+]|\d+[.)])"
# A whole fenced block, to be used as one alternative of a pattern. As in CommonMark, it is closed
# by a bare fence of its own kind that is at least as long, or ends with its quote or list entry.
_CLOSING = r"(?(nested)[ \t]*+| {0,3})(?P=fence)(?>(?P=mark)*)[^\S\n]*+$"
FENCED = (
    r"(?m:^(?P<quote>(?>(?:[ \t]*+>)*))"
    rf"(?P<nested>[ \t]*+(?P<bullet>{MARKER}[ \t]++)|[ \t]++)?"
    r"(?P<fence>(?P<mark>`(?=`++[^`\n]*+$)|~)(?>(?P=mark){2,}))[^\n]*+"
    rf"(?>(?:\n(?P=quote)(?!{_CLOSING})(?(bullet)(?![^ \t\n]))[^\n]*+)*)"
    rf"(?:\n(?P=quote){_CLOSING})?)"
)
CODE = rf"{FENCED}|`[^`\n]+`"
TITLE_CHARS = 60
LIST_CHARS = 10_000  # How far back the start of a list is looked for.
PATH_MARK = " › "  # Between a heading and the one under it.

RULE = r"-{3,}[ \t]*"
HEADER_ENTRIES = r"[a-z][\w-]*:.*\n(?>(?:(?:[\w-]+:|[ \t]|- ).*\n)*)"
# Blank lines may come first, a template may double the line, and Pandoc ends a header with dots.
HEADER_OPENING = rf"\s{{0,200}}{RULE}\n(?:{RULE}\n(?={HEADER_ENTRIES}{RULE}(?:\n|\Z)))?"
HEADER_CLOSING = r"(?m)^(?:-{3,}|\.{3})[ \t]*$"
KEY_LINE = r" *[^\s#>*+|:\[-][^\n:]{0,60}:(\s|$)|[a-z_]+:\w"


class Line(NamedTuple):
    text: str
    # A `fence` opens a block, and the rest of that block is `code`.
    kind: Literal["text", "fence", "code", "heading", "underline"] = "text"
    level: int = 0
    heading: str = ""


def split_header(text: str, *, strict: bool = False) -> tuple[str | None, str]:
    """The source of the YAML front matter, or None if there is none, and the text after it.

    Each part starts with the line break that follows the `---` before it. With `strict`, a header
    must begin with a one-word key. That is for files of instructions, in which a rule that was
    taken for a header would be lost.
    """
    opening = "---" in text[:203] and re.match(HEADER_OPENING, text)
    closing = opening and re.compile(HEADER_CLOSING).search(text, opening.end())
    if not opening or not closing:
        return None, text
    source = text[opening.end() - 1 : closing.start()]
    lines = [line for line in source.splitlines() if line.strip() and line[0] != "#"]
    if strict:
        # After a `#` line, which may be a heading, only a key in lower case is believed.
        key = r"[a-z][\w-]*:" if source.lstrip().startswith("#") else r"(?:\w+|[a-z][\w-]*):"
        is_header = bool(re.match(key, lines[0])) if lines else not source.strip()
    else:
        is_header = not lines or any(re.match(KEY_LINE, line) for line in lines)
    # Anything else is prose between two horizontal rules.
    return (source, text[closing.end() :]) if is_header else (None, text)


def blank_header(text: str) -> str:
    """Instructions with empty lines in place of their header, so that lines keep their numbers."""
    body = split_header(text, strict=True)[1]
    return "\n" * text.count("\n", 0, len(text) - len(body)) + body


def scan(text: str, *, any_format: bool = False) -> Iterator[Line]:
    """Every line. With `any_format`, headings of AsciiDoc and reStructuredText count too."""
    lines, underlines = text.split("\n"), "=-~^" if any_format else "=-"
    number = offset = 0
    while number < len(lines):
        line, below = lines[number], "".join(lines[number + 1 : number + 2])
        is_first = number == 0 or not lines[number - 1].strip()
        if ("```" in line or "~~~" in line) and (block := re.compile(FENCED).match(text, offset)):
            found = [
                Line(line, "fence"),
                *(Line(each, "code") for each in block[0].split("\n")[1:]),
            ]
        elif heading := _marked(line, is_first=is_first, any_format=any_format):
            found = [heading]
        elif below and below[0] in underlines and _is_underlined(line, below, is_first=is_first):
            level = underlines.index(below[0]) + 1
            found = [Line(line, "heading", level, line.strip()), Line(below, "underline")]
        else:
            found = [Line(line)]
        for each in found:
            number, offset = number + 1, offset + len(each.text) + 1
            yield each


def _marked(line: str, *, is_first: bool, any_format: bool) -> Line | None:
    # Right under other text, an indented `#` is more often a comment in a command.
    start = line[:3].lstrip(" ") + line[3:] if is_first else line
    is_asciidoc = any_format and start.startswith("==")
    if not (start.startswith("#") or is_asciidoc):
        return None
    rest = start.lstrip(start[0]).replace("\u200b", " ")
    level, name = len(start) - len(rest), rest.strip()
    if level > 6 or not rest[:1].isspace():
        return None
    unclosed = name.rstrip("#")
    return Line(line, "heading", level, unclosed.strip() if unclosed.endswith(" ") else name)


def _is_underlined(line: str, below: str, *, is_first: bool) -> bool:
    """People also draw a rule right under a sentence, which is then no heading."""
    line, below = line.rstrip(), below.rstrip()
    if len(below) < 3 or below.strip(below[0]) or not line[:1].isalnum():
        return False
    is_as_long = len(below) > 3 and len(line) <= len(below) + 3
    is_title = is_first and len(line) <= TITLE_CHARS and line[-1] not in ".!"
    return is_as_long or (is_title and below[0] in "=-" and not re.match(rf"{MARKER}\s", line))


def leads_list(text: str) -> bool:
    """Whether it is a line such as "Never:" or "**Never**", which a list needs above it."""
    text = text.strip()
    is_label = text.startswith(("**", "__")) and not text.strip("*_").count(text[:2])
    is_label = is_label and text.endswith(text[:2]) and "\n" not in text
    return is_label or text.rstrip("*_ ").endswith((":", "："))


def lead_in(text: str, at: int) -> str:
    """The line that leads the list in which `at` lies, for an excerpt that starts there."""
    start = text.rfind("\n", 0, at) + 1
    listed = rf"{SPACE}|{MARKER}{SPACE}"
    if not re.match(listed, text[start : start + 20]):
        return ""
    lines = text[max(0, start - LIST_CHARS) : start].split("\n")
    above = reversed(lines[1:] if start > LIST_CHARS else lines)  # The first may be cut.
    lead = next((line for line in above if line.strip() and not re.match(listed, line)), "")
    return "" if lead.startswith(("```", "~~~")) else lead.strip().rstrip(":：")


def with_plain_spaces(text: str) -> str:
    """For a CommonMark parser, which knows a bullet or a heading only by a plain space after it."""

    def plain(found: re.Match[str]) -> str:
        return found[0] if found["fence"] else re.sub(r"[^\x00-\x7f]", " ", found[0])

    opening = rf"(?m:^{SPACE}*+(?:(?:{MARKER}|#{{1,6}}){SPACE}++)?)"
    return text if text.isascii() else re.sub(f"{FENCED}|{opening}", plain, text)
