"""git commands that lose work: forcing a main branch, and discarding what is uncommitted."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from second_brain.guards import saving
from second_brain.guards.deletes import is_temporary
from second_brain.guards.steps import UNKNOWN, Step, located
from second_brain.guards.verdicts import GuardContext, Verdict, real, shown
from second_brain.text import count

MAIN = ("main", "master", "trunk", "develop", "production", "prod", "stable")
VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")  # Of git's own options.
PUSH_VALUED = ("-o", "--push-option", "--repo", "--receive-pack", "--exec", "--recurse-submodules")
# Ignored files that no build makes again.
PRECIOUS = r"(?:^|/)\.env(?:\.[\w.]+)?$|\.(?:sqlite3?|tfstate|pem|key)$"


def _subcommand(step: Step) -> Step:
    """The step from its subcommand on, in the folder that `-C` names."""
    words, cwd = step.words[1:] if step.program == "git" else [], step.cwd
    while words and words[0].startswith("-"):
        cwd = located(cwd, words[1]) if words[0] == "-C" and words[1:] else cwd
        words = words[2 if words[0] in VALUED else 1 :]
    return Step(words, cwd, step.writes)


def _ask(step: Step, *arguments: str) -> str:
    from second_brain import git

    return git.ask(real(step.cwd), *arguments)


def _origin_head(step: Step) -> str:
    from second_brain import git

    return git.origin_head(real(step.cwd))


def _branch(push: Step, earlier: Sequence[Step]) -> str:
    """The one that the line has switched to, or else the one that is checked out."""
    for git in map(_subcommand, reversed(earlier)):
        if git.program in ("checkout", "switch") and git.operands and "--" not in git.words:
            is_file = real(located(git.cwd, git.operands[0])).exists()
            if git.cwd == push.cwd and (git.has("bBcC") or not is_file):
                return git.operands[0]
    return _ask(push, "symbolic-ref", "-q", "--short", "HEAD")


def _without_values(push: Step) -> Step:
    """An option's value is neither the remote nor more flags, as in `-fo ci.skip` or `-odeploy`."""
    words: list[str] = []
    for word in push.words:
        cluster = re.fullmatch(r"(-[a-np-z]*)o(.*)", word)
        words += filter(None, [cluster[1], "-o", cluster[2]]) if cluster else [word]
    return push._replace(words=words).without(*PUSH_VALUED)


def check_force_push(
    step: Step, context: GuardContext, earlier: Sequence[Step]
) -> Iterator[Verdict]:
    """Object to a push that rewrites or deletes a main branch."""
    push = _without_values(_subcommand(step))
    if push.program != "push" or push.has("n", "--dry-run"):
        return
    is_leased, specs = push.has("", "--force-with-lease"), push.operands[1:]
    is_forced = is_leased or push.has("fd", "--force", "--delete", "--mirror")
    specs = [spec for spec in specs if is_forced or spec[:1] in ("+", ":")]
    if not is_forced and not specs:
        return
    names = [re.sub(r"^\+?(?:.*:)?(?:(?:refs/)?heads/)?", "", spec) for spec in specs]
    if push.has("", "--all", "--branches", "--mirror") or "*" in names:
        names = ["main"]
    elif not names and not push.has("", "--tags"):
        names = ["HEAD"]
    default = _origin_head(push)
    for name in dict.fromkeys(names):
        name = _branch(push, earlier) if name in ("HEAD", "@") else name
        instead = "push to a branch of your own, or undo with `git revert`."
        if name and name in (*MAIN, default):
            reason = f"It would rewrite or delete {shown(name)} for everyone."
            yield Verdict("force-push", "ask" if is_leased else "deny", reason, instead)
        elif name[:1] == UNKNOWN and not is_leased:
            yield Verdict("force-push", "ask", f"It forces a push to {shown(name)}.", instead)


