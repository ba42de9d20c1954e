"""The index of pages. Its sources: `page:PATH`, `hot:PATH`, `dream:ID` and `doc:SCOPE:FILE`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from second_brain.errors import Problem
from second_brain.indexes.base import Indexed, file_stamp
from second_brain.project import checkout_scope
from second_brain.search.index import Index
from second_brain.store import dreams, hot
from second_brain.text import moment

if TYPE_CHECKING:
    from second_brain.search.writer import Entry


class Pages(Indexed):
    name = "pages"

    def sources(self) -> dict[str, str]:
        from second_brain.store import tracked, wiki

        home = self.settings.home
        found = {f"page:{path}": stamp for path, stamp in wiki.scan(self.settings.wiki).items()}
        projects = os.listdir(home / "projects") if (home / "projects").is_dir() else []
        tiers = [hot.path_of(project) for project in ("", *projects)]
        found |= {f"hot:{path}": stamp for path in tiers if (stamp := file_stamp(home / path))}
        found |= {f"dream:{dream}": "pending" for dream in dreams.ids(self.db, "pending")}
        for each in tracked.select(self.db):
            docs = tracked.scan(each).items()
            scope = checkout_scope(each.project, each.root)
            found |= {f"doc:{scope}:{file}": stamp for file, stamp in docs}
        return found

    def stamp(self, source: str) -> str:
        kind, _, name = source.partition(":")
        if kind == "dream":
            return "pending" if name in dreams.ids(self.db, "pending") else ""
        if kind == "doc":
            return file_stamp(Path(name.partition(":")[2]))
        return file_stamp((self.settings.wiki if kind == "page" else self.settings.home) / name)

    def load(self, index: Index, source: str, stamp: str) -> None:
        from second_brain.search import writer

        kind, _, name = source.partition(":")
        readers = {"page": self._page, "hot": self._hot, "dream": self._dream, "doc": self._doc}
        try:
            entries, problem = readers[kind](name)
        except (Problem, OSError) as error:
            entries, problem = [], str(error)
        writer.put(index, source, stamp, entries, problem)

    def _page(self, path: str) -> tuple[list["Entry"], str]:
        from second_brain.store import pages

        record, candidates, problem = pages.read(self.settings.wiki, path)
        when = moment(record.valid_from) or (self.settings.wiki / path).stat().st_mtime
        entries = [(record, path, when)]
        if candidates and record.status in ("current", "stale"):
            unreviewed = record._replace(text=candidates, status="candidate", method="inferred")
            entries.append((unreviewed, path, when))
        return entries, problem and f"{path}: {problem}; mend the lines between the --- marks."

    def _hot(self, path: str) -> tuple[list["Entry"], str]:
        items = hot.read(self.settings.home, hot.project_of(path))
        return [(hot.alone(item), path, moment(item.valid_from)) for item in items], ""

    def _dream(self, name: str) -> tuple[list["Entry"], str]:
        dream = dreams.get(self.db, name)
        return [(record, "", dream.time) for record in dreams.held(dream)], ""

    def _doc(self, name: str) -> tuple[list["Entry"], str]:
        from second_brain.store import tracked

        project, _, file = name.partition(":")
        record = tracked.read(self.db, project, Path(file))
        return [(record, record.id.removeprefix("doc:"), os.stat(file).st_mtime)], ""
