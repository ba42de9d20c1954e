"""The part of a passage that is worth showing."""

import re

from second_brain.search.rank import Hit
from second_brain.search.terms import terms
from second_brain.text import one_line, shorten


def snippet(hit: Hit, limit: int) -> str:
    """The run of sentences or lines, within `limit` characters, that has most of the query."""
    whole = one_line(hit.passage.text)
    if len(whole) <= limit:
        return whole
    weights = hit.query.weights
    pieces = [p for p in map(one_line, re.split(r"\n|(?<=[.!?。])\s", hit.passage.text)) if p]
    terms(whole)  # Stems are remembered, and one batch is quicker than one for each piece.
    stems = [weights.keys() & terms(piece) for piece in pieces]

    def worth(first: int) -> tuple[float, int]:
        found, length = set(stems[first]), len(pieces[first])
        for piece, more in zip(pieces[first + 1 :], stems[first + 1 :], strict=True):
            length += len(piece) + 1
            if length <= limit:
                found |= more
        return sum(weights[stem] for stem in sorted(found)), len(stems[first])

    start = max(range(len(pieces)), key=worth)
    while start and len(" ".join(pieces[start - 1 :])) < limit:
        start -= 1
    return shorten(("… " if start else "") + " ".join(pieces[start:]), limit)
