"""Finding the record that a person's new statement makes untrue."""

from second_brain import user_text
from second_brain.capture import extract
from second_brain.memory import Memory
from second_brain.notes import contradictions, find
from second_brain.records import Change, Record
from second_brain.search.index import Passage, fingerprint
from second_brain.store import dreams, usage
from second_brain.store.sessions import Session
from second_brain.store.transcript import Turn
from second_brain.text import moment

# A longer page says several things, and one sentence cannot replace it.
STATEMENT_CHARS = 300


def superseding(memory: Memory, change: Change) -> Change:
    """The change, aimed at the one record that it contradicts. In doubt, both stand."""
    record = change.record
    if record.method != "asserted" or change.target or change.action == "append":
        return change
    near = [
        p for p in find.similar(memory, record, ("current", "stale")) if _may_replace(record, p)
    ]
    untrue = [p for p in near if contradictions.supersedes(p.text, record.text)]
    return _aimed(change, untrue[0]) if len(untrue) == 1 else change


def unprompted(memory: Memory, turn: Turn, session: Session) -> list[Change]:
    """ "The port is 9090 now" asks for nothing, and is kept only because it corrects a record."""
    changes = []
    for sentence in user_text.own_sentences(turn.text) if user_text.is_short(turn.text) else ():
        if not (said := contradictions.announcement(sentence)):
            continue
        change = extract.in_own_words(Record(said, quote=sentence), turn, session)
        change = (
            superseding(memory, change)
            if not contradictions.is_pronoun(said)
            else _resolved(memory, change, session)
        )
        changes += [change] if change.target else []
    return changes


def _resolved(memory: Memory, change: Change, session: Session) -> Change:
    """ "It is 9090 now" can only mean something that this session was given or taught."""
    taught = dreams.from_session(memory.db, memory.project, session.id)
    keys = [("id", page) for page in usage.given(memory.db, session.id)]
    keys += [("essence", fingerprint(record.text)) for record in taught]
    found = memory.pages.use(lambda index: {p for key in keys for p in index.openings(*key)})
    record = change.record
    fitting = [p for p in found if p.status == "current" and _may_replace(record, p)]
    subjects = [
        (p, subject)
        for p in fitting
        if (subject := contradictions.subject_for(p.text, record.text))
    ]
    if len(subjects) != 1:
        return change
    passage, subject = subjects[0]
    # The title is the person's words too, from the record that this replaces.
    return _aimed(change._replace(record=record._replace(title=subject)), passage)


def _may_replace(record: Record, passage: Passage) -> bool:
    is_statement = (
        len(passage.text) <= STATEMENT_CHARS and passage.length == passage.document_length
    )
    # A prompt from the SDK reaches only the project's wiki, to take away as well as to add.
    is_typed = record.source.startswith("typed")
    is_within_reach = passage.source.startswith("page:") or (
        is_typed and passage.source.startswith("hot:")
    )
    # Sessions are not always read in order, and the older word must not win.
    is_older = passage.time <= (moment(record.valid_from) or passage.time) + 1
    return is_statement and is_within_reach and is_older and passage.project == record.project


def _aimed(change: Change, passage: Passage) -> Change:
    """What replaces a pinned item is pinned in its place."""
    if passage.source.startswith("hot:") and change.action == "add":
        change = Change("pin", change.record._replace(kind=passage.kind))
    return change._replace(target=passage.id)
