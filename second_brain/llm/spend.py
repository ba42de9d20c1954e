"""The ledger of model calls, and the caps on it."""

import sqlite3
import time
from typing import NamedTuple

from second_brain.llm.base import OverBudget
from second_brain.settings import Settings
from second_brain.store.state import transaction

# Dollars for a million tokens in and out: estimates by family. An unknown model counts as dear.
PRICES = {"haiku": (1.0, 5.0), "sonnet": (3.0, 15.0), "opus": (5.0, 25.0)}
UNKNOWN_PRICE = (25.0, 125.0)


class Spent(NamedTuple):
    calls: int
    tokens: int
    dollars: float


def price(model: str, tokens_in: int, tokens_out: int) -> float:
    rates = next((rates for family, rates in PRICES.items() if family in model), UNKNOWN_PRICE)
    return (tokens_in * rates[0] + tokens_out * rates[1]) / 1e6


def since(db: sqlite3.Connection, start: float, purpose: str | None = None) -> Spent:
    query = """
        SELECT count(*), total(tokens_in + tokens_out), total(dollars) FROM spend
        WHERE time >= ? AND purpose = coalesce(?, purpose)"""
    calls, tokens, dollars = db.execute(query, [start, purpose]).fetchone()
    return Spent(calls, int(tokens), round(dollars, 6))


def today(db: sqlite3.Connection, now: float) -> Spent:
    return since(db, time.mktime((*time.localtime(now)[:3], 0, 0, 0, 0, 0, -1)))


def reserve(
    db: sqlite3.Connection,
    settings: Settings,
    now: float,
    purpose: str,
    model: str,
    tokens_in: int,
    tokens_out: int,
) -> int:
    """Book a call's worst case before it is made, so that not even a crash can pass a cap."""
    dollars, tokens = price(model, tokens_in, tokens_out), tokens_in + tokens_out
    with transaction(db):
        spent = today(db, now)
        needs = {
            "daily_budget": spent.dollars + dollars,
            "daily_tokens": spent.tokens + tokens,
            "call_budget": dollars,
            "call_tokens": tokens,
        }
        for cap, need in needs.items():
            if need > (limit := getattr(settings, cap)):
                wait = "tomorrow, or " if cap.startswith("daily") else ""
                raise OverBudget(
                    f"A call would pass {cap} ({limit:g}); the work waits for {wait}a higher one."
                )
        row = [now, model, tokens_in, tokens_out, dollars, purpose]
        return db.execute("INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?)", row).lastrowid or 0


def settle(
    db: sqlite3.Connection,
    booking: int,
    model: str,
    tokens_in: int,
    tokens_out: int,
    reported: float = 0,
) -> None:
    dollars = max(reported, price(model, tokens_in, tokens_out))
    query = "UPDATE spend SET tokens_in = ?, tokens_out = ?, dollars = ? WHERE rowid = ?"
    db.execute(query, [tokens_in, tokens_out, dollars, booking])
