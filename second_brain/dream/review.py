"""Starting, reading, accepting and discarding dreams."""

from second_brain.dream import diff
from second_brain.dream.worker import Worker
from second_brain.errors import Problem
from second_brain.memory import Memory, Outcome
from second_brain.store import dreams
from second_brain.store.dreams import Dream
from second_brain.store.state import transaction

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
        outcome = memory.commit(changes, "person", f"accept {found.id}: {diff.gist(found)}", mark)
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


def listing(memory: Memory, *, everything: bool = False) -> list[Dream]:
    """What waits for review first, then the rest. Newest first within each."""
    found = dreams.select(memory.db, project=None if everything else memory.project)
    pending = [dream for dream in found if dream.status == "pending"]
    rest = [dream for dream in found if dream.status != "pending"]
    return pending + (rest if everything else rest[:RECENT])
