"""Searches and directory listings: a sample, with counts for the rest. Errors always stay."""

import re
from collections import Counter
from itertools import accumulate

from second_brain.text import count

MATCHES = 40
FILES = 50
FOLDERS = 40
NAMES = 120
ROWS = 20
TREE_LINES = 80
WIDTH = 200
_ERROR_PREFIXES = ("grep: ", "egrep: ", "rg: ", "find: ", "ls: ", "/bin/ls: ", "Binary file ")
_ROW = r"[-dlcbps][-rwxsStT]{9}\S?+ ++(?:\S++ ++){7}(.++)"


def _split_errors(lines: list[str]) -> tuple[list[str], list[str]]:
    return (
        [line for line in lines if line and not line.startswith(_ERROR_PREFIXES)],
        [line for line in lines if line.startswith(_ERROR_PREFIXES)],
    )


def matches(lines: list[str]) -> list[str]:
    """The first matches of each file. Matches with no file's name are one file's content."""
    rows, errors = _split_errors(lines)
    named = re.compile(r"((?:[A-Z]:)?[^\s:]++):").match
    files: dict[str, list[str]] = {}
    for row in rows:
        if not (match := named(row)):
            return lines
        files.setdefault(match[1], []).append(row[match.end() :])
    if len(files) < 2 or not any("/" in path or "." in path for path in files):
        return lines
    kept, each = [], max(1, MATCHES // len(files))
    for at, (path, found) in enumerate(list(files.items())[:FILES]):
        shown = found[: each if at < MATCHES else 0]
        kept.append(path + (f" ({len(shown)} of {len(found)})" if shown != found else ""))
        kept += ["  " + _cut_row(row) for row in shown]
    if rest := list(files)[FILES:]:
        kept += [f"{count(len(rest), 'more file')} with matches:", *paths(rest)]
    return [*kept, f"{len(rows):,} matching lines in {len(files):,} files", *errors]


def _cut_row(row: str) -> str:
    return " ".join(row[:WIDTH].split()) + ("…" if len(row) > WIDTH else "")


def paths(lines: list[str]) -> list[str]:
    rows, errors = _split_errors(lines)
    folders: dict[str, list[str]] = {}
    for row in rows:
        folder, slash, name = row.rstrip("/").rpartition("/")
        folders.setdefault(folder if slash else ".", []).append(
            f"{name}/" if row.endswith("/") else name
        )
    return _by_folder(folders) + errors


def _by_folder(folders: dict[str, list[str]]) -> list[str]:
    shallow = set(sorted(folders, key=lambda folder: folder.count("/"))[:FOLDERS])
    each = NAMES // max(len(shallow), 1)
    # What small folders do not use goes to the large ones.
    while each < NAMES and sum(min(len(folders[f]), each + 1) for f in shallow) <= NAMES:
        each += 1
    kept = [f"{f}/: {_first_names(names, each)}" for f, names in folders.items() if f in shallow]
    if rest := [len(names) for folder, names in folders.items() if folder not in shallow]:
        kept.append(f"… and {sum(rest):,} more in {count(len(rest), 'other folder')}")
    return kept


def _first_names(names: list[str], limit: int) -> str:
    return ", ".join(names[:limit]) + (
        f" … {len(names) - limit:,} more" if len(names) > limit else ""
    )


def ls(lines: list[str]) -> list[str]:
    rows, errors = _split_errors(lines)
    long = re.compile(_ROW).match

    def name(row: str) -> str:
        if not (match := long(row)):
            return row
        return f"{match[1]}/" if row[0] == "d" else match[1]

    if not rows or not rows[0].endswith(":"):
        if len(rows) <= 2 * ROWS or not long(rows[1]):
            return paths(lines) if len(rows) > NAMES else lines
        return [*rows[:ROWS], "Also: " + _first_names(list(map(name, rows[ROWS:])), NAMES), *errors]
    folders: dict[str, list[str]] = {}
    names: list[str] = []
    for row in rows:
        if row.endswith(":"):
            names = folders.setdefault(row[:-1], [])
        elif not row.startswith("total "):
            names.append(name(row))
    return _by_folder(folders) + errors


def tree(lines: list[str]) -> list[str]:
    """As many levels as fit, and at least the first."""
    branch = re.compile(r"(?>(?:[│| ][ \xa0]{3})*)[├└|`][─-]{2} ").match
    depths = [
        match.end() // 4 if (match := branch(line)) and "[error" not in line else 0
        for line in lines
    ]
    sizes = accumulate(size for _, size in sorted(Counter(filter(None, depths)).items()))
    deepest = max(1, sum(size <= TREE_LINES for size in sizes))
    kept: list[str] = []
    hidden = 0
    for line, depth in zip([*lines, ""], [*depths, 0], strict=True):
        if depth > deepest:
            hidden += 1
            continue
        if hidden and kept:
            kept[-1] += f" (… {hidden:,} inside)"
        kept.append(line)
        hidden = 0
    return kept
