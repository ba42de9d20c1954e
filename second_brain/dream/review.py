"""Starting, accepting and discarding dreams."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from second_brain.dream import consolidate, diff, engine
from second_brain.dream.worker import Worker
from second_brain.errors import Problem
from second_brain.knowledge import inbox, lint
from second_brain.memory import Memory, Outcome
from second_brain.records import Change
from second_brain.store import dreams, usage
from second_brain.store.dreams import Dream
from second_brain.store.state import transaction

ACCEPTABLE = ("pending", "discarded", "archived", "undone")
RECENT = 10


class Maintained(NamedTuple):
    inbox: int  # Items that became pages, or wait to.
    problems: int
    dreams: list[str]  # All that wait for review in this project.
    failed: dict[str, str]


def create(memory: Memory, *, background: bool) -> tuple[Dream, dict[str, str]]:
    """Learn from what is unread, and consolidate. Returns the dream, and what failed on the way."""
    dream = dreams.create(memory.db, memory.project, [], "running", memory.now())
    worker = Worker(memory, background=False)
    if background:
        memory.wake_worker()
    else:
        worker.dream()
    return dreams.get(memory.db, dream), worker.failed


def maintain(memory: Memory) -> Maintained:
    """Everything that the engine does for this project, now, whatever its switches say."""
    drained = inbox.drain(memory)
    _, failed = create(memory, background=False)
    engine.retention(memory)
    engine.upkeep(memory)
    findings = lint.lint(memory)
    offer_fixes(memory, findings)
    return Maintained(
        drained, len(findings), dreams.ids(memory.db, "pending", memory.project), failed
    )


def offer_fixes(memory: Memory, findings: Sequence[lint.Finding]) -> str:
    """The dream that would mend what can be mended, if there is anything new."""
    changes = consolidate.fresh(memory, [finding.fix for finding in findings if finding.fix])
    return memory.hold(changes) if changes else ""


def accept(
    memory: Memory, dream: str, only: Sequence[int] = (), edits: Mapping[int, str] | None = None
) -> Outcome:
    """Commit a dream as the person's own. The caller has made sure that it is their wish.

    With `only`, just the changes with those numbers. The rest wait in a new dream.
    """
    found = _in_status(memory, dream, ACCEPTABLE, "accepted")
    numbered = dict(enumerate(found.changes, 1))
    if unknown := set(only) - set(numbered):
        raise Problem(
            f"Dream {found.id} has no change {min(unknown)}; see `sb dream show {found.id}`."
        )
    chosen = [
        _edited(c, (edits or {}).get(n)) for n, c in numbered.items() if not only or n in only
    ]
    rest = [change for number, change in numbered.items() if only and number not in only]
    changes, left = memory.screen(chosen, "person")[0], list[str]()

    def mark(operation: int | None) -> None:
        _in_status(memory, dream, ACCEPTABLE, "accepted")  # Another process may have been first.
        dreams.set_status(memory.db, found.id, "accepted", operation)
        if rest or edits:
            dreams.set_changes(memory.db, found.id, changes)
        if rest:
            left.append(dreams.create(memory.db, found.project, rest, "pending", found.time))

    with memory.within(found.project):
        summary = f"accept {found.id}: {diff.gist(found._replace(changes=tuple(changes)))}"
        outcome = memory.commit(changes, "person", summary, mark)
    if not outcome.operation:
        mark(None)
    memory.reindex(f"dream:{each}" for each in (found.id, *left))
    return outcome._replace(left="".join(left))


def _edited(change: Change, text: str | None) -> Change:
    """The old title spoke of the old text, so it goes."""
    return change._replace(record=change.record._replace(text=text, title="")) if text else change


def discard(memory: Memory, dream: str) -> Dream:
    """Nothing is destroyed: a discarded dream can still be accepted."""
    return _move(memory, dream, "pending", "discarded")


def cancel(memory: Memory, dream: str) -> Dream:
    return _move(memory, dream, "running", "cancelled")


def _move(memory: Memory, dream: str, old: str, new: str) -> Dream:
    with transaction(memory.db):
        found = _in_status(memory, dream, (old,), new)
        dreams.set_status(memory.db, found.id, new)
    memory.reindex([f"dream:{found.id}"])
    return found._replace(status=new)


def _in_status(memory: Memory, dream: str, allowed: tuple[str, ...], wanted: str) -> Dream:
    found = dreams.get(memory.db, dream)
    if found.status not in allowed:
        undo = (
            f"`sb undo {found.operation}` takes it back"
            if found.operation
            else "see `sb dream list`"
        )
        raise Problem(f"Dream {found.id} is {found.status}, so it cannot be {wanted}; {undo}.")
    return found


def listing(memory: Memory, *, everything: bool = False) -> list[Dream]:
    """What waits for review first, then the rest. Newest first within each."""
    found = dreams.select(memory.db, project=None if everything else memory.project)
    pending = [dream for dream in found if dream.status == "pending"]
    rest = [dream for dream in found if dream.status != "pending"]
    return pending + (rest if everything else rest[:RECENT])


def read(memory: Memory, dream: str) -> Dream:
    """A dream that someone has looked at is not archived for being unread."""
    found = dreams.get(memory.db, dream)
    for note in dreams.held(found) if found.status == "pending" else ():
        usage.note(memory.db, "", note.id, "fetched", memory.now())
    return found
