"""One function turns an event and its payload into a reply, for cold hooks and warm ones."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from second_brain.errors import Problem
from second_brain.hooks import trouble
from second_brain.memory import Memory
from second_brain.settings import QUARANTINE, Settings
from second_brain.store import checkouts, confirmations, dreams, notices, sessions
from second_brain.text import clean

WAIT_SECONDS = 0.5
CATALOG_SECONDS = 0.2
LEAST_REPORT_CHARS = 200
MAX_QUESTION_CHARS = 8000
AGENT_SHELL = "SECOND_BRAIN_AGENT_SHELL"


class Hook:
    """One event on its way to a reply."""

    def __init__(
        self, event: str, payload: Mapping[str, Any], settings: Settings, warm: bool
    ) -> None:
        self.event, self.payload, self.settings, self.warm = event, payload, settings, warm
        self.session = clean(self.text("session_id"))[:200]
        self.context: list[str] = []  # For the model.
        self.banners: list[str] = []  # For the person.
        self.decision: dict[str, str] = {}

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""

    @contextmanager
    def step(self) -> Iterator[None]:
        """A step that fails is logged, and the reply goes out with what the others gave."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - nothing may break a session.
            self.banners.append(trouble.report(self.settings.home, self.event, error))

    def reply(self) -> dict[str, Any]:
        reply: dict[str, Any] = {}
        specific = dict(self.decision)
        if context := "\n\n".join(filter(None, self.context)):
            specific["additionalContext"] = context
        if specific:
            reply["hookSpecificOutput"] = {"hookEventName": self.event, **specific}
        if banners := [f"Second Brain: {line}" for line in dict.fromkeys(self.banners) if line]:
            reply["systemMessage"] = "\n".join(banners)
        return reply


def respond(
    event: str, payload: Mapping[str, Any], settings: Settings, *, warm: bool = False
) -> dict[str, Any]:
    hook = Hook(event, payload, settings, warm)
    with hook.step():
        if event in HANDLERS and QUARANTINE not in settings.environ:
            if not payload:
                raise ValueError("the client sent an empty payload")
            folder = None if event == "PreToolUse" else Path(hook.text("cwd") or os.getcwd())
            # Once a session, git is asked whether the repository has a new remote or first commit.
            refresh = event == "SessionEnd"
            with Memory(settings, folder, wait=WAIT_SECONDS, refresh=refresh) as memory:
                HANDLERS[event](hook, memory)
    return hook.reply()


def session_start(hook: Hook, memory: Memory) -> None:
    from second_brain.context import session
    from second_brain.health import shims
    from second_brain.store import tracked

    with hook.step():
        hook.context.append(session.start(memory, hook.session, hook.text("source")))
    with hook.step():
        hook.context.append(session.code_brief(memory, hook.context))
        _want_map(memory)
    with hook.step():
        hook.banners.append(session.dream_banner(memory))
        hook.banners += notices.take(memory.db, memory.project)
        hook.banners.append(trouble.settings_problem(memory))
    with hook.step():
        tracked.follow(memory.db, memory.project, str(memory.root))
        if hook.settings.inject_hints:
            memory.catalog.scan(CATALOG_SECONDS)
    with hook.step():
        _mark_agent_shell(hook)
        shims.refresh(hook.settings.home)
        queue(hook, memory)  # So that the transcript is read even if the client is killed.


def prompt(hook: Hook, memory: Memory) -> None:
    from second_brain.context import hot_tier, session

    tier = hot_tier.HotTier()
    with hook.step():
        tier = hot_tier.render(memory)
        hook.context.append(session.fresh_hot_tier(memory, hook.session, tier))
    with hook.step():
        encoder = None
        if hook.warm:
            from second_brain.hooks import watcher

            watcher.catch_up(memory)
            encoder = memory.encoder()
        asked = (hook.text("prompt"), hook.text("prompt_id"))
        hook.context.append(session.notes(memory, hook.session, *asked, tier, encoder))
    with hook.step():
        task = hook.text("prompt")
        hook.context.append(session.code_pack(memory, hook.session, task, hook.context))
    hook.banners += notices.take(memory.db, memory.project)
    confirmations.revoke(memory.db, hook.session)


