"""The wiki as a folder: which files are pages, and where a page lives."""

import os
import stat
import sys
from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path, PurePosixPath

from second_brain import files
from second_brain.errors import UserError
from second_brain.records import Record
from second_brain.store.markdown import conflict_copies
from second_brain.text import composed, digest, slug

MAX_FILES = 200_000  # Files and folders of any kind.
TOO_MANY = f"with it there are over {MAX_FILES:,} files to look through; move some out"
MAX_DEPTH = 100
MAX_NAME_BYTES = 120

WINDOWS_DEVICES = {"con", "prn", "aux", "nul"} | {
    f"{p}{n}" for p in ("com", "lpt") for n in range(10)
}


def scan(
    wiki: Path,
    suffixes: tuple[str, ...] = (".md",),
    *,
    follow_links: bool = True,
    depth: int = MAX_DEPTH,
    skipped: dict[str, str] | None = None,
    is_whole: bool = False,
    on_folder: Callable[[str], object] = bool,
) -> dict[str, str]:
    """Each page's path within the folder, and its stamp. `skipped` gets what is not read, and why.

    The least deep folders come first, so a huge tree cannot crowd out the other pages. `is_whole`
    lifts the limit on their number, and includes conflict copies. `on_folder` is told of each
    folder before it is listed.
    """
    found, visited, left = {}, {os.path.realpath(wiki)}, sys.maxsize - 1 if is_whole else MAX_FILES
    skipped = {} if skipped is None else skipped
    folders = deque([(str(wiki), "")])
    while folders:
        folder, prefix = folders.popleft()
        on_folder(prefix)
        entries = _listing(folder, prefix or "./", left, skipped)
        left -= len(entries)
        names = [entry.name for entry in entries]
        copies = set() if is_whole else conflict_copies.find_among(folder, names)
        for entry in entries:
            name, path = entry.name, prefix + entry.name
            if name[0] == "." or name == "node_modules":
                continue
            try:
                is_folder = entry.is_dir(follow_symlinks=follow_links)
                if not is_folder and not name.lower().endswith(suffixes):
                    continue
                if not (name.isascii() or _is_text(name)):
                    skipped[ascii(path)[1:-1]] = "its name is not UTF-8; rename it"
                elif not is_folder and name in copies:
                    skipped[path] = conflict_copies.WHY
                elif entry.is_file(follow_symlinks=follow_links):
                    found[path] = files.stamp(entry.stat())
                elif not is_folder:
                    skipped[path] = "it is a pipe, a device or a link to nothing; move it"
                elif prefix.count("/") + 1 >= depth:
                    skipped[f"{path}/"] = f"it is {depth} folders deep; move it up"
                elif _is_new(entry, visited):
                    folders.append((entry.path, f"{path}/"))
            except OSError as error:
                if name.lower().endswith(suffixes) and _is_text(name) and os.path.lexists(entry):
                    skipped[path] = f"{error.strerror}; repair or move it"
    return found


def skip_messages(skipped: dict[str, str]) -> dict[str, str]:
    """The first hundred skipped files, each with a sentence that says why."""
    return {path: f"{path} is not read: {why}." for path, why in islice(skipped.items(), 100)}


def _listing(folder: str, name: str, most: int, skipped: dict[str, str]) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            entries = list(islice(listing, most + 1))
    except OSError as error:
        if os.path.exists(folder):
            skipped[name] = f"{error.strerror}; check its permissions"
        return []
    if len(entries) > most:
        skipped[name] = TOO_MANY
        return []
    return sorted(entries, key=lambda entry: entry.name)


def _is_text(name: str) -> bool:
    return not any("\ud800" <= c <= "\udfff" for c in name)


def _is_new(entry: os.DirEntry[str], visited: set[str]) -> bool:
    """Whether to enter a folder. A link is not followed into or above what has been read."""
    is_link = entry.is_symlink()
    if sys.platform == "win32":  # There, people mostly link a folder with a junction.
        tag = entry.stat(follow_symlinks=False).st_reparse_tag
        is_link |= tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    if not is_link:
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
        raise UserError(f"{page!r} is not a page id; an id is a path in the wiki, without .md.")
    name = "/".join(parts)
    for path in (f"{name}.md", f"{name}.MD", name):
        if path.lower().endswith(".md") and os.path.isfile(wiki / path):
            # A drive that ignores letter case finds any spelling, and a page must have one id.
            ignores_case = os.path.isfile(wiki / (path[:-2] + path[-2:].swapcase()))
            return _as_spelled_on_disk(wiki, path) if ignores_case else path
    # In another letter case, or with its accents in the other form.
    for path in (_as_spelled_on_disk(wiki, f"{name}.md"), _as_spelled_on_disk(wiki, name)):
        if path.lower().endswith(".md") and os.path.isfile(wiki / path):
            return path
    return None


def folded(path: str) -> str:
    """A form of the path that is equal for two paths that macOS or Windows takes for one."""
    return path.lower() if path.isascii() else composed(path).upper().casefold()


def _as_spelled_on_disk(wiki: Path, path: str) -> str:
    """`path`, with each part as the wiki spells it, if it has that part in any form."""
    parts: list[str] = []
    for part in path.split("/"):
        names, wanted = _names(wiki.joinpath(*parts)), folded(part)
        variants = (name for name in names if folded(name) == wanted)
        parts.append(part if part in names else min(variants, default=part))
    return "/".join(parts)


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def name_for(title: str) -> str:
    return slug(title).encode()[:MAX_NAME_BYTES].decode(errors="ignore").rstrip("-")


def new_path(wiki: Path, record: Record, planned: Iterable[str]) -> str:
    """A path for a new page, which is valid on every system and cannot be taken for another's."""
    # Ids are injected as pointers, so text that nobody reviewed must not reach a file name.
    name = name_for(record.label) if record.method == "asserted" else ""
    if not name or name in WINDOWS_DEVICES:
        name = f"{record.kind}-{digest(record.text, 8)}"
    folder = slug(record.project, 200)
    folder = _as_spelled_on_disk(
        wiki, folder if folder and folder not in WINDOWS_DEVICES else "notes"
    )
    inside = folded(folder)
    taken = {*map(folded, planned), *(f"{inside}/{folded(each)}" for each in _names(wiki / folder))}
    path, number = f"{folder}/{name}.md", 1
    while folded(path) in taken:
        number += 1
        path = f"{folder}/{name}-{number}.md"
    return path
