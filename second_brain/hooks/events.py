"""The handler of each hook event. `respond` turns an event into a reply, in cold and warm hooks.

Each handler imports what only its own event needs, so that the other cold hooks do not load it.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from second_brain.environment import QUARANTINE
from second_brain.evals import trials
from second_brain.guards import confirm
from second_brain.hooks import giving, report_failure, safety, tools, trial, withholding
from second_brain.hooks.reply import AGENT_SHELL, Hook, Step
from second_brain.llm import accounts
from second_brain.memory import Memory
from second_brain.processes import ROOT
from second_brain.settings import Settings
from second_brain.store import notices
from second_brain.store.conversations import sessions
from second_brain.store.state import transaction
from second_brain.text import clean

if TYPE_CHECKING:
    from second_brain.clients.base import Client

WAIT_SECONDS = 0.5
CATALOG_SECONDS = 0.2
CATCH_UP_SECONDS = 0.3
LEAST_REPORT_CHARS = 200


def respond(
    event: str,
    payload: Mapping[str, Any],
    settings: Settings,
    *,
    warm: bool = False,
    client: "Client | None" = None,
) -> dict[str, Any]:
    hook = Hook(event, payload, settings, warm, client)
    with hook.step():
        if event in HANDLERS and QUARANTINE not in settings.environ:
            if not payload:
                raise ValueError("the client sent an empty payload")
            folder = Path(hook.text("cwd") or os.getcwd())
            # Ask git once a session whether the repository has a new remote or a first commit.
            refresh = event == "SessionEnd"
            with (
                hook.vital_step(),
                Memory(settings, folder, wait=WAIT_SECONDS, refresh=refresh) as memory,
                withholding.applied(hook, memory),
            ):
                _handle(hook, memory)
            if hook.outage:
                from second_brain.hooks import outage

                outage.answer(hook, folder, hook.outage)
    return hook.reply()


def _handle(hook: Hook, memory: Memory) -> None:
    entry = None
    with hook.step():
        entry = trial.join(hook, memory)
    handlers = CONTROL if entry and entry.arm == trials.CONTROL else HANDLERS
    with hook.step():
        if handler := handlers.get(hook.event):
            handler(hook, memory)
    if handlers is HANDLERS:
        with hook.step():
            giving.record(hook, memory)
        if hook.client and not hook.client.takes_context_before_call:
            with hook.step():
                giving.defer_past_call(hook, memory)
    if entry:
        with hook.step():
            trial.record(hook, memory, entry)
    if handlers is CONTROL:
        hook.outage = None  # The guards have run, and a control session needs nothing else.


def session_start(hook: Hook, memory: Memory) -> None:
    from second_brain.context import delivery, hot_tier, start
    from second_brain.store import tracked

    tier = hot_tier.HotTier()
    with hook.vital_step():
        tier = delivery.start(memory, hook.session, hook.text("source"))
    giving.give(hook, tier.given)
    if hook.text("source") in ("compact", "resume"):
        with hook.step():
            from second_brain.hooks import task_hooks

            task_hooks.restore(hook, memory)
    # A conversation that is resumed or forked has these already.
    if hook.text("source") not in ("resume", "fork"):
        if hook.text("source") != "compact":
            with hook.step():
                giving.give(hook, start.where_work_stood(memory, hook.session, hook.context))
        with hook.step():
            giving.give(hook, start.notes(memory, hook.session, tier, hook.context))
        with hook.step():
            giving.give(hook, start.past_sentences(memory, hook.context))
    with hook.step():
        giving.give_block(hook, memory, start.code_brief(memory, hook.context))
        tools.request_code_map(memory)
    with hook.step():
        hook.context = delivery.unsent_at_start(memory, hook.session, tier, hook.context[1:])
    with hook.step():
        hook.banners.append(delivery.dream_banner(memory))
        hook.banners += notices.take(memory.db, memory.project)
        hook.banners.append(report_failure.settings_problem(memory))
        hook.banners += report_failure.hot_tier_problems(memory, hook.session)
    with hook.step():
        tracked.follow(memory.db, memory.project, str(memory.root))
        if hook.settings.inject_hints:
            memory.catalog.scan(CATALOG_SECONDS)
    with hook.step():
        set_up_session(hook, memory)


def set_up_session(hook: Hook, memory: Memory) -> None:
    """Set up what every session needs, whether or not it is given memory."""
    from second_brain.health import shims

    with hook.step():
        _mark_agent_shell(hook)
        shims.refresh(hook.settings.home)
    queue(hook, memory)  # Queue it now, so it is read even if the client is killed.


def prompt(hook: Hook, memory: Memory) -> None:
    from second_brain.context import delivery, hot_tier

    tier = hot_tier.HotTier()
    with hook.vital_step():
        tier = hot_tier.render(memory)
        fresh = delivery.fresh_hot_tier(memory, hook.session, tier)
        giving.give(hook, tier.given._replace(text=fresh))
    with hook.step():
        encoder = None
        if hook.warm:
            from second_brain.hooks import watcher

            watcher.catch_up(memory)
            encoder = memory.encoder()
        elif memory.pages.is_scanned and not memory.pages.follow_folders(CATCH_UP_SECONDS):
            memory.wake_worker()
        asked = (hook.text("prompt"), hook.text("prompt_id"))
        giving.give(hook, delivery.notes(memory, hook.session, *asked, tier, encoder))
    with hook.step():
        from second_brain.context import earlier_work
        from second_brain.context.selection import question

        wanted, room = question(hook.text("prompt")), delivery.room(hook.context)
        earlier = earlier_work.for_prompt(memory, hook.session, wanted, room)
        if delivery.if_room(earlier.text, hook.context):
            giving.give_block(hook, memory, earlier)
    with hook.step():
        from second_brain.hooks import task_hooks

        task_hooks.on_prompt(hook, memory)
    with hook.step():
        task = hook.text("prompt")
        giving.give(hook, delivery.code_pack(memory, hook.session, task, hook.context))
    with hook.step():
        hook.banners += report_failure.hot_tier_problems(memory, hook.session)
    hook.banners += notices.take(memory.db, memory.project)
    revoke_confirmations(hook, memory)


def revoke_confirmations(hook: Hook, memory: Memory) -> None:
    confirm.revoke(memory.db, hook.session)


def subagent_start(hook: Hook, memory: Memory) -> None:
    from second_brain.context import hot_tier

    with hook.vital_step():
        giving.give(hook, hot_tier.render(memory, hook.text("agent_type")).given)


def subagent_stop(hook: Hook, memory: Memory) -> None:
    """Save a subagent's report to learn from, and check a reviewer's findings.

    Two kinds of report are skipped. Compaction, which has no agent type, only summarizes, and our
    own agents only repeat what memory already has.
    """
    kind, report = hook.text("agent_type"), hook.text("last_assistant_message")
    if "review" in kind:
        from second_brain.team.review.folder import take_answer

        fault = take_answer(hook.settings.home, kind, report)
        hook.block = "" if hook.payload.get("stop_hook_active") else fault
    is_useful = kind and not kind.startswith("second-brain:") and len(report) >= LEAST_REPORT_CHARS
    if is_useful and memory.is_captured and hook.text("transcript_path"):
        from second_brain.store.conversations.transcript import fit

        agent = clean(hook.text("agent_id"))[:80]
        session = sessions.part_in(memory.db, hook.session, memory.project)
        sessions.add_report(memory.db, session, agent, fit(report), memory.now())
        queue(hook, memory)


def stop(hook: Hook, memory: Memory) -> None:
    with hook.step():
        safety.at_stop(hook, memory)
    queue(hook, memory)
    hook.banners += notices.take(memory.db, memory.project)


def queue(hook: Hook, memory: Memory) -> None:
    """Queue the session's transcript for the worker to archive and learn from."""
    with hook.vital_step(), transaction(memory.db):
        _enqueue(hook, memory)
        sessions.note_account(memory.db, hook.session, accounts.record(hook.settings.environ))
        if hook.client:
            sessions.note_client(memory.db, hook.session, hook.client.name)
    memory.wake_worker()


