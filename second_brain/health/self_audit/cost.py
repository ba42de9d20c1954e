"""What an audit has cost the client session that runs it. In a terminal it costs nothing."""

from second_brain.llm import meter
from second_brain.memory import Memory
from second_brain.store import schedule


def begin(memory: Memory) -> None:
    if session := _session(memory):
        schedule.record_run(memory.db, "", f"doubt in {session}", memory.now())


def so_far(memory: Memory) -> float | None:
    """Return the dollars spent since `begin`, or else since the first call of this function.

    Returns None if the client keeps no transcript to read the cost from.
    """
    if not (session := _session(memory)):
        return 0.0
    if not schedule.last(memory.db, "", f"doubt in {session}"):
        begin(memory)
    if not meter.transcripts(memory.settings, session):
        return None
    began = schedule.last(memory.db, "", f"doubt in {session}")
    return meter.spent(memory.settings, session, began).dollars


def _session(memory: Memory) -> str:
    return memory.settings.environ.get("CLAUDE_CODE_SESSION_ID", "")
