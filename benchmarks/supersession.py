"""How often superseding with no model is wrong, on model-labelled pairs of statements.

Run from the repository's root: python -m benchmarks.supersession [--errors SPLIT]
"""

import argparse
import json
from pathlib import Path
from typing import Any

from second_brain.notes.contradictions import relation

PAIRS = Path(__file__).parent / "data" / "supersession.jsonl"


def mistakes(split: str) -> tuple[list[Any], list[Any], list[Any]]:
    """All pairs, those wrongly superseded, and those missed."""
    pairs = [json.loads(line) for line in PAIRS.read_text(encoding="utf-8").splitlines()]
    pairs = [pair for pair in pairs if pair["split"] == split]
    wrong = [p for p in pairs if (relation(p["old"], p["new"]) == "replaces") != p["supersedes"]]
    return pairs, [p for p in wrong if not p["supersedes"]], [p for p in wrong if p["supersedes"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--errors", choices=["dev", "test"], help="only this split, with its mistakes"
    )
    listed = parser.parse_args().errors
    for split in [listed] if listed else ["dev", "test"]:
        pairs, wrong, missed = mistakes(split)
        real = sum(pair["supersedes"] for pair in pairs)
        print(
            f"{split}: n={len(pairs)}, wrongly superseded {len(wrong)}, "
            f"found {real - len(missed)} of {real}, and called "
            f"{sum(relation(p['old'], p['new']) == 'unclear' for p in missed)} more unclear"
        )
        for pair in wrong + missed if listed else ():
            print(f"  {'missed' if pair['supersedes'] else 'WRONG'}: {pair['old']} | {pair['new']}")


if __name__ == "__main__":
    main()
