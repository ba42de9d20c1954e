"""Decide from the command whether its output may be shortened, and how."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from second_brain import shell
from second_brain.context.compress import diagnostics, git, listings, noise

SHORT_LINES = 40
SHORT_CHARACTERS = 2_000
# Work is done line by line, and beyond this a hook would be late.
MAX_LINES = 60_000
MAX_CHARACTERS = 20_000_000
FEW_COMMITS = 10

Words = list[str]
Step = noise.Noise | Callable[[list[str]], list[str]]

_SILENT = "cd pushd export unset set source . true mkdir touch rm cp mv sleep".split()
# Not every command that `testruns` knows: only the runners whose output `noise` can read.
_TESTERS = "pytest py.test unittest jest vitest tox nox".split()
_LINTERS = "ruff eslint mypy tsc flake8".split()
_INSTALLERS = "pip pip3 uv poetry npm pnpm yarn apt apt-get".split()
_INSTALLING = "install i ci add sync update upgrade".split()
_CHECKING = r"(?:t$|test|check|lint|type-?check|build)"
_CONTENT = (
    r"--(?:json|format|porcelain|diff|patch|help|list|collect-only|co$|dry-run|simulate|show|print"
    r"|null)|-json$|-list$|(?:--[\w-]++=)?(?:json(?:-\S++)?|sarif|junit|github|gitlab|tap)$"
)
_LOG_CONTENT = r"-[pucLz]|--(?:pretty|graph|grep|cc|raw|name-|\w{0,5}stat|word-diff|reverse)"
_GREP_CONTENT = r"-[a-zA-Z]{0,9}[ABCchoZz\d]|--(?:\w{1,6}-)?context|--(?:passthru|count|only|no-f)"
_FIND_CONTENT = r"-(?:exec|ok|printf|print0|ls)"


class Shortened(NamedTuple):
    text: str
    left_out: str


class _Format(NamedTuple):
    left_out: str
    steps: tuple[Step, ...]
    # A greedy format reads every line as its own, so it is used only if no other command prints.
    is_greedy: bool = False


_PASSES = _Format(
    "passing tests, progress and distant source lines",
    (*noise.TESTS, noise.CARGO, noise.without_far_source, noise.without_runner_frames),
)
_LINTS = _Format("quoted source and repeats of a message", (noise.CARGO, diagnostics.grouped))
_PROGRESS = _Format("progress for each package", noise.INSTALLS)
_TRANSFER = _Format("progress and the rest of long lists", (noise.GIT, git.changes))


def compress(commands: list[Words], is_filtered: bool, output: str) -> Shortened | None:
    """The output made shorter, or `None` when it should pass through as it is."""
    if is_filtered or len(output) > MAX_CHARACTERS:
        return None
    size = output.count("\n") + output.count("\r") - output.count("\r\n")
    if (size < SHORT_LINES and len(output) < SHORT_CHARACTERS) or size > MAX_LINES:
        return None
    formats = _formats(commands, output)
    if not formats:
        return None
    plain = re.sub(r"\x1b\[[\d;]{0,30}+[A-Za-z]", "", output)
    lines = plain.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    left_out = []
    for each in formats:
        before = lines
        for step in each.steps:
            if not isinstance(step, noise.Noise):
                lines = step(lines)
            elif any(sign in plain for sign in step.signs):
                lines = step.drop(lines)
        if lines != before:
            left_out.append(each.left_out)
    text = "\n".join(b for a, b in pairwise(["", *lines]) if a or b).rstrip("\n")
    # When all is noise, its last line still shows what kind.
    text = text or plain.rstrip().rpartition("\n")[2]
    if not left_out or len(text) * 3 > len(output) * 2:
        return None
    return Shortened(text, "; ".join(left_out))


def _formats(commands: list[Words], output: str) -> list[_Format]:
    """The formats that apply. There are none unless every command that prints is a known one."""
    found: list[_Format] = []
    printing = 0
    for words, following in pairwise([*commands, []]):
        if not words or _is_silent(words, following):
            continue
        known = None if _has(words, _CONTENT) else _format(words)
        if not known:
            return []
        printing += 1
        # A script may run a linter instead of tests, and then only its output tells.
        if known is _PASSES and not any(s in output for tool in noise.TESTS for s in tool.signs):
            known = _LINTS if _is_script(words) else known
        if known not in found:
            found.append(known)
    if printing > 1 and any(each.is_greedy for each in found):
        return []
    # A traceback has lines that look like a linter's, and their order matters.
    return [each for each in found if each is not _LINTS or _PASSES not in found]


def _is_silent(words: Words, following: Words) -> bool:
    """A wrapper counts as silent, because the command that it runs comes next in the list."""
    name = words[0]
    if name in _SILENT or words[:2] == ["git", "add"]:
        return True
    if name in shell.SHELLS:
        return bool(following) and shell.code_given(words) is not None
    return shell.layers(words)[1:2] == [following]


def _has(words: Words, pattern: str) -> bool:
    return any(map(re.compile(pattern).match, words[1:]))


def _operands(words: Words) -> Words:
    valued = ("-C", "-c", "--prefix", "--filter")
    return [w for before, w in pairwise(words) if w[:1] not in "-+" and before not in valued]


def _is_script(words: Words) -> bool:
    names = [word for word in _operands(words) if word != "run" and "=" not in word]
    is_check = [bool(re.match(_CHECKING, name)) for name in names]
    if words[0] in ("make", "just"):
        return bool(names) and all(is_check)
    return words[0] in ("npm", "pnpm", "yarn", "bun") and is_check[:1] == [True]


def _format(words: Words) -> _Format | None:
    name, operands = words[0], _operands(words)
    action = operands[0] if operands else ""
    if name == "git":
        return _git(action, words)
    if name in _TESTERS or (name in ("go", "cargo") and action == "test") or _is_script(words):
        return _PASSES
    if name in _LINTERS:
        return None if name == "ruff" and action != "check" else _LINTS
    if name in ("go", "cargo") and action in ("vet", "build", "check", "clippy", "install"):
        return _LINTS
    if name in _INSTALLERS:
        verb = operands[1] if action == "pip" and operands[1:] else action
        return _PROGRESS if verb in _INSTALLING or words == ["yarn"] else None
    return _listing(name, words)


def _listing(name: str, words: Words) -> _Format | None:
    is_search = name in ("grep", "egrep", "rg")
    if is_search and not _has(words, r"-[a-zA-Z]{0,9}[lL]|--files"):
        # Lines of a single file are its content, even when they look like `name: text`.
        is_wide = name == "rg" or _has(words, r"-[a-zA-Z]{0,9}[rRH]|--recursive|[^*]*+\*")
        is_one_file = len(_operands(words)) == 2 and re.search(r"\w\.\w{1,5}$", words[-1])
        if is_one_file and "*" not in words[-1] and not words[-1].startswith("-"):
            return None
        if _has(words, _GREP_CONTENT) or not (is_wide or len(_operands(words)) > 2):
            return None
        return _Format("further matches", (listings.matches,), True)
    if is_search or (name == "find" and not _has(words, _FIND_CONTENT)):
        return _Format("further names", (listings.paths,), True)
    if name == "ls":
        return _Format("further names and their details", (listings.ls,), True)
    if name == "tree" and not _has(words, "-[LJX]"):
        return _Format("deeper levels", (listings.tree,), True)
    return None


def _git(action: str, words: Words) -> _Format | None:
    if action == "log":
        options = words[words.index("log") :]
        asked = re.search(r" (?:-n ?|-|--max-count[= ])(\d{1,9})\b", " ".join(options))
        if _has(options, _LOG_CONTENT) or (asked and int(asked[1]) <= FEW_COMMITS):
            return None
        if asked:
            return _Format("commit bodies", (partial(git.log, limit=None),), True)
        return _Format("commit bodies and older commits", (git.log,), True)
    if action == "grep":
        return _listing("rg", ["rg", *words[words.index("grep") + 1 :]])
    if action == "status" and not _has(words, "-v|--verbose|-z"):
        return _Format("further file names", (git.status,), True)
    if action == "branch":
        return _Format("further branches", (git.branches,), True)
    if action in ("clone", "fetch", "pull", "push", "checkout", "switch", "commit", "merge"):
        return _TRANSFER
    return None
