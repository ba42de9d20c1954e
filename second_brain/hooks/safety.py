"""The guards, the gates and the nudges, as hooks."""

import json
import os
import re
import sqlite3
from contextlib import suppress
from pathlib import Path

from second_brain import files, log
from second_brain.code.access import open_map
from second_brain.guards import audit
from second_brain.guards.confirm import is_ours
from second_brain.hooks.reply import Hook
from second_brain.memory import Memory
from second_brain.records import EDIT_TOOLS, SHELL_TOOLS
from second_brain.text import clean, count, decode, digest

PLANS = ("TodoWrite", "TaskCreate", "ExitPlanMode")
SEVERAL_FILES, LARGE_LINES = 4, 500
CHECKS = r"\b(?:lint|check|typecheck|build|vet|clippy|tsc|mypy|pyright|ruff|eslint|test|verify)\b"
# To these, `build` and `test` are only names.
NO_CHECK = "git gh ls cat grep rg find echo cd rm mkdir cp mv touch head tail sed wc test".split()


def guard(hook: Hook, memory: Memory) -> None:
    from second_brain.guards import calls
    from second_brain.guards.verdicts import GuardContext

    given, cwd = hook.payload.get("tool_input"), hook.text("cwd") or os.getcwd()
    scene = GuardContext(hook.settings, memory.root or Path(cwd), cwd)
    try:
        found = calls.judge(hook.text("tool_name"), given if isinstance(given, dict) else {}, scene)
    except (ValueError, RecursionError) as error:
        log.error(hook.settings.home, "guard, which let it pass", error)
        return
    for verdict in found.verdicts[:1]:
        hook.decide(verdict.rule, verdict.decision, verdict.message)
    for file in found.written if hook.settings.zone_guard else ():
        from second_brain.context import code_warnings

        if refusal := code_warnings.refusal(code_warnings.place(file, cwd)):
            hook.decide("zone", *refusal)


def account(hook: Hook, memory: Memory) -> None:
    """After all that may decide."""
    if hook.rules:
        _note(hook, memory, hook.decision["permissionDecision"], *dict.fromkeys(hook.rules))
    with suppress(sqlite3.OperationalError):  # A locked database must not cost the verdict.
        audit.add(memory.db, hook.session, "guarded", memory.now())


def _note(hook: Hook, memory: Memory, decision: str, *rules: str) -> None:
    subject = hook.given("command", "file_path", "url") if memory.is_captured else ""
    subject = f"{hook.text('tool_name')} {subject or hook.text('file_path')}".strip()
    for rule in rules:
        audit.record(hook.settings.home, hook.session, rule, decision, subject, memory.now())
    with suppress(sqlite3.OperationalError):
        audit.add(memory.db, hook.session, decision, memory.now())


def nudge_to_plan(hook: Hook, memory: Memory) -> None:
    db, session, file = memory.db, hook.session, hook.given("file_path", "notebook_path")
    counts = audit.tallies(db, session)
    if (
        not hook.settings.plan_nudge
        or "planned" in counts
        or hook.text("agent_id")
        or hook.decision
    ):
        return
    edited = {name for name in counts if name.startswith("file ")} | {f"file {digest(file, 8)}"}
    audit.add(db, session, f"file {digest(file, 8)}", memory.now())
    if len(edited) >= SEVERAL_FILES:
        audit.add(db, session, "planned", memory.now())
        hook.context.append(
            f"Second Brain (plan-first): this change now spans {len(edited)} files with no plan. "
            "If more is to come, list the steps first; code_neighbors shows what they can break."
        )


def review(hook: Hook, memory: Memory) -> None:
    """After a call. Nothing here blocks."""
    tool, response = hook.text("tool_name"), hook.payload.get("tool_response")
    if tool in PLANS or tool.endswith("kb__task_state"):
        audit.add(memory.db, hook.session, "planned", memory.now())
    elif tool in EDIT_TOOLS and hook.event == "PostToolUse":
        _written(hook, memory)
    elif tool not in EDIT_TOOLS and hook.settings.injection_scan and not is_ours(tool):
        from second_brain.guards import quality

        said = response if isinstance(response, str) else json.dumps(response, ensure_ascii=False)
        for kind in quality.orders_in(f"{said} {hook.text('error')}".replace("\\n", "\n"))[:1]:
            _note(hook, memory, "flag", f"injection-{kind}")
    if tool in SHELL_TOOLS and _is_check(hook.given("command")[:4000]):
        audit.clear(memory.db, hook.session, "unverified")


def _is_check(line: str) -> bool:
    from second_brain import shell, testruns

    run = (words for words in shell.commands(line) if words[0] not in NO_CHECK)
    named = " ".join(word for words in run for word in words if " " not in word)
    return testruns.is_test(line) or bool(re.search(CHECKS, named))


