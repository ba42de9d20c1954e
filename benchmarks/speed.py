"""How fast Second Brain's hooks, commands and server are, by the size of the wiki.

Run from the repository's root: python -m benchmarks.speed NOTES QUESTIONS WORK [options]

A wiki starts with real notes, first those that the questions are about. When they run out, their
sections are shuffled into new pages with a few words replaced, which keeps term frequencies real.
Embedding 100,000 chunks would take half an hour, so past --distinct chunks whole pages repeat in
subfolders. The index stores a vector by the hash of its title, heading and text, so a repeat needs
no new one, yet is searched like any other chunk. The vocabulary stops growing at that point.

Wikis are kept in WORK. Delete a size's folder there to build it anew.
"""

import ctypes
import itertools
import json
import os
import random
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from statistics import median, quantiles
from typing import NamedTuple

from benchmarks import driving
from benchmarks.driving import Product, Question, Result, duration

PR_SET_CHILD_SUBREAPER = 36
REPLACED_WORDS = 0.03
WORD = re.compile(r"\b[a-z]{4,}\b")
PASTE_BYTES, PASTE_RUNS = 5_000_000, 5
NOTES_TAG = "<second-brain-notes>"
PINS = (
    "Use pnpm, never npm.",
    "Run the linter before every commit.",
    "Migrations must be reversible.",
    "The staging database is shared, so never reset it.",
    "Keep commit subjects under 60 characters.",
)
EVENTS: dict[str, dict[str, object]] = {
    "PreToolUse": {
        "tool_name": "Bash",
        "tool_input": {"command": "git status --short && pytest -q tests | tail -5"},
        "tool_use_id": "toolu_0123456789abcdef01234567",
    },
    "PreToolUse, parsed": {
        "tool_name": "Bash",
        "tool_input": {"command": "rm -f build.log && pytest -q tests > build.log"},
        "tool_use_id": "toolu_0123456789abcdef01234567",
    },
    "SessionStart": {"source": "startup"},
    "Stop": {"stop_hook_active": False, "last_assistant_message": "The tests pass."},
    "UserPromptSubmit": {},
}

Page = tuple[str, str]


class Figures(NamedTuple):
    cells: dict[str, str]
    warm_hook: float


def varied_pages(notes: dict[str, str], questions: Sequence[Question]) -> Iterator[Page]:
    """Endless, and the same on every run."""
    chance, names = random.Random(0), list(notes)
    chance.shuffle(names)
    for name in dict.fromkeys([*(question.page for question in questions), *names]):
        yield name, notes[name]
    by_page = [re.split(r"\n(?=##+ )", text)[1:] for text in notes.values()]
    sections = [section for page in by_page for section in page] or list(notes.values())
    words = WORD.findall(" ".join(notes.values()))

    def vary(word: re.Match[str]) -> str:
        return chance.choice(words) if chance.random() < REPLACED_WORDS else word[0]

    for number in itertools.count():
        title = " ".join(chance.choices(words, k=4)).capitalize()
        body = "\n".join(chance.choices(sections, k=max(1, len(chance.choice(by_page)))))
        yield f"varied/{number // 100}/{number}.md", f"# {title}\n\n{WORD.sub(vary, body)}\n"


def repeated_pages(pages: Sequence[Page]) -> Iterator[Page]:
    # The file's name is kept, because it is the title of a page that has no other.
    return ((f"copy-{n}/{name}", text) for n in itertools.count(1) for name, text in pages)


def grow(product: Product, pages: Iterator[Page], chunks: int) -> list[Page]:
    """Add pages until the product counts that many chunks. Returns those that were added."""
    added: list[Page] = []
    while (status := product.status())["passages"] < chunks:
        lacking = (chunks - status["passages"]) * status["pages"] / max(status["passages"], 1)
        for name, text in itertools.islice(pages, int(lacking / 2) + 1):
            driving.write(product.box.notes / name, text)
            added.append((name, text))
    return added


def build(product: Product, pages: Iterator[Page], chunks: int, distinct: int) -> None:
    box = product.box
    if (box.folder / "built").exists():
        return
    shutil.rmtree(box.folder, ignore_errors=True)
    author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    box.run(["git", "init", "--quiet"])
    box.run(["git", *author, "commit", "--quiet", "--allow-empty", "--message", "Start"])
    for pin in PINS:
        product.sb("pin", pin)
    originals = grow(product, pages, min(chunks, distinct))
    grow(product, repeated_pages(originals), chunks)
    (box.folder / "built").touch()


