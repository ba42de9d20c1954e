"""The steps of learning from one session.

`learn_by_rules` archives the new turns, and saves what the person stated and what fixed a command.
`learn_with_model` then has two stages: a model reads the turns and its answer is stored, and a
separate process with no credentials checks that answer and saves the notes.

`model_extraction` loads pydantic, so it is imported only once a model is to be asked.
"""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from second_brain import processes, trust
from second_brain.errors import UserError
from second_brain.learning import (
    collect,
    command_fixes,
    postponed,
    progress,
    retraction,
    save,
    statements,
)
from second_brain.learning.candidates import MAX_CANDIDATES, Check
from second_brain.llm import calls, route
from second_brain.llm.base import BadAnswer, Cut, OverBudget, Unanswered
from second_brain.memory import Memory
from second_brain.notes import consent, session_work
from second_brain.records import Change
from second_brain.redact import scrub_fields
from second_brain.search.index import Scope
from second_brain.search.rank import Options, rank
from second_brain.store.conversations import archive, sessions, transcript
from second_brain.store.conversations.sessions import Session
from second_brain.store.conversations.transcript import PROMPTERS, Turn
from second_brain.store.state import transaction
from second_brain.text import digest

BATCH_TURNS = 500
REQUEST_BYTES = 30_000
# A failure and its fix may be some turns apart.
LOOK_BACK_BYTES = 200_000
KNOWN_NOTES, KNOWN_CHARS = 8, 120
# The size of a request without its turns: the instructions, the schema and the known notes.
OVERHEAD_BYTES = 6000
STAGE_SECONDS = 1800
BAD_ANSWER_TRIES = 3


def learn_by_rules(memory: Memory, session: Session, dream: str = "") -> int:
    """Archive the new turns, and keep what was stated or observed. Returns the number of turns."""
    copied = archive.update(memory.db, memory.settings, session)
    session = sessions.get(memory.db, session.id)
    # This comes first, because the next session may be starting already.
    progress.record(memory, session)
    collect.update(memory)
    for changes, end in changes_by_rules(memory, session, session.learned_to):
        save.keep(memory, session, changes, dream)
        if end:
            sessions.advance(memory.db, session.id, "learned_to", end)
    memory.conversations.recheck([session.id])
    return copied


def changes_by_rules(
    memory: Memory, session: Session, start: int
) -> Iterator[tuple[list[Change], int]]:
    """Yield groups of changes, each with an offset in the archive.

    The offset is 0 except for the last group of a batch, where it is the end of that batch.
    """
    path = archive.path_of(memory.settings.home, session)
    while start < session.archived_to:
        found = list(islice(archive.turns(path, start, session.archived_to), BATCH_TURNS))
        end = found[-1][1] if len(found) == BATCH_TURNS else session.archived_to
        turns = [turn for turn, _ in found]
        for turn in (turn for turn in turns if turn.speaker in PROMPTERS):
            yield from (([change], 0) for change in statements.changes(memory, session, turn))
            # This comes second, so that a note which the prompt corrects is replaced, not dropped.
            if retracted := retraction.changes(memory, session, turn):
                yield retracted, 0
        yield _observed_fixes(path, session, turns, start), end
        start = end


def _observed_fixes(path: Path, session: Session, new: Sequence[Turn], start: int) -> list[Change]:
    if not any(turn.status == "pass" for turn in new):
        return []
    earlier = archive.turns(path, max(0, start - LOOK_BACK_BYTES), start)
    turns, root = [*(turn for turn, _ in earlier), *new], Path(session.root)
    fixes = (fix for fix in command_fixes.find(turns) if fix.passed in new)
    records = ((command_fixes.describe(fix, turns, root), fix.passed) for fix in fixes)
    return [
        Change("add", statements.with_source(each, session, turn)) for each, turn in records if each
    ]


def may_send(memory: Memory, session: Session) -> bool:
    """Whether a model may read the session: only through the account that it was held with.

    A session of another agent was held with none of them, so it also needs the person's yes.
    """
    settings, root = memory.settings, Path(session.root) if session.root else None
    if calls.why_not(settings, root) or not settings.lets_model_read(session.client):
        return False
    if account := (sessions.find(memory.db, session.parent) or session).account:
        return route.is_same_account(settings, account)
    return not route.mismatch(settings, root, _starting_folder(session.transcript))


