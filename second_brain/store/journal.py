"""The journal. Every write to a tier is an operation here, which makes it atomic and reversible."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from second_brain import files, locks
from second_brain.errors import Conflict, Problem
from second_brain.settings import Settings
from second_brain.store import hot
from second_brain.store.state import transaction

LOCK_WAIT_SECONDS = 60


class Edit(NamedTuple):
    root: str  # "wiki" or "home"
    path: str
    before: bytes | None  # None when there is no file.
    after: bytes | None


class Operation(NamedTuple):
    id: str
    time: float
    actor: str
    summary: str
    undoes: str
    undone_by: str
    paths: tuple[str, ...]


class Journal:
    def __init__(self, db: sqlite3.Connection, settings: Settings) -> None:
        self.db, self.home, self.wiki = db, settings.home, settings.wiki

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the write lock, with whatever a killed writer left half done rolled back."""
        with locks.hold(self.home / "run" / "write.lock", LOCK_WAIT_SECONDS) as taken:
            if not taken:
                raise Problem("Another process has been writing for a minute; try again.")
            for row in self._unfinished():
                self._roll_back(row["id"], Path(row["wiki"]))
            yield

    def recover(self) -> None:
        if self._unfinished():
            with self.locked():
                pass

    def commit(
        self,
        edits: Sequence[Edit],
        actor: str,
        summary: str,
        now: float,
        also: Callable[[int], object] = lambda number: None,
    ) -> Operation:
        """Write all of `edits` or none. `also` changes the database in the same transaction."""
        # What a file was must be on the disk before the file changes.
        self.db.execute("PRAGMA synchronous = FULL")
        with transaction(self.db):
            number = self.db.execute(
                "INSERT INTO operations (time, actor, summary, wiki) VALUES (?, ?, ?, ?)"
                " RETURNING id",
                [now, actor, summary, str(self.wiki)],
            ).fetchall()[0][0]
            self.db.executemany(
                "INSERT INTO edits VALUES (?, ?, ?, ?, ?)", [(number, *edit) for edit in edits]
            )
        try:
            for edit in edits:
                file = self._file(edit, self.wiki)
                if files.read(file) != edit.before:
                    raise Conflict(f"{edit.path} was edited just now; nothing was changed. Retry.")
                files.replace(file, edit.after)
            with transaction(self.db):
                self.db.execute("UPDATE operations SET done = 1 WHERE id = ?", [number])
                also(number)
        except BaseException:
            self._roll_back(number, self.wiki)
            raise
        finally:
            self.db.execute("PRAGMA synchronous = NORMAL")
        return self.get(str(number))

    def inverse(self, operation: Operation) -> list[Edit]:
        """The edits that take `operation` back and keep whatever was written since."""
        if operation.undone_by:
            raise Problem(
                f"{operation.id} is already undone; `sb undo {operation.undone_by}` redoes it."
            )
        number, edits = number_of(operation.id), []
        [then] = self.db.execute("SELECT wiki FROM operations WHERE id = ?", [number]).fetchone()
        for edit in self._edits(number):
            # A wiki that was moved is still the same one. One that was left behind is not.
            if (
                edit.root == "wiki"
                and Path(then).is_dir()
                and Path(then).resolve() != self.wiki.resolve()
            ):
                raise Problem(
                    f"{operation.id} changed the wiki in {then}; point knowledge_dir there."
                )
            current = files.read(self._file(edit, self.wiki))
            if current not in (edit.after, edit.before):
                edit = edit._replace(before=_merge(edit, current, operation.id))
            edits.append(Edit(edit.root, edit.path, current, edit.before))
        return edits

    def mark_undone(self, number: int, by: int) -> list[tuple[int, bool]]:
        """Returns each operation that this switched off or on again, and whether it now holds."""
        self.db.execute("UPDATE operations SET undoes = ? WHERE id = ?", [number, by])
        switched, holds = [], False
        while number:
            row = self.db.execute(
                "UPDATE operations SET undone_by = ? WHERE id = ? RETURNING undoes",
                [None if holds else by, number],
            ).fetchall()[0]
            switched.append((number, holds))
            number, holds = row[0], not holds
        return switched

    def get(self, operation: str) -> Operation:
        found = self._select("id = ?", [number_of(operation)], 1)
        if not found:
            raise Problem(f"There is no operation {operation!r}; `sb log` lists them.")
        return found[0]

    def pages_as_of(self, when: float) -> dict[str, bytes | None]:
        """What each page that we have changed since `when` was then. None if it did not exist."""
        query = """
            SELECT path, before FROM operations JOIN edits ON operation = id
            WHERE done AND time > ? AND root = 'wiki' ORDER BY id DESC"""
        return dict(self.db.execute(query, [when]))

    def latest(self, limit: int) -> list[Operation]:
        return self._select("1", [], limit)

    def latest_own(self) -> Operation:
        found = self._select("actor = 'person' AND undoes IS NULL AND undone_by IS NULL", [], 1)
        if not found:
            raise Problem("You have no operation left to undo; name one from `sb log`.")
        return found[0]

    def _select(self, condition: str, values: list[int], limit: int) -> list[Operation]:
        query = f"SELECT * FROM operations WHERE done AND {condition} ORDER BY id DESC LIMIT ?"
        paths = "SELECT path FROM edits WHERE operation = ?"
        return [
            Operation(
                f"op{row['id']}",
                row["time"],
                row["actor"],
                row["summary"],
                f"op{row['undoes']}" if row["undoes"] else "",
                f"op{row['undone_by']}" if row["undone_by"] else "",
                tuple(path for (path,) in self.db.execute(paths, [row["id"]])),
            )
            for row in self.db.execute(query, [*values, limit]).fetchall()
        ]

    def _unfinished(self) -> list[sqlite3.Row]:
        return self.db.execute("SELECT id, wiki FROM operations WHERE done = 0").fetchall()

    def _edits(self, number: int) -> list[Edit]:
        query = "SELECT root, path, before, after FROM edits WHERE operation = ?"
        return [Edit(*row) for row in self.db.execute(query, [number])]

    def _file(self, edit: Edit, wiki: Path) -> Path:
        return (wiki if edit.root == "wiki" else self.home) / edit.path

    def _roll_back(self, number: int, wiki: Path) -> None:
        for edit in self._edits(number):
            file = self._file(edit, wiki)
            if files.read(file) == edit.after:
                files.replace(file, edit.before)
        with transaction(self.db):
            self.db.execute("DELETE FROM edits WHERE operation = ?", [number])
            self.db.execute("DELETE FROM operations WHERE id = ?", [number])


def number_of(operation: str) -> int:
    digits = operation.removeprefix("op")
    return int(digits) if digits.isdecimal() and len(digits) < 18 else 0


def _merge(edit: Edit, current: bytes | None, operation: str) -> bytes:
    from second_brain.store import merge, rewriting

    before = edit.before
    if before is None and edit.root == "home":  # The first pin made the file.
        before = hot.template(hot.project_of(edit.path)).encode()
    if before is not None and edit.after is not None and current is not None:
        # As text, because the file may have been saved in another encoding since.
        with suppress(UnicodeError):
            merged = merge.revert(*map(rewriting.text_of, (before, edit.after, current)))
            if merged is not None:
                return rewriting.plain(current, lambda _: merged)
    raise Conflict(
        f"{edit.path} has since been changed where {operation} changed it, so nothing was undone. "
        "Undo the later operation first (see `sb log`), or edit the file by hand."
    )
