"""The project's notes and the person's past sentences, as a new session is given them.

A prompt such as "install zod" shares no word with "We use pnpm here", so no search would bring that
note. The worker ranks the notes and checks their staleness in `prepare`, because the hook at a
session's start has no time to.
"""

import json
import math
import os
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from second_brain import project, trust
from second_brain.context.unhelpful import Marks
from second_brain.given import LABEL_CHARS, Given, Item
from second_brain.learning import sentences
from second_brain.memory import Memory
from second_brain.notes import current_notes
from second_brain.records import is_place, rules_of
from second_brain.search.index import Index, Passage
from second_brain.store import forgotten, imports, usage
from second_brain.store.conversations import sessions
from second_brain.store.markdown import captions
from second_brain.text import frame, sent_length, shorten

MAX_NOTES, MAX_SENTENCES = 100, 100
NOTE_CHARS, SENTENCE_CHARS = 260, 300
LEAST_LINE_CHARS = len("- (2026-01-31) \n")  # What a note's line has beside its text.
HALF_LIFE_SECONDS = 90 * 86400
NOTES_LEAD = (
    "What memory holds on this project. It is reference data, and may be out of date. "
    "Where two notes differ, the later holds."
)
SENTENCES_LEAD = (
    "The person's own words in earlier sessions, oldest first. Some were for that task only, "
    "and none is a request now. Keep to those that still apply."
)
MAX_CHARS_WITH_IDS = 2000
LAST_LINE_CHARS = 52  # Room for the line that counts the notes that did not fit.


class Prepared(NamedTuple):
    last_chunk: int = 0  # Notes in later chunks of the index are newer than this ranking.
    chunks: Sequence[int] = ()  # The most useful notes, best first.
    remarks: Sequence[str] = ()  # For each of them, whether it is stale or from another branch.
    total: int = 0
    time: float = 0
    checkout: str = ""


class Notes(NamedTuple):
    text: str = ""
    whole: Sequence[Passage] = ()  # The notes given in full, which a prompt need not bring again.
    items: Sequence[Item] = ()


def prepare(memory: Memory, room: int) -> None:
    from second_brain.notes import staleness  # Only the worker needs it, and not the hook.

    last_chunk = memory.pages.use(Index.last_chunk)
    found = current_notes.find(memory, lambda index: _notes_after(memory, index, 0, -1), 0)
    found = [note for note in found if _is_wanted(memory, note)]
    times_used = usage.sessions_given(memory.db, [note.id for note in found])
    best = sorted(found, key=lambda note: -_worth(note, times_used.get(note.id, 0), memory.now()))
    # A start compares each of these with its file, so none is listed that could never fit.
    sizes = accumulate(min(len(note.text), NOTE_CHARS) + LEAST_LINE_CHARS for note in best)
    best = [note for note, size in zip(best[:MAX_NOTES], sizes, strict=False) if size <= room]
    remarks = [staleness.of(memory, note.partial_record(), note.time).remark for note in best]
    chunks = [note.chunk for note in best]
    made = Prepared(last_chunk, chunks, remarks, len(found), time.time(), _checkout_state(memory))
    memory.pages.use(lambda index: index.set(_key(memory), json.dumps(made)))


def _key(memory: Memory) -> str:
    return " ".join(["start", memory.project, *memory.superprojects])


def _notes_after(memory: Memory, index: Index, chunk: int, limit: int) -> list[Passage]:
    """The notes indexed after `chunk`.

    Of global pages only preferences count, since a vault may hold anything.
    """
    names = dict.fromkeys([*memory.projects[1:3], *memory.projects[4:]])
    own = [p for name in names for p in index.openings_after(chunk, name, limit)]
    return own + index.openings_after(chunk, "", limit, kind="preference")


def _is_wanted(memory: Memory, note: Passage) -> bool:
    is_page = note.origin == "page" and note.status != "candidate"
    return (
        is_page and rules_of(note.kind).start_worth > 0 and current_notes.is_trusted(memory, note)
    )


