"""Dates as people and their editors write them in a header."""

import re
from contextlib import suppress
from datetime import datetime

from second_brain.text import parse_timestamp, timestamp

NAMED = ("%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y", "%Y %B %d", "%Y %b %d")
CLOCK = re.compile(
    r"(?i)(?:,? +(?:at +)?|T)([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))? *([ap]m)?"
    r" *(?:utc|gmt|z)?([+-][01]\d:?[0-5]\d)?(?: \(.*\))?$"
)
# A date and time with few or no separators, as in a file's name or a Zettelkasten id.
PACKED = r"((?:19|20)\d\d-?\d\d-?\d\d)(?:(?<=\d{8})|[_ -])(\d\d)[-.]?(\d\d)(?:[-.]?(\d\d))?"
FILLER = r"(?i)\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\bof\b|(?<=sep)t\b"


class BadDate(ValueError):
    pass


def iso(written: str) -> str:
    """The date in ISO form. Raises `BadDate` if it is no date, or can be read in two ways."""
    text = written.strip("[] ").partition("|")[0][:100]
    if re.fullmatch(r"\d{10}(?:\d{3})?", text):  # Dendron counts milliseconds.
        return timestamp(int(text[:10]))
    if packed := re.fullmatch(PACKED, text):
        text = f"{packed[1].replace('-', '/')} {':'.join(packed.groups('00')[1:])}"
    if not text or (parse_timestamp(text) and text[4] == "-"):
        return text
    clock = CLOCK.search(text)
    days = _readings(text[: clock.start()] if clock else text)
    if len(days) != 1:
        cause = f"may be {' or '.join(sorted(days))}" if days else "is not a date"
        raise BadDate(f"{written[:60]!r} {cause}; write it as YYYY-MM-DD")
    if not clock:
        return days.pop()
    hour = int(clock[1])
    if clock[4]:
        hour = hour % 12 + (12 if clock[4].lower() == "pm" else 0)
    return f"{days.pop()}T{hour:02}:{clock[2]}:{clock[3] or '00'}{clock[5] or 'Z'}"


def _readings(text: str) -> set[str]:
    words = " ".join(re.findall(r"[^\W_年月日년월일]+", re.sub(FILLER, "", text)))
    # With dots between its numbers, a date has its day first.
    numbered = ["%Y %m %d", "%Y%m%d" if len(words) == 8 else "%d %m %Y"]
    numbered += ["%d %m %Y"] if "." in text else ["%d %m %Y", "%m %d %Y"]
    found = set()
    for form in numbered if words.replace(" ", "").isdecimal() else NAMED:
        with suppress(ValueError):
            found.add(datetime.strptime(words, form).date().isoformat())
    return found
