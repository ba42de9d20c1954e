"""What a guard decides, and the facts about a call's surroundings that it decides from."""

import os
from pathlib import Path
from typing import NamedTuple

from second_brain.guards.steps import UNKNOWN
from second_brain.settings import Settings
from second_brain.text import shorten


class Verdict(NamedTuple):
    rule: str
    decision: str  # deny for certain harm or declared policy, and otherwise ask.
    reason: str
    instead: str

    @property
    def message(self) -> str:
        return f"Second Brain ({self.rule}): {self.reason} Instead: {self.instead}"


class GuardContext(NamedTuple):
    settings: Settings
    root: Path  # The project's.
    cwd: str

    @property
    def home(self) -> Path:
        return real(str(self.settings.user_home))


def real(path: str) -> Path:
    # No system takes a longer path, and resolving one is slow.
    said = path[:1024].replace(UNKNOWN, "_")
    try:
        return Path(os.path.realpath(said))
    except UnicodeError:
        return Path(os.path.realpath(said.encode(errors="replace").decode()))


def shown(word: object) -> str:
    """A word of the command, as it can stand in a message."""
    parts = str(word).split(UNKNOWN)
    return f"`{shorten(''.join('$' * (n % 2) + part for n, part in enumerate(parts)), 120)}`"
