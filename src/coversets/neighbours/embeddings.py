"""Scores from one vector per song, or from several, of which the nearest two count."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from coversets.core.graph import Graph, distinct, owners, starts_of
from coversets.core.scores import Scores, hide_self, row_quantiles
from coversets.neighbours.search import exact_rows, nearest_rows
from coversets.neighbours.space import Space, fit_space
from coversets.runtime import tasks
from coversets.runtime.compiled import kernel

WHOLE_ROWS_UP_TO = 20_000  # Vectors. Past this only the nearest are searched for, and no row is held.
_BACKGROUND_UP_TO, _BACKGROUND_SAMPLE = 200_000, 1000
_SEGMENT_SURPLUS = 4  # A song's segments crowd each other's lists.


class EmbeddingScores(Scores):
    """Distances between songs' embeddings.

    Song `i` has the vectors `starts[i]` to `starts[i + 1]`, which are already placed in the space.
    """

    is_computed = True

    def __init__(
        self, vectors: np.ndarray, space: Space, starts: np.ndarray | None = None, given: np.ndarray | None = None
    ) -> None:
        self.vectors, self.space, self._given = vectors, space, given if len(vectors) <= WHOLE_ROWS_UP_TO else None
        self.starts = np.arange(len(vectors) + 1) if starts is None else starts
        super().__init__(len(self.starts) - 1)
        self._is_segmented = self.size < len(vectors)
        half_squares = np.einsum("ij,ij->i", vectors, vectors) / 2
        # A vector of zeros has no direction, so it is near nothing.
        self._offsets = (
            half_squares if space.euclidean else np.where(half_squares > 0, 0.5, np.inf).astype(vectors.dtype)
        )

    @classmethod
    def of(cls, vectors: np.ndarray, metric: str = "auto", starts: np.ndarray | None = None) -> EmbeddingScores:
        """The scores of raw vectors, in a space that is fitted to them."""
        space = fit_space(vectors, metric)
        return cls(space.placed(vectors), space, starts, vectors)

    def recomputed(self, songs: np.ndarray) -> EmbeddingScores:
        is_kept = np.isin(np.arange(self.size), songs)
        kept = self.subset(is_kept)
        if self._given is None:
            return kept
        return self.of(self._given[np.repeat(is_kept, np.diff(self.starts))], self.space.metric, kept.starts)

    def blocks(self) -> list[range]:
        return tasks.blocks(self.size, (1 << 22) * self.size // len(self.vectors) ** 2)

    def rows(self, songs: range) -> np.ndarray:
        return hide_self(self._rows_from(self, songs), songs)

    def row_for(self, vectors: np.ndarray) -> np.ndarray:
        """The distances to all these songs from another, which has these raw vectors."""
        placed = self.space.placed(vectors, self.vectors.dtype)
        return self._rows_from(EmbeddingScores(placed, self.space, np.array([0, len(vectors)])), range(1))[0]

    def _rows_from(self, asking: EmbeddingScores, songs: range) -> np.ndarray:
        """The distances from some songs of `asking` to all of these."""
        starts = asking.starts[songs.start : songs.stop + 1]
        block = slice(starts[0], starts[-1])
        scale = asking._offsets[block, None] + self._offsets
        gaps = self._distances(scale - asking.vectors[block] @ self.vectors.T, scale)
        if self._is_segmented or asking._is_segmented:
            gaps = np.minimum.reduceat(np.minimum.reduceat(gaps, starts[:-1] - starts[0]), self.starts[:-1], axis=1)
        return gaps

    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        return self._across(self, queries, matches)

    def _across(self, asking: EmbeddingScores, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """The distances from the `queries` of `asking` to the `matches` among these songs."""
        sides = (asking.vectors, asking.starts, asking._offsets), (self.vectors, self.starts, self._offsets)
        return self._distances(*_least_gaps(*sides, queries.astype(np.int32), matches.astype(np.int32)))

    def _distances(self, gaps: np.ndarray, scale: np.ndarray) -> np.ndarray:
        gaps[gaps < 8 * np.finfo(self.vectors.dtype).eps * scale] = 0  # Equal vectors, but for rounding.
        return (np.sqrt(2 * gaps) if self.space.euclidean else gaps).astype(np.float32, copy=False)

    def nearest(self, depth: int) -> Graph:
        graph = super().nearest(depth)
        if graph.background is None and self.size <= _BACKGROUND_UP_TO:
            return replace(graph, background=self._sampled_background)
        return graph

    @cached_property
    def _sampled_background(self) -> np.ndarray:
        """`Graph.background` against some songs, which their values pick at random."""
        keys = self.vectors[self.starts[:-1], 0].astype(np.float32).view(np.uint32) * np.uint32(0x9E3779B1)
        sample = self.subset(np.isin(np.arange(self.size), np.argsort(keys, kind="stable")[:_BACKGROUND_SAMPLE]))

        def quantiles(songs: range) -> np.ndarray:
            return row_quantiles(np.sort(sample._rows_from(self, songs), axis=1), (0.5, 0.85))

        return np.concatenate(list(tasks.in_threads(quantiles, tasks.blocks(self.size, 1024))))

    def _search(self, depth: int) -> Graph:
        if len(self.vectors) <= WHOLE_ROWS_UP_TO or depth > 1000:
            return super()._search(depth)
        rows = nearest_rows(self.vectors, self._offsets, self._rows_wanted(depth), self.space.euclidean)
        return Graph.from_pairs(self.size, *self._pairs(self, rows)).head(depth)

    def _rows_wanted(self, depth: int) -> int:
        """How many vectors to search for, so as to find `depth` other songs."""
        return (depth + 1) * (_SEGMENT_SURPLUS if self._is_segmented else 1) + int(np.diff(self.starts).max())

    def nearest_to(self, asking: EmbeddingScores, depth: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Query, match and distance of at least the `depth` nearest of these songs to each of some others."""
        return self._pairs(asking, exact_rows(asking.vectors, self.vectors, self._offsets, self._rows_wanted(depth)))

    def _pairs(self, asking: EmbeddingScores, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Query, match and distance of the pairs of songs, from each asking vector's nearest `rows`."""
        queries, matches = (
            np.repeat(owners(asking.starts), (rows >= 0).sum(axis=1)),
            owners(self.starts)[rows[rows >= 0]],
        )
        if self._is_segmented or asking._is_segmented:
            queries, matches = np.divmod(distinct(queries.astype(np.int64) * self.size + matches), self.size)
        parts = [slice(part.start, part.stop) for part in tasks.blocks(len(queries), 1 << 18)] or [slice(0)]
        distances = tasks.in_threads(lambda part: self._across(asking, queries[part], matches[part]), parts)
        return queries, matches, np.concatenate(list(distances))

    def subset(self, songs: np.ndarray) -> EmbeddingScores:
        """The scores among some of the songs, in the same space. `songs` is a mask."""
        counts = np.diff(self.starts)
        return EmbeddingScores(self.vectors[np.repeat(songs, counts)], self.space, starts_of(counts[songs]))


Side = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def _least_gaps(asking: Side, asked: Side, queries: np.ndarray, matches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least gap between the vectors of each pair of songs, and its scale.

    The scale is the sum of two vectors' offsets, and the gap is that less their product. A side is its vectors, starts
    and offsets.
    """
    gaps, scales = np.full(len(queries), np.inf), np.zeros(len(queries))
    for pair in range(len(queries)):
        for a in range(asking[1][queries[pair]], asking[1][queries[pair] + 1]):
            for b in range(asked[1][matches[pair]], asked[1][matches[pair] + 1]):
                scale = asking[2][a] + asked[2][b]
                gap = scale - np.dot(asking[0][a], asked[0][b])
                if gap < gaps[pair]:
                    gaps[pair], scales[pair] = gap, scale
    return gaps, scales
