"""The hot tier's files: `USER.md`, and a `PROJECT.md` for each project.

An item is a list entry or a paragraph. A comment at its end says when and whence it came.
"""

import re
from pathlib import Path
from typing import NamedTuple

from second_brain import files
from second_brain.project import project_name
from second_brain.records import Record
from second_brain.text import clean, decode, digest, essence, one_line

# Each section of PROJECT.md, and the kind of record that belongs there.
SECTIONS = {
    "Goal": "note",
    "State": "note",
    "Conventions": "rule",
    "Decisions": "decision",
    "Blockers": "blocker",
}
USER_SECTION = "Preferences"
BULLET = re.compile(r"(?:[-*+]|\d+[.)])(?:\s+|$)")
HEADING = re.compile(r"(#{1,6})\s+(.*?)\s*$")
COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
PROVENANCE = re.compile(r"<!-- (\d{4}-\S+) ([^>]*) -->")


class Item(NamedTuple):
    record: Record
    first: int  # Its lines in the file.
    end: int


def path_of(project: str) -> str:
    """Within `SB_HOME`. No project means the person's own file."""
    return f"projects/{project}/PROJECT.md" if project else "USER.md"


def project_of(path: str) -> str:
    return path.split("/")[1] if "/" in path else ""


def template(project: str) -> str:
    hint = "<!-- Every session is given this file. Edit it freely: one item to a list entry. -->"
    title = project_name(project) if project else "About me"
    sections = SECTIONS if project else [USER_SECTION]
    return f"# {title}\n\n{hint}\n" + "".join(f"\n## {name}\n" for name in sections)


def read(home: Path, project: str) -> list[Record]:
    text = decode(files.read(home / path_of(project)) or b"")
    return [item.record for item in parse(text, project)]


def parse(text: str, project: str) -> list[Item]:
    raw = text.split("\n")
    # Comments are blanked line for line, so that an item's place in the file stays known.
    lines = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text).split("\n")
    blocks: list[tuple[str, list[int]]] = []
    section, is_open, fenced = "", False, False
    for number, line in enumerate(lines):
        if not fenced and (heading := HEADING.match(line)):
            section, is_open = heading[2] if len(heading[1]) > 1 or number else "", False
        elif not fenced and not line.strip():
            is_open = False
        elif is_open and (fenced or not BULLET.match(line)):
            blocks[-1][1].append(number)
        else:
            blocks.append((section, [number]))
            is_open = True
        fenced ^= line.lstrip().startswith("```")
    items = []
    for section, numbers in blocks:
        first, end = numbers[0], numbers[-1] + 1
        words = clean("\n".join(lines[first:end])).strip()
        words = words[bullet.end() :] if (bullet := BULLET.match(words)) else words
        if words:
            record = _record(words, section, project, "\n".join(raw[first:end]))
            items.append(Item(record, first, end))
    return items


def _record(words: str, section: str, project: str, raw: str) -> Record:
    came = PROVENANCE.search(raw)
    text = words.replace("<\\!--", "<!--")
    return Record(
        text=text,
        id=id_of(text, project),
        kind=SECTIONS.get(section.title(), "note") if project else "preference",
        project=project,
        valid_from=came[1] if came else "",
        source=came[2] if came else "",
        section=section,
    )


def id_of(text: str, project: str) -> str:
    return "hot:" + digest(f"{project}\n{essence(text)}", 8)


def section_for(record: Record) -> str:
    if record.section or not record.project:
        return record.section or USER_SECTION
    return {"decision": "Decisions", "blocker": "Blockers"}.get(record.kind, "Conventions")


def add(text: str, record: Record) -> str:
    """`text` with one more item, at the end of its section."""
    words = one_line(record.text).replace("<!--", "<\\!--")
    entry = f"- {words} <!-- {record.valid_from} {one_line(record.source).replace('>', '')} -->"
    section, lines = section_for(record), text.removesuffix("\n").split("\n")
    headings = [(n, h[2]) for n, line in enumerate(lines) if (h := HEADING.match(line))]
    start = next((n for n, name in headings if name.lower() == section.lower()), None)
    if start is None:
        return "\n".join([*lines, "", f"## {section}", "", entry, ""])
    end = next((n for n, _ in headings if n > start), len(lines))
    while not lines[end - 1].strip():
        end -= 1
    lines[end:end] = [entry]
    return "\n".join([*lines, ""])


def remove(text: str, items: list[Item]) -> str:
    gone = {number for item in items for number in range(item.first, item.end)}
    return "\n".join(line for number, line in enumerate(text.split("\n")) if number not in gone)


def cost(record: Record) -> int:
    """What an item takes of the budget, as a line of a list."""
    return len(record.text) + 3


def overflow(records: list[Record], budget: int) -> list[Record]:
    """The items that must give way for the rest to fit.

    The oldest go first, from whichever file is larger, so that one busy project cannot push out
    the person's own preferences. The goal and each file's newest item go last.
    """
    out = [record for record in records if cost(record) > budget]
    tiers: list[list[Record]] = []
    for personal in (False, True):
        tier = [r for r in records if (not r.project) == personal and cost(r) <= budget]
        tier = sorted(tier, key=lambda record: record.valid_from)
        tier[:-1] = sorted(tier[:-1], key=lambda record: record.section.lower() == "goal")
        tiers.append(tier[::-1])
    sizes = [sum(map(cost, tier)) for tier in tiers]
    while sum(sizes) > budget:
        larger = max((0, 1), key=lambda n: (min(len(tiers[n]), 2), sizes[n]))
        out.append(tiers[larger].pop())
        sizes[larger] -= cost(out[-1])
    return out
