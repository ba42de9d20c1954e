"""Cursor. This follows its documentation: it cannot be run against a scripted model."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from second_brain.clients import base
from second_brain.clients.base import Call, Entry, Event, Json, at, fields, items, text, texts
from second_brain.settings import Settings
from second_brain.text import timestamp

EVENTS = {
    "sessionStart": "SessionStart",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "preToolUse": "PreToolUse",
    "postToolUse": "PostToolUse",
    "postToolUseFailure": "PostToolUseFailure",
    "stop": "Stop",
    "preCompact": "PreCompact",
    "sessionEnd": "SessionEnd",
}
TOOLS = {
    "Shell": "PowerShell" if os.name == "nt" else "Bash",
    "StrReplace": "Edit",
    "Delete": "Edit",
}
ARGUMENTS = {"path": "file_path", "contents": "content"}
QUERY = re.compile(r"(?s)<user_query>(.*)</user_query>\s*$")


def _call(tool: str, given: Json) -> Call:
    call = base.renamed(TOOLS.get(tool, tool), given, ARGUMENTS)
    return call._replace(cwd=text(given, "working_directory") or text(given, "cwd"))


def _dashed(path: str) -> str:
    return re.sub(r"[^a-zA-Z0-9]+", "-", path).strip("-")


def _undashed(name: str, folder: Path) -> str:
    """The folder below `folder` whose path Cursor would shorten to `name`, if there is one."""
    with suppress(OSError):
        for child in sorted(folder.iterdir()):
            if (part := _dashed(child.name)) and f"{name}-".startswith(f"{part}-"):
                rest = name[len(part) + 1 :]
                if child.is_dir() and (found := _undashed(rest, child) if rest else str(child)):
                    return found
    return ""


class Conversation(base.Reader):
    """Its records have no ids, times, folders or results, and do not say who wrote a prompt."""

    def __init__(self, path: Path, first: Json) -> None:
        super().__init__(path, first)
        self.session, self.time = path.stem, timestamp(path.stat().st_mtime)
        for folder in (each for each in path.parents if each.name == "agent-transcripts"):
            name, top = folder.parent.name, path.anchor
            if os.name == "nt" and name[1:2] == "-":  # It starts with the project's drive.
                name, top = name[2:], f"{name[0].upper()}:/"
            self.cwd = _undashed(name, Path(top))

    def translate(self, record: Json, offset: int) -> Iterator[Json]:
        id, content = f"{self.session}-{offset}", at(record, "message", "content")
        said = "\n".join(texts(content))
        if record.get("role") == "user":
            # What is attached to a prompt comes before it, and could have such tags of its own.
            query = QUERY.search(said, max(0, said.rfind("<user_query>")))
            yield self.seen(said[: query.start()] if query else said)
            if query:
                yield self.prompt(id, query[1].strip(), "sdk")
        elif record.get("role") == "assistant":
            yield self.answer(id, said)
            calls = (each for each in items(content) if text(each, "type") == "tool_use")
            for place, made in enumerate(calls):
                yield self.call(f"{id}-{place}", _call(text(made, "name"), fields(made, "input")))
                # Without its result, there is no telling which of the agent's words repeat it.
                yield self.judged(Call("cursor:result", {}))


class Cursor(base.Client):
    name, title, reader = "cursor", "Cursor", Conversation
    before_call = "preToolUse"
    own_mark = "CURSOR_AGENT"
    required: Mapping[str, Json] = {"hooks.json": {"version": 1}}

    def events(self, event: str, payload: Json, settings: Settings) -> Iterator[Event]:
        root = text(next(iter(items(payload, "workspace_roots")), ""))
        root, session = re.sub(r"^/(?=[A-Za-z]:)", "", root), text(payload, "conversation_id")
        told = {
            "session_id": session,
            "cwd": text(payload, "cwd") or root,
            "transcript_path": text(payload, "transcript_path") or _find(settings, root, session),
            "source": "startup",
            "prompt": text(payload, "prompt"),
            "prompt_id": text(payload, "generation_id"),
            # A reason to go on would be recorded as the person's next prompt, so none is given.
            "stop_hook_active": True,
        }
        call = _call(text(payload, "tool_name"), fields(payload, "tool_input"))
        if event == "preToolUse":
            yield base.tool_event(EVENTS[event], told, call)
        elif event == "postToolUseFailure":
            yield base.result_event(told, call, text(payload, "error_message"), None)
        elif event == "postToolUse":
            output, code = text(payload, "tool_output"), None
            with suppress(ValueError):
                result = json.loads(output)
                output = text(result, "stdout") or text(result, "output") or output
                code = code if isinstance(code := at(result, "exitCode"), int) else None
            # Nothing is recorded of a background command's result, as none is known.
            call.arguments["run_in_background"] = code is None
            yield base.result_event(told, call, output, code or 0)
        elif event in EVENTS:
            yield EVENTS[event], told

    def reply(self, event: str, reply: Json) -> Json:
        if refusal := base.refusal_of(reply):
            return {"permission": "deny", "user_message": refusal, "agent_message": refusal}
        made: Json = {"continue": True} if event == "beforeSubmitPrompt" else {}
        context = base.context_of(reply)
        return made | {"additional_context": context} if context else made

    def entries(self, settings: Settings, programs: base.Programs) -> list[Entry]:
        folder, found = settings.user_home / ".cursor", []
        for event in EVENTS:
            hook = {"command": self.hook_command(programs, event), "timeout": base.HOOK_SECONDS}
            found.append(Entry(folder / "hooks.json", ("hooks", event), [hook]))
        server = {"command": programs.server, "env": programs.environ}
        return [*found, Entry(folder / "mcp.json", ("mcpServers", base.SERVER), server)]

    def wrote(self, first: Json) -> bool:
        return "role" in first and "message" in first and "type" not in first

    def transcripts(self, settings: Settings) -> Iterable[Path]:
        found = settings.user_home.glob(".cursor/projects/*/agent-transcripts/**/*.jsonl")
        return (file for file in found if file.parent.name != "subagents")


def _find(settings: Settings, root: str, session: str) -> str:
    """A session's transcript. Cursor's command line does not tell hooks where it is."""
    folder = settings.user_home / ".cursor" / "projects" / _dashed(root) / "agent-transcripts"
    places = folder / session / f"{session}.jsonl", folder / f"{session}.jsonl"
    return str(next(filter(os.path.isfile, places), ""))


CLIENT = Cursor()
