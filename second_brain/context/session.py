"""Giving each context what it lacks, and nothing twice."""

import sqlite3
from typing import TYPE_CHECKING

from second_brain import log
from second_brain.context import hot_tier
from second_brain.context.hot_tier import HotTier
from second_brain.memory import Memory
from second_brain.store import dreams, ledger
from second_brain.text import count, digest, utf16_length

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder

WEEK = 7 * 86400
MAX_UNITS = 9900


def start(memory: Memory, session: str, source: str) -> str:
    """The hot tier. On resume the client itself drops it if the conversation has it already."""
    tier = hot_tier.render(memory)
    if source not in ("resume", "fork"):
        try:
            ledger.reset(memory.db, session)
        except sqlite3.OperationalError as error:
            _give_up_waiting(memory, error)
    return fresh_hot_tier(memory, session, tier) or tier.text


def fresh_hot_tier(memory: Memory, session: str, tier: HotTier) -> str:
    """The hot tier, if this context lacks its current version."""
    if not tier.text and not ledger.sent(memory.db, session, "hot"):
        return ""
    is_new = _claim(memory, session, "hot", tier.text and digest(tier.text))
    return (tier.text or hot_tier.EMPTIED) if is_new else ""


def notes(
    memory: Memory,
    session: str,
    prompt: str,
    prompt_id: str,
    tier: HotTier,
    encoder: "Encoder | None",
) -> str:
    """The pages that fit a prompt, less those that this context has."""
    from second_brain.context.prompt import Selection, render, select

    selection = select(memory, prompt, tier.ids, encoder)
    # Both hooks answer when the server has only just started. The first with something wins.
    this_prompt = f"{prompt_id}:{digest(prompt[:2000])}"
    if not any(selection) or (prompt_id and not _claim(memory, session, "prompt", this_prompt)):
        return ""
    hits, unreviewed = (
        [
            h
            for h in group
            if _claim(memory, session, f"{name}:{h.passage.id}:{h.passage.hash}", "1")
        ]
        for name, group in zip(("page", "pointer"), selection, strict=True)
    )
    room = MAX_UNITS - utf16_length(tier.text)
    return render(Selection(hits, unreviewed), memory.settings.inject_tokens, room)


def dream_banner(memory: Memory) -> str:
    """Said when a new dream is waiting, and otherwise once a week at most."""
    waiting = dreams.ids(memory.db, "pending", memory.project)
    if not waiting or not memory.settings.dream_banner:
        return ""
    told = (memory.project, f"dream:{waiting[-1]}")
    week = (memory.now() - dreams.get(memory.db, waiting[-1]).time) // WEEK
    if not _claim(memory, *told, str(week)):
        return ""
    return f"{count(len(waiting), 'dream')} waiting for review: /second-brain:dream"


def _claim(memory: Memory, context: str, key: str, version: str) -> bool:
    try:
        return ledger.claim(memory.db, context, key, version, memory.now())
    except sqlite3.OperationalError as error:
        _give_up_waiting(memory, error)
        return True  # Twice is better than never.


def _give_up_waiting(memory: Memory, error: sqlite3.OperationalError) -> None:
    log.error(memory.settings.home, "ledger", error)
    memory.db.execute("PRAGMA busy_timeout = 0")
