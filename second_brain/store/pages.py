"""A wiki page's text, to and from the record model."""

import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from second_brain.errors import Problem
from second_brain.records import CANDIDATES, KINDS, LISTS, METHODS, STATUSES, Record
from second_brain.store import header, relations
from second_brain.text import clean, decode, one_line, slug

MAX_BYTES = 5_000_000
# Found by line, not by a Markdown parser: an unclosed fence above must not make them trusted.
CANDIDATE_SECTION = re.compile(
    rf"^#{{1,6}}[ \t]+{re.escape(CANDIDATES)}[ \t]*$\n?((?:(?!#{{1,2}}[ \t]).*\n?)*)",
    re.MULTILINE | re.IGNORECASE,
)
TEXT_FIELDS: tuple[str, ...] = (
    "project",
    "valid_from",
    "valid_to",
    "source",
    "quote",
    "superseded_by",
)
TEXT_FIELDS += ("severity", "commit", "branch")


class Page(NamedTuple):
    record: Record
    candidates: str  # Unreviewed additions, kept apart from the record's text.
    problem: str


def read(wiki: Path, path: str) -> Page:
    file = wiki / path
    try:
        if file.stat().st_size > MAX_BYTES:
            raise Problem(f"{path} is larger than {MAX_BYTES // 10**6} MB; split it.")
        text = decode(file.read_bytes())
    except OSError as error:
        raise Problem(f"{path} cannot be read ({error.strerror}); check its rights.") from None
    if "\0" in text[:4096]:
        raise Problem(f"{path} is not text; save it as UTF-8, or move it out of the wiki.")
    return parse(path, text)


def parse(path: str, text: str) -> Page:
    source, body = header.split(clean(text))
    try:
        fields, problem = header.load(source or ""), ""
    except header.BadHeader as error:
        fields, problem = header.salvage(source or ""), str(error)
    candidates = "".join(CANDIDATE_SECTION.findall(body)).strip()
    body = CANDIDATE_SECTION.sub("", body).strip("\n")
    plain: dict[str, Any] = {name: _text(fields, name) for name in TEXT_FIELDS}
    plain |= {name: _texts(fields, name) for name in LISTS}
    method = _text(fields, "method").lower()
    record = Record(
        text=body,
        id=path[:-3],
        title=_text(fields, "title") or _first_heading(body) or PurePosixPath(path).stem,
        kind=_one_of(fields, "kind", KINDS),
        status=_one_of(fields, "status", STATUSES),
        vouched=_text(fields, "vouched") == "true",
        # A page that says nothing of its method was written by hand.
        method=method if method in METHODS else "asserted",
        **plain,
    )
    if record.superseded_by and "status" not in fields:
        record = record._replace(status="superseded")
    # People write a project as they know it: "My Café", or "[[My Café]]".
    record = record._replace(project=slug(record.project, 200) or record.project)
    return Page(record, candidates, problem)


def render(record: Record) -> str:
    fields = {
        "title": record.label,
        "kind": record.kind,
        "status": record.status,
        "method": record.method,
        "vouched": record.vouched,
        "about": list(record.about),
        "tags": list(record.tags),
        **{name: one_line(getattr(record, name)) for name in TEXT_FIELDS},
        "seen": list(record.seen),
    }
    filled = {name: value for name, value in fields.items() if value}
    return f"---\n{header.dump(filled)}---\n\n{record.text.strip()}\n"


def append(text: str, addition: Record) -> str:
    """Add one list item: to the page itself if a person stands behind it, else to candidates."""
    text = text if text.endswith("\n") or not text else text + "\n"
    item = f"- {one_line(addition.text)}"
    section = CANDIDATE_SECTION.search(text)
    if addition.method == "asserted":
        own = section.start() if section else len(text)
        for relation in relations.find(addition.text):
            if relation.valid_to and (closed := relations.close(text[:own], relation)):
                return closed + text[own:]
        gap = "" if text[:own].rstrip("\n").rpartition("\n")[2].startswith("- ") else "\n"
        return f"{text[:own]}{gap}{item}\n{text[own:]}"
    item += f" ({one_line(addition.source)})\n"
    if not section:
        return f"{text}\n## {CANDIDATES}\n\n{item}"
    at = section.start() + len(section[0].rstrip("\n")) + 1
    return text[:at] + item + text[at:]


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    while isinstance(value, list) and value:  # A list from Obsidian, or a bare [[link]].
        value = value[0]
    text = one_line(clean(value)) if isinstance(value, str) else ""
    return "" if text in ("null", "~") else text


def _texts(fields: dict[str, Any], name: str) -> tuple[str, ...]:
    value = fields.get(name, [])
    return tuple(
        v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str) and v
    )


def _one_of(fields: dict[str, Any], name: str, options: tuple[str, ...]) -> str:
    value = _text(fields, name).lower()
    return value if value in options else options[0]


def _first_heading(body: str) -> str:
    match = re.match(r"\s*# +(.{1,300})", body)
    return one_line(re.sub(r"<[^<>]*>|\\(?=\W)", "", match[1])) if match else ""
