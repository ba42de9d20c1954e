"""Second Brain beside basic-memory and MemPalace, on the same notes: speed, memory and quality.

Run from the repository's root: python -m benchmarks.peers NOTES QUESTIONS WORK [options]

Install the peers yourself and name their executables. Each program has its own copy of the notes,
its telemetry off, and no network. basic-memory runs on keywords alone.

Indexes and first-index times are kept in WORK. Delete a peer's folder there to measure it anew.

Searches are timed in each program's default mode, for five results. Quality is by page, with one
right page a question, and a peer is scored in its default mode and in those that suit it better.
"""

import argparse
import json
import math
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from benchmarks import driving
from benchmarks.driving import Command, Product, Question, Result, Sandbox, Server, duration

OURS, BASIC_MEMORY, MEMPALACE = "Second Brain", "basic-memory", "MemPalace"
INDEX, VECTORS = "First index, searchable", "First index, all vectors"
CLI, LEXICAL = "CLI query", "CLI query, `--lexical`"
SEARCH, HOOK = "Warm MCP search", "Warm prompt hook"
# MemPalace returns passages, many of them from one page, so it is asked for more.
TIMED_RESULTS, SCORED_PAGES, SCORED_PASSAGES = 5, 10, 50
# basic-memory first wants every word of a query, so it does better when asked in keywords.
STOP_WORDS = frozenset(
    "a an and are as at be by can did do does don for from has have how i in is it its me my of on "
    "or s should so t that the there this to was we what when where which who why with would "
    "you".split()
)


class Indexing(NamedTuple):
    wall: float
    cpu: float
    cores: int


class Quality(NamedTuple):
    ndcg: float
    hit: float
    unanswered: int


class Figures(NamedTuple):
    indexing: dict[str, Indexing]
    seconds: dict[str, float]
    megabytes: float
    quality: dict[str, Quality]


class Trial:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.notes = driving.read_notes(options.notes)
        self.questions = driving.read_questions(options.questions)
        if missing := {question.page for question in self.questions} - self.notes.keys():
            sys.exit(f"The questions name pages that are not in the notes: {sorted(missing)}")

    def index(
        self, box: Sandbox, steps: dict[str, Command], prepare: Callable[[], object] = lambda: None
    ) -> dict[str, Indexing]:
        """The time from nothing to the end of each step, measured once and then read back."""
        kept = box.folder / "first-index.json"
        if not kept.exists():
            shutil.rmtree(box.folder, ignore_errors=True)
            for page, text in self.notes.items():
                driving.write(box.notes / page, text)
            prepare()
            wall, cpu, figures = 0.0, 0.0, {}
            for step, command in steps.items():
                result = box.run(command)
                wall, cpu = wall + result.seconds, cpu + result.cpu
                figures[step] = Indexing(wall, cpu, len(os.sched_getaffinity(0)))._asdict()
            driving.write(kept, json.dumps(figures))
        return {step: Indexing(**row) for step, row in json.loads(kept.read_bytes()).items()}

    def time_command(self, box: Sandbox, command: Command) -> float:
        """The first run fills the file cache, and is not counted."""
        asked = self.questions[: self.options.runs + 1]
        return median([box.run([*command, question.text]).seconds for question in asked][1:])

    def time_calls(self, server: Server, call: Callable[[str], Result]) -> float:
        for question in self.questions[: driving.WARM_UP_CALLS]:
            call(question.text)
        server.settle()
        return median(call(question.text).seconds for question in self.questions)

    def score(self, find: Callable[[str], list[str]]) -> Quality:
        found = [find(question.text) for question in self.questions]
        ranks = list(map(rank, self.questions, found))
        ndcg = mean(1 / math.log2(at + 1) if at <= 5 else 0 for at in ranks)
        return Quality(100 * ndcg, 100 * mean(at <= 3 for at in ranks), found.count([]))


def rank(question: Question, found: Sequence[str]) -> float:
    pages = list(dict.fromkeys(found))
    return pages.index(question.page) + 1 if question.page in pages else math.inf


