"""Learning from one session: archive it, and have each extractor read what is new."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from second_brain import processes
from second_brain.capture import extract, quotes
from second_brain.errors import Problem
from second_brain.learning import command_fixes, corrections, save
from second_brain.llm import calls
from second_brain.llm.base import BadAnswer, OverBudget
from second_brain.memory import Memory
from second_brain.notes.past_sessions import observe
from second_brain.records import Change
from second_brain.search.index import Scope
from second_brain.search.rank import Options, rank
from second_brain.store import archive, sessions, transcript
from second_brain.store.sessions import Session
from second_brain.store.transcript import Turn
from second_brain.text import digest, shorten

BATCH_BYTES = 40_000
# A failure and its fix may be some turns apart.
LOOK_BACK_BYTES = 200_000
KNOWN_PAGES = 10
# The instructions, the schema and the known pages, beside the turns.
FRAME_BYTES = 6000
STAGE_SECONDS = 300


def without_model(memory: Memory, session: Session, dream: str = "") -> int:
    """Archive the new turns, and keep what was stated or observed. Returns the number of turns."""
    copied = archive.update(memory.db, memory.settings.home, session)
    session = sessions.get(memory.db, session.id)
    start = session.learned_to
    for turns, end in _batches(memory, session, start, session.archived_to, BATCH_BYTES):
        # One turn at a time, so that a correction meets the statement that it corrects.
        for turn in (turn for turn in turns if turn.speaker in ("typed", "sdk")):
            stated = extract.stated([turn], session)
            save.keep(memory, stated or corrections.unprompted(memory, turn, session), dream)
        save.keep(memory, _observed(memory, session, turns, start), dream)
        observe(memory, session, turns)
        sessions.advance(memory.db, session.id, "learned_to", start := end)
    memory.conversations.recheck([session.id])
    return copied


def _observed(memory: Memory, session: Session, new: Sequence[Turn], start: int) -> list[Change]:
    if not any(turn.status == "pass" for turn in new):
        return []
    path = archive.path_of(memory.settings.home, session)
    turns = [
        *(turn for turn, _ in archive.turns(path, max(0, start - LOOK_BACK_BYTES), start)),
        *new,
    ]
    return [
        Change(
            "add",
            extract.sourced(
                command_fixes.describe(fix, turns, Path(session.root)), fix.passed, session
            ),
        )
        for fix in command_fixes.find(turns)
        if fix.passed in new
    ]


def with_model(memory: Memory, session: Session, dream: str = "") -> None:
    """Stage one for the next batch of turns, and then stage two. Each turn is paid for once."""
    if not session.answer and not _stage_one(memory, session):
        return
    settings = memory.settings
    environ = {
        k: v for k, v in settings.environ.items() if not k.startswith(("ANTHROPIC", "CLAUDE_CODE"))
    }
    order = {"session": session.id, "dream": dream, "now": memory.now()}
    done = subprocess.run(
        [
            *processes.offline(),
            *processes.command("second_brain", "drain", "--stage", json.dumps(order)),
        ],
        env=environ,
        cwd=os.fspath(settings.home),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=STAGE_SECONDS,
    )
    if done.returncode:
        cause = (
            done.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("sb: ")
        )
        raise Problem(f"A model's answer is kept, but could not be staged: {cause}")


def _stage_one(memory: Memory, session: Session) -> bool:
    """The model reads, and its checked answer is saved. False if there was nothing to read."""
    from second_brain.learning import model_extraction

    room = min(BATCH_BYTES, calls.room(memory.settings, "fast") - FRAME_BYTES)
    if room < 1000:
        raise OverBudget("The caps leave no room for a call; see call_budget and daily_budget.")
    turns, end = next(
        _batches(memory, session, session.modelled_to, session.learned_to, room),
        ([], session.learned_to),
    )
    if all(turn.speaker == "tool" for turn in turns):
        sessions.advance(memory.db, session.id, "modelled_to", end)
        return False
    while _size(turns[0]) > room:  # A single turn that is larger than a call.
        turns[0] = turns[0]._replace(text=transcript.fit(turns[0].text, len(turns[0].text) // 2))
    pages, stamp = _known_pages(memory, turns), _stamp(memory, session, end)
    question = calls.Question(
        "learning", "fast", model_extraction.INSTRUCTIONS, model_extraction.data(turns, pages)
    )
    try:
        answer = calls.ask(
            memory.db, memory.settings, memory.now(), question, model_extraction.Candidates
        )
    except BadAnswer:
        sessions.note_bad_answer(memory.db, session.id, end)
        raise
    if _stamp(memory, session, end) != stamp:
        return False  # Something was purged meanwhile, and the answer may repeat it.
    saved = {"end": end, "pages": list(pages), **answer.model_dump()}
    sessions.save_answer(memory.db, session.id, save.redacted_json(saved))
    return True


def _stamp(memory: Memory, session: Session, end: int) -> str:
    path = archive.path_of(memory.settings.home, session)
    return digest("".join(turn.text for turn, _ in archive.turns(path, session.modelled_to, end)))


def stage_two(memory: Memory, session_id: str, dream: str) -> None:
    """Deterministic: it has no model and no key, and where the system allows it, no network."""
    session = sessions.get(memory.db, session_id)
    saved: dict[str, Any] = json.loads(session.answer)
    memory.project = session.project
    path = archive.path_of(memory.settings.home, session)
    turns = [turn for turn, _ in archive.turns(path, session.modelled_to, saved["end"])]
    save.keep(memory, quotes.check(saved["candidates"], turns, session, saved["pages"]), dream)
    sessions.advance(memory.db, session.id, "modelled_to", saved["end"])


def _known_pages(memory: Memory, turns: Sequence[Turn]) -> dict[str, str]:
    """Titles of related pages, so that the model can add to one and need not repeat it."""
    said = "\n".join(turn.text for turn in turns if turn.speaker != "tool")
    scope, options = Scope(memory.projects), Options(memory.now())
    hits = memory.pages.use(lambda index: rank(index, said, scope, options, KNOWN_PAGES))
    pages = [hit.passage for hit in hits if hit.passage.source.startswith("page:")]
    return {page.id: shorten(page.title, 80) for page in pages if len(page.id.encode()) < 150}


def _size(turn: Turn) -> int:
    return len(json.dumps(turn.text, ensure_ascii=False).encode()) + 40


def _batches(
    memory: Memory, session: Session, start: int, end: int, room: int
) -> Iterator[tuple[list[Turn], int]]:
    """Runs of turns within `room` bytes, each with the offset after it."""
    batch: list[Turn] = []
    size = 0
    for turn, offset in archive.turns(archive.path_of(memory.settings.home, session), start, end):
        if batch and size + _size(turn) > room:
            yield batch, start
            batch, size = [], 0
        batch.append(turn)
        size, start = size + _size(turn), offset
    if start < end or batch:
        yield batch, end
