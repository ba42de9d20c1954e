"""Storing how each runbook command last ended. A result applies to one definition of it."""

import sqlite3
from typing import NamedTuple


class RunResult(NamedTuple):
    command: str  # With its folder, as in the claim's id.
    definition: str
    exit_code: int
    seconds: float | None
    time: float
    source: str  # `verify` or `session`.
    revision: str = ""


def record(db: sqlite3.Connection, project: str, result: RunResult) -> None:
    db.execute("REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [project, *result])


def of(db: sqlite3.Connection, project: str) -> dict[tuple[str, str], RunResult]:
    """Return the results by command and definition, since two worktrees may differ in that."""
    rows = db.execute(
        f"SELECT {', '.join(RunResult._fields)} FROM verdicts WHERE project = ?", [project]
    )
    return {(row[0], row[1]): RunResult(*row) for row in rows}