def second_brain(trial: Trial, product: Product) -> Figures:
    box, sb = product.box, product.sb_path
    if trial.options.rebuild:
        shutil.rmtree(box.folder, ignore_errors=True)
    first = [sb, "query", "--lexical", trial.questions[0].text]
    indexing = trial.index(box, {INDEX: first, VECTORS: [sb, "reindex"]})

    def search(text: str, limit: int = TIMED_RESULTS) -> Result:
        return server.call("knowledge_search", query=text, limit=limit)

    def pages(text: str) -> list[str]:
        ids = re.findall(r"^\[([^\]\n]+)\] \(", search(text, SCORED_PAGES).text, re.MULTILINE)
        return [f"{page}.md" for page in ids]

    with product.checked():
        seconds = {
            CLI: trial.time_command(box, [sb, "query"]),
            LEXICAL: trial.time_command(box, [sb, "query", "--lexical"]),
        }
        with box.serve([product.launch, "mcp"]) as server:
            seconds[SEARCH] = trial.time_calls(server, search)
            seconds[HOOK] = trial.time_calls(server, partial(product.prompt, server))
            return Figures(indexing, seconds, server.megabytes(), {"default": trial.score(pages)})


def basic_memory(trial: Trial) -> Figures:
    program, box = trial.options.basic_memory, Sandbox(trial.options.work / "basic-memory", {})
    box = box.setting(
        BASIC_MEMORY_HOME=str(box.notes),
        BASIC_MEMORY_SEMANTIC_SEARCH_ENABLED="false",
        BASIC_MEMORY_NO_PROMOS="1",  # Also turns its analytics off.
        BASIC_MEMORY_AUTO_UPDATE="false",
        BASIC_MEMORY_LOGFIRE_ENABLED="false",
        FASTMCP_CHECK_FOR_UPDATES="off",
    )
    indexing = trial.index(box, {INDEX: [program, "reindex", "--search"]})

    def search(text: str, limit: int = TIMED_RESULTS, form: str = "text") -> Result:
        return server.call("search_notes", query=text, page_size=limit, output_format=form)

    def pages(text: str) -> list[str]:
        found = json.loads(search(text, SCORED_PAGES, "json").text)["results"]
        return [hit["file_path"] for hit in found]

    def by_keywords(joint: str, text: str) -> list[str]:
        words = re.findall(r"\w+", text.lower())
        return pages(joint.join(word for word in words if word not in STOP_WORDS))

    cli = [program, "tool", "search-notes", "--page-size", str(TIMED_RESULTS)]
    seconds = {CLI: trial.time_command(box, cli)}
    with box.serve([program, "mcp"]) as server:
        seconds[SEARCH] = trial.time_calls(server, search)
        megabytes = server.megabytes()
        quality = {
            "default": trial.score(pages),
            "stop words removed": trial.score(partial(by_keywords, " ")),
            "keywords joined by OR": trial.score(partial(by_keywords, " OR ")),
        }
    return Figures(indexing, seconds, megabytes, quality)


def mempalace(trial: Trial) -> Figures:
    program = trial.options.mempalace
    box = Sandbox(trial.options.work / "mempalace", {"ANONYMIZED_TELEMETRY": "False"})
    model = box.home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
    mine = [program, "init", box.notes, "--yes", "--no-llm", "--auto-mine"]
    indexing = trial.index(box, {INDEX: mine}, lambda: shutil.copytree(trial.options.minilm, model))
    indexing[VECTORS] = indexing[INDEX]

    def search(text: str, limit: int = TIMED_RESULTS, **more: str) -> Result:
        return server.call("mempalace_search", query=text, limit=limit, **more)

    def pages(text: str, **more: str) -> list[str]:
        found = json.loads(search(text, SCORED_PASSAGES, **more).text)["results"]
        return [Path(hit["source_path"]).relative_to(box.notes).as_posix() for hit in found]

    seconds = {CLI: trial.time_command(box, [program, "search"])}
    with box.serve([program.with_name("mempalace-mcp")]) as server:
        seconds[SEARCH] = trial.time_calls(server, search)
        megabytes = server.megabytes()
        union = partial(pages, candidate_strategy="union")
        quality = {"default": trial.score(pages), "union with BM25": trial.score(union)}
    return Figures(indexing, seconds, megabytes, quality)


