"""Learning from one session: archive it, extract, and apply or hold what is new."""

from collections.abc import Iterator, Sequence

from second_brain.capture import archive, extract
from second_brain.capture.transcript import Turn
from second_brain.knowledge.write import twin
from second_brain.llm import calls
from second_brain.memory import Memory
from second_brain.records import LIVE, Change, Record
from second_brain.search.index import Scope
from second_brain.search.rank import Options, rank
from second_brain.search.terms import terms
from second_brain.store import dreams, hot, sessions
from second_brain.store.sessions import Session
from second_brain.text import essence, one_line, shorten

BATCH_CHARS = 30_000
KNOWN_PAGES = 10
RESTATED = 0.8  # The share of a conclusion's terms in one passage that makes it nothing new.


def without_model(memory: Memory, session: Session, dream: str = "") -> int:
    """Archive the new turns and keep what the person stated. Returns the number of turns."""
    copied = archive.update(memory.db, memory.settings.home, session)
    session = sessions.get(memory.db, session.id)
    for turns, end in _batches(memory, session, session.learned_to, session.archived_to):
        if not keep(memory, extract.stated(turns, session), dream):
            break
        sessions.advance(memory.db, session.id, "learned_to", end)
    memory.conversations.recheck([session.id])
    return copied


def with_model(memory: Memory, session: Session, dream: str = "", *, last_try: bool) -> None:
    """Have a model read the next batch of turns. Each turn is sent once."""
    from second_brain.capture import conclusions

    first = next(_batches(memory, session, session.modelled_to, session.learned_to), None)
    turns, end = first or ([], session.learned_to)
    if turns:
        pages = _known_pages(memory, turns)
        asked = (conclusions.INSTRUCTIONS, conclusions.question(turns, pages))
        try:
            answer = calls.ask(
                memory.db,
                memory.settings,
                memory.now(),
                *asked,
                conclusions.Candidates,
                purpose="learning",
            )
        except calls.BadAnswer:
            if last_try:  # These turns would block the queue, and be paid for every day.
                sessions.advance(memory.db, session.id, "modelled_to", end)
            raise
        if not keep(memory, conclusions.check(answer, turns, session, pages), dream):
            return
    sessions.advance(memory.db, session.id, "modelled_to", end)


def keep(memory: Memory, proposed: Sequence[Change], dream: str) -> bool:
    """Apply what may be, and say so. Hold the rest. False if `dream` was cancelled meanwhile."""
    if dream and dreams.get(memory.db, dream).status != "running":
        return False
    unique = {essence(change.record.text): change for change in proposed}.values()
    now, held = memory.screen([c for c in unique if not _is_known(memory, c)], "worker")
    if now:
        _apply(memory, now)
    if held and dream:
        return dreams.fill(memory.db, dream, held)
    if held:
        memory.hold(held)
    return True


def _apply(memory: Memory, changes: Sequence[Change]) -> None:
    first = changes[0].record
    what = (
        f'"{shorten(one_line(first.text), 70)}"'
        if first.method == "asserted"
        else "an unreviewed note"
    )
    what += f" and {len(changes) - 1} more" if changes[1:] else ""

    def record(operation: int) -> None:
        dream = dreams.create(memory.db, memory.project, changes, "applied", memory.now())
        dreams.set_status(memory.db, dream, "applied", operation)

    verb = "pinned" if changes[0].action == "pin" else "learned"
    memory.commit(changes, "worker", f"{verb} {what}", record)


def _is_known(memory: Memory, change: Change) -> bool:
    record = change.record
    # The rules read a turn first and a model later. What was undone in between stays undone.
    earlier = dreams.quotes_from(memory.db, memory.project, record.source)
    if any(one_line(record.quote) in quote or quote in one_line(record.quote) for quote in earlier):
        return True
    if record.method != "asserted":
        return bool(twin(memory, record._replace(title=""), "agent")) or _is_restated(
            memory, record
        )
    pinned = [item for p in {"", record.project} for item in hot.read(memory.settings.home, p)]
    if any(_says(item.text, record) for item in pinned):
        return True
    if memory.settings.auto_accept == "off" and twin(memory, record, "agent"):
        return True  # It is waiting in a dream already.
    # A model selects a whole sentence, of which the rules may have kept the heart.
    kept = _nearest(memory, record, ("current", "stale"))
    return change.action != "pin" and any(
        _says(text, record) for text, method in kept if method == "asserted"
    )


def _says(known: str, record: Record) -> bool:
    from second_brain.capture.statements import find_statements

    hearts = [statement.text for statement in find_statements(record.text)]
    return essence(known) in map(essence, [record.text, *hearts])


def _is_restated(memory: Memory, record: Record) -> bool:
    """The agent often repeats what it was told. A changed number is never a repetition."""
    wanted = set(terms(record.text))
    for text, _ in _nearest(memory, record, LIVE):
        novel = wanted - set(terms(text))
        if len(novel) <= (1 - RESTATED) * len(wanted) and not any(map(str.isdigit, "".join(novel))):
            return True
    return False


def _nearest(memory: Memory, record: Record, statuses: tuple[str, ...]) -> list[tuple[str, str]]:
    scope = Scope(memory.projects if record.project else ("",), statuses)
    hits = memory.pages.use(lambda index: rank(index, record.text, scope, Options(memory.now()), 5))
    return [(hit.passage.text, hit.passage.method) for hit in hits]


def _known_pages(memory: Memory, turns: Sequence[Turn]) -> dict[str, str]:
    """Titles of related pages, so that the model can add to one and need not repeat it."""
    said = "\n".join(turn.text for turn in turns if turn.speaker != "tool")
    scope = Scope(memory.projects, ("current",))
    hits = memory.pages.use(
        lambda index: rank(index, said, scope, Options(memory.now()), KNOWN_PAGES)
    )
    return {h.passage.id: h.passage.title for h in hits if h.passage.source.startswith("page:")}


def _batches(
    memory: Memory, session: Session, start: int, end: int
) -> Iterator[tuple[list[Turn], int]]:
    batch: list[Turn] = []
    size = 0
    for turn, offset in archive.turns(archive.path_of(memory.settings.home, session), start, end):
        batch.append(turn)
        size += len(turn.text) + 50
        if size >= BATCH_CHARS:
            yield batch, offset
            batch, size = [], 0
    if batch:
        yield batch, end
