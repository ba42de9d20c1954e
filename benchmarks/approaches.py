"""How often a new approach is refused, and a reworded one caught, on model-labelled pairs.

Run from the repository's root: python -m benchmarks.approaches [--errors SPLIT | --fit]
"""

import argparse
import json
import os
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from second_brain.notes.attempts.duplicates import is_same, signals
from second_brain.notes.attempts.wording import read
from second_brain.search.indexes.base import load_encoder
from second_brain.settings import Settings

PAIRS = Path(__file__).parent / "data" / "approaches.jsonl"
# More development pairs. Each line has an approach and a near miss, both in two wordings.
REWORDINGS = PAIRS.with_name("approach-rewordings.jsonl")
# Each line has a failed approach, a rewording and a near miss. The test split is held out.
TRIPLES = PAIRS.with_name("approach-triples.jsonl")
PENALTY = 0.1  # On large weights.


def lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def load(split: str, of: str) -> list[dict[str, Any]]:
    pairs = [pair for pair in lines(PAIRS) if (pair["split"], pair["of"]) == (split, of)]
    if of == "task":
        return pairs
    for line in lines(TRIPLES):
        if line["split"] == split:
            # Against the rewording, the near miss is in other words too.
            same = [line["failed"], line["reworded"]]
            pairs.append({"first": same[0], "second": same[1], "same": True})
            pairs += [{"first": a, "second": line["near_miss"], "same": False} for a in same]
    for line in lines(REWORDINGS) if split == "dev" else ():
        same = [line["approach"], line["near_miss"]]
        pairs += [{"first": a, "second": b, "same": True} for a, b in same]
        pairs += [{"first": a, "second": b, "same": False} for a, b in product(*same)]
    return pairs


def fit(encoder: Any) -> dict[str, float]:
    """Logistic regression, by Newton's method, on the development pairs that no rule decides."""
    rows = [
        (found, pair["same"])
        for pair in load("dev", "approach")
        if read(pair["first"]).ideas != read(pair["second"]).ideas
        and (found := signals(pair["first"], pair["second"], encoder))
    ]
    x = np.array([list(found.values()) for found, _ in rows], float)
    y, weights = np.array([same for _, same in rows]), np.zeros(x.shape[1])
    for _ in range(20):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * p * (1 - p)) @ x + PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, x.T @ (p - y) + PENALTY * weights)
    return dict(zip(rows[0][0], weights.round(2).tolist(), strict=True))


def mistakes(split: str, of: str, encoder: Any) -> tuple[list[Any], list[Any], list[Any]]:
    """All pairs, those wrongly taken for the same, and the rewordings that were missed."""
    pairs = load(split, of)
    wrong = [
        p
        for p in pairs
        if is_same(p["first"], p["second"], encoder, tasks=of == "task") != p["same"]
    ]
    return pairs, [p for p in wrong if not p["same"]], [p for p in wrong if p["same"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--errors", choices=["dev", "test"], help="only this split, with its mistakes"
    )
    parser.add_argument("--fit", action="store_true", help="print the weights for duplicates.py")
    arguments = parser.parse_args()
    listed = arguments.errors
    modes: dict[str, Any] = {"keywords": None}
    if encoder := load_encoder(Settings(os.environ)):
        modes["vectors"] = encoder
    else:
        print("vectors: not measured, for there is no model; run `sb setup`")
    if arguments.fit:
        print(json.dumps({mode: fit(encoder) for mode, encoder in modes.items()}))
        return
    splits = [listed] if listed else ["dev", "test"]
    for split, of, mode in product(splits, ["approach", "task"], modes):
        pairs, wrong, missed = mistakes(split, of, modes[mode])
        same = sum(pair["same"] for pair in pairs)
        print(
            f"{split}, {of}, {mode}: wrongly refused {len(wrong)} of {len(pairs) - same}, "
            f"caught {same - len(missed)} of {same}"
        )
        for pair in wrong + missed if listed else ():
            print(f"  {'missed' if pair['same'] else 'WRONG'}: {pair['first']} | {pair['second']}")


if __name__ == "__main__":
    main()
