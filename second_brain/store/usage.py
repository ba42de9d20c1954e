"""Which notes each session was given or fetched. With the session's outcome, that ranks notes."""

import json
import sqlite3
from collections.abc import Collection

from second_brain import clock

LEAST_OUTCOMES = 3
FETCH_WORTH = 0.3
FIRST_PAUSE_DAYS = 7


def record_use(db: sqlite3.Connection, session: str, record: str, how: str, now: float) -> None:
    """Record a use of a note, once for each session.

    `how` is page, pointer, hint, hot or fetched.
    """
    db.execute("INSERT OR IGNORE INTO usage VALUES (?, ?, ?, ?)", [record, session, how, now])


def usefulness(
    db: sqlite3.Connection, records: Collection[str], before: float = float("inf"), but: str = ""
) -> dict[str, float]:
    """A score from -1 to a little over 1, for each of these records that has been used.

    With `before`, it is the score at that time, when a session that was still going had no outcome
    yet. The session `but` is left out.
    """
    query = """
        SELECT record, count(DISTINCT iif(outcome = 'pass', session, NULL)),
            count(DISTINCT iif(outcome = 'fail', session, NULL)), total(how = 'fetched')
        FROM usage LEFT JOIN sessions ON sessions.id = session AND seen < :before
        WHERE record IN (SELECT value FROM json_each(:records)) AND how IN ('page', 'fetched')
            AND time < :before AND session != :but
        GROUP BY record"""
    given = {"records": json.dumps(list(records)), "before": before, "but": but}
    return {
        record: effectiveness(passed, failed) + FETCH_WORTH * fetched / (fetched + 3)
        for record, passed, failed, fetched in db.execute(query, given)
    }


def effectiveness(passed: int, failed: int) -> float:
    """From -1 to 1. It is 0 until there are enough outcomes, and near 0 while there are few."""
    outcomes = passed + failed
    return (passed - failed) / (outcomes + 2) if outcomes >= LEAST_OUTCOMES else 0


def totals(db: sqlite3.Connection, since: float) -> dict[str, int]:
    return dict(db.execute("SELECT how, count(*) FROM usage WHERE time > ? GROUP BY how", [since]))


def given(db: sqlite3.Connection, session: str) -> list[str]:
    query = "SELECT record FROM usage WHERE session = ? AND how = 'page'"
    return [row[0] for row in db.execute(query, [session])]


def sessions_given(db: sqlite3.Connection, records: Collection[str]) -> dict[str, int]:
    """For how many sessions each record fitted a prompt or an action, or was fetched."""
    query = """
        SELECT record, count(DISTINCT session) FROM usage
        WHERE record IN (SELECT value FROM json_each(?)) GROUP BY record"""
    return dict(db.execute(query, [json.dumps(list(records))]))


def records_since(db: sqlite3.Connection, since: float, how: str | None = None) -> set[str]:
    query = "SELECT DISTINCT record FROM usage WHERE time >= ? AND how = coalesce(?, how)"
    return {row[0] for row in db.execute(query, [since, how])}


def dismiss(db: sqlite3.Connection, hint: str, now: float) -> int:
    """Pause a hint: for a week, and four times as long each further time. Returns the days."""
    row = db.execute("SELECT times FROM dismissals WHERE hint = ?", [hint]).fetchone()
    times: int = row[0] if row else 0
    days = _pause_days(times + 1)
    db.execute("REPLACE INTO dismissals VALUES (?, ?, ?)", [hint, times + 1, now + days * 86400])
    return days


def paused(db: sqlite3.Connection, now: float) -> dict[str, float]:
    """The hints that the person has dismissed for now, each with the time when its pause ends."""
    return {
        hint: until
        for hint, times, until in db.execute("SELECT hint, times, until FROM dismissals")
        if clock.is_pending(until, now, _pause_days(times) * clock.DAY)
    }


def _pause_days(times: int) -> int:
    return FIRST_PAUSE_DAYS << 2 * min(times - 1, 4)
