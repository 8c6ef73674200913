"""Scores from one vector per song.

`cosine` is 1 minus the cosine, and `euclidean` the plain distance. `auto` is the cosine after centring and
partial whitening: the few strongest directions of an embedding hold style, which unrelated songs share.
"""

import numpy as np

from coversets import tasks
from coversets.errors import OptionError
from coversets.scores import Scores, hide_self

METRICS = ("auto", "cosine", "euclidean")
_STYLE_DIRECTIONS = 30
_WHITENING_POWER = 0.4
_BLOCK = 16_384
_EXACT_UP_TO = 5_000  # Double precision, rounded once, keeps ties and results the same in any row order.


class EmbeddingScores(Scores):
    def __init__(self, vectors: np.ndarray, metric: str = "auto") -> None:
        if metric not in METRICS:
            raise OptionError(f"unknown metric {metric!r}: choose from {', '.join(METRICS)}")
        super().__init__(len(vectors))
        self.euclidean = metric == "euclidean"
        self.vectors = _prepared(vectors, metric, np.float64 if len(vectors) <= _EXACT_UP_TO else np.float32)
        self._half_squares = np.einsum("ij,ij->i", self.vectors, self.vectors) / 2
        # A vector of zeros has no direction, so it is near nothing.
        self._blank = np.zeros(self.size, bool) if self.euclidean else self._half_squares == 0

    def rows(self, songs: range) -> np.ndarray:
        block = slice(songs.start, songs.stop)
        products = self.vectors[block] @ self.vectors.T
        rows = self._distances(products, self._half_squares[block, None], self._half_squares)
        rows[self._blank[block]] = rows[:, self._blank] = np.inf
        return hide_self(rows, songs)

    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        products = np.empty(len(queries), self.vectors.dtype)
        for pairs in tasks.blocks(len(queries), 512):
            block = slice(pairs.start, pairs.stop)
            products[block] = np.einsum("ij,ij->i", self.vectors[queries[block]], self.vectors[matches[block]])
        distances = self._distances(products, self._half_squares[queries], self._half_squares[matches])
        distances[self._blank[queries] | self._blank[matches]] = np.inf
        return distances

    def _distances(self, products: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        scale = first + second if self.euclidean else 1.0
        gaps = np.subtract(scale, products, out=products)
        gaps[gaps < 8 * np.finfo(gaps.dtype).eps * scale] = 0  # Equal vectors, but for rounding.
        return (np.sqrt(2 * gaps) if self.euclidean else gaps).astype(np.float32, copy=False)


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0)


def _prepared(vectors: np.ndarray, metric: str, precision: type) -> np.ndarray:
    blocks = [slice(rows.start, rows.stop) for rows in tasks.blocks(len(vectors), _BLOCK)]
    prepared: np.ndarray = np.empty(vectors.shape, precision)
    centre = vectors.mean(axis=0, dtype=np.float64) if metric == "euclidean" else None
    for block in blocks:
        values = np.asarray(vectors[block], np.float64)
        prepared[block] = _unit(values) if centre is None else values - centre
    if metric == "auto":
        _whiten(prepared, blocks)
    return prepared


def _whiten(vectors: np.ndarray, blocks: list[slice]) -> None:
    """In place. A small collection is its own strongest directions, so it is treated more gently."""
    present = np.asarray(vectors.any(axis=1, keepdims=True))
    count = int(present.sum())
    styles = min(_STYLE_DIRECTIONS, count // 5, vectors.shape[1] // 2)
    if styles < 2:
        return
    centre = (vectors.sum(axis=0, dtype=np.float64) / count).astype(vectors.dtype)
    if not _varies(vectors, present, centre, blocks):
        return
    for block in blocks:
        vectors[block] -= centre * present[block]
    strengths, directions = _main_directions(vectors, blocks, styles + 1)
    floor = max(strengths[-1], 0.05 * strengths[0])
    shrinkage = 1 - np.maximum(strengths / floor, 1) ** (_WHITENING_POWER - 1)
    removed = (shrinkage[:, None] * directions).astype(vectors.dtype)
    for block in blocks:
        vectors[block] = _unit(vectors[block] - vectors[block] @ directions.T.astype(vectors.dtype) @ removed)


def _varies(vectors: np.ndarray, present: np.ndarray, centre: np.ndarray, blocks: list[slice]) -> bool:
    return any((np.abs(vectors[block] - centre) * present[block]).max() > 1e-6 for block in blocks)


def _main_directions(vectors: np.ndarray, blocks: list[slice], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest singular values, and their right vectors as rows."""
    if len(vectors) < vectors.shape[1]:
        squares, left = np.linalg.eigh(vectors @ vectors.T)
        directions = _unit(left[:, ::-1][:, :count].T @ vectors)
    else:
        scatter = np.zeros((vectors.shape[1],) * 2)
        for block in blocks:
            scatter += vectors[block].T @ vectors[block]
        squares, right = np.linalg.eigh(scatter)
        directions = right[:, ::-1][:, :count].T
    return np.sqrt(np.maximum(squares[::-1][:count], 0)), directions
