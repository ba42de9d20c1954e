"""Second Brain beside basic-memory and MemPalace, on the same notes: speed, memory and quality.

Run from the repository's root: python -m benchmarks.peers NOTES QUESTIONS WORK [options]

Install the peers yourself and name their executables. Each program has its own copy of the notes,
its telemetry off, and no network. basic-memory runs on keywords alone.

Indexes and first-index times are kept in WORK. Delete a peer's folder there to measure it anew.

Searches are timed in each program's default mode, for five results. The programs take turns at
each question, so a machine that speeds up or slows down does so for all of them. Commands are timed
while no server runs. Quality is by page, with one right page a question, and a peer is scored in
its default mode and in those that suit it better.
"""

import argparse
import json
import math
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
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
WARM_UP = "How do I get started?"
# MemPalace returns passages, many of them from one page, so it is asked for more.
TIMED_RESULTS, SCORED_PAGES, SCORED_PASSAGES = 5, 10, 50
# onnxruntime's threads spin for a moment after a call, and would slow the next program's turn.
PAUSE_SECONDS = 0.05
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


class Program(NamedTuple):
    """A program with its index built. The keys of `commands` and `calls` name the table's rows."""

    box: Sandbox
    version: str
    indexing: dict[str, Indexing]
    commands: dict[str, Command]
    server: Command
    calls: dict[str, Callable[[Server, str], Result]]
    finders: dict[str, Callable[[Server, str], list[str]]]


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

    def time_commands(self, programs: dict[str, Program]) -> dict[tuple[str, str], float]:
        def run(box: Sandbox, command: Command, text: str) -> Result:
            return box.run([*command, text])

        askers = {
            (name, row): partial(run, program.box, command)
            for name, program in programs.items()
            for row, command in program.commands.items()
        }
        for ask in askers.values():
            ask(WARM_UP)  # Fills the file cache.
        return self.take_turns(askers, self.options.runs)

    def time_calls(
        self, programs: dict[str, Program], servers: dict[str, Server]
    ) -> dict[tuple[str, str], float]:
        askers = {
            (name, row): partial(call, servers[name])
            for name, program in programs.items()
            for row, call in program.calls.items()
        }
        for ask in [*askers.values()] * driving.WARM_UP_CALLS:
            ask(WARM_UP)
        for server in servers.values():
            server.settle()
        return self.take_turns(askers, len(self.questions))

    def take_turns(
        self, askers: dict[tuple[str, str], Callable[[str], Result]], rounds: int
    ) -> dict[tuple[str, str], float]:
        taken: dict[tuple[str, str], list[float]] = {key: [] for key in askers}
        for number, (name, row) in driving.turns(list(askers), rounds):
            # Our server keeps its last few queries' vectors, so the hook is asked another question.
            ahead = len(self.questions) // 2 if row == HOOK else 0
            question = self.questions[(number + ahead) % len(self.questions)]
            time.sleep(PAUSE_SECONDS)
            taken[name, row].append(askers[name, row](question.text).seconds)
        return {key: median(seconds) for key, seconds in taken.items()}

    def measure(self, programs: dict[str, Program]) -> dict[str, Figures]:
        seconds, figures = self.time_commands(programs), {}
        with ExitStack() as stack:
            servers = {
                name: stack.enter_context(program.box.serve(program.server))
                for name, program in programs.items()
            }
            seconds |= self.time_calls(programs, servers)
            for name, program in programs.items():
                rows = {row: taken for (whose, row), taken in seconds.items() if whose == name}
                megabytes = servers[name].megabytes()
                quality = {
                    way: self.score(partial(find, servers[name]))
                    for way, find in program.finders.items()
                }
                figures[name] = Figures(program.indexing, rows, megabytes, quality)
        return figures

    def score(self, find: Callable[[str], list[str]]) -> Quality:
        found = [find(question.text) for question in self.questions]
        ranks = list(map(rank, self.questions, found))
        ndcg = mean(1 / math.log2(at + 1) if at <= 5 else 0 for at in ranks)
        return Quality(100 * ndcg, 100 * mean(at <= 3 for at in ranks), found.count([]))


def rank(question: Question, found: Sequence[str]) -> float:
    pages = list(dict.fromkeys(found))
    return pages.index(question.page) + 1 if question.page in pages else math.inf


def version(box: Sandbox, program: Path) -> str:
    return box.run([program, "--version"]).text.split()[-1]


