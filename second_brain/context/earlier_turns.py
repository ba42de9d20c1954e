"""Earlier turns that fit a prompt: what the person said, and how the agent answered.

They have an index of their own. The archive's is mostly tool output, which is never injected, and
its vectors would double the server's memory.

Only the worker builds the index, so a cold prompt hook is spared the imports for that.
"""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from second_brain import trust
from second_brain.context.unhelpful import Marks
from second_brain.given import LABEL_CHARS, Given, Item
from second_brain.learning import looking_back, sentences
from second_brain.memory import Memory
from second_brain.records import Record
from second_brain.search.index import Index, Passage, Scope
from second_brain.search.indexes.base import Indexed, file_stamp
from second_brain.search.rank import FILTERED_BREADTH, PAGES, Hit, Options, rank
from second_brain.search.terms import terms
from second_brain.store import forgotten
from second_brain.store.conversations import sessions
from second_brain.store.conversations.sessions import Session
from second_brain.text import frame, parse_timestamp, shorten

MAX_TURNS, CONSIDERED = 2, 8
LEAST_FIT, LEAST_TERMS = 0.5, 2
PERSONS_CHARS, AGENTS_CHARS = 260, 320
AGENTS_MARK = "\n\n"  # In a passage, between the person's sentences and the agent's.
WEIGHTS = PAGES._replace(document=0.05, usefulness=0, trust=0)
LEAD = (
    "From earlier sessions, on what this prompt is about. It is a record, and may be out of date."
)


class Exchanges(Indexed):
    """A source is a session, and a passage is a prompt with the last answer to it."""

    name = "exchanges"

    def sources(self) -> dict[str, str]:
        stamps = {session.id: self._stamp(session) for session in sessions.archived(self.db)}
        return {source: stamp for source, stamp in stamps.items() if stamp}

    def stamp(self, source: str) -> str:
        return self._stamp(session) if (session := sessions.find(self.db, source)) else ""

    def _stamp(self, session: Session) -> str:
        from second_brain.store.conversations import archive

        stamp = file_stamp(archive.path_of(self.settings.home, session))
        return stamp and f"{session.project} {stamp}"

    def load(self, index: Index, source: str, stamp: str) -> None:
        from second_brain.search import writer

        session = sessions.get(self.db, source)
        record = Record("", id=session.id, kind="conversation", project=session.project)
        pieces = [
            writer.Piece("", f"{asked}{AGENTS_MARK}{answer}", when, turn)
            for turn, when, asked, answer in self._exchanges(session)
            if asked or answer
        ]
        writer.remove(index, source)
        writer.extend(index, writer.add_document(index, source, record, ""), record, pieces)
        writer.set_stamp(index, source, stamp)

    def _exchanges(self, session: Session) -> Iterator[tuple[str, float, str, str]]:
        from second_brain.learning import progress
        from second_brain.store.conversations import archive
        from second_brain.store.conversations.transcript import PROMPTERS

        prompt, asked, answer = None, "", ""
        path = archive.path_of(self.settings.home, session)
        for turn, _ in [*archive.turns(path, 0, session.archived_to), (None, 0)]:
            if turn and turn.speaker == "assistant":
                answer = (progress.answer_of(turn) or answer) if turn.is_clean else ""
            if turn and (turn.speaker not in PROMPTERS or turn.via == "choice"):
                continue
            if prompt and not looking_back.asks_about_a_day(asked):
                yield prompt.id, parse_timestamp(prompt.time) or session.seen, asked, answer
            prompt, asked, answer = turn, progress.request_of(turn) if turn else "", ""


class Found(NamedTuple):
    key: str
    text: str
    item: Item


def update(memory: Memory) -> None:
    with closing(Exchanges(memory.db, memory.settings, memory.wait)) as exchanges:
        exchanges.scan()


