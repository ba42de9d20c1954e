"""Showing a note's text with its title and headings.

They can reverse its meaning: an entry under "Never do" reads as an order without that heading.
"""

from collections.abc import Iterable

from second_brain.store.markdown.outline import PATH_MARK
from second_brain.text import normalize, one_line, shorten

NAME_CHARS = 120  # Each name is cut by itself, so that a long one cannot push out the next.


def caption(title: str, headings: str, text: str) -> str:
    """What must stand before `text`. A name that the text opens with is not said twice."""
    names = {
        normalize(name): name for name in (*title.split(PATH_MARK), *headings.split(PATH_MARK))
    }
    opening = normalize(text[:1000]).lstrip("#-* ")
    needed = (name for key, name in names.items() if key and not _opens(opening, key))
    return PATH_MARK.join(shorten(one_line(name), NAME_CHARS) for name in needed)


def line(title: str, headings: str, text: str, limit: int | None = None) -> str:
    """The caption and the text on one line. `limit` cuts only the text."""
    said = one_line(text) if limit is None else shorten(one_line(text), limit)
    return ": ".join(filter(None, [caption(title, headings, said), said]))


def labelled(note_id: str, facts: Iterable[str], text: str) -> str:
    """A note as an agent is shown it: `[id] (fact, fact) text`. Empty parts are left out."""
    name = f"[{note_id}] " if note_id else ""
    return f"{name}({', '.join(filter(None, facts))}) {text}".rstrip()


def _opens(text: str, name: str) -> bool:
    start = name.removesuffix("…")
    is_whole_word = name != start or not text[len(start) : len(start) + 1].isalnum()
    return text.startswith(start) and is_whole_word
