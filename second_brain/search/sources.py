"""Keeping the index in step with what it indexes: pages, hot-tier files and waiting dreams.

A source is named `page:PATH`, `hot:PATH` or `dream:ID`, and is read again when its stamp changes.
"""

import os
import sqlite3
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from second_brain import files
from second_brain.errors import Problem
from second_brain.search.index import Entry, Index
from second_brain.settings import Settings
from second_brain.store import dreams, hot, wiki
from second_brain.store.state import transaction

# Other writers wait for the index no longer than one batch.
BATCH_SECONDS = 0.1


class Sources:
    def __init__(self, index: Index, db: sqlite3.Connection, settings: Settings) -> None:
        self.index, self.db, self.settings = index, db, settings

    @property
    def is_scanned(self) -> bool:
        """Whether the index has ever held all of this wiki."""
        return self.index.get("wiki") == str(self.settings.wiki)

    def scan(self, seconds: float = float("inf")) -> int | None:
        """Find every change. Returns how many sources changed, or None if time ran out."""
        known, home = self.index.stamps(), self.settings.home
        found = {f"page:{path}": stamp for path, stamp in wiki.scan(self.settings.wiki).items()}
        tiers = [hot.path_of(project) for project in ("", *_folders(home / "projects"))]
        found |= {f"hot:{path}": stamp for path in tiers if (stamp := _stamp(home / path))}
        found |= {f"dream:{dream}": "pending" for dream in dreams.ids(self.db, "pending")}
        changed = dict.fromkeys(known.keys() - found.keys(), "")
        changed |= {source: stamp for source, stamp in found.items() if known.get(source) != stamp}
        if not self._update(changed, time.monotonic() + seconds):
            return None
        self.index.set("wiki", str(self.settings.wiki))
        return len(changed)

    def recheck(self, sources: Iterable[str]) -> int:
        """Bring just these up to date. Returns how many had changed."""
        now = {source: self._stamp(source) for source in sources}
        known = self.index.stamps(now)
        changed = {source: stamp for source, stamp in now.items() if known.get(source, "") != stamp}
        self._update(changed, float("inf"))
        return len(changed)

    def _update(self, changed: dict[str, str], deadline: float) -> bool:
        waiting = list(changed.items())[::-1]
        while waiting and time.monotonic() < deadline:
            pause = time.monotonic() + BATCH_SECONDS
            with transaction(self.index.db):
                while waiting and time.monotonic() < pause:
                    source, stamp = waiting.pop()
                    if not stamp:
                        self.index.remove(source)
                    elif self.index.stamps([source]).get(source) != stamp:
                        self.index.put(source, stamp, *self._read(source))
        return not waiting

    def _stamp(self, source: str) -> str:
        kind, _, name = source.partition(":")
        if kind == "dream":
            return "pending" if name in dreams.ids(self.db, "pending") else ""
        return _stamp((self.settings.wiki if kind == "page" else self.settings.home) / name)

    def _read(self, source: str) -> tuple[list[Entry], str]:
        kind, _, name = source.partition(":")
        try:
            if kind == "page":
                return self._read_page(name)
            if kind == "hot":
                records = hot.read(self.settings.home, hot.project_of(name))
                return [Entry(record, name, moment(record.valid_from)) for record in records], ""
        except (Problem, OSError) as problem:
            return [], str(problem)
        dream = dreams.get(self.db, name)
        return [Entry(record, "", dream.time) for record in dreams.held(dream)], ""

    def _read_page(self, path: str) -> tuple[list[Entry], str]:
        from second_brain.store import pages

        record, candidates, problem = pages.read(self.settings.wiki, path)
        when = moment(record.valid_from) or (self.settings.wiki / path).stat().st_mtime
        entries = [Entry(record, path, when)]
        if candidates and record.status in ("current", "stale"):
            unreviewed = record._replace(text=candidates, status="candidate", method="inferred")
            entries.append(Entry(unreviewed, path, when))
        return entries, problem and f"{path}: {problem}; mend the lines between the --- marks."


def moment(date: str) -> float:
    """Seconds since the epoch, or 0 for anything but an ISO date."""
    try:
        parsed = datetime.fromisoformat(date)
        return max(0.0, parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        return 0.0


def _stamp(path: Path) -> str:
    try:
        return files.stamp(path.stat())
    except OSError:
        return ""


def _folders(path: Path) -> list[str]:
    return os.listdir(path) if path.is_dir() else []
