"""Sending each context what it lacks, and nothing twice.

A context is one conversation, from its start until it is cleared or compacted. `store/sent_text.py`
records what each has been sent.

A session's start loads this module too, so what only a prompt needs is imported where it is used.
"""

import sqlite3
import zlib
from contextlib import suppress
from typing import TYPE_CHECKING

from second_brain import log
from second_brain.context import hot_tier, queries
from second_brain.context.hot_tier import HotTier
from second_brain.context.unhelpful import Marks
from second_brain.given import Given, Item, block
from second_brain.memory import Memory
from second_brain.notes import current_notes
from second_brain.redact import scrub
from second_brain.store import dreams, projects, schedule, sent_text, usage
from second_brain.store.state import transaction
from second_brain.text import clean, count, utf16_length

if TYPE_CHECKING:
    from second_brain.context.selection import Choice
    from second_brain.search.encoder import Encoder
    from second_brain.search.index import Passage

WEEK = 7 * 86400
ENOUGH_FOR_A_DREAM = 15
MAX_UNITS = 9900  # The client cuts a hook's output short at 10,000 UTF-16 units.
QUERY_CHARS = 2000
PROMPTED = "prompted"  # A key in `sent_text`: the context has a task of its own.


def start(memory: Memory, session: str, source: str) -> HotTier:
    """Render the hot tier. Unless the conversation is resumed, forget what it was sent."""
    tier = hot_tier.render(memory)
    if source not in ("resume", "fork"):
        try:
            sent_text.reset(memory.db, session)
        except sqlite3.OperationalError as error:
            _give_up_waiting(memory, error)
    # These go on with a conversation, so that is what "continue" means in them.
    if source in ("compact", "resume", "fork"):
        mark_sent(memory, session, PROMPTED, "1")
    return tier


def unsent_at_start(memory: Memory, session: str, tier: HotTier, rest: list[str]) -> list[str]:
    """What a start sends: on resume, only what the conversation lacks."""

    def version(*texts: str) -> str:
        return str(zlib.crc32(clean("".join(texts)).encode()))

    fresh = [fresh_hot_tier(memory, session, tier)]
    fresh += [text for text in rest if text and mark_sent(memory, session, version(text), "start")]
    # If nothing has changed, send it all again. The client drops a text that it already has word
    # for word, and knows better than we do whether it still has it.
    if not any(fresh) and sent_text.sent(memory.db, session, "start") == version(tier.text, *rest):
        return [tier.text, *rest]
    if any(fresh):
        mark_sent(memory, session, "start", version(*fresh))
    return fresh


def fresh_hot_tier(memory: Memory, session: str, tier: HotTier) -> str:
    """The hot tier, if this context lacks its current version."""
    if not tier.text and not sent_text.sent(memory.db, session, "hot"):
        return ""
    is_new = mark_sent(memory, session, "hot", tier.text and str(zlib.crc32(tier.text.encode())))
    if is_new and tier.text:
        with suppress(sqlite3.OperationalError):  # `mark_sent` has logged it.
            usage.record_use(memory.db, session, "hot tier", "hot", memory.now())
    if not is_new:
        return ""
    return tier.text or hot_tier.EMPTIED


def notes(
    memory: Memory,
    session: str,
    prompt: str,
    prompt_id: str,
    tier: HotTier,
    encoder: "Encoder | None",
) -> Given:
    """The notes that fit a prompt, without those that this context has been sent."""
    from second_brain.context import selection

    previous = sent_text.sent(memory.db, session, "previous") or ""
    pool: list[Passage] = []
    choices = selection.choose(memory, prompt, previous, tier.ids, encoder, pool)
    fresh = [
        c
        for c in choices
        if c.given_as
        and not sent_text.sent(memory.db, session, _key(c))
        and not sent_text.sent(memory.db, session, f"loaded:{c.hit.passage.id}")
    ]
    text, given, items = "", list["Choice"](), list[Item]()
    if fresh:
        from second_brain.context.prompt_notes import item_of, render

        text, given = render(
            fresh, memory.settings.inject_tokens, MAX_UNITS - utf16_length(tier.text)
        )
        items = [item_of(choice, prompt) for choice in given]
    now, this_prompt = memory.now(), f"{prompt_id}:{zlib.crc32(clean(prompt[:2000]).encode())}"
    try:
        with transaction(memory.db):
            # Both hooks answer when the server has only just started. The first one wins.
            if (
                given
                and prompt_id
                and not sent_text.mark_sent(memory.db, session, "prompt", this_prompt, now)
            ):
                return Given()
            for choice in given:
                sent_text.mark_sent(memory.db, session, _key(choice), "1", now)
            # A note that the start gave has been of use once a prompt fits it.
            had = [c for c in choices if c.given_as == "page" and c not in fresh]
            for choice in (*given, *had):
                usage.record_use(memory.db, session, choice.hit.passage.id, choice.given_as, now)
            if memory.is_captured and pool:
                _keep_query(memory, session, selection.question(prompt), previous, choices, pool)
            if memory.is_captured and (
                subject := selection.subject(selection.question(prompt), previous)
            ):
                sent_text.mark_sent(memory.db, session, "previous", subject, now)
    except sqlite3.OperationalError as error:
        _give_up_waiting(memory, error)
    return Given(text, items)


