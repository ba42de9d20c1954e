"""The ranking function. Every search and every injection goes through `rank`."""

from typing import TYPE_CHECKING, NamedTuple

from second_brain.search import query as queries
from second_brain.search.index import Index, Passage, Scope
from second_brain.search.query import Query

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder

POOL = 100
KEYWORD_SHARE = 0.6


class Hit(NamedTuple):
    passage: Passage
    score: float
    cosine: float | None  # None without vectors.
    keyword: float  # BM25, as a share of the best.
    query: Query


def rank(index: Index, text: str, scope: Scope, encoder: "Encoder | None", limit: int) -> list[Hit]:
    """The best passage of each document, best first."""
    hits = [
        hit
        for part in queries.parts(text)
        for hit in _score(index, queries.read(index, part), scope, encoder, max(POOL, limit * 5))
    ]
    best: dict[tuple[str, str], Hit] = {}
    for hit in sorted(hits, key=lambda hit: (-hit.score, hit.passage.id, hit.passage.hash)):
        best.setdefault((hit.passage.id, hit.passage.status), hit)
    return list(best.values())[:limit]


def _score(
    index: Index, query: Query, scope: Scope, encoder: "Encoder | None", pool: int
) -> list[Hit]:
    bm25 = index.bm25(query.terms, scope, pool)
    cosines: dict[int, float] = {}
    if encoder and query.words:
        from second_brain.search.vectors import Similarity

        similarity = Similarity(index, encoder, query.text, scope)
        chunks = {*bm25, *similarity.nearest(pool)}
        cosines = {c: cosine for c in chunks if (cosine := similarity.of(c)) is not None}
    passages = index.passages({*bm25, *cosines}, scope)
    top_bm25 = max(bm25.values(), default=1)
    live = [cosine for chunk, cosine in cosines.items() if chunk in passages]
    top = max(live, default=1)
    floor = min([*live, top - 0.2])
    hits = []
    for chunk, passage in passages.items():
        keyword, cosine = bm25.get(chunk, 0) / top_bm25, cosines.get(chunk)
        # A passage whose vector is still to come stands on its keywords.
        meaning = keyword if cosine is None else (cosine - floor) / (top - floor)
        score = KEYWORD_SHARE * keyword + (1 - KEYWORD_SHARE) * meaning
        hits.append(Hit(passage, score, cosine, keyword, query))
    return hits
