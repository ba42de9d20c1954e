"""A cache of answers about a checkout that took git or a parser to work out.

Each answer is stored with a description of the files that it depends on, and is used for as long as
that description stays the same. If the database is busy or damaged, nothing is cached.
"""

import json
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from second_brain.project import own_git_dir
from second_brain.search.indexes.base import file_stamp
from second_brain.store.caches import delete_database, open_cache
from second_brain.store.state import release

FORMAT = 1
# Earlier releases made the same table, and gave the file no format number.
SCHEMA = "CREATE TABLE IF NOT EXISTS kept (key PRIMARY KEY, state, value)"
NO_ANSWER = ["", ""]  # As an `AnchorState`, this says that nothing has changed.


class CheckoutCache:
    def __init__(self, home: Path, root: Path) -> None:
        self.root, self.path = root, home / "cache" / "anchors.db"
        self.misses = 0  # How many answers had to be worked out.
        self.db: sqlite3.Connection | None = None
        try:
            self.db = open_cache(self.path, 0.2, SCHEMA, FORMAT)
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):
                delete_database(self.path)

    def close(self) -> None:
        if self.db:
            release(self.path, self.db)
        self.db = None

    def get(
        self, key: list[object], state: Callable[[Any], object], work: Callable[[], Any]
    ) -> Any:
        """The cached answer for `key`, or else the result of `work`.

        `state` is given an answer, and describes the files on which that answer depends.
        """
        for was, value in self._run(
            "SELECT state, value FROM kept WHERE key = ?", self._full_key(key)
        ):
            if was == json.dumps(state(value := json.loads(value))):
                return value
        self.misses += 1
        before, value = state(NO_ANSWER), work()
        # If a file was saved during the work, the answer may be about either version of it.
        if state(NO_ANSWER) == before:
            row = (self._full_key(key), json.dumps(state(value)), json.dumps(value))
            self._run("REPLACE INTO kept VALUES (?, ?, ?)", *row)
        return value

    def last(self, key: list[object]) -> Any:
        """The answer that was last stored for `key`, even if it is out of date."""
        rows = self._run("SELECT value FROM kept WHERE key = ?", self._full_key(key))
        return json.loads(rows[0][0]) if rows else NO_ANSWER

    def containing(self, text: str) -> list[tuple[list[Any], Any]]:
        """The keys and answers of this checkout where the answer's JSON contains `text`."""
        query = "SELECT key, value FROM kept WHERE key BETWEEN ? AND ? AND instr(value, ?)"
        rows = self._run(query, *self._key_range(), text)
        return [(json.loads(key)[1:], json.loads(value)) for key, value in rows]

    def clear(self) -> None:
        self._run("DELETE FROM kept WHERE key BETWEEN ? AND ?", *self._key_range())

    def head(self, _: object = None) -> list[str]:
        """A value that changes with every commit, merge and switch of branch."""
        folder = own_git_dir(self.root / ".git")
        return [file_stamp(folder / name) for name in ("HEAD", "logs/HEAD", "index")]

    def _full_key(self, key: list[object]) -> str:
        return json.dumps([str(self.root), *key])

    def _key_range(self) -> tuple[str, str]:
        start = self._full_key([]).removesuffix("]")
        return start, f"{start}~"

    def _run(self, query: str, *values: str) -> list[sqlite3.Row]:
        with suppress(sqlite3.DatabaseError):
            return self.db.execute(query, values).fetchall() if self.db else []
        return []
