"""The worker does what hooks have queued and what is due, and exits. Only one runs at a time.

Each step of `Worker._run_steps` does a little work, and returns whether it did any. The steps are
then tried again from the top, so urgent work never waits long for slow work.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from second_brain import clock, install, locks, log, processes
from second_brain.clock import DAY
from second_brain.context import prepare
from second_brain.errors import UserError
from second_brain.guards import counters
from second_brain.learning import model_review, pipeline
from second_brain.learning.dreams import consolidate
from second_brain.llm import calls
from second_brain.llm.base import ModelRefused, NoCredit, OverBudget, Unreachable
from second_brain.memory import Memory
from second_brain.notes import purge, refiling
from second_brain.progress import Progress
from second_brain.search import model
from second_brain.sharing.instructions import proposal
from second_brain.sharing.pages import incoming
from second_brain.store import (
    backups,
    checkouts,
    clock_jumps,
    dreams,
    failures,
    moves,
    projects,
    rescrub,
    schedule,
)
from second_brain.store.conversations import archive, missed, sessions
from second_brain.store.conversations.sessions import Session
from second_brain.store.failures import CAPTURE, DREAMING, FETCH, INDEX, MAPPING, MODEL
from second_brain.worker import jobs

# A background worker stops taking work after this long, and is killed at twice that.
SHIFT_SECONDS = 900
# Stop fires on every turn. A model reads a session when it ends, idles, or has this much unread.
MODEL_BATCH_BYTES = 200_000
IDLE_SECONDS = 1800
VECTORS_PER_STEP = 32
SHARING = "Reading shared pages"
PREPARING = "Preparing the next session's start"
MOVING = "Moving notes to a repository's new project"
SCRUBBING = "Removing secrets from what an earlier release stored"
BACKING_UP = "Backing up state.db"
IMPORTS = "Following imported files"


class Worker:
    def __init__(
        self, memory: Memory, *, background: bool, progress: Progress | None = None
    ) -> None:
        """Run by a person, it does everything now. In the background, it batches and backs off."""
        self.memory, self.db, self.background = memory, memory.db, background
        self.progress = progress or (lambda done, total: None)
        self.deadline = memory.now() + SHIFT_SECONDS if background else float("inf")
        self.turns = self.vectors = self._to_embed = 0
        self.failed: dict[str, str] = {}
        self._set_aside: set[tuple[str, int]] = set()  # Queued sessions whose capture failed.
        self._looked_in: set[tuple[str, str]] = set()  # The checkouts that `_take_in_files` saw.
        self._unprepared: dict[str, str] = {}  # Projects that have news, and the checkout of each.
        self._put_off: set[str] | None = None  # Sessions that the model reads last.

    def drain(self) -> None:
        if self._run_steps():
            self._queue_unread()  # The last answer may have been written since the shift began.
        # A hook that saw the lock held started no worker, so its work is ours.
        while self._waiting() and self._in_time() and self._run_steps():
            pass
        if self.background and self._fetch_model():
            self._run_steps()

    def dream(self) -> None:
        """Fill only the requested dreams. Vectors can take minutes, and are left for later."""
        # If another worker has the lock, it takes them up between two of its steps.
        while dreams.ids(self.db, "running"):
            with locks.try_hold(self.memory.worker_lock, 0.2) as taken:
                if taken:
                    self._catch_up()
                    self._fill_dreams()

    def _run_steps(self) -> bool:
        """Take the worker's lock and work until nothing is left. False if another holds it."""
        wait = 0.2 if self.background else 2 * SHIFT_SECONDS
        with locks.try_hold(self.memory.worker_lock, wait) as taken:
            if taken:
                self._catch_up()
                # Urgent work first, and again between steps of the slow kinds.
                steps = (
                    self._take_in_files,
                    self._fill_dreams,
                    self._capture,
                    self._prepare_start,
                    self._learn_with_model,
                    self._review_written_file,
                    self._map_code,
                    self._run_due_job,
                    self._back_up,
                    self._embed,
                )
                while self._in_time() and any(step() for step in steps):
                    pass
            return taken

    def _in_time(self) -> bool:
        return self.memory.now() < self.deadline

    def _waiting(self) -> bool:
        return bool(self._queue() or dreams.ids(self.db, "running") or checkouts.wanted(self.db))

    def _queue(self) -> list[Session]:
        return [s for s in sessions.queued(self.db) if (s.id, s.queued) not in self._set_aside]

    def _catch_up(self) -> None:
        """Finish what an upgrade, an outage or a moved repository left, and update the index."""
        # Scrub first, so that no old secret is learned from or sent to a model.
        if rescrub.is_due(self.db) and self._may_try(SCRUBBING):
            with self._task(SCRUBBING):
                purge.scrub_old_store(self.memory)
        with self._task(MOVING):
            refiling.sort_old_turns(self.memory)
        clock_jumps.observe(self.db, self.memory.now())
        with self._task(missed.TASK):
            missed.queue(self.db, self.memory.settings, self.memory.now())
        self._queue_unread()
        for project, clone in projects.clones_that_left(self.db):
            with self._task(MOVING, project):
                refiling.follow(self.memory, clone)
        for project in moves.take_changed(self.db):
            self._unprepared[project] = checkouts.latest_root(self.db, project)
            schedule.make_due(self.db, "", schedule.BACKUP)  # Or a restore would move it back.
        if not self.background:
            self._unprepared |= sessions.latest_checkouts(self.db)
        with self._task(INDEX):
            self.memory.scan()
            # Capture indexes what it archives, so this is only for an archive deleted by hand.
            now, conversations = self.memory.now(), self.memory.conversations
            is_due = schedule.is_due(self.db, "", INDEX, now, DAY) or not conversations.is_scanned
            if is_due or not self.background:
                conversations.scan()
                schedule.record_run(self.db, "", INDEX, now)

    def _queue_unread(self) -> None:
        """Queue the sessions whose transcripts have unread text.

        A transcript is written a little after Stop, and a killed client sends no last event at all.
        """
        for session in sessions.unfinished(self.db, self.memory.now() - 7 * DAY):
            is_unread = session.learned_to < session.archived_to or archive.is_behind(session)
            if is_unread and not session.queued and self._may_read(session):
                sessions.requeue(self.db, session.id)

    def _may_read(self, session: Session) -> bool:
        """A project may have been excluded since its session was queued."""
        return self.memory.settings.auto_capture and self.memory.settings.captures(
            session.project, session.root
        )

    def _take_in_files(self) -> bool:
        """Look for changes to shared pages and imported files, once in each checkout in use."""
        used = [(each.project, each.root) for each in self._queue()]
        used += [(each.project, each.root) for each in checkouts.wanted(self.db)]
        used += [(self.memory.project, str(self.memory.root or ""))]
        for project, root in dict.fromkeys(used):
            if root and (project, root) not in self._looked_in:
                self._looked_in.add((project, root))
                with self._task(SHARING, project), self.memory.within(project, Path(root)):
                    incoming.look(self.memory)
                with self._task(IMPORTS, project), self.memory.within(project, Path(root)):
                    proposal.follow(self.memory)
        return False

    def _capture(self, dream: str = "", project: str = "") -> bool:
        """Archive the queued sessions, and learn from them without a model."""
        queue = [s for s in self._queue() if project in ("", s.project)]
        settings = self.memory.settings
        for session in queue:
            self._set_aside.add((session.id, session.queued))
            self._unprepared[session.project] = session.root
            with self._task(CAPTURE, session.project):
                if self._may_read(session):
                    self.turns += pipeline.learn_by_rules(self.memory, session, dream)
                current = sessions.get(self.db, session.id)
                is_off = settings.llm == "off" or not settings.lets_model_read(current.client)
                if is_off and not settings.problems:
                    # Turning a model on later must not send it what was said while it was off.
                    sessions.advance(self.db, session.id, "modelled_to", current.learned_to)
                sessions.dequeue(self.db, session)
                self._set_aside.discard((session.id, session.queued))
        return bool(queue)

    def _prepare_start(self) -> bool:
        """Prepare what one project's next session starts with."""
        if not self._unprepared:
            return False
        project, root = self._unprepared.popitem()
        checkout = Path(root) if root and Path(root).is_dir() else None
        with self._task(PREPARING, project), self.memory.within(project, checkout):
            prepare.everything(self.memory)
        return True

    def _learn_with_model(self, dream: str = "", project: str = "") -> bool:
        """Let a model read one session that is ready for it."""
        # Check this first: with no model, every session ever held is unread, which is a long list.
        if not self._may_try(MODEL, asked=bool(dream)) or calls.why_not(self.memory.settings):
            return False
        unread = [
            s
            for s in sessions.unmodelled(self.db)
            if project in ("", s.project) and self._may_read(s)
            if pipeline.has_work_for_model(s, self.memory.now())
            and pipeline.may_send(self.memory, s)
        ]
        ready = [session for session in unread if dream or self._is_ready_for_model(session)]
        if not ready:
            return False
        session = self._next_for_model(ready)
        self._unprepared[session.project] = session.root
        with self._task(MODEL, session.project):
            pipeline.learn_with_model(self.memory, session, dream)
        return True

    def _next_for_model(self, ready: list[Session]) -> Session:
        """Choose the newest session, skipping one more for each recent failure.

        A failure may be caused by one session, which must not hold up the others.
        """
        if self._put_off is None:
            times = sum(each.times for each in failures.current(self.db) if each.task == MODEL)
            self._put_off = {session.id for session in ready[::-1][: times % len(ready)]}
        return ([session for session in ready if session.id not in self._put_off] or ready)[-1]

    def _is_ready_for_model(self, session: Session) -> bool:
        is_idle = clock.age(session.seen, self.memory.now()) > IDLE_SECONDS
        is_full = session.learned_to - session.modelled_to > MODEL_BATCH_BYTES
        return not self.background or bool(session.ended) or is_idle or is_full

    def _fill_dreams(self) -> bool:
        """Fill each requested dream: learn from its project's unread text, then consolidate."""
        memory, running = self.memory, dreams.ids(self.db, "running")
        for dream in running:
            project = dreams.get(self.db, dream).project
            self._capture(dream, project)
            while dream in dreams.ids(self.db, "running") and self._learn_with_model(
                dream, project
            ):
                pass
            root = self._checkout(project) or memory.root
            has_model = not calls.why_not(memory.settings, root) and MODEL not in self.failed
            proposers = [consolidate.by_rules, consolidate.by_model]
            for propose in proposers if has_model else proposers[:1]:
                if dream in dreams.ids(self.db, "running"):
                    with self._task(DREAMING, project):
                        dreams.fill(
                            self.db, dream, consolidate.new_proposals(memory, propose(memory))
                        )
            dreams.finish(self.db, dream)
            schedule.record_run(self.db, project, schedule.DREAM, memory.now())
            memory.reindex_dreams([dream])
        return bool(running)

    def _review_written_file(self) -> bool:
        settings = self.memory.settings
        for session, file in counters.to_review(self.db)[:1] if settings.model_gate else ():
            # It is advice, and soon out of date, so it is never tried again.
            counters.clear(self.db, session, f"review {file}")
            known = sessions.find(self.db, session)
            if known and pipeline.may_send(self.memory, known) and self._may_try(MODEL):
                with self._task(MODEL, known.project):
                    model_review.review(self.memory, session, Path(file))
            return True
        return False

    def _map_code(self) -> bool:
        for wanted in checkouts.wanted(self.db)[:1]:
            checkouts.mark_updated(self.db, wanted)
            with self._task(MAPPING, wanted.project):
                jobs.map_code(self.memory, Path(wanted.root))
            return True
        return False

    def _run_due_job(self) -> bool:
        for each, project in [] if INDEX in self.failed else jobs.due(self.memory)[:1]:
            with self._task(each.name, project):
                each.run(self.memory)
            schedule.record_run(self.db, project, each.name, self.memory.now())
            return True
        return False

    def _back_up(self) -> bool:
        home, now = self.memory.settings.home, self.memory.now()
        is_due = schedule.is_due(self.db, "", schedule.BACKUP, now, backups.RECENT_SECONDS)
        if (is_due or not backups.recent(home).exists()) and self._may_try(BACKING_UP):
            with self._task(BACKING_UP), self.memory.journal.locked():
                backups.make_recent(home)
                schedule.record_run(self.db, "", schedule.BACKUP, now)
        return False

    def _embed(self) -> bool:
        if not jobs.is_on(self.memory.settings, "auto_embed") or not self._may_try(INDEX):
            return False
        made = 0
        with self._task(INDEX):
            # The model is loaded only when there is work for it.
            waiting = [indexed for indexed in self.memory.indexes if indexed.missing_vectors(1)]
            if waiting and (encoder := self.memory.encoder()):
                if not self.vectors:
                    self._to_embed = sum(indexed.missing_vectors() for indexed in waiting)
                # In the background, half of the cores are left to the person.
                threads = max(1, processes.cores() // (2 if self.background else 1))
                made = waiting[0].embed(encoder, VECTORS_PER_STEP * threads, threads)
                self.vectors += made
                self.progress(self.vectors, max(self.vectors, self._to_embed))
        return made > 0

    def _fetch_model(self) -> bool:
        """Get what vectors need, and return whether there may now be some to make."""
        settings = self.memory.settings
        had_runtime = model.has_runtime()
        if settings.vectors and not had_runtime and self._may_try(FETCH):
            with self._task(FETCH):
                install.add_vectors(background=True)
        if not (settings.vectors and jobs.is_on(settings, "auto_embed") and model.has_runtime()):
            return False
        if model.locate(settings) or not self._may_try(FETCH):
            return not had_runtime
        # Not under the worker's lock: a slow download must not hold up learning.
        with locks.try_hold(settings.home / "run" / "fetch.lock") as taken:
            if taken:
                with self._task(FETCH):
                    model.fetch(settings)
        return model.locate(settings) is not None

    def _may_try(self, task: str, *, asked: bool = False) -> bool:
        is_due = asked or not self.background or failures.is_due(self.db, task, self.memory.now())
        return is_due and task not in self.failed

    def _checkout(self, project: str) -> Path | None:
        """Return the checkout where another project was last used, to check its notes against."""
        if project == self.memory.project or not (root := checkouts.latest_root(self.db, project)):
            return None
        return Path(root) if Path(root).is_dir() else None

    @contextmanager
    def _task(self, task: str, project: str = "") -> Iterator[None]:
        """One task's failure is recorded, and stops no other."""
        try:
            project = project or self.memory.project
            with self.memory.within(project, self._checkout(project)):
                yield
        except OverBudget as reached:
            self.failed[task] = str(reached)
        except Exception as error:  # noqa: BLE001 - nobody is watching, so this is an entry point.
            log.error(self.memory.settings.home, task, error)
            known = isinstance(error, UserError)
            self.failed[task] = str(error) if known else f"{log.describe(error)}; see `sb doctor`."
            failures.record(
                self.db,
                task,
                self.failed[task],
                self.memory.now(),
                lasting=isinstance(error, ModelRefused),
                retry_after=error.retry_after if isinstance(error, Unreachable) else 0,
                unpaid=isinstance(error, NoCredit),
            )
        else:
            if task not in self.failed:
                failures.clear(self.db, task)
