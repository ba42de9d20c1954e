"""The quality of ranking and of the gate, through the product's own functions.

Run from the repository's root:

    python -m benchmarks.retrieval pages WIKI QUESTIONS.csv [--repository REPO ...]
    python -m benchmarks.retrieval small
    python -m benchmarks.retrieval conversations LOCOMO.json

Indexes are kept in --work, so a second run embeds nothing. The model comes from HF_HOME.
"""

import argparse
import csv
import json
import math
import os
import re
import statistics
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rank_bm25 import BM25Okapi

from second_brain import git
from second_brain.context import recall, selection
from second_brain.memory import Memory
from second_brain.notes import find, write
from second_brain.settings import Settings
from second_brain.sharing import transcripts
from second_brain.text import digest

DATA = Path(__file__).parent / "data"
MODES = {"with vectors": False, "keywords only": True}
PASTE = "\n".join(
    f"2026-03-02 10:{n % 60:02}:07 INFO worker-{n % 7} poll ok in {n} ms" for n in range(250)
)


def open_memory(work: Path, wiki: Path | None = None) -> Memory:
    passed = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SB_"))}
    places = {
        "SB_HOME": work / "home",
        "SB_KNOWLEDGE_DIR": wiki or work / "wiki",
        "CLAUDE_CONFIG_DIR": work,
    }
    (work / "project").mkdir(parents=True, exist_ok=True)
    environ = passed | {name: str(path.resolve()) for name, path in places.items()}
    memory = Memory(Settings(environ | {"SB_WORKER": "off"}), work / "project")
    if not memory.encoder():
        raise SystemExit("The embedding model is missing; run `sb setup`, or set HF_HOME.")
    return memory


def index_all(memory: Memory) -> None:
    memory.scan()
    memory.embed_all(lambda done, total: None, memory.indexes)


def injected(memory: Memory, prompt: str, lexical: bool) -> list[str]:
    choices = selection.choose(
        memory, prompt, "", frozenset(), None if lexical else memory.encoder()
    )
    return [choice.hit.passage.id for choice in choices if choice.given_as]


def figure(name: str, values: Sequence[float]) -> None:
    """A mean in percent, with its n and standard error."""
    error = statistics.pstdev(values) / math.sqrt(len(values))
    print(
        f"  {name:<44} {100 * statistics.fmean(values):5.1f} ± {100 * error:.1f}  n={len(values)}"
    )


def ndcg(ranked: Sequence[str], right: set[str]) -> float:
    gains = [1 / math.log2(place + 2) for place in range(5)]
    earned = sum(gain for gain, page in zip(gains, ranked, strict=False) if page in right)
    return earned / sum(gains[: len(right)])


def off_topic(repositories: Sequence[Path]) -> dict[str, list[str]]:
    sets = {"short prompts": (DATA / "off-topic.txt").read_text(encoding="utf-8").splitlines()}
    for repository in repositories:
        subjects = git.ask(repository, "log", "--no-merges", "--format=%s", "-n", "500")
        sets[f"{repository.name}'s commit subjects"] = list(dict.fromkeys(subjects.splitlines()))
    return sets


def pages(work: Path, wiki: Path, questions: Path, repositories: Sequence[Path]) -> None:
    with questions.open(encoding="utf-8", newline="") as file:
        asked = [(row["question"], row["page"].removesuffix(".md")) for row in csv.DictReader(file)]
    with open_memory(work / digest(str(wiki.resolve()), 8), wiki) as memory:
        index_all(memory)
        for mode, lexical in MODES.items():
            print(mode)
            ranked = [
                ([h.passage.id for h in find.search(memory, q, 5, lexical=lexical)], p)
                for q, p in asked
            ]
            figure("NDCG@5", [ndcg(ids, {page}) for ids, page in ranked])
            figure("Hit@3", [page in ids[:3] for ids, page in ranked])
            for name, form in (
                ("", "{0}"),
                (", above a paste", "{0}\n{1}"),
                (", below a paste", "{1}\n{0}"),
            ):
                right = [
                    page in injected(memory, form.format(q, PASTE), lexical) for q, page in asked
                ]
                figure(f"right page injected{name}", right)
            for name, prompts in off_topic(repositories).items():
                figure(f"injects on {name}", [bool(injected(memory, p, lexical)) for p in prompts])
    print("baseline: rank-bm25 on whole pages")
    texts = {
        p.relative_to(wiki).as_posix()[:-3]: p.read_text("utf-8", "replace")
        for p in wiki.rglob("*.md")
    }
    baseline = BM25Okapi([re.findall(r"\w+", text.lower()) for text in texts.values()])
    tops = [
        (baseline.get_top_n(re.findall(r"\w+", q.lower()), list(texts), 5), p) for q, p in asked
    ]
    figure("NDCG@5", [ndcg(ids, {page}) for ids, page in tops])


