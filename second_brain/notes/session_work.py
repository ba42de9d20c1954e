"""The `work` table: what each session was asked, what it touched, and how that ended.

`learning/progress.py` writes these records, and the handover is made from them.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from second_brain.store.state import transaction

KEPT = 500  # The number of sessions that are kept for each project.
# A session that edited nothing and was smaller than this was a chat.
LEAST_SIZE = 3
# With no tools, it takes this many prompts, or this much of the person's text, to be a discussion.
DISCUSSION_SIZE, DISCUSSION_CHARS = 6, 300
# For this long, unfinished work comes before a discussion or a job of at most this size.
UNFINISHED_SECONDS, SMALL_JOB_SIZE = 7 * 86400, 5


class Request(NamedTuple):
    time: float
    turn: str
    text: str  # The person's own sentences, a line each.


class Work(NamedTuple):
    """One session's work.

    `goal`, `edited` and `read` may have text from outside, so they are only for tool results. The
    other fields have been checked, and may be injected.
    """

    session: str
    time: float  # The time of its last turn.
    goal: str = ""
    outcome: str = ""  # pass, fail, or empty for unknown.
    edited: Sequence[str] = ()
    read: Sequence[str] = ()
    read_to: int = 0  # How far its archive has been read, in bytes.
    started: float = 0
    root: str = ""
    branch: str = ""
    # Whether the branch's name may be shown. The agent can choose it.
    is_branch_named: bool = False
    size: int = 0  # The number of its prompts, edits and test runs.
    requests: Sequence[Request] = ()  # The first of each day, and the latest.
    changed: Sequence[str] = ()  # The edited files whose names may be shown.
    uncommitted: Sequence[str] = ()
    more_uncommitted: int = 0
    head: str = ""  # The checkout's HEAD when `uncommitted` was read, if it was.
    test_command: str = ""
    test_result: str = ""  # The last test run's result. Unlike `outcome`, it survives an edit.
    todos: Sequence[Sequence[str]] = ()  # Each open item's number and text.
    tasks_made: int = 0
    answers: Sequence[Sequence[str]] = ()  # For the latest prompts: its turn, and the last answer.
    findings: Sequence[str] = ()  # The agent's latest sentences that name a cause.
    is_unclean: bool = False  # It read outside text, so the agent's later words are left out.
    summary: str = ""
    withheld: Sequence[str] = ()  # The person's sentences that have become notes or been corrected.
    used_tools: bool = False
    continues: str = ""  # The session whose task it took over.
    has_own_todos: bool = False  # Its own to-do list has replaced that session's.
    chain: Sequence[str] = ()  # The sessions that `with_earlier` joined to it. It is never stored.

    @property
    def is_talk(self) -> bool:
        """Whether it used no tools."""
        # Older records lack `used_tools`.
        return not (self.used_tools or self.edited or self.read or self.todos or self.test_result)

    @property
    def is_chat(self) -> bool:
        """Whether it is too small to count as work or as a discussion."""
        if self.edited or self.todos or (self.continues and self.used_tools):
            return False
        said = sum(len(request.text) for request in self.requests)
        is_slight = self.is_talk and self.size < DISCUSSION_SIZE and said < DISCUSSION_CHARS
        return self.size < LEAST_SIZE or is_slight

    @property
    def is_unfinished(self) -> bool:
        return bool(self.todos) or self.test_result == "fail"


COLUMNS = Work._fields[:4]


def get(db: sqlite3.Connection, session: str) -> Work | None:
    row = db.execute("SELECT * FROM work WHERE session = ?", [session]).fetchone()
    return _from_row(row) if row else None


def put(db: sqlite3.Connection, project: str, work: Work) -> None:
    values = [work.session, project, work.time, work.goal, work.outcome, _to_details(work)]
    db.execute("REPLACE INTO work VALUES (?, ?, ?, ?, ?, ?)", values)
    older = "SELECT session FROM work WHERE project = ? ORDER BY time DESC LIMIT -1 OFFSET ?"
    db.execute(f"DELETE FROM work WHERE session IN ({older})", [project, KEPT])


def of_project(
    db: sqlite3.Connection,
    project: str,
    limit: int = KEPT,
    since: float = 0,
    until: float = float("inf"),
) -> list[Work]:
    """The project's sessions, newest first."""
    query = """
        SELECT * FROM work WHERE project = ? AND time BETWEEN ? AND ?
        ORDER BY time DESC, rowid DESC LIMIT ?"""
    return list(map(_from_row, db.execute(query, [project, since, until, limit])))


