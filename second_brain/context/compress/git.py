"""git's long lists: commits, changed files and branches. Conflicts and refusals always stay."""

import re
from itertools import groupby

from second_brain.context.compress import listings
from second_brain.text import count

COMMITS = 30
ROWS = 10
_ROUTINE = (
    r" (create|delete) mode \d| (rename) \S| \S++ ++(\|) ++(?:\d|Bin)"
    r"| \* \[(new branch|new tag)\] |([MAD])\t"
)
_CHANGE = r"\t(modified|new file|deleted|renamed): ++(.++)|(\?\?|[ MAR][ MD]|D ) (\S.*+)"


def log(lines: list[str], limit: int | None = COMMITS) -> list[str]:
    """A line for each commit."""
    header = re.compile(r"commit ([0-9a-f]{12})[0-9a-f]{28,52}+( .*+)?$").match
    oneline = re.compile(r"[0-9a-f]{7,64}+ ").match
    commits: list[list[str]] = []
    others = []
    has_subject = True
    for line in lines:
        if line.startswith("    ") and commits:
            if not has_subject:
                commits[-1].append(line.strip())
            has_subject = True
        elif match := header(line):
            commits.append([match[1] + (match[2] or "")])
            has_subject = False
        elif line.startswith(("Author: ", "Date: ")) and commits:
            commits[-1].append(line.partition(" ")[2].partition(" <")[0].strip())
        elif oneline(line):
            commits.append([line])
        elif line and not line.startswith("Merge: "):
            others.append(line)
    # More than a warning or two means a format of the person's own, such as one with patches.
    if not commits or len(others) > ROWS:
        return lines
    kept = [" | ".join(commit) for commit in commits[:limit]]
    if rest := len(commits) - len(kept):
        kept.append(f"… and {count(rest, 'more commit')}")
    return kept + others


def status(lines: list[str]) -> list[str]:
    change = re.compile(_CHANGE).match
    kept: list[str] = []
    changed: dict[str, list[str]] = {}
    is_untracked = False
    for line in [*lines, ""]:
        if (match := change(line)) and " -> " not in line:
            changed.setdefault(match[1] or match[3], []).append(match[2] or match[4])
        elif is_untracked and line.startswith("\t"):
            changed.setdefault("untracked", []).append(line[1:])
        else:
            for kind, paths in changed.items():
                kept += [f"  [{kind}] {len(paths):,}", *(f"    {p}" for p in listings.paths(paths))]
            kept.append(line)
            changed = {}
            is_untracked = line == "Untracked files:" or (is_untracked and line[:3] == "  (")
    return kept


def changes(lines: list[str]) -> list[str]:
    """What a commit, fetch, pull or checkout lists: the first rows of each kind."""
    routine = re.compile(_ROUTINE).match
    return _capped(lines, [m[m.lastindex or 0] if (m := routine(x)) else "" for x in lines], ROWS)


def branches(lines: list[str]) -> list[str]:
    return _capped(lines, ["branch" if line.startswith("  ") else "" for line in lines], COMMITS)


def _capped(lines: list[str], kinds: list[str], limit: int) -> list[str]:
    kept: list[str] = []
    for kind, run in groupby(zip(kinds, lines, strict=True), key=lambda pair: pair[0]):
        rows = [line for _, line in run]
        if kind and len(rows) > limit + 1:
            rows[limit:] = [f" … and {len(rows) - limit:,} more like these"]
        kept += rows
    return kept
