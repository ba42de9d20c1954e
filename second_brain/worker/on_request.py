"""The worker's jobs, run now because a command or a tool has asked for them."""

from typing import NamedTuple

from second_brain.learning.dreams.review import offer_fixes
from second_brain.memory import Memory
from second_brain.notes import inbox, lint
from second_brain.store import dreams
from second_brain.store.dreams import Dream
from second_brain.worker import jobs
from second_brain.worker.drain import Worker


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
    """Run all of this project's upkeep now, even the jobs that are switched off."""
    drained = inbox.drain(memory)
    _, failed = create(memory, background=False)
    jobs.retention(memory)
    jobs.upkeep(memory)
    findings = lint.lint(memory)
    offer_fixes(memory, findings)
    return Maintained(
        drained, len(findings), dreams.ids(memory.db, "pending", memory.project), failed
    )
