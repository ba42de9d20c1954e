"""What all indexes share: reading a source again when it changes, and rebuilding after damage.

Most hooks only read an index. So here and in each index, the code that writes to one or makes
vectors is imported where it is used.
"""

import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from second_brain import files, log
from second_brain.errors import UserError
from second_brain.search.index import SCHEMA, Index
from second_brain.settings import Settings
from second_brain.store.caches import delete_database, is_damage
from second_brain.store.state import is_hook_wait, release, transaction

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder

T = TypeVar("T")
FOREVER = float("inf")
# Other writers wait for the index no longer than one batch.
BATCH_SECONDS = 0.1


class Indexed(ABC):
    """An index, and the sources that it is kept in step with.

    A source is whatever is read in one go, such as a file. It is read again when its stamp changes.
    """

    name: str

    def __init__(self, db: sqlite3.Connection, settings: Settings, wait: float) -> None:
        self.db, self.settings, self.wait = db, settings, wait
        self.path = settings.home / "cache" / f"{self.name}.db"
        self._index: Index | None = None

    @abstractmethod
    def sources(self) -> dict[str, str]:
        """Every source that there is now, and its stamp."""

    @abstractmethod
    def load(self, index: Index, source: str, stamp: str) -> None:
        """Write one source into the index, inside the caller's transaction."""

    def stamp(self, source: str) -> str:
        """One source's stamp now. It is empty if the source is gone."""
        return self.sources().get(source, "")

    def owns(self, source: str) -> bool:
        """Whether `sources` would list it, if it were still there."""
        return True

    def use(self, work: Callable[[Index], T]) -> T:
        """Run `work` on the index. A damaged one is thrown away, and `work` gets a new one."""
        try:
            return work(self._open())
        except sqlite3.DatabaseError as error:
            if not is_damage(error, self.path, SCHEMA):
                raise
            log.error(self.settings.home, f"the index of {self.name}, now rebuilt", error)
            self.discard()
            # A hook has no time for all of a large store. The worker does the rest.
            self._scan(self._open(), self.wait if is_hook_wait(self.wait) else FOREVER)
            return work(self._open())

    def scan(self, seconds: float = FOREVER) -> int | None:
        """Find every change. Returns how many sources changed, or None if time ran out."""
        return self.use(lambda index: self._scan(index, seconds))

    def recheck(self, sources: Iterable[str]) -> int:
        """Bring only these sources up to date. Returns how many had changed."""
        now = {source: self.stamp(source) for source in sources}

        def update(index: Index) -> int:
            known = index.stamps(now)
            changed = {s: stamp for s, stamp in now.items() if known.get(s, "") != stamp}
            self._update(index, changed, FOREVER)
            return len(changed)

        return self.use(update) if now else 0

    @property
    def is_scanned(self) -> bool:
        """Whether the index has ever been complete, for the wiki that is set now."""
        return self.use(lambda index: index.get("wiki")) == str(self.settings.wiki)

    def missing_vectors(self, at_most: int = -1) -> int:
        from second_brain.search import model

        if model.why_not(self.settings) or not (found := model.locate(self.settings)):
            return 0
        from second_brain.search import vectors

        return self.use(lambda index: vectors.missing(index, found.key, at_most))

    def embed(self, encoder: "Encoder", limit: int, threads: int = 1) -> int:
        """Compute up to `limit` missing vectors. Returns how many there were."""
        from second_brain.search import vectors

        return self.use(lambda index: vectors.embed(index, encoder, limit, threads))

    def discard(self) -> None:
        if self._index:
            self._index.db.close()
        self._index = None
        delete_database(self.path)

    def close(self) -> None:
        if self._index:
            release(self.path, self._index.db)
        self._index = None

    def _open(self) -> Index:
        self._index = self._index or Index(self.path, self.wait)
        return self._index

    def _scan(self, index: Index, seconds: float) -> int | None:
        deadline, known, found = time.monotonic() + seconds, index.stamps(), self.sources()
        changed = dict.fromkeys(filter(self.owns, known.keys() - found.keys()), "")
        changed |= {source: stamp for source, stamp in found.items() if known.get(source) != stamp}
        if not self._update(index, changed, deadline):
            return None
        index.set("wiki", str(self.settings.wiki))
        return len(changed)

    def _update(self, index: Index, changed: dict[str, str], deadline: float) -> bool:
        waiting = sorted(changed.items(), reverse=True)
        while waiting and time.monotonic() < deadline:
            from second_brain.search import writer

            pause = time.monotonic() + BATCH_SECONDS
            with transaction(index.db):
                while waiting and time.monotonic() < pause:
                    source, stamp = waiting.pop()
                    if not stamp:
                        writer.remove(index, source)
                    # Another process may have loaded it since the scan.
                    elif index.stamps([source]).get(source) != stamp:
                        self.load(index, source, stamp)
        return not waiting


def file_stamp(path: Path) -> str:
    try:
        return files.stamp(path.stat())
    except OSError:
        return ""


def load_encoder(settings: Settings) -> "Encoder | None":
    """The embedding model, or None when search has to do with keywords."""
    from second_brain.search import model

    found = model.locate(settings) if settings.vectors and model.has_runtime() else None
    if not found:
        return None
    try:
        from second_brain.search import encoder

        return encoder.load(found)
    except (ImportError, UserError) as error:
        log.error(settings.home, "vectors", error)
        return None
