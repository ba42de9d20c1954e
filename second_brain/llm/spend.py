"""What model calls cost, and the daily cap."""

import sqlite3
import time

from second_brain.errors import Problem
from second_brain.store.state import transaction

# Dollars for a million tokens in and out: estimates by family. An unknown model counts as dear.
PRICES = {"haiku": (1.0, 5.0), "sonnet": (3.0, 15.0), "opus": (5.0, 25.0)}
UNKNOWN_PRICE = (25.0, 125.0)


class OverBudget(Problem):
    pass


def price(model: str, tokens_in: int, tokens_out: int) -> float:
    rates = next((rates for family, rates in PRICES.items() if family in model), UNKNOWN_PRICE)
    return (tokens_in * rates[0] + tokens_out * rates[1]) / 1e6


def today(db: sqlite3.Connection, now: float) -> float:
    midnight = time.mktime((*time.localtime(now)[:3], 0, 0, 0, 0, 0, -1))
    return float(
        db.execute("SELECT total(dollars) FROM spend WHERE time >= ?", [midnight]).fetchone()[0]
    )


def total(db: sqlite3.Connection, purpose: str, since: float) -> float:
    query = "SELECT total(dollars) FROM spend WHERE purpose = ? AND time >= ?"
    return float(db.execute(query, [purpose, since]).fetchone()[0])


def reserve(
    db: sqlite3.Connection,
    model: str,
    tokens_in: int,
    tokens_out: int,
    budget: float,
    now: float,
    purpose: str,
) -> int:
    """Book a call's worst case before it is made, so that not even a crash can pass the cap."""
    dollars = price(model, tokens_in, tokens_out)
    with transaction(db):
        if today(db, now) + dollars > budget:
            raise OverBudget(
                f"Today's budget of ${budget:.2f} is used; the rest waits for tomorrow, "
                "or for a higher daily_budget."
            )
        row = [now, model, tokens_in, tokens_out, dollars, purpose]
        return db.execute("INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?)", row).lastrowid or 0


def settle(
    db: sqlite3.Connection, booking: int, model: str, tokens_in: int, tokens_out: int
) -> None:
    query = "UPDATE spend SET tokens_in = ?, tokens_out = ?, dollars = ? WHERE rowid = ?"
    db.execute(query, [tokens_in, tokens_out, price(model, tokens_in, tokens_out), booking])
