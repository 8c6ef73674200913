"""Known pairs for the methods that have no place for them: the sets are corrected afterwards."""

import numpy as np

from coversets.core.collection import Known, Links, pairs_within
from coversets.core.errors import InputError
from coversets.core.graph import Graph, components
from coversets.core.scores import Scores
from coversets.linking.sets import link_sets

_LARGEST_SPLIT = 3_000


def constrained(labels: np.ndarray, known: Known, scores: Scores) -> np.ndarray:
    """Join the sets that a known pair spans, then split those that hold songs known to differ, nearest pairs last."""
    labels = components(int(labels.max()) + 1, *labels[known.same].T)[labels]
    in_conflict = labels[known.different[:, 0]] == labels[known.different[:, 1]]
    for label in np.unique(labels[known.different[in_conflict, 0]]):
        songs = np.flatnonzero(labels == label)
        if len(songs) > _LARGEST_SPLIT:
            raise InputError(
                f"a set of {len(songs):,} songs is too large to split by the known pairs: lower the threshold"
            )
        first, second = pairs_within(np.zeros(len(songs), np.intp))
        distances = scores.between(songs[first], songs[second])
        nearness = 1 - np.sort(distances).searchsorted(distances) / len(distances) / 2
        graph = Graph.from_pairs(len(songs), first, second, nearness)
        inside = (
            songs.searchsorted(pairs[np.isin(pairs, songs).all(axis=1)]) for pairs in (known.same, known.different)
        )
        parts = link_sets(
            Links(graph.starts, graph.matches, graph.distances), np.zeros(len(songs)), Known(*inside), 0.1
        )
        labels[songs] = labels.max() + 1 + parts
    return labels
