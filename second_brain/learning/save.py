"""What becomes of extracted changes: known ones are dropped, and the rest applied or held."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from second_brain.capture.statements import find_statements
from second_brain.errors import Problem
from second_brain.learning import corrections
from second_brain.memory import Memory
from second_brain.notes import anchoring, find
from second_brain.notes.write import expecting, twin
from second_brain.records import LIVE, Change, Record
from second_brain.redact import redact
from second_brain.search.terms import terms
from second_brain.store import archive, dreams, hot, sessions
from second_brain.store.changes import Plan
from second_brain.store.expiry import DAY
from second_brain.text import clean, essence, one_line, shorten

LOOK_BACK_BYTES = 500_000
RESTATED = 0.8  # The share of a conclusion's terms in one passage that makes it nothing new.


def keep(memory: Memory, proposed: Sequence[Change], dream: str = "") -> None:
    """What must wait goes into `dream` while that is running, and else into a new one."""
    unique = {essence(change.record.text): change for change in proposed}.values()
    new = [
        corrections.superseding(memory, change)
        for change in unique
        if not _is_known(memory, change)
    ]
    now, held = memory.screen(_possible(memory, [_tied(memory, c) for c in new]), "worker")
    if now:
        apply(memory, now, _summary(now))
    held = [expecting(memory, change) for change in held]
    if held and not (dream and dreams.fill(memory.db, dream, held)):
        memory.hold(held)


def _tied(memory: Memory, change: Change) -> Change:
    """About what its session touched, and stamped with the code as it is."""
    record = change.record
    session = sessions.find(memory.db, record.source.rpartition("of session ")[2])
    if change.action != "add" or not session or not (root := Path(session.root)).is_dir():
        return change
    touched, edited = _files(memory, session, record.source.partition(" turn ")[2].split(" ")[0])
    record = anchoring.filled(root, record, touched, edited)
    # Long after its session, the checkout may be at other code altogether.
    is_recent = memory.now() - session.seen < DAY
    return change._replace(record=anchoring.stamped(root, record) if is_recent else record)


def _files(memory: Memory, session: sessions.Session, said_in: str) -> tuple[list[str], list[str]]:
    """The files that it read or edited, and those that it edited just before or after one turn."""
    touched, rounds, at = dict[str, None](), [dict[str, None]()], 0
    path, root = archive.path_of(memory.settings.home, session), Path(session.root)
    for turn, _ in archive.turns(path, max(0, session.archived_to - LOOK_BACK_BYTES)):
        rounds += [{}] * (turn.speaker in ("typed", "sdk"))
        at = len(rounds) if turn.id == said_in else at
        used = (
            re.findall(r"(?m)^(Read|Edit|Write|MultiEdit): (.+)", turn.text)
            if turn.speaker == "tool"
            else []
        )
        for tool, name in used:
            file = Path(os.path.realpath(root / name))
            if file.is_relative_to(root) and file.is_file():
                touched[relative := file.relative_to(root).as_posix()] = None
                rounds[-1] |= {relative: None} if tool != "Read" else {}
    return list(touched), list({p: None for each in rounds[max(0, at - 2) : at] for p in each})


def _possible(memory: Memory, changes: Sequence[Change]) -> list[Change]:
    """A change whose target is gone or damaged stands alone. Failing would block the queue."""
    kept: list[Change] = []
    for change in changes:
        if change.target and not _applies(memory, change):
            change = _untargeted(change)
        if change.action == "pin" and not _applies(memory, change):
            change = Change("add", change.record)  # The tier is too large, or cannot encode it.
        # A record has one successor. Whatever else contradicts it stands beside that one.
        if change.action != "append" and change.target in (each.target for each in kept):
            change = _untargeted(change)
        kept.append(change)
    return kept


def _applies(memory: Memory, change: Change) -> bool:
    try:
        Plan(memory.settings, memory.project, memory.now()).apply([change])
    except Problem:
        return False
    return True


def _untargeted(change: Change) -> Change:
    return Change("pin" if change.action == "pin" else "add", change.record)


def apply(memory: Memory, changes: Sequence[Change], summary: str) -> None:
    """Commit unattended, as a dream that needed no review, so that its quotes can be looked up."""

    def record(operation: int) -> None:
        dream = dreams.create(memory.db, memory.project, changes, "applied", memory.now())
        dreams.set_status(memory.db, dream, "applied", operation)

    memory.commit(changes, "worker", summary, record)


def redacted_json(value: Any) -> str:
    """Field by field: a pattern run over the JSON itself could eat one of its quotes."""

    def walk(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: walk(each) for key, each in item.items()}
        if isinstance(item, list):
            return list(map(walk, item))
        return redact(clean(item)) if isinstance(item, str) else item

    return json.dumps(walk(value), ensure_ascii=False)


def _summary(changes: Sequence[Change]) -> str:
    first = changes[0]
    others = {"observed": "what fixed a failing command", "inferred": "an unreviewed note"}
    what = others.get(first.record.method) or f'"{shorten(one_line(first.record.text), 60)}"'
    what += ", in place of an older note" * (bool(first.target) and first.action != "append")
    what += f" and {len(changes) - 1} more" if changes[1:] else ""
    return f"{'pinned' if first.action == 'pin' else 'learned'} {what}"


def _is_known(memory: Memory, change: Change) -> bool:
    record = change.record
    # The rules read a turn first and a model later. What was undone in between stays undone.
    quote, earlier = (
        one_line(record.quote),
        dreams.quotes_from(memory.db, memory.project, record.source),
    )
    if quote and any(quote in each or each in quote for each in earlier):
        return True
    if record.method != "asserted":
        is_twin = bool(twin(memory, record._replace(title=""), "agent"))
        return is_twin or (record.method == "inferred" and _is_restated(memory, record))
    pinned = [
        item.text for tier in {"", record.project} for item in hot.read(memory.settings.home, tier)
    ]
    if memory.settings.auto_accept == "off" and twin(memory, record, "agent"):
        return True  # It is waiting in a dream already.
    pages = [] if change.action == "pin" else find.similar(memory, record, ("current", "stale"))
    # A model selects a whole sentence, of which the rules may have kept the heart.
    forms = {
        essence(text)
        for text in (record.text, *(found.text for found in find_statements(record.text)))
    }
    kept = pinned + [page.text for page in pages if page.method == "asserted"]
    return any(essence(text) in forms for text in kept)


def _is_restated(memory: Memory, record: Record) -> bool:
    """The agent often repeats what it was told. A changed number is never a repetition."""
    wanted = set(terms(record.text))
    for passage in find.similar(memory, record, (*LIVE, "superseded", "archived")):
        novel = wanted - set(terms(passage.text))
        if len(novel) <= (1 - RESTATED) * len(wanted) and not any(map(str.isdigit, "".join(novel))):
            return True
    return False
