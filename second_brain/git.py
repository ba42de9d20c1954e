"""Questions put to git. None of them changes a repository or runs a program that it names."""

import os
import re
import subprocess
from pathlib import Path

from second_brain.project import MAIN_BRANCHES

TIMEOUT_SECONDS = 3
MAX_MOVES = 2000  # Of the reflog.
# Inside a git hook, these would point every question at that hook's repository.
STEERING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
# A partial clone would fetch what it lacks, by a program that its configuration names.
HARMLESS = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def ask(folder: Path, *arguments: str) -> str:
    """What git prints, or nothing when it is missing, slow or has no answer."""
    return (output(folder, *arguments) or b"").decode(errors="replace").strip()


def output(
    folder: Path, *arguments: str, given: bytes = b"", seconds: float = TIMEOUT_SECONDS
) -> bytes | None:
    """None when git is missing, slow or fails."""
    environ = {name: value for name, value in os.environ.items() if name not in STEERING}
    try:
        result = subprocess.run(
            ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments],
            env=environ | HARMLESS,
            input=given,
            capture_output=True,
            timeout=seconds,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return result.stdout if result.returncode == 0 else None


def fields(folder: Path, *arguments: str, seconds: float = TIMEOUT_SECONDS) -> list[str] | None:
    """What a command with `-z` prints, decoded as file names are."""
    found = output(folder, *arguments, seconds=seconds)
    return None if found is None else os.fsdecode(found).split("\0")[:-1]


def first_commit(folder: Path) -> str:
    """Empty for a shallow clone, whose oldest commit is only where its history was cut."""
    if ask(folder, "rev-parse", "--is-shallow-repository") != "false":
        return ""
    return ask(folder, "rev-list", "--max-parents=0", "--first-parent", "HEAD")


def main_branches(root: Path) -> list[str]:
    """The refs that work is merged into: by the remote's word, by their names, or the first."""
    default = ask(root, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    names = [*MAIN_BRANCHES, *filter(None, [default.removeprefix("refs/remotes/origin/")])]
    wanted = [f"refs/{place}/{name}" for place in ("heads", "remotes/origin") for name in names]
    known = ask(root, "for-each-ref", "--format=%(refname)", *wanted).split()
    if found := [ref for ref in known if ref in wanted]:
        return found
    first = reflog(root, "%gD", "--branches", "--grep-reflog=^commit (initial)")
    return [f"refs/heads/{e.rpartition('@')[0].removeprefix('refs/heads/')}" for e in first[:1]]


def reflog(root: Path, form: str, *arguments: str) -> list[str]:
    asked = ("log", "-g", "--no-show-signature", f"-n{MAX_MOVES}", f"--format={form}")
    return ask(root, *asked, *arguments, "--").splitlines()


def origin(folder: Path) -> str:
    return ask(folder, "config", "--get", "remote.origin.url")


def address(url: str) -> str:
    """`host/owner/name` however a remote is spelled, without credentials. Empty if it is local."""
    match = re.match(r"(?!file:)\w+://(?:[^/]*@)?([^/:]+)(?::\d*)?/(.+)", url) or re.match(
        r"(?:[^/@]*@)?([^/\\:]{2,}):(?!//)(.+)", url
    )
    if not match:
        return ""
    return f"{match[1]}/{match[2].strip('/').removesuffix('.git')}".lower()
