"""Dates in a question, such as "last Tuesday" or "in March", as spans of time."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from second_brain.errors import UserError
from second_brain.text import parse_timestamp

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
NUMBERS = "one two three four five six seven eight nine ten".split()
UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
YEARS_BACK = 10

MONTH = (
    "january|february|march|april|may|june|july|august|september|october|november|december"
    "|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
)
DAY, YEAR = r"(\d\d?)(?:st|nd|rd|th)?", r"((?:19|20)\d\d)"
# Compiling the patterns costs a cold hook more than its search, so most prompts stop here.
CUES = frozenset([*MONTH.split("|"), "sep", "sept", *WEEKDAYS, "yesterday", "today", "ago"])
CUES |= {"week", "month", "year", "morning", "night", "days", "weeks", "months"}


class Span(NamedTuple):
    first: date
    last: date  # Inclusive.

    def seconds(self) -> tuple[float, float]:
        """In the person's own time zone, where "yesterday" was meant."""
        # Windows cannot convert a local time before 1970.
        days = (max(day, date(1970, 1, 3)) for day in (self.first, self.last))
        start, end = (datetime(d.year, d.month, d.day) for d in days)
        return start.timestamp(), (end + timedelta(1)).timestamp()


def find(text: str, now: float) -> tuple[list[Span], str]:
    """The spans that the first date in `text` may mean, and the text without that date."""
    lower = text.lower()
    words = set("".join(c if c.isalnum() else " " for c in lower).split())
    if len(lower) != len(text) or not (words & CUES or any(map(_is_year, words))):
        return [], text
    today = date.fromtimestamp(now)
    for pattern, read in FORMS:
        if match := re.search(rf"(?<![\w./-])(?:{pattern})(?![\w/-]|\.\w)", lower):
            try:
                spans = read(today, *match.groups())
            except (ValueError, OverflowError):
                continue
            return spans, text[: match.start()] + text[match.end() :]
    return [], text


def when(text: str, now: float) -> tuple[float, float]:
    """The start and end of a date as people write it, or of an exact ISO time."""
    if ":" in text and parse_timestamp(text):
        return parse_timestamp(text), parse_timestamp(text)
    for wording in (text, f"in {text}", f"on {text}"):
        spans, rest = find(wording, now)
        if spans and not rest.strip():
            return spans[0].seconds()
    raise UserError(f"{text!r} is not a date; write it like 2026-03-02, March or last week.")


def _is_year(word: str) -> bool:
    return len(word) == 4 and word.isdecimal() and word[:2] in ("19", "20")


def _calendar(today: date, day: str | None, month: str | None, year: str | None) -> list[Span]:
    """The spans that a calendar date may mean. With no year, there is one for each recent year."""
    if year and int(year) < 1971:
        raise ValueError(year)
    if year and not month:
        return [Span(date(int(year), 1, 1), date(int(year), 12, 31))]
    number = int(month) if month and month.isdecimal() else MONTHS.index(str(month)[:3]) + 1
    spans = []
    for each in [int(year)] if year else range(today.year, today.year - YEARS_BACK, -1):
        whole = _month(date(each, number, 1))
        if not day:
            spans.append(whole)
        elif 0 < int(day) <= whole.last.day:
            spans.append(Span(*[date(each, number, int(day))] * 2))
    if not spans:
        raise ValueError(day)
    return [span for span in spans if year or span.first <= today]


def _month(day: date) -> Span:
    first = day.replace(day=1)
    return Span(first, (first + timedelta(31)).replace(day=1) - timedelta(1))


def _weekday(today: date, name: str) -> list[Span]:
    day = today - timedelta((today.weekday() - WEEKDAYS.index(name)) % 7 or 7)
    return [Span(day, day)]


def _period(today: date, which: str, unit: str) -> list[Span]:
    back = 1 if which == "last" else 0
    if unit == "week":
        monday = today - timedelta(today.weekday() + 7 * back)
        return [Span(monday, monday + timedelta(6))]
    if unit == "month":
        return [_month(today.replace(day=1) - timedelta(back))]
    return _calendar(today, None, None, str(today.year - back))


def _days(amount: str, unit: str) -> int:
    named = {"a": 1, "a couple of": 2, "a few": 3, "few": 3} | {
        n: i for i, n in enumerate(NUMBERS, 1)
    }
    return (named.get(amount) or int(amount)) * UNIT_DAYS[unit]


def _ago(today: date, amount: str, unit: str) -> list[Span]:
    # "Two weeks ago" is not meant to the day.
    middle, slack = today - timedelta(_days(amount, unit)), timedelta(UNIT_DAYS[unit] // 2)
    return [Span(middle - slack, middle + slack)]


AMOUNT = rf"(\d{{1,2}}|a couple of|a few|few|a|{'|'.join(NUMBERS)}) (day|week|month|year)s?"
FORMS: list[tuple[str, Callable[..., list[Span]]]] = [
    (rf"{YEAR}-(\d\d)(?:-(\d\d))?", lambda today, y, m, d: _calendar(today, d, m, y)),
    (rf"{DAY}(?: of)? ({MONTH})(?:,? ?{YEAR})?", _calendar),
    (rf"({MONTH}) {DAY}(?:,? ?{YEAR})?", lambda today, m, d, y: _calendar(today, d, m, y)),
    (rf"({MONTH}),?(?: of)? {YEAR}", lambda today, m, y: _calendar(today, None, m, y)),
    (
        rf"last ({MONTH})",
        lambda today, m: [s for s in _calendar(today, None, m, None) if s.last < today][:1],
    ),
    (
        rf"(?:in|during|from|of|early|late|mid) ({MONTH})",
        lambda today, m: _calendar(today, None, m, None),
    ),
    (rf"(?:in|during|of) {YEAR}", lambda today, y: _calendar(today, None, None, y)),
    (rf"(?:last|on|this past) ({'|'.join(WEEKDAYS)})", _weekday),
    (r"(last|this) (week|month|year)", _period),
    (rf"{AMOUNT} ago", _ago),
    (rf"(?:last|past) {AMOUNT}", lambda today, *n: [Span(today - timedelta(_days(*n)), today)]),
    (r"yesterday|last night", lambda today: _ago(today, "1", "day")),
    (r"today|this morning", lambda today: [Span(today, today)]),
]
