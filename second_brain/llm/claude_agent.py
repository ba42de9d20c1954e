"""Runs one headless Claude Code agent, whose file tools are confined to one folder.

The agent has no shell, and no hooks, plugins or servers unless its job asks for Second Brain. The
client asks this process before every write, and the job's own tools are served over the same pipe.
So if this process dies, the agent is allowed nothing.
"""

import json
import os
import re
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from second_brain import files, processes
from second_brain.environment import QUARANTINE
from second_brain.errors import UserError
from second_brain.llm import claude_process, route, spend
from second_brain.llm.base import ModelRefused
from second_brain.redact import redact, scrub, scrub_end, scrub_fields, scrub_line
from second_brain.settings import Settings, read_config
from second_brain.text import clean

READ_TOOLS = ("Read", "Glob", "Grep")
WRITE_TOOLS = ("Edit", "Write")
SHARE_USED = "it used up its share of the budget"
SERVER = "plugin_second-brain_kb"  # So that a tool has the name that it has in a session.
READ_ONLY_MEMORY_TOOLS = (
    r"__(?:code_\w+|episodic_\w+|knowledge_(?:search|fetch|neighbors)|attempt_list)$"
)
FLAGS = (
    *claude_process.FLAGS,
    *("--restricted", "--permission-mode", "manual", "--permission-prompt-tool", "stdio"),
    *("--input-format", "stream-json"),
)
# --restricted ignores the person's settings, so the ones needed to reach their model are copied.
MODEL_ACCESS_SETTINGS = ("apiKeyHelper", "env", "awsAuthRefresh", "awsCredentialExport")
# --restricted does not load the project's instruction files either.
CONVENTIONS = "If the repository has a CLAUDE.md or an AGENTS.md, read it for its conventions."


class Tool(NamedTuple):
    name: str
    description: str
    fields: dict[str, bool]  # Each string argument's name, and whether it is required.
    call: Callable[[dict[str, str]], str]  # A `UserError` goes back as the tool's error.


class Job(NamedTuple):
    folder: Path
    system: str
    prompt: str
    # Takes a path in `folder`, and returns why the agent may not write it, or an empty string.
    # If this is None, the agent gets no tools that write.
    objection: Callable[[str], str] | None = None
    tools: tuple[Tool, ...] = ()
    schema: dict[str, Any] | None = None
    seconds: float = 1800
    dollars: float = float("inf")
    log: Path | None = None  # A file for the client's whole output, redacted.
    plugin: Mapping[str, str] | None = None  # If set, Second Brain is loaded with these variables.


class Result(NamedTuple):
    text: str = ""  # The agent's last message, redacted.
    answer: Any = None  # Its structured answer, not yet validated against the job's schema.
    tokens_in: int = 0
    tokens_out: int = 0
    dollars: float = 0
    failure: str = ""  # Why the agent did not finish, if it did not.
    is_client_error: bool = False  # Whether the client failed, rather than time or money ran out.


def require(settings: Settings, root: Path | None = None) -> str:
    """Return the path of `claude`, or raise if no agent may be run here."""
    if settings.llm == "off":
        raise ModelRefused("Model calls are off; allow them with `sb config set llm auto`.")
    if reason := route.mismatch(settings, root):
        raise ModelRefused(
            f"No model is called: {reason}. Run this from a Claude Code session in this project."
        )
    if not (program := route.program(settings.environ)):
        raise ModelRefused(
            "`claude` is not on PATH; install Claude Code, or add its folder to PATH."
        )
    return program


