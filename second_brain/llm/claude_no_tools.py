"""The client's own route: `claude -p`, with everything that could act switched off.

Flags can change their meaning between versions of the client, so every call is attested by the
client's own first event. A call that shows any tool or server is killed, and its answer unread.
"""

import json
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from typing import Any

from second_brain import processes
from second_brain.llm import route, spend
from second_brain.llm.base import (
    CUT,
    EFFORT,
    TIMEOUT_SECONDS,
    ModelRefused,
    Reply,
    Request,
    Unreachable,
    billing_failure,
    request_failure,
)
from second_brain.redact import scrub_line
from second_brain.settings import Settings

FLAGS = (
    *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--no-session-persistence", "--effort", EFFORT),
    *("--permission-mode", "dontAsk", "--output-format", "stream-json", "--verbose"),
    "--include-partial-messages",
)
# Each turn sends everything again. One to answer, and one to mend a wrong answer.
TURNS = 2
# What the client adds to a request: its own preamble, and the tool that carries the answer.
OVERHEAD_TOKENS = 1000


def call(request: Request, settings: Settings) -> Reply:
    command = [route.program(settings.environ) or "", *FLAGS]
    command += ["--model", request.model, "--max-turns", str(TURNS)]
    command += ["--max-budget-usd", str(request.max_dollars), "--system-prompt", request.system]
    command += ["--json-schema", json.dumps(request.schema)]
    limits = {
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens),
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "CLAUDE_CODE_EFFORT_LEVEL": EFFORT,
        "MAX_THINKING_TOKENS": "0",  # Only the older models heed this.
    }
    # Here too, or the `env` of the person's settings would replace them.
    own = {"disableAllHooks": True, "env": limits | route.child_overrides(settings)}
    command += ["--settings", json.dumps(own)]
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
            env=route.child_environment(settings) | limits,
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
            raise ModelRefused(
                "`claude -p` did not prove that it has no tools, servers or hooks, so its answer "
                "was discarded; see `sb auth doctor`.",
                is_free=False,
            )
        if kind == "result":
            return _reply(event)
        # The client would ask three more times, outside --max-turns and beyond what was booked.
        # After a refusal it may ask another, dearer model.
        if kind == "stream_event" and _stop_reason(event) in (*CUT, "refusal"):
            return Reply(None, 0, 0, 0, str(_stop_reason(event)))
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
    check_account(result)
    said = scrub_line(str(result.get("result") or result.get("subtype")), 300)
    if lasting := request_failure(result.get("api_error_status"), said):
        raise lasting
    raise Unreachable(f"`claude -p` reported an error: {said}")


def check_account(failed: dict[str, Any]) -> None:
    """Raise if the call failed for a reason that only the person can remove."""
    said = scrub_line(str(failed.get("result")), 300)
    if failure := billing_failure(failed.get("api_error_status"), said):
        raise failure
    if failed.get("api_error_status") in (401, 403) or any(
        cue in said.lower() for cue in ("login", "logged", "authenticat")
    ):
        raise ModelRefused(
            f"Claude Code is not logged in ({said}); run /login there, and then `sb auth doctor`. "
            "`sb auth status` shows which account is used."
        )