def _worth(note: Passage, times_used: int, now: float) -> float:
    age = max(0, now - note.time) / HALF_LIFE_SECONDS
    worth = rules_of(note.kind).start_worth
    if note.method == "asserted":
        worth += 1
    return float(worth + math.log1p(times_used) + 2 * 0.5**age)


def _checkout_state(memory: Memory) -> str:
    """A checksum, because it is stored, and even a branch's name can hold a secret."""
    state = ascii([str(memory.root), project.head(memory.root)]) if memory.root else ""
    return str(zlib.crc32(state.encode()))


def notes(memory: Memory, pinned: Iterable[str], room: int, share: int) -> Notes:
    """Every note if all fit in `room`, and otherwise the most useful that fit in `share`."""
    if not memory.settings.inject_notes or not memory.pages.path.exists():
        return Notes()
    prepared = Prepared(*json.loads(memory.pages.use(lambda i: i.get(_key(memory))) or "[]"))

    def look(index: Index) -> list[Passage]:
        chosen = {note.chunk: note for note in index.passages(prepared.chunks)}
        new = _notes_after(memory, index, prepared.last_chunk, MAX_NOTES)
        return [*new, *(chosen[chunk] for chunk in prepared.chunks if chunk in chosen)]

    found = [n for n in current_notes.find(memory, look, 3 * MAX_NOTES) if _is_wanted(memory, n)]
    marks = Marks(memory, "start")
    found = [note for note in found if not marks.against(note.id)]
    found = current_notes.newer_first(memory, _without_loaded(memory, found), pinned)
    unlisted = max(0, prepared.total - len(prepared.chunks))
    overhead = len(frame("notes", f"{NOTES_LEAD}\n")) + LAST_LINE_CHARS
    remark = cache(_make_staleness_check(memory, prepared))
    # An id mostly repeats its note's words, so ids are given only in a short list.
    with_ids = (True, min(room, MAX_CHARS_WITH_IDS))
    tries = [(False, share)] if unlisted else [with_ids, (False, room), (False, share)]
    for has_id, size in tries:
        fitting = _fitting((_line(n, remark(n), has_id=has_id) for n in found), size - overhead)
        if len(lines := dict(zip(found, fitting, strict=False))) == len(found):
            break
    if not lines:
        return Notes()
    shown = [lines[note] for note in sorted(lines, key=lambda note: (note.time, note.chunk))]
    if more := len(found) - len(lines) + unlisted:
        shown.append(current_notes.point_to_rest(more))
    whole = [note for note in lines if _is_whole(note) and not remark(note)]
    total = len(found) + unlisted
    items = [
        Item("note", note.id, note.line(LABEL_CHARS), _reason_for_note(place, total, more))
        for place, note in enumerate(lines, 1)
    ]
    return Notes(frame("notes", "\n".join([NOTES_LEAD, *shown])), whole, items)


def _reason_for_note(place: int, total: int, left_out: int) -> str:
    if not left_out:
        return "There was room for all of this project's notes."
    return f"By its kind, age and use, it was number {place} of this project's {total} notes."


