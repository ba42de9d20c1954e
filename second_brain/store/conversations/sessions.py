"""The queue of sessions: each one's transcript, and how far archiving and learning have got."""

import sqlite3
from typing import Literal, NamedTuple

from second_brain.store import schedule
from second_brain.text import digest

PASSED_OVER = "passed over"
Cursor = Literal["learned_to", "modelled_to"]


class Session(NamedTuple):
    id: str
    project: str
    transcript: str
    seen: float
    queued: int  # Events are counted, so that one that arrives while the worker runs is not lost.
    ended: int
    by_agent: int  # Another agent started it, so none of its prompts are the person's.
    imported: int  # No hook has seen it, so only an import learns from it.
    outcome: str  # pass, fail, or empty for unknown.
    open_calls: str  # JSON: the tool calls that have no result yet. See `transcript.Calls`.
    root: str  # Its checkout.
    capped: int  # Messages that were cut short or left out, for their size.
    answer: str  # JSON: a list of a model's answers, paid for and not yet staged.
    bad_answers: int  # Requests in a row that were cut, declined or answered badly.
    bad_lines: int  # Lines of its transcript that were not JSON.
    read_to: int  # A byte offset in the client's transcript. The rest are offsets in our archive.
    archived_to: int
    learned_to: int
    modelled_to: int
    outside: str  # Why its context is unclean, as far as it has been read. Empty while it is clean.
    after_operation: int  # The journal's last operation when a hook last heard from it.
    import_operation: int  # The operation that learned from it, if it was imported.
    # A session that moves to another project goes on there as a part, which reads the same
    # transcript. This is the client's id of the whole, and is empty except in a part.
    parent: str
    postponed: str  # JSON: turns that a model did not answer. See `learning.postponed`.
    account: str  # JSON: what its client used, if a hook saw that. See `llm.accounts`.
    client: str  # The name of its client's adapter. Empty for Claude Code.


def enqueue(
    db: sqlite3.Connection,
    session: str,
    project: str,
    transcript: str,
    root: str,
    now: float,
    *,
    ended: bool = False,
    by_agent: bool = False,
) -> None:
    db.execute(
        """
        INSERT INTO sessions
            (id, project, transcript, seen, queued, ended, by_agent, root, after_operation)
        VALUES (?, ?, ?, ?, 1, ?, ?, ?, (SELECT coalesce(max(id), 0) FROM operations))
        ON CONFLICT (id) DO UPDATE SET
            read_to = CASE WHEN transcript = excluded.transcript THEN read_to ELSE 0 END,
            transcript = excluded.transcript, seen = excluded.seen, queued = queued + 1,
            ended = excluded.ended, after_operation = excluded.after_operation,
            modelled_to = iif(imported, learned_to, modelled_to),
            answer = iif(imported, '', answer), imported = 0""",
        [session, project, transcript, now, ended, by_agent, root],
    )
    parts = "UPDATE sessions SET seen = ?, ended = ?, queued = queued + 1 WHERE parent = ?"
    db.execute(f"{parts} AND NOT imported", [now, ended, session])
    query = "DELETE FROM tallies WHERE session = ? AND name = ? RETURNING number"
    for (size,) in db.execute(query, [session, PASSED_OVER]).fetchall():
        skip_to(db, session, size, now)


def note_account(db: sqlite3.Connection, session: str, account: str) -> None:
    """Record which account the session's client uses.

    The latest counts, because a client that resumes a conversation sends all of it there.
    """
    db.execute("UPDATE sessions SET account = ? WHERE id = ?", [account, session])


def note_client(db: sqlite3.Connection, session: str, client: str) -> None:
    db.execute("UPDATE sessions SET client = ? WHERE id = ?", [client, session])


def clients(db: sqlite3.Connection) -> list[str]:
    return [client for (client,) in db.execute("SELECT DISTINCT client FROM sessions")]


