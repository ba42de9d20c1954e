"""Answers about a checkout that took git or a parser, each good while its files are the same."""

import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from second_brain.search.index import discard
from second_brain.search.indexes.base import file_stamp
from second_brain.store.state import connect, release

NOTHING = ["", ""]


class Kept:
    def __init__(self, home: Path, root: Path) -> None:
        self.root, self.path = root, home / "cache" / "anchors.db"
        self.worked = 0  # How many answers were not there.
        self.db: sqlite3.Connection | None = None
        try:
            self.db = connect(self.path, 0.2)
            self.db.execute("CREATE TABLE IF NOT EXISTS kept (key PRIMARY KEY, state, value)")
        except sqlite3.DatabaseError as error:
            if self.db:
                self.db.close()
            self.db = None
            if not isinstance(error, sqlite3.OperationalError):
                discard(self.path)

    def close(self) -> None:
        if self.db:
            release(self.path, self.db)
        self.db = None

    def get(
        self, key: list[object], state: Callable[[Any], object], work: Callable[[], Any]
    ) -> Any:
        for was, value in self._run("SELECT state, value FROM kept WHERE key = ?", self._name(key)):
            if was == json.dumps(state(value := json.loads(value))):
                return value
        self.worked += 1
        before, value = state(NOTHING), work()
        if state(NOTHING) == before:  # Or a file was saved meanwhile, and it may be of either.
            row = (self._name(key), json.dumps(state(value)), json.dumps(value))
            self._run("REPLACE INTO kept VALUES (?, ?, ?)", *row)
        return value

    def last(self, key: list[object]) -> Any:
        """The answer that was given before, good or not."""
        rows = self._run("SELECT value FROM kept WHERE key = ?", self._name(key))
        return json.loads(rows[0][0]) if rows else NOTHING

    def having(self, text: str) -> list[tuple[list[Any], Any]]:
        """The keys and answers whose JSON has this in it."""
        query = "SELECT key, value FROM kept WHERE key BETWEEN ? AND ? AND instr(value, ?)"
        rows = self._run(query, *self._range(), text)
        return [(json.loads(key)[1:], json.loads(value)) for key, value in rows]

    def clear(self) -> None:
        self._run("DELETE FROM kept WHERE key BETWEEN ? AND ?", *self._range())

    def head(self, _: object = None) -> list[str]:
        """Changes with every commit, merge and switch of branch."""
        folder = self.root / ".git"
        if folder.is_file():
            folder = self.root / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
        return [file_stamp(folder / name) for name in ("HEAD", "logs/HEAD", "index")]

    def _name(self, key: list[object]) -> str:
        return json.dumps([str(self.root), *key])

    def _range(self) -> tuple[str, str]:
        start = self._name([]).removesuffix("]")
        return start, f"{start}~"

    def _run(self, query: str, *values: str) -> list[sqlite3.Row]:
        with suppress(sqlite3.DatabaseError):
            return self.db.execute(query, values).fetchall() if self.db else []
        return []
