"""What the person's new words do to existing notes: replace one, or close a blocker."""

import re
from collections.abc import Callable, Iterable

from second_brain.memory import Memory
from second_brain.notes import contradictions, find
from second_brain.notes.contradictions import Relation
from second_brain.records import UPDATES, Change, Record, is_place
from second_brain.search.index import Passage
from second_brain.search.terms import subject_terms

MAX_UNCLEAR = 2  # A statement that resembles more notes than this is about none of them.
HANDED_OVER = (
    r"(?:^|(?:we|i)(?:'ve| have)? )(?:finally |now )?(?:got|received)"
    r"|(?<!\bi )(?<!we )(?:sent|gave)(?: us| me| over)? the"
)
SOLVED = re.compile(
    r"(?i)\b(?:unblocked|no longer (?:blocked|waiting)|not blocked any ?more"
    r"|(?:is|are|been|got|was|were)"
    r"(?: now| finally)? (?:resolved|fixed|solved|sorted|approved|granted|merged|delivered)|arrived"
    rf"|came (?:through|in)|{HANDED_OVER})\b"
)
NOT_YET = re.compile(
    r"(?i)\?|n['’]t\b|\b(?:not(?! blocked)|no(?! longer)|none|nothing|never|still|if|when|once"
    r"|until|unless|whether|but|only|hope\w*|assum\w+|pretend|suppose|check|make sure|errors?)\b"
)
UNBLOCKED = re.compile(r"(?i)\b(?:unblocked|no longer blocked|not blocked any ?more)\b")


def related_notes(
    memory: Memory, record: Record, relate: Callable[[str, str], Relation] = contradictions.relation
) -> dict[Relation, list[Passage]]:
    """The current notes that a statement repeats, replaces or may contradict."""
    found: dict[Relation, list[Passage]] = {"same": [], "replaces": [], "unclear": [], "": []}
    places = set(filter(is_place, record.about))
    for note in find.similar(memory, record, ("current", "stale")):
        is_elsewhere = places and places.isdisjoint(note.anchors)
        if is_statement(note) and note.project == record.project and not is_elsewhere:
            found[relate(note.text, record.text)].append(note)
    return found


def is_statement(note: Passage) -> bool:
    """Whether it is one of our notes, and short enough to say just one thing."""
    is_whole = note.length == note.document_length
    is_note = note.origin in ("page", "hot")
    return is_note and is_whole and len(note.text) <= contradictions.STATEMENT_CHARS


def with_target(change: Change, found: dict[Relation, list[Passage]]) -> Change:
    """Make the change supersede the one note that it replaces. If in doubt, link them instead."""
    if len(found["replaces"]) == 1:
        return change._replace(target=found["replaces"][0].id)
    return with_update_links(change, [note.id for note in found["replaces"] or found["unclear"]])


def with_update_links(change: Change, older: list[str]) -> Change:
    """Mark the change as updating the `older` notes, so that none of them is given without it."""
    if change.action != "add" or not 0 < len(older) <= MAX_UNCLEAR:
        return change
    about = (*change.record.about, *(f"{UPDATES}{note}" for note in older))
    return change._replace(record=change.record._replace(about=about))


def solved_blockers(sentence: str, blockers: Iterable[Passage]) -> list[Passage]:
    """The blockers that the sentence says are over."""
    if not SOLVED.search(sentence) or NOT_YET.search(sentence):
        return []
    said = _blocker_terms(sentence)
    about = {blocker: _blocker_terms(blocker.text) for blocker in blockers}
    shared = {blocker: len(terms & said) for blocker, terms in about.items()}
    named = [b for b, terms in about.items() if shared[b] >= min(2, len(terms)) > 0]
    if not SOLVED.search(re.sub(f"(?i){HANDED_OVER}", "", sentence)):
        # "Got the Stripe API docs" shares two words with "the Stripe API key", and is not the key.
        named = [blocker for blocker in named if _awaited_thing(blocker.text) <= said]
    if named:
        return named
    if not UNBLOCKED.search(sentence):
        return []
    # "Got the key, that's unblocked" names little, which is enough if only one blocker fits it.
    fitting = [blocker for blocker in about if shared[blocker] or not said]
    return fitting if len(fitting) == 1 else []


def _awaited_thing(blocker: str) -> set[str]:
    """The last word of the phrase after "blocked on", which names the thing itself."""
    phrase = r"(?i)(?:blocked|waiting) (?:on|by|for) (?:.*? )??(\w+)"
    found = re.search(rf"{phrase}(?: (?:from|for|of|to|until|in|by|so|and)\b|[,.;]|$)", blocker)
    return subject_terms(found[1]) if found else set()


def _blocker_terms(text: str) -> set[str]:
    return subject_terms(re.sub(r"(?i)\w*block\w*|waiting|no longer|\bthats\b|any ?more", "", text))
