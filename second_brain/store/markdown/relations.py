"""Typed relations, written in a page as `- depends_on:: [[other]] (from DATE, until DATE)`.

Hooks load this module, so what only some links need is imported where it is used.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from second_brain.records import Record
from second_brain.store.markdown.outline import FENCED, SPACE
from second_brain.text import LAST_TIME, parse_timestamp

TYPE = r"[a-z][a-z_]{0,39}"
LINK = r"\[\[([^\[\]\n]{1,300})\]\]"
LINE = rf"(?m)^{SPACE}*(?:[-*+]{SPACE}+)?({TYPE})::{SPACE}*{LINK}(.*)$"
SUPERSEDES = "supersedes"
DENDRON = "dendron://"
ADDRESS = r"\](?:\(|: +)(?:<([^<>:\n]{1,300})>|((?:[^()\s:]|\([^()\s]{0,99}\)){1,300})(?![^\s)]))"
MAX_LINKS = 10_000  # In one page.


class Relation(NamedTuple):
    type: str
    target: str
    valid_from: str = ""
    valid_to: str = ""  # The first day on which it no longer holds.

    def __str__(self) -> str:
        return f"{self.type}:: [[{self.target}]]{self.dates}"

    @property
    def dates(self) -> str:
        times = (("from", self.valid_from), ("until", self.valid_to))
        when = ", ".join(f"{word} {date}" for word, date in times if date)
        return f" ({when})" if when else ""

    def holds(self, when: float) -> bool:
        return _local(self.valid_from) <= when < (_local(self.valid_to) or float("inf"))


def find(text: str) -> list[Relation]:
    return list(map(_read, _lines(text)))


def close(text: str, ended: Relation) -> str | None:
    """`text` with an open relation given its end, or None if it has no such relation."""
    for match in _lines(text):
        known = _read(match)
        if (known.type, name(known.target), known.valid_to) == (ended.type, name(ended.target), ""):
            closed = ended._replace(valid_from=ended.valid_from or known.valid_from)
            remark = re.sub(r" ?\(from [^()]*\)", "", match[3], count=1)
            return f"{text[: match.start(3)]}{closed.dates}{remark}{text[match.end() :]}"
    return None


def mentions(record: Record) -> set[tuple[str, str]]:
    """Each name that a page may link to, paired with "FROM/UNTIL" if it supersedes that page."""
    # Dendron puts the label first, so either side may be the page.
    written = [side for link in re.findall(LINK, record.text) for side in link.split("|", 1)]
    if addresses := re.findall(ADDRESS, record.text):
        from urllib.parse import unquote

        written += [unquote(enclosed or bare) for enclosed, bare in addresses]
    targets = (
        target_of(each.rstrip("\\")) for each in islice(dict.fromkeys(written), 2 * MAX_LINKS)
    )
    found = {(name(re.sub(r"^(?:\.\.?/)+|/$|\.\*$", "", each)), "") for each in targets if each}
    found |= {(name(record.superseded_by), "")} if record.superseded_by else set()
    replaced = (relation for relation in find(record.text) if relation.type == SUPERSEDES)
    return found | {(name(r.target), f"{r.valid_from}/{r.valid_to}") for r in replaced}


def target_of(link: str) -> str:
    """The page that a link names, without its heading or display name."""
    if DENDRON in link:
        link = link.partition(DENDRON)[2].partition("/")[2]
    return re.split(r"\\?\||#", link.strip("[]"))[0].strip()


def name(target: str) -> str:
    """The form in which names are compared. Links ignore letter case, accent form and `.md`."""
    if not target.isascii():
        import unicodedata

        target = unicodedata.normalize("NFC", target).replace("\xa0", " ")
    return target.casefold().removesuffix(".md").lstrip("/")


def names_of(page: str) -> list[str]:
    """Every name by which a link can reach a page: its id, and each tail of that path."""
    parts = name(page).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _lines(text: str) -> Iterator[re.Match[str]]:
    """The lines that hold a relation. One in a fence is only an example, and does not count."""
    found = re.finditer(f"{LINE}|{FENCED}", text) if "::" in text else ()
    return islice((match for match in found if match[1] and target_of(match[2])), MAX_LINKS)


def _local(date: str) -> float:
    """The time at which a date begins, in the person's own time zone."""
    if (seconds := parse_timestamp(date)) == LAST_TIME:
        return seconds
    return datetime.fromisoformat(date).timestamp() if seconds > 86400 else 0


def _read(match: re.Match[str]) -> Relation:
    dates = dict(re.findall(r"\b(from|until) (\d{4}-\d\d-\d\d[\dT:Z+-]*)", match[3]))
    return Relation(match[1], target_of(match[2]), dates.get("from", ""), dates.get("until", ""))
