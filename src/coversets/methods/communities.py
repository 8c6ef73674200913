"""The methods on a network of near songs (2009, sections 2.3 to 2.6). They need neighbour lists alone.

Two songs are joined if either lists the other within `threshold` and within `rank`. A join weighs
1 / (distance + 0.01), with negative distances taken as 0.
"""

from itertools import product
from typing import Literal

import numpy as np
import scipy.sparse

from coversets.core.collection import Grouping
from coversets.core.graph import components
from coversets.core.method import Method, Parameters, require_positive, spread_over
from coversets.methods.louvain import louvain
from coversets.methods.thresholds import distance_limit
from coversets.methods.triangles import reinforced, shared_neighbour_pairs

RANK = 3  # The paper found no use for more.
_GRID_RANKS = (1, 2, 3, 5, 10)


def weight_of(distances: np.ndarray | float) -> np.ndarray:
    return 1 / (np.maximum(distances, 0) + 0.01)


class Components(Method):
    """PM1, or CC in the 2010 paper: connected components."""

    worth = 0.55  # For the default threshold.

    def _joins(self, threshold: float | None, rank: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, Parameters]:
        """Both ends and the distance of each listed join, and the parameters used."""
        require_positive(rank=rank)
        limit = distance_limit(self.scores, threshold, self.worth)
        graph = self.scores.nearest(rank)
        near = graph.distances <= limit
        used = {"threshold": self.scores.in_input_units(limit), "rank": rank}
        return graph.queries[near], graph.matches[near], graph.distances[near], used

    def _network(self, threshold: float | None, rank: int) -> tuple[scipy.sparse.csr_array, Parameters]:
        """The joins as a symmetric matrix of weights, and the parameters used."""
        first, second, distances, used = self._joins(threshold, rank)
        one_way = scipy.sparse.csr_array(
            (weight_of(distances).astype(np.float32), (first, second)), (self.scores.size,) * 2
        )
        return one_way.maximum(one_way.T), used

    def group(self, *, threshold: float | None = None, rank: int = RANK) -> Grouping:
        first, second, _, used = self._joins(threshold, rank)
        return Grouping(components(self.scores.size, first, second), parameters=used)

    def grid(self, steps: int, ranks: tuple[int, ...] = _GRID_RANKS) -> list[Parameters]:
        self.scores.nearest(max(ranks))  # One search serves all ranks.
        return [
            {"threshold": self.scores.in_input_units(limit), "rank": rank}
            for rank in ranks
            for limit in spread_over(self.scores.nearest(rank).distances, steps)
        ]


class Triangles(Components):
    """PM2: add or cut each join to raise complete triangles less `alpha` times incomplete ones."""

    worth = 0.3

    def _reinforced(self, network: scipy.sparse.csr_array, used: Parameters, margin: float) -> Grouping:
        """The components after revisiting each pair whose weight is within `margin` of the threshold's."""
        require_positive(alpha=used["alpha"], margin=margin)
        first, second = shared_neighbour_pairs(network)
        distances = np.minimum(self.scores.between(first, second), self.scores.between(second, first))
        limit = self.scores.in_distance_units(used["threshold"])
        doubtful = np.flatnonzero(np.abs(weight_of(distances) - weight_of(limit)) < margin)
        turns = doubtful[np.argsort(-distances[doubtful], kind="stable")]  # The least certain pairs go first.
        joined = reinforced(network, first, second, turns, used["alpha"])
        return Grouping(components(self.scores.size, first[joined], second[joined]), parameters=used)

    def group(self, *, threshold: float | None = None, rank: int = RANK, alpha: float = 0.5) -> Grouping:
        network, used = self._network(threshold, rank)
        return self._reinforced(network, used | {"alpha": alpha}, np.inf)

    def grid(self, steps: int, ranks: tuple[int, ...] = (2, 3, 5)) -> list[Parameters]:
        return [base | {"alpha": alpha} for base, alpha in product(super().grid(steps // 2, ranks), (0.25, 1.0))]


class TrianglesMargin(Triangles):
    """PM3: as PM2, for the pairs whose weight is within `margin` of the threshold's. By default, half of that."""

    worth = 0.4

    def group(
        self, *, threshold: float | None = None, rank: int = RANK, alpha: float = 0.5, margin: float | None = None
    ) -> Grouping:
        network, used = self._network(threshold, rank)
        margin = float(weight_of(self.scores.in_distance_units(used["threshold"]))) / 2 if margin is None else margin
        return self._reinforced(network, used | {"alpha": alpha, "margin": margin}, margin)


class Modularity(Components):
    """MO: Louvain's method.

    `potts` maximises the weight inside sets less `resolution` per pair inside them, which does not merge small sets
    in a large graph. Its default resolution is a quarter of the threshold's weight.
    """

    worth = 0.45

    def group(
        self,
        *,
        threshold: float | None = None,
        rank: int = RANK,
        objective: Literal["modularity", "potts"] = "modularity",
        resolution: float | None = None,
    ) -> Grouping:
        require_positive(resolution=resolution)
        network, used = self._network(threshold, rank)
        if objective == "potts":
            resolution = resolution or float(weight_of(self.scores.in_distance_units(used["threshold"]))) / 4
        used |= {"objective": objective, "resolution": resolution or 1.0}
        return Grouping(louvain(network, used["resolution"], potts=objective == "potts"), parameters=used)