def skip_to(db: sqlite3.Connection, session: str, size: int, now: float) -> None:
    """Skip the first `size` bytes of a transcript, which were written while capture was off."""
    query = "UPDATE sessions SET read_to = ? WHERE (id = ? OR parent = ?) AND NOT imported"
    if db.execute(query, [size, session, session]).rowcount:
        # After a restore from the old backup, the skipped text would be read.
        schedule.make_due(db, "", schedule.BACKUP)
    else:
        # The session is not queued, so that it can still be imported by hand.
        db.execute("REPLACE INTO tallies VALUES (?, ?, ?, ?)", [session, PASSED_OVER, size, now])


def get(db: sqlite3.Connection, session: str) -> Session:
    return Session(*db.execute("SELECT * FROM sessions WHERE id = ?", [session]).fetchone())


def find(db: sqlite3.Connection, session: str) -> Session | None:
    return next(iter(_select(db, "id = ?", session)), None)


def by_transcript(db: sqlite3.Connection, transcript: str) -> Session | None:
    return next(iter(_select(db, "transcript = ? AND parent = ''", transcript)), None)


def parts(db: sqlite3.Connection, session: str) -> list[Session]:
    return _select(db, "parent = ?", session)


def add_part(db: sqlite3.Connection, whole: Session, project: str, root: str, start: int) -> None:
    """Add a session for the turns of `whole` that belong to `project`, unless there is one.

    `start` is the offset of the first of them in the transcript.
    """
    query = """
        INSERT OR IGNORE INTO sessions (
            id, project, root, read_to, parent, queued, transcript, seen, ended, by_agent,
            imported, after_operation, client)
        SELECT ?, ?, ?, ?, id, NOT imported, transcript, seen, ended, by_agent, imported,
            after_operation, client
        FROM sessions WHERE id = ?"""
    db.execute(query, [part_in(db, whole.id, project), project, root, start, whole.id])


def part_in(db: sqlite3.Connection, session: str, project: str) -> str:
    """The id under which a session's turns in `project` are filed."""
    if (whole := find(db, session)) is None or whole.project == project:
        return session
    known = (part.id for part in parts(db, session) if part.project == project)
    return next(known, f"{session[:70]}_{digest(project, 8)}")


def adopt(
    db: sqlite3.Connection, session: str, project: str, transcript: str, root: str, seen: float
) -> Session:
    """Register an old session for import. It may be known already, from another file."""
    query = """
        INSERT INTO sessions (id, project, transcript, seen, ended, imported, root)
        VALUES (?, ?, ?, ?, 1, 1, ?)
        ON CONFLICT DO UPDATE SET transcript = excluded.transcript, read_to = 0 WHERE imported"""
    db.execute(query, [session, project, transcript, seen, root])
    return get(db, session)


def start_over(db: sqlite3.Connection, session: str) -> None:
    """Archive a session again whose archive is gone. It is not learned from a second time."""
    db.execute("DELETE FROM turns WHERE session = ?", [session])
    query = (
        "UPDATE sessions SET read_to = 0, archived_to = 0, bad_lines = 0, imported = 1 WHERE id = ?"
    )
    db.execute(query, [session])


def note_import(db: sqlite3.Connection, session: str, operation: int) -> None:
    query = "UPDATE sessions SET import_operation = ? WHERE id = ? AND NOT import_operation"
    db.execute(query, [operation, session])


def withdrawn(db: sqlite3.Connection, project: str) -> set[str]:
    """Sessions whose import was undone. They can be searched, and nothing of them is injected."""
    query = """
        SELECT sessions.id FROM sessions JOIN operations ON operations.id = import_operation
        WHERE project = ? AND import_operation AND undone_by IS NOT NULL"""
    return {row[0] for row in db.execute(query, [project])}