@lru_cache(1000)
def _starting_folder(file: str) -> Path | None:
    with suppress(OSError):  # The client deletes old transcripts.
        for record, _ in transcript.records(Path(file)):
            if isinstance(folder := record.get("cwd"), str) and folder and "\0" not in folder:
                return Path(folder)
    return None


def has_work_for_model(session: Session, now: float) -> bool:
    is_unread = session.modelled_to < session.learned_to
    return bool(is_unread or session.answer or postponed.due(session, now))


def learn_with_model(memory: Memory, session: Session, dream: str = "") -> None:
    """Run both stages for the next batch of turns. Each turn is paid for once."""
    if not session.answer:
        ask_model(memory, session)
    if sessions.get(memory.db, session.id).answer:
        run_offline(memory, {"session": session.id, "dream": dream})


def run_offline(memory: Memory, order: dict[str, str]) -> str:
    """Run stage two in a process with no key and, where the system allows it, no network."""
    settings = memory.settings
    secret = ("ANTHROPIC", "CLAUDE_CODE")
    environ = {k: v for k, v in settings.environ.items() if not k.startswith(secret)}
    staged = json.dumps({**order, "now": memory.now()})
    done = subprocess.run(
        [*processes.offline(), *processes.command("second_brain", "drain", "--stage", staged)],
        env=environ,
        cwd=os.fspath(settings.home),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=STAGE_SECONDS,
    )
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = last_line.removeprefix("sb: ")
        raise UserError(f"A model's answer is kept, but its notes could not be saved: {cause}")
    return done.stdout.decode()


def asked_to(session: Session) -> int:
    """The offset up to which a model has read the session, whether or not its notes are saved."""
    ends = (int(saved["end"]) for saved in json.loads(session.answer or "[]"))
    return max([session.modelled_to, *ends])


def ask_model(memory: Memory, session: Session) -> None:
    """Stage one: the model reads the next batch, and its answer is saved."""
    from second_brain.learning import model_extraction

    room = min(REQUEST_BYTES, calls.room(memory.settings, "fast") - OVERHEAD_BYTES)
    if room < 1000:
        raise OverBudget(
            "The spending limits leave no room for a model call; see call_budget and daily_budget."
        )
    saved = json.loads(session.answer or "[]")
    span = postponed.Span(asked_to(session), session.learned_to)
    if span.start >= span.end:
        span = postponed.due(session, memory.now()) or span
    turns, end = _next_batch(memory, session, span, room)
    span = span._replace(end=end)
    answer, stamp = model_extraction.Answer(candidates=[]), _digest_of(memory, session, span)
    known: dict[str, str] = {}
    if model_extraction.has_speech(turns):
        known, so_far = _known_notes(memory, turns), session_work.get(memory.db, session.id)
        data = model_extraction.data(turns, known, so_far.summary if so_far else "")
        question = calls.Question("learning", "fast", model_extraction.INSTRUCTIONS, data)
        try:
            answer = calls.ask(
                memory.db, memory.settings, memory.now(), question, model_extraction.Answer
            )
            if len(answer.candidates) > MAX_CANDIDATES and _exchange_starts(turns):
                raise Cut("The answer has more candidates than are allowed.")
        except Unanswered as failure:
            _after_no_answer(memory, session, span, turns, failure)
            return
    elif not saved and not span.tries:
        sessions.advance(memory.db, session.id, "modelled_to", end)
        return
    # If the turns have changed, a purge ran meanwhile, and the answer could bring its text back.
    if _digest_of(memory, session, span) == stamp:
        place = {"start": span.start, "end": end, "pages": list(known)}
        saved.append(place | scrub_fields(answer.model_dump()))
        with transaction(memory.db):
            sessions.save_answer(memory.db, session.id, json.dumps(saved, ensure_ascii=False))
            postponed.remove(memory.db, session.id, span.start, end)


def _after_no_answer(
    memory: Memory, session: Session, span: postponed.Span, turns: list[Turn], failure: Unanswered
) -> None:
    """Return if a smaller request is worth making at once. Otherwise raise, for a back-off.

    Turns that cannot be sent any smaller are postponed, or they would block all that follow.
    """
    db, is_bad = memory.db, isinstance(failure, BadAnswer)
    sessions.note_bad_answer(db, session.id)
    if not is_bad and _exchange_starts(turns):
        return
    has_tries_left = is_bad and not span.tries and session.bad_answers + 1 < BAD_ANSWER_TRIES
    # The next import takes up an imported session where this one stopped.
    if not has_tries_left and not session.imported:
        with transaction(db):
            postponed.remove(db, session.id, span.start, span.end)
            postponed.add(db, session.id, span, memory.now())
            sessions.advance(db, session.id, "modelled_to", max(span.end, session.modelled_to))
    raise failure


