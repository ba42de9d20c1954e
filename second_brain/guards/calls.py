"""Judging one tool call before it runs. The hook and `sb guard explain` both call `judge`.

A hook imports this module for every call, so the parsers and guards are imported only when needed.
"""

import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from second_brain import log
from second_brain.guards.confirm import is_ours
from second_brain.guards.steps import Step
from second_brain.guards.table import FILE_WRITES, GUARDS, needs_parsing
from second_brain.guards.verdicts import GuardContext, Verdict
from second_brain.records import EDIT_TOOLS, SHELL_TOOLS
from second_brain.text import one_line

MAX_SECONDS = 0.5
MAX_GIT_STEPS = 30  # Judging a git command may start git.
TOO_LONG = Verdict(
    "too-long", "ask", "The call is too long to be checked in full.", "split it into shorter ones."
)


class Judgement(NamedTuple):
    verdicts: list[Verdict]  # Denials come first.
    written: list[str]  # The files that a command would write.


def judge(tool: str, given: Mapping[str, Any], context: GuardContext) -> Judgement:
    """Judge a call to `tool` with the arguments `given`.

    Raises `ValueError` for a command that cannot be parsed.
    """
    written: list[str] = []
    found = dict.fromkeys(_check_call(tool, given, context, written))
    return Judgement(sorted(found, key=lambda verdict: verdict.decision != "deny"), written)


def _check_call(
    tool: str, given: Mapping[str, Any], context: GuardContext, written: list[str]
) -> Iterator[Verdict]:
    if tool in SHELL_TOOLS and given.get("command"):  # Monitor may be given a WebSocket instead.
        line = str(given["command"])
        yield from _check_own_rules(line, context)
        if tool == "PowerShell" or needs_parsing(line):
            yield from _check_command(tool, line, context, written)
    elif tool in EDIT_TOOLS:
        from second_brain.guards import writes

        if file := str(given.get("file_path") or given.get("notebook_path") or ""):
            is_absolute = re.match(r"[/\\]|\w:", file)
            yield from writes.judge(file if is_absolute else f"{context.cwd}/{file}", context)
    elif context.settings.credential_guard and not is_ours(tool):
        from second_brain.guards import network

        target = given["ws"] if isinstance(given.get("ws"), dict) else given
        hosts = re.findall(r"^\w+://([\w.-]+)", str(target.get("url", "")))
        yield from network.check_keys_in_text(json.dumps(given).replace("\\n", "\n"), hosts)


def _check_command(
    tool: str, line: str, context: GuardContext, written: list[str]
) -> Iterator[Verdict]:
    """Give each step of the line to each guard, and add the files that it writes to `written`."""
    from second_brain.guards import writes

    if tool == "PowerShell":
        from second_brain.guards.powershell import read
    else:
        from second_brain.guards.script import read

    settings = context.settings
    known = {
        "HOME": settings.user_home.as_posix(),
        "CLAUDE_PROJECT_DIR": context.root.as_posix(),
        "SB_HOME": settings.home.as_posix(),
    }
    steps, unread = read(line, context.cwd, known)
    is_incomplete = bool(unread) and (tool == "PowerShell" or needs_parsing("\n".join(unread)))
    judged_files: set[str] = set()

    def check_writes(step: Step, *_: object) -> Iterator[Verdict]:
        for file in writes.targets(step):
            if file not in judged_files and time.process_time() < deadline:
                judged_files.add(file)
                written.append(file)
                yield from writes.judge(file, context)

    checks = [
        (guard, check_writes if guard is FILE_WRITES else guard.load())
        for guard in GUARDS
        if guard is FILE_WRITES or getattr(settings, guard.setting)
    ]
    deadline = time.process_time() + MAX_SECONDS
    git_steps = 0
    for number, step in enumerate(steps):
        is_git = step.program == "git" and needs_parsing(" ".join(step.words))
        if is_git:
            git_steps += 1
        earlier = steps[:number]
        for guard, check in checks:
            if guard.asks_git and (not is_git or git_steps > MAX_GIT_STEPS):
                continue
            try:
                yield from check(step, context, earlier)
            except Exception as error:  # noqa: BLE001 - the other steps are still judged.
                log.error(settings.home, "guard, which let one step pass", error)
        if time.process_time() >= deadline:
            is_incomplete = True
            break
    if settings.tool_guard and (is_incomplete or git_steps > MAX_GIT_STEPS):
        yield TOO_LONG


def _check_own_rules(line: str, context: GuardContext) -> Iterator[Verdict]:
    """Apply the commands that the person has listed in the `guard_rules` setting."""
    # A rule that was copied from a web page may have no-break spaces.
    for entry in filter(None, map(one_line, context.settings.guard_rules.split(","))):
        decision = "ask" if entry.startswith("ask:") else "deny"
        named = entry.removeprefix(f"{decision}:").strip()
        if context.settings.tool_guard and named and named.split()[0] in line:
            from second_brain import shell

            if shell.runs(line, named):
                reason = f"The person has a rule against `{named}`."
                yield Verdict("own-rule", decision, reason, "ask them to run it.")
