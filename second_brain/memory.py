"""`Memory`: the open store as one project sees it, and the only way to write to the notes.

A write goes through `submit`. That applies the trust policy, commits what may be committed as one
operation in the journal, and holds the rest in a dream for review.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NewType, Self

from second_brain import locks, log, processes, trust
from second_brain.errors import UserError
from second_brain.project import checkout_scope, project_name
from second_brain.records import Change, Record
from second_brain.redact import scrub, scrub_line
from second_brain.settings import Settings
from second_brain.store import notices, projects
from second_brain.store.state import (
    is_hook_wait,
    is_missing,
    is_unfinished,
    open_stand_in,
    open_state,
    release,
)

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder
    from second_brain.search.indexes.base import Indexed
    from second_brain.search.indexes.pages import Pages
    from second_brain.store.journal import Edit, Journal, Operation
    from second_brain.store.moves import Move


# Only `Memory.apply_trust_policy` makes these two, and `commit` and `hold` take nothing else. So
# the type checker refuses a write that has not been redacted and checked against the policy.
Approved = NewType("Approved", Change)
Held = NewType("Held", Change)


class Screened(NamedTuple):
    """Redacted changes, divided by the trust policy."""

    approved: list[Approved]  # These may be committed now.
    held: list[Held]  # These must wait in a dream for the person's review.


class Outcome(NamedTuple):
    """The result of submitting some changes."""

    ids: tuple[str, ...] = ()  # The records that were written, or were there already.
    operation: str = ""  # Empty when no file changed.
    dream: str = ""  # The dream in which the other changes wait for review.
    moved: tuple[str, ...] = ()  # Pages made from what no longer fits the hot tier.
    left: str = ""  # After part of a dream was accepted, this dream has the rest.
    replaced: str = ""  # A note that the new one was found to contradict.


class Memory:
    """The open store. Use it in a `with` block, which closes its databases."""

    def __init__(
        self,
        settings: Settings,
        folder: Path | None = None,
        *,
        wait: float = 30,
        refresh: bool = False,
        stand_in: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Open the store for the project that `folder` is in, or for none.

        `wait` is how many seconds to wait for a locked database. With `refresh`, git is asked
        whether the repository has gained a remote or a first commit. With `stand_in`, `state.db` is
        not opened, and only what is in files can be read.
        """
        self.settings, self.wait, self.now = settings, wait, clock
        self.worker_lock = settings.home / "run" / "worker.lock"
        if not stand_in and is_missing(settings.home) and (settings.home / "backups").exists():
            from second_brain.store import restore

            restore.run(settings.home, wait)
        self.db = open_stand_in() if stand_in else open_state(settings.home, wait)
        # Features keep what they open here, so that it is closed with the store.
        self.opened: dict[str, Any] = {}
        self.project = ""
        self.root: Path | None = None
        # The projects around this one, whose notes are visible here too.
        self.superprojects: tuple[str, ...] = ()
        self._folder = Path(os.path.realpath(folder)) if folder else None
        try:
            if not stand_in and is_unfinished(self.db, settings.home):
                self._recover()
            if folder:
                checkout = projects.checkout_of(self.db, settings, folder)
                self.project = projects.identify(self.db, settings, checkout, refresh=refresh)
                self.root = checkout.root
                above = projects.enclosing_checkouts(self.db, settings, checkout)
                self.superprojects = tuple(projects.identify(self.db, settings, c) for c in above)
        except BaseException:
            self.db.close()
            raise

    @property
    def in_hook(self) -> bool:
        """Whether a hook opened the store, so that slow work must be left to the worker."""
        return is_hook_wait(self.wait)

    def _recover(self) -> None:
        """Clean up after a writer that was killed.

        A hook leaves slow work to the worker, and carries on even if this fails.
        """
        if not self.in_hook:
            self.journal.recover()
            return
        try:
            if self.journal.recover_quickly():
                self.wake_worker()
        except (UserError, OSError, sqlite3.Error) as error:
            log.error(self.settings.home, "recovery", error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for name in {"pages", "conversations", "catalog"}.intersection(vars(self)):
            getattr(self, name).close()
        for each in self.opened.values():
            each.close()
        release(self.settings.home / "state.db", self.db)

    @property
    def projects(self) -> tuple[str, ...]:
        """The values of a page's `project:` that make it visible here.

        The project's bare name is among them, because that is what people write by hand.
        """
        checkout = checkout_scope(self.project, self.root)
        above = (name for each in self.superprojects for name in (each, project_name(each)))
        return ("", self.project, project_name(self.project), checkout, *above)

    @property
    def own_projects(self) -> tuple[str, ...]:
        """Those of `projects` whose notes are about the code in this checkout."""
        return self.projects[1:4]

    @property
    def tiers(self) -> tuple[str, ...]:
        """The projects whose pins a session here is given, from `USER.md` ("") to this one."""
        return tuple(dict.fromkeys(["", *reversed(self.superprojects), self.project]))

    @cached_property
    def journal(self) -> "Journal":
        from second_brain.store.journal import Journal

        return Journal(self.db, self.settings)

    @cached_property
    def pages(self) -> "Pages":
        from second_brain.search.indexes.pages import Pages

        return Pages(self.db, self.settings, self.wait)

    @cached_property
    def conversations(self) -> "Indexed":
        from second_brain.search.indexes.conversations import Conversations

        return Conversations(self.db, self.settings, self.wait)

    @cached_property
    def catalog(self) -> "Indexed":
        from second_brain.search.indexes.catalog import Catalog

        return Catalog(self.db, self.settings, self.wait, self.project, self.root)

    @property
    def indexes(self) -> list["Indexed"]:
        """Every index, in the order in which they should get their vectors."""
        return [self.catalog, self.pages, self.conversations]

    @property
    def is_captured(self) -> bool:
        """Whether the settings allow conversations in this folder to be archived."""
        is_inside = self._folder and self.root and self._folder.is_relative_to(self.root)
        folder = self._folder if is_inside else self.root
        return self.settings.auto_capture and self.settings.captures(self.project, str(folder))

    @contextmanager
    def within(self, project: str, checkout: Path | None = None) -> Iterator[None]:
        """See the store from another project, until the `with` block ends."""
        here, root, above = self.project, self.root, self.superprojects
        self.superprojects = above if project == here else ()
        self.project, self.root = project, checkout or (root if project == here else None)
        try:
            yield
        finally:
            self.project, self.root, self.superprojects = here, root, above

    def hot_items(self) -> list[Record]:
        from second_brain.store.markdown import hot

        return [item for tier in self.tiers for item in hot.read(self.settings.home, tier)]

    def submit(self, changes: Sequence[Change], actor: trust.Actor, summary: str) -> Outcome:
        """Redact, apply the trust policy, then commit what may be and hold the rest."""
        approved, held = self.apply_trust_policy(changes, actor)
        outcome = self.commit(approved, actor, summary) if approved else Outcome()
        return outcome._replace(dream=self.hold(held)) if held else outcome

    def apply_trust_policy(
        self,
        changes: Sequence[Change],
        actor: trust.Actor,
        *,
        hold: bool = False,
        waive_review: bool = False,
    ) -> Screened:
        """Redact the changes, set their method, and decide which of them need review.

        With `hold`, all of them do. With `waive_review`, none does unless `auto_accept` is off.
        That is for the upkeep of notes that were never the person's, and for shared pages from a
        repository that the person trusts.
        """
        screened, auto_accept = Screened([], []), self.settings.auto_accept
        for change in changes:
            change = trust.attribute(_redact_change(change), actor)
            if not hold and trust.may_apply(change, actor, auto_accept, waive_review=waive_review):
                screened.approved.append(Approved(change))
            else:
                screened.held.append(Held(change))
        return screened

    def hold(self, changes: Sequence[Held]) -> str:
        """Put changes in a dream that waits for review, and return the dream's id."""
        from second_brain.store import dreams

        dream = dreams.stage(self.db, self.project, changes, self.now())
        self.reindex_dreams([dream])
        return dream

    def commit(
        self,
        changes: Sequence[Approved],
        actor: trust.Actor,
        summary: str,
        also: Callable[[int], object] = lambda number: None,
    ) -> Outcome:
        """Write the changes as one operation.

        `also` is called with the operation's number, in the transaction that records it.
        """
        from second_brain.store import forgotten
        from second_brain.store.changes import Plan

        with self.journal.locked():
            plan = Plan(self.settings, self.tiers, self.now()).apply(changes)

            def finish(number: int) -> None:
                forgotten.add(self.db, number, plan.withheld)
                also(number)

            is_change = plan.edits or plan.withheld
            operation = self._write(plan.edits, actor, summary, finish).id if is_change else ""
        return Outcome(tuple(filter(None, plan.ids)), operation, "", tuple(plan.moved))

    def decide(self, summary: str, record: Callable[[int], object]) -> str:
        """Journal a choice of the person's that changes no file, so that it can be undone.

        `record` stores it, under the operation's number. Returns the operation's id.
        """
        with self.journal.locked():
            return self._write([], "person", summary, record).id

    def undo(self, operation: str = "") -> tuple["Operation", "Operation"]:
        """Undo an operation, by default the person's latest.

        Returns that operation, and the new one that undid it.
        """
        from second_brain.store import dreams, moves
        from second_brain.store.journal import number_of

        journal, moved = self.journal, list[bool]()

        def mark(by: int) -> None:
            for number, holds in journal.mark_undone(number_of(target.id), by):
                dreams.follow_undo(self.db, number, holds)
                moved.append(moves.follow_undo(self.db, number, holds))

        with journal.locked():
            target = journal.get(operation) if operation else journal.latest_own()
            summary = f"undo {target.id}: {target.summary}"
            undone = self._write(journal.inverse(target), "person", summary, mark)
        if any(moved):
            self._refresh_after_move()
        return target, undone

    def move(self, move: "Move", actor: trust.Actor, summary: str) -> "Operation":
        """File notes and conversations under another project. No text is added or changed."""
        from second_brain.store import moves
        from second_brain.store.changes import Plan

        with self.journal.locked():
            plan = Plan(self.settings, self.tiers, self.now())
            plan.refile(move.pages, move.items, move.source, move.target)
            done = self._write(plan.edits, actor, summary, lambda n: moves.apply(self.db, n, move))
        self._refresh_after_move()
        return done

    def _refresh_after_move(self) -> None:
        projects.save_keys(self.db, self.settings)
        self.scan()
        self.conversations.scan()  # It also takes each archive to its project's folder.
        self.wake_worker()

    def _write(
        self, edits: Sequence["Edit"], actor: str, summary: str, also: Callable[[int], object]
    ) -> "Operation":
        summary = scrub_line(summary, 120)

        def finish(number: int) -> None:
            also(number)
            if actor in ("person", "agent") and self.root:
                projects.record_origin(self.db, number, self.root)
            if actor != "person" and self.settings.learned_banner:
                who = "Claude, unreviewed, " if actor == "agent" else ""
                line = f"{who}{summary} · to take it back, ask Claude to run: sb undo op{number}"
                notices.post(self.db, f"op{number}", self.project, line, self.now())

        operation = self.journal.commit(edits, actor, summary, self.now(), finish)
        self.reindex(_index_key(edit.root, edit.path) for edit in edits)
        return operation

    def reindex(self, sources: Iterable[str]) -> None:
        """Update these sources in the index of pages.

        A failure is only logged, because the write has succeeded and the next scan catches up.
        """
        try:
            self.pages.recheck(sources)
        except (sqlite3.Error, OSError) as error:
            log.error(self.settings.home, "index", error)

    def reindex_dreams(self, ids: Iterable[str]) -> None:
        """Update the held notes of these dreams in the index. An empty id is skipped."""
        self.reindex(f"dream:{dream}" for dream in ids if dream)

    def scan(self) -> int:
        """Bring the pages' index up to date with every hand edit. Returns how many changed."""
        from second_brain.store import tracked

        self.journal.recover()
        if self.root:
            tracked.follow(self.db, self.project, str(self.root))
        return self.pages.scan() or 0

    @contextmanager
    def scanned_and_locked(self) -> Iterator[None]:
        """Hold the write lock, with the index up to date.

        The scan comes before the lock, so that other writers do not wait for it.
        """
        since = self.journal.last_number()
        self.scan()
        with self.journal.locked():
            self.reindex(_index_key(*file) for file in self.journal.files_since(since))
            yield

    def encoder(self) -> "Encoder | None":
        from second_brain.search.indexes.base import load_encoder

        return load_encoder(self.settings)

    def embed_all(
        self, progress: Callable[[int, int], object], indexes: Sequence["Indexed"]
    ) -> int:
        """Compute every missing vector of these indexes, and return how many there were."""
        done, total = 0, sum(indexed.missing_vectors() for indexed in indexes)
        # The model is loaded only when there is work for it.
        if total and (encoder := self.encoder()):
            for indexed in indexes:
                while made := indexed.embed(encoder, 256, processes.cores()):
                    done += made
                    progress(done, max(done, total))
        return done

    def wake_worker(self) -> None:
        """Start the worker. One that is running already checks the queue again before it exits."""
        if self.settings.worker and not locks.is_held(self.worker_lock):
            processes.detach("drain", "--background")


def _index_key(root: str, path: str) -> str:
    return f"{'page' if root == 'wiki' else 'hot'}:{path}"


def _redact_change(change: Change) -> Change:
    record = change.record
    return change._replace(
        record=record._replace(
            text=scrub(record.text).strip(),
            title=scrub(record.title).strip(),
            quote=scrub(record.quote),
            about=tuple(filter(None, map(scrub, record.about))),
            tags=tuple(filter(None, map(scrub, record.tags))),
            section=scrub(record.section),
            branch=scrub(record.branch),
        )
    )