def print_figures(figures: dict[str, Figures]) -> None:
    def indexing(taken: Indexing | None) -> str:
        if not taken:
            return ""
        cores = f"{taken.cores} core{'s' * (taken.cores > 1)}"
        return f"{taken.wall:.1f} s ({taken.cpu:.1f} s of CPU, {cores})"

    columns = figures.values()
    rows = [[step, *(indexing(c.indexing.get(step)) for c in columns)] for step in (INDEX, VECTORS)]
    rows += [
        [name, *(duration(c.seconds[name]) if name in c.seconds else "" for c in columns)]
        for name in (CLI, LEXICAL, SEARCH, HOOK)
    ]
    rows.append(["Server memory, resident", *(f"{c.megabytes:.0f} MB" for c in columns)])
    driving.print_table(["", *figures], rows)
    scores = [
        [f"{name}, {way}", f"{score.ndcg:.1f}", f"{score.hit:.1f}", str(score.unanswered)]
        for name, column in figures.items()
        for way, score in column.quality.items()
    ]
    driving.print_table(["MCP search", "NDCG@5", "Hit@3", "Questions with no result"], scores)


def print_ratios(ours: Figures, peers: dict[str, Figures]) -> None:
    cli = min(peer.seconds[CLI] for peer in peers.values())
    wall = min(peer.indexing[INDEX].wall for peer in peers.values())
    cpu = min(peer.indexing[INDEX].cpu for peer in peers.values())
    ratios = [
        ("`sb query`, against the fastest CLI", cli / ours.seconds[CLI], 4),
        ("`sb query --lexical`, against the same", cli / ours.seconds[LEXICAL], 15),
        ("Searchable, against the first peer to be", wall / ours.indexing[INDEX].wall, 50),
        ("The same in CPU time", cpu / ours.indexing[INDEX].cpu, 50),
    ]
    if BASIC_MEMORY in peers:
        warm = peers[BASIC_MEMORY].seconds[SEARCH] / ours.seconds[HOOK]
        ratios.append(("Warm prompt hook, against basic-memory's search", warm, 3))
    rows = [
        [name, f"{ratio:.1f}", str(target), "met" if ratio >= target else "missed"]
        for name, ratio, target in ratios
    ]
    driving.print_table(["", "Times faster", "Target", ""], rows)


def main() -> None:
    parser = driving.parser(__doc__)
    add, path = parser.add_argument, driving.absolute
    add("--basic-memory", type=path, help="its executable; without it, that peer is left out")
    add("--mempalace", type=path, help="likewise; mempalace-mcp must be beside it")
    add("--minilm", type=path, help="all-MiniLM-L6-v2's model.onnx and tokenizer, for MemPalace")
    add("--runs", type=int, default=5, help="how often each command is timed")
    add("--rebuild", action="store_true", help="measure Second Brain's first index again")
    options = parser.parse_args()
    if options.mempalace and not options.minilm:
        parser.error("--mempalace needs --minilm")
    driving.isolate(options)

    trial, product = Trial(options), Product(options, options.work / "second-brain")
    ours, peers = second_brain(trial, product), {}
    if options.basic_memory:
        peers[BASIC_MEMORY] = basic_memory(trial)
    if options.mempalace:
        peers[MEMPALACE] = mempalace(trial)
    chunks = product.status()["passages"]
    print(f"{len(trial.notes):,} notes, {chunks:,} chunks, {len(trial.questions)} questions.\n")
    print_figures({OURS: ours, **peers})
    if peers:
        print_ratios(ours, peers)


if __name__ == "__main__":
    main()
