"""Searching the notes, and fetching one by its id.

A cold prompt hook loads this module to search, so what only a fetch needs is imported late.
"""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

from second_brain import files
from second_brain.errors import UserError
from second_brain.memory import Memory
from second_brain.notes import staleness
from second_brain.records import LIVE, RETIRED, Record
from second_brain.redact import redact
from second_brain.search import superseded
from second_brain.search.index import Index, Passage, Scope, Source
from second_brain.search.indexes.base import Indexed
from second_brain.search.rank import FILTERED_BREADTH, Hit, Options, rank
from second_brain.store import dreams, projects, usage
from second_brain.store.markdown import hot
from second_brain.text import parse_timestamp

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder

# A few new passages get their vectors on the spot. More are left to the worker.
INLINE_VECTORS = 16
# A passage that shares no word with the query and has a lower cosine than this is unrelated.
LEAST_COSINE = 0.25


class Shown(NamedTuple):
    """A fetched note, with what is shown beside it."""

    record: Record
    path: str
    candidates: str = ""  # The unreviewed additions to its page.
    remark: str = ""  # Why it is stale, or which branch it is from.
    is_by_hand: bool = False
    properties: str = ""  # The person's own fields of its header, as lines.
    handle: str = ""  # The id that a model is shown, if its file's name could mislead.


def search(
    memory: Memory,
    text: str,
    limit: int,
    *,
    lexical: bool = False,
    everywhere: bool = False,
    history: bool = False,
    kind: str = "",
) -> list[Hit]:
    """One hit for each page, best first. Files that have changed are read first."""
    memory.scan()
    chosen = options(memory, None if lexical else memory.encoder())
    embed_new_passages(memory, memory.pages, chosen.encoder)
    scope = None if everywhere else memory.projects
    if kind:
        chosen = chosen._replace(
            pool=lambda found: [p for p in found if p.kind == kind], breadth=FILTERED_BREADTH
        )

    def run(index: Index) -> list[Hit]:
        if history:
            return rank(index, text, Scope(scope, LIVE + RETIRED), chosen, limit + 5)
        return current(index, text, scope, chosen, limit + 5)

    best: dict[str, Hit] = {}
    hits = list(filter(is_related, memory.pages.use(run)))
    for hit in staleness.mark_hits(memory, hits, is_asked=True):
        best.setdefault(hit.passage.id, hit)
    return list(best.values())[:limit]


def without_clippings(hits: list[Hit]) -> list[Hit]:
    """Leave out clipped web pages. Use it where notes come along with another kind of answer."""
    from second_brain.store.markdown import clippings

    return [hit for hit in hits if hit.passage.method != clippings.METHOD]


def current(
    index: Index, text: str, projects: tuple[str, ...] | None, chosen: Options, limit: int
) -> list[Hit]:
    """Rank the notes that hold today.

    A superseded page may be the only one with the query's words, so it is ranked too, and its
    successor takes its place.
    """
    hits = rank(index, text, Scope(projects, (*LIVE, "superseded")), chosen, limit)
    return superseded.follow(index, hits, Scope(projects, LIVE), chosen.now)


def similar(memory: Memory, record: Record, statuses: tuple[str, ...]) -> list[Passage]:
    """The few notes that share most words with this one, among those in its scope."""
    scope = Scope(memory.projects if record.project else ("",), statuses)
    hits = memory.pages.use(lambda index: rank(index, record.text, scope, Options(memory.now()), 6))
    return [hit.passage for hit in hits]


def options(memory: Memory, encoder: "Encoder | None") -> Options:
    def usefulness(records: Collection[str]) -> dict[str, float]:
        return usage.usefulness(memory.db, records)

    settings = memory.settings
    return Options(
        memory.now(),
        encoder=encoder,
        fusion=settings.fusion,
        half_life_days=settings.half_life_days,
        usefulness=usefulness,
    )


def is_related(hit: Hit) -> bool:
    shares = hit.shares
    has_words = shares.keywords or shares.context or shares.date
    return bool(has_words) or (hit.evidence.cosine or 0) >= LEAST_COSINE


def embed_new_passages(memory: Memory, indexed: Indexed, encoder: "Encoder | None") -> None:
    """Compute the missing vectors now if they are few, and otherwise wake the worker."""
    if encoder:
        from second_brain.search import vectors

        if (
            indexed.use(lambda index: vectors.missing(index, encoder.key, INLINE_VECTORS + 1))
            <= INLINE_VECTORS
        ):
            indexed.embed(encoder, INLINE_VECTORS + 1)
        elif memory.settings.auto_embed:
            memory.wake_worker()


