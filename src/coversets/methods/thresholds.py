"""A distance threshold for the papers' methods, where the user gives none.

The papers take theirs from the labels. Without labels, the link model's probabilities stand in for them.
"""

import numpy as np

from coversets.core.scores import ListScores, Scores
from coversets.linking.method import Auto
from coversets.linking.surprise import DEPTH

_SHALLOW_FROM, _SHALLOW_DEPTH = 200_000, 5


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
    beliefs = links.between(graph.queries, graph.matches)
    distances, places = np.unique(graph.distances, return_inverse=True)
    gains = np.cumsum(np.bincount(places, beliefs - worth, len(distances)))
    if gains.max(initial=0) <= 0:
        return float(distances.min(initial=0)) - 1
    return float(distances[gains.argmax() :][:2].mean(dtype=np.float64))