def find(memory: Memory, session: str, prompt: str, given: str) -> list[Found]:
    """The best few turns of other sessions, without the sentences that are already in `given`."""
    settings = memory.settings
    if not settings.inject_past or settings.auto_accept == "off" or not memory.is_captured:
        return []
    with closing(Exchanges(memory.db, settings, memory.wait)) as exchanges:
        if not exchanges.path.exists():
            return []
        left_out = {session, *sessions.withdrawn(memory.db, memory.project)}

        def of_other_sessions(found: list[Passage]) -> list[Passage]:
            return [passage for passage in found if passage.id not in left_out]

        options = Options(memory.now(), WEIGHTS, pool=of_other_sessions, breadth=FILTERED_BREADTH)
        scope = Scope((memory.project,))
        hits = exchanges.use(lambda i: rank(i, prompt, scope, options, CONSIDERED, by_turn=True))
        marks = Marks(memory, "prompt", prompt)
        hits = [hit for hit in hits if not marks.against(_id_of(hit), hit.passage.text)]
        hits = [hit for hit in hits if hit.evidence.fit >= LEAST_FIT][:MAX_TURNS]
        # An archive that was deleted by hand, or moved to another project, must not come back.
        hits = [h for h in hits if exchanges.stamp(h.passage.id).startswith(f"{memory.project} ")]
    found = []
    for hit in sorted(hits, key=lambda hit: hit.passage.time):
        if text := _line(memory, hit, given):
            reason = f"That turn of an earlier session fitted the prompt by {hit.evidence.fit:.0%}."
            item = Item("turn", _id_of(hit), shorten(text.removeprefix("- "), LABEL_CHARS), reason)
            found.append(Found(f"turn:{hit.passage.turn}", text, item))
    return found


def _id_of(hit: Hit) -> str:
    return f"turn:{hit.passage.id}:{hit.passage.turn}"


def _line(memory: Memory, hit: Hit, given: str) -> str:
    asked, _, answer = hit.passage.text.partition(AGENTS_MARK)
    if not trust.trusts_clean_contexts(memory.settings.auto_accept):
        answer = ""
    hidden = sentences.withheld(memory.settings.home, memory.wait, [hit.passage.id])
    # If a statement has become a note or been corrected, the agent's answer to it is dropped too.
    gone, when = forgotten.of_projects(memory.db, memory.tiers), hit.passage.time
    answer = sentences.without_forgotten(answer, when, gone, asked)
    if (own := sentences.without_forgotten(sentences.without(asked, hidden), when, gone)) != asked:
        answer = ""
    asked, answer = (
        "\n".join(line for line in text.split("\n") if line not in given)
        for text in (own, sentences.without(answer, hidden))
    )
    wanted = hit.query.weights
    if len(wanted.keys() & terms(f"{asked} {answer}")) < LEAST_TERMS:
        return ""
    parts = {
        "the person": _best_sentences(asked, wanted, PERSONS_CHARS),
        "Claude": _best_sentences(answer, wanted, AGENTS_CHARS),
    }
    said = "; ".join(f'{who}: "{text}"' for who, text in parts.items() if text)
    return f"- {time.strftime('%Y-%m-%d', time.localtime(hit.passage.time))}, {said}"


def _best_sentences(text: str, wanted: dict[str, float], room: int) -> str:
    """The sentences with most of the prompt's words, in their own order."""
    lines = [line for line in text.split("\n") if line]
    worth = {line: sum(wanted.get(term, 0) for term in set(terms(line))) for line in lines}
    kept: list[str] = []
    for line in sorted(lines, key=lambda line: -worth[line]):
        if not kept or sum(map(len, kept)) + len(line) <= room:
            kept.append(line)
    return shorten(" ".join(line for line in lines if line in kept), room + len(kept))


def render(found: list[Found]) -> Given:
    text = frame("earlier", "\n".join([LEAD, *(each.text for each in found)])) if found else ""
    return Given(text, [each.item for each in found])