def run(
    settings: Settings,
    job: Job,
    model: str,
    dollars: float,
    stop: threading.Event,
    watch: Callable[[str, Result], None],
) -> Result:
    """Run a job to its end. `watch` is told each tool call, and the cost so far."""
    with tempfile.TemporaryDirectory(prefix="sb-worker-") as scratch:
        errors, own = Path(scratch, "errors"), json.dumps(_client_settings(settings, job))
        config = claude_process.in_file(scratch, "settings.json", own)
        command = [require(settings), *FLAGS, "--settings", config, "--model", model]
        command += ["--max-budget-usd", f"{min(dollars, job.dollars):.4f}"]
        command += _job_flags(job, scratch)
        environ = route.child_environment(settings)
        if job.plugin is not None:
            environ = {k: v for k, v in environ.items() if k != QUARANTINE} | dict(job.plugin)
        with (
            errors.open("wb") as stderr,
            claude_process.start(
                command,
                folder=job.folder,
                environ=environ | {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"},
                scratch=scratch,
                seconds=job.seconds,
                stop=stop,
                stderr=stderr,
            ) as client,
        ):
            conversation = _Conversation(client, job, model, watch)
            try:
                result = conversation.run()
            finally:
                if job.log:
                    files.replace(job.log, "".join(conversation.log_lines).encode())
        said = _error_text(scrub_end(errors.read_bytes().decode(errors="replace"), 300))
    if result:
        return result
    if client.cut_short:
        return conversation.so_far._replace(failure=client.cut_short)
    crash = f"the client crashed ({said or f'exit status {client.child.returncode}'})"
    return conversation.so_far._replace(failure=crash, is_client_error=True)


def _redact_event(line: str) -> str:
    try:
        return json.dumps(scrub_fields(json.loads(line)), ensure_ascii=False) + "\n"
    except ValueError:
        return redact(line)


def _client_settings(settings: Settings, job: Job) -> dict[str, Any]:
    found: dict[str, Any] = {}
    denied = []
    for path in (settings.client_home / "settings.json", job.folder / ".claude/settings.json"):
        with suppress(UserError, LookupError, TypeError):
            config = read_config(path)
            if path.parent == settings.client_home:
                found = {key: config[key] for key in MODEL_ACCESS_SETTINGS if key in config}
            denied += [rule for rule in config["permissions"]["deny"] if isinstance(rule, str)]
    # The `env` of the settings overrides the client's environment, so ours must be in it too.
    found["env"] = {**found.get("env", {}), **(job.plugin or {}), **route.child_overrides(settings)}
    permissions = {"deny": denied, "ask": list(WRITE_TOOLS)}
    return found | {"disableAllHooks": job.plugin is None, "permissions": permissions}


def _built_in_tools(job: Job) -> tuple[str, ...]:
    return (*READ_TOOLS, *WRITE_TOOLS) if job.objection else READ_TOOLS


def _job_flags(job: Job, scratch: str) -> list[str]:
    system = claude_process.in_file(scratch, "role", f"{job.system}\n\n{CONVENTIONS}")
    options = ["--tools", ",".join(_built_in_tools(job)), "--append-system-prompt-file", system]
    servers: dict[str, Any] = {}
    if job.plugin is not None:
        options += ["--plugin-dir", str(processes.ROOT), "--include-hook-events"]
        # --strict-mcp-config drops a plugin's server too. Under its own name, hooks still find it.
        own: dict[str, Any] = {"command": str(processes.ROOT / "hooks" / "launch"), "args": ["mcp"]}
        own["env"] = {"CLAUDE_PLUGIN_ROOT": str(processes.ROOT)}
        servers["plugin:second-brain:kb"] = own
    if job.tools:
        servers[SERVER] = {"type": "sdk", "name": SERVER}
    if servers:
        listing = json.dumps({"mcpServers": servers})
        options += ["--mcp-config", claude_process.in_file(scratch, "servers.json", listing)]
    return options + (claude_process.schema_option(job.schema) if job.schema else [])


def _error_text(text: object) -> str:
    return scrub_line(str(text), 300)


class _Conversation:
    def __init__(
        self,
        client: claude_process.Client,
        job: Job,
        model: str,
        watch: Callable[[str, Result], None],
    ) -> None:
        self.client, self.job, self.model, self.watch = client, job, model, watch
        self.tools = {f"mcp__{SERVER}__{tool.name}": tool for tool in job.tools}
        self.usage: dict[str, Mapping[str, Any]] = {}  # One message comes as several events.
        self.so_far = Result()
        self.log_lines: list[str] = []

    def run(self) -> Result | None:
        """Send the prompt and answer the client's requests. None if it ends with no result."""
        # A prompt that starts with a slash would be taken for a command.
        prompt = {"role": "user", "content": f"Your job:\n{redact(clean(self.job.prompt))}"}
        self.client.send({"type": "user", "message": prompt})
        for line in self.client.lines():
            if self.job.log:
                self.log_lines.append(_redact_event(line.decode(errors="replace")))
            event = claude_process.parse_event(line)
            if event.get("subtype") == "init":
                self._check_tools(event)
            elif event.get("type") == "control_request":
                reply = {"subtype": "success", "request_id": event["request_id"]}
                reply["response"] = self._answer(event["request"])
                self.client.send({"type": "control_response", "response": reply})
            elif event.get("type") == "assistant":
                self._count_usage(event["message"])
            elif event.get("type") == "result":
                return self._result(event)
        return None

    def _check_tools(self, init: dict[str, Any]) -> None:
        known = {*_built_in_tools(self.job), *self.tools, "StructuredOutput", "ToolSearch"}
        extra = sorted(set(init.get("tools", ())) - known)
        if extra := [tool for tool in extra if not self._is_memory_tool(tool)]:
            raise ModelRefused(
                f"`claude -p` gave a worker tools that it must not have ({', '.join(extra[:5])}), "
                "so the worker was stopped; update Claude Code and Second Brain."
            )

    def _is_memory_tool(self, tool: str) -> bool:
        return self.job.plugin is not None and tool.startswith(f"mcp__{SERVER}__")

    def _answer(self, request: dict[str, Any]) -> Any:
        if request.get("subtype") == "mcp_message":
            message = request["message"]
            reply = {"jsonrpc": "2.0", "id": message.get("id", 0), "result": self._serve(message)}
            return {"mcp_response": reply}
        if why := self._objection(str(request.get("tool_name")), request.get("input") or {}):
            return {"behavior": "deny", "message": why}
        return {"behavior": "allow", "updatedInput": request["input"]}

    def _objection(self, tool: str, given: Mapping[str, Any]) -> str:
        """Return why a tool call is denied, or an empty string to allow it."""
        if tool in self.tools:
            return ""
        if self._is_memory_tool(tool):
            if re.search(READ_ONLY_MEMORY_TOOLS, tool):
                return ""
            return "You may read memory here, but not change it."
        root = Path(os.path.realpath(self.job.folder))
        path = Path(os.path.realpath(root / str(given.get("file_path", ""))))
        if tool not in WRITE_TOOLS or not self.job.objection or root not in path.parents:
            return f"You may only use the files in {root}."
        if ".git" in map(str.lower, path.relative_to(root).parts):
            return "You may not change git's own files."
        return self.job.objection(path.relative_to(root).as_posix())

    def _serve(self, message: dict[str, Any]) -> dict[str, Any]:
        """Answer an MCP request for the job's own tools."""
        method, params = message.get("method"), message.get("params") or {}
        if method == "initialize":
            return {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": SERVER, "version": "1"},
            }
        if method == "tools/list":
            return {"tools": [_declare_tool(tool) for tool in self.job.tools]}
        if method != "tools/call":
            return {}
        tool, given = self.tools[f"mcp__{SERVER}__{params['name']}"], params.get("arguments") or {}
        try:
            text, failed = tool.call({key: str(given.get(key) or "") for key in tool.fields}), False
        except UserError as problem:
            text, failed = str(problem), True
        return {"content": [{"type": "text", "text": text}], "isError": failed}

    def _count_usage(self, message: dict[str, Any]) -> None:
        self.usage[str(message.get("id"))] = message.get("usage") or {}
        model = str(message.get("model") or self.model)
        tokens_in, tokens_out = zip(*map(spend.tokens, self.usage.values()), strict=True)
        dollars = sum(spend.cost(model, usage) for usage in self.usage.values())
        self.so_far = Result("", None, sum(tokens_in), sum(tokens_out), dollars)
        calls = [block for block in message.get("content", ()) if block.get("type") == "tool_use"]
        for call in calls:
            file = Path(str((call.get("input") or {}).get("file_path", ""))).name
            self.watch(
                _error_text(f"{str(call.get('name')).rpartition('__')[2]} {file}"), self.so_far
            )

    def _result(self, event: dict[str, Any]) -> Result:
        tokens_in, tokens_out = spend.tokens(event.get("usage") or {})
        said, failure = str(event.get("result") or ""), ""
        if event.get("subtype") == "error_max_budget_usd":
            failure = SHARE_USED
        elif event.get("is_error") is not False:
            if not self.so_far.tokens_in:
                claude_process.check_account(event)
            failure = f"the client reported an error ({_error_text(said or event.get('subtype'))})"
        return Result(
            "" if failure else scrub(said, 4000),
            event.get("structured_output"),
            max(tokens_in, self.so_far.tokens_in),
            max(tokens_out, self.so_far.tokens_out),
            event.get("total_cost_usd") or self.so_far.dollars,
            failure,
            is_client_error=failure not in ("", SHARE_USED),
        )


def _declare_tool(tool: Tool) -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": {name: {"type": "string"} for name in tool.fields},
        "required": [name for name, is_required in tool.fields.items() if is_required],
    }
    declared = {"name": tool.name, "description": tool.description, "inputSchema": schema}
    return declared | {"_meta": {"anthropic/alwaysLoad": True}}
