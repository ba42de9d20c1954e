"""The index: documents, their passages, and FTS5 over those. All of it can be rebuilt."""

import json
import os
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from second_brain.records import Record
from second_brain.redact import redact
from second_brain.search.terms import terms
from second_brain.store.state import connect, run_script, transaction, version
from second_brain.text import digest, essence

# Raise it when the tables, the terms or the chunks change. An index of another format is rebuilt.
FORMAT = 1
SCHEMA = """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE sources (
        source TEXT PRIMARY KEY, stamp TEXT NOT NULL, problem TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE documents (
        document INTEGER PRIMARY KEY, source TEXT NOT NULL, id TEXT NOT NULL, path TEXT NOT NULL,
        title TEXT NOT NULL, kind TEXT NOT NULL, project TEXT NOT NULL, status TEXT NOT NULL,
        method TEXT NOT NULL, time REAL NOT NULL, essence TEXT NOT NULL);
    CREATE INDEX documents_by_source ON documents (source);
    CREATE INDEX documents_by_essence ON documents (essence);
    CREATE TABLE chunks (
        chunk INTEGER PRIMARY KEY AUTOINCREMENT, document INTEGER NOT NULL, hash TEXT NOT NULL,
        heading TEXT NOT NULL, text TEXT NOT NULL);
    CREATE INDEX chunks_by_document ON chunks (document);
    CREATE INDEX chunks_by_hash ON chunks (hash);
    CREATE VIRTUAL TABLE keywords USING fts5 (
        head, body, tokenize = "porter unicode61 remove_diacritics 2 tokenchars '_'");
    CREATE TABLE vectors (
        vector INTEGER PRIMARY KEY AUTOINCREMENT, hash TEXT NOT NULL, model TEXT NOT NULL,
        data BLOB NOT NULL, UNIQUE (hash, model))
"""
HEAD_WEIGHT = 2.0


class Entry(NamedTuple):
    """A record as it is handed to the index."""

    record: Record
    path: str
    time: float


class Passage(NamedTuple):
    """One chunk, and what is known of its document."""

    chunk: int
    hash: str
    heading: str
    text: str
    source: str
    id: str
    path: str
    title: str
    kind: str
    project: str
    status: str
    method: str
    time: float


class Scope(NamedTuple):
    projects: tuple[str, ...] | None  # None means every project.
    statuses: tuple[str, ...]

    @property
    def values(self) -> dict[str, str | None]:
        projects = None if self.projects is None else json.dumps(self.projects)
        return {"projects": projects, "statuses": json.dumps(self.statuses)}


IN_SCOPE = """status IN (SELECT value FROM json_each(:statuses))
    AND (:projects IS NULL OR project IN (SELECT value FROM json_each(:projects)))"""