def on_branch(db: sqlite3.Connection, project: str, branch: str) -> Iterator[Work]:
    """The sessions on a branch, or with "" on any, newest first. Rows are decoded on demand."""
    query = """
        SELECT * FROM work WHERE project = ? AND instr(details, ?)
        ORDER BY time DESC, rowid DESC"""
    named = json.dumps({"branch": branch}, ensure_ascii=False)[1:-1] if branch else "{"
    return map(_from_row, db.execute(query, [project, named]).fetchall())


def with_earlier(db: sqlite3.Connection, work: Work, left_out: Collection[str]) -> Work:
    """The session joined to those that it continued.

    They are joined on reading, so that what is purged, withheld or withdrawn has no second copy.
    """
    while (name := work.continues) and name not in (work.session, *work.chain):
        if name in left_out or not (earlier := get(db, name)):
            break
        work = _joined(earlier, work)
    return work


def _joined(earlier: Work, later: Work) -> Work:
    def merge(old: Sequence[str], new: Sequence[str]) -> list[str]:
        return [*(each for each in old if each not in new), *new]

    if not later.test_result:
        later = later._replace(
            test_command=earlier.test_command,
            test_result=earlier.test_result,
            outcome="" if later.edited else earlier.outcome,
        )
    return later._replace(
        size=earlier.size + later.size,
        requests=[*earlier.requests, *later.requests],
        edited=merge(earlier.edited, later.edited),
        changed=merge(earlier.changed, later.changed),
        todos=later.todos if later.has_own_todos else earlier.todos,
        has_own_todos=later.has_own_todos or earlier.has_own_todos,
        answers=[*earlier.answers, *later.answers],
        findings=merge(earlier.findings, later.findings),
        withheld=merge(earlier.withheld, later.withheld),
        continues=earlier.continues,
        chain=[*later.chain, earlier.session],
    )


def tasks(db: sqlite3.Connection, found: Sequence[Work], left_out: Collection[str]) -> list[Work]:
    """Merge sessions that continue one another, so that each task appears once, as its latest.

    `found` is newest first, and so is the result.
    """
    joined: list[Work] = []
    seen = set(left_out)
    for each in found:
        if each.session in seen:
            continue
        # One that only asked where work stood has not moved it on.
        whole = each if each.is_chat else with_earlier(db, each, left_out)
        seen.update([each.session, *whole.chain])
        joined += [whole] if whole.requests or whole.changed else []
    return joined


def likeliest(found: Sequence[Work], branch: str, root: str) -> Work:
    """The one that a new session in this checkout most likely continues.

    `found` is newest first.
    """

    def distance(each: Work) -> tuple[bool, bool, bool]:
        return each.is_chat, each.branch != branch, each.root != root

    latest = min(found, key=distance)
    has_passed = False
    for each in (each for each in found if distance(each) == distance(latest)):
        if latest.time - each.time > UNFINISHED_SECONDS:
            break
        if each.todos or (each.is_unfinished and not has_passed):
            return each
        if not each.is_talk and each.size > SMALL_JOB_SIZE:
            break
        has_passed |= each.outcome == "pass"
    return latest


def count_subject_words(work: Work, subject: Sequence[str]) -> int:
    """How many of these words are in its requests and file names, ignoring word endings."""
    text = " ".join([*(request.text for request in work.requests), *work.changed]).lower()
    return sum(word[: max(4, len(word) - 2)] in text for word in subject if len(word) > 2)


def withhold(db: sqlite3.Connection, session: str, said: Sequence[str]) -> None:
    """Record the person's sentences that a handover must no longer quote."""
    amend(db, session, lambda found: found._replace(withheld=list(said)))


def amend(db: sqlite3.Connection, session: str, change: Callable[[Work], Work]) -> None:
    """Change a record in place, because the order of the rows breaks ties between equal times."""
    with transaction(db):
        if (found := get(db, session)) and (changed := change(found)) != found:
            db.execute(
                "UPDATE work SET details = ? WHERE session = ?", [_to_details(changed), session]
            )


def outdated_sessions(db: sqlite3.Connection, project: str, limit: int) -> list[str]:
    """The recent sessions that release 0.10.0 recorded, with only a goal and files."""
    return [each.session for each in of_project(db, project, limit) if not each.read_to]


def _to_details(work: Work) -> str:
    details = {name: value for name, value in work._asdict().items() if name not in COLUMNS}
    del details["chain"]
    return json.dumps(details, ensure_ascii=False)


def _from_row(row: sqlite3.Row) -> Work:
    work = Work(*(row[name] for name in COLUMNS), **json.loads(row["details"]))
    return work._replace(requests=[Request(*each) for each in work.requests])
