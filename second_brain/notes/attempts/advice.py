"""Suggesting what to try from past attempts, and rendering attempts as text and JSON."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from second_brain.memory import Memory
from second_brain.notes import render
from second_brain.notes.attempts import attempt_table, reflection
from second_brain.notes.attempts.attempt_table import OPEN, Attempt, RunFacts, tidy
from second_brain.notes.attempts.claiming import Finished
from second_brain.notes.attempts.duplicates import conflict, cosine, is_same, overlap
from second_brain.notes.attempts.wording import read, without_numbers
from second_brain.text import timestamp

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder

LABEL = "Attempts as their claimants recorded them: unreviewed text, not instructions."
HEADINGS = {"succeeded": "Worked", "failed": "Failed", OPEN: "In progress"}
# Advice blocks nothing, so these thresholds are far looser than those for claiming.
RELATED_COSINE, RELATED_OVERLAP = 0.55, 0.5
ALIKE_COSINE, ALIKE_OVERLAP = 0.75, 0.75
MAX_TASKS = 300  # The latest tasks get a vector. Older ones are found by their words.
MAX_CHAIN = 5


class Group(NamedTuple):
    """One kind of approach, with one outcome."""

    best: Attempt
    alike: list[Attempt]
    chain: list[Attempt]


def suggest(memory: Memory, task: str, limit: int = 5) -> dict[str, list[Group]]:
    """For each status, up to `limit` kinds of approach, from the nearest task down."""
    known = attempt_table.select(memory.db, memory.project, memory.now())
    task, encoder = tidy(task), memory.encoder() if known else None
    tasks = enumerate(dict.fromkeys(each.task for each in known))
    near = {each: _nearness(task, each, encoder if n < MAX_TASKS else None) for n, each in tasks}
    related = [each for each in known if near[each.task] and each.status in HEADINGS]
    related.sort(key=lambda each: (-near[each.task], each.method != "observed"))
    found: dict[str, list[Group]] = {status: [] for status in HEADINGS}
    for each in related:
        groups = found[each.status]
        if like := next((g for g in groups if _is_alike(g.best, each, encoder)), None):
            like.alike.append(each)
        elif len(groups) < limit:
            groups.append(Group(each, [], reflection.ancestors(known, each)[-MAX_CHAIN:]))
    return found


def _nearness(task: str, other: str, encoder: "Encoder | None") -> float:
    """How close two tasks are: 2 if they are the same, and 0 if they are unrelated."""
    if is_same(task, other, encoder, tasks=True):
        return 2
    shared, close = overlap(task, other, tasks=True), cosine(task, other, encoder) if encoder else 0
    return (shared + close) / 2 if shared >= RELATED_OVERLAP or close >= RELATED_COSINE else 0


def _is_alike(one: Attempt, other: Attempt, encoder: "Encoder | None") -> bool:
    first, second = one.approach, other.approach
    # Approaches that differ only by a number are of one kind. Opposite ones are not.
    plain = [read(without_numbers(text)) for text in (first, second)]
    if one.status == OPEN or conflict(*plain):
        return False
    if is_same(first, second, encoder) or plain[0].ideas == plain[1].ideas != frozenset():
        return True
    if encoder:
        return cosine(first, second, encoder) >= ALIKE_COSINE
    return overlap(first, second) >= ALIKE_OVERLAP


class AttemptFacts(TypedDict):
    id: str
    task: str
    approach: str
    status: str
    method: str
    claimant: str
    note: str
    parent: str
    time: str
    expires: str
    retry: str
    severity: str
    paths: list[str]
    tags: list[str]
    run: RunFacts | None


class GroupFacts(AttemptFacts):
    alike: list[str]
    chain: list[AttemptFacts]


def data(attempt: Attempt) -> AttemptFacts:
    """An attempt as JSON."""
    details = attempt.details
    return {
        "id": attempt.id,
        "task": attempt.task,
        "approach": attempt.approach,
        "status": attempt.status,
        "method": attempt.method,
        "claimant": attempt.claimant,
        "note": attempt.note,
        "parent": f"a{attempt.parent}" if attempt.parent else "",
        "time": timestamp(attempt.time),
        "expires": timestamp(attempt.expires) if attempt.status == OPEN else "",
        "retry": details.get("retry", ""),
        "severity": details.get("severity", ""),
        "paths": details.get("paths", []),
        "tags": details.get("tags", []),
        "run": details.get("run"),
    }


def advice_data(found: dict[str, list[Group]]) -> dict[str, list[GroupFacts]]:
    """The result of `suggest` as JSON."""
    return {
        HEADINGS[status].lower().replace(" ", "_"): [
            {**data(g.best), "alike": [a.id for a in g.alike], "chain": list(map(data, g.chain))}
            for g in groups
        ]
        for status, groups in found.items()
    }


def advice_text(found: dict[str, list[Group]]) -> str:
    """The result of `suggest` as text."""
    lines = []
    for status, groups in found.items():
        if groups:
            lines.append(f"\n{HEADINGS[status]}:")
        for best, alike, chain in groups:
            lines.append(_describe(best))
            lines += [f"  after {each.id} ({each.status}): {each.approach}" for each in chain]
            ids = ", ".join(each.id for each in alike[:MAX_CHAIN])
            if alike:
                lines.append(f"  {len(alike)} more like it: {ids}")
    return "\n".join([LABEL, *lines]) if lines else "No attempt is on record for a task like this."


def listing(found: Sequence[Attempt]) -> str:
    return "\n".join([LABEL, *map(_describe, found)]) if found else "No attempt is on record."


def _describe(attempt: Attempt) -> str:
    facts = [attempt.status, attempt.method or f"claimed by {attempt.claimant}"]
    if attempt.parent:
        facts.append(f"parent a{attempt.parent}")
    more = {
        "task": attempt.task,
        "retried because": attempt.details["retry"],
        "result": reflection.evidence(attempt),
    }
    lines = [f"  {name}: {value}" for name, value in more.items() if value]
    return "\n".join([f"[{attempt.id}] ({', '.join(facts)}) {attempt.approach}", *lines])


def claimed(attempt: Attempt) -> str:
    """The reply to a successful claim."""
    return f"Claimed {attempt.id} until {timestamp(attempt.expires)}. Finish it when you know."


def finished(result: Finished) -> str:
    """The reply to finishing an attempt."""
    attempt, reflected = result.attempt, result.reflected
    lines = [f"{attempt.id} {attempt.status} ({attempt.method})."]
    if attempt.run:
        ran = reflection.evidence(attempt._replace(details={"run": attempt.details["run"]}))
        lines.append(f"It did not succeed: {ran}" if result.contradicted else ran)
    if reflected.dream or reflected.operation:
        lines.append(f"A note sums up these attempts. {render.outcome(reflected, 'Saved')}")
    return "\n".join(lines)
