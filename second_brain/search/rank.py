"""The ranking function, which is the same for pages, conversations and the catalog.

It gathers candidates by keywords and by vectors, and scores each with a weighted sum of the signals
in `signals.py`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from second_brain.clock import DAY
from second_brain.search import gate, signals
from second_brain.search import query as queries
from second_brain.search.index import Index, Passage, Scope, Totals
from second_brain.search.query import Query

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder
    from second_brain.search.vectors import Similarity
else:
    Encoder = object  # A quoted type in a named tuple would be compiled, which costs a millisecond.

# FTS5 scores every passage that has a term, so this bounds the time of a search at any size.
MAX_POSTINGS = 1500
RRF_CONSTANT = 10
# How many passages are gathered by keywords. More would rank no better, unless some are dropped.
BREADTH, FILTERED_BREADTH, TURNS_BREADTH = 30, 50, 150
LANGUAGE_CHARS = 300  # This much of a passage shows its language.


class Weights(NamedTuple):
    """One number for each signal: its weight, or in a `Hit` what it added to the score."""

    keywords: float  # BM25 of the passage.
    phrase: float  # Neighbouring words of the query are neighbours in it.
    title: float  # The share of the query's words that its title and heading have.
    document: float  # BM25 of the whole page or conversation.
    context: float  # The turns around it match.
    meaning: float  # Cosine.
    substance: float  # It is long enough to say something.
    focus: float  # Its page is short.
    date: float
    recency: float
    trust: float
    usefulness: float


PAGES = Weights(0.2, 0.4, 0.16, 0.17, 0, 0.7, 0, 0.2, 0.2, 0.04, 0.08, 0.08)
TURNS = Weights(0.26, 0.2, 0, 0.29, 0.23, 0.45, 0.23, 0, 0.43, 0.04, 0.15, 0)
MEANING = Weights._fields.index("meaning")  # The signals before it come from keywords.


class Options(NamedTuple):
    now: float
    weights: Weights = PAGES
    encoder: Encoder | None = None
    fusion: str = "score"
    half_life_days: float = 90
    previous: str = ""  # The prompt before this one.
    usefulness: Callable[[Collection[str]], Mapping[str, float]] = lambda ids: {}
    # This gets the candidates, and returns those to rank. Evals use it to record or replay a
    # search.
    pool: Callable[[list[Passage]], list[Passage]] = lambda found: found
    breadth: int = BREADTH


class Hit(NamedTuple):
    passage: Passage
    score: float
    shares: Weights  # What each signal added to the score.
    evidence: gate.Evidence  # How well it fits, whatever else was found.
    query: Query
    replaces: str = ""  # The superseded page that matched, and gave way to this one.
    remark: str = ""  # Why it is stale, or the unmerged branch that it is from.


def rank(
    index: Index, text: str, scope: Scope, options: Options, limit: int, *, by_turn: bool = False
) -> list[Hit]:
    """The best passage of each document, or of each turn, best first."""
    totals = index.totals()
    if not totals.chunks:
        return []
    asked = queries.read(index, totals, text, options.now, options.previous)
    found = [_rank_query(index, totals, query, scope, options, limit, by_turn) for query in asked]
    if len(found) == 1:
        return found[0]
    # Scores are relative to each question's best hit, so the best hit for a pasted log line would
    # equal a real answer. Scaling by how well that hit fits tells them apart.
    fits = [max([0.01, *(hit.evidence.fit for hit in hits[:3])]) for hits in found]
    scaled = [
        _scaled(hit, fit / max(fits)) for hits, fit in zip(found, fits, strict=True) for hit in hits
    ]
    best: dict[tuple[int, str], Hit] = {}
    for hit in sorted(scaled, key=lambda hit: -hit.score):
        best.setdefault(_hit_key(hit.passage, by_turn), hit)
    return list(best.values())[:limit]


def _rank_query(
    index: Index,
    totals: Totals,
    query: Query,
    scope: Scope,
    options: Options,
    limit: int,
    by_turn: bool,
) -> list[Hit]:
    weights, similarity = options.weights, None
    if options.encoder and query.words and options.encoder.can_read(query.text):
        from second_brain.search.vectors import Similarity  # This loads numpy.

        similarity = Similarity(index, totals, options.encoder, query.text, scope)
    pool = max(TURNS_BREADTH if weights.context else options.breadth, 3 * limit)
    passages = options.pool(_candidates(index, query, scope, similarity, pool))
    words = signals.match(query, passages, totals.terms / totals.chunks or 1)
    if weights.context:
        passages = _with_neighbours(index, passages, words.keywords, scope)
    table = _score_signals(passages, query, words, similarity, options)

    hits: dict[tuple[int, str], Hit] = {}
    for shares, passage in sorted(
        table, key=lambda row: (-sum(row[0]), row[1].id, row[1].position)
    ):
        if len(hits) < limit and _hit_key(passage, by_turn) not in hits:
            cosine = similarity.cosine(passage.chunk) if similarity else None
            if (
                cosine is not None
                and options.encoder
                and not options.encoder.can_read(passage.text[:LANGUAGE_CHARS])
            ):
                cosine = None
            evidence = gate.weigh(query, passage, words, cosine, totals.chunks)
            hits[_hit_key(passage, by_turn)] = Hit(
                passage, sum(shares), Weights(*shares), evidence, query
            )
    return list(hits.values())


def _candidates(
    index: Index, query: Query, scope: Scope, similarity: "Similarity | None", pool: int
) -> list[Passage]:
    rare: list[str] = []
    budget = MAX_POSTINGS * max(pool, 50) // 50
    for term in query.weights:
        if query.frequencies[term] <= budget:
            rare.append(term)
            budget -= query.frequencies[term]
    chunks = set(index.matching(rare, scope, pool))
    common = [term for term in query.weights if term not in rare]
    weigh = query.weights.__getitem__
    if common and (
        not rare or (not similarity and sum(map(weigh, common)) > sum(map(weigh, rare)))
    ):
        # Each common term alone is in too many passages, but few passages have them all.
        chunks.update(index.matching(common[:3], scope, pool, every=True))
        chunks.update([] if chunks else index.matching(common[:1], scope, pool))
    if similarity:
        chunks.update(similarity.nearest(pool * 2 // 3))
    if query.spans:
        # What was said then may share only common words with the question, or none.
        start, end = query.spans[0]
        then = scope._replace(since=max(start, scope.since), until=min(end + DAY, scope.until))
        chunks.update(index.matching(rare or common[:1], then, pool // 2))
        if not any(word.is_distinctive for word in query.words):
            chunks.update(index.within(then, pool))
    return index.passages(chunks)


def _with_neighbours(
    index: Index, passages: list[Passage], keywords: Mapping[int, float], scope: Scope
) -> list[Passage]:
    known = {passage.chunk: passage for passage in passages}
    for passage in sorted(passages, key=lambda passage: -keywords[passage.chunk])[:15]:
        if passage.position >= 0 and keywords[passage.chunk]:
            near = index.around(passage, 2)
            known |= {p.chunk: p for p in near if scope.since <= p.time < scope.until}
    return list(known.values())


def _score_signals(
    passages: Sequence[Passage],
    query: Query,
    words: signals.Words,
    similarity: "Similarity | None",
    options: Options,
) -> list[tuple[list[float], Passage]]:
    """For each passage, what each signal adds to its score, in the order of `Weights`."""
    weights = options.weights
    meanings = similarity.meanings([passage.chunk for passage in passages]) if similarity else {}
    typical = max(meanings.values(), default=0) or 0.6
    useful = options.usefulness({passage.id for passage in passages}) if weights.usefulness else {}
    beside = {(p.document, p.position): (words.keywords.get(p.chunk, 0), p.asks) for p in passages}
    table = []
    for passage in passages:
        keywords = words.keywords.get(passage.chunk, 0)
        shares = [
            weights.keywords * keywords,
            weights.phrase * words.phrase.get(passage.chunk, 0),
            weights.title * words.title.get(passage.chunk, 0),
            weights.document * words.document[passage.document],
            weights.context and weights.context * signals.context(passage, beside),
            # A passage that has no vector, or none yet, is judged by its keywords here too.
            weights.meaning
            * meanings.get(passage.chunk, typical * keywords * (1 if meanings else 0.5)),
            weights.substance and weights.substance * signals.substance(passage),
            weights.focus and weights.focus * signals.focus(passage),
            weights.date * signals.date(passage, query.spans) if query.spans else 0,
            weights.recency * signals.recency(passage, options.now, options.half_life_days),
            weights.trust * signals.trust(passage),
            weights.usefulness * useful.get(passage.id, 0),
        ]
        if not similarity:  # Without vectors, report the share of `meaning` under `keywords`.
            shares[0], shares[MEANING] = shares[0] + shares[MEANING], 0
        table.append((shares, passage))
    if options.fusion == "rrf":
        _fuse_ranks([shares for shares, _ in table], [range(MEANING), range(MEANING, MEANING + 1)])
    return table


def _fuse_ranks(table: list[list[float]], lists: Sequence[range]) -> None:
    """Reciprocal rank fusion: each list's columns are rescaled to add up to its rank's worth."""
    for columns in lists:
        scores = [sum(shares[column] for column in columns) for shares in table]
        places = {score: place for place, score in enumerate(sorted(set(scores), reverse=True), 1)}
        for shares, score in zip(table, scores, strict=True):
            worth = 0.5 * (RRF_CONSTANT + 1) / (RRF_CONSTANT + places[score])
            for column in columns:
                shares[column] *= worth / score if score > 0 else 0


def _hit_key(passage: Passage, by_turn: bool) -> tuple[int, str]:
    """What a search gives at most one hit for: a document, or one turn of it."""
    return passage.document, passage.turn if by_turn else ""


def _scaled(hit: Hit, factor: float) -> Hit:
    shares = Weights(*(share * factor for share in hit.shares))
    return hit._replace(score=hit.score * factor, shares=shares)
