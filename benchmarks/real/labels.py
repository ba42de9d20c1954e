"""What should have been remembered of each project's sessions, and scoring a replay against it.

The labels are model-labelled. A `durable` thing is a rule, preference, decision, correction or fact
of the person's that outlasts its task. A `repeat` is a later prompt that says such a thing again,
needs an earlier fact, or resumes unfinished work. Both are known by short phrases, and a phrase is
kept as its place in the project's text, because that text is not ours to copy.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from benchmarks.real import published
from benchmarks.real.published import Record, Source

Place = list[int]  # An offset in `text_of` the sessions, and a length.


class Project(NamedTuple):
    source: Source
    durable: list[list[Place]]
    repeats: list[dict[str, Any]]  # Each has a session, a prompt, a kind, and `any_of` places.

    @property
    def name(self) -> str:
        return self.source.repository.partition("/")[2]


def projects(split: str) -> list[Project]:
    found = json.loads((published.DATA / f"{split}.json").read_bytes())
    return [Project(Source(**each["source"]), each["durable"], each["repeats"]) for each in found]


def plain(text: str) -> str:
    return " ".join(text.lower().split())


def text_of(sessions: list[list[Record]]) -> str:
    return plain(" ".join(_strings([[each["message"] for each in one] for one in sessions])))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def score(project: Project, sessions: list[list[Record]], result: dict[str, Any]) -> Counter[str]:
    """A thing is learned if a note in use has its phrase, or the next session's start does."""
    whole, given = text_of(sessions), result["given"]

    def has(text: str, places: Iterable[Place]) -> bool:
        return any(whole[start : start + length] in plain(text) for start, length in places)

    known = "\n".join([*result["pins"], *result["pages"], result["next_start"]])
    counts = Counter(
        durable=len(project.durable),
        learned=sum(has(known, places) for places in project.durable),
        repeats=len(project.repeats),
        in_time=0,
        sessions=len(given),
        characters=sum(len(text) for session in given for text in session),
        pins=len(result["pins"]),
        pages=len(result["pages"]),
        dreams_waiting=len(result["waiting"]),
        notes_held=sum(map(len, result["waiting"])),
        errors=len(result["errors"].splitlines()),
    )
    for repeat in project.repeats:
        # What arrives with a prompt that says it again is too late.
        end = repeat["prompt"] + (repeat["kind"] != "restated")
        context = "\n".join(given[repeat["session"] - 1][:end])
        counts["in_time"] += has(re.sub(r"fetch ids .*", "", context), repeat["any_of"])
    return counts
