"""Undoing strong hubs: songs that a system scores as near everything, so that they fill every list."""

import numpy as np

from coversets.core.graph import Graph
from coversets.core.scores import Scores, row_quantiles
from coversets.runtime import tasks

_MOST_SONGS = 20_000  # The correction holds a sample of whole rows, and searches a second time.
_SAMPLE_SCORES = 50_000_000
_MUTUAL_DEPTH = 5


class _Standardised(Scores):
    """Scores with each column standardised by its own median and spread, and then each row."""

    def __init__(self, scores: Scores, sample: np.ndarray) -> None:
        super().__init__(scores.size)
        self._scores = scores
        self._column_centre, self._column_spread = _centre_and_spread(sample.T)
        by_block = [_centre_and_spread(self._by_column(songs)) for songs in self.blocks()]
        self._row_centre, self._row_spread = (np.concatenate(part) for part in zip(*by_block, strict=True))

    def _by_column(self, songs: range) -> np.ndarray:
        return (self._scores.rows(songs) - self._column_centre) / self._column_spread

    def rows(self, songs: range) -> np.ndarray:
        return (self._by_column(songs) - self._row_centre[songs, None]) / self._row_spread[songs, None]

    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        by_column = (self._scores.between(queries, matches) - self._column_centre[matches]) / self._column_spread[
            matches
        ]
        return (by_column - self._row_centre[queries]) / self._row_spread[queries]


def without_hubs(scores: Scores, depth: int) -> Scores:
    """The scores with strong hubs undone, or else unchanged.

    They are standardised only if few near neighbours are mutual, and standardising makes far more so.
    """
    if scores.is_computed or not scores.complete or not 4 * _MUTUAL_DEPTH < scores.size <= _MOST_SONGS:
        return scores
    plain = _mutual_share(scores.nearest(depth))
    if not 0 < plain <= 0.25:
        return scores
    every = -(-(scores.size**2) // _SAMPLE_SCORES)
    sample = tasks.in_threads(lambda songs: scores.rows(songs)[::every].copy(), scores.blocks())
    standardised = _Standardised(scores, np.concatenate(list(sample)))
    return standardised if _mutual_share(standardised.nearest(depth)) > 1.8 * plain else scores


def _mutual_share(graph: Graph) -> float:
    """The share of songs' first few neighbours that have them among their own first few."""
    first = graph.head(_MUTUAL_DEPTH)
    settled = ~first.split_ties[first.queries]
    queries, matches = first.queries[settled].astype(np.int64), first.matches[settled].astype(np.int64)
    mutual = np.isin(queries * graph.size + matches, matches * graph.size + queries)
    return float(mutual.mean()) if len(mutual) else 0.0


def _centre_and_spread(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's median and interquartile range. A row with no spread takes the mean one."""
    low, centre, high = np.nan_to_num(row_quantiles(np.sort(rows, axis=1), (0.25, 0.5, 0.75))).T.astype(np.float64)
    spread = high - low
    return centre, np.where(spread > 0, spread, spread.mean() or 1.0)
