"""Turns for which a model gave no usable answer. They are set aside, and tried again later."""

import json
import sqlite3
from typing import NamedTuple

from second_brain import clock
from second_brain.store.conversations import sessions
from second_brain.store.conversations.sessions import Session

# The waits before each retry. They grow, because every try costs money.
WAIT_DAYS = (1, 4, 16, 64)


class Span(NamedTuple):
    start: int  # Offsets in the session's archive.
    end: int
    tries: int = 0
    time: float = 0


def due(session: Session, now: float) -> Span | None:
    """The first postponed span whose wait is over."""
    for span in _spans(session):
        wait = WAIT_DAYS[min(span.tries, len(WAIT_DAYS)) - 1] * clock.DAY
        if clock.age(span.time, now) >= wait:
            return span
    return None


def add(db: sqlite3.Connection, session: str, span: Span, now: float) -> None:
    failed = span._replace(tries=span.tries + 1, time=now)
    _save(db, session, [*_spans(sessions.get(db, session)), failed])


def remove(db: sqlite3.Connection, session: str, start: int, end: int) -> None:
    """Drop the part of a span that has been sent. The rest of it stays postponed."""
    spans = _spans(sessions.get(db, session))
    spans = [span._replace(start=end) if span.start == start else span for span in spans]
    _save(db, session, [span for span in spans if span.start < span.end])


def _spans(session: Session) -> list[Span]:
    return [Span(*each) for each in json.loads(session.postponed or "[]")]


def _save(db: sqlite3.Connection, session: str, spans: list[Span]) -> None:
    sessions.save_postponed(db, session, json.dumps(spans) if spans else "")