def second_brain(trial: Trial, product: Product) -> Program:
    box, sb = product.box, product.sb_path
    if trial.options.rebuild:
        shutil.rmtree(box.folder, ignore_errors=True)
    first = [sb, "query", "--lexical", trial.questions[0].text]
    indexing = trial.index(box, {INDEX: first, VECTORS: [sb, "reindex"]})

    def search(server: Server, text: str, limit: int = TIMED_RESULTS) -> Result:
        return server.call("knowledge_search", query=text, limit=limit)

    def pages(server: Server, text: str) -> list[str]:
        found = search(server, text, SCORED_PAGES).text
        return [f"{page}.md" for page in re.findall(r"^\[([^\]\n]+)\] \(", found, re.MULTILINE)]

    return Program(
        box,
        version(box, sb),
        indexing,
        commands={CLI: [sb, "query"], LEXICAL: [sb, "query", "--lexical"]},
        server=[product.launch, "mcp"],
        calls={SEARCH: search, HOOK: product.prompt},
        finders={"default": pages},
    )


def basic_memory(trial: Trial) -> Program:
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

    def search(server: Server, text: str, limit: int = TIMED_RESULTS, form: str = "text") -> Result:
        return server.call("search_notes", query=text, page_size=limit, output_format=form)

    def pages(server: Server, text: str) -> list[str]:
        found = json.loads(search(server, text, SCORED_PAGES, "json").text)["results"]
        return [hit["file_path"] for hit in found]

    def by_keywords(joint: str, server: Server, text: str) -> list[str]:
        words = re.findall(r"\w+", text.lower())
        return pages(server, joint.join(word for word in words if word not in STOP_WORDS))

    return Program(
        box,
        version(box, program),
        indexing,
        commands={CLI: [program, "tool", "search-notes", "--page-size", str(TIMED_RESULTS)]},
        server=[program, "mcp"],
        calls={SEARCH: search},
        finders={
            "default": pages,
            "stop words removed": partial(by_keywords, " "),
            "keywords joined by OR": partial(by_keywords, " OR "),
        },
    )


def mempalace(trial: Trial) -> Program:
    program = trial.options.mempalace
    box = Sandbox(trial.options.work / "mempalace", {"ANONYMIZED_TELEMETRY": "False"})
    mine = [program, "init", box.notes, "--yes", "--no-llm", "--auto-mine"]
    give_model = partial(driving.give_chroma, box.home, trial.options.minilm)
    indexing = trial.index(box, {INDEX: mine}, give_model)
    indexing[VECTORS] = indexing[INDEX]

    def search(server: Server, text: str, limit: int = TIMED_RESULTS, **more: str) -> Result:
        return server.call("mempalace_search", query=text, limit=limit, **more)

    def pages(server: Server, text: str, **more: str) -> list[str]:
        found = json.loads(search(server, text, SCORED_PASSAGES, **more).text)["results"]
        return [Path(hit["source_path"]).relative_to(box.notes).as_posix() for hit in found]

    return Program(
        box,
        version(box, program),
        indexing,
        commands={CLI: [program, "search"]},
        server=[program.with_name("mempalace-mcp")],
        calls={SEARCH: search},
        finders={"default": pages, "union with BM25": partial(pages, candidate_strategy="union")},
    )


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
        ("`sb query --lexical`, against the fastest command", cli / ours.seconds[LEXICAL], 15),
        ("Searchable, against the first peer to be", wall / ours.indexing[INDEX].wall, 50),
        ("The same in CPU time", cpu / ours.indexing[INDEX].cpu, 50),
    ]
    if MEMPALACE in peers:
        cold = peers[MEMPALACE].seconds[CLI] / ours.seconds[CLI]
        ratios.append(("`sb query` with vectors, against MemPalace's command", cold, 8))
    if BASIC_MEMORY in peers:
        warm = peers[BASIC_MEMORY].seconds[SEARCH]
        ratios += [
            ("Warm MCP search, against basic-memory's", warm / ours.seconds[SEARCH], 6),
            ("Warm prompt hook, against the same", warm / ours.seconds[HOOK], 3),
        ]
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
    add("--runs", type=int, default=9, help="how often each command is timed")
    add("--rebuild", action="store_true", help="measure Second Brain's first index again")
    options = parser.parse_args()
    if options.mempalace and not options.minilm:
        parser.error("--mempalace needs --minilm")
    driving.isolate(options)

    trial, product = Trial(options), Product(options, options.work / "second-brain")
    programs = {OURS: second_brain(trial, product)}
    if options.basic_memory:
        programs[BASIC_MEMORY] = basic_memory(trial)
    if options.mempalace:
        programs[MEMPALACE] = mempalace(trial)
    with product.checked() as chunks:
        figures = trial.measure(programs)
    print(", ".join(f"{name} {program.version}" for name, program in programs.items()) + ".")
    print(f"{len(trial.notes):,} notes, {chunks:,} chunks, {len(trial.questions)} questions.\n")
    print_figures(figures)
    ours = figures.pop(OURS)
    if figures:
        print_ratios(ours, figures)


if __name__ == "__main__":
    main()
