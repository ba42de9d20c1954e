"""What each context has been sent.

Injected text stays in a conversation, so it is sent only once.
"""

import sqlite3


def mark_sent(db: sqlite3.Connection, context: str, key: str, version: str, now: float) -> bool:
    """Note that `version` of `key` is being sent. False if the context already has it.

    One statement, because the cold and the warm hook may both be answering the same prompt.
    """
    if sent(db, context, key) == version:
        return False
    query = """
        INSERT INTO sent VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET version = excluded.version, time = excluded.time WHERE version != excluded.version"""
    return db.execute(query, [context, key, version, now]).rowcount > 0


def sent(db: sqlite3.Connection, context: str, key: str) -> str | None:
    query = "SELECT version FROM sent WHERE context = ? AND key = ?"
    row = db.execute(query, [context, key]).fetchone()
    return str(row[0]) if row else None


def reset(db: sqlite3.Connection, context: str) -> None:
    db.execute("DELETE FROM sent WHERE context = ?", [context])


def count(db: sqlite3.Connection, context: str, prefix: str) -> int:
    query = "SELECT count(*) FROM sent WHERE context = ? AND instr(key, ?) = 1"
    return int(db.execute(query, [context, prefix]).fetchone()[0])
