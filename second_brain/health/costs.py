"""What memory has cost in the last 30 days, and what it has saved."""

from datetime import date, datetime, time, timedelta
from typing import Any

from second_brain.guards import counters
from second_brain.llm import calls, spend
from second_brain.memory import Memory
from second_brain.store import injections
from second_brain.text import estimate_tokens

DAYS = 30
DAY = "date(time, 'unixepoch', 'localtime')"


def gather(memory: Memory) -> dict[str, Any]:
    """Add up all projects, as the caps do. A session's savings count on its last day."""
    db, today = memory.db, date.fromtimestamp(memory.now())
    days = [today - timedelta(ago) for ago in reversed(range(DAYS))]
    start = datetime.combine(days[0], time.min).timestamp()

    def daily(query: str, *values: object) -> dict[date, float]:
        totals = dict(db.execute(f"{query} time >= ? GROUP BY 1", [*values, start]))
        return {day: totals.get(day.isoformat(), 0) for day in days}

    purposes = """
        SELECT purpose, model, count(*) AS calls, sum(tokens_in + tokens_out) AS tokens,
            total(dollars) AS dollars
        FROM spend WHERE time >= ? GROUP BY 1, 2 ORDER BY 5 DESC"""
    added = """SELECT count(*), total(number) FROM tallies WHERE name = ? AND time >= ?"""
    sessions, size = db.execute(added, [injections.ADDED, start]).fetchone()
    return {
        "spent": daily(f"SELECT {DAY}, total(dollars) FROM spend WHERE"),
        "saved": daily(
            f"SELECT {DAY}, sum(number) FROM tallies WHERE name = ? AND", counters.SAVED
        ),
        "purposes": [dict(row) for row in db.execute(purposes, [start])],
        "today": spend.today(db, memory.now()),
        "runs_today": spend.runs_today(db, memory.now()),
        "sessions": sessions,
        "added": estimate_tokens(size),
        "why_no_model": calls.why_not(memory.settings),
    }