def ids(db: sqlite3.Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT id FROM sessions")]


def archived(db: sqlite3.Connection, project: str = "") -> list[Session]:
    """The sessions that have an archive, in one project or in all."""
    if project:
        return _select(db, "archived_to AND project = ?", project)
    return _select(db, "archived_to")


def projects(db: sqlite3.Connection) -> set[str]:
    return {row[0] for row in db.execute("SELECT DISTINCT project FROM sessions WHERE archived_to")}


def save_progress(db: sqlite3.Connection, session: Session) -> None:
    fields = ("read_to", "archived_to", "outcome", "bad_lines", "open_calls", "capped", "outside")
    assignments = ", ".join(f"{field} = :{field}" for field in fields)
    db.execute(f"UPDATE sessions SET {assignments} WHERE id = :id", session._asdict())


def add_report(db: sqlite3.Connection, session: str, agent: str, text: str, now: float) -> None:
    """Store a subagent's result until the worker adds it to the session's archive."""
    db.execute("INSERT INTO reports VALUES (?, ?, ?, ?)", [session, agent, now, text])


def take_reports(db: sqlite3.Connection, session: str) -> list[sqlite3.Row]:
    return db.execute("DELETE FROM reports WHERE session = ? RETURNING *", [session]).fetchall()


def has_reports(db: sqlite3.Connection, session: str) -> bool:
    return bool(db.execute("SELECT 1 FROM reports WHERE session = ?", [session]).fetchone())


def queued(db: sqlite3.Connection) -> list[Session]:
    return _select(db, "queued > 0")


def unfinished(db: sqlite3.Connection, since: float) -> list[Session]:
    """Recent sessions. Their transcripts may have grown after their last event, or without one."""
    return _select(db, "seen > ? AND NOT imported", since)


def unmodelled(db: sqlite3.Connection) -> list[Session]:
    """The sessions that have turns for a model to read, or an answer that is not used yet."""
    return _select(
        db, "(modelled_to < learned_to OR postponed != '' OR answer != '') AND NOT imported"
    )


def requeue(db: sqlite3.Connection, session: str) -> None:
    db.execute("UPDATE sessions SET queued = queued + 1 WHERE id = ?", [session])


def dequeue(db: sqlite3.Connection, session: Session) -> None:
    query = "UPDATE sessions SET queued = max(0, queued - ?) WHERE id = ?"
    db.execute(query, [session.queued, session.id])


def advance(db: sqlite3.Connection, session: str, cursor: Cursor, offset: int) -> None:
    done = ", answer = '', bad_answers = 0" if cursor == "modelled_to" else ""
    db.execute(f"UPDATE sessions SET {cursor} = ?{done} WHERE id = ?", [offset, session])


def save_answer(db: sqlite3.Connection, session: str, answer: str) -> None:
    db.execute("UPDATE sessions SET answer = ?, bad_answers = 0 WHERE id = ?", [answer, session])


def note_bad_answer(db: sqlite3.Connection, session: str) -> None:
    db.execute("UPDATE sessions SET bad_answers = bad_answers + 1 WHERE id = ?", [session])


def save_postponed(db: sqlite3.Connection, session: str, postponed: str) -> None:
    db.execute("UPDATE sessions SET postponed = ? WHERE id = ?", [postponed, session])


def last_seen(db: sqlite3.Connection) -> dict[str, float]:
    return dict(
        db.execute("SELECT project, max(seen) FROM sessions WHERE NOT imported GROUP BY project")
    )


def latest_checkouts(db: sqlite3.Connection) -> dict[str, str]:
    """For each project, the checkout of its latest session."""
    query = "SELECT project, root, max(seen) FROM sessions GROUP BY project"
    return {project: root for project, root, _ in db.execute(query)}


def is_new_turn(db: sqlite3.Connection, turn: str, session: str) -> bool:
    """Record a turn, and return whether it is new. A forked session repeats its parent's turns."""
    return db.execute("INSERT OR IGNORE INTO turns VALUES (?, ?)", [turn, session]).rowcount > 0


def last_capture(db: sqlite3.Connection) -> float | None:
    last: float | None = db.execute("SELECT max(seen) FROM sessions WHERE read_to").fetchone()[0]
    return last


def _select(db: sqlite3.Connection, condition: str, *values: object) -> list[Session]:
    query = f"SELECT * FROM sessions WHERE {condition} ORDER BY seen"
    return [Session(*row) for row in db.execute(query, values)]
