"""Whether the file or symbol that a record is about is still what it was."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from second_brain import git
from second_brain.code import fingerprints, languages
from second_brain.code.fingerprints import same
from second_brain.code.overview import PLAIN_NAME, PLAIN_PATH
from second_brain.text import digest

MAX_BYTES = 2_000_000
MAX_SEARCHED = 150
GIT_SECONDS = 20
UNCOMMITTED = "the working tree"


class Verdict(NamedTuple):
    reason: str = ""  # Empty while it is current.
    now_at: str = ""  # Where it is, if it has moved or has another name.


def content(root: Path, path: str, commit: str = "") -> bytes | None:
    if commit:
        return git.output(root, "cat-file", "blob", "--", f"{commit}:{path}", seconds=GIT_SECONDS)
    try:
        file = root / path
        return file.read_bytes() if file.is_file() and file.stat().st_size < MAX_BYTES else None
    except (OSError, ValueError):
        return None


def symbols_in(root: Path, path: str, commit: str = "") -> dict[str, str]:
    data = content(root, path, commit)
    return fingerprints.of_file(path, data) if data else {}


def fingerprint(root: Path, anchor: str, commit: str = "") -> str:
    """Empty if it is not there. A file's is only for finding it again after a move."""
    path, _, symbol = anchor.partition("#")
    if symbol:
        return symbols_in(root, path, commit).get(symbol, "")
    data = content(root, path, commit)
    return digest(data, 12) if data is not None else "-" * (not commit and (root / path).exists())


def judge(root: Path, anchor: str, was: str, since: str) -> Verdict:
    """`was` is its fingerprint when the record was made, and `since` the commit then."""
    path, _, symbol = anchor.partition("#")
    since = since if since and git.ask(root, "cat-file", "-t", "--", since) == "commit" else ""
    if not symbol:
        return Verdict() if os.path.lexists(root / path) else _file_gone(root, path, was, since)
    if same(now := fingerprint(root, anchor), was):
        return Verdict()
    if now:
        return Verdict(f"{_named(anchor)} changed in {_culprit(root, anchor, was, since)}")
    changed, renamed = _changes(root, since)
    same_name = ""
    for other, name, found in _candidates(root, anchor, [*renamed.get(path, ()), *changed]):
        # Two functions may always have been alike. Only one that is new can be this one.
        is_namesake = name == symbol or (other == path and _last(name) == _last(symbol))
        if (same(found, was) or is_namesake) and not (
            since and name in symbols_in(root, other, since)
        ):
            if same(found, was):
                return Verdict("", f"{other}#{name}")
            same_name = same_name or f"{other}#{name}"
    where = _culprit(root, anchor, was, since)
    if same_name:
        return Verdict(f"{_named(anchor)} moved in {where}, and has changed", same_name)
    return Verdict(f"{_named(anchor)} was removed in {where}")


def _last(symbol: str) -> str:
    return symbol.rpartition(".")[2]


def _named(anchor: str) -> str:
    """A reason is injected, and the agent can name a file or a test with a sentence."""
    path, _, symbol = anchor.partition("#")
    is_plain = PLAIN_PATH.fullmatch(path) and (not symbol or PLAIN_NAME.fullmatch(symbol))
    return anchor if is_plain else f"its {'code' if symbol else 'file'}"


def _file_gone(root: Path, path: str, was: str, since: str) -> Verdict:
    changed, renamed = _changes(root, since)
    inside = [new for old, each in renamed.items() if old.startswith(f"{path}/") for new in each]
    alike = (p for p in changed[:MAX_SEARCHED] if fingerprint(root, p) == was)
    still_there = (new for new in renamed.get(path, ()) if (root / new).exists())
    if moved := next(still_there, "") or next(alike, ""):
        return Verdict("", moved)
    if inside:
        return Verdict("", os.path.commonpath(map(os.path.dirname, inside)).replace(os.sep, "/"))
    last = git.ask(root, "rev-list", "-n1", "--abbrev-commit", "HEAD", "--", f":(literal){path}")
    is_committed = last and content(root, path, "HEAD") is None
    return Verdict(f"{_named(path)} was removed in {last if is_committed else UNCOMMITTED}")


def _changes(root: Path, since: str) -> tuple[list[str], dict[str, list[str]]]:
    """Whatever has moved is in a file that differs from then. Also git's renames, old to new."""

    def listed(*arguments: str) -> list[str]:
        return os.fsdecode(git.output(root, *arguments, seconds=GIT_SECONDS) or b"").split("\0")[
            :-1
        ]

    if not (root / ".git").exists():
        from second_brain.code.sources import walk

        return walk(root, lambda path: "node_modules" in path), {}
    # Only plumbing, and between commits: comparing the working tree would run git's filters.
    asked = ("diff-tree", "-r", "-z", "-M", "--name-status", since, "HEAD")
    fields, changed, renamed = iter(listed(*asked) if since else ()), [], dict[str, list[str]]()
    for status in fields:
        old = new = next(fields)
        if status[0] == "R":
            renamed[old] = [new := next(fields)]
        changed.append(new)
    there = listed("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    times = {
        path: _changed_at(root / path) for path in there if languages.name_for(path) or "." in path
    }
    latest = sorted(filter(times.get, times), key=lambda path: -times[path])
    return list(
        dict.fromkeys([*latest[:20], *filter(times.get, changed), *latest[:MAX_SEARCHED]])
    ), renamed


def _changed_at(file: Path) -> int:
    try:
        return file.stat().st_ctime_ns
    except OSError:
        return 0


def _candidates(root: Path, anchor: str, changed: list[str]) -> Iterator[tuple[str, str, str]]:
    """Symbols that it may have become: in its own file, then in files that have its name."""
    path, _, symbol = anchor.partition("#")
    name, language = _last(symbol).encode(), languages.name_for(path)[:1]
    others = [p for p in changed if p != path and languages.name_for(p)[:1] == language]
    others.sort(key=lambda other: name not in (content(root, other) or b""))
    for other in [path, *others[:MAX_SEARCHED]]:
        yield from ((other, *found) for found in symbols_in(root, other).items())


def _culprit(root: Path, anchor: str, was: str, since: str) -> str:
    """The commit from which it has been different, found by halving."""
    path = anchor.partition("#")[0]
    span = f"{since}..HEAD" if since else "HEAD"
    asked = ("rev-list", "--first-parent", "--abbrev-commit", "-n1000", span)
    commits = git.ask(root, *asked, "--", f":(literal){path}").split()
    if not commits or same(fingerprint(root, anchor, commits[0]), was):
        # On another branch, it may differ with no commit since.
        is_committed = fingerprint(root, anchor, "HEAD") == fingerprint(root, anchor)
        head = git.ask(root, "rev-parse", "--short", "HEAD") if is_committed else ""
        # What was noted may never have been committed.
        return head if head and not since.startswith(head) else UNCOMMITTED
    differs, agrees = 0, len(commits)
    while agrees - differs > 1:
        middle = (differs + agrees) // 2
        is_same = same(fingerprint(root, anchor, commits[middle]), was)
        differs, agrees = (differs, middle) if is_same else (middle, agrees)
    return commits[differs]
