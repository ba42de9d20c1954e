"""The conversation archive: one file of redacted turns for each session, a JSON object a line."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from second_brain import files
from second_brain.capture import transcript
from second_brain.capture.transcript import Turn
from second_brain.store import sessions
from second_brain.store.sessions import Session
from second_brain.store.state import transaction
from second_brain.text import digest

# Lines are parsed before the database is locked, and few at a time, because hooks wait for it.
BATCH_LINES = 500


def path_of(home: Path, session: Session) -> Path:
    name = session.id if re.fullmatch(r"[\w-]{8,80}", session.id) else digest(session.id)
    return home / "transcripts" / session.project / f"{name}.jsonl"


def is_behind(session: Session) -> bool:
    """A transcript does not exist before the first prompt, and the client deletes old ones."""
    path = Path(session.transcript)
    return os.path.isfile(path) and path.stat().st_size != session.read_to


def update(db: sqlite3.Connection, home: Path, session: Session) -> int:
    """Copy what is new in the session's transcript. Returns the number of turns."""
    if not is_behind(session):
        return 0
    source = Path(session.transcript)
    # A file that shrank was rewritten. Turns that we have are known by their ids.
    lines = transcript.read(
        source, session.read_to if source.stat().st_size > session.read_to else 0
    )
    copied = 0
    with open(files.open_private(path_of(home, session), os.O_RDWR), "r+b") as archive:
        # Anything past the recorded end is from a run that was killed before it committed.
        end = min(session.archived_to, archive.seek(0, os.SEEK_END))
        archive.truncate(archive.seek(end))
        while batch := list(islice(lines, BATCH_LINES)):
            with transaction(db):
                for turn, _ in batch:
                    if turn and sessions.is_new_turn(db, turn.id):
                        archive.write(_encode(turn, by_agent=bool(session.by_agent)))
                        copied += 1
                archive.flush()
                os.fsync(archive.fileno())
                sessions.advance(db, session.id, "read_to", batch[-1][1])
                sessions.advance(db, session.id, "archived_to", archive.tell())
    return copied


def turns(path: Path, start: int = 0, end: int | None = None) -> Iterator[tuple[Turn, int]]:
    """Each archived turn between two offsets, and the offset after it."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        file.seek(start)
        while (end is None or file.tell() < end) and (line := file.readline()):
            try:
                yield Turn(**json.loads(line)), file.tell()
            except (ValueError, TypeError):
                continue  # Damaged by hand; the other turns are still good.


def _encode(turn: Turn, *, by_agent: bool) -> bytes:
    if by_agent and turn.speaker in ("typed", "sdk"):
        turn = turn._replace(speaker="other")
    return json.dumps(turn._asdict(), ensure_ascii=False).encode() + b"\n"
