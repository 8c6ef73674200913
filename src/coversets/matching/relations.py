"""Telling kinds of match apart: covers, copies of one recording, and medleys."""

from collections.abc import Callable, Sequence
from itertools import combinations, product
from typing import Protocol

import numpy as np

from coversets.core.alignment import Alignment
from coversets.core.features import VIEWS
from coversets.core.graph import components
from coversets.core.scores import Scores
from coversets.matching import fusion
from coversets.matching.copies import are_copies
from coversets.matching.passages import align
from coversets.matching.scorers import Scorer

_SURE = 1.0  # Log odds.
_MATCHES_STUDIED, _COPIES_STUDIED = 12, 3
_MOST_OVERLAP = 0.25


class Recordings(Protocol):
    """Songs by row, with a place to keep what is found out about their pairs."""

    scorer: Scorer

    def __len__(self) -> int: ...

    def details(
        self, name: str, find: Callable[[np.ndarray, np.ndarray], list[np.ndarray]], pairs: Sequence[tuple[int, int]]
    ) -> list[list[np.ndarray]]: ...


def alignment_of(first: np.ndarray, second: np.ndarray) -> Alignment:
    """Align two songs' frames, in seconds, with a point of each path for every few seconds."""
    songs = fusion.Song(first), fusion.Song(second)
    shift, tempo_ratio, paths, lengths = align(*songs, fusion.best_match(*songs))
    sparse = [np.vstack([path[:-1:6], path[-1]]) / VIEWS.rate for path in paths]
    return Alignment(shift, tempo_ratio, sparse, (lengths[0] / VIEWS.rate, lengths[1] / VIEWS.rate))


def alignments(recordings: Recordings, pairs: Sequence[tuple[int, int]]) -> list[Alignment]:
    def as_arrays(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        shift, tempo_ratio, paths, lengths = alignment_of(first, second)
        return [np.array([shift, tempo_ratio, *lengths]), *(path.astype(np.float32) for path in paths)]

    details = recordings.details("alignment 1", as_arrays, pairs)
    return [
        Alignment(int(facts[0]), float(facts[1]), paths, (float(facts[2]), float(facts[3])))
        for facts, *paths in details
    ]


def relations(recordings: Recordings, scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that are copies of one recording, and those that only a medley would join."""
    graph = scores.nearest(_MATCHES_STUDIED)
    is_sure = (scores.log_odds or recordings.scorer.log_odds)(graph.distances) > _SURE
    queries, matches, ranks = graph.queries[is_sure], graph.matches[is_sure], graph.ranks[is_sure]
    apart, medleys = _medleys(recordings, scores, queries, matches)

    studied = (ranks <= _COPIES_STUDIED) & (~np.isin(queries, medleys) & ~np.isin(matches, medleys))
    pairs = np.unique(np.sort(np.stack([queries[studied], matches[studied]], axis=1)), axis=0)
    verdicts = recordings.details("copies 1", lambda a, b: [np.array([are_copies(a, b)])], pairs.tolist())
    return pairs[np.array([verdict[0] for (verdict,) in verdicts], bool)], apart


def _medleys(
    recordings: Recordings, scores: Scores, queries: np.ndarray, matches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs to keep apart, and the songs that would join them: each matches unrelated songs, one after the other."""
    suspects = {}
    songs, starts, counts = np.unique(queries, return_index=True, return_counts=True)
    for song, start, count in zip(songs[counts > 1].tolist(), starts[counts > 1], counts[counts > 1], strict=True):
        near = matches[start : start + count]
        first, second = np.triu_indices(count, 1)
        related = recordings.scorer.log_odds(scores.between(near[first], near[second])) > 0
        group_of = components(count, first[related], second[related]) if not related.all() else np.zeros(1, int)
        if group_of.max() > 0:
            suspects[song] = [near[group_of == group].tolist() for group in range(group_of.max() + 1)]
    pairs = [(song, group[0]) for song, groups in suspects.items() for group in groups]
    spans = {pair: _span(alignment) for pair, alignment in zip(pairs, alignments(recordings, pairs), strict=True)}
    apart: list[list[int]] = []
    medleys = []
    for song, groups in suspects.items():
        for one, other in combinations(groups, 2):
            (start_a, end_a), (start_b, end_b) = spans[song, one[0]], spans[song, other[0]]
            if min(end_a, end_b) - max(start_a, start_b) < _MOST_OVERLAP * min(end_a - start_a, end_b - start_b):
                apart += map(sorted, product(one, other))
                medleys.append(song)
    return np.array(apart, np.int64).reshape(-1, 2), np.array(medleys, np.int64)


def _span(alignment: Alignment) -> tuple[float, float]:
    """From the first to the last of the first song's main passages."""
    lengths = [path[-1, 0] - path[0, 0] for path in alignment.paths]
    main = [path for path, length in zip(alignment.paths, lengths, strict=True) if length >= max(lengths) / 2]
    return min((path[0, 0] for path in main), default=0), max((path[-1, 0] for path in main), default=0)
