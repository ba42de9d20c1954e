"""From the files in a checkout to one dream, or in a trusted repository to one operation."""

from typing import NamedTuple

from second_brain.learning import save
from second_brain.memory import Memory
from second_brain.notes.write import with_expected_hash
from second_brain.records import Change, Record
from second_brain.sharing.pages import sync_state
from second_brain.sharing.pages.folder import FOLDER, GONE, Commit, Folder, obstacle, version
from second_brain.sharing.pages.outgoing import Sharing
from second_brain.sharing.pages.sync_state import Tie
from second_brain.store import dreams, imports, notices
from second_brain.store.state import transaction
from second_brain.text import count


class Arrived(NamedTuple):
    dream: str = ""  # Made just now.
    applied: int = 0


class Waiting(NamedTuple):
    dream: dreams.Dream
    change: Change
    tie: Tie


def look(memory: Memory) -> None:
    """Unattended. A repository that shares nothing costs one query."""
    root, settings = memory.root, memory.settings
    if not root or not settings.captures(memory.project, str(root)):
        return
    is_used = (root / FOLDER).is_dir() or imports.select(
        memory.db, memory.project, (sync_state.SEEN,)
    )
    if is_used and not obstacle(root, settings.home) and (dream := receive(memory).dream):
        line = f"Pages shared in this repository wait for your review: sb dream show {dream}"
        notices.post(memory.db, f"share:{dream}", memory.project, line, memory.now())


def waiting(memory: Memory) -> dict[str, Waiting]:
    """For each file, the change that nobody has decided on."""
    found = {}
    for dream in reversed(dreams.select(memory.db, ["pending", "archived"], memory.project)):
        for change in dream.changes:
            if came := sync_state.origin(change.record):
                found[came[0]] = Waiting(dream, change, came[1])
    return found


def receive(memory: Memory) -> Arrived:
    memory.scan()
    with Sharing.locked(memory) as sharing:
        return Receipt(sharing).run()


