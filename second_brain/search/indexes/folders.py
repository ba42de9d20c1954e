"""Noticing added, removed and renamed pages from their folders' times, without a scan.

A hook that starts afresh has no watcher, so the times of the last scan are kept in the index.
"""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path

from second_brain.search.index import Index

KEY = "folders"
MAX_WATCHED = 500
# A file system may give a second change in this time the same stamp as the first.
UNSETTLED_NANOSECONDS = 2 * 10**9
UNSETTLED, GONE = -1, 0


def stamp(folder: str) -> int:
    try:
        changed = os.stat(folder).st_mtime_ns
    except OSError:
        return GONE
    return UNSETTLED if abs(time.time_ns() - changed) < UNSETTLED_NANOSECONDS else changed


def known(index: Index) -> dict[str, int]:
    """By each folder's path in the wiki, which ends in a slash unless it is empty."""
    return dict(json.loads(index.get(KEY) or "{}"))


def keep(index: Index, stamps: Mapping[str, int]) -> None:
    """The top folder comes first, then those that changed last: new pages are likeliest there."""
    order = sorted(stamps, key=lambda name: (name != "", stamps[name] != UNSETTLED, -stamps[name]))
    index.set(KEY, json.dumps({name: stamps[name] for name in order}))


def changed(wiki: Path, stamps: Mapping[str, int]) -> dict[str, int]:
    now = {name: stamp(f"{wiki}/{name}") for name in list(stamps)[:MAX_WATCHED]}
    return {name: new for name, new in now.items() if new != stamps[name] or new == UNSETTLED}


def differences(index: Index, wiki: Path, folder: str) -> tuple[set[str], set[str]]:
    """The sources that a folder has gained or lost, and the folders in it."""
    try:
        with os.scandir(wiki / folder) as listing:
            entries = [e for e in listing if e.name[0] != "." and e.name != "node_modules"]
        inner = {f"{folder}{entry.name}/" for entry in entries if entry.is_dir()}
    except OSError:
        entries, inner = [], set()
    start = f"page:{folder}"
    named = (e.name for e in entries if e.name.lower().endswith(".md") and not e.is_dir())
    # A name that is not UTF-8 cannot be stored. A scan reports it.
    present = {start + name for name in named if name.isascii() or _is_text(name)}
    query = """
        SELECT source FROM sources
        WHERE source > ?1 AND source < ?1 || char(1114111)
            AND NOT instr(substr(source, length(?1) + 1), '/')"""
    return present ^ {source for (source,) in index.db.execute(query, [start])}, inner


def _is_text(name: str) -> bool:
    return name.encode(errors="replace").decode() == name
