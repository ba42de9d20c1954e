"""Running the runbook's commands. Only `sb code verify --yes` does: never a hook or a tool."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from second_brain import processes
from second_brain.brain.runbook import hazards
from second_brain.brain.runbook.evidence import spelling
from second_brain.claims import Claim
from second_brain.errors import Problem
from second_brain.redact import redact
from second_brain.store.verdicts import TIMED_OUT
from second_brain.text import clean, shorten

TAIL_BYTES = 64_000
TAIL_LINES = 20


class Run(NamedTuple):
    exit_code: int
    seconds: float
    tail: str  # Of a failure's output, redacted.


def plan(
    commands: Sequence[Claim], names: Sequence[str], purpose: str | None
) -> list[tuple[Claim, str]]:
    """The commands that were asked for, each with the reason not to run it, if there is one."""
    named: set[str] = set()
    for name in names:
        exact = [c.id for c in commands if spelling(name) == spelling(c.name)]
        loose = [c.id for c in commands if spelling(name) == spelling(c.data["command"])]
        if not exact and not loose:
            raise Problem(
                f"{shorten(name, 200)!r} is not in the runbook; `sb code runbook` lists what is."
            )
        named.update(exact or loose)
    asked = [
        c for c in commands if (c.id in named or not names) and purpose in (None, c.data["purpose"])
    ]
    return [(c, _objection(c, is_named=c.id in named, purpose=purpose)) for c in asked]


def _objection(claim: Claim, *, is_named: bool, purpose: str | None) -> str:
    data = claim.data
    if data.get("is_server"):
        return "it is a server or a watcher"
    if data["purpose"] == "run":
        return "it starts the program, which may be a server"
    if data.get("hazard") == hazards.REWRITES:
        return "" if is_named else f"it {hazards.REWRITES}; name it to run it"
    if data.get("hazard"):
        return f"it {data['hazard']}"
    if data["purpose"] == "install" and not is_named and not purpose:
        return "it installs packages; name it to run it"
    return ""


def run(command: str, folder: Path, environ: Mapping[str, str], timeout: float) -> Run:
    """Nothing that it started outlives it, whether it ends, times out or is interrupted."""
    # A file, because a pipe stays open for as long as any grandchild lives.
    with tempfile.TemporaryFile() as output, _signals_interrupt():
        started = time.monotonic()
        child = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env={**environ, "CI": "true", "NO_COLOR": "1"},  # Test runners then do not watch.
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            status = child.wait(timeout)
        except subprocess.TimeoutExpired:
            status = TIMED_OUT
        finally:
            seconds = round(time.monotonic() - started, 2)
            for leader in [
                child.pid,
                *(_groups_under(child.pid) if child.returncode is None else ()),
            ]:
                processes.kill_group(leader)
            child.wait()
        output.seek(max(0, output.seek(0, os.SEEK_END) - TAIL_BYTES))
        lines = redact(clean(output.read().decode(errors="replace"))).rstrip().splitlines()
    tail = "\n".join(shorten(line, 300) for line in lines[-TAIL_LINES:]) if status else ""
    return Run(status if status >= 0 else 128 - status, seconds, tail)


def _groups_under(leader: int) -> set[int]:
    """Test runners put browsers and workers in process groups of their own."""
    rows: list[list[int]] = []
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        listing = ["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="]
        found = subprocess.run(listing, capture_output=True, timeout=10).stdout
        rows = [list(map(int, line.split())) for line in found.splitlines()]
    family = [leader]
    for member in family:
        family += [pid for pid, parent, _ in rows if parent == member and pid not in family]
    return {group for pid, _, group in rows if pid in family}


@contextmanager
def _signals_interrupt() -> Iterator[None]:
    """The command is in a session of its own, so a signal that ends us would not reach it."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
