"""Choosing the notes and hints that a prompt is given. The prompt hook and `sb why` both use it."""

from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from second_brain.context import unhelpful
from second_brain.context.already_loaded import Loaded
from second_brain.given import LABEL_CHARS
from second_brain.memory import Memory
from second_brain.notes import current_notes, find, staleness
from second_brain.redact import scrub
from second_brain.search import gate, query
from second_brain.search.index import Passage, Scope
from second_brain.search.rank import Hit, Options, rank
from second_brain.store import usage
from second_brain.text import one_line, shorten

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder

CONSIDERED = 10
MAX_POINTERS = 3
POINTER_FIT, POINTER_COVERAGE, POINTER_COSINE = 0.8, 0.5, 0.6
FIRST_SCAN_SECONDS = 0.3
SUBJECT_CHARS = 300
# A page is given with its text. A tracked doc, an untrusted note (a pointer) and an installed
# skill (a hint) are only named. The empty string means that the hit is left out.
GivenAs = Literal["page", "doc", "pointer", "hint", ""]


class Choice(NamedTuple):
    hit: Hit
    given_as: GivenAs = ""
    reason: str = ""  # Why it is left out, for `sb why`.
    updates: str = ""  # The older note that it comes with, if it does not fit the prompt itself.


def question(prompt: str) -> str:
    """The part of a prompt that says what the person wants, if any does."""
    start = prompt[:200].lstrip()
    if start.startswith("<task-notification"):
        return ""
    if start.startswith("/") and "/" not in (command := start.split()[0])[1:]:
        return "" if command.startswith("/second-brain:") else prompt.lstrip()[len(command) :]
    return prompt


def subject(prompt: str, previous: str) -> str:
    """The subject that the next prompt may follow up on.

    "" keeps the last one, as after "thanks".
    """
    opening = scrub(prompt, 2000)
    if not query.has_subject(opening):
        return ""
    opening = shorten(one_line(opening), SUBJECT_CHARS)
    if query.is_follow_up(opening):  # A chain of follow-ups keeps the subject that began it.
        return shorten(f"{previous} {opening}".strip(), SUBJECT_CHARS)
    return opening


def choose(
    memory: Memory,
    prompt: str,
    previous: str,
    known: frozenset[str],
    encoder: "Encoder | None",
    pool: list[Passage] | None = None,
) -> list[Choice]:
    """Decide, for each of the best hits, how it is given or why it is left out.

    `known` has the ids of the pins that the context has already. `pool`, if given, is filled with
    every passage of the wiki that was a candidate.
    """

    def add_to_pool(found: list[Passage]) -> list[Passage]:
        if pool is not None:
            pool.extend(found)
        return found

    text, settings = question(prompt), memory.settings
    options = find.options(memory, encoder)._replace(previous=previous)
    choices: list[Choice] = []
    if text and settings.inject_hits:
        choices += _choose_pages(memory, text, options._replace(pool=add_to_pool), known)
    is_slash_command = text != prompt  # It has chosen its skill already, so it needs no hint.
    if text and settings.inject_hints and not is_slash_command:
        choices += _choose_hints(memory, text, options._replace(previous=""))
    return choices


