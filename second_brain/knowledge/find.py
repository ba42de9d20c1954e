"""Searching the store, and reading one record."""

import re
from typing import TYPE_CHECKING, NamedTuple

from second_brain.errors import Problem
from second_brain.memory import Memory
from second_brain.records import RETIRED, UNREVIEWED, Record
from second_brain.redact import redact
from second_brain.search.index import Scope
from second_brain.search.rank import Hit, rank
from second_brain.search.sources import Sources
from second_brain.store import dreams, hot, wiki

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder

LIVE = ("current", "stale", *UNREVIEWED)
# A few new passages get their vectors on the spot. More are left to the worker.
INLINE_VECTORS = 16
# With no word in common and a cosine below this, a passage is only the nearest of the unrelated.
LEAST_COSINE = 0.25


class Shown(NamedTuple):
    record: Record
    path: str
    candidates: str = ""


def search(
    memory: Memory,
    text: str,
    limit: int,
    *,
    lexical: bool = False,
    everywhere: bool = False,
    history: bool = False,
) -> list[Hit]:
    """One hit a page, best first, as the files are now."""
    memory.scan()
    encoder = None if lexical else memory.encoder()
    scope = Scope(None if everywhere else memory.projects, LIVE + RETIRED * history)

    def run(indexed: Sources) -> list[Hit]:
        top_up(memory, indexed, encoder)
        return rank(indexed.index, text, scope, encoder, limit * 2)

    best: dict[str, Hit] = {}
    for hit in memory.searching(run):
        if hit.keyword or (hit.cosine or 0) >= LEAST_COSINE:
            best.setdefault(hit.passage.id, hit)
    return list(best.values())[:limit]


def top_up(memory: Memory, indexed: Sources, encoder: "Encoder | None") -> None:
    if encoder:
        from second_brain.search import vectors

        if vectors.missing(indexed.index, encoder.key) <= INLINE_VECTORS:
            vectors.embed(indexed.index, encoder, INLINE_VECTORS + 1)
        elif memory.settings.auto_embed:
            memory.wake_worker()


def fetch(memory: Memory, record: str) -> Shown:
    """A page, a hot-tier item or a held note, by its id."""
    shown = _look_up(memory, record.strip().removeprefix("[[").removesuffix("]]"))
    if shown is None:
        raise Problem(f"There is no record {record!r}; `sb query TEXT` finds ids.")
    found = shown.record
    safe = found._replace(
        text=redact(found.text), title=redact(found.title), quote=redact(found.quote)
    )
    return Shown(safe, shown.path, redact(shown.candidates))


def hot_items(memory: Memory) -> list[Record]:
    return [
        item for project in ("", memory.project) for item in hot.read(memory.settings.home, project)
    ]


def _look_up(memory: Memory, wanted: str) -> Shown | None:
    from second_brain.store import pages

    if wanted.startswith("hot:"):
        found = (item for item in hot_items(memory) if item.id == wanted)
        return next((Shown(item, hot.path_of(item.project)) for item in found), None)
    if path := wiki.locate(memory.settings.wiki, wanted):
        page = pages.read(memory.settings.wiki, path)
        return Shown(page.record, path, page.candidates)
    if re.fullmatch(r"d\d+\.\d+", wanted):
        notes = dreams.held(dreams.get(memory.db, wanted.partition(".")[0]))
        return next((Shown(note, "") for note in notes if note.id == wanted), None)
    if wanted.removesuffix(".md") in ("USER", "PROJECT"):
        project = memory.project if wanted.startswith("P") else ""
        items = hot.read(memory.settings.home, project)
        text = "\n".join(f"- {item.text} ({item.section}, {item.id})" for item in items)
        name = wanted.removesuffix(".md")
        return Shown(Record(text, name, f"{name}.md", project=project), hot.path_of(project))
    return None
