"""Starting our own background work, and bounding how long it lives."""

import _thread
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def command(package: str, *arguments: str) -> list[str]:
    """The command line that runs one of our packages the way this process was run."""
    flags = ["-I", "-S"] if sys.flags.no_site else ["-I"]
    return [sys.executable, *flags, str(ROOT / package / "__main__.py"), *arguments]


def detach(*arguments: str) -> None:
    """Run `sb ARGUMENTS` so that it survives the client and holds none of its pipes or folders."""
    import subprocess

    # On Windows: a process group of its own, with no console window.
    flags = 0x00000200 | 0x08000000 if sys.platform == "win32" else 0
    child = subprocess.Popen(
        command("second_brain", *arguments),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
        cwd=ROOT.anchor,
    )
    child.returncode = 0  # Nobody waits for it, and Popen should not warn about that.


def die_after(seconds: float, last_words: Callable[[], object]) -> None:
    """End this process then, whatever it is stuck in. The journal makes that safe."""

    def watch() -> None:
        time.sleep(seconds)
        try:
            last_words()
        finally:
            os._exit(0)

    _thread.start_new_thread(watch, ())  # `threading` costs a hook a millisecond to import.