def check_discarded_changes(
    step: Step, context: GuardContext, earlier: Sequence[Step]
) -> Iterator[Verdict]:
    """Object to a git command that throws away uncommitted or stashed work."""
    git = _subcommand(step)
    if git.program == "stash" and git.operands[:1] in (["clear"], ["drop"]):
        is_applied = any(
            _subcommand(e).words[:2] in (["stash", "apply"], ["stash", "pop"]) for e in earlier
        )
        if not is_applied and _ask(git, "rev-parse", "-q", "--verify", "refs/stash"):
            instead = "leave the stash, which costs nothing."
            yield Verdict("discard-work", "ask", "It drops stashed work.", instead)
    paths = _discarded(git)
    if paths is None:
        return
    here = real(git.cwd)
    if UNKNOWN in git.cwd or _is_disposable(here, context):
        return
    is_whole = not paths or any(path in (".", "./", "*", ":/") for path in paths)
    specs = [] if any(UNKNOWN in path for path in paths) else paths
    is_clean = git.program == "clean"
    left = saving.unsaved(git.cwd, specs, "normal" if is_clean else "no", _saves(earlier))
    if lost := [state for state in left.values() if (state == saving.UNTRACKED) == is_clean]:
        reason = f"It would discard uncommitted work in {count(len(lost), 'file')}."
        instead = "`git stash push -u`, with paths if need be, which can be undone."
        yield Verdict("discard-work", "deny" if is_whole else "ask", reason, instead)


def check_removals(step: Step, context: GuardContext, earlier: Sequence[Step]) -> Iterator[Verdict]:
    """Ask before removing the only copy of work: a worktree, branch, reflog or ignored file."""
    git = _subcommand(step)
    if UNKNOWN in git.cwd or git.has("", "--dry-run"):
        return
    is_forced, reason = git.has("f", "--force"), ""
    instead = "commit or copy it first."
    if git.words[:2] in (["worktree", "remove"], ["submodule", "deinit"]) and is_forced:
        for folder in _checkouts(git):
            if lost := _uncommitted(folder, context, earlier):
                reason = f"{shown(folder.name)} has uncommitted work in {count(lost, 'file')}."
    elif git.program == "branch" and (git.has("D") or (is_forced and git.has("d", "--delete"))):
        keeping = ("merge", "push", "cherry-pick", "rebase", "tag", "bundle")
        if not any(_subcommand(each).program in keeping for each in earlier):
            for name in filter(lambda name: _is_only_copy(git, name), git.operands[:5]):
                reason = f"{shown(name)} has commits that were never merged or pushed."
                instead = "leave the branch, or push it first."
    elif git.program == "clean" and is_forced and git.has("xX") and not git.has("ni"):
        listed = _ask(git, "status", "--porcelain", "--ignored", "--", *_cleaned(git))
        for line in listed.splitlines():
            if line.startswith("!!") and re.search(PRECIOUS, line[3:]):
                reason = f"It deletes {shown(line[3:])}, of which git has no copy."
                instead = "leave it out with `-e`, or name the folders to clean."
    elif git.words[:2] == ["reflog", "expire"] and re.search(r"=(?:now|all)", " ".join(git.words)):
        reason, instead = "It drops the only way back to lost commits.", "let the reflog expire."
    if reason:
        yield Verdict("discard-work", "ask", reason, instead)


def _checkouts(git: Step) -> list[Path]:
    names = [name for name in git.operands[1:6] if UNKNOWN not in name]
    found = [real(located(git.cwd, name)) for name in names]
    if git.program == "worktree":  # One can also be named by the end of its path.
        listed = re.findall(r"(?m)^worktree (.+)", _ask(git, "worktree", "list", "--porcelain"))
        ends = tuple(f"/{name}" for name in names)
        found += [real(path) for path in listed if path.endswith(ends)]
    return [folder for folder in dict.fromkeys(found) if (folder / ".git").exists()]


