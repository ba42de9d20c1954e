"""The SQLite file of one checkout's map. It is a cache, and is rebuilt if anything is wrong."""

import marshal
import os
import sqlite3
import zlib
from pathlib import Path
from typing import Any

from second_brain import __version__
from second_brain.store.caches import delete_database, open_cache
from second_brain.store.connection import is_on_network

# A release may read code differently, so each release rebuilds the maps.
REVISION = 1  # Raise it when the stored facts change between releases.
FORMAT = zlib.crc32(f"{__version__} {REVISION} {marshal.version}".encode()) >> 1
BRIEF = ".brief"  # The ending of the file beside a map that holds a session's brief.
# Keys of the `meta` table.
BUILD = "build"  # Changes whenever a file's content does.
HEAD = "head"  # The commit that the history was read at.
EXCLUDED = "excluded"  # How many files `code_exclude` leaves out.
BY_GIT = "by git"  # Whether git listed the files. It is written last, so a finished map has it.
SCHEMA = """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value);
    CREATE TABLE files (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, language TEXT NOT NULL,
        stamp TEXT NOT NULL, hash TEXT NOT NULL, left_out TEXT NOT NULL,
        has_errors INTEGER NOT NULL, lines INTEGER NOT NULL, words INTEGER NOT NULL,
        is_resolved INTEGER NOT NULL);
    CREATE TABLE facts (file INTEGER PRIMARY KEY, scopes BLOB, uses BLOB, tokens BLOB);
    CREATE TABLE questions (file INTEGER PRIMARY KEY, asked BLOB NOT NULL);
    CREATE TABLE provides (key TEXT, file INTEGER, PRIMARY KEY (key, file)) WITHOUT ROWID;
    CREATE INDEX provides_by_file ON provides (file);
    CREATE TABLE symbols (
        file INTEGER, number INTEGER, key INTEGER, name TEXT COLLATE NOCASE, qualified TEXT,
        kind TEXT, line INTEGER, end_line INTEGER, start INTEGER, head_end INTEGER,
        PRIMARY KEY (file, number)) WITHOUT ROWID;
    CREATE INDEX symbols_by_name ON symbols (name);
    CREATE INDEX symbols_by_key ON symbols (key);
    CREATE TABLE edges (
        file INTEGER, target INTEGER, how INTEGER, line INTEGER, user INTEGER,
        PRIMARY KEY (file, target, how, line, user)) WITHOUT ROWID;
    CREATE INDEX edges_by_target ON edges (target);
    CREATE TABLE links (
        file INTEGER, target INTEGER, imports INTEGER, uses INTEGER,
        PRIMARY KEY (file, target)) WITHOUT ROWID;
    CREATE INDEX links_by_target ON links (target);
    CREATE TABLE commits (id TEXT PRIMARY KEY, facts BLOB NOT NULL);
    CREATE VIRTUAL TABLE words USING fts5 (
        tokens, content = '', detail = none, columnsize = 0, tokenize = "ascii tokenchars '_'");
    CREATE VIRTUAL TABLE postings USING fts5vocab (words, instance)
"""


def path_for(home: Path, root: Path) -> Path:
    """Return a map's file. It is named for the checkout's folder, so each worktree has its own."""
    name = os.fsencode(root)
    return home / "cache" / "code" / f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}.db"


def open_map(path: Path, root: Path, wait: float) -> sqlite3.Connection:
    """Raises `caches.Outdated` for a map that another release made."""
    return open_cache(path, wait, SCHEMA, FORMAT, lambda db: put(db, "root", os.fsencode(root)))


def open_read_only(path: Path, wait: float) -> sqlite3.Connection:
    """Open a map in a read transaction, so that every question sees the same state of it."""
    # Even read-only, SQLite would create a log beside a map that nobody has open.
    is_in_use = path.with_suffix(".db-wal").exists() or is_on_network(path)
    address = f"{path.absolute().as_uri()}?mode=ro&immutable={int(not is_in_use)}"
    db = sqlite3.connect(address, timeout=wait, uri=True)
    db.execute("BEGIN")
    return db


def discard(path: Path) -> None:
    delete_database(path)
    path.with_suffix(BRIEF).unlink(missing_ok=True)


def get(db: sqlite3.Connection, key: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
    return row[0] if row else None


def put(db: sqlite3.Connection, key: str, value: object) -> None:
    if get(db, key) != value:
        db.execute("REPLACE INTO meta VALUES (?, ?)", [key, value])


def load(db: sqlite3.Connection, key: str) -> Any:
    """Return what `save` was given, or None."""
    return unpack(blob) if (blob := get(db, key)) else None


def save(db: sqlite3.Connection, key: str, value: object) -> None:
    """Store a value that is made of built-in types in the `meta` table."""
    put(db, key, pack(value))


def hashes(db: sqlite3.Connection) -> dict[str, str]:
    """Return the hash of each file's content, by path."""
    return dict(db.execute("SELECT path, hash FROM files"))


def pack(value: Any) -> bytes:
    return zlib.compress(marshal.dumps(value), 1)


def unpack(blob: bytes) -> Any:
    try:
        return marshal.loads(zlib.decompress(blob))
    except zlib.error as error:
        raise sqlite3.DatabaseError(f"the map is damaged ({error})") from None
