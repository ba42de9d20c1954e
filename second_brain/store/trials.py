"""Trials of memory against none, and the sessions that are in them."""

import sqlite3
from typing import Literal, NamedTuple

from second_brain.text import digest

ARMS = MEMORY, CONTROL = "memory", "control"
WITHHELD = (
    "Second Brain is off in this session, which is in a trial's control arm. Go on without it."
)
# In the place of an exit code: the tests did not start or end, or there was nothing to test.
NO_VERDICT, UNCHANGED = -1, -2
Side = Literal["before", "after"]


class Trial(NamedTuple):
    id: int
    project: str
    name: str
    command: str
    timeout: float
    time: float
    ended: float


class Entry(NamedTuple):
    """One session in a trial."""

    session: str
    trial: int
    is_control: int
    root: str
    time: float
    seen: float
    edits: int
    commands: int
    tokens: int
    first_edit: float
    last_edit: float
    # Snapshots of the checkout, and the tests' exit codes on them. Empty or None until known.
    before_commit: str
    after_commit: str
    before_exit: int | None
    after_exit: int | None

    @property
    def arm(self) -> str:
        return ARMS[self.is_control]


def arm_for(trial: str, session: str) -> str:
    """The client makes up a session's id, so neither we nor the person choose."""
    return ARMS[int(digest(f"{trial}:{session}"), 16) % 2]


def create(db: sqlite3.Connection, trial: Trial) -> None:
    db.execute("INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?, ?)", trial[1:])


def end(db: sqlite3.Connection, trial: Trial, now: float) -> None:
    db.execute("UPDATE trials SET ended = ? WHERE id = ?", [now, trial.id])


def select(db: sqlite3.Connection, project: str) -> list[Trial]:
    """Newest first. Only the first may still be open."""
    query = "SELECT * FROM trials WHERE project = ? ORDER BY id DESC"
    return [Trial(*row) for row in db.execute(query, [project])]


def get(db: sqlite3.Connection, trial: int) -> Trial:
    return Trial(*db.execute("SELECT * FROM trials WHERE id = ?", [trial]).fetchone())


def enrol(db: sqlite3.Connection, trial: Trial, session: str, root: str, now: float) -> bool:
    """False if it is in a trial already."""
    query = """
        INSERT OR IGNORE INTO trial_sessions (session, trial, is_control, root, time, seen)
        VALUES (?, ?, ?, ?, ?, ?)"""
    is_control = arm_for(trial.name, session) == CONTROL
    return db.execute(query, [session, trial.id, is_control, root, now, now]).rowcount > 0


def entry(db: sqlite3.Connection, session: str) -> Entry | None:
    """While its trial is open."""
    query = """
        SELECT trial_sessions.* FROM trial_sessions JOIN trials ON id = trial
        WHERE session = ? AND NOT ended"""
    row = db.execute(query, [session]).fetchone()
    return Entry(*row) if row else None


def entries(db: sqlite3.Connection, trial: Trial) -> list[Entry]:
    query = "SELECT * FROM trial_sessions WHERE trial = ? ORDER BY time"
    return [Entry(*row) for row in db.execute(query, [trial.id])]


def is_control(db: sqlite3.Connection, session: str) -> bool:
    return bool((found := entry(db, session)) and found.is_control)


def tally(
    db: sqlite3.Connection, session: str, now: float, edits: int, commands: int, tokens: int
) -> None:
    """More work means that the session was resumed, and that its end is still to come."""
    query = """
        UPDATE trial_sessions SET seen = :now, edits = edits + :edits, tokens = tokens + :tokens,
            commands = commands + :commands,
            first_edit = iif(:edits AND NOT edits, :now, first_edit),
            last_edit = iif(:edits, :now, last_edit),
            after_commit = iif(:edits + :commands, '', after_commit),
            after_exit = iif(:edits + :commands, NULL, after_exit)
        WHERE session = :session"""
    counts = {"edits": edits, "commands": commands, "tokens": tokens}
    db.execute(query, {"session": session, "now": now, **counts})


def note_snapshot(db: sqlite3.Connection, session: str, side: Side, commit: str) -> None:
    """One that was taken after the first edit does not show how the session began."""
    is_in_time = "NOT edits AND before_commit = ''" if side == "before" else "after_commit = ''"
    query = f"UPDATE trial_sessions SET {side}_commit = ? WHERE session = ? AND {is_in_time}"
    db.execute(query, [commit, session])


def note_exit(db: sqlite3.Connection, session: str, side: Side, commit: str, code: int) -> None:
    query = f"UPDATE trial_sessions SET {side}_exit = ? WHERE session = ? AND {side}_commit = ?"
    db.execute(query, [code, session, commit])
