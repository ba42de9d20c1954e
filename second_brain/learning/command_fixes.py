"""Finding a command that failed and the steps that made it pass. No model is used."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from second_brain import git, testruns, user_text
from second_brain.records import EDIT_TOOLS, SHELL_TOOLS, Record
from second_brain.store.conversations.transcript import PROMPTERS, Turn
from second_brain.testruns import error_line
from second_brain.text import one_line

MAX_STEPS = 4
MAX_COMMAND_CHARS = 160
UNNAMED_EDIT = "editing a file that was not committed"
# These commands only read. When one fails, that is its answer, and none of them fixes anything.
READ_ONLY = re.compile(
    r"(?:ls|cat|head|tail|grep|rg|find|fd|which|type|test|\[|diff|cmp|echo|printf|pwd|cd|wc|stat|file"
    r"|tree|sleep|ps|env|sed -n|awk|jq|curl|gh|lsof|pgrep"
    r"|git (?:status|diff|log|show|grep|blame|branch|config --get|rev-parse|ls-files))(?:\s|$)"
    r"|.*--(?:help|version)\b"
)
# Why these git commands fail, and what fixes that, is seldom particular to a project.
ROUTINE = re.compile(r"git (?:add|checkout|commit|fetch|merge|pull|push|rebase|stash|switch)\b")
MANIFESTS = (
    *("Makefile", "justfile", "package.json", "pyproject.toml", "tox.ini", "Cargo.toml"),
    *("Dockerfile", "Taskfile.yml", ".gitlab-ci.yml", ".github/workflows"),
)


class Fix(NamedTuple):
    failed: Turn
    steps: tuple[Turn, ...]
    passed: Turn
    in_vain: tuple[Turn, ...] = ()  # Steps after which it failed in the same way again.


def find(turns: Sequence[Turn]) -> Iterator[Fix]:
    """Each failed command that later passed, where the steps between are worth a note."""
    results = [turn for turn in turns if turn.tool in ("Read", *EDIT_TOOLS, *SHELL_TOOLS)]
    broken: dict[str, int] = {}
    for at, turn in enumerate(results):
        if turn.tool in EDIT_TOOLS or not _is_action(turn.subject):
            continue
        command = _core_command(turn.subject)
        if turn.status == "fail" and not ROUTINE.match(command):
            broken.setdefault(command, at)
        elif turn.status == "pass":
            # The same command, or the same with something in front, such as `uv run`.
            for known in [
                each for each in broken if command == each or command.endswith(f" {each}")
            ]:
                start = broken.pop(known)
                steps = _steps(results[start + 1 : at])
                if _is_lesson(steps, results[:start], is_same=command == known):
                    yield _split_useful_steps(
                        results[start : at + 1], steps, is_same=command == known
                    )


def _split_useful_steps(run: Sequence[Turn], steps: tuple[Turn, ...], *, is_same: bool) -> Fix:
    """Separate the steps after the last identical failure from those that did not help."""
    first = (_core_command(run[0].subject), error_line(run[0].text))
    failures = (
        n
        for n, t in enumerate(run)
        if t.status == "fail" and (_core_command(t.subject), error_line(t.text)) == first
    )
    useful = _steps(run[max(failures) : -1])
    if is_same and not useful:
        return Fix(run[0], steps, run[-1])
    return Fix(run[0], useful, run[-1], tuple(step for step in steps if step not in useful))


def _core_command(command: str) -> str:
    """The command without a leading `cd` or `sleep`, and without a trailing `head` or `tail`."""
    command = re.sub(r"^(?:cd /\S+|sleep \d+) && |(?<=\bgit )-C /\S+ ", "", one_line(command))
    return re.sub(r"(?: 2>&1)?(?: \| (?:tail|head)(?: -\w+| \d+)*)?$", "", command)


def _is_action(command: str) -> bool:
    last = _core_command(command).rpartition("&& ")[2]
    return (
        "\n" not in command.strip()
        and 0 < len(command) <= MAX_COMMAND_CHARS
        and not READ_ONLY.match(last)
    )


def _steps(between: Sequence[Turn]) -> tuple[Turn, ...]:
    done = [turn for turn in between if turn.status in ("pass", "ran")]
    done = [t for t in done if t.tool in EDIT_TOOLS or not testruns.is_test(t.subject)]
    acts = [
        t
        for t in done
        if t.tool in EDIT_TOOLS
        or not READ_ONLY.match(_core_command(t.subject).rpartition("&& ")[2])
        or ">" in _core_command(t.subject)
    ]
    return tuple({turn.subject: turn for turn in acts}.values())


def _is_lesson(steps: Sequence[Turn], earlier: Sequence[Turn], *, is_same: bool) -> bool:
    """False for a flaky command, a long search, or the agent fixing its own last edit."""
    if len(steps) > MAX_STEPS or (is_same and not steps):
        return False
    edits = [step for step in steps if step.tool in EDIT_TOOLS]
    if any(step not in edits and not _is_action(step.subject) for step in steps):
        return False
    return not (edits and any(turn.tool in EDIT_TOOLS for turn in earlier))


def describe(fix: Fix, turns: Sequence[Turn], root: Path) -> Record | None:
    """The note for a fix, or None if nothing can be said of what helped.

    The error's text goes in `about`, which is matched but never injected.
    """
    failed, passed = _core_command(fix.failed.subject), _core_command(fix.passed.subject)
    commands, files, steps = {failed, passed}, [], []
    for step in (*fix.steps, *fix.in_vain):
        if step.tool not in EDIT_TOOLS:
            commands.add(_core_command(step.subject))
            steps.append(f"running `{_core_command(step.subject)}`")
        # The agent chose the name of a file that is not committed, so that is its text.
        elif path := git.ask(
            root, "ls-tree", "--name-only", "--full-name", "HEAD", "--", step.subject
        ):
            files.append(path.splitlines()[0])
            is_plain = re.fullmatch(r"[\w./@+-]{1,160}", files[-1])
            steps.append(f"editing {files[-1] if is_plain else 'a file'}")
        else:
            steps.append(UNNAMED_EDIT)
    steps, tried = steps[: len(fix.steps)], list(dict.fromkeys(steps[len(fix.steps) :]))
    if passed == failed and set(steps) == {UNNAMED_EDIT}:
        return None
    how = f"after {', then '.join(dict.fromkeys(steps))}" if steps else ""
    how = " ".join(filter(None, ["" if passed == failed else f"as `{passed}`", how]))
    error = error_line(fix.failed.text)
    known = _known_commands(turns, root)
    text = f"`{failed}` failed, and passed {how}."
    if tried:
        text += f" No help: {', '.join(tried)}."
    return Record(
        text,
        title=f"When `{failed}` fails",
        kind="lesson",
        method="observed",
        about=(f"command:{failed}", *([f"error:{error}"] if error else []), *files),
        vouched=all(_is_among(command, known) for command in commands),
        clean=all(
            t.is_clean and not t.quoted for t in (fix.failed, *fix.steps, *fix.in_vain, fix.passed)
        ),
    )


def _known_commands(turns: Sequence[Turn], root: Path) -> str:
    """Text in which trusted commands are found: committed manifests, and the person's words.

    The working tree does not count, because the agent can edit it.
    """
    said = [
        turn.text for turn in turns if turn.speaker in PROMPTERS and user_text.is_short(turn.text)
    ]
    texts = [sentence for text in said for sentence in user_text.own_sentences(text)]
    for path in git.ask(
        root, "ls-tree", "-r", "--name-only", "HEAD", "--", *MANIFESTS
    ).splitlines()[:30]:
        texts.append(text := git.ask(root, "cat-file", "blob", f"HEAD:./{path}"))
        if path in ("Makefile", "justfile"):
            runner = "make" if path == "Makefile" else "just"
            texts += [
                runner,
                *(f"{runner} {name}" for name in re.findall(r"(?m)^([\w-]+):(?!=)", text)),
            ]
        elif path == "package.json":
            runners = ("npm", "npm run", "pnpm", "pnpm run", "yarn", "bun run")
            texts += [
                f"{runner} {name}" for runner in runners for name in (*_scripts(text), "install")
            ]
    return "\n".join(texts)


def _scripts(manifest: str) -> list[str]:
    try:
        return list(json.loads(manifest)["scripts"])
    except (ValueError, LookupError, TypeError):
        return []


def _is_among(command: str, known: str) -> bool:
    """Whether `known` has the whole command, and not only a longer one that starts like it."""
    before, after = (
        r"(?:^[\s@-]*|[`\"']|(?:&&|;|run:|RUN|[Rr]un|[Tt]ry) )",
        r"(?:[`\"']|[.!]?\s*$| &&|;|, )",
    )
    return re.search(before + re.escape(command) + after, known, re.MULTILINE) is not None
