"""Running git.

Every function but `run` only asks a question. None of those changes a repository, or starts a
program that the repository's configuration names.

Hooks load this module and seldom run git, so `subprocess`, which is slow, is imported late.
"""

import errno
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from second_brain import processes
from second_brain.project import MAIN_BRANCHES

if TYPE_CHECKING:
    import subprocess

TIMEOUT_SECONDS = 3
MAX_REFLOG_ENTRIES = 2000
# Inside a git hook, these variables would point every command at that hook's repository.
STEERING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
# Without these, a partial clone would fetch what it lacks, with a program that its configuration
# names.
READ_ONLY_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
}


def run(
    folder: Path,
    *arguments: str,
    environ: Mapping[str, str],
    given: bytes = b"",
    seconds: float | None = None,
    survive_ctrl_c: bool = False,
) -> "subprocess.CompletedProcess[bytes]":
    """Run any git command. Raises `OSError` if git is missing, and `TimeoutExpired` if slow."""
    import subprocess

    program = processes.which("git") if sys.platform == "win32" else "git"
    if not program or processes.is_developer_stub("git"):
        raise FileNotFoundError(errno.ENOENT, "it is not on PATH", "git")
    return subprocess.run(
        [program, "-C", str(folder), "-c", "core.fsmonitor=false", *arguments],
        env=environ,
        input=given,
        capture_output=True,
        timeout=seconds,
        start_new_session=survive_ctrl_c,
    )


def ask(folder: Path, *arguments: str, seconds: float = TIMEOUT_SECONDS) -> str:
    """What git prints, as text. Empty when git is missing, is slow or fails."""
    return (output(folder, *arguments, seconds=seconds) or b"").decode(errors="replace").strip()


def output(
    folder: Path, *arguments: str, given: bytes = b"", seconds: float = TIMEOUT_SECONDS
) -> bytes | None:
    """What git prints, as bytes. None when git is missing, is slow or fails."""
    import subprocess

    environ = {name: value for name, value in os.environ.items() if name not in STEERING}
    environ |= READ_ONLY_VARIABLES
    try:
        result = run(folder, *arguments, environ=environ, given=given, seconds=seconds)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return result.stdout if result.returncode == 0 else None


def fields(folder: Path, *arguments: str, seconds: float = TIMEOUT_SECONDS) -> list[str] | None:
    """The fields that a command with `-z` prints, decoded as file names. None if it fails."""
    found = output(folder, *arguments, seconds=seconds)
    return None if found is None else os.fsdecode(found).split("\0")[:-1]


def first_commit(folder: Path) -> str:
    """The id of the repository's first commit. Empty for a shallow clone, which lacks it."""
    if ask(folder, "rev-parse", "--is-shallow-repository") != "false":
        return ""
    return ask(folder, "rev-list", "--max-parents=0", "--first-parent", "HEAD")


def resolve(folder: Path, revision: str, seconds: float = TIMEOUT_SECONDS) -> str:
    """The full id of the commit that `revision` names. Empty if there is none."""
    question = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return ask(folder, *question, seconds=seconds)


def origin_head(root: Path) -> str:
    """The name of the branch that `origin` calls its default. Empty if the clone does not know."""
    ref = ask(root, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    return ref.removeprefix("refs/remotes/origin/")


def default_branch(root: Path) -> str:
    """The ref of the one branch that counts as merged. Empty if there is none.

    With a remote it is the remote's, because a pull request can be checked out under any name.
    """
    place, names = "refs/heads", list(MAIN_BRANCHES)
    if ask(root, "remote"):
        place, names = "refs/remotes/origin", [origin_head(root), *names]
    wanted = [f"{place}/{name}" for name in names if name]
    known = ask(root, "for-each-ref", "--format=%(refname)", *wanted).split()
    return next((ref for ref in wanted if ref in known), "")


def main_branches(root: Path) -> list[str]:
    """Every ref, local or remote, that work may be merged into.

    These are the remote's default and those with a usual name, or else the first branch made.
    """
    names = [*MAIN_BRANCHES, *filter(None, [origin_head(root)])]
    wanted = [f"refs/{place}/{name}" for place in ("heads", "remotes/origin") for name in names]
    known = ask(root, "for-each-ref", "--format=%(refname)", *wanted).split()
    if found := [ref for ref in known if ref in wanted]:
        return found
    first = reflog(root, "%gD", "--branches", "--grep-reflog=^commit (initial)")
    return [f"refs/heads/{e.rpartition('@')[0].removeprefix('refs/heads/')}" for e in first[:1]]


def reflog(root: Path, form: str, *arguments: str) -> list[str]:
    asked = ("log", "-g", "--no-show-signature", f"-n{MAX_REFLOG_ENTRIES}", f"--format={form}")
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
