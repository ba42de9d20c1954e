"""How often a new approach is refused, and a reworded one caught, on model-labelled pairs.

Run from the repository's root: python -m benchmarks.approaches [--errors SPLIT]
"""

import argparse
import json
import os
from itertools import product
from pathlib import Path
from typing import Any

from second_brain.notes.attempts.duplicates import is_same
from second_brain.search.indexes.base import load_encoder
from second_brain.settings import Settings

PAIRS = Path(__file__).parent / "data" / "approaches.jsonl"


def mistakes(split: str, of: str, encoder: Any) -> tuple[list[Any], list[Any], list[Any]]:
    """All pairs, those wrongly taken for the same, and the rewordings that were missed."""
    pairs = [json.loads(line) for line in PAIRS.read_text(encoding="utf-8").splitlines()]
    pairs = [pair for pair in pairs if (pair["split"], pair["of"]) == (split, of)]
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
    listed = parser.parse_args().errors
    modes: dict[str, Any] = {"keywords": None}
    if encoder := load_encoder(Settings(os.environ)):
        modes["vectors"] = encoder
    else:
        print("vectors: not measured, for there is no model; run `sb setup`")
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