def _keep_query(
    memory: Memory,
    session: str,
    prompt: str,
    previous: str,
    choices: list["Choice"],
    pool: list["Passage"],
) -> None:
    """Record the search for `sb eval retrieval`. One that cannot be replayed is only counted."""
    pages = {c.hit.passage.id: c.hit.passage.hash for c in choices if c.given_as == "page"}
    asked = queries.Asked(session, memory.now(), "", "", [], pages)
    if pages and len(prompt) <= QUERY_CHARS:
        hashes = sorted({passage.hash for passage in pool})
        prompt = scrub(prompt)
        asked = asked._replace(prompt=prompt, previous=previous, pool=hashes)
    queries.add(memory.db, memory.project, asked)


def code_pack(memory: Memory, session: str, prompt: str, given: list[str]) -> Given:
    """The files for a context's first coding task. After that, the agent finds its own way."""
    from second_brain.context.selection import question

    is_mapped = (memory.settings.home / "cache" / "code").exists()
    if not is_mapped or sent_text.sent(memory.db, session, "pack"):
        return Given()
    if Marks(memory, "prompt", prompt).against("pack:"):
        return Given()
    from second_brain.context import task_files

    text = if_room(task_files.for_task(memory, question(prompt)), given)
    if not (text and mark_sent(memory, session, "pack", "1")):
        return Given()
    return block("pack", text, "It was the session's first coding task, and these files match it.")


def room(given: list[str], budget: int = MAX_UNITS) -> int:
    """How much of `budget` is left after the `given` texts, each followed by a blank line."""
    return budget - sum(utf16_length(text) + 2 for text in given if text)


def if_room(text: str, given: list[str], budget: int = MAX_UNITS) -> str:
    """Return `text` if it fits after the `given` texts, and otherwise an empty string."""
    return text if utf16_length(text) <= room(given, budget) else ""


def _key(choice: "Choice") -> str:
    return current_notes.sent_key(choice.given_as, choice.hit.passage)


def dream_banner(memory: Memory) -> str:
    """The line about waiting dreams. It is shown for a new dream, and then once a week."""
    waiting = dreams.ids(memory.db, "pending", memory.project)
    if not memory.settings.dream_banner:
        return ""
    if not waiting:
        return _suggest_dream(memory)
    told = (memory.project, f"dream:{waiting[-1]}")
    week = (memory.now() - dreams.get(memory.db, waiting[-1]).time) // WEEK
    if not mark_sent(memory, *told, str(week)):
        return ""
    return f"{count(len(waiting), 'dream')} waiting for review: /second-brain:dream"


def _suggest_dream(memory: Memory) -> str:
    db, project, now = memory.db, memory.project, memory.now()
    if not schedule.is_due(db, project, schedule.SUGGESTION, now, WEEK):
        return ""
    written = projects.writes_since(db, project, schedule.last(db, project, schedule.DREAM))
    if written < ENOUGH_FOR_A_DREAM:
        return ""
    schedule.record_run(db, project, schedule.SUGGESTION, now)
    return f"{count(written, 'change')} since the last dream; /second-brain:dream tidies them."


def mark_sent(memory: Memory, context: str, key: str, version: str) -> bool:
    """Record that this version is being sent. Returns False if the context has it already."""
    try:
        return sent_text.mark_sent(memory.db, context, key, version, memory.now())
    except sqlite3.OperationalError as error:
        _give_up_waiting(memory, error)
        return True  # Sending it twice is better than never.


def _give_up_waiting(memory: Memory, error: sqlite3.OperationalError) -> None:
    """Log that the database is locked, and make this hook's later writes fail without waiting."""
    log.error(memory.settings.home, "sent text", error)
    memory.db.execute("PRAGMA busy_timeout = 0")
