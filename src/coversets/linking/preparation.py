"""From a collection's scores to the graph that the link model sees, in training and in use alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from coversets.core.graph import Graph, components
from coversets.core.scores import ListScores, Scores, hide_self
from coversets.linking.hubs import without_hubs
from coversets.linking.oddities import blank_songs, copies_in, markers_in
from coversets.linking.sparse_scores import with_tail_tamed
from coversets.linking.surprise import Chance, depth_for, fit_chance, flat_chance

LIST_DEPTH = 20  # Of lists with no background. Their length then makes little difference.
_SEARCHED_AGAIN_UP_TO = 20_000  # Songs. In a larger collection, lists that lose members just get shorter.
_MOST_PASSES = 4
_OWN_LEVELS_FROM = 50  # Songs. So many show each one's chance level better than a scorer with hubs knows it.
_HUB_DOUBT = 2.0  # Log odds.
_NO_PAIRS = np.zeros((0, 2), np.int64)


@dataclass(frozen=True)
class Prepared:
    """Song `i` of `scores` and `graph` is row `rows[i]` of the collection. `chance` is None if nothing stands out.

    `copies` pairs the row that stands for a recording with each of its other rows. Where the scorer knows its chance
    level, `best_odds` are each song's own log odds for its nearest, and `log_odds` are what the model may take in.
    """

    scores: Scores
    graph: Graph
    chance: Chance | None
    rows: np.ndarray
    copies: np.ndarray
    log_odds: Callable[[np.ndarray], np.ndarray] | None
    best_odds: np.ndarray | None


def prepare(scores: Scores, copies: np.ndarray | None = None, left_out: np.ndarray | None = None) -> Prepared:
    """Leave out markers, blank songs and those of a mask, merge copies, and undo hubs.

    If `copies` are given, none is looked for.
    """
    rows, song_of = np.arange(scores.size), np.arange(scores.size)  # The latter is -1 for a blank song.
    log_odds, is_level = scores.log_odds, scores.is_level
    is_searching, pairs = copies is None and log_odds is None, _NO_PAIRS if copies is None else copies
    has_origin = scores.top_similarity is None or abs(scores.top_similarity - 1) < 0.01
    for _ in range(_MOST_PASSES):
        graph = _lists(scores)
        markers = markers_in(graph, scores.in_input_units) if is_searching and not scores.is_computed else []
        is_blank = blank_songs(graph) if is_searching and not markers else np.zeros(scores.size, bool)
        if left_out is not None:
            is_blank, left_out = left_out, None
        if is_searching and not markers:
            pairs = copies_in(graph, has_origin)
        if not (markers or is_blank.any() or len(pairs)):
            break
        merged = _merged_songs(pairs, is_blank)
        if merged.max() < 0:
            break
        rows, song_of = rows[_firsts(merged)], np.r_[merged, -1][song_of]
        scores, pairs = _merged(scores, merged, markers), _NO_PAIRS
    depth = depth_for(scores.size)
    best_odds = None if log_odds is None else _best_odds(scores, log_odds)
    if best_odds is not None and not is_level and scores.size >= _OWN_LEVELS_FROM:
        best_odds, log_odds = best_odds - _HUB_DOUBT, None
    scores = scores if log_odds else without_hubs(with_tail_tamed(scores, depth), depth)
    graph = scores.nearest(min(scores.trusted_depth, depth))
    graph = graph.head(LIST_DEPTH) if graph.background is None else graph
    chance = fit_chance(graph) or (flat_chance(graph) if log_odds and len(graph.matches) else None)
    others = np.flatnonzero((song_of >= 0) & (rows[song_of] != np.arange(len(song_of))))
    return Prepared(scores, graph, chance, rows, np.column_stack([rows[song_of[others]], others]), log_odds, best_odds)


def _best_odds(scores: Scores, log_odds: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    graph, best = _lists(scores), np.full(scores.size, -np.inf, np.float32)
    best[graph.lengths > 0] = log_odds(graph.distances[graph.starts[:-1][graph.lengths > 0]])
    return best


def _lists(scores: Scores) -> Graph:
    return scores.nearest(depth_for(scores.size) if scores.complete else scores.size)


def _merged_songs(pairs: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
    """A number for each song, which copies share, in order of their first rows. Blank songs and their copies get -1."""
    groups = components(len(is_blank), *pairs[~is_blank[pairs].all(axis=1)].T)
    is_kept = np.bincount(groups, is_blank) == 0
    return np.where(is_kept[groups], np.cumsum(is_kept)[groups] - 1, -1)


def _firsts(merged: np.ndarray) -> np.ndarray:
    songs, firsts = np.unique(merged, return_index=True)
    return firsts[songs >= 0]


def _merged(scores: Scores, merged: np.ndarray, markers: Sequence[float]) -> Scores:
    if scores.complete and scores.size <= _SEARCHED_AGAIN_UP_TO:
        return scores.recomputed(_firsts(merged)) if scores.is_computed else _Merged(scores, merged, markers)
    graph = _lists(scores)
    queries, matches = np.repeat(merged.astype(np.int32), graph.lengths), merged.astype(np.int32)[graph.matches]
    is_kept = (queries >= 0) & (matches >= 0) & ~np.isin(graph.distances, markers)
    lists = ListScores(
        Graph.from_pairs(int(merged.max()) + 1, queries[is_kept], matches[is_kept], graph.distances[is_kept])
    )
    lists.top_similarity, lists.trusted_depth = scores.top_similarity, scores.trusted_depth
    return lists


class _Merged(Scores):
    """Whole scores among merged songs, each as near as the nearest of its copies, and with no markers."""

    def __init__(self, scores: Scores, merged: np.ndarray, markers: Sequence[float]) -> None:
        self._scores, self._merged, self._markers, self._firsts = scores, merged, markers, _firsts(merged)
        super().__init__(len(self._firsts))
        self._others = np.setdiff1d(np.flatnonzero(merged >= 0), self._firsts)
        self.top_similarity, self.is_portable = scores.top_similarity, scores.is_portable

    def _unmarked(self, distances: np.ndarray) -> np.ndarray:
        distances[np.isin(distances, self._markers)] = np.inf
        return distances

    def rows(self, songs: range) -> np.ndarray:
        firsts, owners = self._firsts[songs.start : songs.stop], self._merged[self._others]
        block = self._unmarked(self._scores.rows(range(firsts[0], firsts[-1] + 1))[firsts - firsts[0]])
        for row in self._others[(owners >= songs.start) & (owners < songs.stop)].tolist():
            place = self._merged[row] - songs.start
            block[place] = np.minimum(block[place], self._unmarked(self._scores.rows(range(row, row + 1))[0]))
        rows = block[:, self._firsts]
        np.minimum.at(rows.T, owners, block[:, self._others].T)
        return hide_self(np.ascontiguousarray(rows), songs)

    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        return self._unmarked(self._scores.between(self._firsts[queries], self._firsts[matches]))
