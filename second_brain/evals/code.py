"""`sb eval code`: does the pack find the files of past tasks more often than keyword search?"""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from second_brain.code import relevance
from second_brain.code.codemap import CodeMap
from second_brain.errors import Problem
from second_brain.evals import commits, intervals
from second_brain.text import count

ENOUGH_CASES = 30


def run(
    code: CodeMap, limit: int, k: int, start: str, progress: Callable[[int, int], object]
) -> dict[str, Any]:
    cases = commits.cases(code, limit, start)
    if not cases:
        raise Problem(
            f"No commit up to {start} makes a task: one that changes 1 to {commits.MAX_CHANGED} "
            "source files, with a subject of three words. In a shallow clone, fetch more history."
        )
    past, rows = commits.Past(code), []
    for done, case in enumerate(cases, 1):
        corpus, history = past.before(case)
        packed = [each.path for each in relevance.rank(corpus, history, case.task, k)]
        searched = relevance.by_keywords(corpus, case.task, k)
        scores = {"pack": recall(packed, case), "keywords": recall(searched, case)}
        rows.append(
            {"commit": case.commit, "answer": sorted(case.answer), "files": packed, **scores}
        )
        progress(done, len(cases))
    ours, theirs = ([100 * row[name] for row in rows] for name in ("pack", "keywords"))
    return {
        "n": len(rows),
        "k": k,
        "pack": round(fmean(ours), 1),
        "keywords": round(fmean(theirs), 1),
        "gain": round(fmean(ours) - fmean(theirs), 1),
        "interval": [round(end, 1) for end in intervals.paired(ours, theirs)],
        "cases": rows,
    }


def recall(paths: Sequence[str], case: commits.Case) -> Any:
    return len(case.answer.intersection(paths)) / len(case.answer)


def describe(found: dict[str, Any]) -> str:
    low, high = found["interval"]
    lines = [
        f"Of the files that {count(found['n'], 'past commit')} changed, the top {found['k']} held:",
        f"  pack            {found['pack']:5.1f}%",
        f"  keyword search  {found['keywords']:5.1f}%",
        f"Difference {found['gain']:+.1f} points (95% interval {low:+.1f} to {high:+.1f}).",
        "Each task is a commit's subject, ranked on its parent's files and history alone.",
    ]
    lines += [f"Under {ENOUGH_CASES} tasks, this is not yet a result."] * (
        found["n"] < ENOUGH_CASES
    )
    return "\n".join(lines)
