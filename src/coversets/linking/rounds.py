"""Running the link model over a graph: each round scores every pair, knowing the last round's beliefs."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from coversets.core.collection import Known
from coversets.core.evidence import MOST_LOG_ODDS, SCORE, SOUND, log_odds_of
from coversets.core.graph import Graph
from coversets.linking import pair_features as column
from coversets.linking.candidates import Candidates, candidates_of, slots_of
from coversets.linking.network import Network, probabilities_by
from coversets.linking.pair_features import Norms, pair_features
from coversets.linking.song_features import describe_beliefs, song_table
from coversets.linking.summary import belief_summary, fixed_summary
from coversets.linking.surprise import Chance
from coversets.runtime import tasks

_SLOTS_PER_TASK = 16_384
_PRUNED_FROM, _HOPELESS = 2_000_000, 0.005  # In a large graph, later rounds leave the hopeless pairs alone.
_SONGS_FOR_EQUAL_SAY = 20


class Rounds:
    """The state between rounds. `belief` is the probability per slot of `pairs`."""

    def __init__(
        self, graph: Graph, chance: Chance, known: Known, log_odds: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> None:
        self.pairs = pairs = candidates_of(graph, chance, np.concatenate([known.same, known.different]))
        self._same, self._different = slots_of(pairs, known.same), slots_of(pairs, known.different)
        edges = np.searchsorted(pairs.starts, np.arange(_SLOTS_PER_TASK, pairs.starts[-1], _SLOTS_PER_TASK))
        self.blocks = list(pairwise(sorted({0, *edges.tolist(), graph.size})))
        self.songs = song_table(graph, chance, pairs, self.blocks)
        self.belief = np.zeros(len(pairs.other), np.float32)
        beyond = np.log(max(1.0, float(graph.lengths.mean()))) + 1
        self.norms = Norms(float(-beyond / np.sqrt(3 + beyond)))
        self._fixed = fixed_summary(graph, chance, pairs, self.songs)
        self._structure = np.zeros(9)
        self._own_odds = None
        self.evidence: dict[str, np.ndarray] = {}
        if log_odds is not None:
            listed = np.minimum(pairs.distance, pairs.distance[pairs.twin])
            self._own_odds = log_odds(chance.origin + chance.unit * listed.astype(np.float64))
            self.evidence[SOUND] = self._own_odds.clip(-50, 50).astype(np.float16)

    def summary(self) -> np.ndarray:
        """Figures of the whole collection, which tell the model how much to expect."""
        return np.concatenate([self._fixed, self._structure, belief_summary(self.songs)]).astype(np.float32)

    def _near_known(self) -> np.ndarray | bool:
        """The slots of songs in a pair that is known to be one song."""
        if not len(self._same):
            return False
        is_known = np.zeros(len(self.songs), bool)
        is_known[self.pairs.other[self._same]] = is_known[self.pairs.other[self.pairs.twin[self._same]]] = True
        return is_known[self.pairs.other] | np.repeat(is_known, np.diff(self.pairs.starts))

    def advance(self, networks: Sequence[Network], label: str = "", caution: float = 1) -> None:
        """Run one round."""
        is_pruned = len(self.belief) > _PRUNED_FROM and self._structure.any()
        wanted = (self.belief > _HOPELESS) | self._near_known() if is_pruned else np.ones(len(self.belief), bool)
        shared = self.pairs, self.songs, self.belief, wanted, self.norms, networks, self.summary(), caution
        belief, totals = self.belief.copy(), np.zeros((2, 7))
        for slots, probabilities, sums in tasks.anywhere(_score_block, self.blocks, *shared, label=label):
            belief[slots] = belief[self.pairs.twin[slots]] = probabilities
            totals += sums
        if self._own_odds is not None:
            belief = _with_own_evidence(belief, self._own_odds, len(self.songs))
        if not self.evidence:  # The first round knows of no beliefs, and so of no known pairs.
            self.evidence[SCORE] = log_odds_of(belief)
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
    return expit(np.maximum(blended, least).clip(-20, MOST_LOG_ODDS)).astype(np.float32)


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
    slots, features = pair_features(block, pairs, songs, belief, wanted, norms)
    probabilities = probabilities_by(networks, features, summary, caution)
    chosen = features[
        :, [column.WIDE_OVERLAP, column.WIDE_OVERLAP, column.SUPPORT, column.CLOSENESS, column.SURPRISE]
    ].T
    weights = np.array(
        [1 - probabilities, probabilities, features[:, column.BELIEF], *[probabilities**3] * 4], np.float64
    )
    values = np.concatenate([chosen, np.square(chosen[3:])])
    return slots, probabilities, np.stack([(weights * values).sum(axis=1), weights.sum(axis=1)])
