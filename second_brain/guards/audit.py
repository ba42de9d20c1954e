"""The audit log of the guards' decisions."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from second_brain import files, log
from second_brain.redact import scrub_line
from second_brain.text import timestamp

SUBJECT_CHARS = 200


class Entry(TypedDict):
    """One line of the audit log."""

    time: str
    session: str
    rule: str
    decision: str
    subject: str


def path(home: Path) -> Path:
    return home / "logs" / "audit.log"


def record(home: Path, session: str, rule: str, decision: str, subject: str, now: float) -> None:
    """Append one decision to the log, with its subject redacted."""
    said = scrub_line(subject, SUBJECT_CHARS)
    entry = Entry(time=timestamp(now), session=session, rule=rule, decision=decision, subject=said)
    log.append(path(home), json.dumps(entry, ensure_ascii=False) + "\n")


def entries(home: Path) -> list[Entry]:
    found = []
    for file in (path(home).with_suffix(".log.1"), path(home)):
        for line in (files.read(file) or b"").splitlines():
            with suppress(ValueError):
                found.append(json.loads(line))
    return found
