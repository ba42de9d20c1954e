"""Whether Second Brain stays quick and small through a year of heavy use, and a tenth of that.

Run from the repository's root: python -m benchmarks.year WORK --hf-home HF_HOME [options]

Each year goes through the real hooks, worker and write path, with a false clock and no model. To
save time, that is in one process, with one drain for each session, and `sb reindex` computes the
vectors alongside. The last sessions are then run as the client runs them: cold processes, the
server, and the detached worker. Those are what is timed. It exits 1 if an aim is missed.
"""

import argparse
import ctypes
import json
import os
import shutil
import signal
import sqlite3
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import driving
from benchmarks.driving import Product, Server
from benchmarks.speed import NOTES_TAG, PR_SET_CHILD_SUBREAPER
from benchmarks.workdays import Event, Year
from second_brain import log
from second_brain.store import state

PAGES_PER_SESSION = 5
REAL_SESSIONS = 20  # The median of fewer cold starts moves by a quarter between runs.
WORKER_SECONDS = 300
WARM = ("PostToolUse", "PostToolUseFailure")
AIMS = {
    "Cold SessionStart, starts": 6,
    "Cold PreToolUse, starts": 6,
    "Cold Stop, starts": 6,
    "Warm UserPromptSubmit, ms": 50,
    "Processes left": 0,
    "Errors logged": 0,
    "Disk: logs, MB": 4 * log.ROTATE_AT_BYTES / 1e6,  # Two logs, each with one older file.
}
# Growth may pass the content's by this much. What is smaller than the floor counts as that size.
SLACK, FLOOR_MB = 1.25, 0.05
CONTENT = ("Disk: wiki, MB", "Disk: transcripts, MB")
# These record what was given, and a fuller wiki has an answer more often.
BY_NOTES_GIVEN = tuple(f"Disk: state.db {table}, MB" for table in ("usage", "sent", "injections"))
MEMORY = ("Server memory, MB", "Worker memory, MB")

Figures = dict[str, float]


class Lived(NamedTuple):
    year: Year
    seconds: float


def live(product: Product, sessions: int) -> Lived:
    """All but the last sessions. It takes over its process's environment."""
    box, began = product.box, time.monotonic()
    shutil.rmtree(box.folder, ignore_errors=True)
    os.environ.update(box.variables, HOME=str(box.home), SB_VECTORS="off")
    state.keep_connections()
    year = Year(box.folder, dict(os.environ), sessions, PAGES_PER_SESSION * sessions, time.time())
    embedding = None
    for number in range(sessions - REAL_SESSIONS):
        year.live(number)
        if number % 100 == 99 and (not embedding or embedding.poll() is not None):
            embedding = box.start([product.sb_path, "reindex"])
    if embedding:
        embedding.communicate()
    product.sb("reindex")
    return Lived(year, time.monotonic() - began)


class Client:
    """Sends events as Claude Code does, and lets each worker finish before the next."""

    def __init__(self, product: Product, server: Server) -> None:
        self.product, self.server = product, server
        self.samples: dict[str, list[float]] = defaultdict(list)
        self.worker_megabytes = self.given_notes = 0.0

    def send(self, event: Event, *, is_server_up: bool) -> None:
        if event.name in WARM or (event.name == "UserPromptSubmit" and is_server_up):
            fields = {k: v for k, v in event.payload.items() if k != "transcript_path"}
            result = self.server.call("hook", event=event.name, **fields)
            self.samples[f"Warm {event.name}, ms"].append(1000 * result.seconds)
        else:
            box = self.product.box.setting(SB_WORKER="on")
            bare = box.run([self.product.python, "-I", "-S", "-c", "pass"])
            command = [self.product.launch, "hook", event.name]
            result = box.run(command, json.dumps(event.payload).encode())
            self.samples["A start, ms"].append(1000 * bare.seconds)
            self.samples[f"Cold {event.name}, starts"].append(result.seconds / bare.seconds)
        self.given_notes += event.name == "UserPromptSubmit" and NOTES_TAG in result.text
        self.wait()

    def wait(self) -> None:
        """Orphans are our children. What the server starts, it must see out itself."""
        deadline = time.monotonic() + WORKER_SECONDS
        while running := children(os.getpid(), self.server.pid) - {self.server.pid}:
            for pid in running:
                with suppress(ChildProcessError):
                    ended, _, used = os.wait4(pid, os.WNOHANG)
                    if ended:
                        self.samples["Worker, CPU seconds"].append(used.ru_utime + used.ru_stime)
                        self.worker_megabytes = max(self.worker_megabytes, used.ru_maxrss / 1e3)
            if time.monotonic() > deadline:
                for pid in running:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                sys.exit(f"Missed: processes {running} were left after {WORKER_SECONDS} seconds.")
            time.sleep(0.02)


def children(*parents: int) -> set[int]:
    found = set()
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) in parents:
                found.add(int(stat.parent.name))
    return found


