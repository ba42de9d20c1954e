"""Precision and recall of the extractor that needs no model, on model-labelled prompts.

Run from the repository's root: python -m benchmarks.extraction [--errors SPLIT]

A statement is right when its text holds a label's words and it has that label's kind.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

from second_brain.capture.statements import find_statements

DATA = Path(__file__).parent / "data"
# The rules' author wrote the first file. Others wrote the blind ones; `c` was never tuned on.
SPLITS = ("dev", "test", "blind-a", "blind-b", "blind-c")


class Score(NamedTuple):
    prompts: int
    right: int
    wrong: list[str]
    missed: list[str]
    false_prompts: int  # Nothing should have been kept of these, and something was.
    found_prompts: int  # Something should have been, and something was.
    keep_prompts: int

    @property
    def precision(self) -> float:
        return self.right / max(self.right + len(self.wrong), 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.right + len(self.missed), 1)


def score(split: str) -> Score:
    path = DATA / (f"prompts-{split}.jsonl" if split.startswith("blind") else "prompts.jsonl")
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    rows = [row for row in rows if row.get("split", split) == split]
    right, wrong, missed = 0, [], []
    kept = [bool(row["keep"]) for row in rows if find_statements(row["prompt"])]
    for row in rows:
        labels = list(row["keep"])
        for found in find_statements(row["prompt"]):
            fitting = [x for x in labels if x["words"] in found.text and x["kind"] == found.kind]
            if fitting:
                labels.remove(fitting[0])
                right += 1
            else:
                wrong.append(f"{found.kind}: {found.text!r}")
        missed += [f"{label['kind']}: {row['prompt']!r}" for label in labels]
    worthy = sum(bool(row["keep"]) for row in rows)
    return Score(len(rows), right, wrong, missed, kept.count(False), kept.count(True), worthy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", choices=SPLITS, help="list the mistakes on one split")
    listed = parser.parse_args().errors
    for split in [listed] if listed else SPLITS:
        result = score(split)
        print(
            f"{split}: n={result.prompts} prompts, "
            f"precision {result.precision:.1%} of {result.right + len(result.wrong)} kept, "
            f"recall {result.recall:.1%} of {result.right + len(result.missed)} labels"
        )
        print(
            f"  by prompt: {result.found_prompts} of {result.keep_prompts} found, "
            f"{result.false_prompts} of {result.prompts - result.keep_prompts} wrongly kept"
        )
        if split == listed:
            for name, mistakes in (("wrong", result.wrong), ("missed", result.missed)):
                for mistake in mistakes:
                    print(f"  {name} {mistake}")


if __name__ == "__main__":
    main()