def _choose_pages(
    memory: Memory, text: str, options: Options, known: frozenset[str]
) -> list[Choice]:
    pages, settings = memory.pages, memory.settings
    if not pages.is_scanned and pages.scan(FIRST_SCAN_SECONDS) is None:
        memory.wake_worker()
    for _ in range(3):
        find.embed_new_passages(memory, pages, options.encoder)
        hits = pages.use(
            lambda index: find.current(index, text, memory.projects, options, CONSIDERED)
        )
        reasons = gate.reasons_left_out([(hit.score, hit.evidence) for hit in hits])
        # A page that was edited or deleted a moment ago must not be sent as it was.
        if not pages.recheck(
            hit.passage.source
            for hit, rejection in zip(hits, reasons, strict=True)
            if not rejection
        ):
            break
    else:
        return []
    # Relevance decides what is given. A stale note is then ranked lower, but is still given.
    rejections = {
        hit.passage.chunk: rejection for hit, rejection in zip(hits, reasons, strict=True)
    }
    if any(hit.passage.has_details for hit in hits if not rejections[hit.passage.chunk]):
        fitting = staleness.mark_hits(memory, [h for h in hits if not rejections[h.passage.chunk]])
        hits = fitting + [hit for hit in hits if rejections[hit.passage.chunk]]
        reasons = [rejections[hit.passage.chunk] for hit in hits]
    room = {"page": settings.inject_hits, "pointer": MAX_POINTERS}
    choices, paused = [], usage.paused(memory.db, options.now)
    loaded, marks = Loaded(memory), unhelpful.Marks(memory, "prompt", text)
    for hit, reason in zip(hits, reasons, strict=True):
        passage = hit.passage
        kind = _form_of(memory, passage)
        slot = "pointer" if kind == "pointer" else "page"
        if passage.id in known:
            reason = "it is in the hot tier already"
        elif not reason and not pages.use(
            partial(current_notes.belongs_here, memory, note=passage)
        ):
            reason = "its header names another project"
        elif not reason and loaded.has_passage(passage.text):
            reason = "Claude Code loads it already, or the file it was imported from lacks it now"
        elif not reason and marks.against(passage.id, passage.line(LABEL_CHARS)):
            reason = unhelpful.REASON
        elif kind != "page" and passage.id in paused:
            reason = "it was dismissed"
        elif kind == "pointer" and not reason and not _is_close(hit):
            reason = "it is unreviewed, and does not match closely enough to be pointed at"
        elif not reason:
            room[slot] -= 1
            reason = "" if room[slot] >= 0 else "better ones took its place"
        choices.append(Choice(hit, reason=reason) if reason else Choice(hit, kind))
    return _with_newer(memory, choices)


def _form_of(memory: Memory, passage: Passage) -> GivenAs:
    if passage.origin == "doc":
        return "doc"
    return "page" if current_notes.is_trusted(memory, passage) else "pointer"


def _is_close(hit: Hit) -> bool:
    """Whether an untrusted note matches well enough to be pointed to.

    Fetching it costs the agent a call, and makes its context unclean.
    """
    fit, cosine, coverage = hit.evidence.fit, hit.evidence.cosine, hit.evidence.coverage
    return fit >= POINTER_FIT and (coverage >= POINTER_COVERAGE or (cosine or 0) >= POINTER_COSINE)


def _with_newer(memory: Memory, choices: list[Choice]) -> list[Choice]:
    """Put a note that may contradict a given one before it, so that it is never the one cut."""
    later = current_notes.newer(memory, [c.hit.passage.id for c in choices if c.given_as == "page"])
    ordered: dict[str, Choice] = {}
    for choice in choices:
        for note in later.get(choice.hit.passage.id, [])[::-1]:
            hit = choice.hit._replace(passage=note, replaces="", remark="")
            if note.id not in ordered or ordered[note.id].given_as != "page":
                ordered.pop(note.id, None)
                ordered[note.id] = Choice(hit, "page", updates=choice.hit.passage.id)
        # The unreviewed additions to a page are a separate hit with the same id.
        key = choice.hit.passage.id
        if choice.hit.passage.status == "candidate":
            key += "+"
        ordered.setdefault(key, choice)
    return list(ordered.values())


def _choose_hints(memory: Memory, text: str, options: Options) -> list[Choice]:
    catalog, limit = memory.catalog, memory.settings.inject_hints
    if not catalog.path.exists():
        return []
    find.embed_new_passages(memory, catalog, options.encoder)
    options = options._replace(half_life_days=0, usefulness=Options(0).usefulness)
    hits = catalog.use(
        lambda index: rank(index, text, Scope((memory.project,)), options, limit + 2)
    )
    paused, choices = usage.paused(memory.db, options.now), list[Choice]()
    marks = unhelpful.Marks(memory, "prompt", text)
    for hit, reason in zip(
        hits, gate.reasons_left_out([(h.score, h.evidence) for h in hits]), strict=True
    ):
        name = hit.passage.id
        given = [choice.hit.passage.id for choice in choices if choice.given_as == "hint"]
        if name in paused or name.partition(":")[0] in paused:
            reason = "it was dismissed"
        elif marks.against(name, hit.passage.text):
            reason = unhelpful.REASON
        elif len(given) >= limit or name in [each.partition(":")[0] for each in given]:
            reason = reason or "better ones took its place"
        choices.append(Choice(hit, reason=reason) if reason else Choice(hit, "hint"))
    return choices
