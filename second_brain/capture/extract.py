"""From what was said, to proposed changes. Only the speaker decides the method."""

from collections.abc import Sequence

from second_brain import user_text
from second_brain.capture.statements import find_statements
from second_brain.records import Change, Record
from second_brain.store.sessions import Session
from second_brain.store.transcript import Turn

HOT_KINDS = ("rule", "preference", "blocker")


def stated(turns: Sequence[Turn], session: Session) -> list[Change]:
    """What the person asked to have remembered, or laid down. It needs no model."""
    return [
        in_own_words(
            Record(found.text, kind=found.kind, quote=found.quote), turn, session, found.personal
        )
        for turn in turns
        if turn.speaker in ("typed", "sdk")
        for found in find_statements(turn.text)
    ]


def in_own_words(record: Record, turn: Turn, session: Session, personal: bool = False) -> Change:
    """A change that copies words from a prompt."""
    # The client marks only some pastes, so only a short prompt is taken to be the person's own.
    method = "asserted" if user_text.is_short(turn.text) else "inferred"
    record = sourced(record._replace(method=method), turn, session)
    if turn.speaker != "typed":
        return Change("add", record)  # It may be a script's, so it stays in the project's wiki.
    record = record._replace(project="" if personal else session.project)
    return Change("pin" if record.kind in HOT_KINDS else "add", record)


def sourced(record: Record, turn: Turn, session: Session) -> Record:
    source = f"{turn.speaker} turn {turn.id} of session {session.id}"
    return record._replace(project=session.project, source=source, valid_from=turn.time)