def fetch(memory: Memory, record: str) -> Shown:
    """A page, a pin, a held note, an inbox item or a tracked doc, by its id."""
    shown = look_up(memory, record.strip().removeprefix("[[").removesuffix("]]"))
    if shown is None:
        meant = "" if re.match(r"hot:|doc:", record) else _resolve_link(memory, record)
        if meant and record.strip().startswith("[["):
            return fetch(memory, meant)
        hint = f"did you mean {meant!r}?" if meant else "`sb query TEXT` finds ids."
        raise UserError(f"There is no record {record!r}; {hint}")
    found = shown.record
    safe = redacted(found)
    state = staleness.Staleness()
    if found.status in ("current", "stale") and (found.about or found.commit):
        file = memory.settings.wiki / shown.path
        state = staleness.of(
            memory, found, parse_timestamp(found.valid_from) or file.stat().st_mtime
        )
    safe = safe._replace(status="stale") if state.reason else safe
    return shown._replace(
        record=safe, candidates=redact(shown.candidates), remark=redact(state.full_remark)
    )


def redacted(record: Record) -> Record:
    """Redact every field, since a secret can be written into any.

    The id stays, to lead to the page.
    """
    fields: dict[str, Any] = {
        name: redact(value) if isinstance(value, str) else tuple(map(redact, value))
        for name, value in record._asdict().items()
        if name != "id" and isinstance(value, str | tuple)
    }
    return record._replace(**fields)


def _resolve_link(memory: Memory, written: str) -> str:
    """The id of the page in this project that a link reaches, by its name or an alias."""
    from second_brain.store.markdown.vault import Vault

    memory.scan()
    paths, aliases = memory.pages.use(lambda i: (i.paths(memory.projects), i.names("alias")))
    vault = Vault(memory.settings.wiki, paths, (row[:2] for row in aliases))
    return vault.resolve(vault.parse(written.strip()))[:-3]


def look_up(memory: Memory, wanted: str) -> Shown | None:
    from second_brain.store.markdown import pages, titles, wiki

    if wanted.startswith("hot:"):
        found = hot.named(memory.hot_items(), wanted)
        return next((Shown(item, hot.path_of(item.project)) for item in found), None)
    if wanted.startswith("inbox:"):
        from second_brain.notes import inbox

        item = inbox.get(memory, wanted)
        return Shown(
            Record(item.text, item.id, method=item.method, status="inbox", source=item.source), ""
        )
    if wanted.startswith("doc:"):
        return _tracked_doc(memory, wanted)
    if wanted.startswith(titles.HANDLE):
        ids = (path[:-3] for path in wiki.scan(memory.settings.wiki))
        wanted = next((page for page in ids if titles.handle_of(page) == wanted), wanted)
    path = wiki.locate(memory.settings.wiki, wanted)
    if not path and (renamed := memory.pages.use(Index.renamed).get(wanted)):
        path = wiki.locate(memory.settings.wiki, renamed)
    if path:
        page = pages.read(memory.settings.wiki, path, projects.names(memory.db), memory.db)
        return Shown(
            page.record,
            path,
            page.candidates,
            "",
            page.is_by_hand,
            redact(page.properties),
            page.handle,
        )
    if re.fullmatch(r"d\d+\.\d+", wanted):
        notes = dreams.held(dreams.get(memory.db, wanted.partition(".")[0]))
        return next((Shown(note, "") for note in notes if note.id == wanted), None)
    if (name := wanted.removesuffix(".md")) in ("USER", "PROJECT"):
        project = memory.project if name == "PROJECT" else ""
        try:
            items = hot.load(memory.settings.home, project)
        except files.FileRefused as error:
            raise UserError(files.unreadable(error.filename, error)) from None
        text = "\n".join(f"- {hot.as_written(item)} ({item.section}, {item.id})" for item in items)
        return Shown(Record(text, name, f"{name}.md", project=project), hot.path_of(project))
    return _tracked_doc(memory, f"doc:{wanted}")


def _tracked_doc(memory: Memory, wanted: str) -> Shown | None:
    """Look a doc up only in the index, so that an id cannot name a file that is not tracked."""
    from second_brain.store import tracked

    for passage in memory.pages.use(lambda index: index.first_chunks("id", wanted)):
        if passage.project in memory.projects and passage.origin == "doc":
            file = Source.parse(passage.source).doc_file
            return Shown(tracked.read(memory.db, passage.project, file), passage.path)
    return None