class Receipt:
    def __init__(self, sharing: Sharing) -> None:
        self.sharing, self.memory, self.ties = sharing, sharing.memory, sharing.ties
        self.folder: Folder = sharing.folder
        self.waiting = waiting(self.memory)
        self.may_apply = self.memory.settings.auto_accept != "off" and sync_state.is_trusted(
            self.memory
        )
        self.due: list[Change] = []
        self.held: list[Change] = []
        self.outdated: set[str] = set()  # Files whose waiting change is no longer the one to make.

    def run(self) -> Arrived:
        memory = self.memory
        for name in [*self.folder.files, *self.folder.deleted]:
            self._consider(name, self.folder.files.get(name))
        approved, refused = memory.apply_trust_policy(self.due, "worker", waive_review=True)
        unreviewed = memory.apply_trust_policy(self.held, "worker", hold=True).held
        if approved:
            summary = f"took {count(len(approved), 'shared change')} from a trusted repository"
            save.apply(memory, approved, summary)
        # A dream never alters, so one with an outdated change gives way to a new one.
        old = {self.waiting[name].dream.id for name in self.outdated}
        rest = [w for n, w in self.waiting.items() if w.dream.id in old and n not in self.outdated]
        held, dream = [*(each.change for each in rest), *refused, *unreviewed], ""
        with transaction(memory.db):
            self.ties.save()
            for each in old:
                dreams.set_status(memory.db, each, "cancelled")
                notices.withdraw(memory.db, f"share:{each}")
            if held:
                dream = dreams.create(memory.db, memory.project, held, "pending", memory.now())
        memory.reindex_dreams([*old, dream])
        return Arrived(dream, len(approved))

    def _consider(self, name: str, record: Record | None) -> None:
        tie, now = self._tie(name), version(record)
        if tie and tie.version == now:
            return self._follow(name, tie)
        page, waits = self.ties.standing(tie), self.waiting.get(name)
        if not (record or page or waits):
            return None
        commit = self.folder.commit_of(name)
        if page and not record and any(map(self.folder.files.get, self.ties.file_of(page.id))):
            self._drop(name)  # It was renamed.
            return self.ties.tie(name, Tie(page.id, GONE, commit.id))
        if record and (same := self._twin(record, page)):
            self._drop(name)
            return self.ties.tie(name, Tie(same, now, commit.id))
        is_offered = bool(waits and waits.tie.version == now)
        if not is_offered and not self._is_news(name, now, tie, commit):
            return None
        change = self._change(name, record, page, commit)
        is_due = self._is_due(name, record, tie, commit)
        if waits and not is_due:
            is_same = change and change._replace(record=waits.change.record) == waits.change
            if is_same if is_offered else not self._overtakes(name, commit, waits.tie):
                return None
        self._drop(name)
        if change:
            self.ties.see(name, Tie("", now, commit.id))
            if is_due:  # The person's trust stands for their acceptance.
                change = change._replace(record=change.record._replace(method="asserted"))
            (self.due if is_due else self.held).append(change)
        return None

    def _tie(self, name: str) -> Tie | None:
        """A page that went when its file did agrees with the file's absence."""
        tie, gone = self.ties.by_file.get(name), self.ties.seen(name, GONE)
        if tie and gone and not self.ties.standing(tie):
            return gone._replace(page=tie.page) if gone.commit else tie
        return tie

    def _follow(self, name: str, tie: Tie) -> None:
        """Note the commit that a version got, or got again from a squash or a rebase."""
        last = self.folder.last_commit(name).id
        is_new = last not in ("", tie.commit) and not self.folder.precedes(last, tie.commit)
        if is_new and self.folder.commit_of(name).id:
            self.ties.tie(name, tie._replace(commit=last))
            if (waits := self.waiting.get(name)) and self.folder.precedes(waits.tie.commit, last):
                self._drop(name)  # What waited has been reverted.

    def _twin(self, record: Record, page: Record | None) -> str:
        """A page that says just this already: one's own, or one whose file was renamed."""
        alike = self.sharing.titled(record.title) if page is None else [page]
        return next((each.id for each in alike if self.sharing.agrees(each, version(record))), "")

    def _is_news(self, name: str, now: str, tie: Tie | None, commit: Commit) -> bool:
        """A version is offered once, and one from before the version in force never."""
        precedes, seen = self.folder.precedes, self.ties.seen(name, now)
        if not tie:
            return not seen
        if precedes(commit.id, tie.commit):
            return False
        if not seen:
            return True
        was_earlier = precedes(seen.commit, tie.commit) or bool(seen.page)
        # A revert is news, though its text is not.
        return bool(commit.id) and was_earlier and self.folder.has_had(name, tie.version)

    def _overtakes(self, name: str, commit: Commit, waiting: Tie) -> bool:
        """One way only, or two branches would take turns. What is merged comes first."""
        if self.folder.merged_version(name) == waiting.version:
            return False
        if not waiting.commit or self.folder.is_merged(name, commit):
            return True
        return bool(commit.id) and self.folder.has_had(name, waiting.version)

    def _change(
        self, name: str, record: Record | None, page: Record | None, commit: Commit
    ) -> Change | None:
        """Until the person accepts it, it is only what some file says."""
        source = sync_state.source(name, version(record), commit)
        if page and any(change.target == page.id for change in (*self.due, *self.held)):
            page = None  # Two files said the same, and a page has one successor.
        if record:
            record = record._replace(
                project=self.memory.project, method="extracted", source=source, commit=commit.id
            )
            return with_expected_hash(self.memory, Change("add", record, page.id if page else ""))
        if not page:
            return None
        why = Record(page.label, status="archived", method="extracted", source=source)
        return with_expected_hash(self.memory, Change("retire", why, page.id))

    def _is_due(self, name: str, record: Record | None, tie: Tie | None, commit: Commit) -> bool:
        """Trust does not reach what the person has edited or forgotten, nor archive their own."""
        if not self.may_apply:
            return False
        if page := self.ties.standing(tie):
            is_untouched = (
                tie and version(page) == tie.version and (record or sync_state.origin(page))
            )
            if not (tie and is_untouched and self.folder.has_had(name, tie.version)):
                return False
        elif tie and tie.version != GONE:
            return False
        return self.folder.is_merged(name, commit)

    def _drop(self, name: str) -> None:
        """Nobody decided on it, so it may be offered again."""
        if waits := self.waiting.get(name):
            self.outdated.add(name)
            self.ties.unsee(name, waits.tie.version)
