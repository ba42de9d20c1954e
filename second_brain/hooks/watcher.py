"""How the server learns of hand edits without making a prompt wait for a large wiki.

A small wiki is scanned before each prompt. A large one is scanned between prompts, and before one
only if a file has been added, removed or renamed, which its folders' times show.
"""

import os
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from second_brain import log
from second_brain.memory import Memory
from second_brain.settings import Settings

SMALL_FILES = 300
MAX_FOLDERS = 300
INLINE_SECONDS = 0.5
LEAST_PAUSE_SECONDS = 2
CPU_SHARE = 0.01
# Polling stops when nobody has prompted for this long, and the next prompt scans for itself.
IDLE_SECONDS = 1800


class Watcher:
    def __init__(self) -> None:
        self.wiki: Path | None = None  # Set while it is known to be large, and is being polled.
        self.folders: dict[str, int] = {}
        self.asked = 0.0
        self.thread: threading.Thread | None = None

    def catch_up(self, memory: Memory) -> None:
        self.asked = time.monotonic()
        if self.wiki == memory.settings.wiki and _times(list(self.folders)) == self.folders:
            return
        self._scan(memory, INLINE_SECONDS)
        if self.wiki and not (self.thread and self.thread.is_alive()):
            self.thread = threading.Thread(
                target=self._poll, args=[memory.settings.environ], daemon=True
            )
            self.thread.start()

    def _scan(self, memory: Memory, seconds: float) -> None:
        wiki = memory.settings.wiki
        # Taken first, so that a change during the scan is not missed.
        before = _times([str(wiki), *self.folders])
        if memory.pages.scan(seconds) is None:
            memory.wake_worker()
        sources = memory.pages.use(lambda index: index.stamps())
        if len(sources) <= SMALL_FILES:
            self.wiki = None
            return
        inside = {source[5:].rpartition("/")[0] for source in sources if source[:5] == "page:"}
        folders = [str(wiki / name) for name in sorted(inside | {""}, key=len)[:MAX_FOLDERS]]
        self.folders = {folder: before.get(folder, now) for folder, now in _times(folders).items()}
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


def _times(folders: list[str]) -> dict[str, int]:
    times = dict.fromkeys(folders, 0)
    for folder in folders:
        with suppress(OSError):
            times[folder] = os.stat(folder).st_mtime_ns
    return times


catch_up = Watcher().catch_up
