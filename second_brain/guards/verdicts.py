"""What a guard decides, and the facts about a call's surroundings that it decides from."""

import os
from pathlib import Path
from typing import NamedTuple

from second_brain.guards.steps import UNKNOWN
from second_brain.settings import Settings
from second_brain.text import shorten


class Verdict(NamedTuple):
    """A guard's objection to a call."""

    rule: str
    decision: str  # "deny" for certain harm or a declared policy, and otherwise "ask".
    reason: str
    instead: str  # What the agent could do instead.

    @property
    def message(self) -> str:
        return f"Second Brain ({self.rule}): {self.reason} Instead: {self.instead}"


class GuardContext(NamedTuple):
    settings: Settings
    root: Path  # The project's root folder.
    cwd: str

    @property
    def home(self) -> Path:
        return resolve_path(str(self.settings.user_home))


def resolve_path(path: str) -> Path:
    """Resolve a path, even one with unknown parts or characters that cannot be encoded."""
    # No system takes a longer path, and resolving one is slow.
    said = path[:1024].replace(UNKNOWN, "_")
    try:
        return Path(os.path.realpath(said))
    except UnicodeError:
        return Path(os.path.realpath(said.encode(errors="replace").decode()))


def quote_word(word: object) -> str:
    """Quote a word of the command for a message, with unknown values as `$NAME`."""
    parts = str(word).split(UNKNOWN)
    text = "".join(f"${part}" if n % 2 else part for n, part in enumerate(parts))
    return f"`{shorten(text, 120)}`"
