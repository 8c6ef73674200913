"""What the link model sees of the whole collection, which tells it how much to expect. No one song can move it far."""

import numpy as np

from coversets.core.graph import Graph
from coversets.linking import song_features as column
from coversets.linking.candidates import UNLISTED, Candidates
from coversets.linking.surprise import Chance

Figures = dict[str, float]

_LARGEST_SEEN = 1e6
_MOST_SAMPLED = 2_000_000
_GAP_SHARES = (0.005, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.97)


def _at_shares(values: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    ordered = np.sort(values[:: len(values) // _MOST_SAMPLED * 2 + 1])
    return ordered[np.rint(np.array(shares) * (len(ordered) - 1)).astype(np.intp)]


def _spread(name: str, values: np.ndarray, shares: tuple[float, ...] = (0.1, 0.5, 0.9)) -> Figures:
    return {f"{name} at {share}": value for share, value in zip(shares, _at_shares(values, shares), strict=True)}


def _squashed(values: np.ndarray) -> np.ndarray:
    return np.arcsinh(values.clip(-50, 50) / 2)


def fixed_summary(graph: Graph, chance: Chance, pairs: Candidates, songs: np.ndarray, has_own_odds: bool) -> Figures:
    """The figures that stay the same in every round."""
    # How the gaps between distances widen towards the near end tells a heavy tail from a light one.
    gaps = np.log(np.diff(_at_shares(chance.distances, _GAP_SHARES)) + 0.01).clip(max=4)
    has_list = pairs.listed > 0
    with_lists = songs[has_list] if has_list.any() and not has_list.all() else songs
    best = [with_lists[:, column.BEST + place] for place in range(6)]
    lengths, nearest = graph.lengths, np.flatnonzero(pairs.rank == 2)
    returned = pairs.twin[nearest]
    both_ways = pairs.rank[returned] != UNLISTED
    disagreement = np.abs(pairs.distance[nearest] - pairs.distance[returned])[both_ways].clip(max=2)
    listed_count, mean_length = max(1, int(has_list.sum())), min(60.0, float(lengths.mean()))
    return {
        **{f"gap after {share}": gap for share, gap in zip(_GAP_SHARES, gaps, strict=False)},
        **_spread("best surprise", best[0], (0.1, 0.5, 0.9, 0.98)),
        **_spread("lead over the second", best[0] - best[1]),
        **_spread("lead of the second", best[1] - best[2]),
        **_spread("lead of the third over the tenth", best[2] - best[4]),
        **_spread("tenth surprise", best[4]),
        **_spread("level", _squashed(with_lists[:, column.LEVEL]), (0.1, 0.9)),
        **_spread("slope", np.log(with_lists[:, column.SLOPE]), (0.1, 0.9)),
        **_spread("background", _squashed(with_lists[:, column.FAR])),
        "mutual share": with_lists[:, column.MUTUAL].mean(dtype=np.float64),
        "spread of popularity": with_lists[:, column.POPULARITY].std(dtype=np.float64),
        "spread of the background": np.log(np.median(with_lists[:, column.FAR_SPREAD]) + 0.02).clip(max=6),
        "mutual nearest": (pairs.rank[returned] == 2).sum() / listed_count,
        "untied nearest": len(nearest) / listed_count,
        "one-wayness": disagreement.sum(dtype=np.float64) / max(1, len(disagreement)),
        "has background": graph.background is not None,
        "has own odds": has_own_odds,
        "songs": np.log(min(graph.size, _LARGEST_SEEN)),
        "smallness": 1 / np.sqrt(graph.size),
        "list length": np.log(mean_length + 0.5),
        "share listed": mean_length / graph.size,
        "unevenness": min(1.5, lengths.clip(max=60).std() / lengths.mean()),
        "share with no list": (lengths == 0).mean(),
    }


def belief_summary(songs: np.ndarray) -> Figures:
    """The figures that follow the last round's beliefs."""
    mass, squares, top, _, saturation = np.ascontiguousarray(songs[:, column.FIXED :].T)
    total = mass.sum(dtype=np.float64) + 1e-3
    return {
        "mean belief": np.log(total / len(mass)),
        "median belief": np.log(np.median(mass) + 1e-3),
        "spread of belief": np.log(mass + 0.3).std(dtype=np.float64),
        "top belief": top.mean(dtype=np.float64),
        "sure top belief": np.square(top).mean(dtype=np.float64),
        "sureness": squares.sum(dtype=np.float64) / total,
        "saturation": saturation.mean(dtype=np.float64),
    }
