"""The files and symbols that the rest of the code leans on, within a budget."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from second_brain.code import facts, languages, symbols
from second_brain.code.codemap import CodeMap
from second_brain.code.sources import is_test
from second_brain.text import count

DAMPING, ROUNDS = 0.85, 20
# A walk that restarts this often stays near the task's own files.
LEANING_DAMPING = 0.5
SIDE_WEIGHT = 0.1
SIDE = re.compile(
    r"(?:^|/)(?:examples?|benchmarks?|fuzz|perf[\w-]*|benches|docs?|scripts|fixtures|testdata)/"
)
BYTES_PER_TOKEN = 3.2
# A file can be named with a sentence, and a name from a repository must not be able to say one.
PLAIN_PATH = re.compile(r"[\w./@+()\[\]$-]{1,160}")
PLAIN_NAME = re.compile(r"[\w.$#]{1,60}")


def pagerank(code: CodeMap, leaning: Mapping[str, float] | None = None) -> dict[int, float]:
    """Rank flows from a file to those that it uses. Tests and examples have less of a say."""
    files = code.files
    starts = {
        number: (leaning or {}).get(file.path, 0)
        if leaning
        else math.sqrt(file.lines) * (SIDE_WEIGHT if is_aside(file.path) else 1)
        for number, file in files.items()
    }
    total, damping = sum(starts.values()) or 1, LEANING_DAMPING if leaning else DAMPING
    out = defaultdict(list)
    for file, target, uses in code.db.execute("SELECT file, target, uses FROM links"):
        if file in files and target in files:
            out[file].append((target, math.sqrt(uses) or 0.3))
    # Sorted by path, so that sums, and so ties, do not depend on the order of past updates.
    links = [(n, sorted(out[n], key=lambda link: files[link[0]].path)) for n in files if n in out]
    ranks = starts = {number: start / total for number, start in starts.items()}
    for _ in range(ROUNDS):
        before, ranks = ranks, {number: start * (1 - damping) for number, start in starts.items()}
        for file, targets in links:
            # Some rank stays behind, or a file with one import would hand it all on.
            share = damping * before[file] / (2 + sum(weight for _, weight in targets))
            for target, weight in targets:
                ranks[target] += share * weight
    return ranks


def is_aside(path: str) -> bool:
    return is_test(path) or SIDE.search(path) is not None


def ranked(code: CodeMap, leaning: Mapping[str, float] | None = None) -> Iterator[dict[str, Any]]:
    ranks, files = pagerank(code, leaning), code.files
    order = sorted(ranks, key=lambda n: (not leaning and is_aside(files[n].path), -ranks[n]))
    for number in order:
        file = files[number]
        names = main_symbols(code, file.path) if ranks[number] else []
        if names or file.path in (leaning or {}):
            yield {"path": file.path, "rank": round(ranks[number], 5), "symbols": names}


def main_symbols(code: CodeMap, path: str, limit: int = 6) -> list[str]:
    """Its top-level definitions, by how many files use them or their members."""
    inside = symbols.distinct(symbols.in_file(code, path))
    uses, weights = (
        symbols.use_counts(code, [s.key for s in inside]),
        defaultdict[str, float](float),
    )
    for each in inside:
        top = each.qualified.partition(".")[0]
        size = (each.end_line - each.line) / 1000 * (each.kind in facts.FUNCTIONS | facts.TYPES)
        weights[top] += (
            max(0, uses.get(each.key, 0) - 0.9) + size + 1e-6 * (each.kind != "variable")
        )
    order = sorted(weights, key=lambda name: -weights[name])
    names = [name for name in order if weights[name] and PLAIN_NAME.fullmatch(name)]
    return [name for name in names if name[0] != "_" and name != "tests"][:limit]


def within(
    code: CodeMap, tokens: int, leaning: Mapping[str, float] | None = None
) -> dict[str, Any]:
    summary = _summary(code)
    room, chosen = tokens * BYTES_PER_TOKEN - len(summary.encode()), []
    for entry in ranked(code, leaning):
        entry["symbols"] = entry["symbols"][: 3 if tokens < 600 else None]
        if PLAIN_PATH.fullmatch(entry["path"]):
            if (room := room - len(_line(entry).encode()) - 1) < 0:
                break
            chosen.append(entry)
    return {"summary": summary, "files": chosen, "method": "derived"}


def describe(overview: Mapping[str, Any]) -> str:
    return "\n".join([overview["summary"], *map(_line, overview["files"])])


def _line(entry: Mapping[str, Any]) -> str:
    return f"{entry['path']}: {', '.join(entry['symbols'])}".rstrip(": ")


def _summary(code: CodeMap) -> str:
    files = list(code.files.values())
    if not files:
        return "Not indexed: there are no source files that the map reads."
    spoken = Counter(file.language for file in files).most_common(4)
    kinds = (f"{n}{'' if n in languages.PARSED else ' (not indexed)'} {k}" for n, k in spoken)
    tops = Counter(file.path.partition("/")[0] for file in files if "/" in file.path)
    folders = [f"{n}/ {k}" for n, k in tops.most_common(5) if PLAIN_PATH.fullmatch(n)]
    where = f" Folders: {', '.join(folders)}." if folders else ""
    return f"{count(len(files), 'source file')}: {', '.join(kinds)}.{where} Most relied on:"
