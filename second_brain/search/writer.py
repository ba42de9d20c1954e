"""Putting documents into an index, and taking them out. The caller holds a transaction."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from second_brain.records import Record, is_place
from second_brain.redact import redact
from second_brain.search import chunks, rule_commands
from second_brain.search.index import GAP, Index, fingerprint, to_embed
from second_brain.search.terms import terms
from second_brain.store.markdown import relations
from second_brain.text import digest

# Fields of a record that few records have. They are stored together, as JSON in the column `ties`.
DETAILS = ("about", "seen", "commit", "branch", "severity", "clean", "valid_to")
Entry = tuple[Record, str, float]  # A record, its path, and its time.


class Piece(NamedTuple):
    """A chunk as it is handed to the index."""

    heading: str
    text: str
    time: float
    turn: str = ""
    speaker: str = ""
    names: str = ""
    properties: str = ""
    headings: str = ""


class Labels(NamedTuple):
    """What is indexed of a page besides its record."""

    aliases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    # The header's summary and links. They are searched as if they began the text.
    properties: str = ""
    links: str = ""  # All of its text that may hold links, if that is more than the record's text.
    # A bare project name. It limits the page only while some project has that name.
    project: str = ""
    handle: str = ""


def put(
    index: Index,
    source: str,
    stamp: str,
    entries: Sequence[Entry],
    problem: str = "",
    labels: Labels | None = None,
) -> None:
    """Replace what the index has for `source`. The `labels` belong to the first entry."""
    remove(index, source)
    set_stamp(index, source, stamp, problem)
    handle = labels.handle if labels else ""
    for record, path, time in entries:
        # A person's own notes may hold secrets. Those stay in the file, and go nowhere from here.
        record = record._replace(
            text=redact(record.text),
            title=redact(record.label),
            about=tuple(map(redact, record.about)),
        )
        own, labels = labels or Labels(), None
        document = add_document(index, source, record, path, handle)
        pieces = [
            Piece(c.heading, c.text, time, headings=c.headings) for c in chunks.split(record.text)
        ]
        # Tags and aliases name the page as its title does. Once is enough for them to be found.
        named = redact(" ".join([*own.aliases, *own.tags]))
        first = pieces[0]._replace(names=named, properties=redact(own.properties))
        # A page of properties alone has nothing else to show.
        pieces[0] = first if first.text else first._replace(text=first.properties[:1000])
        extend(index, document, record, pieces)
        names = [("alias", redact(alias)) for alias in own.aliases]
        if own.project:
            names.append(("project", own.project))
        index.db.executemany("INSERT INTO names VALUES (?, ?, ?)", [(document, *n) for n in names])
        anchors = [(document, _anchor_key(anchor), anchor) for anchor in _anchors(record)]
        index.db.executemany("INSERT INTO anchors VALUES (?, ?, ?)", anchors)
        linking = record._replace(text=redact(own.links)) if own.links else record
        links = [(document, name, when) for name, when in relations.mentions(linking)]
        index.db.executemany("INSERT INTO links VALUES (?, ?, ?)", links)


def _anchors(record: Record) -> list[str]:
    warned = rule_commands.implied_by(record)
    return [*(each.rstrip("/") for each in record.about), *(f"command:{each}" for each in warned)]


def _anchor_key(anchor: str) -> str:
    if not is_place(anchor):
        return anchor.partition(":")[0] + ":"
    return "*" if "*" in anchor else anchor.partition("#")[0]


def set_stamp(index: Index, source: str, stamp: str, problem: str = "") -> None:
    index.db.execute("REPLACE INTO sources VALUES (?, ?, ?)", [source, stamp, problem])


def add_document(index: Index, source: str, record: Record, path: str, handle: str = "") -> int:
    facts = (record.title, record.kind, record.project, record.status, record.method)
    successor = relations.target_of(record.superseded_by)
    query = "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?)"
    details = {name: value for name in DETAILS if (value := getattr(record, name))}
    details |= {"handle": handle} if handle else {}
    row = [
        source,
        record.id,
        relations.names_of(record.id)[-1],
        path,
        *facts,
        successor,
        record.vouched,
        fingerprint(record.text),
        json.dumps(details, ensure_ascii=False) if details else "",
    ]
    return index.db.execute(query, row).lastrowid or 0


def extend(index: Index, document: int, record: Record, pieces: Iterable[Piece]) -> None:
    """Add passages at a document's end."""
    last = "SELECT max(-1, coalesce(max(position), -1)) FROM chunks WHERE document = ?"
    position = index.db.execute(last, [document]).fetchone()[0]
    added, length, vocabulary = 0, 0, Counter[str]()
    for heading, text, time, turn, speaker, names, properties, headings in pieces:
        head = " ".join([record.title, heading if heading != record.title else "", *record.about])
        words = chunks.searchable(text)
        columns = [terms(f"{head} {names}"), terms(f"{words} {properties}")]
        stored = [f" {GAP.join(column)} " for column in columns]
        # Tool output is most of a conversation's bulk. It is found by its words, and not embedded.
        is_tool = speaker == "tool"
        if not is_tool:
            position += 1
        key = "" if is_tool else digest(to_embed(record.title, heading, words))
        place = [document, -1 if is_tool else position, time, key, turn, speaker]
        size = sum(map(len, columns))
        chunk = index.db.execute(
            "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*place, "?" in text or speaker == "typed", size, *stored, heading, text, headings],
        ).lastrowid
        index.db.execute(
            "INSERT INTO keywords (rowid, head, body) VALUES (?, ?, ?)", [chunk, *stored]
        )
        added, length = added + 1, length + size
        vocabulary.update({*columns[0], *columns[1]})
    index.db.execute(
        "UPDATE documents SET length = length + ? WHERE document = ?", [length, document]
    )
    _update_totals(index, added, length, vocabulary)


def remove(index: Index, source: str) -> None:
    if not index.db.execute("DELETE FROM sources WHERE source = ?", [source]).rowcount:
        return
    its = "document IN (SELECT document FROM documents WHERE source = ?)"
    number, length, vocabulary = 0, 0, Counter[str]()
    for size, stored in index.db.execute(
        f"SELECT length, head || body FROM chunks WHERE {its}", [source]
    ):
        number, length = number + 1, length + size
        vocabulary.subtract(set(stored.split()))
    index.db.execute(
        f"""INSERT INTO keywords (keywords, rowid, head, body)
        SELECT 'delete', chunk, head, body FROM chunks WHERE {its}""",
        [source],
    )
    for table in ("chunks", "links", "names", "anchors", "documents"):
        index.db.execute(f"DELETE FROM {table} WHERE {its}", [source])
    _update_totals(index, -number, -length, vocabulary)


def _update_totals(index: Index, number: int, length: int, vocabulary: Counter[str]) -> None:
    upsert = "INSERT INTO vocabulary VALUES (?, ?) ON CONFLICT DO UPDATE"
    upsert += " SET chunks = chunks + excluded.chunks"
    index.db.executemany(upsert, vocabulary.items())
    if number < 0:
        gone = "DELETE FROM vocabulary WHERE term = ? AND chunks <= 0"
        index.db.executemany(gone, zip(vocabulary))
    query = """
        UPDATE totals SET changes = changes + 1, removals = removals + ?, chunks = chunks + ?,
        terms = terms + ?"""
    index.db.execute(query, [number < 0, number, length])
