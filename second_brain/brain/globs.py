"""Path patterns as `.gitignore` and CODEOWNERS spell them."""

from fnmatch import fnmatchcase

from second_brain.text import composed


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
