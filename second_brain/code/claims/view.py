"""A checkout as one provider sees it. Whatever the provider reads is recorded as its input.

Hooks load this module only to read stored claims, so what a provider needs is imported on use.
"""

import os
import re
import stat
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from functools import cache, cached_property
from typing import TYPE_CHECKING, TypeVar

from second_brain import files
from second_brain.code.map import database
from second_brain.code.map.codemap import CodeMap
from second_brain.text import decode, digest, one_line, shorten

if TYPE_CHECKING:
    from second_brain.code.map.history import History

T = TypeVar("T")
EXPORT = ".second-brain/"
PROBLEM_CHARS = 200
# The names of a provider's inputs that are not files. The zero byte keeps them apart from paths.
CODE, HISTORY, PATHS = "\0code", "\0history", "\0paths"


class Inputs:
    """The present state of whatever a provider may have read."""

    def __init__(self, code: CodeMap) -> None:
        self.code = code
        self._real_folder = cache(os.path.realpath)

    @cached_property
    def paths(self) -> list[str]:
        from second_brain.code.map.sources import matcher

        is_excluded = matcher(f"{self.code.settings.code_exclude},/{EXPORT}")
        listed = set(self.code.listed)
        return sorted(p for p in listed if p.isprintable() and p[-1] != "/" and not is_excluded(p))

    @cached_property
    def _listing(self) -> str:
        own = (path for path in self.code.listed if not path.startswith(EXPORT))
        return digest("\0".join([self.code.settings.code_exclude, *own]))

    def state(self, name: str) -> object:
        """Return a value that changes whenever the input with this name does."""
        if name == PATHS:
            return self._listing
        if name == HISTORY:
            _ = self.code.history  # Asking for it brings it up to date.
            return database.get(self.code.db, database.HEAD)
        if name == CODE:
            return database.get(self.code.db, database.BUILD)
        return digest(self.content(name))

    def content(self, path: str) -> bytes:
        """Read a file, but not through a link, which could bring a private file into an export."""
        file = self.code.root / path
        try:
            status, folder = file.lstat(), self._real_folder(os.path.dirname(file))
            is_inside = os.path.join(folder, "").startswith(os.path.join(self.code.root, ""))
            fits = status.st_size <= self.code.max_bytes
            is_readable = stat.S_ISREG(status.st_mode) and is_inside and fits
            return (files.read(file) or b"") if is_readable else b""
        except (OSError, ValueError):
            return b""


class View:
    """A `Repository`, which also gives built-in providers the code map and the history."""

    def __init__(self, inputs: Inputs, provider: str) -> None:
        self._inputs, self._provider = inputs, provider
        self.depends_on: dict[str, object] = {}
        self.problems: list[str] = []

    def _record_input(self, name: str) -> None:
        if name not in self.depends_on:
            self.depends_on[name] = self._inputs.state(name)

    @property
    def paths(self) -> Sequence[str]:
        self._record_input(PATHS)
        return self._inputs.paths

    def named(self, *patterns: str) -> list[str]:
        """Return the paths whose endings match one of these globs."""
        globs = (translate(pattern).replace(".*", "[^/]*") for pattern in patterns)
        fits = re.compile(f"/(?:{'|'.join(globs)})").search
        return [path for path in self.paths if fits(f"/{path}")]

    def read(self, path: str) -> str:
        path = str(path)  # It is stored, and another package may give a `Path`.
        data = self._inputs.content(path)
        self.depends_on[path] = digest(data)
        return decode(data)

    def problem(self, path: str, line: int, message: str) -> None:
        self.problems.append(f"{path}:{line or 1}: {shorten(one_line(message), PROBLEM_CHARS)}")

    @property
    def code(self) -> CodeMap:
        self._record_input(CODE)
        return self._inputs.code

    @property
    def history(self) -> "History":
        self._record_input(HISTORY)
        return self._inputs.code.history

    def mentioning(self, *identifiers: str) -> list[str]:
        """Return the source files that have one of these words, according to the word index."""
        from second_brain.code.map import words

        code = self.code
        found = {n for name in identifiers for n, _ in code.postings(words.whole(name))}
        return sorted(code.files[number].path for number in found if number in code.files)

    def each(self, name: str, paths: Iterable[str], work: Callable[[str, str], T]) -> dict[str, T]:
        """Return `work(path, text)` for each source file, cached until its content changes.

        The result is stored, so it must be made of built-in types and hold no secret.
        """
        db, key = self.code.db, f"each {self._provider} {name}"
        hashes, cached, current = database.hashes(db), database.load(db, key) or {}, {}
        for path in paths:
            if path in cached and cached[path][0] == hashes[path]:
                current[path] = cached[path]
            else:
                current[path] = hashes[path], work(path, decode(self._inputs.content(path)))
        if current != cached:
            database.save(db, key, current)
        return {path: result for path, (_, result) in current.items()}
