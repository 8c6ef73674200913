"""Agglomerative clustering (2009, section 2.2), cut in one of three ways.

`largest` and `mean` keep clusters whose largest or mean cophenetic distance is within the threshold, which is in the
input's units. For `inconsistency` the threshold is the inconsistency coefficient, over `depth` levels.
"""

from functools import cached_property
from typing import Literal

import numpy as np
import scipy

from coversets.core.collection import Grouping
from coversets.core.method import Method, Parameters, require_positive, spread_over
from coversets.methods.thresholds import distance_limit

Cut = Literal["largest", "mean", "inconsistency"]
_DEFAULT_INCONSISTENCY = 0.9  # Two levels give 0.71 for a pair joined by a third song, and at most 1.15.


class Tree:
    """A dendrogram. SciPy takes no negative distances, so heights are kept above an offset."""

    def __init__(self, distances: np.ndarray, rule: str) -> None:
        condensed = scipy.spatial.distance.squareform(distances, checks=False)
        self.size, self._offset = len(distances), float(condensed.min(initial=0))
        self._merges = (
            scipy.cluster.hierarchy.linkage(condensed - self._offset, rule) if len(condensed) else np.zeros((0, 4))
        )

    @cached_property
    def _mean_heights(self) -> np.ndarray:
        """The mean cophenetic distance within the cluster that each merge makes."""
        sums, sizes = [0.0] * self.size, [1.0] * self.size
        for left, right, height, size in self._merges.tolist():
            sums.append(sums[int(left)] + sums[int(right)] + sizes[int(left)] * sizes[int(right)] * height)
            sizes.append(size)
        return np.array(sums[self.size :]) / (self._merges[:, 3] * (self._merges[:, 3] - 1) / 2)

    def values(self, cut: Cut, depth: int = 2) -> np.ndarray:
        """What the cut compares with its threshold, for each merge."""
        if cut == "inconsistency" and self.size > 1:
            return scipy.cluster.hierarchy.maxinconsts(
                self._merges, scipy.cluster.hierarchy.inconsistent(self._merges, depth)
            )
        return (self._mean_heights if cut == "mean" else self._merges[:, 2]) + self._offset

    def labels(self, limit: float, cut: Cut = "largest", depth: int = 2) -> np.ndarray:
        """A label per song, from the largest clusters whose value for this cut is within the limit."""
        if self.size == 1:
            return np.zeros(1, np.int32)
        return scipy.cluster.hierarchy.fcluster(self._merges, limit, "monocrit", monocrit=self.values(cut, depth)) - 1


class Linkage(Method):
    bytes_per_pair = 26
    rule: str
    worth: float  # For the default threshold. Chance pairs harm single linkage most, and complete linkage least.

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self.distances, self.rule)

    def group(self, *, threshold: float | None = None, cut: Cut = "largest", depth: int = 2) -> Grouping:
        require_positive(depth=depth)
        if cut == "inconsistency":
            limit = _DEFAULT_INCONSISTENCY if threshold is None else threshold
            used = {"threshold": limit, "cut": cut, "depth": depth}
        else:
            limit = distance_limit(self.scores, threshold, self.worth)
            used = {"threshold": self.scores.in_input_units(limit), "cut": cut}
        return Grouping(self._tree.labels(limit, cut, depth), parameters=used)

    def grid(self, steps: int) -> list[Parameters]:
        cuts: tuple[Cut, ...] = ("largest", "mean")
        by_distance = [
            {"threshold": self.scores.in_input_units(limit), "cut": cut}
            for cut in cuts
            for limit in spread_over(self._tree.values(cut), steps)
        ]
        limits = spread_over(self._tree.values("inconsistency"), steps // 3 + 2)
        return by_distance + [{"threshold": limit, "cut": "inconsistency"} for limit in limits]


class Single(Linkage):
    rule, worth = "single", 0.6


class Complete(Linkage):
    rule, worth = "complete", 0.1


class Upgma(Linkage):
    rule, worth = "average", 0.15


class Wpgma(Linkage):
    rule, worth = "weighted", 0.15
