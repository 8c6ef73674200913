"""What all methods share."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from coversets.collection import Grouping
from coversets.errors import OptionError
from coversets.methods.surprise import DEPTH, depth_for, fit_chance
from coversets.scores import Scores

Parameters = dict[str, Any]


class Method(ABC):
    """A method on one collection. It keeps costly steps, so that `group` can be tried with many parameters.

    `group` takes annotated keywords, and works out from the data whichever are left out.
    """

    bytes_per_pair = 0  # Above 0 for a method that holds all pairs in memory.

    def __init__(self, scores: Scores) -> None:
        self.scores = scores

    @abstractmethod
    def group(self) -> Grouping: ...

    @abstractmethod
    def grid(self, steps: int) -> list[Parameters]:
        """Parameters worth trying, with about `steps` values of the one that matters most."""

    @cached_property
    def distances(self) -> np.ndarray:
        """All pairs, symmetric, with a zero diagonal. A pair unknown both ways is as far as the farthest known."""
        matrix = np.empty((self.scores.size,) * 2)
        for songs in self.scores.blocks():
            matrix[songs.start : songs.stop] = self.scores.rows(songs)
        np.fill_diagonal(matrix, 0)
        if matrix.max() == np.inf:
            np.copyto(matrix, matrix.T.copy(), where=matrix == np.inf)
            np.fill_diagonal(matrix, np.inf)
            known = matrix < np.inf
            matrix[~known] = matrix.max(where=known, initial=-np.inf) if known.any() else 1.0
            np.fill_diagonal(matrix, 0)
        return (matrix + matrix.T) / 2

    def limit(self, threshold: float | None, false_cost: float) -> float:
        """A threshold in the input's units as a distance, or the default one."""
        return default_limit(self.scores, false_cost) if threshold is None else self.scores.in_distance_units(threshold)


def default_limit(scores: Scores, false_cost: float) -> float:
    """The distance that admits the most pairs beyond chance, where a chance pair costs `false_cost` true ones.

    It lies below every distance if no threshold gains anything.
    """
    graph = scores.nearest(depth_for(scores.size))
    if (chance := fit_chance(graph)) is None:
        return float(graph.distances.min(initial=0)) - 1
    ordered = np.sort(chance.distances)
    trials = ordered[np.unique(np.geomspace(1, len(ordered), 400).astype(np.intp) - 1)].astype(np.float64)
    songs = np.flatnonzero(graph.lengths)
    sample = songs[np.argsort(chance.level[songs])[:: -(-len(songs) // 2000)]]
    by_chance = np.exp(((trials[:, None] - chance.level[sample]) / chance.slope[sample]).clip(max=np.log(DEPTH)))
    admitted = ordered.searchsorted(trials.astype(np.float32), "right")
    gain = admitted - (1 + false_cost) * by_chance.mean(axis=1) * len(songs)
    best = int(gain.argmax())
    if gain[best] <= 0:
        return chance.origin + chance.unit * (trials[0] - 1)
    following = ordered[admitted[best]] if admitted[best] < len(ordered) else trials[best] + 1
    return chance.origin + chance.unit * float(trials[best] + following) / 2


def spread_over(values: np.ndarray, steps: int) -> list[float]:
    """Thresholds between these values, evenly by count."""
    ordered = np.unique(values)
    if not len(ordered):
        return [0.0]
    between = np.r_[ordered[0] - 1e-9 - 1e-6 * abs(ordered[0]), (ordered[:-1] + ordered[1:]) / 2, ordered[-1]]
    return between[np.unique(np.linspace(0, len(between) - 1, steps).round().astype(np.intp))].tolist()


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not value > 0:
            raise OptionError(f"{name} must be above 0, not {value}")
