"""Removing one string from text, files and the state database, in every form that we write it."""

import json
import re
import sqlite3
from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

from second_brain.records import CANDIDATES, METHODS, STATUSES
from second_brain.store import rewriting
from second_brain.store.state import transaction
from second_brain.text import slug

MARK = "purged"
LEAST_PREFIX = 8
CUT_NAME = 30  # A shorter file name was not cut short.
MARKS = re.compile(
    rf"(?m)^(method: (?:{'|'.join(METHODS)})|status: (?:{'|'.join(STATUSES)})"
    rf"|## {re.escape(CANDIDATES)}|project: [\w-]+-[0-9a-f]{{8}}|-{{3,}}(?![^\r\n]))"
)
# These name a page, and change only when that is renamed.
IDS = {"path", "record", "target", "superseded_by"}
# Columns that hold our own keywords, or that other rows refer to. A purge of "pending" must not
# break the store.
STRUCTURE = set(
    """id project status actor root session context how method outcome transcript wiki key call task
    model purpose agent action kind speaker time tool expected section valid_from pattern via
    outside parent left_project stamp first_commit remote""".split()
)
TEXT_ANYWAY = {("sent", "key"), ("attempts", "task")}


def _mention(page: str) -> re.Pattern[str]:
    """A page's id, or its name in a link. Anywhere else, a bare name is an ordinary word."""
    whole, name = re.escape(page), re.escape(page.rpartition("/")[2])
    linked = rf"(?:(?<=\[\[)|(?<=superseded_by: ))(?:{whole}|{name})(?=\.md|[\]|#\r\n])"
    anywhere = [rf"(?<![\w/-]){whole}(?![\w/-])"] * ("/" in page)
    return re.compile("|".join([linked, *anywhere]), re.IGNORECASE)


def _letter(letter: str) -> str:
    """YAML doubles a quote, and an accent may be written apart from its letter."""
    if (apart := normalize("NFD", letter)) != letter:
        return f"(?:{letter}|{re.escape(apart)})"
    return "''?" if letter == "'" else re.escape(letter)


class Eraser:
    def __init__(self, needle: str, renamed: Mapping[str, str] | None = None) -> None:
        words = normalize("NFC", needle).split()
        # In JSON, such as a canvas, a line break is an escape.
        whole = r"(?:\s|\\[nrt])+".join("".join(map(_letter, word)) for word in words)
        line, name = " ".join(words), slug(needle, 10_000)
        # Titles, summaries and file names are cut short, and may end in the string's first part.
        starts = [
            re.escape(line[:n]) + "(?=…)" for n in range(min(len(line), 200), LEAST_PREFIX - 1, -1)
        ]
        # YAML, JSON and Python's repr escape some characters.
        forms = [json.dumps(line, ensure_ascii=each)[1:-1] for each in (True, False)]
        escaped = [re.escape(form) for form in dict.fromkeys([*forms, repr(line)[1:-1]])]
        self._text = re.compile("|".join([*escaped, whole, *starts]), re.IGNORECASE)
        slugs = [re.escape(name)] if len(name) > 3 else []
        ends = [
            re.escape(name[:n]) + r"(?=(?:-\d+)?$)"
            for n in range(min(len(name), 60), LEAST_PREFIX - 1, -1)
        ]
        bounded = [rf"(?<![^\W_]){each}(?![^\W_])" for each in slugs]
        self._name = re.compile("|".join([whole, *bounded]), re.IGNORECASE)
        self._derived_name = re.compile("|".join([whole, *slugs]), re.IGNORECASE)
        self._cut_name = re.compile("|".join([whole, *slugs, *ends]), re.IGNORECASE)
        self.renamed = renamed or {}  # Ids of pages, old to new.

    def is_in(self, data: bytes | None) -> bool:
        return data is not None and self.file(data) != data

    def name(self, name: str, *, holds_it: bool) -> str:
        """A page's name without the string. A mere likeness counts only if the page holds it."""
        if not holds_it:
            return self._name.sub(MARK, name)
        return (self._cut_name if len(name) >= CUT_NAME else self._derived_name).sub(MARK, name)

    def id(self, value: str) -> str:
        """A value that is one page's id or path, and nothing else."""
        stem = value[:-3] if value.lower().endswith(".md") else value
        return self.renamed.get(value) or self.renamed.get(stem, stem) + value[len(stem) :]

    def text(self, text: str, mark: str = MARK) -> str:
        for old, new in self.renamed.items():
            if old.rpartition("/")[2].lower() in text.lower():
                shown = new if mark == MARK else mark
                text = _mention(old).sub(shown.replace("\\", r"\\"), text)
        return self._text.sub(mark, text)

    def file(self, data: bytes) -> bytes:
        def erased(text: str) -> str:
            # Without its marks, an unreviewed page would pass for one that was written by hand.
            pieces = MARKS.split(text)
            return "".join(piece if n % 2 else self.text(piece) for n, piece in enumerate(pieces))

        return rewriting.encoded(data, erased)

    def json(self, source: str, mark: str = MARK, *, is_free: bool = False) -> str:
        """With `is_free`, any key may hold somebody's text."""

        def field(key: str, item: Any) -> Any:
            if is_free:
                return walk(item)
            if isinstance(item, str) and key in IDS:
                return self.id(item)
            return item if key in STRUCTURE else walk(item)

        def walk(item: Any) -> Any:
            if isinstance(item, dict):
                return {key: field(key, each) for key, each in item.items()}
            if isinstance(item, list):
                return list(map(walk, item))
            return self.text(item, mark) if isinstance(item, str) else item

        try:
            value = json.loads(source)
        except ValueError:
            return self.text(source, mark)
        return (
            source if (erased := walk(value)) == value else json.dumps(erased, ensure_ascii=False)
        )

    def values(self, data: bytes) -> bytes:
        """A JSON file whose keys are ours, and must outlast a purge of one of them."""
        return rewriting.encoded(data, lambda source: self.json(source, is_free=True))

    def archive(self, data: bytes) -> bytes:
        """Each line keeps its length, because the queue's cursors are offsets into the file."""
        lines = []
        for line in data.split(b"\n"):
            text = line.decode(errors="replace")
            erased = self.json(text, "#").encode()
            lines.append(line if erased == text.encode() else erased.ljust(len(line)))
        return b"\n".join(lines)

    def database(self, db: sqlite3.Connection, *, dry_run: bool) -> int:
        """Returns the number of values that hold the string."""
        found = 0
        tables = db.execute(
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        )
        with transaction(db):
            for (table,) in tables.fetchall():
                columns = db.execute(f"PRAGMA table_info({table})").fetchall()
                for column in (c["name"] for c in columns if c["type"] in ("TEXT", "BLOB")):
                    if column not in STRUCTURE or (table, column) in TEXT_ANYWAY:
                        found += self._column(db, table, column, dry_run)
        return found

    def _column(self, db: sqlite3.Connection, table: str, column: str, dry_run: bool) -> int:
        is_json = column in ("changes", "answer", "open_calls")

        def erase(value: str | bytes | None) -> str | bytes | None:
            if isinstance(value, bytes):
                return self.file(value)
            if column == "details":
                return value and self.json(value, is_free=True)
            way = self.json if is_json else self.id if column in IDS else self.text
            return value and way(value)

        db.create_function("erase", 1, erase)
        where = f"WHERE erase({column}) != {column}"
        if dry_run:
            return int(db.execute(f"SELECT count(*) FROM {table} {where}").fetchone()[0])
        return db.execute(
            f"UPDATE OR REPLACE {table} SET {column} = erase({column}) {where}"
        ).rowcount
