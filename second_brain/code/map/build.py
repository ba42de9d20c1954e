"""Bringing a map up to date. The result is always the same as that of a build from nothing.

A changed file is parsed again. While a file is resolved, each lookup that it makes in another file
is recorded as a question, and it is resolved again only if one of the answers has changed. So
editing a function's body costs one file, and renaming the function costs its callers too.
"""

import os
import sqlite3
from array import array
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from second_brain.code.map import database, jobs
from second_brain.code.map.jobs import EXISTS, PROVIDES, Parsed, question_id
from second_brain.code.map.sources import Source
from second_brain.code.parsing.facts import Table
from second_brain.progress import Progress
from second_brain.store.state import empty_log, transaction

if TYPE_CHECKING:
    from second_brain.code.map.pool import Pool

# Below this many files, starting processes takes longer than it saves.
POOL_FILES = 60
# Reading a file takes about this many times as long as resolving one.
READING_COST = 3
# With SQLite's usual cache, a large build writes the pages of its indexes again and again.
BUILD_CACHE_KB, USUAL_CACHE_KB = 16_000, 2000


def _unpack_table(blob: bytes | None) -> Table:
    table: Table = database.unpack(blob) if blob else {}
    return table


class Build:
    def __init__(self, db: sqlite3.Connection, path: Path, root: Path, progress: Progress) -> None:
        self.db, self.path, self.root, self.progress = db, path, root, progress
        self.changed: set[int] = set()  # The questions that now have another answer.
        self.files = 0  # How many files are new, changed or gone.
        self._pool: Pool | None = None
        self._is_first = not db.execute("SELECT 1 FROM questions").fetchone()

    def run(self, found: dict[str, Source], stale: list[str], gone: list[str]) -> int:
        try:
            # One transaction: if it is lost, so is everything that depends on it.
            with transaction(self.db):
                self._read(found, stale, gone)
                self._mark_unresolved()
                if self.files:
                    database.put(self.db, database.BUILD, os.urandom(8))
            self._resolve()
        finally:
            if self._pool:
                self._pool.close()
                empty_log(self.db)
                self.db.execute(f"PRAGMA cache_size = -{USUAL_CACHE_KB}")
        return self.files

    def _pool_for(self, count: int) -> "Pool | None":
        if count < POOL_FILES:
            return None
        from second_brain.code.map import pool  # `multiprocessing` is slow to import.

        if not self._pool and pool.cores() > 1:
            self._pool = pool.Pool()
            self.db.execute(f"PRAGMA cache_size = -{BUILD_CACHE_KB}")
        return self._pool

    def _read(self, found: dict[str, Source], stale: list[str], gone: list[str]) -> None:
        hashes = database.hashes(self.db)
        if gone or not hashes.keys() >= set(stale):
            there = jobs.with_folders(hashes) ^ jobs.with_folders(found)
            self.changed |= {question_id(EXISTS, path) for path in there}
        for path in gone:
            self._replace(Parsed(path, ""), None)
        for path in (path for path in stale if found[path].left_out):
            self._replace(Parsed(path, "", found[path].left_out), found[path])
        wanted = [(path, hashes.get(path, "")) for path in stale if not found[path].left_out]
        job, pool = partial(jobs.read_files, self.root), self._pool_for(len(wanted))
        results = pool.map(job, wanted) if pool else (job([each])[0] for each in wanted)
        for done, parsed in enumerate(results, 1):
            if parsed.hash and parsed.hash == hashes.get(parsed.path):
                query = "UPDATE files SET stamp = ? WHERE path = ?"
                self.db.execute(query, [found[parsed.path].stamp, parsed.path])
            else:
                self._replace(parsed, found[parsed.path])
            self.progress(done, 2 * len(wanted))

    def _replace(self, new: Parsed, source: Source | None) -> None:
        """Store a file anew, or remove it if `source` is None, and record the changed answers."""
        db, self.files = self.db, self.files + 1
        row = db.execute("SELECT id FROM files WHERE path = ?", [new.path]).fetchone()
        old_scopes, old_keys = self._remove(row[0]) if row else (None, set())
        if not self._is_first:
            old, now = _unpack_table(old_scopes), _unpack_table(new.scopes)
            differing = (key for key in {*old, *now} if old.get(key) != now.get(key))
            self.changed |= {question_id(new.path, key) for key in differing}
            self.changed |= {question_id(PROVIDES, key) for key in old_keys ^ set(new.provides)}
        if not source:
            return
        facts = [new.path, source.language, source.stamp, new.hash, new.left_out, new.has_errors]
        file = db.execute(
            "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [row and row[0], *facts, new.lines, new.words, not new.uses],
        ).lastrowid
        if new.scopes:
            blobs = [new.scopes, new.uses, database.pack(new.tokens)]
            db.execute("INSERT INTO facts VALUES (?, ?, ?, ?)", [file, *blobs])
            db.execute("INSERT INTO words (rowid, tokens) VALUES (?, ?)", [file, new.tokens])
            db.executemany(f"INSERT INTO symbols VALUES ({file}{', ?' * 9})", new.symbols)
            db.executemany(f"INSERT INTO provides VALUES (?, {file})", zip(new.provides))

    def _remove(self, file: int) -> tuple[bytes | None, set[str]]:
        """Remove a file, and return its scopes and the package names that it provided."""
        db = self.db
        old = db.execute("SELECT scopes, tokens FROM facts WHERE file = ?", [file]).fetchone()
        keys = {row[0] for row in db.execute("SELECT key FROM provides WHERE file = ?", [file])}
        if old:
            query = "INSERT INTO words (words, rowid, tokens) VALUES ('delete', ?, ?)"
            db.execute(query, [file, database.unpack(old[1])])
        for table in ("facts", "questions", "provides", "symbols", "edges", "links"):
            db.execute(f"DELETE FROM {table} WHERE file = ?", [file])
        db.execute("DELETE FROM files WHERE id = ?", [file])
        return old and old[0], keys

    def _mark_unresolved(self) -> None:
        """Mark as unresolved the files that asked a question whose answer has changed."""
        asked = self.db.execute("SELECT file, asked FROM questions") if self.changed else ()
        files = [(file,) for file, blob in asked if not self.changed.isdisjoint(array("I", blob))]
        self.db.executemany("UPDATE files SET is_resolved = 0 WHERE id = ?", files)

    def _resolve(self) -> None:
        db = self.db
        query = "SELECT path FROM files WHERE NOT is_resolved ORDER BY path"
        if not (paths := [row[0] for row in db.execute(query)]):
            return
        stored = jobs.StoredWorld(db)
        pool = self._pool_for(len(paths) if self._pool else len(paths) // READING_COST)
        results: Iterable[jobs.Resolved] = (stored.resolve([path])[0] for path in paths)
        if pool:
            results = pool.map(partial(jobs.resolve_files, self.path), paths)
        with transaction(db):
            for done, (file, found, asked) in enumerate(results, 1):
                for table in ("edges", "links"):
                    db.execute(f"DELETE FROM {table} WHERE file = ?", [file])
                db.executemany(f"INSERT INTO edges VALUES ({file}, ?, ?, ?, ?)", found.rows)
                links = [(stored.ids[to], *rest) for to, *rest in found.links if to in stored.ids]
                db.executemany(f"INSERT INTO links VALUES ({file}, ?, ?, ?)", links)
                db.execute("REPLACE INTO questions VALUES (?, ?)", [file, asked])
                db.execute("UPDATE files SET is_resolved = 1 WHERE id = ?", [file])
                self.progress(len(paths) + done, 2 * len(paths))
