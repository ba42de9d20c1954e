"""Background tasks that are failing: when to try again, and when to tell the person."""

import sqlite3
from typing import NamedTuple

from second_brain.store import notices

CAPTURE, MODEL, DREAMING = "Learning from conversations", "Learning with a model", "Dreaming"
INDEX, FETCH, MAPPING = "Indexing", "Fetching the embedding model", "Mapping the code"
FIRST_WAIT_SECONDS = 60
LONGEST_WAIT_SECONDS = 6 * 3600
TELL_AFTER = 3  # One failure is weather.


class Failure(NamedTuple):
    task: str
    times: int
    retry_at: float
    cause: str


def record(db: sqlite3.Connection, task: str, cause: str, now: float, *, lasting: bool) -> None:
    """A `lasting` failure, such as a refused key, will not pass by itself: it is told at once."""
    times = 1 + next((failure.times for failure in current(db) if failure.task == task), 0)
    wait = min(FIRST_WAIT_SECONDS * 2 ** min(times - 1, 20), LONGEST_WAIT_SECONDS)
    db.execute("REPLACE INTO failures VALUES (?, ?, ?, ?)", [task, times, now + wait, cause])
    if lasting or times >= TELL_AFTER:
        notices.post(
            db, f"failure:{task}", "", f"{task} is failing, and its work is kept. {cause}", now
        )


def clear(db: sqlite3.Connection, task: str) -> None:
    if db.execute("DELETE FROM failures WHERE task = ?", [task]).rowcount:
        notices.withdraw(db, f"failure:{task}")


def is_due(db: sqlite3.Connection, task: str, now: float) -> bool:
    return all(failure.retry_at <= now for failure in current(db) if failure.task == task)


def current(db: sqlite3.Connection) -> list[Failure]:
    return [Failure(*row) for row in db.execute("SELECT * FROM failures")]
