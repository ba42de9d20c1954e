"""Filing rows of `state.db` under another project, so that an undo can put them back."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from second_brain.store import dreams, schedule

MOVED = "moved"  # In the schedule: what the next session starts with must be prepared again.
# Each table that has a project, and the columns that tell its rows apart within one.
TABLES = {
    "project_keys": ("key",),
    "sessions": ("id",),
    "work": ("session",),
    "tasks": ("session",),
    "injections": ("id",),
    "queries": ("id",),
    "dreams": ("id",),
    "attempts": ("id",),
    "inbox": ("id",),
    "trials": ("id",),
    "checkouts": ("root",),
    "tracked": ("root", "pattern"),
    "verdicts": ("command", "definition"),
    "imports": ("key",),
}


class Move(NamedTuple):
    source: str
    target: str
    pages: Mapping[str, str]  # By id, with what its `project:` is to say.
    items: Collection[str]  # Of the hot tier.
    rows: Mapping[str, list[list[object]]]  # For each table, the rows that go.


def rows_of(db: sqlite3.Connection, project: str) -> Iterator[tuple[str, sqlite3.Row]]:
    for table in TABLES:
        for row in db.execute(f"SELECT * FROM {table} WHERE project = ?", [project]):
            yield table, row


def apply(db: sqlite3.Connection, operation: int, move: Move) -> None:
    _mark(db, move.source, move.target)
    for table, rows in move.rows.items():
        for row in rows:
            if _refile(db, table, row, move.source, move.target):
                entry = [operation, table, json.dumps(row), move.source, move.target]
                db.execute("INSERT INTO moves VALUES (?, ?, ?, ?, ?)", entry)


def follow_undo(db: sqlite3.Connection, operation: int, holds: bool) -> bool:
    """Returns whether the operation was a move."""
    query = "SELECT name, row, before, after FROM moves WHERE operation = ?"
    found = db.execute(query, [operation]).fetchall()
    for table, row, before, after in found:
        _refile(db, table, json.loads(row), *((before, after) if holds else (after, before)))
    _mark(db, *(name for row in found[:1] for name in row[2:]))
    return bool(found)


def _refile(db: sqlite3.Connection, table: str, row: list[object], old: str, new: str) -> bool:
    """A row that the other project has already stays where it is."""
    wanted = " AND ".join(f"{column} = ?" for column in ("project", *TABLES[table]))
    query = f"UPDATE OR IGNORE {table} SET project = ? WHERE {wanted}"
    if not db.execute(query, [new, old, *row]).rowcount:
        return False
    if table == "dreams":
        dream = dreams.get(db, f"d{row[0]}")
        changes = [
            change._replace(record=change.record._replace(project=new))
            if change.record.project == old
            else change
            for change in dream.changes
        ]
        dreams.set_changes(db, dream.id, changes)
    return True


def _mark(db: sqlite3.Connection, *projects: str) -> None:
    for project in projects:
        schedule.note(db, project, MOVED, 0)


def take_changed(db: sqlite3.Connection) -> list[str]:
    """The projects that have gained or lost something since this was last asked."""
    query = "DELETE FROM schedule WHERE task = ? RETURNING project"
    return [project for (project,) in db.execute(query, [MOVED]).fetchall()]