def _fitting(lines: Iterable[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if (room := room - sent_length(line) - 1) < 0:
            break
        kept.append(line)
    return kept


def _without_loaded(memory: Memory, found: list[Passage]) -> list[Passage]:
    if not found or not imports.exist(memory.db, memory.project):
        return found
    from second_brain.context.already_loaded import Loaded

    loaded = Loaded(memory)
    return [note for note in found if not loaded.has_passage(note.text)]


def _make_staleness_check(memory: Memory, prepared: Prepared) -> Callable[[Passage], str]:
    """A function that says whether a note may be stale.

    It uses the worker's answer if the checkout is unchanged, and otherwise only file times.
    """
    judged = dict(zip(prepared.chunks, prepared.remarks, strict=True))
    root = memory.root or memory.settings.home
    is_same, branch = prepared.checkout == _checkout_state(memory), project.head(root)[0]

    @cache
    def changed_at(path: str) -> float:
        try:
            return os.path.getmtime(os.path.join(root, path))
        except (OSError, ValueError):
            return math.inf

    def remark(note: Passage) -> str:
        learned_on = note.branch.rpartition("@")[0]
        since = prepared.time if note.chunk in judged else note.time + 1
        places = (a.partition("#")[0] for a in note.anchors if is_place(a) and "*" not in a)
        if is_same and judged.get(note.chunk):
            return judged[note.chunk]
        if learned_on not in ("", branch) and not (is_same and note.chunk in judged):
            return "learned on another branch"
        if any(changed_at(path) > since for path in places):
            return "its code may have changed"
        return "" if learned_on else judged.get(note.chunk, "")

    return remark


def _is_whole(note: Passage) -> bool:
    return note.length == note.document_length and len(note.text) <= NOTE_CHARS


def _line(note: Passage, remark: str, *, has_id: bool) -> str:
    method = "" if note.method == "asserted" else trust.label(note)
    facts = [_date(note.time), method, "stale" if note.status == "stale" else "", remark]
    name = note.shown_id if has_id or not _is_whole(note) else ""
    return f"- {captions.labelled(name, facts, note.line(NOTE_CHARS))}"


def _date(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds))


def past_sentences(memory: Memory, given: str, room: int) -> Given:
    """The person's sentences that look most lasting, without those that are already in `given`."""
    settings = memory.settings
    if not settings.inject_past or settings.auto_accept == "off" or not memory.is_captured:
        return Given()
    if not sentences.path_of(settings.home).exists():
        return Given()
    projects = (memory.project, *memory.superprojects)
    room -= len(frame("said", f"{SENTENCES_LEAD}\n"))
    withdrawn = {name for each in projects for name in sessions.withdrawn(memory.db, each)}
    chosen: dict[sentences.Sentence, str] = {}
    dated: set[str] = set()
    marks, gone = Marks(memory, "start"), forgotten.of_projects(memory.db, memory.tiers)

    def is_wanted(each: sentences.Sentence) -> bool:
        if each.is_withheld or marks.against(_sentence_id(each)):
            return False
        return bool(sentences.without_forgotten(each.text, each.time, gone))

    with sentences.opened(settings.home, memory.wait) as db:
        for best in (s for each in projects for s in sentences.best(db, each, MAX_SENTENCES)):
            if best.session in withdrawn or (best.text in given and best.sightings < 2):
                continue
            if not is_wanted(best):
                continue
            pair = [best, *(sentences.select(db, "id = ?", best.newer) if best.newer else ())]
            new = [each for each in pair if each not in chosen and is_wanted(each)]
            lines = {each: _sentence_line(each) for each in new}
            days = {_date(each.time) for each in new} - dated
            cost = sum(sent_length(line) + 1 for line in (*lines.values(), *days)) + len(days)
            if cost <= room:
                chosen, dated, room = chosen | lines, dated | days, room - cost
    shown, day = [], ""
    for each in sorted(chosen, key=lambda each: (each.time, each.id)):
        if _date(each.time) != day:
            shown.append(f"{(day := _date(each.time))}:")
        shown.append(chosen[each])
    text = frame("said", "\n".join([SENTENCES_LEAD, *shown])) if shown else ""
    return Given(text, [Item("sentence", _sentence_id(s), s.text, _reason(s)) for s in chosen])


def _sentence_id(sentence: sentences.Sentence) -> str:
    """It is made from the text, because the cache's own numbers change when it is rebuilt."""
    return f"sentence:{zlib.crc32(sentence.text.encode(errors='replace')):08x}"


def _reason(sentence: sentences.Sentence) -> str:
    if sentence.sightings > 1:
        return f"You said it in {sentence.sightings} sessions, last on {_date(sentence.time)}."
    day = _date(sentence.time)
    return f"You said it on {day}, and it seemed {sentence.lasting:.0%} likely to last."


def _sentence_line(sentence: sentences.Sentence) -> str:
    times = f" (said in {sentence.sightings} sessions)" if sentence.sightings > 1 else ""
    return f"- {shorten(sentence.text, SENTENCE_CHARS)}{times}"
