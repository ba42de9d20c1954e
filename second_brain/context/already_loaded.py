"""Imported text that is not ours to give: the client loads it, or its file has since dropped it.

It is worked out from the files each time, so what was in a deleted CLAUDE.md is given again.
"""

from functools import cached_property

from second_brain.context.file_contents import Lines, outdated
from second_brain.memory import Memory
from second_brain.store import imports
from second_brain.text import clean


class Loaded:
    def __init__(self, memory: Memory, touched: str = "", *, outdated_only: bool = False) -> None:
        self.memory, self.touched, self.outdated_only = memory, touched, outdated_only

    def has(self, text: str) -> bool:
        if not self._text:
            return False
        if "[redacted" in text:
            from second_brain.redact import redact

            return Lines(redact(self._text)).have(text)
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
        from second_brain.context import instruction_files

        texts = [
            row.text for row in outdated(memory.db, memory.settings, memory.project, memory.root)
        ]
        if not self.outdated_only:
            texts.append(instruction_files.loaded(memory.settings, memory.root, self.touched))
        return clean("\n\n".join(texts))

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self._text)

    @cached_property
    def _plain(self) -> Lines:
        from second_brain.search.chunks import plain

        return Lines(plain(self._text))
