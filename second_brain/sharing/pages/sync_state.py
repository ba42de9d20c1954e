"""Which page of the wiki each shared file is, and which versions have been seen.

A page that arrived says so in its own `source`, so that the tie follows a move or an undo. The
person's own pages are never altered by sharing, and are tied by a row among the imports.
"""

from functools import cached_property
from typing import NamedTuple

from second_brain import files, git, provenance
from second_brain.errors import UserError
from second_brain.memory import Memory
from second_brain.project import find_checkout
from second_brain.records import RETIRED, Record
from second_brain.redact import redact
from second_brain.search.index import Index, Passage
from second_brain.sharing.pages.folder import FOLDER, GONE, Commit
from second_brain.store import imports
from second_brain.store.imports import TIE, Imported
from second_brain.store.markdown import pages, wiki
from second_brain.text import digest

SEEN, TRUST = "seen", "trust"


class Tie(NamedTuple):
    """When the page and the file last agreed."""

    page: str
    version: str
    commit: str = ""


def source(name: str, version: str, commit: Commit) -> str:
    """The `Record.source` of a page that comes from this version of a shared file."""
    file = provenance.SharedFile(name, version, commit.id)
    return provenance.shared(FOLDER, file, redact(commit.author))


def origin(record: Record) -> tuple[str, Tie] | None:
    file = provenance.shared_in(FOLDER, record.source)
    return (file.name, Tie(record.id, file.version, file.commit)) if file else None


class Ties:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        rows = imports.select(memory.db, memory.project, (TIE, SEEN))
        self._rows = {row.key: row for row in rows if not row.is_gone}
        self._records: dict[str, Record | None] = {}
        self.unsaved: list[Imported] = []

    @cached_property
    def listed(self) -> dict[str, Passage]:
        """The project's pages."""
        found = self.memory.pages.use(
            lambda index: [
                page
                for name in self.memory.projects[1:3]
                for page in index.first_chunks("project", name)
            ]
        )
        return {p.id: p for p in found if p.origin == "page" and p.status != "candidate"}

    def record(self, page: str) -> Record | None:
        if page not in self._records:
            folder = self.memory.settings.wiki
            try:
                path = wiki.locate(folder, page)
                self._records[page] = (
                    pages.read(folder, path, db=self.memory.db).record if path else None
                )
            except UserError:
                self._records[page] = None
        return self._records[page]

    def line(self, page: str) -> list[Record]:
        """A page, and those of this project that have superseded it in turn."""
        found: list[Record] = []
        while (record := self.record(page)) and record not in found:
            if record.project not in self.memory.projects[1:3]:
                break
            found.append(record)
            page = record.superseded_by.strip("[]") if record.status == "superseded" else ""
            page = page and self.memory.pages.use(Index.renamed).get(page, page)
        return found

    def standing(self, tie: Tie | None) -> Record | None:
        """The page that is in force for a file."""
        line = self.line(tie.page) if tie else []
        return line[-1] if line and line[-1].status not in RETIRED else None

    @cached_property
    def by_file(self) -> dict[str, Tie]:
        written = [row for row in self._rows.values() if row.action == TIE]
        found = [(row.file, Tie(row.title, *row.text.split())) for row in written]
        for page in self.listed.values():
            # Most pages never travelled, and need not be parsed.
            data = files.read(self.memory.settings.wiki / page.path) or b""
            if FOLDER.encode() in data.replace(b"\0", b"") and (record := self.record(page.id)):
                found += filter(None, [origin(record)])
        # The latest of a line has the last word, and a row is later than its page's source.
        found.sort(
            key=lambda each: (not self.standing(each[1]), len(self.line(each[1].page)) or 1e9)
        )
        return dict(reversed(found))

    def file_of(self, page: str) -> list[str]:
        """The files that this page, or one that it superseded, is shared as."""
        return self._files.get(page, [])

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, tie in self.by_file.items():
            for record in self.line(tie.page) if tie.version != GONE else ():
                found.setdefault(record.id, []).append(name)
        return found

    def seen(self, name: str, version: str) -> Tie | None:
        """Its page is empty unless the version was written or matched here."""
        row = self._rows.get(_key(name, version))
        return Tie(row.title, version, row.text) if row else None

    def see(self, name: str, tie: Tie) -> None:
        self._note(_key(name, tie.version), name, SEEN, tie.page, tie.commit)

    def unsee(self, name: str, version: str) -> None:
        if row := self._rows.pop(_key(name, version), None):
            self.unsaved.append(row._replace(is_gone=True))

    def tie(self, name: str, tie: Tie) -> None:
        self.by_file[name] = tie
        vars(self).pop("_files", None)
        self.see(name, tie)
        self._note(_key(name, TIE), name, TIE, tie.page, f"{tie.version} {tie.commit}")

    def _note(self, key: str, *fields: str) -> None:
        name, action, page, text = fields
        self._rows[key] = Imported(self.memory.project, key, name, action, page, text)
        self.unsaved.append(self._rows[key])

    def save(self) -> None:
        imports.save(self.memory.db, self.unsaved)
        self.unsaved = []


def _key(name: str, version: str) -> str:
    return digest(f"{FOLDER}/{name}\n{version}")


def _trust_key(memory: Memory) -> str:
    """This clone, with this remote. A fork shares the project, and a copy can name any remote."""
    assert memory.root
    url = git.origin(memory.root)
    return digest(f"{TRUST}\n{find_checkout(memory.root).key}\n{git.address(url) or url}")


def is_trusted(memory: Memory) -> bool:
    rows = imports.select(memory.db, memory.project, (TRUST,))
    keys = {row.key for row in rows if not row.is_gone}
    return bool(keys) and _trust_key(memory) in keys


def trust(memory: Memory) -> None:
    imports.save(memory.db, [Imported(memory.project, _trust_key(memory), "", TRUST, "", "")])


def distrust(memory: Memory) -> None:
    """Every clone of the project."""
    rows = imports.select(memory.db, memory.project, (TRUST,))
    imports.save(memory.db, [row._replace(is_gone=True) for row in rows])
