"""Telling kinds of match apart: covers, copies of one recording, and medleys."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from coversets.audio.views import VIEW_RATE
from coversets.collection import Known
from coversets.graph import components
from coversets.matching import fusion
from coversets.matching.copies import are_copies
from coversets.matching.passages import Alignment, align
from coversets.pipeline.shelf import Shelf
from coversets.scores import Scores

_SURE = 1.0  # Log odds.
_MATCHES_STUDIED, _COPIES_STUDIED = 12, 3
_MOST_OVERLAP = 0.25


def alignment_of(first: np.ndarray, second: np.ndarray) -> Alignment:
    """Of two songs' frames, in seconds, with a point of each path for every few seconds."""
    songs = fusion.Song(first), fusion.Song(second)
    shift, tempo_ratio, paths, lengths = align(*songs, fusion.best_match(*songs))
    sparse = [np.vstack([path[:-1:6], path[-1]]) / VIEW_RATE for path in paths]
    return Alignment(shift, tempo_ratio, sparse, (lengths[0] / VIEW_RATE, lengths[1] / VIEW_RATE))


def alignments(shelf: Shelf, pairs: Sequence[tuple[int, int]]) -> list[Alignment]:
    def as_arrays(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        shift, tempo_ratio, paths, lengths = alignment_of(first, second)
        return [np.array([shift, tempo_ratio, *lengths]), *(path.astype(np.float32) for path in paths)]

    details = shelf.details("alignment 1", as_arrays, pairs)
    return [
        Alignment(int(facts[0]), float(facts[1]), paths, (float(facts[2]), float(facts[3])))
        for facts, *paths in details
    ]


def kinship(shelf: Shelf, scores: Scores, known: Known) -> tuple[Known, np.ndarray]:
    """The known pairs with what the sound adds to them, and a label per song that copies of one recording share."""
    graph = scores.nearest(_MATCHES_STUDIED)
    is_sure = (scores.log_odds or shelf.scorer.log_odds)(graph.distances) > _SURE
    queries, matches, ranks = graph.queries[is_sure], graph.matches[is_sure], graph.ranks[is_sure]
    apart, medleys = _medleys(shelf, scores, queries, matches)

    studied = (ranks <= _COPIES_STUDIED) & (~np.isin(queries, medleys) & ~np.isin(matches, medleys))
    pairs = np.unique(np.sort(np.stack([queries[studied], matches[studied]], axis=1)), axis=0)
    verdicts = shelf.details("copies 1", lambda a, b: [np.array([are_copies(a, b)])], pairs.tolist())
    copies = pairs[np.array([verdict[0] for (verdict,) in verdicts], bool)]

    return known.with_same(copies, len(shelf)).with_different(apart, len(shelf)), components(len(shelf), *copies.T)


def _medleys(shelf: Shelf, scores: Scores, queries: np.ndarray, matches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs to keep apart, and the songs that would join them: each matches unrelated songs, one after the other."""
    suspects = {}
    songs, starts, counts = np.unique(queries, return_index=True, return_counts=True)
    for song, start, count in zip(songs[counts > 1].tolist(), starts[counts > 1], counts[counts > 1], strict=True):
        near = matches[start : start + count]
        first, second = np.triu_indices(count, 1)
        related = shelf.scorer.log_odds(scores.between(near[first], near[second])) > 0
        group_of = components(count, first[related], second[related]) if not related.all() else np.zeros(1, int)
        if group_of.max() > 0:
            suspects[song] = [near[group_of == group].tolist() for group in range(group_of.max() + 1)]
    pairs = [(song, group[0]) for song, groups in suspects.items() for group in groups]
    spans = {pair: _span(alignment) for pair, alignment in zip(pairs, alignments(shelf, pairs), strict=True)}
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
