"""Scores from a square matrix, which may be mapped from disk. Row is query, column is match. NaN is a gap."""

import numpy as np

from coversets.errors import InputError
from coversets.scores import Scores, hide_self


class MatrixScores(Scores):
    def __init__(self, matrix: np.ndarray, *, similarity: bool = False) -> None:
        super().__init__(len(matrix))
        self._matrix = matrix
        self._type = np.float32 if matrix.dtype == np.float32 and not similarity else np.float64
        if similarity:
            blocks = (np.asarray(matrix[songs.start : songs.stop]) for songs in self.blocks())
            tops = [known.max() for block in blocks if (known := block[np.isfinite(block)]).size]
            self.top_similarity = float(max(tops, default=0.0))

    def rows(self, songs: range) -> np.ndarray:
        rows = hide_self(self._distances(self._matrix[songs.start : songs.stop]), songs)
        if rows.min() == -np.inf:
            row, column = np.argwhere(rows == -np.inf)[0]
            raise InputError(f"row {songs[row]}, column {column}: a pair cannot be infinitely close")
        return rows

    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        distances = self._distances(self._matrix[queries, matches])
        gaps = np.flatnonzero(distances == np.inf)
        distances[gaps] = self._distances(self._matrix[matches[gaps], queries[gaps]])
        return distances

    def _distances(self, values: np.ndarray) -> np.ndarray:
        distances = np.array(values, self._type, order="C")
        if self.top_similarity is not None:
            np.subtract(self.top_similarity, distances, out=distances)
        return np.fmin(distances, np.inf, out=distances)  # NaN becomes infinity.
