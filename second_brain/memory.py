"""One open store, seen from one project, and the one path by which it is written."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from second_brain import locks, log, processes, trust
from second_brain.errors import Problem
from second_brain.project import find_checkout, project_name
from second_brain.records import Change
from second_brain.redact import redact
from second_brain.settings import Settings
from second_brain.store import dreams, projects
from second_brain.store.state import open_state
from second_brain.text import clean, one_line, shorten

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder
    from second_brain.search.sources import Sources
    from second_brain.store.journal import Edit, Journal, Operation

T = TypeVar("T")


class Outcome(NamedTuple):
    """What became of a changeset."""

    ids: tuple[str, ...] = ()  # The records that were written, or were there already.
    operation: str = ""  # Empty when no file changed.
    dream: str = ""  # Where the rest waits for review.
    moved: tuple[str, ...] = ()  # Pages made from what no longer fits the hot tier.


class Memory:
    def __init__(
        self,
        settings: Settings,
        folder: Path | None = None,
        *,
        wait: float = 30,
        refresh: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`wait` is how long a locked database is waited for: hooks cannot afford much.

        With `refresh`, git is asked whether the repository has gained a remote or a first commit.
        """
        self.settings, self.wait, self.now = settings, wait, clock
        self._sources: Sources | None = None
        self.db = open_state(settings.home, wait)
        self.project = ""
        if folder:
            try:
                checkout = find_checkout(folder, settings.environ.get("CLAUDE_PROJECT_DIR", ""))
                self.project = projects.identify(self.db, checkout, refresh=refresh)
            except BaseException:
                self.db.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._close_index()
        self.db.close()

    @property
    def projects(self) -> tuple[str, ...]:
        """What a page's `project:` may say for it to be seen here. People write the bare name."""
        return ("", self.project, project_name(self.project))

    @property
    def journal(self) -> "Journal":
        from second_brain.store.journal import Journal

        return Journal(self.db, self.settings)

    def submit(self, changes: Sequence[Change], actor: trust.Actor, summary: str) -> Outcome:
        """Redact, apply the trust policy, then commit what may be and hold the rest."""
        now, held = self.screen(changes, actor)
        outcome = self.commit(now, actor, summary) if now else Outcome()
        return outcome._replace(dream=self.hold(held)) if held else outcome

    def screen(
        self, changes: Sequence[Change], actor: trust.Actor
    ) -> tuple[list[Change], list[Change]]:
        """The changes, redacted and attributed: those to apply now, and those to hold."""
        now: list[Change] = []
        held: list[Change] = []
        for change in changes:
            change = trust.attribute(_redacted(change), actor)
            (now if trust.may_apply(change, actor, self.settings.auto_accept) else held).append(
                change
            )
        return now, held

    def hold(self, changes: Sequence[Change]) -> str:
        waiting = dreams.select(self.db, ["pending"], self.project)
        same = next((dream.id for dream in waiting if dream.changes == tuple(changes)), "")
        dream = same or dreams.create(self.db, self.project, changes, "pending", self.now())
        self.reindex([f"dream:{dream}"])
        return dream

    def commit(
        self,
        changes: Sequence[Change],
        actor: trust.Actor,
        summary: str,
        also: Callable[[int], object] = lambda number: None,
    ) -> Outcome:
        """Write changes that `screen` has passed, or that a person has accepted."""
        from second_brain.store.changes import Plan

        with self.journal.locked():
            plan = Plan(self.settings, self.project, self.now()).apply(changes)
            operation = self._write(plan.edits, actor, summary, also).id if plan.edits else ""
        return Outcome(tuple(plan.ids), operation, "", tuple(plan.moved))

    def undo(self, operation: str = "") -> tuple["Operation", "Operation"]:
        """Returns what was undone, and the operation that undid it."""
        from second_brain.store.journal import number_of

        journal = self.journal

        def mark(by: int) -> None:
            for number, holds in journal.mark_undone(number_of(target.id), by):
                dreams.follow_undo(self.db, number, holds)

        with journal.locked():
            target = journal.get(operation) if operation else journal.latest_own()
            summary = f"undo {target.id}: {target.summary}"
            return target, self._write(journal.inverse(target), "person", summary, mark)

    def _write(
        self, edits: Sequence["Edit"], actor: str, summary: str, also: Callable[[int], object]
    ) -> "Operation":
        summary = shorten(one_line(redact(clean(summary))), 120)
        try:
            operation = self.journal.commit(edits, actor, summary, self.now(), also)
        except OSError as error:
            raise Problem(
                f"{error.filename or 'A file'} cannot be written ({error.strerror}); nothing was "
                "changed. Check its rights and the free space."
            ) from None
        self.reindex(f"{'page' if e.root == 'wiki' else 'hot'}:{e.path}" for e in edits)
        return operation

    def reindex(self, sources: Iterable[str]) -> None:
        """A write has succeeded even if this fails: the next scan catches up."""
        names = list(sources)
        try:
            self.searching(lambda indexed: indexed.recheck(names))
        except (sqlite3.Error, OSError) as error:
            log.error(self.settings.home, "index", error)

    def scan(self) -> int:
        """Bring the index up to date with every hand edit. Returns how many sources changed."""
        self.journal.recover()
        return self.searching(lambda indexed: indexed.scan()) or 0

    def searching(self, use: Callable[["Sources"], T]) -> T:
        """Run `use` on the index. A damaged one is thrown away, and `use` gets a new one."""
        from second_brain.search import index

        try:
            return use(self._open_index())
        except sqlite3.DatabaseError as error:
            if not index.is_damage(error):
                raise
            log.error(self.settings.home, "index, now rebuilt", error)
            self.discard_index()
            # A hook has no time for all of a large wiki. The worker does the rest.
            self._open_index().scan(self.wait if self.wait < 1 else float("inf"))
            return use(self._open_index())

    def encoder(self) -> "Encoder | None":
        """The embedding model, or None when search has to do with keywords."""
        from second_brain.search import model

        found = None if model.why_not(self.settings) else model.locate(self.settings)
        if not found:
            return None
        try:
            from second_brain.search import encoder

            return encoder.load(found)
        except (ImportError, Problem) as error:
            log.error(self.settings.home, "vectors", error)
            return None

    def embed(self, limit: int) -> tuple[int, int]:
        """Compute up to `limit` missing vectors. Returns how many were made, and are left."""
        from second_brain.search import model

        if model.why_not(self.settings) or not (found := model.locate(self.settings)):
            return 0, 0
        from second_brain.search import vectors

        def run(indexed: "Sources") -> tuple[int, int]:
            missing = vectors.missing(indexed.index, found.key)
            # The model is loaded only when there is work for it.
            if not missing or not (encoder := self.encoder()):
                return 0, 0
            made = vectors.embed(indexed.index, encoder, limit)
            if made >= missing:
                vectors.prune(indexed.index, encoder.key)
            return made, max(0, missing - made)

        return self.searching(run)

    def embed_all(self, progress: Callable[[int, int], object]) -> int:
        done = 0
        while (step := self.embed(64))[0]:
            done += step[0]
            progress(done, done + step[1])
        return done

    @property
    def worker_lock(self) -> Path:
        return self.settings.home / "run" / "worker.lock"

    def wake_worker(self) -> None:
        """A worker that is already running looks at the queue again before it leaves."""
        if self.settings.worker and not locks.is_held(self.worker_lock):
            processes.detach("drain", "--background")

    def discard_index(self) -> None:
        from second_brain.search import index

        self._close_index()
        index.discard(self.settings.home / "cache" / "pages.db")

    def _open_index(self) -> "Sources":
        from second_brain.search.index import Index
        from second_brain.search.sources import Sources

        if self._sources is None:
            index = Index(self.settings.home / "cache" / "pages.db", self.wait)
            self._sources = Sources(index, self.db, self.settings)
        return self._sources

    def _close_index(self) -> None:
        if self._sources:
            self._sources.index.db.close()
            self._sources = None


def _redacted(change: Change) -> Change:
    record = change.record
    return change._replace(
        record=record._replace(
            text=redact(clean(record.text)).strip(),
            title=redact(clean(record.title)),
            quote=redact(clean(record.quote)),
            about=tuple(redact(clean(anchor)) for anchor in record.about),
        )
    )
