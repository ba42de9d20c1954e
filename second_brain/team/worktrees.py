"""Git worktrees for agents to work in. The person's files, index and HEAD are left as they are."""

import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from second_brain import git, processes
from second_brain.errors import UserError
from second_brain.text import one_line, shorten

# Like virtual environments, these are ignored by git, needed by tests, and too large to copy.
DEPENDENCIES = ("vendor", ".bundle", "deps", "Pods", ".yarn")
MAX_COPIED_BYTES = 50_000_000
PATCH = ("--binary", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")
PREFIXES = ("--src-prefix=a/", "--dst-prefix=b/")
# `git worktree` reads every other worktree's files, and fails on one that is half made.
_worktrees = threading.Lock()


class Repo:
    """One checkout. Every commit that is made here is on no branch until `branch` names it."""

    def __init__(self, root: Path, environ: Mapping[str, str]) -> None:
        self.root = root
        self.environ = {k: v for k, v in environ.items() if k not in git.STEERING}

    @classmethod
    def at(cls, folder: Path, environ: Mapping[str, str]) -> "Repo":
        if not processes.which("git", environ):
            raise UserError("git is not on PATH; install it, and try again.")
        if not (top := git.ask(folder, "rev-parse", "--show-toplevel")):
            raise UserError(f"{folder} is not in a git repository; go to one, or run `git init`.")
        return cls(Path(top), environ)

    def git(
        self,
        *arguments: str,
        folder: Path | None = None,
        given: bytes = b"",
        environ: Mapping[str, str] = {},
    ) -> bytes:
        """Run git with `given` as its input, and `environ` added to its environment."""
        # Hooks are for the person's own checkouts and commits.
        no_hooks = ("-c", f"core.hooksPath={os.devnull}")
        # A worktree lies deeper than the checkout, and Windows allows a path 260 characters.
        long_paths = ("-c", "core.longpaths=true")
        done = git.run(
            folder or self.root,
            *no_hooks,
            *long_paths,
            *arguments,
            environ={**self.environ, **environ},
            given=given,
            survive_ctrl_c=True,  # Ctrl-C must not end the git that saves a worker's edits.
        )
        if done.returncode:
            said = shorten(one_line(done.stderr.decode(errors="replace")), 300)
            raise UserError(f"git {arguments[0]} failed in {folder or self.root}: {said}")
        return done.stdout

    def has(self, revision: str) -> bool:
        return bool(git.resolve(self.root, revision))

    def snapshot(self) -> str:
        """Return HEAD, or a commit on top of it with all uncommitted and untracked work."""
        head = self._text("rev-parse", "HEAD") if self.has("HEAD") else ""
        with self._temporary_index() as index:
            # Start from the real index, which knows the unchanged and the force-added files.
            real = self.root / self._text("rev-parse", "--git-path", "index")
            with suppress(FileNotFoundError):
                shutil.copy2(real, index["GIT_INDEX_FILE"])
            # git lists an untracked repository inside this one as a folder.
            nested = self.git("ls-files", "-z", "-o", "--exclude-standard").split(b"\0")
            left = [
                *self._unignored_dependencies(),
                *(os.fsdecode(n[:-1]) for n in nested if n.endswith(b"/")),
            ]
            excluded = [f":(exclude,literal){name}" for name in left]
            self.git("add", "-A", "--", ".", *excluded, environ=index)
            return self._commit_index(index, head, "Uncommitted work")

    def add(
        self,
        commit: str,
        contents: Mapping[str, bytes],
        message: str,
        runnable: Container[str] = (),
    ) -> str:
        """Return a commit on top of `commit` that has these files too."""
        if not contents:
            return commit
        with self._temporary_index() as index:
            self.git("read-tree", commit, environ=index)
            for path, data in contents.items():
                blob = self.git("hash-object", "-w", "--stdin", given=data).decode().strip()
                mode = "100755" if path in runnable else "100644"
                entry = ("update-index", "--add", "--cacheinfo", mode, blob, path)
                self.git(*entry, environ=index)
            return self._commit_index(index, commit, message)

    def restore(self, commit: str, source: str, paths: Sequence[str], message: str) -> str:
        """Return a commit on top of `commit` in which these paths are as they are in `source`."""
        if not paths:
            return commit
        with self._temporary_index() as index:
            self.git("read-tree", commit, environ=index)
            reset = ("--literal-pathspecs", "reset", "-q", source, "--", *paths)
            self.git(*reset, environ=index)
            return self._commit_index(index, commit, message)

    def check_out(self, commit: str, folder: Path) -> None:
        with _worktrees:
            self.git("worktree", "add", "-q", "--force", "--detach", str(folder), commit)

    def remove(self, folder: Path) -> None:
        """Remove a worktree, even if its folder has gone and only git remembers it."""
        with _worktrees, suppress(UserError):
            _remove_junctions(folder)
            self.git("worktree", "remove", "--force", "--force", str(folder))

    def why_lost(self, folder: Path, path: str) -> str:
        """Return why a file written in a worktree could not be committed, if it could not."""
        if any(path.startswith(f"{name}/") for name in self._submodules(folder)):
            return f"{path} is in a submodule, which cannot be changed from here."
        if git.output(folder, "check-ignore", "-q", "--", f"./{path}") is not None:
            return f"git ignores {path}, so it would be lost. Choose another path."
        return ""

    def commit(self, folder: Path, message: str) -> str:
        """Commit all that a worktree holds. With no change, its HEAD is returned."""
        self.git("add", "-A", folder=folder)
        head = self._text("rev-parse", "HEAD", folder=folder)
        made = self._commit(self._text("write-tree", folder=folder), head, message)
        self.git("update-ref", "--no-deref", "HEAD", made, folder=folder)
        return made

    def changed(self, base: str, commit: str) -> list[str]:
        return self._names("diff-tree", "-r", "-z", "--name-only", "--no-renames", base, commit)

    def diff(self, base: str, commit: str) -> bytes:
        return self.git("diff-tree", "-p", *PATCH, *PREFIXES, base, commit)

    def read(self, commit: str, path: str) -> bytes | None:
        return git.output(self.root, "cat-file", "blob", f"{commit}:{path}", seconds=60)

    def combine(self, onto: str, base: str, commit: str, message: str) -> str:
        """Return a commit on top of `onto` that makes the change from `base` to `commit`."""
        with self._temporary_index() as index:
            self.git("read-tree", onto, environ=index)
            if patch := self.diff(base, commit):
                apply = ("apply", "--cached", "--whitespace=nowarn")
                self.git(*apply, given=patch, environ=index)
            return self._commit_index(index, onto, message)

    def destination(self, into: str) -> str:
        """Check the value of --into. Return a folder's absolute path, or a new branch's name."""
        # A branch may well be called `docs`, so a bare name is a folder only if it is a checkout.
        is_path = os.path.isabs(into) or re.match(r"\.\.?(?:[/\\]|$)", into)
        if is_path or os.path.exists(os.path.join(into, ".git")):
            if not os.path.isdir(into):
                raise UserError(
                    f"{into} is not a folder; give a checkout such as `.`, or a branch."
                )
            return git.ask(Path(into), "rev-parse", "--show-toplevel") or os.path.abspath(into)
        if into.startswith("-") or not git.ask(self.root, "check-ref-format", "--branch", into):
            raise UserError(
                f"{into!r} is neither a folder nor a valid branch name; correct --into."
            )
        if self.has(f"refs/heads/{into}"):
            raise UserError(f"The branch {into} exists; give a new name, or a folder such as `.`.")
        return into

    def branch(self, name: str, commit: str) -> None:
        if git.resolve(self.root, f"refs/heads/{name}") != commit:
            self.git("branch", "--no-track", "--", name, commit)

    def apply(self, patch: bytes, folder: Path) -> None:
        """Apply a whole patch or none of it to the files in `folder`. The index is not changed."""
        # Below the root of a checkout, git would skip every path in silence.
        above = {"GIT_CEILING_DIRECTORIES": str(folder.resolve().parent)}
        self.git("apply", "--whitespace=nowarn", folder=folder, given=patch, environ=above)

    def link_dependencies(self, folder: Path) -> None:
        """Reset a worktree to its commit, and add the person's ignored files that tests need."""
        _remove_junctions(folder)
        self.git("reset", "-q", "--hard", folder=folder)
        self.git("clean", "-qffdx", folder=folder)  # An agent may have written ignored files.
        ignored = self._names("ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory")
        submodules = self._submodules(folder)
        for name in [*ignored, *self._unignored_dependencies(), *submodules]:
            source, target = self.root / name, folder / name
            with suppress(OSError):  # If the tests need this file, they will report it.
                if name in submodules:
                    no_git = shutil.ignore_patterns(".git")
                    shutil.copytree(source, target, True, no_git, dirs_exist_ok=True)
                if target.exists() or not target.parent.is_dir():
                    continue
                if source.name == "node_modules":
                    self._link_packages(source, target, folder)
                elif source.name in DEPENDENCIES or _is_venv(source):
                    _link(target, source)
                elif source.is_file() and source.stat().st_size <= MAX_COPIED_BYTES:
                    shutil.copy2(source, target)  # Keep its age, or `make` would think it fresh.

    def _submodules(self, folder: Path) -> list[str]:
        staged = self._names("ls-files", "-z", "--stage", folder=folder)
        return [line.partition("\t")[2] for line in staged if line.startswith("160000")]

    def _unignored_dependencies(self) -> list[str]:
        """List installed packages that git does not ignore. They are not the person's work."""
        names = self._names("ls-files", "-z", "-o", "--exclude-standard", "--directory")
        return [n for n in names if n.endswith("node_modules") or _is_venv(self.root / n)]

    def _link_packages(self, source: Path, target: Path, folder: Path) -> None:
        """Link each package separately, so that a workspace's own ones lead into the worktree."""
        target.mkdir()
        for entry in source.iterdir():
            real = entry.resolve()
            if entry.name.startswith("@") and not entry.is_symlink():
                self._link_packages(entry, target / entry.name, folder)
            elif real.is_relative_to(self.root) and "node_modules" not in real.parts:
                _link(target / entry.name, folder / real.relative_to(self.root))
            elif not entry.name.startswith((".cache", ".vite")):
                _link(target / entry.name, real)

    @contextmanager
    def _temporary_index(self) -> Iterator[dict[str, str]]:
        with tempfile.TemporaryDirectory(prefix="sb-index-") as scratch:
            yield {"GIT_INDEX_FILE": os.path.join(scratch, "index")}

    def _commit_index(self, index: dict[str, str], parent: str, message: str) -> str:
        tree = self.git("write-tree", environ=index).decode().strip()
        return self._commit(tree, parent, message)

    def _commit(self, tree: str, parent: str, message: str) -> str:
        if parent and tree == self._text("rev-parse", f"{parent}^{{tree}}"):
            return parent
        identity: dict[str, str] = {}
        try:
            self.git("var", "GIT_COMMITTER_IDENT")
            self.git("var", "GIT_AUTHOR_IDENT")
        except UserError:
            for role in ("AUTHOR", "COMMITTER"):
                identity |= {
                    f"GIT_{role}_NAME": "Second Brain",
                    f"GIT_{role}_EMAIL": "sb@localhost",
                }
        command = ("commit-tree", "--no-gpg-sign", *(("-p", parent) if parent else ()), tree)
        return self.git(*command, given=message.encode(), environ=identity).decode().strip()

    def _text(self, *arguments: str, folder: Path | None = None) -> str:
        return os.fsdecode(self.git(*arguments, folder=folder)).strip()

    def _names(self, *arguments: str, folder: Path | None = None) -> list[str]:
        listed = self.git(*arguments, folder=folder).split(b"\0")
        return [os.fsdecode(name).rstrip("/") for name in listed if name]


def _link(target: Path, source: Path) -> None:
    if sys.platform == "win32":
        from second_brain import windows

        if source.exists():
            windows.link(target, source)
    else:
        target.symlink_to(source)


def _remove_junctions(folder: Path) -> None:
    if sys.platform == "win32":
        from second_brain import windows

        windows.remove_junctions(folder)


def _is_venv(path: Path) -> bool:
    return os.path.isfile(path / "pyvenv.cfg")
