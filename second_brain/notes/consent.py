"""Keeping what was said to another agent from a model, unless the person has said yes.

A note that is learned with no model is the person's own sentence, so it counts as conversation.
"""

from collections.abc import Callable

from second_brain import provenance
from second_brain.errors import UserError
from second_brain.memory import Memory
from second_brain.notes import find
from second_brain.store.conversations import sessions


def model_may_read(memory: Memory) -> Callable[[str], bool]:
    """Return a test of whether a model may be shown the note with a given id."""
    closed = {c for c in sessions.clients(memory.db) if not memory.settings.lets_model_read(c)}

    def is_open(note: str) -> bool:
        if not closed:  # The usual case reads no page.
            return True
        try:
            shown = find.look_up(memory, note)
        except (UserError, OSError):  # Its page cannot be read, so its source is unknown.
            return False
        if not shown:
            return False
        if not (said := provenance.said_in(shown.record.source)):
            return True
        # A session that this store does not know may have been another agent's.
        session = sessions.find(memory.db, said.session)
        return session is not None and session.client not in closed

    return is_open
