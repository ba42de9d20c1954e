"""Passes tool calls to the guards and the reminders, and puts their answers into the reply.

The rules themselves are in `guards/`. Every cold hook loads this module, so each step imports what
only it needs.
"""

import json
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from second_brain import log
from second_brain.given import block
from second_brain.guards import audit, counters, reminders
from second_brain.guards.confirm import is_ours
from second_brain.hooks import giving
from second_brain.hooks.reply import Hook
from second_brain.memory import Memory
from second_brain.records import EDIT_TOOLS, SHELL_TOOLS
from second_brain.text import BYTES_PER_OUTPUT_TOKEN

MIN_COMPRESSED_CHARS = 1500
UNVERIFIED = "Claude had edited code, and was stopping without having run a test."


def guard(hook: Hook, memory: Memory) -> None:
    """Ask the guards about a tool call, and the protected zones about the files that it writes."""
    from second_brain.guards import calls
    from second_brain.guards.verdicts import GuardContext

    given, cwd = hook.payload.get("tool_input"), hook.text("cwd") or os.getcwd()
    context = GuardContext(hook.settings, memory.root or Path(cwd), cwd)
    try:
        found = calls.judge(
            hook.text("tool_name"), given if isinstance(given, dict) else {}, context
        )
    except (ValueError, RecursionError) as error:
        log.error(hook.settings.home, "guard, which let it pass", error)
        return
    for verdict in found.verdicts[:1]:
        hook.decide(verdict.rule, verdict.decision, verdict.message)
    for file in found.written if hook.settings.zone_guard else ():
        from second_brain.context import code_warnings

        if refusal := code_warnings.refusal(code_warnings.place(file, cwd)):
            hook.decide("zone", *refusal)


def record_decision(hook: Hook, memory: Memory) -> None:
    """Log and count the reply's decision. This must run after every step that can decide."""
    if hook.rules:
        _log_decision(hook, memory, hook.decision["permissionDecision"], *dict.fromkeys(hook.rules))
    with suppress(sqlite3.OperationalError):  # A locked database must not lose the decision.
        counters.add(memory.db, hook.session, counters.GUARDED, memory.now())


def _log_decision(hook: Hook, memory: Memory, decision: str, *rules: str) -> None:
    subject = hook.given("command", "file_path", "url") if memory.is_captured else ""
    subject = f"{hook.text('tool_name')} {subject or hook.text('file_path')}".strip()
    for rule in rules:
        audit.record(hook.settings.home, hook.session, rule, decision, subject, memory.now())
    with suppress(sqlite3.OperationalError):
        counters.add(memory.db, hook.session, decision, memory.now())


def remind_to_plan(hook: Hook, memory: Memory) -> None:
    if not hook.text("agent_id") and not hook.decision:
        file = hook.given("file_path", "notebook_path")
        if reminder := reminders.remind_to_plan(memory, hook.session, file):
            reason = "Several files were being edited with no plan."
            giving.give_block(hook, memory, block("reminder", reminder, reason, "plan"))


def review(hook: Hook, memory: Memory) -> None:
    """Look at a tool call that has finished. Nothing here blocks the agent."""
    tool = hook.text("tool_name")
    if reminders.is_planning(tool):
        reminders.note_plan(memory, hook.session)
    elif tool in EDIT_TOOLS:
        if hook.event == "PostToolUse":
            _review_edit(hook, memory)
    elif hook.settings.injection_scan and not is_ours(tool):
        _flag_injection(hook, memory)
    if tool in SHELL_TOOLS:
        reminders.note_command(memory, hook.session, hook.given("command"))


def _flag_injection(hook: Hook, memory: Memory) -> None:
    """Log it if a tool's result has text that tries to give the agent orders."""
    from second_brain.guards import quality

    response = hook.payload.get("tool_response")
    said = response if isinstance(response, str) else json.dumps(response, ensure_ascii=False)
    text = f"{said} {hook.text('error')}".replace("\\n", "\n")
    if signs := quality.find_injection_signs(text):
        _log_decision(hook, memory, "flag", f"injection-{signs[0]}")


def _review_edit(hook: Hook, memory: Memory) -> None:
    file = Path(hook.text("cwd"), hook.given("file_path", "notebook_path"))
    added = _added_text(hook)
    reminders.note_edit(memory, hook.session, file)
    for rule, message in reminders.find_quality_faults(memory, file, added):
        _log_decision(hook, memory, "flag", rule)
        reason = f"The edit failed the check called {rule}."
        giving.give_block(hook, memory, block("warning", message, reason, rule))
    if reminder := reminders.remind_to_simplify(memory, hook.session, file, added):
        reason = "The session had added much code."
        giving.give_block(hook, memory, block("reminder", reminder, reason, "simplify"))


def _added_text(hook: Hook) -> str:
    """Return the new text in a call of any of the edit tools."""
    given = hook.payload.get("tool_input")
    edits = given.get("edits") if isinstance(given, dict) else None
    texts = [hook.given("content", "new_string", "new_source")]
    if isinstance(edits, list):
        texts += [str(edit.get("new_string")) for edit in edits if isinstance(edit, dict)]
    return "\n".join(texts)


def compress(hook: Hook, memory: Memory) -> None:
    """Shorten a command's long output.

    The result is replaced, not the command, because a changed command would no longer match the
    person's permission rules.
    """
    response, line = hook.payload.get("tool_response"), hook.given("command")
    if (
        not hook.settings.compress_output
        or not isinstance(response, dict)
        or hook.text("tool_name") != "Bash"
    ):
        return
    output = hook.output
    # When the client has saved an output to a file, the payload has only a part of it.
    if len(output) < MIN_COMPRESSED_CHARS or any(
        map(response.get, ("isImage", "interrupted", "persistedOutputPath"))
    ):
        return
    from second_brain import shell
    from second_brain.context.compress import saved, shorten

    if found := shorten.compress(shell.commands(line), shell.is_filtered(line), output):
        text = saved.reply(found, saved.keep(hook.settings.home, output))
        hook.decision["updatedToolOutput"] = {**response, "stdout": text, "stderr": ""}
        counters.add(
            memory.db,
            hook.session,
            counters.SAVED,
            memory.now(),
            (len(output) - len(text)) // BYTES_PER_OUTPUT_TOKEN,
        )


def at_stop(hook: Hook, memory: Memory) -> None:
    if hook.settings.model_gate:
        counters.release(memory.db, hook.session)
    if not hook.payload.get("stop_hook_active"):
        text, reason = reminders.remind_to_verify(memory, hook.session), UNVERIFIED
        if giving.is_wanted(hook, memory, reminder := block("reminder", text, reason, "verify")):
            hook.block = text
            giving.note_reason(hook, reminder)
    if not hook.block:
        hook.banners.append(reminders.summarize_guards(memory, hook.session))


def config_change(hook: Hook, memory: Memory) -> None:
    if hook.settings.config_audit:
        subject = f"{hook.text('source')} {hook.text('file_path')}"
        audit.record(
            hook.settings.home, hook.session, "config-change", "noted", subject, memory.now()
        )
