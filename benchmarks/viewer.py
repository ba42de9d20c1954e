"""How long each view of `sb ui` takes on a large wiki, from request to last byte.

Run from the repository's root: python -m benchmarks.viewer WORK [--pages 10000]

The wiki is generated, the same on every run: pages of about 200 words in 20 folders, dated over
three years, with three links each, most often to pages that have many. The project is a clone of
this repository. Search is by keyword; benchmarks.speed measures what vectors add.
"""

import argparse
import http.client
import itertools
import random
import signal
import sys
import time
from contextlib import closing
from datetime import date, timedelta
from statistics import median
from urllib.parse import urlsplit

from benchmarks import driving
from benchmarks.driving import ROOT, Sandbox, duration

SB = [sys.executable, "-I", ROOT / "second_brain" / "__main__.py"]
RUNS, FOLDERS, LINKS, DAYS = 7, 20, 3, 1095
KINDS = ("note", "decision", "lesson", "failure")
SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]


def generate(box: Sandbox, size: int) -> None:
    chance = random.Random(0)
    words = ["".join(chance.choices(SYLLABLES, k=3)) for _ in range(20_000)]
    words[50] = "pelican"
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    targets = [0]
    for number in range(size):
        linked = chance.choices(targets, k=LINKS)
        targets += [number, *linked]
        title = " ".join(chance.choices(words, k=3)).capitalize()
        day = date.today() - timedelta(DAYS * (size - number) // size)
        text = f"---\ntitle: {title}\nkind: {chance.choice(KINDS)}\nvalid_from: {day}\n---\n"
        for other in linked:
            text += f"\n{' '.join(chance.choices(words, cum_weights=weights, k=65))} [[p{other}]]\n"
        driving.write(box.notes / f"f{number % FOLDERS}" / f"p{number}.md", text)


def get(host: str, path: str, cookie: str = "") -> tuple[http.client.HTTPResponse, int, float]:
    with closing(http.client.HTTPConnection(host)) as connection:
        began = time.perf_counter()
        connection.request("GET", path, headers={"Cookie": cookie})
        response = connection.getresponse()
        size, seconds = len(response.read()), time.perf_counter() - began
    if response.status >= 400:
        sys.exit(f"{path} answered {response.status}, so the timings are void.")
    return response, size, seconds


def measure(address: str, size: int) -> list[list[str]]:
    parts, last = urlsplit(address), f"f{(size - 1) % FOLDERS}/p{size - 1}"
    entry = get(parts.netloc, f"/?{parts.query}")[0].headers
    folder, cookie = entry["location"], entry["set-cookie"].partition(";")[0]
    then = date.today() - timedelta(DAYS // 2)
    views = {
        "The list of pages": "",
        "Search": "?q=pelican",
        "A page": f"page?id={last}",
        "The most linked page": "page?id=f0/p0",
        "The graph": "graph",
        "A step of its slider": f"graph?day={then}&clock=recorded&live",
        "The graph around a page": f"graph?around={last}",
        "The code map": "code",
    }
    rows = []
    for name, view in views.items():
        first, *later = (get(parts.netloc, folder + view, cookie) for _ in range(1 + RUNS))
        again = median(seconds for *_, seconds in later)
        rows.append([name, duration(first[2]), duration(again), f"{first[1] / 1000:.0f} kB"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=driving.absolute, help="a folder that later runs reuse")
    parser.add_argument("--pages", type=int, default=10_000)
    options = parser.parse_args()
    box = Sandbox(options.work / str(options.pages), {"SB_VECTORS": "off", "SB_LLM": "off"})
    box = box.setting(SB_WORKER="off", SB_KNOWLEDGE_DIR=str(box.notes))
    if not box.notes.exists():
        generate(box, options.pages)
        box.run(["git", "clone", "-q", ROOT, "."])
    box.run([*SB, "query", "pelican"])
    box.run([*SB, "code", "index"])
    began = time.perf_counter()
    with box.start([*SB, "ui", "--no-open"]) as process:
        try:
            assert process.stdout
            address = process.stdout.readline().decode().split()[-1]
            rows = [["Starting", duration(time.perf_counter() - began), "", ""]]
            rows += measure(address, options.pages)
        finally:
            process.send_signal(signal.SIGINT)
    driving.print_table([f"{options.pages:,} pages", "First", f"Median of {RUNS}", "Size"], rows)


if __name__ == "__main__":
    main()