def _written(hook: Hook, memory: Memory) -> None:
    from second_brain.code.languages import PARSED, name_for
    from second_brain.guards import quality

    file = Path(hook.text("cwd"), hook.given("file_path", "notebook_path"))
    given = hook.payload.get("tool_input")
    edits = given.get("edits") if isinstance(given, dict) else None
    edits = edits if isinstance(edits, list) else []
    more = [str(edit.get("new_string")) for edit in edits if isinstance(edit, dict)]
    added = "\n".join([hook.given("content", "new_string", "new_source"), *more])
    is_code = name_for(file.name) in PARSED
    if is_code and memory.root and Path(os.path.realpath(file)).is_relative_to(memory.root):
        audit.add(memory.db, hook.session, "unverified", memory.now())
        if hook.settings.model_gate and memory.is_captured:
            audit.add(memory.db, hook.session, f"wrote {clean(str(file))}", memory.now())
    if hook.settings.quality_gate and file.is_file() and file.stat().st_size < 5_000_000:
        for rule, fault in quality.faults(file.as_posix(), decode(files.read(file) or b""), added):
            _note(hook, memory, "flag", rule)
            hook.context.append(f"Second Brain ({rule}), of the file just written: {fault}")
    is_large = is_code and added.count("\n") > LARGE_LINES and hook.settings.simplicity_nudge
    if is_large and audit.add(memory.db, hook.session, "large", memory.now()) == 1:
        hook.context.append(
            f"Second Brain (simplicity): that was {count(added.count(chr(10)), 'line')} in one "
            "change. Would less do, or does the repository have some of it already?"
        )


def compress(hook: Hook, memory: Memory) -> None:
    """The result is replaced, and never the command: that would change the permission check."""
    response, line = hook.payload.get("tool_response"), hook.given("command")
    if (
        not hook.settings.compress_output
        or not isinstance(response, dict)
        or hook.text("tool_name") != "Bash"
    ):
        return
    output = hook.output
    # An output that the client has put in a file is here only in part.
    if len(output) < 1500 or any(
        map(response.get, ("isImage", "interrupted", "persistedOutputPath"))
    ):
        return
    from second_brain import shell
    from second_brain.context.compress import saved, shorten

    if found := shorten.compress(shell.commands(line), shell.is_filtered(line), output):
        text = saved.reply(found, saved.keep(hook.settings.home, output))
        hook.decision["updatedToolOutput"] = {**response, "stdout": text, "stderr": ""}
        audit.add(
            memory.db, hook.session, audit.SAVED, memory.now(), (len(output) - len(text)) // 4
        )


def at_stop(hook: Hook, memory: Memory) -> None:
    db, session = memory.db, hook.session
    counts = audit.tallies(db, session)
    if hook.settings.model_gate:
        audit.release(db, session)
    is_due = (
        counts.get("unverified")
        and "verify" not in counts
        and not hook.payload.get("stop_hook_active")
    )
    if is_due and hook.settings.verify_gate and (command := _test_command(memory)):
        audit.add(db, session, "verify", memory.now())
        audit.record(hook.settings.home, session, "verify-gate", "nudge", command, memory.now())
        hook.block = (
            f"Second Brain (verify-gate): code was edited, and no test or check has run since. Run "
            f"`{command}`, or tell the person that the change is untested. This is asked only once."
        )
    news = sum(counts.get(name, 0) for name in ("deny", "ask", "flag")) - counts.get("told", 0)
    if news > 0 and hook.settings.safety_banner and not hook.block:
        audit.add(db, session, "told", memory.now(), news)
        hook.banners.append(f"{audit.summary(counts)}. /second-brain:audit has the details.")


def _test_command(memory: Memory) -> str:
    """It is the repository's text, so only one of a few plain words is named."""
    if not open_map(memory).is_built:
        return ""
    from second_brain.code.claims import compiler
    from second_brain.code.claims.runbook import evidence

    known = evidence.judged(
        memory.db, memory.project, compiler.stored(open_map(memory).db, "runbook").claims
    )
    for claim in evidence.in_order(known):
        folder, command = claim.data["folder"], claim.data["command"]
        is_plain = re.fullmatch(r"[\w./-]*", folder) and re.fullmatch(
            r"[\w./:=-]+(?: [\w./:=-]+){0,5}", command
        )
        if (
            claim.data["purpose"] == "test"
            and is_plain
            and not claim.data.get("hazard")
            and not claim.data.get("is_server")
        ):
            return f"cd {folder} && " * bool(folder) + str(command)
    return ""


def config_change(hook: Hook, memory: Memory) -> None:
    if hook.settings.config_audit:
        subject = f"{hook.text('source')} {hook.text('file_path')}"
        audit.record(
            hook.settings.home, hook.session, "config-change", "noted", subject, memory.now()
        )
