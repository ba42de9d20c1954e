"""On which branch a record was learned, and whether that branch's change has come here."""

from pathlib import Path

from second_brain import git

MAIN = ("main", "master", "trunk", "develop")
# Review changes a little of what is merged.
LANDED_SHARE = 0.8
GIT_SECONDS = 20


def current(root: Path) -> str:
    return git.ask(root, "symbolic-ref", "--quiet", "--short", "HEAD")


def position(root: Path) -> tuple[str, str]:
    """The commit, and `name@base` if this is a branch that is still to be merged."""
    commit, name = git.ask(root, "rev-parse", "--verify", "--quiet", "HEAD")[:12], current(root)
    default = git.ask(root, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
    if not commit or not name or name in (*MAIN, default.partition("/")[2]):
        return commit, ""
    bases = (git.ask(root, "merge-base", "HEAD", main) for main in (*MAIN, default) if main)
    base = next(filter(None, bases), "")
    return commit, base and f"{name}@{base[:12]}"


def is_elsewhere(root: Path, commit: str, branch: str) -> bool:
    """Whether the checkout is on another branch, which lacks the change."""
    name, _, base = branch.rpartition("@")
    if not name or current(root) == name:
        return False
    # With no commit of its own yet, the change is whatever the branch has had since.
    wanted = f"refs/heads/{name}" if commit == base else commit
    change = git.ask(
        root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{wanted}^{{commit}}"
    )
    fork = change and git.ask(root, "merge-base", change, "HEAD")
    if not fork or fork == change:
        return bool(fork) and change.startswith(base)
    # A squash or a rebase has other ids, but the same lines.
    own = _lines(root, "diff-tree", "-r", fork, change)
    paths = git.ask(root, "diff-tree", "-r", "--name-only", "-z", fork, change).split("\0")[:200]
    specs = [f":(literal){path}" for path in paths if path]
    since = ("log", "--no-show-signature", "--format=", "-n500", f"{fork}..HEAD")
    return len(own & _lines(root, *since, specs=specs)) < LANDED_SHARE * len(own)


def _lines(root: Path, command: str, *arguments: str, specs: list[str] | None = None) -> set[bytes]:
    patch = ("-p", "-U0", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")
    said = git.output(root, command, *patch, *arguments, "--", *(specs or ()), seconds=GIT_SECONDS)
    lines = (line for line in (said or b"").splitlines() if line[:4] not in (b"+++ ", b"--- "))
    return {b"".join(line.split()) for line in lines if line[:1] in b"+-" and line[1:].strip()}


def commits_since(root: Path, commit: str) -> int:
    counted = git.ask(root, "rev-list", "--count", "--end-of-options", f"{commit}..HEAD")
    return int(counted) if counted.isdecimal() else 0
