"""Which files does a task need? `sb eval code` on several repositories, and fitting its weights.

Run from the repository's root:

    python -m benchmarks.pack WORK REPOSITORY ... [--cases 150] [--fit]

--fit prints the weights that make each task's own files likeliest under a softmax. Four signals
spread from the ranking that the others give, so fit again after changing the weights.
"""

import argparse
import os
from pathlib import Path
from statistics import fmean

import numpy as np

from second_brain.code.map import relevance
from second_brain.code.map.codemap import CodeMap
from second_brain.evals import code, commits, intervals
from second_brain.settings import Settings

# Files further down are left out, or tasks that say nothing of their files would sway the fit.
CONTENDERS = 60
Example = tuple[np.ndarray, np.ndarray, int]  # Each file's signals, which are right, how many are.


def examples(mapped: CodeMap, limit: int) -> list[Example]:
    past, found = commits.Past(mapped), []
    for case in commits.cases(mapped, limit):
        corpus, history = past.before(case)
        signals = relevance.signals(corpus, history, case.task)
        paths = [each.path for each in relevance.rank(corpus, history, case.task, CONTENDERS)]
        rows = [[signals.get(n, {}).get(path, 0) for n in relevance.WEIGHTS] for path in paths]
        found.append(
            (np.array(rows), np.array([p in case.answer for p in paths]), len(case.answer))
        )
    return found


def fit(data: list[Example]) -> np.ndarray:
    """Newton's method, in short steps and with a little ridge."""
    weights = np.zeros(len(relevance.WEIGHTS))
    for _ in range(15):
        slope, curve = -0.5 * weights, 0.5 * np.eye(len(weights))
        for rows, right, _ in (each for each in data if each[1].any()):
            odds = np.exp(rows @ weights - (rows @ weights).max())
            chances = odds / odds.sum()
            expected = chances @ rows
            slope += rows[right].mean(axis=0) - expected
            curve += (rows.T * chances) @ rows - np.outer(expected, expected)
        step = np.linalg.solve(curve, slope)
        weights += step / max(1, np.abs(step).max())
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path, help="a folder for the maps")
    parser.add_argument("repositories", type=lambda path: Path(path).resolve(), nargs="+")
    parser.add_argument("--cases", type=int, default=150)
    parser.add_argument("--fit", action="store_true")
    given = parser.parse_args()
    settings = Settings({**os.environ, "SB_HOME": str(given.work)})
    maps = [CodeMap(settings, root, 30) for root in given.repositories]
    if given.fit:
        weights = fit([each for mapped in maps for each in examples(mapped, given.cases)])
        print(dict(zip(relevance.WEIGHTS, weights.round(1).tolist(), strict=True)))
        return
    rows = []
    for mapped in maps:
        found = code.run(mapped, given.cases, 10, "HEAD", lambda done, total: None)
        rows += found.pop("cases")
        print(mapped.root.name, found, flush=True)
    ours, theirs = ([100 * row[name] for row in rows] for name in ("pack", "keywords"))
    low, high = intervals.paired(ours, theirs)
    print(f"n={len(rows)} {fmean(ours):.1f} against {fmean(theirs):.1f} ({low:+.1f}, {high:+.1f})")


if __name__ == "__main__":
    main()
