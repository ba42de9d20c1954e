"""The two slow steps for one file, parsing and resolving. Either can run in another process."""

import sqlite3
import zlib
from array import array
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from second_brain.code.languages.table import MANIFEST, PARSED_LANGUAGES, language_of, load_language
from second_brain.code.map import database, edges, sources, words
from second_brain.code.parsing import manifests, syntax
from second_brain.code.parsing.facts import Facts, Table, key_of
from second_brain.code.parsing.reader import Reader
from second_brain.code.parsing.resolver import Resolver
from second_brain.text import decode, digest

TABLES_IN_MEMORY = 250
# These replace the path in a lookup that is about the whole repository.
EXISTS, PROVIDES = "\0exists", "\0provides"


class Parsed(NamedTuple):
    path: str
    hash: str
    left_out: str = ""
    has_errors: bool = False
    lines: int = 0
    words: int = 0
    scopes: bytes | None = None
    uses: bytes | None = None
    tokens: str = ""
    symbols: tuple[tuple[Any, ...], ...] = ()
    provides: tuple[str, ...] = ()


class Resolved(NamedTuple):
    file: int
    edges: edges.Edges
    asked: bytes


def read_files(root: Path, wanted: list[tuple[str, str]]) -> list[Parsed]:
    """Parse files. Each path comes with its stored hash, and is not parsed if that still holds."""
    found = []
    for path, known in wanted:
        try:
            data = (root / path).read_bytes()
        except OSError:
            found.append(Parsed(path, "", "unreadable"))
            continue
        found.append(Parsed(path, known) if digest(data) == known else parse(path, data))
    return found


def parse(path: str, data: bytes) -> Parsed:
    name, text = language_of(path), decode(data)
    lines = text.count("\n")
    if text and not text.endswith("\n"):
        lines += 1
    parsed = Parsed(path, digest(data), lines=lines)
    if name == MANIFEST:
        facts = manifests.read(path, text)
    elif reason := sources.reason_to_skip(path, text):
        return parsed._replace(left_out=reason)
    else:
        facts = _read_facts(name, path, text)
        names = [symbol.qualified.rpartition(".")[2] for symbol in facts.symbols]
        tokens, length = words.tokens(path, text, names)
        symbols = tuple(
            (number, key_of(path, symbol.qualified), names[number], *symbol)
            for number, symbol in enumerate(facts.symbols)
        )
        parsed = parsed._replace(tokens=tokens, words=length, symbols=symbols)
    return parsed._replace(
        has_errors=facts.has_errors,
        scopes=database.pack(facts.table),
        uses=database.pack(facts.uses) if facts.uses else None,
        provides=tuple(facts.provides),
    )


def _read_facts(name: str, path: str, text: str) -> Facts:
    if name not in PARSED_LANGUAGES:
        return Facts({}, [], [], [])
    reader = Reader(load_language(name), path)
    try:
        return reader.read(text.encode(errors="replace"))
    except syntax.UNREADABLE:
        return Facts({}, [], [], [], has_errors=True)
    finally:
        reader.release()


def question_id(path: str, key: str) -> int:
    """Hash a lookup. A collision only makes a file be resolved once too often."""
    return zlib.crc32(f"{path}\0{key}".encode(errors="replace"))


def with_folders(paths: Iterable[str]) -> set[str]:
    """Return the paths, and every folder above them with a final slash."""
    found = set(paths)
    for path in list(found):
        while (path := path.rpartition("/")[0]) and f"{path}/" not in found:
            found.add(f"{path}/")
    return found


class StoredWorld:
    """The map's files as the resolver sees them. It records the lookups that the resolver makes."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.ids: dict[str, int] = dict(db.execute("SELECT path, id FROM files"))
        self.present = with_folders(self.ids)
        self.asked: set[tuple[str, str]] = set()
        self._table = lru_cache(TABLES_IN_MEMORY)(self._load)
        self._providers: dict[str, list[str]] = {}

    def _load(self, path: str) -> Table:
        query = "SELECT scopes FROM facts WHERE file = ?"
        row = self.db.execute(query, [self.ids.get(path)]).fetchone()
        table: Table = database.unpack(row[0]) if row else {}
        return table

    def get(self, path: str, scope: str, name: str) -> tuple[Any, ...] | None:
        self.asked.add((path, key := f"{scope} {name}"))
        return self._table(path).get(key)

    def has(self, path: str) -> bool:
        self.asked.add((EXISTS, path))
        return path in self.present

    def providers(self, key: str) -> list[str]:
        self.asked.add((PROVIDES, key))
        if key not in self._providers:
            query = "SELECT path FROM provides JOIN files ON id = file WHERE key = ? ORDER BY path"
            self._providers[key] = [row[0] for row in self.db.execute(query, [key])]
        return self._providers[key]

    def resolve(self, paths: list[str]) -> list[Resolved]:
        return [self._resolve(path) for path in paths]

    def _resolve(self, path: str) -> Resolved:
        file, self.asked = self.ids[path], set()
        uses = self.db.execute("SELECT uses FROM facts WHERE file = ?", [file]).fetchone()[0]
        resolver = Resolver(self, load_language(language_of(path)), path)
        try:
            found = edges.find(resolver, database.unpack(uses))
        except RecursionError:  # A chain of hundreds of base classes causes this.
            found = edges.Edges([], [])
        asked = sorted({question_id(*each) for each in self.asked if each[0] != path})
        return Resolved(file, found, array("I", asked).tobytes())


@lru_cache(1)
def _open_stored_world(path: Path) -> StoredWorld:
    return StoredWorld(sqlite3.connect(path))


def resolve_files(path: Path, paths: list[str]) -> list[Resolved]:
    """Resolve files in a process of the pool, which lives for one update."""
    return _open_stored_world(path).resolve(paths)
