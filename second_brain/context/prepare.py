"""The worker's part in what a session is given: all that a hook has no time for."""

from second_brain.context import earlier_turns, handover, start, start_notes
from second_brain.learning import collect, progress, sentences
from second_brain.memory import Memory
from second_brain.notes import session_work
from second_brain.store.conversations import sessions


def everything(memory: Memory) -> None:
    """Prepare the next session's start in this project. Each step also rebuilds a lost cache."""
    start_notes.prepare(memory, start.MAX_CHARS)
    if not memory.is_captured:
        return
    for name in session_work.outdated_sessions(memory.db, memory.project, handover.CONSIDERED):
        if session := sessions.find(memory.db, name):
            progress.record(memory, session)
    collect.update(memory)
    collect.rank(memory)
    _keep_withheld(memory)
    earlier_turns.update(memory)


def _keep_withheld(memory: Memory) -> None:
    """Copy the withheld sentences to the `work` table, which outlasts a lost or purged cache."""
    withheld = sentences.withheld_by_session(memory.settings.home, memory.wait, memory.project)
    for each in session_work.of_project(memory.db, memory.project):
        if (said := withheld.get(each.session, [])) != list(each.withheld):
            session_work.withhold(memory.db, each.session, said)
