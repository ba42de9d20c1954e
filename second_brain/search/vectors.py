"""The passages' vectors: stored in the index by content hash, and scanned from memory."""

import threading
from typing import TYPE_CHECKING

import numpy as np

from second_brain.search.index import Index, Scope, to_embed
from second_brain.store.state import transaction

if TYPE_CHECKING:
    from second_brain.search.encoder import Encoder, Vector

MISSING = """
    FROM chunks JOIN documents USING (document)
    WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE vectors.hash = chunks.hash AND model = ?)"""


def missing(index: Index, model: str) -> int:
    if index.get("embedded") == _progress_mark(index, model):
        return 0
    return int(index.db.execute(f"SELECT count(*) {MISSING}", [model]).fetchone()[0])


def embed(index: Index, encoder: "Encoder", limit: int) -> int:
    """Compute up to `limit` missing vectors, newest first. Returns how many there were."""
    mark = _progress_mark(index, encoder.key)
    if index.get("embedded") == mark:
        return 0
    query = f"SELECT hash, title, heading, text {MISSING} ORDER BY chunk DESC LIMIT ?"
    rows = index.db.execute(query, [encoder.key, limit]).fetchall()
    texts = {row[0]: to_embed(*row[1:]) for row in rows}
    made = [
        (key, encoder.key, encoder.encode(text).astype(np.float16).tobytes())
        for key, text in texts.items()
    ]
    with transaction(index.db):
        index.db.executemany("INSERT OR IGNORE INTO vectors VALUES (NULL, ?, ?, ?)", made)
        if len(rows) < limit:
            index.set("embedded", mark)
    return len(rows)


def prune(index: Index, model: str) -> None:
    """Drop vectors of text that is gone, and of other models."""
    query = "DELETE FROM vectors WHERE model != ? OR hash NOT IN (SELECT hash FROM chunks)"
    index.db.execute(query, [model])


def _progress_mark(index: Index, model: str) -> str:
    return f"{model}:{index.db.execute('SELECT max(chunk) FROM chunks').fetchone()[0]}"


class Similarity:
    """The cosine of one query to every passage that has a vector."""

    def __init__(self, index: Index, encoder: "Encoder", text: str, scope: Scope) -> None:
        query = encoder.encode(text)
        with _lock:
            matrix = _matrix(index, encoder.key, len(query))
            self._rows, self._chunks = matrix.rows, matrix.chunks[: matrix.size]
            self._cosines = matrix.data[: matrix.size] @ query
            self._allowed = matrix.allowed(scope)

    def nearest(self, limit: int) -> list[int]:
        rows = np.flatnonzero(self._allowed)
        if len(rows) > limit:
            rows = rows[np.argpartition(-self._cosines[rows], limit)[:limit]]
        return list(self._chunks[rows].tolist())

    def of(self, chunk: int) -> float | None:
        row = self._rows.get(chunk, len(self._cosines))
        return float(self._cosines[row]) if row < len(self._cosines) else None


class Matrix:
    """Grows with the index. Rows of removed chunks stay; looking up their passages drops them."""

    def __init__(self, key: str, width: int) -> None:
        self.key, self.size, self.seen = key, 0, (0, 0)
        self.data: Vector = np.empty((0, width), np.float32)
        self.chunks, self.group_of = np.empty(0, np.int64), np.empty(0, np.int32)
        self.rows: dict[int, int] = {}
        self.groups: dict[tuple[str, str], int] = {}

    def catch_up(self, index: Index, model: str) -> None:
        newest = "SELECT (SELECT max(chunk) FROM chunks), (SELECT max(vector) FROM vectors)"
        chunk, vector = index.db.execute(newest).fetchone()
        seen = (chunk or 0, vector or 0)
        if seen == self.seen:
            return
        self._reserve(index.size() - self.size)
        select = """
            SELECT chunk, project, status, data FROM chunks JOIN vectors USING (hash)
            JOIN documents USING (document) WHERE model = :model AND"""
        query = f"{select} chunk > :chunk"
        if self.seen != (0, 0):
            query += f" UNION ALL {select} vector > :vector AND +chunk <= :chunk"
        rows = index.db.execute(
            query, {"model": model, "chunk": self.seen[0], "vector": self.seen[1]}
        )
        while batch := rows.fetchmany(1000):
            self._reserve(len(batch))
            span = slice(self.size, self.size + len(batch))
            packed = np.frombuffer(b"".join(row[3] for row in batch), np.float16)
            self.data[span] = packed.reshape(len(batch), -1)
            self.chunks[span] = [row[0] for row in batch]
            self.group_of[span] = [self.groups.setdefault(r[1:3], len(self.groups)) for r in batch]
            self.rows.update((row[0], self.size + n) for n, row in enumerate(batch))
            self.size += len(batch)
        self.seen = seen

    def allowed(self, scope: Scope) -> "np.typing.NDArray[np.bool_]":
        wanted = [
            status in scope.statuses and (scope.projects is None or project in scope.projects)
            for project, status in self.groups
        ]
        return np.array(wanted, np.bool_)[self.group_of[: self.size]]

    def _reserve(self, more: int) -> None:
        if self.size + more > len(self.data):
            capacity = int((self.size + more) * 1.1) + 256
            for name in ("data", "chunks", "group_of"):
                old = getattr(self, name)
                new = np.empty((capacity, *old.shape[1:]), old.dtype)
                new[: self.size] = old[: self.size]
                setattr(self, name, new)


_lock = threading.Lock()
_matrices: dict[str, Matrix] = {}


def _matrix(index: Index, model: str, width: int) -> Matrix:
    key = f"{index.get('build')}:{model}"
    matrix = _matrices.get(index.name)
    if matrix is None or matrix.key != key or matrix.size > 2 * index.size() + 50:
        matrix = _matrices[index.name] = Matrix(key, width)
    matrix.catch_up(index, model)
    return matrix
