"""The `source` of a record that was learned from a conversation, as it is stored."""

import re
from typing import NamedTuple


class Said(NamedTuple):
    speaker: str
    turn: str
    session: str

    def __str__(self) -> str:
        return f"{self.speaker} turn {self.turn} of session {self.session}"


def said_in(source: str) -> Said | None:
    """None for a record that came from elsewhere."""
    found = re.fullmatch(r"(\w+) turn (.*?) of session (.*)", source)
    return Said(*found.groups()) if found else None
