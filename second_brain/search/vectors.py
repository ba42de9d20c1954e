"""The passages' vectors: stored in the index by content hash, and scanned from memory."""

import re
import threading
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from second_brain.search.chunks import searchable
from second_brain.search.index import Index, Scope, Totals, to_embed
from second_brain.search.numpy_import import np
from second_brain.store.state import transaction

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from second_brain.search.encoder import Encoder, Vector

PRUNE_EVERY = 500
MAX_THREADS = 8  # Each takes some megabytes while it works.
# Each of these marks would be a token, and together they take an eighth of the time for a page.
MARKUP = re.compile(r'[*`|"{}\[\]]+|[-=_]{3,}')
MISSING = """
    FROM chunks WHERE chunk > ? AND hash != ''
    AND NOT EXISTS (SELECT 1 FROM vectors WHERE vectors.hash = chunks.hash AND model = ?)"""


def missing(index: Index, model: str, at_most: int = -1) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 {MISSING} LIMIT ?)"
    return int(index.db.execute(query, [_done_to(index, model), model, at_most]).fetchone()[0])


def embed(index: Index, encoder: "Encoder", limit: int, threads: int = 1) -> int:
    """Compute up to `limit` missing vectors, newest first. Returns how many there were."""
    newest = index.db.execute("SELECT coalesce(max(chunk), 0) FROM chunks").fetchone()[0]
    if newest <= (done_to := _done_to(index, encoder.key)):
        return 0
    query = f"SELECT chunk {MISSING} ORDER BY chunk DESC LIMIT ?"
    chunks = [row[0] for row in index.db.execute(query, [done_to, encoder.key, limit])]
    texts = {
        p.hash: MARKUP.sub(" ", to_embed(p.title, p.heading, searchable(p.text)))
        for p in index.passages(chunks)
    }
    made = [
        (key, encoder.key, vector.astype(np.float16).tobytes())
        for key, vector in zip(texts, _encode(encoder, texts.values(), threads), strict=True)
    ]
    with transaction(index.db):
        index.db.executemany("INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?)", made)
        if len(chunks) < limit or not missing(index, encoder.key, 1):
            index.set("embedded", f"{newest} {encoder.key}")
            if not done_to or newest // PRUNE_EVERY > done_to // PRUNE_EVERY:
                _prune(index, encoder.key)
    return len(chunks)


def _encode(encoder: "Encoder", texts: Iterable[str], threads: int) -> list["Vector"]:
    """One text to a thread is quicker than several threads to a text, and gives equal vectors."""
    if threads <= 1:
        return list(map(encoder.encode, texts))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(threads, MAX_THREADS)) as pool:
        return list(pool.map(encoder.encode, texts))


def _prune(index: Index, model: str) -> None:
    """Drop vectors of text that is gone, and of other models."""
    query = "DELETE FROM vectors WHERE model != ? OR hash NOT IN (SELECT hash FROM chunks)"
    index.db.execute(query, [model])


def _done_to(index: Index, model: str) -> int:
    """The chunk up to which every chunk is known to have a vector."""
    chunk, _, key = index.get("embedded").partition(" ")
    return int(chunk) if key == model else 0


class Similarity:
    """How near one query is to every passage in scope that has a vector."""

    def __init__(
        self, index: Index, totals: Totals, encoder: "Encoder", text: str, scope: Scope
    ) -> None:
        query = encoder.encode_query(text)
        with _lock:
            matrix = _matrices.get(index.name)
            key = (totals.build, encoder.key)
            if not matrix or matrix.key != key or len(matrix.chunks) > 2 * totals.chunks + 50:
                matrix = _matrices[index.name] = Matrix(key, len(query))
            matrix.catch_up(index, totals)
            self._chunks, self._vectors = matrix.chunks, matrix.vectors
            self._cosines = matrix.vectors @ query
            self._rows, centre, centre_products, distances = matrix.view(scope)
        # All vectors of a wiki share its general subject. Angles are measured from their centre, so
        # that only what tells passages apart counts.
        distance = float(np.linalg.norm(query - centre)) or 1
        self._centre, self._direction = centre, (query - centre) / distance
        self._nearness = (
            self._cosines - centre_products - float((query - centre) @ centre)
        ) / distances

    def nearest(self, limit: int) -> list[int]:
        rows = self._rows
        if len(rows) > limit:
            rows = rows[np.argpartition(-self._nearness[rows], limit)[:limit]]
        return list(self._chunks[rows].tolist())

    def meanings(self, chunks: Sequence[int]) -> dict[int, float]:
        """The cosine of each chunk with the query, both measured from the centre."""
        if not len(self._chunks):
            return {}
        rows = np.searchsorted(self._chunks, chunks).clip(max=len(self._chunks) - 1)
        # Row by row: a matrix product rounds by a row's place, and equal texts must score equally.
        offsets = self._vectors[rows] - self._centre
        meanings = (offsets * self._direction).sum(axis=1) / np.linalg.norm(offsets, axis=1)
        found = zip(chunks, self._chunks[rows].tolist(), meanings.tolist(), strict=True)
        return {chunk: meaning for chunk, there, meaning in found if chunk == there}

    def cosine(self, chunk: int) -> float | None:
        row = int(np.searchsorted(self._chunks, chunk))
        is_there = row < len(self._chunks) and self._chunks[row] == chunk
        return float(self._cosines[row]) if is_there else None