def small_wikis(work: Path, split: str) -> Iterator[tuple[Memory, dict[str, Any], list[str]]]:
    """Each wiki of one split, opened, with the ids of its notes."""
    for wiki in json.loads((DATA / "small-wikis.json").read_text(encoding="utf-8"))["wikis"]:
        if wiki["split"] == split:
            with open_memory(work / "small" / wiki["name"]) as memory:
                ids = [
                    write.remember(memory, note, "person", "benchmark").ids[0]
                    for note in wiki["notes"]
                ]
                index_all(memory)
                yield memory, wiki, ids


def small(work: Path) -> None:
    for split in ("dev", "test"):
        for mode, lexical in MODES.items():
            right, unrelated, short = [], [], []
            for memory, wiki, ids in small_wikis(work, split):
                right += [
                    ids[each["note"]] in injected(memory, each["prompt"], lexical)
                    for each in wiki["related"]
                ]
                unrelated += [
                    bool(injected(memory, prompt, lexical)) for prompt in wiki["unrelated"]
                ]
                short += [
                    bool(injected(memory, p, lexical)) for p in off_topic([])["short prompts"]
                ]
            print(f"{split}, {mode}")
            figure("right note injected", right)
            figure("injects on unrelated prompts", unrelated)
            figure("injects on short prompts", short)


def write_transcripts(conversation: dict[str, Any], folder: Path, project: Path) -> None:
    """One transcript a session. The first speaker plays the person, and the second the agent."""
    folder.mkdir(exist_ok=True)
    for session in filter(re.compile(r"session_\d+").fullmatch, conversation):
        began = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        lines = []
        for turn in conversation[session]:
            role = "user" if turn["speaker"] == conversation["speaker_a"] else "assistant"
            image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            message = {"role": role, "content": f"{turn['speaker']}: {turn['text']}{image}"}
            where = {"sessionId": session.replace("session_", "D"), "cwd": str(project)}
            when = began.replace(tzinfo=UTC).isoformat()
            lines.append(
                json.dumps(
                    {"type": role, "uuid": turn["dia_id"], "timestamp": when, "message": message}
                    | where
                )
            )
        (folder / f"{session}.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")


def conversations(work: Path, data: Path) -> None:
    scores: dict[str, tuple[list[float], list[float]]] = {mode: ([], []) for mode in MODES}
    for sample in json.loads(data.read_text(encoding="utf-8")):
        with open_memory(folder := work / sample["sample_id"]) as memory:
            write_transcripts(
                sample["conversation"], folder / "transcripts", (folder / "project").resolve()
            )
            transcripts.run(memory, folder / "transcripts", lambda done, total: None)
            index_all(memory)
            for question in (each for each in sample["qa"] if each["category"] <= 4):
                turns = set(re.findall(r"D\d+:\d+", " ".join(question["evidence"])))
                sessions = {turn.partition(":")[0] for turn in turns}
                for mode, lexical in MODES.items() if turns else ():
                    text = question["question"]
                    best = recall.search(memory, text, 5, by_session=True, lexical=lexical)
                    scores[mode][0].append(
                        len(sessions & {h["session"] for h in best}) / len(sessions)
                    )
                    best = recall.search(memory, text, 10, lexical=lexical)
                    scores[mode][1].append(len(turns & {h["turn"] for h in best}) / len(turns))
    for mode, (by_session, by_turn) in scores.items():
        print(mode)
        figure("session R@5", by_session)
        figure("turn R@10", by_turn)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmark", choices=["pages", "small", "conversations"])
    parser.add_argument("data", type=Path, nargs="*")
    parser.add_argument(
        "--repository", type=Path, action="append", default=[], help="an unrelated one"
    )
    parser.add_argument("--work", type=Path, required=True, help="a folder outside any repository")
    given = parser.parse_args()
    if len(given.data) != {"pages": 2, "small": 0, "conversations": 1}[given.benchmark]:
        parser.error("that is the wrong number of data paths")
    if given.benchmark == "pages":
        pages(given.work, *given.data, given.repository)
    elif given.benchmark == "small":
        small(given.work)
    else:
        conversations(given.work, *given.data)


if __name__ == "__main__":
    main()
