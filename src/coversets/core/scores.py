"""A collection's pair scores, whatever holds them: a matrix, embeddings or lists.

Everything here is a distance: lower is nearer. An unknown pair, and a song with itself, is at infinity.
Similarities become distances by subtraction from the largest of them.
"""

import mmap
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from coversets.core.errors import InputError
from coversets.core.graph import Graph, owners, shuffled, starts_of
from coversets.runtime import tasks

_SCORES_PER_BLOCK = 1 << 21
_SCORES_AT_ONCE = 256  # Of a mapped file. The system may map a few megabytes around each.
_LONGEST_TIE = 1000
_PORTABLE_BYTES = 1 << 30  # A larger matrix is quicker to search where it lies than to send.


class Scores(ABC):
    size: int
    complete = True  # Whether `rows` knows more than `nearest` does.
    is_computed = False  # Whether we work the scores out from vectors, rather than being given them.
    is_portable = True  # Whether every worker of a cluster can be sent a copy.
    trusted_depth = 1_000_000  # How far the lists are the true nearest, where that is known.
    top_similarity: float | None = None
    # Where the scorer's own chance level is known: from distances to the log odds that each pair is one song.
    log_odds: Callable[[np.ndarray], np.ndarray] | None = None
    is_level = True  # Whether that chance level holds for every song alike.
    chance_share: Callable[[np.ndarray], np.ndarray] | None = None  # Likewise, to the share of unrelated pairs as near.
    is_brief: np.ndarray | None = None  # The recordings that are too short to say anything about the others.

    def __init__(self, size: int) -> None:
        self.size = size
        self._deepest: tuple[int, Graph] | None = None

    @abstractmethod
    def rows(self, songs: range) -> np.ndarray:
        """A new array of these songs' distances to every song."""

    @abstractmethod
    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """The distances of pairs of different songs."""

    def nearest(self, depth: int) -> Graph:
        """Each song's `depth` nearest, and those that tie with the last unless they are the whole rest."""
        depth = min(depth, self.size - 1)
        if self._deepest is None or self._deepest[0] < depth:
            self._deepest = depth, self._search(depth)
        return self._deepest[1].head(depth)

    def recomputed(self, songs: np.ndarray) -> Scores:
        """For computed scores: those of some songs, as if there were no others."""
        raise NotImplementedError

    def adopt(self, depth: int, graph: Graph) -> None:
        """Take lists that were found before."""
        self._deepest = depth, graph

    def _search(self, depth: int) -> Graph:
        run = tasks.anywhere if self.is_portable else tasks.in_threads
        return Graph.stacked(list(run(_nearest_in_block, self.blocks(), self, depth, label="Finding neighbours")))

    def blocks(self) -> list[range]:
        """Ranges of rows that are small enough to hold."""
        return tasks.blocks(self.size, max(16, _SCORES_PER_BLOCK // self.size))

    def all_pairs(self) -> np.ndarray:
        """All distances as a symmetric matrix with a zero diagonal.

        A pair unknown both ways is as far as the farthest known.
        """
        matrix = np.empty((self.size,) * 2)
        for songs in self.blocks():
            matrix[songs.start : songs.stop] = self.rows(songs)
        np.fill_diagonal(matrix, 0)
        if matrix.max() == np.inf:
            np.copyto(matrix, matrix.T.copy(), where=matrix == np.inf)
            np.fill_diagonal(matrix, np.inf)
            known = matrix < np.inf
            matrix[~known] = matrix.max(where=known, initial=-np.inf) if known.any() else 1.0
            np.fill_diagonal(matrix, 0)
        return (matrix + matrix.T) / 2

    def in_distance_units(self, value: float) -> float:
        """A value in the input's units, as a distance."""
        return value if self.top_similarity is None else self.top_similarity - value

    in_input_units = in_distance_units  # The subtraction undoes itself.


class MatrixScores(Scores):
    """A square matrix, which may be mapped from disk. Row is query, column is match, and NaN is a gap."""

    def __init__(self, matrix: np.ndarray, *, similarity: bool = False) -> None:
        super().__init__(len(matrix))
        self._matrix, self.is_portable = matrix, matrix.nbytes <= _PORTABLE_BYTES
        self._type = np.float32 if matrix.dtype == np.float32 and not similarity else np.float64
        if similarity:
            tops = tasks.in_threads(self._top_value, self.blocks(), label="" if self.is_portable else "Reading")
            self.top_similarity = float(np.nan_to_num(max(tops), neginf=0))

    def _top_value(self, songs: range) -> float:
        block = self._matrix[songs.start : songs.stop]
        top = float(block[np.isfinite(block)].astype(np.float64, copy=False).max(initial=-np.inf))
        self._advise("MADV_DONTNEED")
        return top

    def rows(self, songs: range) -> np.ndarray:
        self._advise("MADV_NORMAL")
        rows = hide_self(self._distances(self._matrix[songs.start : songs.stop]), songs)
        self._advise("MADV_DONTNEED")
        if rows.min() == -np.inf:
            row, column = np.argwhere(rows == -np.inf)[0]
            raise InputError(f"row {songs[row]}, column {column}: a pair cannot be infinitely close")
        return rows

    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        distances = np.full(len(queries), np.inf, self._type)
        if self._deepest and not self.is_portable:  # The lists have most pairs that are asked for, and need no disk.
            distances = self._deepest[1].lookup(queries, matches, either_way=False)
        self._advise("MADV_RANDOM")
        for rows, columns in ((queries, matches), (matches, queries)):
            gaps = np.flatnonzero(distances == np.inf)
            for start, stop in tasks.spans(len(gaps), len(gaps) if self.is_portable else _SCORES_AT_ONCE):
                part = gaps[start:stop]
                distances[part] = self._distances(self._matrix[rows[part], columns[part]])
                self._advise("MADV_DONTNEED")
        return distances

    def _advise(self, advice: str) -> None:
        """Tell the system how a large, read-only file is being read, where it takes such advice."""
        file: object = self._matrix
        while isinstance(file, np.ndarray):
            file = file.base
        is_large_file = isinstance(file, mmap.mmap) and not self.is_portable and memoryview(file).readonly
        if is_large_file and self._matrix.flags.c_contiguous and hasattr(mmap, advice):
            cast(mmap.mmap, file).madvise(getattr(mmap, advice))

    def _distances(self, values: np.ndarray) -> np.ndarray:
        """Values of the matrix as a new array of distances."""
        distances = np.array(values, self._type, order="C")
        if self.top_similarity is not None:
            np.subtract(self.top_similarity, distances, out=distances)
        return np.fmin(distances, np.inf, out=distances)  # NaN becomes infinity.


class ListScores(Scores):
    """Neighbour lists, in which most pairs are unknown."""

    complete = False

    def __init__(self, graph: Graph, *, negated_similarity: bool = False) -> None:
        super().__init__(graph.size)
        if negated_similarity:
            self.top_similarity = -float(graph.distances.min()) if len(graph.distances) else 0.0
            graph = replace(graph, distances=graph.distances + self.top_similarity)
        self._graph = graph

    def nearest(self, depth: int) -> Graph:
        return self._graph.head(depth)

    def rows(self, songs: range) -> np.ndarray:
        starts = self._graph.starts[songs.start : songs.stop + 1]
        entries = slice(starts[0], starts[-1])
        rows = np.full((len(songs), self.size), np.inf, self._graph.distances.dtype)
        rows[owners(starts), self._graph.matches[entries]] = self._graph.distances[entries]
        return rows

    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        return self._graph.lookup(queries, matches)


def hide_self(rows: np.ndarray, songs: range) -> np.ndarray:
    """Set each song's distance to itself to infinity, in place."""
    rows[np.arange(len(songs)), songs] = np.inf
    return rows


def row_quantiles(ordered: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Quantiles of the finite values in sorted rows, one column per share. NaN where a row has none."""
    known = np.isfinite(ordered).sum(axis=1, keepdims=True)
    places = np.rint(np.maximum(known - 1, 0) * np.array(shares)).astype(np.intp)
    return np.where(known > 0, np.take_along_axis(ordered, places, axis=1), np.nan)


def _nearest_in_block(songs: range, scores: Scores, depth: int) -> Graph:
    """The lists of a block of songs, from their whole rows.

    A tie at the end of a list is kept whole, unless it is very long or is the whole rest of the row. Then it is split.
    """
    rows = scores.rows(songs)
    ordered = np.sort(rows, axis=1)  # NumPy's vectorised sort beats partitioning at several places.
    quantiles = row_quantiles(ordered, (0.5, 0.85, 1.0))
    limit = np.fmin(ordered[:, max(0, depth - 1)], np.nan_to_num(quantiles[:, 2], nan=-np.inf))[:, None]
    kept = rows <= limit
    lengths = kept.sum(axis=1)
    split = (lengths > depth) & ((lengths > depth + _LONGEST_TIE) | (limit[:, 0] == quantiles[:, 2]))
    if split.any():
        turn = np.where(kept[split], shuffled(np.arange(scores.size)).astype(np.int64), 1 << 32)
        turn[rows[split] < limit[split]] = -1
        kept[split] = turn <= np.partition(turn, depth - 1, axis=1)[:, depth - 1 : depth]
        lengths = kept.sum(axis=1)
    queries, matches = np.divmod(np.flatnonzero(kept), scores.size)
    distances = rows[queries, matches]
    order = np.lexsort((distances, queries))
    return Graph(starts_of(lengths), matches[order].astype(np.int32), distances[order], split, quantiles[:, :2])
