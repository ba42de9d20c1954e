"""How the server learns of hand edits without making a prompt wait for a large wiki.

A small wiki is scanned before each prompt. A large one is scanned between prompts. Before one, only
the pages that were added, removed or replaced are read, in the folders whose times show that.
"""

import os
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from second_brain import log
from second_brain.memory import Memory
from second_brain.search.index import page_paths
from second_brain.settings import Settings

SMALL_FILES = 300
MAX_FOLDERS = 300
FEW_PAGES = 50
INLINE_SECONDS = 0.5
LEAST_PAUSE_SECONDS = 2
CPU_SHARE = 0.01
# Polling stops when nobody has prompted for this long, and the next prompt scans for itself.
IDLE_SECONDS = 1800


class Listing(NamedTuple):
    time: int = 0
    # Each entry's name and inode, and whether it is plainly a page.
    entries: frozenset[tuple[str, int, bool]] = frozenset()


class Watcher:
    def __init__(self) -> None:
        self.wiki: Path | None = None  # Set while it is known to be large, and is being polled.
        self.folders: dict[str, Listing] = {}
        self.asked = 0.0
        self.thread: threading.Thread | None = None

    def catch_up(self, memory: Memory) -> None:
        self.asked = time.monotonic()
        if self.wiki == memory.settings.wiki and self._follow(memory):
            return
        self._scan(memory, INLINE_SECONDS)
        if self.wiki and not (self.thread and self.thread.is_alive()):
            self.thread = threading.Thread(
                target=self._poll, args=[memory.settings.environ], daemon=True
            )
            self.thread.start()

    def _follow(self, memory: Memory) -> bool:
        """Index the pages that were added, removed or replaced. False if a full scan is needed."""
        old, wiki = self.folders, memory.settings.wiki
        new = {folder: _listing(folder, known) for folder, known in old.items()}
        changed = [
            (Path(folder, name), is_page)
            for folder in old
            if new[folder] is not old[folder]
            for name, _, is_page in new[folder].entries ^ old[folder].entries
        ]
        if len(changed) > FEW_PAGES or not all(is_page for _, is_page in changed):
            return False
        memory.pages.recheck(f"page:{path.relative_to(wiki).as_posix()}" for path, _ in changed)
        self.folders = new
        return True

    def _scan(self, memory: Memory, seconds: float) -> None:
        wiki = memory.settings.wiki
        # Taken first, so that a change during the scan is not missed.
        known = {str(wiki): Listing(), **self.folders}
        before = {folder: _listing(folder, known[folder]) for folder in known}
        if memory.pages.scan(seconds) is None:
            memory.wake_worker()
        sources = memory.pages.use(lambda index: index.stamps())
        if len(sources) <= SMALL_FILES:
            self.wiki = None
            return
        inside = {path.rpartition("/")[0] for path in page_paths(sources)}
        folders = [str(wiki / name) for name in sorted(inside | {""}, key=len)[:MAX_FOLDERS]]
        self.folders = {f: before.get(f) or _listing(f, Listing()) for f in folders}
        self.wiki = wiki

    def _poll(self, environ: Mapping[str, str]) -> None:
        pause: float = LEAST_PAUSE_SECONDS
        while self.wiki and time.monotonic() - self.asked < IDLE_SECONDS:
            time.sleep(pause)
            settings, started = Settings(environ), time.thread_time()
            try:
                with Memory(settings) as memory:
                    self._scan(memory, INLINE_SECONDS)
            except Exception as error:  # noqa: BLE001 - a thread's entry point.
                log.error(settings.home, "watching the wiki", error)
                break
            pause = max(LEAST_PAUSE_SECONDS, (time.thread_time() - started) / CPU_SHARE)
        self.wiki = None


def _listing(folder: str, known: Listing) -> Listing:
    with suppress(OSError):
        if (changed := os.stat(folder).st_mtime_ns) == known.time:
            return known
        with os.scandir(folder) as entries:
            shown = (entry for entry in entries if entry.name[0] != ".")
            return Listing(changed, frozenset((e.name, e.inode(), _is_page(e)) for e in shown))
    return Listing()


def _is_page(entry: os.DirEntry[str]) -> bool:
    is_named_so = entry.name.endswith(".md") and entry.name.isprintable()
    return is_named_so and entry.is_file(follow_symlinks=False)


catch_up = Watcher().catch_up
