"""Imported text that the client is giving the model by itself, and that we therefore do not.

It is worked out from the files each time, so a line that leaves CLAUDE.md is ours to give again.
"""

from functools import cached_property

from second_brain.memory import Memory
from second_brain.store import hot, imports
from second_brain.text import clean, one_line

# Shorter text must be whole lines: "use tabs" is also in "never use tabs".
LONG_CHARS = 200


class Loaded:
    def __init__(self, memory: Memory, touched: str = "") -> None:
        self.memory, self.touched = memory, touched

    def has(self, text: str) -> bool:
        if not self._text:
            return False
        if "[redacted" in text:
            from second_brain.redact import redact

            return _Lines(redact(self._text)).have(text)
        return self._lines.have(text)

    def has_passage(self, text: str) -> bool:
        """As the index holds it: without some markup, and a hot-tier item led by its headings."""
        if not self._text:
            return False
        parts = text.split(": ", 3) if "\n" not in text else [text]
        tails = [": ".join(parts[n:]) for n in range(len(parts))]
        return any(self.has(tail) or self._plain.have(tail) for tail in tails)

    @cached_property
    def _text(self) -> str:
        """No file is read for someone who has imported nothing."""
        memory = self.memory
        if not (memory.root and imports.exist(memory.db, memory.project)):
            return ""
        from second_brain.store import instructions

        return clean(instructions.loaded(memory.settings, memory.root, self.touched))

    @cached_property
    def _lines(self) -> "_Lines":
        return _Lines(self._text)

    @cached_property
    def _plain(self) -> "_Lines":
        from second_brain.search.chunks import plain

        return _Lines(plain(self._text))


class _Lines:
    """Text without its bullets and spacing, which still knows where its lines began and ended."""

    def __init__(self, text: str) -> None:
        lines = _bare_lines(text)
        self.text, self.starts, at = " ".join(lines) + " ", {0}, 0
        for line in lines:
            self.starts.add(at := at + len(line) + 1)

    def have(self, text: str) -> bool:
        lines = _bare_lines(text)
        return bool(lines) and all(map(self._have, lines))

    def _have(self, line: str) -> bool:
        at = -1
        while (at := self.text.find(line, at + 1)) >= 0:
            if len(line) >= LONG_CHARS or {at, at + len(line) + 1} <= self.starts:
                return True
        return False


def _bare_lines(text: str) -> list[str]:
    lines = map(one_line, text.split("\n"))
    bare = (line[bullet.end() :] if (bullet := hot.BULLET.match(line)) else line for line in lines)
    return [line for line in bare if line]
