"""Recognising a prompt that asks about earlier work, and has no subject of its own."""

import re

from second_brain.search import dates

MAX_CHARS = 160
# In these, "continue" can only mean an earlier session.
EARLIER = (
    r"\bwhere (?:were|was|did|are) (?:we|i|you)(?: at| leave| stop|\W*$)|\bleft off\b"
    r"|\b(?:last|previous) (?:session|time)\W*$|\bwhat (?:were|was) (?:we|i) (?:doing|working)"
    r"|\bcatch me up\b|\bfrom yesterday\b|前回|上次|на ч[её]м (?:мы )?остановились"
)
GO_ON = (
    r"(?:(?:ok(?:ay)?|please|pls|so|now|hi|hey|let'?s|can you|can we|just)\b[\s,.!]*)*"
    r"(?:c[ontiu]{4,7}e?\b|continu\w*|go on|keep going|carry on|resume|proceed"
    r"|pick (?:it |back )?up|finish|what'?s (?:next|left)|next\W*$|status\W*$|back to (?:it|work)"
    r"|weiter|mach weiter|sigue|продолж|дальше|続|つづ|继续|繼續|계속)"
)
# A question about a day's work has no other words than these and the date.
DAY_WORDS = frozenset(
    """a about accomplish accomplished again all and been can change changed changes did do doing
    done finish finished get give got had happen happend happened has have here hey hi i in last me
    my of ok okay on our please pls project quick recap remind repo s session sessions ship shipped
    so summarise summarize summary tell the this to up us was wat we were what whats wht with work
    worked working you""".split()
)
ASKING = frozenset("what whats wat wht recap summarise summarize summary remind".split())


def asks_to_continue(prompt: str) -> bool:
    """Whether it says to go on, and next to nothing else."""
    return len(prompt.split()) <= 4 and opens_by_continuing(prompt)


def opens_by_continuing(prompt: str) -> bool:
    said = prompt[:MAX_CHARS].strip().lower().replace("’", "'")
    return bool(re.match(GO_ON, said)) or names_an_earlier_session(prompt)


def names_an_earlier_session(prompt: str) -> bool:
    return len(prompt) <= MAX_CHARS and bool(re.search(EARLIER, prompt.lower()))


def asks_about_a_day(prompt: str) -> bool:
    return bool(span_asked_about(prompt, now=2e9))  # Any time will do to find a date's words.


def span_asked_about(prompt: str, now: float) -> tuple[float, float] | None:
    """The start and end of the time in "what did we do yesterday?"."""
    if len(prompt) > MAX_CHARS:
        return None
    said = prompt.lower()
    if ASKING.isdisjoint("".join(c if c.isalpha() else " " for c in said).split()):
        return None
    spans, rest = dates.find(re.sub(r"\by[est]{2,3}e?r?[day]{2,3}\b", "yesterday", said), now)
    is_bare = DAY_WORDS.issuperset(re.findall(r"\w+", rest))
    return spans[0].seconds() if spans and is_bare else None
