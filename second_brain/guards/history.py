"""git commands that lose work: forcing a main branch, and discarding what is uncommitted."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from second_brain.guards.deletes import is_temporary
from second_brain.guards.steps import UNKNOWN, Step, located
from second_brain.guards.verdicts import Scene, Verdict, real, shown
from second_brain.text import count

MAIN = ("main", "master", "trunk", "develop", "production", "prod", "stable")


def _subcommand(step: Step) -> Step:
    """The step from its subcommand on, in the folder that `-C` names."""
    words, cwd = step.words[1:] if step.program == "git" else [], step.cwd
    while words and words[0].startswith("-"):
        cwd = located(cwd, words[1]) if words[0] == "-C" and words[1:] else cwd
        words = words[2 if words[0] in ("-C", "-c") else 1 :]
    return Step(words, cwd)


def _ask(step: Step, *arguments: str) -> str:
    from second_brain import git

    return git.ask(real(step.cwd), *arguments)


def _branch(push: Step, earlier: Sequence[Step]) -> str:
    """The one that the line has switched to, or else the one that is checked out."""
    for git in map(_subcommand, reversed(earlier)):
        if git.program in ("checkout", "switch") and git.operands and "--" not in git.words:
            is_file = real(located(git.cwd, git.operands[0])).exists()
            if git.cwd == push.cwd and (git.has("bBcC") or not is_file):
                return git.operands[0]
    return _ask(push, "symbolic-ref", "-q", "--short", "HEAD")


def pushes(step: Step, scene: Scene, earlier: Sequence[Step]) -> Iterator[Verdict]:
    push = _subcommand(step)
    if push.program != "push" or push.has("n", "--dry-run"):
        return
    is_leased, specs = push.has("", "--force-with-lease"), push.operands[1:]
    is_forced = is_leased or push.has("fd", "--force", "--delete", "--mirror")
    specs = [spec for spec in specs if is_forced or spec[:1] in ("+", ":")]
    if not is_forced and not specs:
        return
    names = [spec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for spec in specs]
    if push.has("", "--all", "--mirror"):
        names = ["main"]
    elif not names and not push.has("", "--tags"):
        names = ["HEAD"]
    origin = _ask(push, "symbolic-ref", "-q", "--short", "refs/remotes/origin/HEAD")
    for name in dict.fromkeys(names):
        name = _branch(push, earlier) if name == "HEAD" else name
        instead = "push to a branch of your own, or undo with `git revert`."
        if name and name in (*MAIN, origin.partition("/")[2]):
            reason = f"It would rewrite or delete {shown(name)} for everyone."
            yield Verdict("force-push", "ask" if is_leased else "deny", reason, instead)
        elif name[:1] == UNKNOWN and not is_leased:
            yield Verdict("force-push", "ask", f"It forces a push to {shown(name)}.", instead)


def discards(step: Step, scene: Scene, earlier: Sequence[Step]) -> Iterator[Verdict]:
    git = _subcommand(step)
    if git.program == "stash" and git.operands[:1] in (["clear"], ["drop"]):
        is_applied = any(
            _subcommand(e).words[:2] in (["stash", "apply"], ["stash", "pop"]) for e in earlier
        )
        if not is_applied and _ask(git, "rev-parse", "-q", "--verify", "refs/stash"):
            instead = "leave the stash, which costs nothing."
            yield Verdict("discard-work", "ask", "It drops stashed work.", instead)
    paths = _discarded(git)
    if paths is None or any(_saves(each, git) for each in earlier):
        return
    here = real(git.cwd)
    if UNKNOWN in git.cwd or _is_disposable(here, scene):
        return
    is_whole = not paths or any(path in (".", "./", "*", ":/") for path in paths)
    specs = [] if any(UNKNOWN in path for path in paths) else paths
    untracked = "-unormal" if git.program == "clean" else "-uno"
    lines = _ask(
        git, "status", "--porcelain", "--ignore-submodules", untracked, "--", *specs
    ).splitlines()
    if lost := [line for line in lines if line.startswith("??") == (git.program == "clean")]:
        reason = f"It would discard uncommitted work in {count(len(lost), 'file')}."
        instead = "`git stash push -u`, with paths if need be, which can be undone."
        yield Verdict("discard-work", "deny" if is_whole else "ask", reason, instead)


def _saves(step: Step, then: Step) -> bool:
    git = _subcommand(step)
    if git.program == "stash":
        is_push = not {"list", "show", "pop", "apply", "drop", "clear"} & set(git.words[1:2])
        return is_push and (then.program != "clean" or git.has("ua", "--include-untracked"))
    is_patch = git.program == "diff" and bool(step.writes) and "/dev/null" not in step.writes
    return git.program == "commit" or (is_patch and then.program != "clean")


def _discarded(git: Step) -> list[str] | None:
    """The paths whose changes would go. None if none would, and empty for all."""
    if git.program == "reset" and git.has("", "--hard"):
        return []
    if git.program in ("checkout", "switch") and git.has("f", "--force", "--discard-changes"):
        return []
    if git.program == "checkout" and not git.has(
        "bBp", "--ours", "--theirs", "--patch", "--orphan"
    ):
        is_marked = "--" in git.words
        named = git.words[git.words.index("--") + 1 :] if is_marked else git.operands
        return [
            p for p in named if is_marked or "*" in p or real(located(git.cwd, p)).exists()
        ] or None
    if git.program == "restore" and (
        not git.has("Sp", "--staged", "--patch") or git.has("W", "--worktree")
    ):
        return git.operands or None
    if git.program == "rm" and git.has("f", "--force") and not git.has("n", "--cached"):
        return git.operands or None
    if git.program == "clean" and git.has("f", "--force") and not git.has("nXi", "--dry-run"):
        kept = [f":!{b}" for a, b in pairwise(git.words) if a in ("-e", "--exclude")]
        kept += [f":!{word[10:]}" for word in git.words if word.startswith("--exclude=")]
        return (git.without("-e", "--exclude").operands or ["."]) + kept
    return None


def _is_disposable(here: Path, scene: Scene) -> bool:
    """A second worktree, or a clone, that was made in a place for throwaway things."""
    from second_brain.project import find_checkout

    root = find_checkout(here).root
    is_elsewhere = root != scene.root or (root / ".git").is_file()
    return is_elsewhere and (
        is_temporary(root, scene) or root.parent.parts[-2:] == (".claude", "worktrees")
    )