def _exchange_starts(turns: Sequence[Turn]) -> list[int]:
    """Where each exchange but the first begins."""
    return [at for at, turn in enumerate(turns) if at and turn.speaker in PROMPTERS]


def _next_batch(
    memory: Memory, session: Session, span: postponed.Span, room: int
) -> tuple[list[Turn], int]:
    """Turns whose request fits `room`, and the offset after them.

    Clean and unclean turns are never sent together.
    """
    from second_brain.learning import model_extraction

    def size(turns: Sequence[Turn]) -> int:
        return len(model_extraction.data(turns, {}, "").encode())

    path, end = archive.path_of(memory.settings.home, session), span.end
    turns, offsets, exchange, used = list[Turn](), list[int](), 0, 0
    for turn, offset in archive.turns(path, span.start, span.end):
        is_other_context = turns and turn.is_clean != turns[0].is_clean
        if turn.speaker in PROMPTERS:
            used, exchange = used + size(turns[exchange:]), len(turns)
        if is_other_context or used > room:
            end = offsets[-1]
            break
        turns.append(turn)
        offsets.append(offset)
    while size(turns) > room:
        starts = _exchange_starts(turns)
        if turns[1:]:
            del turns[starts[-1] if starts else len(turns) // 2 :]
            end = offsets[len(turns) - 1]
        else:
            half = transcript.fit(turns[0].text, len(turns[0].text) // 2)
            turns[0] = turns[0]._replace(text=half, subject="")
    if session.bad_answers and (starts := _exchange_starts(turns)):
        # Each request that got no answer halves the next.
        kept = max(1, (len(starts) + 1) >> session.bad_answers)
        del turns[starts[kept - 1] :]
        end = offsets[len(turns) - 1]
    return turns, end


def _digest_of(memory: Memory, session: Session, span: postponed.Span) -> str:
    path = archive.path_of(memory.settings.home, session)
    return digest("".join(turn.text for turn, _ in archive.turns(path, span.start, span.end)))


def _known_notes(memory: Memory, turns: Sequence[Turn]) -> dict[str, str]:
    """Related notes, so that the model can correct one and need not repeat it."""
    said = [turn.text for turn in turns if turn.speaker in PROMPTERS][-20:]
    said += [turn.text for turn in turns if turn.speaker == "assistant"][-2:]
    scope, options = Scope(memory.projects), Options(memory.now())
    hits = memory.pages.use(
        lambda index: [hit for text in said for hit in rank(index, text, scope, options, 3)]
    )
    notes = (hit.passage for hit in sorted(hits, key=lambda hit: -hit.evidence.fit))
    # Text from outside the project must not reach a request about clean turns.
    usable = {
        note.id: note.line(KNOWN_CHARS)
        for note in notes
        if note.origin in ("page", "hot") and len(note.id.encode()) < 150
        if trust.may_inject(note, "project")
    }
    allowed = filter(consent.model_may_read(memory), usable)
    return {note: usable[note] for note in islice(allowed, KNOWN_NOTES)}


def changes_by_model(memory: Memory, session: Session) -> Iterator[list[Change]]:
    """The changes that each saved answer asks for, as far as they pass their checks."""
    path, start = archive.path_of(memory.settings.home, session), session.modelled_to
    for saved in json.loads(session.answer or "[]"):
        turns = [turn for turn, _ in archive.turns(path, saved.get("start", start), saved["end"])]
        check, start = Check(memory, session, turns), saved["end"]
        summary, found = (
            check.summary(saved.get("summary", "")),
            session_work.get(memory.db, session.id),
        )
        # An answer about postponed turns would replace the summary of later ones.
        if summary and found and saved["end"] > session.modelled_to:
            session_work.put(memory.db, session.project, found._replace(summary=summary))
        yield check.changes(saved["candidates"], saved["pages"])


def save_answers(memory: Memory, session_id: str, dream: str) -> None:
    """Stage two: check the model's stored answers, and save the notes that pass."""
    session = sessions.get(memory.db, session_id)
    with memory.within(session.project):
        for changes in changes_by_model(memory, session):
            save.keep(memory, session, changes, dream)
    sessions.advance(memory.db, session.id, "modelled_to", asked_to(session))
