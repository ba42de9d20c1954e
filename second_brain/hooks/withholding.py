"""Keeping out of a reply what the store is about to lose: to a purge, or to an upgrade's scrub.

Both can take longer than a hook may wait, and can be held up for days by a full disk. So a session
is given its memory meanwhile, as it will read afterwards.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from second_brain.hooks.reply import Hook
from second_brain.memory import Memory
from second_brain.store import schedule, state

Change = Callable[[str], str]
REASON = "permissionDecisionReason"


@contextmanager
def applied(hook: Hook, memory: Memory) -> Iterator[None]:
    """What is pending is read first, because it may finish after the reply has its text."""
    erase: Change | None = None
    is_old = False
    with suppress(sqlite3.Error):  # The steps that need the database report that.
        is_old = schedule.has(memory.db, "", schedule.RESCRUB)
    if (memory.settings.home / state.UNFINISHED_PURGE).exists():
        from second_brain.store import purging

        with hook.step():
            intent = purging.unfinished(memory.settings.home)
            erase = intent.eraser().text if intent else None
    try:
        yield
    finally:
        if erase:
            _change(hook, lambda texts: erase)
        if is_old:
            _change(hook, lambda texts: _scrubber(memory, texts))


def _change(hook: Hook, make: Callable[[list[str]], Change]) -> None:
    """If this fails, the texts stay out. A guard's decision stands."""
    context, banners, reason = hook.context, hook.banners, hook.decision.get(REASON, "")
    if not any(texts := [*context, *banners, reason]):
        return
    hook.context, hook.banners = [], []
    with hook.step():
        change = make(texts)
        hook.context, hook.banners = list(map(change, context)), list(map(change, banners))
        if reason:
            hook.decision[REASON] = change(reason)


def _scrubber(memory: Memory, texts: list[str]) -> Change:
    import re

    from second_brain.store.rescrub import Scrubber

    scrubber = Scrubber()
    scrubber.study_pages(memory.db, set(re.findall(r"(?<![\w-])[\w-]+/[\w-]+", " ".join(texts))))
    # By line, so that a mark with no end cannot take a frame's end with it.
    return lambda text: "\n".join(map(scrubber.text, text.split("\n")))
