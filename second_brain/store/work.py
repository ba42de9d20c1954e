"""What each session was asked, what it touched, and how that ended."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from second_brain.store.state import transaction

KEPT = 500  # For each project.


class Request(NamedTuple):
    time: float
    turn: str
    text: str  # The person's own sentences, a line each.


class Work(NamedTuple):
    """`goal`, `edited` and `read` are for tool results. The rest has been judged fit to inject."""

    session: str
    time: float  # Of its last turn.
    goal: str = ""
    outcome: str = ""  # pass, fail, or empty for unknown.
    edited: Sequence[str] = ()
    read: Sequence[str] = ()
    read_to: int = 0  # An offset in its archive.
    started: float = 0
    root: str = ""
    branch: str = ""
    is_branch_named: bool = False  # The agent can name a branch with a sentence.
    size: int = 0  # Its prompts, edits and test runs.
    requests: Sequence[Request] = ()  # The first of each day, and the latest.
    changed: Sequence[str] = ()  # Of the edited files, those that may be named.
    uncommitted: Sequence[str] = ()
    more_uncommitted: int = 0
    head: str = ""  # The checkout's mark when `uncommitted` was taken. Empty if it never was.
    test_command: str = ""
    test_result: str = ""  # Of the last test run, which `outcome` forgets after an edit.
    todos: Sequence[Sequence[str]] = ()  # Each open item's number and text.
    tasks_made: int = 0
    answers: Sequence[Sequence[str]] = ()  # For the latest prompts: its turn, and the last answer.
    findings: Sequence[str] = ()  # The agent's latest sentences that name a cause.
    is_unclean: bool = False  # The agent's later words are left out.
    summary: str = ""
    withheld: Sequence[str] = ()  # The person's sentences that have become notes or been corrected.


COLUMNS = Work._fields[:4]


def get(db: sqlite3.Connection, session: str) -> Work | None:
    row = db.execute("SELECT * FROM work WHERE session = ?", [session]).fetchone()
    return _work(row) if row else None


def put(db: sqlite3.Connection, project: str, work: Work) -> None:
    values = [work.session, project, work.time, work.goal, work.outcome, _details(work)]
    db.execute("REPLACE INTO work VALUES (?, ?, ?, ?, ?, ?)", values)
    older = "SELECT session FROM work WHERE project = ? ORDER BY time DESC LIMIT -1 OFFSET ?"
    db.execute(f"DELETE FROM work WHERE session IN ({older})", [project, KEPT])


def of_project(
    db: sqlite3.Connection, project: str, limit: int = KEPT, since: float = 0
) -> list[Work]:
    """Newest first."""
    query = "SELECT * FROM work WHERE project = ? AND time >= ? ORDER BY time DESC, rowid DESC"
    return list(map(_work, db.execute(f"{query} LIMIT ?", [project, since, limit])))


def on_branch(db: sqlite3.Connection, project: str, branch: str) -> Iterator[Work]:
    """Newest first, and decoded only as far as the caller reads. With no branch, on any."""
    query = """
        SELECT * FROM work WHERE project = ? AND instr(details, ?)
        ORDER BY time DESC, rowid DESC"""
    named = json.dumps({"branch": branch}, ensure_ascii=False)[1:-1] if branch else "{"
    return map(_work, db.execute(query, [project, named]).fetchall())


def withhold(db: sqlite3.Connection, session: str, said: Sequence[str]) -> None:
    """In place, because the order of the rows decides between sessions of the same moment."""
    with transaction(db):
        if (found := get(db, session)) and list(found.withheld) != list(said):
            details = _details(found._replace(withheld=said))
            db.execute("UPDATE work SET details = ? WHERE session = ?", [details, session])


def lacking(db: sqlite3.Connection, project: str, limit: int) -> list[str]:
    """Of the latest sessions, those that release 0.10.0 recorded, with only a goal and files."""
    return [each.session for each in of_project(db, project, limit) if not each.read_to]


def _details(work: Work) -> str:
    details = {name: value for name, value in work._asdict().items() if name not in COLUMNS}
    return json.dumps(details, ensure_ascii=False)


def _work(row: sqlite3.Row) -> Work:
    work = Work(*(row[name] for name in COLUMNS), **json.loads(row["details"]))
    return work._replace(requests=[Request(*each) for each in work.requests])
