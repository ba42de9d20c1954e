"""Guards against recursive deletes outside the project or of its root, and against disk wipes."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from second_brain.guards.steps import UNKNOWN, Step, absolute_path, found_by
from second_brain.guards.verdicts import GuardContext, Verdict, quote_word, resolve_path

TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "/dev/shm")
SYSTEM_CACHES = ("/var/lib/apt/lists", "/var/cache")
CACHES = ".cache .npm .yarn/cache .gradle/caches .m2/repository .cargo/registry Library/Caches"
CACHES += " .pnpm-store .bun/install/cache go/pkg/mod Library/Developer/Xcode/DerivedData"
# Tools regenerate these folders, so they may be deleted anywhere.
REGENERATED = "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .next .turbo".split()
EVERYTHING = re.compile(
    r"(?:/(?:\*{1,2}|\.\*|\.\[[^/]{0,40}|\{[^/*]{0,40}\*[^/]{0,40}\}|\*\.\*)){1,4}$"
)
DEVICE = re.compile(r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|md\d|mapper/)")
ERASING = r"(?i) (?:erase|zero|secureErase)"


def check_recursive_delete(
    step: Step, context: GuardContext, earlier: Sequence[Step]
) -> Iterator[Verdict]:
    """Deny deleting the project, a home or a system folder. Ask about other outside folders."""
    words = [each for target in _targets(step, context) for each in _expand_braces(target[:1024])]
    for word in words[:300]:
        path = absolute_path(step.cwd, word)
        known, mark, _ = path.partition(UNKNOWN)
        whole = EVERYTHING.sub("", path) or "/"
        # `rm` removes a symbolic link itself, and not what it points to.
        folder, name = os.path.split(whole)
        place = (
            resolve_path(whole)
            if name in ("", ".", "..") or whole != path
            else resolve_path(folder) / name
        )
        if mark and name in REGENERATED:
            continue
        # `build-$V` cannot be the whole project, but `./$V` can.
        if (
            mark
            and known
            and _is_deletable(at := resolve_path(f"{known}x"), context)
            and at != context.root / "x"
        ):
            continue
        if mark:
            reason = f"It deletes {quote_word(word)} recursively, and that path cannot be checked."
            yield Verdict("delete-unknown", "ask", reason, "write the path out.")
        elif _is_vital(place, context) or re.fullmatch(r"[A-Za-z]:(?:/\w*)?/?", whole):
            has_drive = word[1:2] == ":"
            reason = f"It would delete {quote_word(word if has_drive else place)} and its contents."
            yield Verdict(
                "delete-root", "deny", reason, "name the folders in the project to remove."
            )
        elif not _is_deletable(place, context) or (word[1:3] == ":/" and sys.platform != "win32"):
            reason = f"It deletes {quote_word(word)} recursively, which is outside the project."
            yield Verdict(
                "delete-outside", "ask", reason, "move it aside, or let the person delete it."
            )


def _expand_braces(word: str) -> list[str]:
    """Expand the first `{a,b}` in a word, as the shell would."""
    found = re.search(r"\{([^{},]*,[^{}]*)\}", word)
    parts = found[1].split(",") if found else []
    return [word.replace(found[0], part, 1) for part in parts] if found else [word]


def _targets(step: Step, context: GuardContext) -> list[str]:
    """Return the paths that a step deletes recursively."""
    if step.program == "rm" and "*" in step.operands and resolve_path(step.cwd) == context.home:
        return ["*"]
    if step.program == "find":
        run = {b for a, b in pairwise(step.words) if a in ("-exec", "-execdir", "sudo")}
        return found_by(step) if "-delete" in step.words or run & {"rm", "/bin/rm", "shred"} else []
    if step.program == "rsync":
        is_mirror = step.has("", "--delete") and not step.has("n", "--dry-run")
        named = step.without("--exclude", "--include", "--filter", "-e").operands
        return [each for each in named[-1:] if is_mirror and ":" not in each]
    if step.program == "rimraf" or (step.program == "rm" and step.has("rR", "--recursive")):
        return list(filter(None, step.operands))
    named = step.operands if step.program == "rm" else []
    return [word for word in named if word[:1] == "/" and EVERYTHING.search(word)]


def _is_vital(place: Path, context: GuardContext) -> bool:
    holds_project_or_home = any(each.is_relative_to(place) for each in (context.root, context.home))
    return (
        holds_project_or_home
        or place
        in (context.root / ".git", context.root / ".git/objects", context.root / ".git/refs")
        or (len(place.parts) <= 2 and not _is_deletable(place / "x", context))
    )


def _is_deletable(place: Path, context: GuardContext) -> bool:
    """Whether a path may be deleted freely: it is in the project, a temporary folder or a cache."""
    caches = [*(context.home / each for each in CACHES.split()), *map(Path, SYSTEM_CACHES)]
    if context.root in place.parents or any(map(place.is_relative_to, caches)):
        return True
    return is_temporary(place, context) and not place.is_relative_to(context.home)


def is_temporary(place: Path, context: GuardContext) -> bool:
    """Whether a path is in a temporary folder.

    If the project itself lies in one, the folders next to it do not count.
    """
    given = [context.settings.environ.get(name, "") for name in ("TMPDIR", "TEMP")]
    # On Windows, Git Bash's /tmp was read as being on the drive of the command's folder.
    usual = [place.drive + each for each in TEMPORARY]
    for folder in (resolve_path(each) for each in (*usual, *given) if each):
        if folder in place.parents:
            first = folder / place.relative_to(folder).parts[0]
            return not context.root.is_relative_to(first) or place == context.root
    return False


def check_disk_wipe(
    step: Step, context: GuardContext, earlier: Sequence[Step]
) -> Iterator[Verdict]:
    """Deny overwriting a disk, and ask about an unknown target that could be one."""
    program, targets = step.program, _overwritten(step)
    is_erasing = program == "diskutil" and re.search(ERASING, " ".join(step.words))
    is_windows = program == "wipefs" and step.is_powershell
    is_unknown = any(each.startswith((UNKNOWN, f"/dev/{UNKNOWN}")) for each in targets)
    # These commands are mostly used on files, so an unknown target is no cause to ask.
    is_usual = program in ("tee", "shred", "cp") or any(w[:6] == "count=" for w in step.words)
    if any(map(DEVICE.match, [*step.writes, *targets])) or is_erasing or is_windows:
        instead = "use an image file, or let the person do it."
        yield Verdict("disk-wipe", "deny", "It would overwrite a disk.", instead)
    elif is_unknown and not is_usual:
        reason = "It overwrites a target that cannot be checked, and that may be a disk."
        yield Verdict("disk-wipe", "ask", reason, "write the target out.")


def _overwritten(step: Step) -> list[str]:
    program = step.program
    if program == "dd":
        return [word[3:] for word in step.words if word.startswith("of=")]
    if program in ("wipefs", "sgdisk", "parted"):
        return step.operands if step.has("aZo", "--all", "--zap-all", "mklabel", "rm") else []
    if program.startswith(("mkfs", "mke2fs", "mkswap")) or program in (
        "shred",
        "blkdiscard",
        "tee",
    ):
        return step.operands
    return step.operands[-1:] if program == "cp" else []
