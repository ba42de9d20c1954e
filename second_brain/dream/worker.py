"""The worker: one at a time, it does what hooks have queued, and exits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from second_brain import install, locks, log
from second_brain.capture import archive
from second_brain.dream import learn
from second_brain.errors import Problem
from second_brain.llm import calls, spend
from second_brain.memory import Memory
from second_brain.search import model
from second_brain.store import dreams, failures, ledger, notices, sessions, usage
from second_brain.store.sessions import Session

DAY = 86400
# A background worker stops taking work after this long, and is killed at twice that.
SHIFT_SECONDS = 900
# Stop fires on every turn. A model reads a session when it ends, idles, or has this much unread.
MODEL_BATCH_BYTES = 20_000
IDLE_SECONDS = 1800
VECTORS_PER_STEP = 32

CAPTURE, MODEL, INDEX, FETCH = (
    "Learning from conversations",
    "Learning with a model",
    "Indexing",
    "Fetching the embedding model",
)
Progress = Callable[[int, int], object]


class Worker:
    def __init__(
        self, memory: Memory, *, background: bool, progress: Progress | None = None
    ) -> None:
        """Asked by a person, it does everything now. In the background it batches and backs off."""
        self.memory, self.db, self.background = memory, memory.db, background
        self.progress = progress or (lambda done, total: None)
        self.deadline = memory.now() + SHIFT_SECONDS if background else float("inf")
        self.turns = self.vectors = self._to_embed = 0
        self.failed: dict[str, str] = {}
        self._set_aside: set[tuple[str, int]] = set()

    def drain(self) -> None:
        project = self.memory.project
        try:
            self._shift()
            # A hook that saw the lock held started no worker, so its work is ours.
            while self._waiting() and self._in_time() and self._shift():
                pass
        finally:
            self.memory.project = project
        if self.background and self._fetch_model():
            self._shift()

    def learn(self) -> None:
        """Only the dreams that were asked for. Vectors can take minutes, and are left for later."""
        project = self.memory.project
        # If another worker has the lock, it takes them up between two of its steps.
        while dreams.ids(self.db, "running"):
            with locks.hold(self.memory.worker_lock, 0.2) as taken:
                if taken:
                    self.memory.scan()
                    self._queue_stragglers()
                    self._dream()
        self.memory.project = project

    def _shift(self) -> bool:
        with locks.hold(
            self.memory.worker_lock, 0.2 if self.background else 2 * SHIFT_SECONDS
        ) as taken:
            if not taken:
                return False
            self._queue_stragglers()
            with self._task(INDEX):
                self.memory.scan()
                self.memory.conversations.scan()
            # Urgent work first, and again between steps of the slow kinds.
            while self._in_time() and (
                self._dream() or self._capture() or self._model() or self._embed()
            ):
                pass
            self._expire()
        return True

    def _in_time(self) -> bool:
        return self.memory.now() < self.deadline

    def _waiting(self) -> bool:
        return bool(self._queue() or dreams.ids(self.db, "running"))

    def _queue(self) -> list[Session]:
        return [s for s in sessions.queued(self.db) if (s.id, s.queued) not in self._set_aside]

    def _queue_stragglers(self) -> None:
        """A transcript lags behind Stop, and a killed client sends no last event at all."""
        for session in sessions.unfinished(self.db, self.memory.now() - 7 * DAY):
            is_unread = session.learned_to < session.archived_to or archive.is_behind(session)
            if is_unread and not session.queued:
                sessions.requeue(self.db, session.id)

    def _capture(self, dream: str = "", project: str = "") -> bool:
        queue = [session for session in self._queue() if project in ("", session.project)]
        for session in queue:
            self.memory.project = session.project
            self._set_aside.add((session.id, session.queued))
            with self._task(CAPTURE):
                self.turns += learn.without_model(self.memory, session, dream)
                if self.memory.settings.llm == "off" and not self.memory.settings.problems:
                    # Turning a model on later must not send it what was said while it was off.
                    learned_to = sessions.get(self.db, session.id).learned_to
                    sessions.advance(self.db, session.id, "modelled_to", learned_to)
                sessions.dequeue(self.db, session)
                self._set_aside.discard((session.id, session.queued))
        return bool(queue)

    def _model(self, dream: str = "", project: str = "") -> bool:
        if calls.why_not(self.memory.settings) or not self._may_try(MODEL, asked=bool(dream)):
            return False
        unread = [s for s in sessions.unmodelled(self.db) if project in ("", s.project)]
        if not (ripe := [session for session in unread if dream or self._is_ripe(session)]):
            return False
        self.memory.project = ripe[-1].project
        tries = sum(failure.times for failure in failures.current(self.db) if failure.task == MODEL)
        with self._task(MODEL):
            learn.with_model(self.memory, ripe[-1], dream, last_try=tries % 3 == 2)
        return True

    def _is_ripe(self, session: Session) -> bool:
        is_idle = self.memory.now() - session.seen > IDLE_SECONDS
        is_full = session.learned_to - session.modelled_to > MODEL_BATCH_BYTES
        return not self.background or bool(session.ended) or is_idle or is_full

    def _dream(self) -> bool:
        """A dream that was asked for: all of its project's unread conversation, now."""
        running = dreams.ids(self.db, "running")
        for dream in running:
            project = dreams.get(self.db, dream).project
            self._capture(dream, project)
            while dreams.get(self.db, dream).status == "running" and self._model(dream, project):
                pass
            dreams.finish(self.db, dream)
            self.memory.reindex([f"dream:{dream}"])
        return bool(running)

    def _embed(self) -> bool:
        if (self.background and not self.memory.settings.auto_embed) or not self._may_try(INDEX):
            return False
        made = 0
        with self._task(INDEX):
            # The model is loaded only when there is work for it.
            waiting = [indexed for indexed in self.memory.indexes if indexed.missing_vectors(1)]
            if waiting and (encoder := self.memory.encoder()):
                if not self.vectors:
                    self._to_embed = sum(indexed.missing_vectors() for indexed in waiting)
                made = waiting[0].embed(encoder, VECTORS_PER_STEP)
                self.vectors += made
                self.progress(self.vectors, max(self.vectors, self._to_embed))
        return made > 0

    def _fetch_model(self) -> bool:
        settings = self.memory.settings
        wanted = settings.vectors and settings.auto_embed and model.has_runtime()
        if not wanted or model.locate(settings) or not self._may_try(FETCH):
            return False
        # Not under the worker's lock: a slow download must not hold up learning.
        with locks.hold(settings.home / "run" / "fetch.lock") as taken:
            if taken:
                with self._task(FETCH):
                    model.fetch(settings)
        return model.locate(settings) is not None

    def _expire(self) -> None:
        month_ago = self.memory.now() - 30 * DAY
        ledger.expire(self.db, month_ago)
        notices.expire(self.db, month_ago)
        usage.expire(self.db, self.memory.now() - 365 * DAY)
        install.tidy()

    def _may_try(self, task: str, *, asked: bool = False) -> bool:
        is_due = asked or not self.background or failures.is_due(self.db, task, self.memory.now())
        return is_due and task not in self.failed

    @contextmanager
    def _task(self, task: str) -> Iterator[None]:
        """One task's failure is recorded, and stops no other."""
        try:
            yield
        except spend.OverBudget as reached:
            self.failed[task] = str(reached)
        except Exception as error:  # noqa: BLE001 - nobody is watching, so this is an entry point.
            log.error(self.memory.settings.home, task, error)
            known = isinstance(error, Problem)
            self.failed[task] = str(error) if known else f"{log.describe(error)}; see `sb doctor`."
            lasting = isinstance(error, calls.Refused)
            failures.record(self.db, task, self.failed[task], self.memory.now(), lasting=lasting)
        else:
            if task not in self.failed:
                failures.clear(self.db, task)