class Index:
    def __init__(self, path: Path, wait: float) -> None:
        self.name, self.db = path.stem, connect(path, wait)
        try:
            self.db.execute("PRAGMA synchronous = NORMAL")
            if version(self.db) != FORMAT:
                self._create()
        except BaseException:
            self.db.close()
            raise

    def _create(self) -> None:
        with transaction(self.db):
            if version(self.db) == 0:
                run_script(self.db, SCHEMA)
                self.set("build", os.urandom(8).hex())
                self.db.execute(f"PRAGMA user_version = {FORMAT}")
            elif version(self.db) != FORMAT:
                raise sqlite3.DatabaseError("the index has another format")

    def get(self, key: str) -> str:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
        return str(row[0]) if row else ""

    def set(self, key: str, value: str) -> None:
        if self.get(key) != value:
            self.db.execute("REPLACE INTO meta VALUES (?, ?)", [key, value])

    def stamps(self, sources: Iterable[str] | None = None) -> dict[str, str]:
        if sources is None:
            return dict(self.db.execute("SELECT source, stamp FROM sources"))
        query = "SELECT source, stamp FROM sources WHERE source IN (SELECT value FROM json_each(?))"
        return dict(self.db.execute(query, [json.dumps(list(sources))]))

    def problems(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT source, problem FROM sources WHERE problem != ''"))

    def put(self, source: str, stamp: str, entries: Sequence[Entry], problem: str = "") -> None:
        with transaction(self.db):
            self.remove(source)
            self.db.execute("INSERT INTO sources VALUES (?, ?, ?)", [source, stamp, problem])
            for entry in entries:
                self._insert(source, entry)

    def _insert(self, source: str, entry: Entry) -> None:
        from second_brain.search import chunks

        # A person's own notes may hold secrets. Those stay in the file, and go nowhere from here.
        record = entry.record._replace(text=redact(entry.record.text))
        title = redact(record.label)
        facts = (record.kind, record.project, record.status, record.method, entry.time)
        document = self.db.execute(
            "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [source, record.id, entry.path, title, *facts, fingerprint(record.text)],
        ).lastrowid
        for heading, text in chunks.split(record.text):
            chunk = self.db.execute(
                "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?)",
                [document, digest(to_embed(title, heading, text)), heading, text],
            ).lastrowid
            head = " ".join([title, heading if heading != title else "", *record.about])
            self.db.execute(
                "INSERT INTO keywords (rowid, head, body) VALUES (?, ?, ?)",
                [chunk, " ".join(terms(head)), " ".join(terms(text))],
            )

    def remove(self, source: str) -> None:
        documents = "SELECT document FROM documents WHERE source = ?"
        chunks = f"SELECT chunk FROM chunks WHERE document IN ({documents})"
        with transaction(self.db):
            self.db.execute(f"DELETE FROM keywords WHERE rowid IN ({chunks})", [source])
            self.db.execute(f"DELETE FROM chunks WHERE document IN ({documents})", [source])
            self.db.execute("DELETE FROM documents WHERE source = ?", [source])
            self.db.execute("DELETE FROM sources WHERE source = ?", [source])

    def same_text(self, text: str, scope: Scope) -> list[sqlite3.Row]:
        query = f"SELECT * FROM documents WHERE essence = :essence AND {IN_SCOPE}"
        return self.db.execute(query, {"essence": fingerprint(text), **scope.values}).fetchall()

    def size(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM chunks").fetchone()[0])

    def frequency(self, term: str, at_most: int) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM keywords WHERE keywords MATCH ? LIMIT ?)"
        return int(self.db.execute(query, [_quote(term), at_most]).fetchone()[0])

    def bm25(self, wanted: Iterable[str], scope: Scope, limit: int) -> dict[int, float]:
        query = f"""
            SELECT chunk, -bm25(keywords, {HEAD_WEIGHT}, 1.0) AS score
            FROM keywords CROSS JOIN chunks ON chunk = keywords.rowid
            CROSS JOIN documents USING (document)
            WHERE keywords MATCH :match AND {IN_SCOPE} ORDER BY score DESC LIMIT :limit"""
        match = " OR ".join(map(_quote, wanted))
        values = {"match": match, "limit": limit, **scope.values}
        return dict(self.db.execute(query, values)) if match else {}

    def has(self, chunk: int, term: str) -> bool:
        query = "SELECT 1 FROM keywords WHERE keywords MATCH ? AND rowid = ?"
        return self.db.execute(query, [_quote(term), chunk]).fetchone() is not None

    def passages(self, chunks: Iterable[int], scope: Scope) -> Mapping[int, Passage]:
        query = f"""
            SELECT {", ".join(Passage._fields)} FROM chunks CROSS JOIN documents USING (document)
            WHERE chunk IN (SELECT value FROM json_each(:chunks)) AND {IN_SCOPE}"""
        rows = self.db.execute(query, {"chunks": json.dumps(list(chunks)), **scope.values})
        return {row[0]: Passage(*row) for row in rows}


def to_embed(title: str, heading: str, text: str) -> str:
    """What a passage's vector is made from. A title that only repeats the text is left out."""
    head = [part for part in dict.fromkeys([title, heading]) if part.rstrip("…") not in text[:100]]
    return "\n".join([*head, text])


def fingerprint(text: str) -> str:
    return digest(essence(text))


def is_damage(error: sqlite3.Error) -> bool:
    """Whether rebuilding would help. It would not with a busy database or a full disk."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def discard(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _quote(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
