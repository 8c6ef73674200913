"""Digests for the rows of a matrix or of lists, whose numbers mean other songs in other input.

A row's *mark* is its number and a few of its scores. The row of that number in a later input is the same song if most
of those scores are still there. So rows may be added, and a score corrected, but rows that move are new songs.
"""

import numpy as np
import polars as pl

from coversets.core.scores import Scores
from coversets.linking.surprise import depth_for

_PLACES = np.array([0, 3, 7])  # In the song's list.
_WORDS = 1 + 2 * len(_PLACES)  # The row, the matches, and their scores in the input's units, four bytes each.


def recognised_marks(scores: Scores, digests: pl.Series) -> pl.Series:
    """For each row, the one of these digests that is its mark, or null."""
    marks = digests.filter(digests.bin.size() == 4 * _WORDS)
    found = pl.repeat(None, scores.size, dtype=pl.Binary, eager=True)
    if marks.is_empty():
        return found
    words = marks.bin.reinterpret(dtype=pl.Array(pl.Int32, _WORDS)).to_numpy()
    rows, matches, expected = words[:, 0], words[:, 1 : 1 + len(_PLACES)], words[:, -len(_PLACES) :].view(np.float32)
    is_asked = (rows[:, None] < scores.size) & (matches >= 0) & (matches < scores.size)
    actual = np.full(matches.shape, np.inf)
    actual[is_asked] = _in_input_units(scores, scores.between(rows[np.nonzero(is_asked)[0]], matches[is_asked]))
    agrees = np.isclose(actual, expected, rtol=1e-5, atol=1e-6 * abs(scores.top_similarity or 0))
    holds = 2 * agrees.sum(axis=1) > np.isfinite(actual).sum(axis=1)
    if (had_no_list := (matches[:, 0] < 0) & (rows < scores.size)).any():
        holds[had_no_list] = scores.nearest(depth_for(scores.size)).lengths[rows[had_no_list]] == 0
    return found.scatter(rows[holds], marks.filter(holds))


def all_marks(scores: Scores) -> pl.Series:
    graph = scores.nearest(depth_for(scores.size))
    lengths, matches = graph.lengths[:, None], np.full((scores.size, len(_PLACES)), -1, np.int32)
    values = np.zeros(matches.shape, np.float32)
    is_listed = np.broadcast_to(lengths > 0, matches.shape)
    entries = (graph.starts[:-1, None] + np.minimum(_PLACES, lengths - 1))[is_listed]
    matches[is_listed], values[is_listed] = graph.matches[entries], _in_input_units(scores, graph.distances[entries])
    matches[:, 1:][values[:, 1:] == values[:, :-1]] = -1  # A score that ties could be anybody's.
    words = np.column_stack([np.arange(scores.size, dtype=np.int32), matches, values.view(np.int32)])
    return pl.Series(words.astype("<i4").view(np.uint8)).arr.to_list().cast(pl.Binary)


def _in_input_units(scores: Scores, distances: np.ndarray) -> np.ndarray:
    return distances if scores.top_similarity is None else scores.top_similarity - distances.astype(np.float64)
