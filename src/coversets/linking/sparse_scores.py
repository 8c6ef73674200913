"""Similarities that are mostly zero, as of shared words. Chance reaches many times their usual value, so they are
compared by their logarithms."""

import numpy as np

from coversets.core.scores import Scores

_USUAL_RANK = 15
_NEAR_ZERO = 0.1  # Of the usual similarity at that rank.


class _Logarithmic(Scores):
    def __init__(self, scores: Scores, usual: float) -> None:
        super().__init__(scores.size)
        self._scores, self._usual, self.is_portable = scores, usual, scores.is_portable

    def _converted(self, distances: np.ndarray) -> np.ndarray:
        similarities = ((self._scores.top_similarity or 0) - distances).clip(min=0)
        return np.where(distances < np.inf, -np.log(similarities + self._usual), np.inf)

    def rows(self, songs: range) -> np.ndarray:
        return self._converted(self._scores.rows(songs))

    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        return self._converted(self._scores.between(queries, matches))


def with_tail_tamed(scores: Scores, depth: int) -> Scores:
    """The scores as logarithms if they are similarities whose middle and far values are about zero."""
    if scores.top_similarity is None or not scores.complete or scores.size < 4 * _USUAL_RANK:
        return scores
    graph = scores.nearest(depth)
    starts = graph.starts[:-1][graph.lengths >= _USUAL_RANK]
    if graph.background is None or not len(starts):
        return scores
    usual = scores.in_input_units(float(np.median(graph.distances[starts + _USUAL_RANK - 1])))
    background = scores.top_similarity - np.nanmedian(graph.background, axis=0)
    return _Logarithmic(scores, usual) if (np.abs(background) < _NEAR_ZERO * usual).all() else scores
