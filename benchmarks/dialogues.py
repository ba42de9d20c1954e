"""Search and injection on questions that people asked in conversation, with their own labels.

    python -m benchmarks.dialogues doc2dial doc2dial_rc_val.csv.zip --work FOLDER
    python -m benchmarks.dialogues mtrag reference.jsonl --work FOLDER

The first file is in the history of `doc2dial/sharedtask-dialdoc2021`, at commit 919d165. The second
is in `IBM/mt-rag-benchmark`, under `mtragun-human/generation_tasks`. Half of the conversations are
held out, for `--split held-out`. Indexes are kept in --work. The model comes from HF_HOME.
"""

import argparse
import csv
import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from benchmarks.retrieval import MODES, figure, index_all, injected, ndcg, off_topic, open_memory
from second_brain.context import selection
from second_brain.memory import Memory
from second_brain.notes import find
from second_brain.text import digest

SPLITS = ("development", "held-out")
LAST_TURN = 3  # By a later turn of doc2dial, the person mostly answers the agent's questions.


class Question(NamedTuple):
    prompts: list[str]  # All that the person has said. The last is the question.
    right: set[str]
    split: str


class Wiki(NamedTuple):
    name: str
    pages: dict[str, str]
    questions: list[Question]


def split_of(key: str) -> str:
    return SPLITS[int(digest(key, 8), 16) % 2]


def doc2dial(path: Path) -> Iterator[Wiki]:
    """Pages of four public services. All conversations about one page are in the same split."""
    wiki = Wiki("doc2dial", {}, [])
    csv.field_size_limit(2**30)
    with zipfile.ZipFile(path) as packed, packed.open(packed.namelist()[0]) as file:
        for row in csv.DictReader(io.TextIOWrapper(file, encoding="utf-8")):
            title = row["title"].rpartition("#")[0]  # Some pages are there in two cuts.
            text = re.sub(r"\n\n([^\n]{1,150}) \n", r"\n\n## \1\n\n", row["context"])
            wiki.pages.setdefault(page := digest(title, 8), f"# {title}\n\n{text}")
            turns = row["question"].split("\t")[::-1]
            prompts = [turn[5:].strip() for turn in turns if turn.startswith("user:")]
            if turns[-1].startswith("user:") and len(prompts) <= LAST_TURN:
                wiki.questions.append(Question(prompts, {page}, split_of(title)))
    yield wiki


def mtrag(path: Path) -> Iterator[Wiki]:
    """A wiki for each subject. A page has the passages of one document that any answer cites."""
    wikis = {name: Wiki(f"mtrag-{name}", {}, []) for name in ("ibmcloud", "govt", "fiqa")}
    for task in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        if (wiki := wikis.get(task["Collection"])) and task["contexts"]:
            right = set()
            for passage in task["contexts"]:
                right.add(page := passage["document_id"].partition("-")[0])
                if passage["text"] not in (text := wiki.pages.get(page, "")):
                    wiki.pages[page] = f"{text}\n\n{passage['text']}"
            prompts = [turn["text"] for turn in task["input"] if turn["speaker"] == "user"]
            wiki.questions.append(Question(prompts, right, split_of(task["conversation_id"])))
    yield from wikis.values()


def opened(wiki: Wiki, work: Path) -> Memory:
    if not (folder := work / wiki.name / "wiki").exists():
        folder.mkdir(parents=True)
        for page, text in wiki.pages.items():
            (folder / f"{page}.md").write_text(text.strip(), encoding="utf-8")
    return open_memory(work / wiki.name)


def score(
    memory: Memory, questions: list[Question], lexical: bool, scores: dict[str, list[float]]
) -> None:
    encoder = None if lexical else memory.encoder()
    for (*earlier, prompt), right, _ in questions:
        turn = "later prompts" if earlier else "first prompts"
        found = [hit.passage.id for hit in find.search(memory, prompt, 5, lexical=lexical)]
        scores[f"{turn}: NDCG@5 of a search"].append(ndcg(found, right))
        previous = reduce(lambda was, said: selection.subject(said, was) or was, earlier, "")
        choices = selection.choose(memory, prompt, previous, frozenset(), encoder)
        if earlier:
            ranked = [choice.hit.passage.id for choice in choices]
            scores[f"{turn}: NDCG@5 in the hook"].append(ndcg(ranked, right))
        given = {choice.hit.passage.id for choice in choices if choice.given_as}
        scores[f"{turn}: right page injected"].append(bool(given & right))
    scores["injects on short prompts"] += [
        bool(injected(memory, prompt, lexical)) for prompt in off_topic([])["short prompts"]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    readers = {"doc2dial": doc2dial, "mtrag": mtrag}
    parser.add_argument("benchmark", choices=readers)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=SPLITS, default=SPLITS[0])
    parser.add_argument("--work", type=Path, required=True, help="a folder outside any repository")
    given = parser.parse_args()
    scores = {mode: defaultdict[str, list[float]](list) for mode in MODES}
    for wiki in readers[given.benchmark](given.data):
        with opened(wiki, given.work) as memory:
            index_all(memory)
            asked = [question for question in wiki.questions if question.split == given.split]
            for mode, lexical in MODES.items():
                score(memory, asked, lexical, scores[mode])
    for mode, measures in scores.items():
        print(mode)
        for name, values in sorted(measures.items()):
            figure(name, values)


if __name__ == "__main__":
    main()
