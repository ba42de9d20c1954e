"""The route for a subscription: `claude -p`, with everything that could act switched off.

Flags can change their meaning between versions of the client, so every call is attested by the
client's own first event. A call that shows any tool or server is killed, and its answer unread.
"""

import json
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Mapping
from typing import Any

from second_brain import processes
from second_brain.llm import spend
from second_brain.llm.base import TIMEOUT_SECONDS, Refused, Reply, Request, Unreachable
from second_brain.settings import QUARANTINE

FLAGS = (
    *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--no-session-persistence", "--settings", '{"disableAllHooks":true}'),
    *("--permission-mode", "dontAsk", "--output-format", "stream-json", "--verbose"),
    "--include-partial-messages",
)
# Each turn sends everything again. One to answer, and one to mend a wrong answer.
TURNS = 2
# What the client adds to a request: its own preamble, and the tool that carries the answer.
OVERHEAD_TOKENS = 1000
# These tie a process to the session that started it.
SESSION_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PLUGIN_",
    "CLAUDE_PROJECT_DIR",
    *(
        f"CLAUDE_CODE_{name}"
        for name in ("SESSION", "CHILD", "MESSAGING", "ENTRYPOINT", "SSE_PORT")
    ),
)


def program(environ: Mapping[str, str]) -> str | None:
    return shutil.which("claude", path=environ.get("PATH", ""))


def is_logged_in(environ: Mapping[str, str]) -> bool | None:
    """What the client says of itself. None when it does not say."""
    try:
        done = subprocess.run(
            [program(environ) or "", "auth", "status"],
            env=environment(environ),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
        return bool(json.loads(done.stdout)["loggedIn"])
    except (OSError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError):
        return None


def call(request: Request, environ: Mapping[str, str]) -> Reply:
    command = [program(environ) or "", *FLAGS, "--model", request.model, "--max-turns", str(TURNS)]
    command += ["--max-budget-usd", str(request.max_dollars), "--system-prompt", request.system]
    command += ["--json-schema", json.dumps(request.schema)]
    limits = {
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens),
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "MAX_THINKING_TOKENS": "0",
    }
    with (
        tempfile.TemporaryDirectory(prefix="sb-model-") as scratch,
        tempfile.TemporaryFile() as stdin,
    ):
        # Input that starts with a slash would be taken for a command.
        stdin.write(f"Data:\n{request.data}".encode())
        stdin.seek(0)
        with subprocess.Popen(
            command,
            cwd=scratch,
            env=environment(environ) | limits,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as child:
            watchdog = threading.Timer(TIMEOUT_SECONDS, processes.kill_group, [child.pid])
            watchdog.start()
            try:
                return _read(child.stdout or ())
            finally:
                watchdog.cancel()
                processes.kill_group(child.pid)


def environment(environ: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in environ.items() if not k.startswith(SESSION_VARIABLES)} | {
        QUARANTINE: "1",  # If our hooks run in there after all, they do nothing.
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or `@path` in the data would read that file.
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def _read(lines: Iterable[bytes]) -> Reply:
    is_attested = False
    for line in lines:
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError):
            continue
        kind, subtype = event.get("type"), event.get("subtype")
        if is_init := (kind, subtype) == ("system", "init"):
            is_attested = (
                event.get("tools") == ["StructuredOutput"] and event.get("mcp_servers") == []
            )
        needs_proof = is_init or kind in ("assistant", "result")
        if (needs_proof and not is_attested) or str(subtype).startswith("hook_"):
            raise Refused(
                "`claude -p` did not prove that it has no tools, servers or hooks, so its answer "
                "was discarded; see `sb auth doctor`.",
                is_free=False,
            )
        if kind == "result":
            return _reply(event)
        # The client would ask three more times, outside --max-turns and beyond what was booked.
        if kind == "stream_event" and _stop_reason(event) == "max_tokens":
            return Reply(None, 0, 0)
    raise Unreachable(
        "`claude -p` ended with no result; update Claude Code.", is_free=not is_attested
    )


def _stop_reason(event: dict[str, Any]) -> object:
    return ((event.get("event") or {}).get("delta") or {}).get("stop_reason")


def _reply(result: dict[str, Any]) -> Reply:
    tokens_in, tokens_out = spend.tokens(result.get("usage") or {})
    dollars = result.get("total_cost_usd") or 0
    # A refused login and a rate limit both come with the subtype "success", as ordinary text.
    if result.get("is_error") is False:
        return Reply(result.get("structured_output"), tokens_in, tokens_out, dollars)
    if tokens_in:
        return Reply(None, tokens_in, tokens_out, dollars)
    check_login(result)
    raise Unreachable("`claude -p` reported an error, such as a usage limit.")


def check_login(failed: dict[str, Any]) -> None:
    said = str(failed.get("result")).lower()
    if failed.get("api_error_status") in (401, 403) or any(
        cue in said for cue in ("login", "logged", "authenticat")
    ):
        raise Refused("Claude Code is not logged in; run /login there, and then `sb auth doctor`.")
