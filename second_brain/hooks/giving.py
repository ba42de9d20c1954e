"""Adding text to a hook's reply, and recording what the session was given and why.

Most tool calls are given nothing, so the modules for that are imported only when there is text.
"""

import sqlite3

from second_brain import log
from second_brain.given import Given, Occasion
from second_brain.guards import counters
from second_brain.hooks.reply import Hook
from second_brain.memory import Memory
from second_brain.records import EDIT_TOOLS, SHELL_TOOLS
from second_brain.store.state import transaction
from second_brain.text import clean

DEFERRED = "deferred"
OCCASIONS: dict[str, Occasion] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "SubagentStart": "subagent",
    "Stop": "stop",
}


def give(hook: Hook, given: Given) -> None:
    hook.context.append(given.text)
    hook.items[given.text] = given.items


def note_reason(hook: Hook, given: Given) -> None:
    """Have a text recorded that reaches the model as the reason for stopping it."""
    hook.other_texts.append(given.text)
    hook.items[given.text] = given.items


def give_block(hook: Hook, memory: Memory, given: Given) -> None:
    """Give a block, unless the person has marked it unhelpful on such an occasion."""
    if is_wanted(hook, memory, given):
        give(hook, given)


def is_wanted(hook: Hook, memory: Memory, given: Given) -> bool:
    if not given.text:
        return False
    if not (blocks := [item for item in given.items if not item.label]):
        return True
    from second_brain.context.unhelpful import Marks

    occasion = _occasion(hook)
    marks = Marks(memory, occasion, _subject(hook, memory, occasion))
    return not any(marks.against(item.id) for item in blocks)


def record(hook: Hook, memory: Memory) -> None:
    """Record the reply's text. A prompt is recorded even if it was given nothing."""
    texts, occasion = [text for text in (*hook.context, *hook.other_texts) if text], _occasion(hook)
    if not texts and occasion != "prompt":
        return
    from second_brain.store import injections

    # Each part was redacted where it was stored or rendered, and a second pass is slow.
    text, now = clean("\n\n".join(texts)), memory.now()
    items = [item for each in texts for item in hook.items.get(each, ())]
    agent = clean(hook.text("agent_type") or hook.text("agent_id"))[:80]
    entry = injections.Injection(
        hook.session,
        agent if hook.text("agent_id") or occasion == "subagent" else "",
        now,
        occasion,
        _subject(hook, memory, occasion),
        text,
        items,
    )
    try:
        with transaction(memory.db):
            if text:
                counters.add(memory.db, hook.session, injections.ADDED, now, len(text.encode()))
            if memory.is_captured and (text or hook.text("prompt")):
                injections.add(memory.db, memory.project, clean(hook.text("prompt_id")), entry)
    except sqlite3.OperationalError as error:  # The session gets its text all the same.
        log.error(hook.settings.home, "sent text", error)


def defer_past_call(hook: Hook, memory: Memory) -> None:
    """For a client that drops what is added before a tool call: give it with the next result."""
    from second_brain.store import sent_text

    if "ToolUse" not in hook.event:
        return
    waiting = sent_text.sent(memory.db, hook.context_id, DEFERRED) or ""
    hook.context = list(filter(None, [waiting, *hook.context]))
    if hook.event == "PreToolUse":
        kept, hook.context = clean("\n\n".join(hook.context)), []
    else:
        kept = ""
    if kept != waiting:
        sent_text.mark_sent(memory.db, hook.context_id, DEFERRED, kept, memory.now())


def _occasion(hook: Hook) -> Occasion:
    tool = hook.text("tool_name")
    if hook.event in OCCASIONS:
        return OCCASIONS[hook.event]
    if tool in SHELL_TOOLS:
        return "command" if hook.event == "PreToolUse" else "error"
    return "file" if tool in ("Read", *EDIT_TOOLS) else "tool"


def _subject(hook: Hook, memory: Memory, occasion: Occasion) -> str:
    from second_brain.store.injections import subject_of

    if occasion == "file":
        from second_brain.context.code_warnings import place

        file = hook.given("file_path", "notebook_path")
        return subject_of(place(file, hook.text("cwd") or str(memory.root)).path if file else "")
    subjects = {
        "prompt": hook.text("prompt"),
        "command": hook.given("command"),
        "error": hook.given("command"),
        "tool": hook.text("tool_name"),
        "subagent": hook.text("agent_type"),
    }
    return subject_of(subjects.get(occasion, ""))
