"""Writing a project's notes out: the trusted ones as a skill, or all of them as JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from second_brain import files, trust
from second_brain.errors import UserError
from second_brain.memory import Memory
from second_brain.notes import find, staleness
from second_brain.notes.attempts import advice, attempt_table
from second_brain.project import project_name
from second_brain.records import SEVERITIES, Record, is_place, rules_of
from second_brain.redact import scrub_line
from second_brain.store import skills
from second_brain.store.markdown import captions, pages, wiki
from second_brain.text import decode, one_line, parse_timestamp, slug

SECTIONS = ("Conventions", "Patterns", "Pitfalls", "Notes")  # Each kind of note names its own.
# A skill is read whole, so it has to stay short.
MAX_ITEMS = 40
ITEM_CHARS = 600


def records(memory: Memory, *, with_global: bool = False) -> Iterator[Record]:
    """The pins, and then the pages. Global notes are personal, so they come only if asked for."""
    seen = {project for project in memory.projects if project or with_global}
    ids = [item.id for item in memory.hot_items() if item.project in seen]
    for path in sorted(wiki.scan(memory.settings.wiki)):
        with suppress(UserError):  # `sb lint` names a page that cannot be read.
            if pages.read(memory.settings.wiki, path).record.project in seen:
                ids.append(path[:-3])
    return (find.fetch(memory, record).record for record in ids)


def export(memory: Memory, *, with_global: bool = False) -> dict[str, Any]:
    known = attempt_table.select(memory.db, memory.project, memory.now())
    return {
        "project": memory.project,
        "records": [record._asdict() for record in records(memory, with_global=with_global)],
        "attempts": [advice.data(each) for each in known[::-1]],
    }


def distill(
    memory: Memory, place: Path, *, force: bool = False, with_global: bool = False
) -> tuple[Path, list[Record], int]:
    """Write the skill. Returns its file, the notes in it, and how many more did not fit."""
    file = (place if place.suffix.lower() == ".md" else place / "SKILL.md").absolute()
    trusted = [
        r for r in records(memory, with_global=with_global) if _belongs_in_skill(r, memory.now())
    ]
    trusted = [record for record in trusted if not staleness.of(memory, record).elsewhere]
    trusted.sort(key=lambda record: record.valid_from, reverse=True)
    trusted.sort(key=lambda record: (record.is_hot, _severity_rank(record)), reverse=True)
    sections = {
        heading: [record for record in trusted if rules_of(record.kind).skill_section == heading][
            :MAX_ITEMS
        ]
        for heading in SECTIONS
    }
    if not trusted:
        raise UserError(
            "This project has no trusted, current record to distill; add one with `sb pin` or "
            "`sb remember`, or accept one with `sb dream review`."
        )
    text = _render_skill(project_name(memory.project), file, sections)
    try:
        if (
            not force
            and (old := files.read(file, files.MAX_SETTINGS_BYTES)) is not None
            and not skills.is_untouched(decode(old))
        ):
            raise UserError(
                f"{file} was not written by `sb distill`, or was edited since; name another "
                "place, or overwrite it with --force."
            )
        file.parent.mkdir(parents=True, exist_ok=True)
        skills.register(memory.db, file)  # The path is recorded so that a purge finds the file.
        files.replace(file, skills.signed(text).encode(), 0o644)
    except OSError as error:
        raise UserError(
            f"{file} cannot be written ({error.strerror}); name another place."
        ) from None
    written = [record for section in sections.values() for record in section]
    return file, written, len(trusted) - len(written)


def _belongs_in_skill(record: Record, now: float) -> bool:
    has_ended = 0 < parse_timestamp(record.valid_to) <= now
    is_lasting = record.section != "State" and rules_of(record.kind).skill_section in SECTIONS
    # Unreviewed text never becomes a skill, whatever `auto_accept` says.
    is_trusted = trust.may_inject(record, "safe")
    return is_trusted and is_lasting and record.status == "current" and not has_ended


def _severity_rank(record: Record) -> int:
    return SEVERITIES.index(record.severity) if record.severity in SEVERITIES else 0


def _render_skill(project: str, file: Path, sections: dict[str, list[Record]]) -> str:
    # A skill's name is its folder's, in lower-case ASCII.
    name = "-".join(re.findall("[a-z0-9]+", slug(file.parent.name))) or "project"
    description = f"Use when writing, debugging or reviewing code in the {project} project."
    lines = ["---", f"name: {json.dumps(name)}", f"description: {json.dumps(description)}", "---"]
    lines += ["", f"# {project}"]
    for heading, found in sections.items():
        lines += ["", f"## {heading}", "", *map(_render_item, found)] if found else []
    return "\n".join(lines) + "\n\n"


def _is_plain_anchor(anchor: str) -> bool:
    """Whether the anchor is safe to quote. The agent could name a file with an instruction."""
    return is_place(anchor) and re.fullmatch(r"[\w./@+*#$()\[\]-]{1,220}", anchor) is not None


def _render_item(record: Record) -> str:
    said = scrub_line(record.text.lstrip("# \n"), ITEM_CHARS)
    text = captions.line(scrub_line(record.title, ITEM_CHARS), "", said)
    facts = [
        record.severity and f"{record.severity} severity",
        *filter(_is_plain_anchor, record.about),
    ]
    if record.method == "asserted":
        facts += [a.replace(":", ": ", 1) for a in record.about if a.startswith("command:")]
    facts = [one_line(fact) for fact in facts if fact]
    item = f"- {text} ({', '.join(facts)})" if facts else f"- {text}"
    # In a skill, the client runs what is in !`...`, and in a fence that opens with ```!.
    return item.replace("!`", "! `").replace("```!", "``` !")
