"""The files that a task owns: patterns from the repository's root, and whether two can meet.

`*` and `?` stand for characters of one name, and `**` for any number of folders. Brackets are
plain, because Next.js has folders called `[id]`. Case never counts: on macOS and Windows, another
case is the same file.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PureWindowsPath

from second_brain.errors import UserError

MAX_CHARS = 500


def pattern(given: str, root: Path) -> str:
    """One spelling for what `given` means here. A folder becomes `folder/**`."""
    text = given.strip().replace("\\", "/")
    parts = [part for part in text.split("/") if part not in ("", ".")]
    if not text or len(text) > MAX_CHARS or not text.isprintable():
        raise UserError(f"{given[:60]!r} is not a path")
    if re.search(r"\{.*,.*\}", text):
        raise UserError(f"{given} has braces, which are not expanded; list each pattern")
    if text.startswith(("/", "~/")) or PureWindowsPath(text).drive or ".." in parts:
        raise UserError(f"{given} is not a path from the repository's root")
    if ".git" in map(str.casefold, parts):
        raise UserError(f"{given} is git's own")
    plain = root.joinpath(*parts[: _plain_length(parts)])
    if not (real := Path(os.path.realpath(plain))).is_relative_to(os.path.realpath(root)):
        raise UserError(f"{given} leads outside the repository, by a link")
    is_plain = _plain_length(parts) == len(parts)
    # Git reports a change under the file's real name, not that of a link to it.
    parts[: _plain_length(parts)] = real.relative_to(os.path.realpath(root)).parts
    if parts[-1:] == ["*"]:  # Whoever writes `billing/*` means the folders in it too.
        parts[-1] = "**"
    elif text.endswith("/") or (is_plain and _may_be_folder(real)):
        parts.append("**")
    return "/".join(parts)


def _plain_length(parts: Sequence[str]) -> int:
    return next((n for n, part in enumerate(parts) if "*" in part or "?" in part), len(parts))


def _may_be_folder(path: Path) -> bool:
    return os.path.isdir(path) or (not os.path.exists(path) and "." not in path.name)


def named(patterns: Iterable[str]) -> list[str]:
    """The files and folders that are given by name, which need not exist yet."""
    plain = (each.removesuffix("/**") for each in patterns)
    return [each for each in plain if not re.search(r"[*?]", each)]


def owns(patterns: Iterable[str], path: str) -> bool:
    # A star in a real name is only a character.
    return any(_fit(_parts(each), _parts(re.sub(r"[*?]", "\0", path))) for each in patterns)


def overlap(one: str, other: str) -> bool:
    """Whether any path, there now or not, is in both, or is a file in one and a folder in one."""
    first, second = _parts(one), _parts(other)
    return any(
        _fit([*a, "**"] if _plain_length(a) == len(a) <= _plain_length(b) else a, b)
        for a, b in [(first, second), (second, first)]
    )


def _parts(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).casefold().split("/")


def _fit(one: Sequence[str], other: Sequence[str]) -> bool:
    def names_fit(a: str, b: str) -> bool:
        return a == b or _meet(a, b, "*", lambda x, y: x == y or "?" in (x, y))

    return _meet(one, other, "**", names_fit)


def _meet(a: Sequence[str], b: Sequence[str], star: str, fit: Callable[[str, str], bool]) -> bool:
    """Whether some sequence fits both, when `star` stands for any run of items."""
    reached, todo = set(), [(0, 0)]
    while todo:
        if (place := todo.pop()) in reached:
            continue
        reached.add(place)
        i, j = place
        x, y = a[i] if i < len(a) else None, b[j] if j < len(b) else None
        if star in (x, y):  # It ends here, or takes in the other's next item.
            todo += [(i + 1, j)] * (x is not None) + [(i, j + 1)] * (y is not None)
        elif x is not None and y is not None and fit(x, y):
            todo.append((i + 1, j + 1))
    return (len(a), len(b)) in reached
