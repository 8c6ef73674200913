"""Running the link model over a graph: each round scores every pair, knowing the last round's beliefs."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from coversets.core.graph import Graph
from coversets.linking.candidates import Candidates, candidates_of
from coversets.linking.feature_names import Pair, Side
from coversets.linking.network import Ensemble
from coversets.linking.pair_features import Norms, pair_features
from coversets.linking.song_features import describe_beliefs, song_table
from coversets.linking.summary import Figures, belief_summary, fixed_summary
from coversets.linking.surprise import Chance
from coversets.runtime import tasks

_SLOTS_PER_TASK = 16_384
_PRUNED_FROM = 2_000_000  # Slots. In a larger graph, later rounds score only the pairs that are in doubt.
_HOPELESS, _SURE = 0.005, 0.99
_MEASURED_EVERY = 16  # One block in so many scores its sure pairs too, for the figures of the whole collection.
_STRUCTURE = (
    "overlap of strangers", "overlap of covers", "support of covers", "closeness of covers", "surprise of covers",
    "spread of their closeness", "spread of their surprise", "closeness in spreads", "covers seen",
)  # fmt: skip


class Seen(NamedTuple):
    """What one round's features come from. `own_odds` has a value per slot, or none."""

    pairs: Candidates
    songs: np.ndarray
    belief: np.ndarray
    own_odds: np.ndarray
    norms: Norms

    def features(self, block: tuple[int, int], wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One slot, and a row of features, for each wanted pair that these songs own."""
        slots, features = pair_features(block, self.pairs, self.songs, self.belief, wanted, self.norms)
        own = self.own_odds[slots].clip(-20, 20) if len(self.own_odds) else None
        features[:, Pair.OWN_ODDS] = 0 if own is None else np.arcsinh(own / 2)
        features[:, Pair.OWN_PROBABILITY] = 0 if own is None else expit(own)
        return slots, features


class Rounds:
    """The state between rounds. `belief` is the probability per slot of `pairs`.

    `log_odds` gives a pair's own from its distance, for a scorer that knows its chance level.
    """

    def __init__(
        self, graph: Graph, chance: Chance, log_odds: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> None:
        self.pairs = pairs = candidates_of(graph, chance)
        edges = np.searchsorted(pairs.starts, np.arange(_SLOTS_PER_TASK, pairs.starts[-1], _SLOTS_PER_TASK))
        self.blocks = list(pairwise(sorted({0, *edges.tolist(), graph.size})))
        self.songs = song_table(graph, chance, pairs, self.blocks)
        self.belief, self.own_odds = np.zeros(len(pairs.other), np.float32), np.zeros(0, np.float32)
        beyond = np.log(max(1.0, float(graph.lengths.mean()))) + 1
        self.norms = Norms(float(-beyond / np.sqrt(3 + beyond)))
        self._fixed = fixed_summary(graph, chance, pairs, self.songs, log_odds is not None)
        self._structure = np.zeros(len(_STRUCTURE))
        if log_odds is not None:
            listed = np.minimum(pairs.distance, pairs.distance[pairs.twin]).astype(np.float64)
            self.own_odds = log_odds(chance.origin + chance.unit * listed).astype(np.float32)

    @property
    def seen(self) -> Seen:
        return Seen(self.pairs, self.songs, self.belief, self.own_odds, self.norms)

    def summary(self) -> Figures:
        """Figures of the whole collection, which tell the model how much to expect."""
        return self._fixed | dict(zip(_STRUCTURE, self._structure, strict=True)) | belief_summary(self.songs)

    def _in_doubt(self, every: int) -> np.ndarray:
        wanted = (self.belief > _HOPELESS) & (self.belief < _SURE)
        for first, stop in self.pairs.starts[np.array(self.blocks[::every])]:
            wanted[first:stop] = self.belief[first:stop] > _HOPELESS
        return wanted

    def advance(self, ensemble: Ensemble, label: str = "", *, spares_sure: bool = False) -> np.ndarray:
        """Run one round. Returns the figures that it ran with. Training cannot spare the sure pairs."""
        is_pruned = len(self.belief) > _PRUNED_FROM and self._structure.any()
        every = _MEASURED_EVERY if is_pruned and spares_sure else 1
        wanted = self._in_doubt(every) if is_pruned else np.ones(len(self.belief), bool)
        figures = ensemble.in_order(self.summary())
        belief, totals = self.belief.copy(), np.zeros((2, 7))
        scored = tasks.anywhere(_score_block, self.blocks, *self.seen, wanted, ensemble, figures, label=label)
        for number, (slots, probabilities, sums) in enumerate(scored):
            belief[slots] = belief[self.pairs.twin[slots]] = probabilities
            totals += sums * every * (number % every == 0)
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
        return figures


def _score_block(
    block: tuple[int, int], pairs: Candidates, songs: np.ndarray, belief: np.ndarray, own_odds: np.ndarray,
    norms: Norms, wanted: np.ndarray, ensemble: Ensemble, figures: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """Slots, their probabilities, and weighted sums that say how clustered the graph is and how close its covers."""
    slots, features = Seen(pairs, songs, belief, own_odds, norms).features(block, wanted)
    probabilities = ensemble.probabilities(features, figures)
    chosen = features[:, [Pair.WIDE_OVERLAP, Pair.WIDE_OVERLAP, Pair.SUPPORT, Pair.CLOSENESS, Pair.SURPRISE]].T
    # A song with very many covers counts as a few, so that one large set does not say what all covers are like.
    sure = probabilities**3 * np.minimum(1, 5 * np.exp(-features[:, Side.OTHER_SURE_BELIEFS]))
    weights = np.array([1 - probabilities, probabilities, features[:, Pair.BELIEF], *[sure] * 4], np.float64)
    values = np.concatenate([chosen, np.square(chosen[3:])])
    return slots, probabilities, np.stack([(weights * values).sum(axis=1), weights.sum(axis=1)])
