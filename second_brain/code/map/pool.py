"""Spreading files over all cores, in processes that end when their parent does."""

import atexit
import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import TypeVar

from second_brain import processes
from second_brain.errors import UserError

T = TypeVar("T")
R = TypeVar("R")
MAX_PROCESSES = 8
FILES_PER_JOB = 24
JOBS_AHEAD = 8  # For each process.


def cores() -> int:
    return min(processes.cores(), MAX_PROCESSES)


class Pool:
    def __init__(self) -> None:
        # Processes are spawned and not forked, because the server has threads and open databases.
        self._executor = ProcessPoolExecutor(cores(), get_context("spawn"), _set_up_process)

    def map(self, job: Callable[[list[T]], list[R]], items: list[T]) -> Iterator[R]:
        """Yield results in order.

        It never runs far ahead of the caller, so that memory stays flat.
        """
        waiting: deque[Future[list[R]]] = deque()
        try:
            for at in range(0, len(items), FILES_PER_JOB):
                waiting.append(self._executor.submit(job, items[at : at + FILES_PER_JOB]))
                if len(waiting) > JOBS_AHEAD * cores():
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()
        except BrokenProcessPool:
            raise UserError(
                "A process that was reading code died; try again, or leave a folder out with "
                "code_exclude."
            ) from None

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def _set_up_process() -> None:
    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    gc.set_threshold(300_000)  # Reading makes millions of small objects, and leaves no cycles.
    atexit.register(gc.freeze)  # The parent waits for the exit, which a last collection slows.
    Thread(target=exit_with_parent, daemon=True).start()
