"""What the link model sees of the whole collection, which tells it how much to expect."""

import numpy as np

from coversets.core.graph import Graph
from coversets.linking import song_features as column
from coversets.linking.candidates import UNLISTED, Candidates
from coversets.linking.surprise import Chance

_LARGEST_SEEN = 1e6


def fixed_summary(graph: Graph, chance: Chance, pairs: Candidates, songs: np.ndarray) -> np.ndarray:
    """The collection's features that hold for every round: how its distances, surprises and lists are spread."""

    def squashed(values: np.ndarray) -> np.ndarray:
        return np.arcsinh(values.clip(-50, 50) / 2)

    def quantiles(values: np.ndarray, shares: tuple[float, ...] = (0.1, 0.5, 0.9)) -> np.ndarray:
        return np.sort(values)[np.rint(np.array(shares) * (len(values) - 1)).astype(np.intp)]

    # How the gaps between distances widen towards the near end tells a heavy tail from a light one.
    gaps = np.log(np.diff(quantiles(chance.distances, (0.005, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.97))) + 0.01)

    best = [songs[:, column.BEST + place] for place in range(6)]
    lengths, firsts = graph.lengths, pairs.starts[:-1][pairs.listed > 0]
    nearest = np.flatnonzero(pairs.rank == 2)
    returned = pairs.twin[nearest]
    both_ways = pairs.rank[returned] != UNLISTED
    disagreement = np.abs(pairs.distance[nearest] - pairs.distance[returned])[both_ways].clip(max=2)
    listed_count = max(1, len(firsts))
    mean_length = min(60.0, float(lengths.mean()))
    figures = [
        *gaps.clip(max=4),
        *quantiles(best[0]),
        *quantiles(best[0] - best[1]),
        *quantiles(best[1] - best[2]),
        *quantiles(best[2] - best[4]),
        *quantiles(best[4]),
        *quantiles(squashed(songs[:, column.LEVEL]))[::2],
        *quantiles(np.log(songs[:, column.SLOPE]))[::2],
        *quantiles(squashed(songs[:, column.FAR])),
        *(songs[:, index].mean(dtype=np.float64) for index in (column.MUTUAL, column.ISLAND)),
        songs[:, column.POPULARITY].std(dtype=np.float64),
        np.log(np.median(songs[:, column.FAR_SPREAD]) + 0.02),
        (pairs.rank[returned] == 2).sum() / listed_count,
        len(nearest) / listed_count,
        disagreement.sum(dtype=np.float64) / max(1, len(disagreement)),
        graph.background is not None,
        np.log(min(graph.size, _LARGEST_SEEN)),
        1 / np.sqrt(graph.size),
        np.log(mean_length + 0.5),
        mean_length / graph.size,
        min(1.5, lengths.std() / lengths.mean()),
        (lengths == 0).mean(),
    ]
    return np.array(figures, np.float64)


def belief_summary(songs: np.ndarray) -> np.ndarray:
    """The collection's features that follow the last round's beliefs."""
    mass, squares, top, _, saturation = np.ascontiguousarray(songs[:, column.FIXED :].T)
    total = mass.sum(dtype=np.float64) + 1e-3
    return np.array([
        np.log(total / len(mass)),
        np.log(np.median(mass) + 1e-3),
        np.log(mass + 0.3).std(dtype=np.float64),
        top.mean(dtype=np.float64),
        np.square(top).mean(dtype=np.float64),
        squares.sum(dtype=np.float64) / total,
        saturation.mean(dtype=np.float64),
    ])  # fmt: skip
