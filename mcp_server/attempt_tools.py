"""The tools that record attempts, so that a failed approach is not tried again."""

from typing import Literal

from mcp_server import calls
from mcp_server.calls import READS, WRITES, bounded, open_memory
from second_brain.notes.attempts import advice, attempt_table, claiming

LATEST = 15


def attempt_list(task: str = "") -> str:
    """What worked, failed or is in progress on tasks like this one. No task: the latest."""
    with open_memory() as memory:
        if task.strip():
            text = advice.advice_text(advice.suggest(memory, task))
        else:
            text = advice.listing(
                attempt_table.select(memory.db, memory.project, memory.now())[:LATEST]
            )
    return bounded(text, more="`sb suggest` has all")


def attempt_claim(task: str, approach: str, parent: str = "", retry: str = "") -> str:
    """Reserve a debugging approach before you edit. Refused if it is in progress or has failed.
    `parent`: the attempt it follows. `retry`: why a failed one may work now."""
    with open_memory() as memory:
        return advice.claimed(
            claiming.claim(
                memory, task, approach, calls.session, "agent", parent=parent, retry=retry
            )
        )


def attempt_finish(
    id: str,
    outcome: Literal["succeeded", "failed", "abandoned"],
    note: str = "",
    about: tuple[str, ...] = (),
    tags: tuple[str, ...] = (),
    severity: Literal["", "low", "medium", "high", "critical"] = "",
) -> str:
    """Record how your attempt ended, after running its test. `note`: why. `about`: paths."""
    with open_memory() as memory:
        result = claiming.finish(
            memory,
            id,
            outcome,
            "agent",
            claimant=calls.session,
            note=note,
            paths=about,
            tags=tags,
            severity=severity,
        )
    return advice.finished(result)


TOOLS = ((attempt_list, READS), (attempt_claim, WRITES), (attempt_finish, WRITES))