View = tuple["NDArray[np.intp]", "Vector", "Vector", "Vector"]


class Matrix:
    """The vectors of one index, in chunk order. It reads only what the index has gained since."""

    def __init__(self, key: tuple[str, str], width: int) -> None:
        self.key = key
        self._store: Vector = np.empty((0, width), np.float32)  # With room to grow.
        self.vectors = self._store
        self.chunks: NDArray[np.int64] = np.empty(0, np.int64)
        self._groups_and_times: NDArray[Any] = np.empty(
            (0, 2)
        )  # Each row's group (-1 if removed) and time.
        self._groups: dict[tuple[str, str], int] = {}
        self._views: dict[Scope, View] = {}
        self._seen = (0, 0, 0)

    def catch_up(self, index: Index, totals: Totals) -> None:
        newest = index.db.execute("SELECT coalesce(max(vector), 0) FROM vectors").fetchone()[0]
        if (totals.changes, totals.removals, newest) == self._seen:
            return
        self._views.clear()
        if len(self.chunks) and totals.removals != self._seen[1]:
            alive = [row[0] for row in index.db.execute("SELECT chunk FROM chunks")]
            self._groups_and_times[~np.isin(self.chunks, alive), 0] = -1
        # The order of each join is fixed, or SQLite would read every chunk to find a new vector's.
        select = """
            SELECT chunk, project, status, time, data FROM {} USING (hash)
            CROSS JOIN documents USING (document) WHERE model = :model AND {}"""
        query = select.format("chunks CROSS JOIN vectors", "chunk > :chunk")
        if len(self.chunks):
            late = "vector > :vector AND +chunk <= :chunk"
            query += " UNION ALL " + select.format("vectors CROSS JOIN chunks", late)
        last = int(self.chunks[-1]) if len(self.chunks) else 0
        rows = index.db.execute(
            query, {"model": self.key[1], "chunk": last, "vector": self._seen[2]}
        )
        self._add(rows, max(0, totals.chunks - len(self.chunks)))
        self._seen = (totals.changes, totals.removals, newest)

    def _add(self, rows: Any, expected: int) -> None:
        size, chunks, facts = len(self.chunks), [self.chunks], [self._groups_and_times]
        while batch := rows.fetchmany(500):
            if size + len(batch) > len(self._store):
                # The unused part of an empty array takes no memory until it is written.
                larger = np.empty(
                    (size + max(expected, len(batch)) + 2000, self._store.shape[1]), np.float32
                )
                larger[:size] = self._store[:size]
                self._store = larger
            packed = np.frombuffer(b"".join([row[4] for row in batch]), np.float16)
            self._store[size : size + len(batch)] = packed.reshape(len(batch), -1)
            chunks.append(np.array([row[0] for row in batch]))
            facts.append(
                np.array(
                    [(self._groups.setdefault(r[1:3], len(self._groups)), r[3]) for r in batch]
                )
            )
            size += len(batch)
        self.chunks, self._groups_and_times, self.vectors = (
            np.concatenate(chunks),
            np.concatenate(facts),
            self._store[:size],
        )
        if np.any(np.diff(self.chunks) <= 0):  # Older chunks have just got their vectors.
            self.chunks, order = np.unique(self.chunks, return_index=True)
            self._groups_and_times = self._groups_and_times[order]
            self.vectors = self._store = self.vectors[order]

    def view(self, scope: Scope) -> View:
        """The rows in scope, their centre, and each row's product with it and distance from it."""
        if scope not in self._views:
            groups = [number for group, number in self._groups.items() if scope.holds(*group)]
            group, time = self._groups_and_times.T
            mask = np.isin(group, groups) & (time >= scope.since) & (time < scope.until)
            # A few notes say little about a centre, so it is drawn toward the origin.
            centre = (mask.astype(np.float32) @ self.vectors) / np.float32(mask.sum() + 50)
            centre_products = self.vectors @ centre
            if len(self._views) > 4:
                self._views.clear()
            self._views[scope] = (
                np.flatnonzero(mask),
                centre,
                centre_products,
                np.sqrt(1 - 2 * centre_products + centre @ centre),
            )
        return self._views[scope]


_lock = threading.Lock()
_matrices: dict[str, Matrix] = {}
