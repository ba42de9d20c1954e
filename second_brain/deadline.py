"""Bounding how long this process lives."""

import _thread
import os
import time
from collections.abc import Callable


def die_after(seconds: float, on_timeout: Callable[[], object]) -> None:
    """After `seconds`, call `on_timeout` and end this process, whatever it is stuck in.

    The journal makes that safe, because it rolls back an unfinished write.
    """

    def watch() -> None:
        time.sleep(seconds)
        try:
            on_timeout()
        finally:
            os._exit(0)

    _thread.start_new_thread(watch, ())  # `threading` costs a hook a millisecond to import.
