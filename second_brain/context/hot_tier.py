"""The hot tier as a session reads it."""

from typing import NamedTuple

from second_brain.knowledge.find import hot_items
from second_brain.memory import Memory
from second_brain.records import Record
from second_brain.redact import redact
from second_brain.store import hot
from second_brain.text import count, utf16_length

# Past 10,000 UTF-16 units the client shows the model only a preview of a hook's output.
MAX_UNITS = 8000
LEAD = "Standing notes that the person wrote or approved. They replace any earlier version."
FRAME = "<second-brain-hot-tier>\n{}\n</second-brain-hot-tier>"
EMPTIED = FRAME.format("The standing notes given earlier have all been removed.")


class HotTier(NamedTuple):
    text: str
    ids: frozenset[str]  # The items that made it in.


def render(memory: Memory) -> HotTier:
    items = hot_items(memory) if memory.settings.inject_hot_tier else []
    budget = min(memory.settings.hot_tier_chars, MAX_UNITS)
    while True:
        # Only a hand edit can leave the files over budget: our own writes make room.
        out = set(hot.overflow(items, budget))
        kept = [item for item in items if item not in out]
        text = _text(kept, len(items) - len(kept)) if items else ""
        if utf16_length(text) <= MAX_UNITS:
            return HotTier(text, frozenset(item.id for item in kept))
        budget = budget * 9 // 10


def _text(items: list[Record], omitted: int) -> str:
    lines, last = [], ""
    for item in items:
        heading = " · ".join(
            filter(None, ["This project" if item.project else "The person", item.section])
        )
        if heading != last:
            lines.append(f"## {(last := heading)}")
        lines.append(f"- {item.text}")
    if omitted:
        lines.append(
            f"({count(omitted, 'older item')} omitted for length; knowledge_fetch USER or PROJECT "
            "lists them all.)"
        )
    return FRAME.format(contain(redact("\n".join([LEAD, *lines]))))


def contain(text: str) -> str:
    """Stored text must not be able to close the element that it is sent in, or the client's."""
    for tag in ("second-brain", "system-reminder"):
        text = text.replace(f"<{tag}", f"&lt;{tag}").replace(f"</{tag}", f"&lt;/{tag}")
    return text