def with_paste(question: str) -> str:
    lines = (
        f"12:{n // 60 % 60:02}:{n % 60:02} INFO worker-{n % 7} GET /orders/{n * 7919} took {n % 97}"
        for n in range(PASTE_BYTES // 40)
    )
    return f"{question}\n\n" + "\n".join(lines)[:PASTE_BYTES]


def cold_hook(product: Product, case: str, prompt: str) -> Result:
    """One event of a new session. Returns once the worker that it may have started has left."""
    box, session = product.box.setting(SB_WORKER="on"), str(uuid.uuid4())
    event = case.partition(",")[0]
    transcript = box.folder / "transcripts" / f"{session}.jsonl"
    turn = {"type": "user", "uuid": session, "message": {"role": "user", "content": "Run tests"}}
    driving.write(transcript, json.dumps(turn) + "\n")
    payload = {
        "hook_event_name": event,
        "session_id": session,
        "prompt_id": str(uuid.uuid4()),
        "transcript_path": str(transcript),
        "cwd": str(box.project),
        **EVENTS[case],
        **({"prompt": prompt} if event == "UserPromptSubmit" else {}),
    }
    box = box.setting(CLAUDE_PROJECT_DIR=str(box.project))
    result = box.run([product.launch, "hook", event], json.dumps(payload).encode())
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return result


def answered(results: Sequence[Result]) -> str:
    """Silence costs less than an answer, so a timing is read beside this share."""
    return f"{sum(NOTES_TAG in result.text for result in results)} of {len(results)}"


def measure_cold(product: Product, prompts: Sequence[str], pastes: Sequence[str]) -> dict[str, str]:
    cases = {
        **{f"Cold {event}": (partial(cold_hook, product, event), prompts) for event in EVENTS},
        "Cold UserPromptSubmit, 5 MB": (partial(cold_hook, product, "UserPromptSubmit"), pastes),
        "`sb query`": (partial(product.sb, "query"), prompts),
        "`sb query --lexical`": (partial(product.sb, "query", "--lexical"), prompts),
    }
    bare = partial(product.box.run, [product.python, "-I", "-S", "-c", "pass"])
    cells, starts = {}, []
    for name, (run, texts) in cases.items():
        run(texts[0])
        # Taking turns, so that a machine that slows down slows both.
        bares, results = zip(*((bare(), run(text)) for text in texts), strict=True)
        starts.append(median(result.seconds for result in bares))
        seconds = median(result.seconds for result in results)
        cells[name] = f"{duration(seconds)} ({seconds / starts[-1]:.1f} starts)"
        if "Prompt" in name:
            cells[f"{name}: given notes"] = answered(results)
    return {"Bare start, `python -I -S -c pass`": duration(median(starts)), **cells}


def measure_warm(product: Product, prompts: Sequence[str], pastes: Sequence[str]) -> Figures:
    with product.box.serve([product.launch, "mcp"]) as server:
        for prompt in prompts[: driving.WARM_UP_CALLS]:
            product.prompt(server, prompt)
        server.settle()
        short = [product.prompt(server, prompt) for prompt in prompts]
        megabytes = server.megabytes()
        long = [product.prompt(server, prompt) for prompt in pastes]
        seconds = [result.seconds for result in short]
        cells = {
            "Warm prompt hook, median": duration(median(seconds)),
            "Warm prompt hook, p95": duration(quantiles(seconds, n=20, method="inclusive")[-1]),
            "Warm prompt hook: given notes": answered(short),
            "Warm prompt hook, 5 MB": duration(median(result.seconds for result in long)),
            "Warm prompt hook, 5 MB: given notes": answered(long),
            "Server memory, resident": f"{megabytes:.0f} MB",
            "The same after the 5 MB prompts": f"{server.megabytes():.0f} MB",
        }
    return Figures(cells, median(seconds))


def main() -> None:
    parser = driving.parser(__doc__)
    add = parser.add_argument
    add("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000], help="in chunks")
    add("--distinct", type=int, default=10_000, help="the chunks after which pages repeat")
    add("--runs", type=int, default=21, help="how often each process is timed")
    options = parser.parse_args()
    driving.isolate(options)
    # Orphans become our children, so that a detached worker can be waited for.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    notes, questions = driving.read_notes(options.notes), driving.read_questions(options.questions)
    prompts = [question.text for question in questions]
    pastes = [with_paste(prompt) for prompt in prompts[:PASTE_RUNS]]
    cold_prompts = list(itertools.islice(itertools.cycle(prompts), options.runs))
    columns, warm_hooks = {}, []
    for size in options.sizes:
        product = Product(options, options.work / str(size))
        build(product, varied_pages(notes, questions), size, options.distinct)
        with product.checked() as chunks:
            cold = measure_cold(product, cold_prompts, pastes)
            warm = measure_warm(product, prompts, pastes)
        warm_hooks.append(warm.warm_hook)
        growth = f"{warm_hooks[-1] / warm_hooks[-2]:.1f} times" if warm_hooks[1:] else ""
        columns[f"{chunks:,} chunks"] = {
            "Pages": f"{product.status()['pages']:,}",
            **cold,
            **warm.cells,
            "Warm prompt hook, against the size before": growth,
        }
    names = next(iter(columns.values()))
    rows = [[name, *(column[name] for column in columns.values())] for name in names]
    driving.print_table(["", *columns], rows)


if __name__ == "__main__":
    main()
