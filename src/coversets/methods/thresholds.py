"""A distance threshold for the papers' methods, where the user gives none.

The papers take theirs from the labels. Without labels, the link model's probabilities stand in for them.
"""

import numpy as np

from coversets.core.graph import entries_of
from coversets.core.scores import ListScores, Scores
from coversets.linking.method import Auto
from coversets.linking.surprise import DEPTH

_SHALLOW_FROM, _SHALLOW_DEPTH = 200_000, 5
_ENOUGH_SONGS = 1_000_000  # To settle one number.


def distance_limit(scores: Scores, threshold: float | None, worth: float) -> float:
    """A threshold in the input's units as a distance. For None, the default one."""
    return default_limit(scores, worth) if threshold is None else scores.in_distance_units(threshold)


def default_limit(scores: Scores, worth: float) -> float:
    """The distance within which pairs most exceed the probability `worth`, taken together.

    It lies below every distance if no threshold gains anything.
    """
    is_large = scores.size > _SHALLOW_FROM
    graph = scores.nearest(_SHALLOW_DEPTH if is_large else DEPTH)
    links = Auto(ListScores(graph) if is_large else scores).links
    songs = np.arange(0, graph.size, max(1, graph.size // _ENOUGH_SONGS))
    entries = entries_of(graph.starts, songs)
    beliefs = links.between(np.repeat(songs, graph.lengths[songs]), graph.matches[entries])
    distances, places = np.unique(graph.distances[entries], return_inverse=True)
    gains = np.cumsum(np.bincount(places, beliefs - worth, len(distances)))
    if gains.max(initial=0) <= 0:
        return float(distances.min(initial=0)) - 1
    return float(distances[gains.argmax() :][:2].mean(dtype=np.float64))
