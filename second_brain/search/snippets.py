"""The part of a passage that is worth showing."""

import re

from second_brain.search.rank import Hit
from second_brain.store.markdown import outline
from second_brain.text import shorten

# A sentence or a line, with the space after it. Line ends stay, because commands depend on them.
PIECE = re.compile(r".+?(?:[.!?。](?=\s)|$)\s*", re.MULTILINE)


def snippet(hit: Hit, limit: int) -> str:
    """The run of sentences or lines, within `limit` characters, that has most of the query."""
    whole = re.sub(r"\n\s*\n", "\n", hit.passage.text.strip())
    if len(whole) <= limit:
        return whole
    weights, pieces = hit.query.weights, PIECE.findall(whole)
    # A stem is nearly always the start of its word. Stemming the text would be ten times slower.
    starts = {stem: stem.replace("_", ".").removesuffix("i") for stem in weights}
    stems = [
        {s for s, start in starts.items() if start in piece} for piece in map(str.lower, pieces)
    ]

    def worth(first: int) -> tuple[float, int]:
        found, length = set(stems[first]), len(pieces[first])
        for piece, more in zip(pieces[first + 1 :], stems[first + 1 :], strict=True):
            length += len(piece)
            if length <= limit:
                found |= more
        return sum(weights[stem] for stem in sorted(found)), len(stems[first])

    start = max(range(len(pieces)), key=worth)
    while start and len("".join(pieces[start - 1 :])) < limit - 2:
        start -= 1
    rest = "".join(pieces[start:])
    is_note = not hit.passage.turn
    lead = outline.lead_in(whole, len(whole) - len(rest)) if start and is_note else ""
    lead = lead and f"{shorten(lead, max(2, limit // 3))}: "
    return shorten(lead + ("… " if start else "") + rest, limit)
