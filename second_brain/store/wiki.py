"""The wiki as a folder: which files are pages, and where a page lives."""

import os
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from second_brain import files
from second_brain.errors import Problem
from second_brain.records import Record
from second_brain.text import digest, slug

WINDOWS_DEVICES = {"con", "prn", "aux", "nul"} | {
    f"{p}{n}" for p in ("com", "lpt") for n in range(10)
}


def scan(
    wiki: Path, suffixes: tuple[str, ...] = (".md",), *, follow_links: bool = True, depth: int = 100
) -> dict[str, str]:
    """Each page's path within the folder, and its stamp."""
    found, visited = {}, {os.path.realpath(wiki)}
    folders = [(str(wiki), "")]
    while folders:
        folder, prefix = folders.pop()
        for entry in _listing(folder):
            name = entry.name
            if name[0] == "." or name == "node_modules" or not (name.isascii() or _is_text(name)):
                continue
            try:
                if name.lower().endswith(suffixes) and entry.is_file(follow_symlinks=follow_links):
                    found[prefix + name] = files.stamp(entry.stat())
                elif (
                    entry.is_dir(follow_symlinks=follow_links)
                    and prefix.count("/") + 1 < depth
                    and _is_new(entry, visited)
                ):
                    folders.append((entry.path, f"{prefix}{name}/"))
            except OSError:
                continue  # It went while we looked.
    return found


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return list(listing)
    except OSError:
        return []


def _is_text(name: str) -> bool:
    return not any("\ud800" <= c <= "\udfff" for c in name)


def _is_new(entry: os.DirEntry[str], visited: set[str]) -> bool:
    """A linked folder is followed once, unless it leads into or above what is already read."""
    if not entry.is_symlink():
        return True
    real = Path(os.path.realpath(entry.path))
    if any(real.is_relative_to(seen) or Path(seen).is_relative_to(real) for seen in visited):
        return False
    visited.add(str(real))
    return True


def locate(wiki: Path, page: str) -> str | None:
    """The path of the page with this id (or this path), if there is one."""
    parts = PurePosixPath(page.replace("\\", "/")).parts
    if not parts or Path(page).anchor or "\0" in page or any(p[0] in "./" for p in parts):
        raise Problem(f"{page!r} is not a page id; an id is a path in the wiki, without .md.")
    name = "/".join(parts)
    for path in (f"{name}.md", f"{name}.MD", name):
        if path.lower().endswith(".md") and os.path.isfile(wiki / path):
            return path
    return None


def new_path(record: Record, is_taken: Callable[[str], bool]) -> str:
    # Ids are injected as pointers, so text that nobody reviewed must not reach a file name.
    name = slug(record.label) if record.method == "asserted" else ""
    if not name or name in WINDOWS_DEVICES:
        name = f"{record.kind}-{digest(record.text, 8)}"
    stem, number = f"{record.project or 'notes'}/{name}", 1
    path = f"{stem}.md"
    while is_taken(path):
        number += 1
        path = f"{stem}-{number}.md"
    return path
