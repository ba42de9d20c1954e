"""Path patterns: those of `.gitignore` and CODEOWNERS, and the globs that a note is about."""

import re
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