def _uncommitted(folder: Path, context: GuardContext, earlier: Sequence[Step]) -> int:
    # A new file in a throwaway checkout is mostly the output of what was tried there.
    untracked = "no" if is_temporary(folder, context) else "normal"
    return len(saving.unsaved(folder.as_posix(), [], untracked, _saves(earlier)))


def _is_only_copy(git: Step, branch: str) -> bool:
    """A branch that was pushed and then squashed looks unmerged, and is deleted every day."""
    if UNKNOWN in branch or git.has("r") or _ask(git, "config", f"branch.{branch}.merge"):
        return False
    ref, others = f"refs/heads/{branch}", (f"--exclude={branch}", "--branches", "--remotes")
    if not _ask(git, "rev-list", "-1", ref, "--not", *others, "--tags", "--"):
        return False
    changed = _ask(git, "diff", "--name-only", "-z", f"HEAD...{ref}", "--").split("\0")
    differing = _ask(git, "diff", "--name-only", "-z", "HEAD", ref, "--").split("\0")
    return bool(set(changed) & set(differing) - {""})


def _saves(earlier: Sequence[Step]) -> list[Step]:
    """git's own steps. One that is piped into `tee` writes what that does."""
    found = []
    for step in earlier:
        if step.program == "tee" and step.fed_by:
            step = step.fed_by[-1]._replace(writes=tuple(step.operands))
        found.append(_subcommand(step))
    return found


def _discarded(git: Step) -> list[str] | None:
    """The paths whose changes would go. None if none would, and empty for all."""
    if git.program == "reset" and git.has("", "--hard"):
        return []
    if git.program == "read-tree" and git.has("u") and git.has("", "--reset"):
        return []
    if git.program in ("checkout", "switch") and git.has("f", "--force", "--discard-changes"):
        return git.words[git.words.index("--") + 1 :] if "--" in git.words else []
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
    if git.program == "checkout-index" and git.has("f", "--force"):
        is_export = git.has("", "--prefix", "--temp")
        return None if is_export else [] if git.has("a", "--all") else git.operands or None
    if git.program == "rm" and git.has("f", "--force") and not git.has("n", "--cached"):
        return git.operands or None
    if git.program == "clean" and git.has("f", "--force") and not git.has("nXi", "--dry-run"):
        return _cleaned(git)
    return None


def _cleaned(git: Step) -> list[str]:
    kept = [f":!{b}" for a, b in pairwise(git.words) if a in ("-e", "--exclude")]
    kept += [f":!{word[10:]}" for word in git.words if word.startswith("--exclude=")]
    return (git.without("-e", "--exclude").operands or ["."]) + kept


def _is_disposable(here: Path, context: GuardContext) -> bool:
    """A second worktree, or a clone, that was made in a place for throwaway things."""
    from second_brain.project import find_checkout

    root = find_checkout(here).root
    is_elsewhere = root != context.root or (root / ".git").is_file()
    return is_elsewhere and (
        is_temporary(root, context) or root.parent.parts[-2:] == (".claude", "worktrees")
    )


def check_hg_and_svn(
    step: Step, context: GuardContext, earlier: Sequence[Step]
) -> Iterator[Verdict]:
    """Ask before Mercurial or Subversion discards changes.

    Unlike git, they are not asked what would be lost, because a checkout can make them run code.
    """
    named = set(step.operands[:2])
    if step.program == "hg":
        is_undoing = named & {"revert", "update", "up", "checkout", "co"}
        is_loss = is_undoing and step.has("C", "--no-backup", "--clean")
        is_loss = is_loss or (named & {"purge", "clean"} and not step.has("p", "--print"))
    elif step.program == "svn":
        is_loss = "revert" in named and step.has("R", "--recursive", "--depth")
        is_loss = is_loss or ("cleanup" in named and step.has("", "--remove-unversioned"))
    else:
        return
    if is_loss and not step.is_rehearsal:
        reason = "It discards whatever is uncommitted, and keeps no copy."
        yield Verdict("discard-work", "ask", reason, "save a diff first, or name the files.")
