"""The MCP server: the tools, and the prompt hook that runs beside the warm embedding model."""

import ctypes
import io
import json
import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mcp.server import MCPServer
from mcp.types import CallToolResult, InputRequiredResult, TextContent, Tool

from mcp_server import (
    INSTRUCTIONS,
    attempt_tools,
    calls,
    code_tools,
    dream_tools,
    knowledge_tools,
    lines,
    other_clients,
    recall_tools,
    task_tools,
)
from second_brain import __version__, inputs
from second_brain.clients.base import CONNECTED
from second_brain.hooks import server_status
from second_brain.hooks.events import respond
from second_brain.memory import Memory
from second_brain.settings import Settings
from second_brain.store import state

WARM_EVENTS = ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
# A whole escaped pair, or an escaped backslash, is matched first so that it is left alone.
SURROGATES = re.compile(rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")


class Server(MCPServer):
    other_client: other_clients.OtherClient | None = None

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: calls.Call | None = None
    ) -> CallToolResult | InputRequiredResult:
        if name == lines.TOO_LARGE:
            refusal = TextContent(type="text", text=lines.REFUSAL)
            return CallToolResult(content=[refusal], is_error=True)
        if (
            self.other_client
            and context
            and (ask := await self.other_client.prepare(name, arguments, context))
        ):
            return ask
        return await super().call_tool(name, arguments, context)

    async def list_tools(self) -> list[Tool]:
        # The client's hooks can call a tool that is not listed. The model cannot.
        return [_compact(tool) for tool in await super().list_tools() if tool.name != "hook"]


def _compact(tool: Tool) -> Tool:
    """Remove the generated titles from a tool's schema, as they cost tokens in every session."""
    schema = {key: value for key, value in tool.input_schema.items() if key != "title"}
    schema["properties"] = {
        name: {key: value for key, value in field.items() if key != "title"}
        for name, field in schema["properties"].items()
    }
    description = " ".join((tool.description or "").split())
    return tool.model_copy(update={"input_schema": schema, "description": description})


def hook(
    event: str,
    session_id: str = "",
    cwd: str = "",
    prompt_id: str = "",
    prompt: str = "",
    agent_id: str = "",
    tool_name: str = "",
    tool_input: Any = "",
    tool_response: Any = "",
    error: str = "",
    duration_ms: Any = "",
) -> str:
    """Answer a hook's event. The client calls this, and the model cannot see it."""
    payload = dict(locals())
    # The client sends every field as text, so those that held JSON are parsed again.
    for name in ("tool_input", "tool_response", "duration_ms"):
        with suppress(ValueError, TypeError):
            payload[name] = json.loads(payload[name])
    calls.session = session_id or calls.session
    is_warm = event in WARM_EVENTS
    return json.dumps(respond(event, payload, Settings(os.environ), warm=True) if is_warm else {})


def build(other_client: other_clients.OtherClient | None = None) -> Server:
    has_hooks = not other_client or CONNECTED in os.environ
    instructions = INSTRUCTIONS if has_hooks else other_clients.INSTRUCTIONS
    server = Server(
        "second-brain", instructions=instructions, version=__version__, log_level="ERROR"
    )
    server.other_client = other_client
    # The SDK offers these whether or not there are any, and the client then adds three tools.
    for unused in ("resources/list", "prompts/list"):
        server._lowlevel_server._request_handlers.pop(unused, None)
    groups = (knowledge_tools, recall_tools, dream_tools, code_tools, task_tools, attempt_tools)
    for tool, annotations in (each for group in groups for each in group.TOOLS):
        server.add_tool(tool, annotations=annotations, structured_output=False)
    server.add_tool(hook, structured_output=False)
    return server


class Requests(io.RawIOBase):
    """stdin, with lone surrogates replaced: the SDK's parser rejects a request that has one."""

    def __init__(self, next_line: Callable[[], bytes]) -> None:
        self._next_line, self._rest = next_line, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        if not self._rest:
            line = self._next_line()
            if re.search(rb'"name": ?"hook".{0,100}"UserPromptSubmit"', line[:300]):
                line = inputs.trim_prompt(line)
            if b"\\ud" in line or b"\\uD" in line:
                line = SURROGATES.sub(lambda match: match[1] or rb"\ufffd", line)
            self._rest = memoryview(line)
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def warm_up(settings: Settings) -> None:
    # A failure here comes up again on the first prompt, where it is logged and reported.
    with suppress(Exception), Memory(settings) as memory:
        memory.encoder()
    # Loading the model leaves ten megabytes free, which glibc keeps unless it is asked.
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def serve(next_line: Callable[[], bytes], *, has_explicit_folder: bool) -> None:
    settings = Settings(os.environ)
    state.keep_connections()
    threading.Thread(target=warm_up, args=[settings], daemon=True).start()
    other_client = None
    if not settings.environ.get("CLAUDE_PLUGIN_ROOT"):
        other_client = other_clients.OtherClient(has_explicit_folder=has_explicit_folder)
    server, original = build(other_client), sys.stdin
    sys.stdin = io.TextIOWrapper(io.BufferedReader(Requests(next_line)), encoding="utf-8")
    with original, server_status.announce(os.environ):
        server.run()
    os._exit(0)  # The client has gone, so do not wait for a tool that is still running.
