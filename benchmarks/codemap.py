"""The code map beside codegraph: whole commands, memory and disk, and the size of its answers.

Run from the repository's root:

    python -m benchmarks.codemap speed SOURCE WORK --codegraph EXECUTABLE --edit FILE
        --symbol NAME --task TEXT
    python -m benchmarks.codemap growth SOURCE WORK
    python -m benchmarks.codemap tokens SOURCE WORK

Install the peer yourself. Each program has its own copy of SOURCE, its telemetry off, and no
network. `growth` indexes 1, 3 and 10 copies of SOURCE. `tokens` compares answers with what grep
prints, and with the file itself, at four bytes a token.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from statistics import median

from benchmarks import driving
from benchmarks.driving import Command, Sandbox, duration
from second_brain.code import queries, render
from second_brain.code.map import symbols
from second_brain.code.map.codemap import CodeMap
from second_brain.code.map.sources import is_test
from second_brain.settings import Settings

SB = [sys.executable, "-I", driving.ROOT / "second_brain" / "__main__.py", "code"]
QUIET = {"DO_NOT_TRACK": "1", "CODEGRAPH_TELEMETRY": "0", "CODEGRAPH_NO_UPDATE_CHECK": "1"}
SETTLE_SECONDS = 3


def sandbox(folder: Path, source: Path, copies: int = 1) -> Sandbox:
    shutil.rmtree(folder, ignore_errors=True)
    node = Path(shutil.which("node") or "/usr/bin/node").parent
    box = Sandbox(folder, QUIET | {"PATH": f"{node}:/usr/bin:/bin", "CODEGRAPH_NO_DAEMON": "1"})
    for copy in range(copies):
        into = box.project / f"copy{copy}" if copies > 1 else box.project
        shutil.copytree(source, into, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    time.sleep(SETTLE_SECONDS)
    return box


def resident(pid: int) -> int:
    """Bytes, of a process and all below it."""
    try:
        own = int(Path(f"/proc/{pid}/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGESIZE")
        lists = [path.read_bytes() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    return own + sum(resident(int(child)) for each in lists for child in each.split())


def cold(box: Sandbox, command: Command, store: Path) -> dict[str, float]:
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            peak[0] = max(peak[0], resident(os.getpid()) - idle)

    idle, watcher = resident(os.getpid()), threading.Thread(target=watch)
    watcher.start()
    result = box.run(command)
    done.set()
    watcher.join()
    disk = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    return {
        "seconds": result.seconds,
        "cpu": result.cpu,
        "memory": peak[0] / 1e6,
        "disk": disk / 1e6,
    }


def speed(given: argparse.Namespace) -> None:
    ours, theirs = (sandbox(given.work / name, given.source) for name in ("ours", "peer"))
    peer = [given.codegraph]
    firsts = [
        cold(ours, [*SB, "index"], ours.home / ".second-brain" / "cache"),
        cold(theirs, [*peer, "init"], theirs.project / ".codegraph"),
    ]
    a, b = (first["seconds"] for first in firsts)
    rows = [["Cold index", duration(a), duration(b), f"{b / a:.1f}"]]
    for key, unit in (("cpu", "s"), ("memory", "MB"), ("disk", "MB")):
        rows.append([f"  its {key}", *(f"{first[key]:.0f} {unit}" for first in firsts), ""])
    steps = {
        "Nothing changed": (["index"], ["sync"]),
        "One file changed": (["index"], ["sync"]),
        "Callers": (["callers", given.symbol],) * 2,
        "Pack": (["pack", given.task], ["context", given.task]),
    }
    for name, (our_step, their_step) in steps.items():
        times: list[list[float]] = [[], []]
        for run in range(given.runs):
            for each, box, command in zip(
                times, (ours, theirs), (SB + our_step, peer + their_step), strict=True
            ):
                if name == "One file changed":
                    with (box.project / given.edit).open("a", encoding="utf-8") as file:
                        file.write(f"\n\ndef added_{run}():\n    return {run}\n")
                each.append(box.run(command).seconds)
        a, b = map(median, times)
        rows.append([name, duration(a), duration(b), f"{b / a:.1f}"])
    driving.print_table(["", "Second Brain", "codegraph", "Times faster"], rows)


def growth(given: argparse.Namespace) -> None:
    rows = []
    for copies in (1, 3, 10):
        box = sandbox(given.work / "growth", given.source, copies)
        first = cold(box, [*SB, "index"], box.home / ".second-brain" / "cache")
        size = box.run([*SB, "status"]).text.splitlines()[0].rpartition(", ")[2]
        megabytes = (f"{first[key]:.0f} MB" for key in ("memory", "disk"))
        rows.append([size, duration(first["seconds"]), duration(first["cpu"]), *megabytes])
    driving.print_table(["Size", "Cold index", "CPU", "Memory", "Disk"], rows)


def tokens(given: argparse.Namespace) -> None:
    code = CodeMap(
        Settings({**os.environ, "SB_HOME": str(given.work / "tokens")}), given.source, 30
    )
    code.update()
    defined = symbols.distinct(symbols.select(code, "kind IN ('function', 'method')"))
    used = symbols.use_counts(code, [each.key for each in defined])
    called = [s for s in defined if s.key in used and not is_test(s.path) and s.name[:2] != "__"]
    long = [
        file.path for file in code.files.values() if file.lines >= 100 and not is_test(file.path)
    ]
    chance, sizes = random.Random(0), {"Who calls X": [], "What is in this file": []}
    for each in chance.sample(called, min(100, len(called))):
        grep = ["grep", "-rnw", f"--include=*{Path(each.path).suffix}", "--", each.name, "."]
        theirs = subprocess.run(grep, cwd=given.source, capture_output=True).stdout
        ours = render.callers(queries.callers(code, each.id), 20)
        sizes["Who calls X"].append((len(ours.encode()), len(theirs)))
    for path in chance.sample(long, min(100, len(long))):
        ours = render.outline(queries.outline(code, path))
        sizes["What is in this file"].append(
            (len(ours.encode()), (given.source / path).stat().st_size)
        )
    rows = [
        [
            name,
            str(len(pairs)),
            *(
                f"{median(s) / 4:,.0f} / {sum(s) / len(s) / 4:,.0f}"
                for s in zip(*pairs, strict=True)
            ),
        ]
        for name, pairs in sizes.items()
    ]
    driving.print_table(["Tokens, median / mean", "n", "The map", "grep, or the file"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, modes = parser.add_argument, {each.__name__: each for each in (speed, growth, tokens)}
    add("benchmark", choices=modes)
    add("source", type=driving.absolute)
    add("work", type=driving.absolute)
    add("--codegraph", type=driving.absolute)
    add("--edit", default="django/db/models/query.py", help="a Python file to add a function to")
    add("--symbol", default="get_object_or_404")
    add("--task", default="Fix QuerySet.bulk_create ignoring conflicts on SQLite")
    add("--runs", type=int, default=7)
    given = parser.parse_args()
    if given.benchmark == "speed" and not given.codegraph:
        parser.error("speed needs --codegraph")
    if driving.ISOLATED not in os.environ:
        driving.restart_isolated()
    modes[given.benchmark](given)


if __name__ == "__main__":
    main()
