"""Path patterns: those of `.gitignore` and CODEOWNERS, and the globs that a note is about."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from second_brain.text import composed

MAX_FORMS = 100


def matches(pattern: str, path: str) -> bool:
    """A pattern with no slash inside it fits at any depth, and a folder covers all inside it."""
    pattern = composed(pattern).strip().replace("\\ ", " ").replace("\\", "/")
    wanted = [part for part in pattern.split("/") if part not in ("", ".")]
    if "/" not in pattern.rstrip("/"):
        wanted.insert(0, "**")
    parts, reached = composed(path).split("/"), {0}
    # The numbers of the path's parts that the pattern so far can have used up. It never backtracks.
    for each in wanted:
        if each == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            # Next.js has folders called `[id]`, which is also a glob.
            reached = {
                n + 1
                for n in reached
                if parts[n:] and (parts[n] == each or fnmatchcase(parts[n], each))
            }
    is_one_level = wanted[-1:] == ["*"] and wanted[0] != "**"
    return bool(pattern) and (len(parts) in reached if is_one_level else bool(reached))


def covers(glob: str, path: str) -> bool:
    """Whether a note or a rule that is about `glob` is about this path from the root."""
    return any(matches(f"/{form}", path) for form in rooted(glob))


def rooted(glob: str) -> list[str]:
    """What a person means by a glob, as patterns from the root in which `**` is a whole part.

    `*.py` is any Python file, and `src/*.py` only those directly in `src`. Whoever writes `src/*`
    means the folders in it too.
    """
    forms = []
    for each in unbraced(glob.strip().replace("\\", "/")):
        each = each if "/" in each.rstrip("/") else f"**/{each}"
        each = re.sub(r"(?<![^/])\*{2,}(?=[^/*])", "**/*", each)
        forms.append(re.sub(r"/\*$", "/**", each).removeprefix("./").strip("/"))
    return forms


def unbraced(glob: str) -> list[str]:
    """`*.{ts,tsx}` as `*.ts` and `*.tsx`."""
    done, waiting = list[str](), [glob]
    while waiting and len(done) < MAX_FORMS:
        if braces := re.search(r"\{([^{}]*)\}", each := waiting.pop()):
            before, after = each[: braces.start()], each[braces.end() :]
            waiting += [before + choice.strip() + after for choice in braces[1].split(",")[::-1]]
        else:
            done.append(each)
    return done


def includes(pattern: str, path: str) -> bool:
    """Whether a path fits a simple pattern, which is what a team's task lists its files with.

    A simple pattern starts at the root. `*` and `?` stand for characters of one name, and `**` for
    any number of folders. Brackets are ordinary characters, because Next.js has folders called
    `[id]`. Case is ignored, because on macOS and Windows another case is the same file.
    """
    # A wildcard in a real file's name is only a character.
    return _can_both_match(_folded_parts(pattern), _folded_parts(re.sub(r"[*?]", "\0", path)))


def overlap(one: str, other: str) -> bool:
    """Whether two simple patterns could match the same path, whether or not it exists yet.

    They also overlap if one names a file where the other needs a folder.
    """
    first, second = _folded_parts(one), _folded_parts(other)
    for a, b in [(first, second), (second, first)]:
        may_be_parent = literal_length(a) == len(a) <= literal_length(b)
        if _can_both_match([*a, "**"] if may_be_parent else a, b):
            return True
    return False


def literal_length(parts: Sequence[str]) -> int:
    """Return how many parts of a simple pattern come before its first wildcard."""
    return next((n for n, part in enumerate(parts) if "*" in part or "?" in part), len(parts))


def _folded_parts(text: str) -> list[str]:
    import unicodedata

    return unicodedata.normalize("NFC", text).casefold().split("/")


def _can_both_match(one: Sequence[str], other: Sequence[str]) -> bool:
    def names_fit(a: str, b: str) -> bool:
        return a == b or _intersect(a, b, "*", lambda x, y: x == y or "?" in (x, y))

    return _intersect(one, other, "**", names_fit)


def _intersect(
    a: Sequence[str], b: Sequence[str], star: str, fit: Callable[[str, str], bool]
) -> bool:
    """Whether some sequence fits both `a` and `b`, when `star` stands for any run of items."""
    reached, todo = set(), [(0, 0)]
    while todo:
        if (place := todo.pop()) in reached:
            continue
        reached.add(place)
        i, j = place
        x = a[i] if i < len(a) else None
        y = b[j] if j < len(b) else None
        if star in (x, y):  # Either the star ends here, or it takes in the other's next item.
            if x is not None:
                todo.append((i + 1, j))
            if y is not None:
                todo.append((i, j + 1))
        elif x is not None and y is not None and fit(x, y):
            todo.append((i + 1, j + 1))
    return (len(a), len(b)) in reached
