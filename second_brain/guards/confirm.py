"""Calls to Second Brain that the agent may make only with the person's approval.

The PreToolUse hook finds such a call (`requests`), records it as pending (`expect`) and asks the
person. The client runs the call only on a yes. So a call that arrives and finds itself pending
(`redeem`) was approved.
"""

import json
import re
import shlex
import sqlite3
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from second_brain import clock
from second_brain.files import read_at_most
from second_brain.guards.table import names_sb
from second_brain.records import SHELL_TOOLS
from second_brain.text import decode, digest, one_line

PENDING_SECONDS = 3600
SHELL = "shell:"
# `sb.cmd`, with the path and the call operator that may come before it.
WINDOWS_SB = (
    r"""(?<![^\s;(|])(?:[&.] +)?(?:"[^"\n]{0,500}[\\/]sb\.cmd"|'[^'\n]{0,500}[\\/]sb\.cmd'"""
    r"""|(?:[^\s"';(|]{0,500}[\\/])?sb\.cmd(?= ))"""
)
TOOLS = {
    "pin_to_user": "pin this to USER.md, which every session reads: {text}",
    "pin_to_project": "pin this to PROJECT.md, which every session here reads: {text}",
    "archive_to_wiki": "move {id} from the hot tier to the wiki",
    "dream_accept": "accept dream {id}{only}",
}
COMMANDS = (
    ("pin",),
    ("forget",),
    ("unhelpful",),
    ("confirm",),
    ("accept",),
    ("dispute",),
    ("undo",),
    ("purge",),
    ("dream", "accept"),
    ("project", "join"),
    ("project", "split"),
    ("project", "take"),
    ("config", "set"),
    ("config", "unset"),
    ("code", "verify"),
    ("share",),
    ("swarm",),
    ("team", "run"),
    ("trial", "start"),
    ("trial", "end"),
    ("code-review", "dismiss"),
    ("connect",),
    ("uninstall",),
)


class Request(NamedTuple):
    call: str  # A key by which the call is recognized when it arrives.
    wish: str  # What the person is asked to allow.
    dream: str = ""


def expect(db: sqlite3.Connection, call: str, session: str, now: float) -> None:
    db.execute("REPLACE INTO confirmations VALUES (?, ?, ?)", [call, session, now])


def redeem(db: sqlite3.Connection, call: str, session: str | None, now: float) -> bool:
    """Use up a pending call, and return whether there was one. A `session` limits it to its own."""
    query = """
        DELETE FROM confirmations WHERE call = ? AND session = coalesce(?, session)
            AND time BETWEEN ? AND ?"""
    values = [call, session, now - PENDING_SECONDS, now + clock.SLACK_SECONDS]
    return db.execute(query, values).rowcount > 0


def revoke(db: sqlite3.Connection, session: str, prefix: str = "") -> None:
    """Drop pending calls. A refused call never arrives, and no later one may use its approval."""
    where, values = "session = ? AND call GLOB ?", [session, prefix + "*"]
    if db.execute(f"SELECT 1 FROM confirmations WHERE {where}", values).fetchone():
        db.execute(f"DELETE FROM confirmations WHERE {where}", values)


def tool_call(tool_use_id: str) -> str:
    return f"tool:{tool_use_id}"


def shell_call(arguments: Sequence[str]) -> str:
    return SHELL + digest(json.dumps(list(arguments)))


def plan_call(commands: Sequence[str]) -> str:
    """A yes to a team or a swarm covers the commands that its file had then, and no others."""
    return shell_call(["plan", *sorted(set(commands))])


def is_ours(tool: str) -> bool:
    return tool.startswith("mcp__") and "second-brain" in tool


def of_tool(name: str, given: Mapping[str, Any], tool_use_id: str) -> Request:
    shown = {key: one_line(str(given.get(key, ""))) for key in ("text", "id")}
    shown["only"] = f", only the changes {given['only']}" if given.get("only") else ""
    dream = shown["id"] if name == "dream_accept" else ""
    return Request(tool_call(tool_use_id), TOOLS[name].format(**shown), dream)


def requests(tool: str, given: Mapping[str, Any], tool_use_id: str, cwd: str = "") -> list[Request]:
    """Return whatever a tool call would do that needs the person's approval."""
    if is_ours(tool) and (name := tool.rpartition("__")[2]) in TOOLS:
        return [of_tool(name, given, tool_use_id)]
    if tool not in SHELL_TOOLS:
        return []
    found = []
    for arguments in _invocations(str(given.get("command", ""))):
        words = [word for word in arguments if not word.startswith("-")]
        if words[:2] == ["code", "verify"] and "--yes" not in arguments:
            continue  # A dry run.
        if words[:1] == ["dispute"] and "--overrule" not in arguments:
            continue  # A dispute that overrules nothing needs no approval.
        if words[:1] == ["connect"] and "--dry-run" in arguments:
            continue
        if set(arguments) <= {"share", "--json"}:
            continue  # It only reports.
        # Text from stdin cannot be shown in the question, so that call is held for review.
        if {"--help", "-"}.isdisjoint(arguments) and any(
            tuple(words[: len(c)]) == c for c in COMMANDS
        ):
            after_only = [b for a, b in pairwise(arguments) if a == "--only"]
            ids = [word for word in words[2:] if word not in after_only] or words[2:]
            dream = ids[0] if words[0] == "dream" and ids else ""
            found.append(Request(shell_call(arguments), f"run: sb {shlex.join(arguments)}", dream))
            if words[0] in ("team", "swarm"):
                named = (word.removeprefix("--task=") for word in arguments[1:])
                found += filter(None, (_plan(Path(cwd, word)) for word in named))
    return found


def _plan(path: Path) -> Request | None:
    try:
        plan = json.loads(decode(read_at_most(path))) if path.is_file() else {}
        given = [plan.get("test_command", "")]
        if "test_files" not in plan:  # It is a team's plan, and not a swarm's task.
            given = [plan.get("test", ""), *(task.get("check", "") for task in plan["tasks"])]
        commands = list(dict.fromkeys(filter(None, map(str.strip, given))))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    wish = "\n  ".join(["run these commands from that file:", *commands])
    return Request(plan_call(commands), wish) if commands else None


def _invocations(command: str) -> list[list[str]]:
    """Return the arguments of each `sb` in a line. A call that is missed is held for review."""
    if not names_sb(command):
        return []
    from second_brain import shell  # Every hook loads this module, and few commands name `sb`.

    command = re.sub(WINDOWS_SB, "sb", command)
    return [words[1:] for words in shell.commands(command) if words[0] == "sb"]
