"""Running the link model over a graph: each round scores every pair, knowing the last round's beliefs."""

import threading
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from coversets import tasks
from coversets.collection import Known
from coversets.graph import Graph
from coversets.methods.auto import features as column
from coversets.methods.auto.candidates import UNLISTED, Candidates, candidates_of, slots_of
from coversets.methods.auto.features import Norms, describe_beliefs, describe_songs, island_sizes, pair_features
from coversets.methods.auto.network import Network, probabilities_by
from coversets.methods.surprise import Chance

_SLOTS_PER_TASK = 16_384
_LARGEST_SEEN = 1e6
_PRUNED_FROM, _HOPELESS = 2_000_000, 0.005  # In a large graph, later rounds leave the hopeless pairs alone.
_ISLAND_DEPTH = 5
_SONGS_FOR_EQUAL_SAY = 20
_scratch = threading.local()


class Rounds:
    """The state between rounds. `belief` is the probability per slot of `pairs`."""

    def __init__(
        self, graph: Graph, chance: Chance, known: Known, log_odds: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> None:
        self.pairs = pairs = candidates_of(graph, chance, np.concatenate([known.same, known.different]))
        self._same, self._different = slots_of(pairs, known.same), slots_of(pairs, known.different)
        edges = np.searchsorted(pairs.starts, np.arange(_SLOTS_PER_TASK, pairs.starts[-1], _SLOTS_PER_TASK))
        self.blocks = list(pairwise(sorted({0, *edges.tolist(), graph.size})))
        self.songs = _song_table(graph, chance, pairs, self.blocks)
        self.belief = np.zeros(len(pairs.other), np.float32)
        beyond = np.log(max(1.0, float(graph.lengths.mean()))) + 1
        self.norms = Norms(float(-beyond / np.sqrt(3 + beyond)))
        self._fixed = _fixed_summary(graph, chance, pairs, self.songs)
        self._structure = np.zeros(9)
        self._own_odds = None
        if log_odds is not None:
            listed = np.minimum(pairs.distance, pairs.distance[pairs.twin])
            self._own_odds = log_odds(chance.origin + chance.unit * listed.astype(np.float64))

    def summary(self) -> np.ndarray:
        """Figures of the whole collection, which tell the model how much to expect."""
        mass, squares, top = (self.songs[:, index] for index in (column.MASS, column.SQUARES, column.TOP_BELIEF))
        total = mass.sum(dtype=np.float64) + 1e-3
        beliefs = [
            np.log(total / len(mass)),
            np.log(np.median(mass) + 1e-3),
            np.log(mass + 0.3).std(dtype=np.float64),
            top.mean(dtype=np.float64),
            np.square(top).mean(dtype=np.float64),
            squares.sum(dtype=np.float64) / total,
            self.songs[:, column.SATURATION].mean(dtype=np.float64),
        ]
        return np.concatenate([self._fixed, self._structure, beliefs]).astype(np.float32)

    def _near_known(self) -> np.ndarray | bool:
        """The slots of songs in a pair that is known to be one song."""
        if not len(self._same):
            return False
        is_known = np.zeros(len(self.songs), bool)
        is_known[self.pairs.other[self._same]] = is_known[self.pairs.other[self.pairs.twin[self._same]]] = True
        return is_known[self.pairs.other] | np.repeat(is_known, np.diff(self.pairs.starts))

    def advance(self, networks: Sequence[Network], label: str = "", caution: float = 1) -> None:
        is_pruned = len(self.belief) > _PRUNED_FROM and self._structure.any()
        wanted = (self.belief > _HOPELESS) | self._near_known() if is_pruned else np.ones(len(self.belief), bool)
        shared = self.pairs, self.songs, self.belief, wanted, self.norms, networks, self.summary(), caution
        belief, totals = self.belief.copy(), np.zeros((2, 7))
        for slots, probabilities, sums in tasks.anywhere(_score_block, self.blocks, *shared, label=label):
            belief[slots] = belief[self.pairs.twin[slots]] = probabilities
            totals += sums
        if self._own_odds is not None:
            belief = _with_own_evidence(belief, self._own_odds, len(self.songs))
        for slots, value in ((self._same, 1), (self._different, 0)):
            belief[slots] = belief[self.pairs.twin[slots]] = value
        means = totals[0] / (totals[1] + 0.1)
        means[0] = self._structure[0] if is_pruned else means[0]  # It is about the very pairs that were left out.
        closeness, surprise = means[3:5]
        spreads = np.sqrt(np.maximum(means[5:] - means[3:5] ** 2, 0) + 0.01 + 0.3 / (1 + totals[1, 3]))
        self.norms = Norms(self.norms.floor, *map(float, (closeness, spreads[0], surprise, spreads[1])))
        self._structure = np.r_[
            means[:5], np.log(spreads), closeness / spreads[0] / 5, np.log1p(min(totals[1, 3], 1e3))
        ]
        self.belief = belief
        tasks.fill(describe_beliefs, self.blocks, self.pairs, belief, self.songs)


def _with_own_evidence(belief: np.ndarray, own_odds: np.ndarray, size: int) -> np.ndarray:
    """The model judges a pair against the collection, which says little if that is small or all one song."""
    share = (size - 2) / (size + _SONGS_FOR_EQUAL_SAY - 4)
    blended = share * logit(belief.clip(1e-9, 0.9999).astype(np.float64)) + (1 - share) * own_odds
    least = np.minimum(own_odds, 2 * own_odds) - 1  # Strong evidence stands whatever the model says. Weak does not.
    return expit(np.maximum(blended, least).clip(-20, 9)).astype(np.float32)


def block_features(
    block: tuple[int, int], pairs: Candidates, songs: np.ndarray, belief: np.ndarray, wanted: np.ndarray, norms: Norms
) -> tuple[np.ndarray, np.ndarray]:
    if len(getattr(_scratch, "slots", ())) != len(songs):
        _scratch.slots, _scratch.reach = np.zeros(len(songs), np.int32), np.zeros((len(songs), 2))
    return pair_features(block, pairs, songs, belief, wanted, norms, _scratch.slots, _scratch.reach)


def _score_block(
    block: tuple[int, int],
    pairs: Candidates,
    songs: np.ndarray,
    belief: np.ndarray,
    wanted: np.ndarray,
    norms: Norms,
    networks: Sequence[Network],
    summary: np.ndarray,
    caution: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Slots, their probabilities, and weighted sums that say how clustered the graph is and how close its covers."""
    slots, features = block_features(block, pairs, songs, belief, wanted, norms)
    probabilities = probabilities_by(networks, features, summary, caution)
    chosen = features[
        :, [column.WIDE_OVERLAP, column.WIDE_OVERLAP, column.SUPPORT, column.CLOSENESS, column.SURPRISE]
    ].T
    weights = np.array(
        [1 - probabilities, probabilities, features[:, column.BELIEF], *[probabilities**3] * 4], np.float64
    )
    values = np.concatenate([chosen, np.square(chosen[3:])])
    return slots, probabilities, np.stack([(weights * values).sum(axis=1), weights.sum(axis=1)])


def _song_table(graph: Graph, chance: Chance, pairs: Candidates, blocks: list[tuple[int, int]]) -> np.ndarray:
    songs = np.zeros((graph.size, column.SONG_COLUMNS), np.float32)
    songs[:, column.LEVEL], songs[:, column.SLOPE] = chance.level, chance.slope
    if graph.background is not None:
        middle, far = np.nan_to_num((graph.background.T.astype(np.float64) - chance.origin) / chance.unit).clip(
            -1e6, 1e6
        )
        songs[:, column.FAR] = middle
        songs[:, column.FAR_SPREAD] = np.sqrt((far - middle) * np.median(far - middle)) + 0.02
    tasks.fill(describe_songs, blocks, pairs, songs)
    island = island_sizes(pairs, _ISLAND_DEPTH)
    songs[:, column.ISLAND] = np.log(island.clip(max=1000) / min(graph.size, 1000))
    return songs


def _fixed_summary(graph: Graph, chance: Chance, pairs: Candidates, songs: np.ndarray) -> np.ndarray:
    def squashed(values: np.ndarray) -> np.ndarray:
        return np.arcsinh(values.clip(-50, 50) / 2)

    def spread(values: np.ndarray, shares: tuple[float, ...] = (0.1, 0.5, 0.9)) -> np.ndarray:
        return np.sort(values)[np.rint(np.array(shares) * (len(values) - 1)).astype(np.intp)]

    # How the gaps between distances widen towards the near end tells a heavy tail from a light one.
    gaps = np.log(np.diff(spread(chance.distances, (0.005, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.97))) + 0.01)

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
        *spread(best[0]),
        *spread(best[0] - best[1]),
        *spread(best[1] - best[2]),
        *spread(best[2] - best[4]),
        *spread(best[4]),
        *spread(squashed(songs[:, column.LEVEL]))[::2],
        *spread(np.log(songs[:, column.SLOPE]))[::2],
        *spread(squashed(songs[:, column.FAR])),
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
