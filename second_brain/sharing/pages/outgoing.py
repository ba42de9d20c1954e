"""Writing chosen pages into the repository, and taking them out again. Nothing is committed."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from second_brain import files, git, locks, provenance
from second_brain.errors import UserError
from second_brain.memory import Memory
from second_brain.notes.find import fetch
from second_brain.records import RETIRED, Record
from second_brain.redact import redact
from second_brain.sharing.pages import folder
from second_brain.sharing.pages.folder import FOLDER, GONE, Folder, version
from second_brain.sharing.pages.remove_personal import Scrubber
from second_brain.sharing.pages.sync_state import Tie, Ties
from second_brain.store.journal import LOCK_WAIT_SECONDS
from second_brain.store.markdown import clippings, pages
from second_brain.text import digest, slug


class Written(NamedTuple):
    id: str
    path: str
    result: str  # written, unchanged or withdrawn.
    left_out: list[str]


class Step(NamedTuple):
    page: str
    name: str
    record: Record | None  # None withdraws the file.
    left_out: list[str]


class Sharing:
    """A checkout's files beside the wiki's pages."""

    def __init__(self, memory: Memory) -> None:
        assert memory.root
        self.memory, self.root = memory, memory.root
        self.folder, self.ties = Folder(memory.root, memory.settings.home), Ties(memory)
        self.chosen: set[str] = set()  # Pages that are being shared now, and may be linked to.

    @classmethod
    @contextmanager
    def locked(cls, memory: Memory) -> Iterator["Sharing"]:
        """The worker and a command at once would each propose everything."""
        busy = "Another process has been reading shared pages for a minute; retry."
        with locks.hold(memory.settings.home / "run" / "share.lock", LOCK_WAIT_SECONDS, busy=busy):
            yield cls(memory)

    @cached_property
    def _scrubber(self) -> Scrubber:
        return Scrubber(self.memory, self.root)

    def leaving(self, page: Record) -> tuple[Record, list[str]]:
        there = filter(None, map(self.folder.files.get, self.ties.file_of(page.id)))
        public = {line for each in there for line in each.text.split("\n") if line.strip()}
        return self._scrubber.page(page, self._name_of, public)

    def agrees(self, page: Record, wanted: str) -> bool:
        return wanted == version(page) or wanted == version(self.leaving(page)[0])

    def titled(self, title: str) -> list[Record]:
        found = map(self.ties.record, self._titles.get(title, ()))
        return [page for page in found if page and not self.refusal(page)]

    @cached_property
    def _titles(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for page in self.ties.listed.values():
            titles = {page.title}
            is_plain = redact(page.title) == page.title and not set("/\\<[") & set(page.title)
            if not is_plain and (record := self.ties.record(page.id)):
                titles.add(self.leaving(record)[0].title)
            for title in titles:
                found.setdefault(title, []).append(page.id)
        return found

    def _name_of(self, linked: str) -> str:
        """A page that arrives is named after its title, so that is how to link to it."""
        for page in self.ties.line(linked)[-1:]:
            if page.id in self.chosen:
                return slug(self._titler.page(page, lambda _: "")[0].title)
        shared = filter(None, map(self.folder.files.get, self.ties.file_of(linked)))
        return next((slug(each.title) for each in shared), "")

    @cached_property
    def _titler(self) -> Scrubber:
        """A second one: what is left out of a link's target is not reported for its page."""
        return Scrubber(self.memory, self.root)

    def refusal(self, page: Record) -> str:
        if page.is_hot or page.id in ("USER", "PROJECT"):
            return "is in the hot tier, which is yours alone; `sb remember` makes a page"
        if page.method == clippings.METHOD:
            return "is a clipped web page; read it, and take it as your word with `sb accept`"
        if page.status == "held" or page.method != "asserted":
            return "is not reviewed; accept its dream, or say it yourself with `sb remember`"
        if page.project not in self.memory.projects[1:3]:
            return "is global or another project's; only this project's pages are shared"
        if provenance.is_from_personal_file(page.source):
            return "came from a file of your own; restate it with `sb remember` to share it"
        if page.kind not in folder.KINDS:
            return f"is of the kind {page.kind}, which is personal; restate it as a note or a rule"
        if page.status in RETIRED:
            successor = f"; share {page.superseded_by}" if page.superseded_by else ""
            return f"is {page.status}{successor or '; only a current page is shared'}"
        return ""

    def share(self, ids: Sequence[str], undecided: Collection[str]) -> list[Written]:
        """All of them, or none. A page that was shared and is retired now is withdrawn."""
        found = {page.id: page for page in map(self._page, ids)}
        retired = [p for p in found if self.ties.file_of(p) and not self.ties.standing(Tie(p, ""))]
        for page in found.values():
            if page.id not in retired and (cause := self.refusal(page)):
                raise UserError(f"Nothing was shared: {page.id} {cause}.")
        self.chosen = set(found) - set(retired)
        steps = [Step(page, name, None, []) for page in retired for name in self.ties.file_of(page)]
        steps += [step for page in sorted(self.chosen) for step in self._steps(found[page])]
        return self._write(steps, undecided)

    def withdraw(self, ids: Sequence[str], undecided: Collection[str]) -> list[Written]:
        """By a page's id or a file's name. The page stays in the wiki."""
        steps = []
        for wanted in ids:
            name = wanted.replace("\\", "/").rpartition("/")[2]
            names = (
                [name] if name in self.folder.files else self.ties.file_of(self._page(wanted).id)
            )
            if not (names := [name for name in names if name in self.folder.files]):
                raise UserError(
                    f"{wanted} is not shared in this checkout; `sb share` shows what is."
                )
            steps += [Step(self.ties.by_file.get(n, Tie("", "")).page, n, None, []) for n in names]
        return self._write(steps, undecided)

    def _page(self, wanted: str) -> Record:
        shown = fetch(self.memory, wanted)
        page = self.ties.record(shown.record.id)
        if page and (problem := pages.read(self.memory.settings.wiki, shown.path).problem):
            raise UserError(f"Nothing was shared: in {page.id}, {problem}; mend it.")
        return page or shown.record

    def _steps(self, page: Record) -> list[Step]:
        record, left_out = self.leaving(page)
        # Named after its content, so two people's files have one name only if they are the same.
        stem = slug(record.title, 50).encode()[:100].decode(errors="ignore").strip("-")
        fresh = f"{stem or record.kind}-{digest(folder.render(record), 10)}.md"
        known = sorted(self.ties.file_of(page.id), key=lambda n: (n not in self.folder.files, n))
        name, *merged = known or [fresh]
        try:
            record = folder.parse(name, folder.render(record)) or record
        except UserError as problem:
            raise UserError(f"Nothing was shared: {page.id} cannot be, as {problem}.") from None
        if not known and self.folder.files.get(name, record) != record:
            raise UserError(
                f"Nothing was shared: {page.id} was, as {name}, which has changed since."
            )
        others = [Step(page.id, other, None, []) for other in merged if other in self.folder.files]
        return [Step(page.id, name, record, left_out), *others]

    def _write(self, steps: Sequence[Step], undecided: Collection[str]) -> list[Written]:
        for step in steps:
            path = f"{FOLDER}/{step.name}"
            if cause := self.folder.skipped.get(step.name):
                raise UserError(f"Nothing was changed, because of {path}: {cause}.")
            if step.name in undecided:
                raise UserError(
                    f"Nothing was changed: {path} has a change that you have not reviewed. "
                    "Accept or discard it first; `sb share` names its dream."
                )
        try:
            return [self._take(step) for step in steps]
        except OSError as error:
            raise UserError(f"{FOLDER} cannot be written ({error.strerror}); check it.") from None
        finally:
            self.ties.save()

    def _take(self, step: Step) -> Written:
        page, name, record, left_out = step
        is_same = self.folder.files.get(name) == record and bool(
            record or name not in self.folder.files
        )
        if not is_same:
            os.makedirs(self.folder.path, exist_ok=True)  # The repository's, so not private.
            path = self.folder.path / name
            files.replace(path, folder.render(record, files.read(path)) if record else None, 0o644)
        # What is written now comes after the file's last commit, so nothing up to that is news.
        self.ties.tie(name, Tie(page, version(record), self.folder.last_commit(name).id))
        result = "unchanged" if is_same else GONE if record is None else "written"
        return Written(page, f"{FOLDER}/{name}", result, left_out)

    def is_ignored(self) -> bool:
        return git.output(self.root, "check-ignore", "--quiet", f"{FOLDER}/page.md") is not None
