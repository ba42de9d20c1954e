"""Starting, reading, accepting and discarding dreams."""

from second_brain.dream.worker import Worker
from second_brain.errors import Problem
from second_brain.memory import Memory, Outcome
from second_brain.records import Change
from second_brain.store import dreams, hot
from second_brain.store.dreams import Dream
from second_brain.store.state import transaction
from second_brain.text import count, one_line, shorten, timestamp

ACCEPTABLE = ("pending", "discarded", "undone")
RECENT = 10


def create(memory: Memory, *, background: bool) -> Dream:
    """Learn now from all of this project's conversation that is still unread."""
    dream = dreams.create(memory.db, memory.project, [], "running", memory.now())
    if background:
        memory.wake_worker()
    else:
        Worker(memory, background=False).learn()
    return dreams.get(memory.db, dream)


def accept(memory: Memory, dream: str) -> Outcome:
    """Commit a dream as the person's own. The caller has made sure that it is their wish."""
    found = _in_status(memory, dream, ACCEPTABLE, "accepted")
    changes, _ = memory.screen(found.changes, "person")

    def mark(operation: int | None) -> None:
        _in_status(memory, dream, ACCEPTABLE, "accepted")  # Another process may have been first.
        dreams.set_status(memory.db, found.id, "accepted", operation)

    here, memory.project = memory.project, found.project
    try:
        outcome = memory.commit(changes, "person", f"accept {found.id}: {gist(found)}", mark)
    finally:
        memory.project = here
    if not outcome.operation:
        mark(None)
    memory.reindex([f"dream:{found.id}"])
    return outcome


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


def gist(dream: Dream) -> str:
    first = shorten(one_line(dream.changes[0].record.label), 70) if dream.changes else "no changes"
    return first + (f" (+{len(dream.changes) - 1} more)" if dream.changes[1:] else "")


def listing(memory: Memory, *, everything: bool = False) -> list[Dream]:
    """What waits for review first, then the rest. Newest first within each."""
    found = dreams.select(memory.db, project=None if everything else memory.project)
    pending = [dream for dream in found if dream.status == "pending"]
    rest = [dream for dream in found if dream.status != "pending"]
    return pending + (rest if everything else rest[:RECENT])


def table(found: list[Dream]) -> str:
    rows = (f"{d.id:<5} {d.status:<9} {timestamp(d.time)[:10]}  {gist(d)}" for d in found)
    return "\n".join(rows) or "No dreams."


def diff(dream: Dream) -> str:
    """Each change as added or removed lines, with the words that it rests on."""
    lines = [
        f"Dream {dream.id}: {dream.status}, {count(len(dream.changes), 'change')}, {dream.project}"
    ]
    for number, change in enumerate(dream.changes, 1):
        record = change.record
        sign = "-" if change.action == "retire" else "+"
        lines += ["", f"@@ {number}. {_heading(change)} [{record.method}]"]
        lines += [f"{sign} {text}" for text in record.text.split("\n")]
        details = {"about": ", ".join(record.about), "quote": record.quote, "source": record.source}
        lines += [f"  {name}: {one_line(value)}" for name, value in details.items() if value]
    if dream.status == "pending":
        lines += ["", f"Accept: sb dream accept {dream.id}    Discard: sb dream discard {dream.id}"]
    return "\n".join(lines)


def _heading(change: Change) -> str:
    record = change.record
    if change.action == "pin":
        return f"pin to {hot.path_of(record.project).rpartition('/')[2]}, {hot.section_for(record)}"
    if change.action == "append":
        return f"add to {change.target}"
    if change.action == "retire":
        return f"{'move to the wiki' if record.status == 'current' else 'archive'} {change.target}"
    replacing = f", superseding {change.target}" if change.target else ""
    kind = record.kind if record.project else f"global {record.kind}"
    return f"new {kind}: {one_line(record.label)}{replacing}"