def finish(product: Product, year: Year) -> Figures:
    """The last sessions. In every third, the server is down for prompts."""
    status = product.status()
    if not status["vectors"] or status["vectors_pending"]:
        sys.exit(f"Vectors are missing: {status['why_no_vectors']}. Check --hf-home.")
    with product.box.setting(SB_WORKER="on").serve([product.launch, "mcp"]) as server:
        client = Client(product, server)
        server.settle()
        for number in range(year.sessions - REAL_SESSIONS, year.sessions):
            for event in year.events(number):
                client.send(event, is_server_up=number % 3 > 0)
        megabytes = server.megabytes()
    errors = product.store.glob("logs/errors.log*")
    return {
        "Sessions": year.sessions,
        "Pages": product.status()["pages"],
        "Notes given in the year": year.notes_given,
        **{name: median(each) for name, each in sorted(client.samples.items()) if each[2:]},
        "Last prompts given notes": client.given_notes,
        "Server memory, MB": megabytes,
        "Worker memory, MB": client.worker_megabytes,
        "Processes left": len(children(os.getpid())),
        "Errors logged": sum(len(path.read_bytes().splitlines()) for path in errors),
        **disk(product),
    }


def disk(product: Product) -> Figures:
    folders = {name: product.store / name for name in ("transcripts", "cache", "logs", "run")}
    with closing(sqlite3.connect(product.store / "state.db")) as db:
        query = """
            SELECT 'state.db ' || tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name)
            GROUP BY tbl_name"""
        tables = dict(db.execute(query))
    sizes = {
        name: sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        for name, folder in {"wiki": product.box.notes, **folders}.items()
    }
    sizes["state.db"] = (product.store / "state.db").stat().st_size
    return {f"Disk: {name}, MB": size / 1e6 for name, size in (sizes | tables).items()}


def misses(tenth: Figures, whole: Figures) -> Iterator[str]:
    for figures in (tenth, whole):
        for name, aim in AIMS.items():
            if figures[name] > aim:
                yield f"{name} is {figures[name]:.1f} after {figures['Sessions']} sessions"
        if not figures["Last prompts given notes"]:
            yield "no prompt was given a note, and silence is quicker than an answer"
    content = sum(map(whole.__getitem__, CONTENT)) / sum(map(tenth.__getitem__, CONTENT))
    given = whole["Notes given in the year"] / max(1, tenth["Notes given in the year"])
    for name in (name for name in whole if name.startswith("Disk") or name in MEMORY):
        times = max(content, given) if name in BY_NOTES_GIVEN else content
        if whole[name] > SLACK * times * max(tenth[name], FLOOR_MB):
            yield f"{name} grew faster than its cause, which grew {times:.1f} times"
    # Most of a process is the embedding model, so a ratio alone would hide nearly any growth.
    stored = sum(whole[name] - tenth[name] for name in (*CONTENT, "Disk: cache, MB"))
    for name in (name for name in MEMORY if whole[name] - tenth[name] > stored):
        yield f"{name} grew by more than the {stored:.0f} MB of content and its indexes"


def shown(number: float) -> str:
    return f"{round(number, 1 if number >= 1 else 2):,g}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, absolute = parser.add_argument, driving.absolute
    add("work", type=absolute, help="a folder for the two years, which are made anew")
    add("--hf-home", type=absolute, required=True, help="an HF_HOME that `sb setup` has filled")
    add("--cache", type=absolute, help="where the launcher keeps its environment (WORK/cache)")
    add("--python", type=absolute, help="use this interpreter's packages instead, as SB_PYTHON")
    add("--sessions", type=int, default=2000, help="in the whole year")
    parser.set_defaults(checkout=driving.ROOT)
    options = parser.parse_args()
    if options.sessions < 10 * REAL_SESSIONS:
        parser.error(f"--sessions must be at least {10 * REAL_SESSIONS}")
    driving.isolate(options)

    sizes = (options.sessions // 10, options.sessions)
    products = [Product(options, options.work / f"year-{size}") for size in sizes]
    with ProcessPoolExecutor(len(sizes), get_context("fork")) as pool:
        lived = list(pool.map(live, products, sizes))
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    tenth, whole = (
        finish(product, year) | {"Living the year, seconds": seconds}
        for product, (year, seconds) in zip(products, lived, strict=True)
    )
    rows = [
        [name, shown(tenth[name]), shown(whole[name]), shown(AIMS[name]) if name in AIMS else ""]
        for name in whole
        if name in tenth and not (name.startswith("Disk: state.db ") and whole[name] < 0.1)
    ]
    driving.print_table(["", "A tenth", "The whole", "Aim"], rows)
    if missed := list(misses(tenth, whole)):
        sys.exit("\n".join(f"Missed: {line}." for line in missed))


if __name__ == "__main__":
    main()
