"""`sb hook EVENT`: a cold hook, which is a fresh process for one event.

Whatever happens, it exits with status 0 within a few seconds, so it can never break a session.
All else is imported late, because most events need no answer from here: the command is harmless, or
the server is answering the prompt already.
"""

import json
import os
import sys

from second_brain import deadline, inputs

TYPE_CHECKING = False  # `harmless.py` says why `typing` is not imported.
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

DEADLINE_SECONDS = 5


def run(event: str, client: str = "") -> None:
    late = TimeoutError(f"no answer after {DEADLINE_SECONDS} seconds")
    deadline.die_after(DEADLINE_SECONDS, lambda: _log(event, late))
    try:
        if reply := _answer_other(client, event) if client else _answer(event):
            # The JSON is ASCII, so that no Windows code page can garble it.
            sys.stdout.buffer.write(json.dumps(reply).encode() + b"\n")
            sys.stdout.buffer.flush()
    except BaseException as error:  # noqa: BLE001 - any other exit status can drop a prompt.
        _log(event, error)
    finally:
        os._exit(0)  # Tearing the interpreter down takes milliseconds, and nothing is left to save.


def _log(event: str, error: BaseException) -> None:
    from pathlib import Path

    from second_brain import environment, log

    log.error(Path(environment.store_home(os.environ)), f"hook {event}", error)


def _answer(event: str) -> "Json":
    try:
        sent = inputs.read_payload()
    except inputs.HugePayload:
        from second_brain.guards.calls import TOO_LONG
        from second_brain.settings import Settings

        if event != "PreToolUse" or not Settings(os.environ).tool_guard:
            raise
        asked = {"permissionDecision": "ask", "permissionDecisionReason": TOO_LONG.message}
        return {"hookSpecificOutput": {"hookEventName": event, **asked}}
    payload = _parse(inputs.trim_prompt(sent) if event == "UserPromptSubmit" else sent)
    if "cursor_version" in payload:
        return {}  # Cursor can run Claude Code's hooks as well as those from `sb connect`.
    if event == "PreToolUse":
        from second_brain.hooks import harmless

        if harmless.let_pass(payload, os.environ):
            return {}
    elif event == "UserPromptSubmit":
        from second_brain.hooks import server_status

        if server_status.is_up(os.environ, str(payload.get("session_id"))):
            return {}
    return _respond(event, payload)


def _respond(event: str, payload: "Json") -> "Json":
    from second_brain import install
    from second_brain.hooks.events import respond
    from second_brain.settings import Settings

    is_installed = install.activate(quickly=True)
    reply = respond(event, payload, Settings(os.environ))
    if event == "SessionStart" and not is_installed and payload.get("source") != "compact":
        lines = [f"Second Brain: {install.progress()}", reply.get("systemMessage")]
        reply["systemMessage"] = "\n".join(filter(None, lines))
    return reply


def _answer_other(name: str, event: str) -> "Json":
    from second_brain import clients, install
    from second_brain.hooks import other_clients
    from second_brain.settings import Settings

    client, settings = clients.load(name), Settings(os.environ)
    try:
        payload = _parse(inputs.read_payload())
    except inputs.HugePayload:
        if event != client.before_call or not settings.tool_guard:
            raise
        return client.reply(event, other_clients.too_long())
    install.activate(quickly=True)
    return other_clients.answer(client, event, payload, settings)


def _parse(sent: bytes) -> "Json":
    payload = json.loads(sent.decode("utf-8-sig", errors="replace"))
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    return payload