def subagent_start(hook: Hook, memory: Memory) -> None:
    from second_brain.context import hot_tier

    hook.context.append(hot_tier.render(memory).text)


def subagent_stop(hook: Hook, memory: Memory) -> None:
    """Compaction has no agent type, and our own agents only repeat what memory has."""
    kind, report = hook.text("agent_type"), hook.text("last_assistant_message")
    is_news = kind and not kind.startswith("second-brain:") and len(report) >= LEAST_REPORT_CHARS
    if is_news and memory.is_captured and hook.text("transcript_path"):
        from second_brain.capture.transcript import fit

        agent = clean(hook.text("agent_id"))[:80]
        sessions.add_report(memory.db, hook.session, agent, fit(report), memory.now())
        queue(hook, memory)


def pre_tool_use(hook: Hook, memory: Memory) -> None:
    from second_brain.guards import confirm

    given = hook.payload.get("tool_input")
    tool, call = hook.text("tool_name"), hook.text("tool_use_id")
    asked = confirm.requests(tool, given if isinstance(given, dict) else {}, call)
    confirmations.revoke(memory.db, hook.session, confirm.SHELL)
    if not asked or not hook.settings.confirm_guard:
        return
    from second_brain.dream import diff

    lines = []
    for request in asked:
        lines.append(f"Second Brain: Claude wants to {request.wish}")
        with suppress(Problem):  # A dream's id tells the person nothing, so it is spelled out.
            lines.append(diff.changes(dreams.get(memory.db, request.dream)))
    # A yes covers only what was shown. A call that is too long to show is left to be staged.
    if len(question := clean("\n".join(lines))) <= MAX_QUESTION_CHARS:
        hook.decision = {"permissionDecision": "ask", "permissionDecisionReason": question}
        for request in asked:
            confirmations.expect(memory.db, request.call, hook.session, memory.now())


def post_tool_use(hook: Hook, memory: Memory) -> None:
    if _want_map(memory):
        memory.wake_worker()


def _want_map(memory: Memory) -> bool:
    """Only a repository is mapped unasked. Any other folder may be a whole disk."""
    settings, root = memory.settings, memory.root or Path()
    is_wanted = settings.brain_os and settings.auto_codemap and root != settings.user_home
    if is_wanted := is_wanted and ((root / ".git").exists() or memory.code.path.exists()):
        checkouts.want(memory.db, clean(str(root)), memory.project)
    return is_wanted


def stop(hook: Hook, memory: Memory) -> None:
    queue(hook, memory)
    hook.banners += notices.take(memory.db, memory.project)


def queue(hook: Hook, memory: Memory) -> None:
    transcript = clean(hook.text("transcript_path"))
    if memory.is_captured and hook.session and transcript:
        sessions.enqueue(
            memory.db,
            hook.session,
            memory.project,
            str(hook.settings.expand(transcript, Path())),
            clean(str(memory.root)),
            memory.now(),
            ended=hook.event in ("PreCompact", "SessionEnd"),
            by_agent=AGENT_SHELL in hook.settings.environ,
        )
    memory.wake_worker()


def _mark_agent_shell(hook: Hook) -> None:
    """A client that is started from that shell inherits the mark: its prompts are an agent's."""
    if exports := hook.settings.environ.get("CLAUDE_ENV_FILE"):
        with open(exports, "a", encoding="utf-8") as file:
            file.write(f"export {AGENT_SHELL}=1\n")


HANDLERS: dict[str, Callable[[Hook, Memory], None]] = {
    "SessionStart": session_start,
    "UserPromptSubmit": prompt,
    "SubagentStart": subagent_start,
    "SubagentStop": subagent_stop,
    "PreToolUse": pre_tool_use,
    "PostToolUse": post_tool_use,
    "Stop": stop,
    "PreCompact": queue,
    "SessionEnd": queue,
}
