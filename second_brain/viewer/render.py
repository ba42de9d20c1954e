"""The functions that templates call. They escape any text from memory that becomes markup."""

import difflib
import re
import shlex
from datetime import date, datetime
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup, escape

from second_brain.learning.dreams import diff
from second_brain.records import Change
from second_brain.store.markdown import links, markup
from second_brain.text import clean, count, estimate_tokens, one_line, parse_timestamp, shorten

MAX_DIFF_LINES = 400
METHODS = {
    "asserted": "You wrote it, said it or accepted it",
    "observed": "Recorded from a command and its result",
    "extracted": "Read from the repository",
    "derived": "Computed from the code and its history",
    "clipped": "A web page that was clipped",
    "inferred": "A model's conclusion",
}
ACTORS = {"person": "you", "agent": "Claude"}
PURPOSES = {"runs": "Swarms and teams", "doctor": "Checking access", "review": "Reading new code"}
PARTS = {"code": "code map"}


class Hunk(NamedTuple):
    heading: str
    lines: list[tuple[str, str]]  # The sign and the text.
    details: list[tuple[str, str]]


def url(view: str, **query: object) -> str:
    given = urlencode({k: v for k, v in query.items() if v}, safe="/:", errors="replace")
    return (view or "./") + (f"?{given}" if given else "")


def day(when: float | str | date) -> str:
    if isinstance(when, str):
        if not parse_timestamp(when):
            return when
        # A date with no time is that day everywhere. A moment falls on the reader's own day.
        is_timed = len(when) > 10 and parse_timestamp(when) > 86400
        return day(parse_timestamp(when) if is_timed else date.fromisoformat(when[:10]))
    try:
        found = when if isinstance(when, date) else date.fromtimestamp(when)
    except (OSError, OverflowError, ValueError):
        return ""
    return f"{found.day} {found:%b %Y}"


def clock(when: float) -> str:
    return f"{datetime.fromtimestamp(when):%H:%M}"


def dollars(amount: float) -> str:
    return f"${amount:.3f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def ticks(message: str) -> Markup:
    """Render the parts of a message that are between backticks as code."""
    parts = enumerate(message.split("`"))
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else part for n, part in parts)


def excerpt(text: str, title: str, query: str = "") -> Markup:
    """Return a line of plain text with the query's words marked, or nothing if it is the title."""
    text = links.WRITTEN.sub(_link_words, markup.visible_text(text[:2000]))
    text = re.sub(r"!?\[([^\]]*)\]\([^)]*\)", r"\1", text)
    text = one_line(re.sub(r"(?m)^[#>*\s-]+|\*\*|`|\b[a-z_]+:: .*", " ", text).replace("  ", " "))
    text = shorten(text.removeprefix(title + ".").strip(), 220) if text != title else ""
    words = [re.escape(word) for word in re.findall(r"\w{3,}", query)[:20]]
    parts = re.split(rf"(?i)\b((?:{'|'.join(words)})\w*)", text) if words else [text]
    return Markup().join(Markup("<mark>%s</mark>") % p if n % 2 else p for n, p in enumerate(parts))


def _link_words(match: re.Match[str]) -> str:
    link = links.parse(match[0])
    folder, _, name = link.target.rpartition("/")
    words = link.label or (name.replace("-", " ") if folder else name) or link.heading
    return "" if link.is_embed else words


def hunk(change: Change) -> Hunk:
    """Reuse the terminal's diff of a change, so that both show all that accepting can write."""
    heading, *rest = clean(diff.hunk(1, change)).split("\n")
    heading = heading.removeprefix("@@ 1. ").rpartition(" [")[0]
    lines = [(line[0], line[2:]) for line in rest if not line.startswith("  ") and line]
    details = [line.strip().partition(": ")[::2] for line in rest if line.startswith("  ")]
    return Hunk(heading[:1].upper() + heading[1:], lines, details)


def compare(before: str, after: str) -> list[tuple[str, str]]:
    # The first three lines are the two files' names and the first hunk's place.
    found = islice(difflib.unified_diff(before.splitlines(), after.splitlines(), n=2), 3, None)
    lines = [
        ("@", "⋯") if line[0] == "@" else (line[0], line[1:])
        for line in islice(found, MAX_DIFF_LINES + 1)
    ]
    if len(lines) > MAX_DIFF_LINES:
        lines[-1] = ("@", "The rest is left out.")
    return lines


def injected(text: str) -> dict[str, Any]:
    """Summarize text that a session was given, and link each note's id in it to the note."""
    pieces = re.split(r"(?m)(?<=^\[)([^\]\n]{1,300})(?=\] \()", text)
    link = Markup('<a href="%s">%s</a>')
    html = (link % (url("page", id=p), p) if n % 2 else escape(p) for n, p in enumerate(pieces))
    tags = dict.fromkeys(re.findall(r"(?m)^<second-brain-([a-z-]+)", text))
    names = [PARTS.get(tag, tag.replace("-", " ")) for tag in tags]
    if notes := len(pieces) // 2:
        names = [count(notes, "note") if name == "notes" else name for name in names]
    tokens = estimate_tokens(len(text.encode()))
    return {"html": Markup().join(html), "parts": names, "tokens": tokens}


GLOBALS: dict[str, Any] = {
    each.__name__: each
    for each in (url, day, clock, dollars, ticks, excerpt, hunk, compare, injected, count)
} | {
    "gist": diff.gist,
    "quote": shlex.quote,
    "METHODS": METHODS,
    "ACTORS": ACTORS,
    "PURPOSES": PURPOSES,
}