def _enqueue(hook: Hook, memory: Memory) -> None:
    transcript = clean(hook.text("transcript_path"))
    path = str(hook.settings.expand(transcript, Path())) if hook.session and transcript else ""
    began = sessions.find(memory.db, hook.session) if not memory.is_captured else None
    if began and hook.settings.auto_capture and hook.settings.captures(began.project, began.root):
        # The session has moved into an excluded folder. The worker leaves out what is said there.
        sessions.requeue(memory.db, began.id)
    elif not memory.is_captured:
        from second_brain.clients import transcript_size

        if (size := transcript_size(path)) is not None:
            sessions.skip_to(memory.db, hook.session, size, memory.now())
    elif path:
        sessions.enqueue(
            memory.db,
            hook.session,
            memory.project,
            path,
            clean(str(memory.root)),
            memory.now(),
            ended=hook.event in ("PreCompact", "SessionEnd"),
            by_agent=hook.is_by_agent,
        )


def _mark_agent_shell(hook: Hook) -> None:
    """Set a variable in the agent's shell.

    A client that is started from that shell inherits it, which shows that its prompts were written
    by an agent and not by the person.
    """
    if exports := hook.settings.environ.get("CLAUDE_ENV_FILE"):
        with open(exports, "a", encoding="utf-8") as file:
            file.write(f"export {AGENT_SHELL}=1\n")
            # The client puts our bin on PATH too, and fails to when its path has an apostrophe.
            if "'" in (folder := (ROOT / "bin").as_posix()):
                quoted = folder.replace("'", "'\\''")
                file.write(f"export PATH=\"$PATH\":'{quoted}'\n")


HANDLERS: dict[str, Step] = {
    "SessionStart": session_start,
    "UserPromptSubmit": prompt,
    "SubagentStart": subagent_start,
    "SubagentStop": subagent_stop,
    "PreToolUse": tools.before,
    "PostToolUse": tools.after,
    "PostToolUseFailure": tools.after,
    "ConfigChange": safety.config_change,
    "Stop": stop,
    "PreCompact": queue,
    "SessionEnd": queue,
}
# A trial's control session is given nothing. It is still learned from, and still guarded.
CONTROL: dict[str, Step] = {
    "SessionStart": set_up_session,
    "UserPromptSubmit": revoke_confirmations,
    "SubagentStop": subagent_stop,
    "PreToolUse": tools.guard,
    "ConfigChange": safety.config_change,
    "Stop": queue,
    "PreCompact": queue,
    "SessionEnd": queue,
}
