"""`auto`: sets and probabilities from any system's scores, with no threshold to tune."""

from functools import cached_property

import numpy as np

from coversets.core.collection import Grouping, Known, Links
from coversets.core.errors import OptionError
from coversets.core.graph import Graph
from coversets.core.method import Method, Parameters
from coversets.core.scores import Scores
from coversets.linking.hubs import without_hubs
from coversets.linking.network import ROUNDS, networks_for
from coversets.linking.rounds import Rounds
from coversets.linking.sets import confidence_of, link_sets
from coversets.linking.song_features import SATURATION
from coversets.linking.surprise import DEPTH, depth_for, fit_chance, flat_chance
from coversets.runtime import tasks
from coversets.runtime.compiled import kernel

_HEAD = 5
_LENIENCY = 0.3
_CAUTION = 1.3  # Real collections hold stranger coincidences than simulated ones.


class Auto(Method):
    def __init__(self, scores: Scores, known: Known | None = None) -> None:
        super().__init__(scores)
        self._known = (known or Known()).with_implied_pairs(scores.size)

    @cached_property
    def _scored(self) -> tuple[Scores, Links, np.ndarray]:
        scores = without_hubs(self.scores, DEPTH)
        return scores, *_checked_links(scores, self._known)

    @property
    def links(self) -> Links:
        return self._scored[1]

    def group(self, *, min_probability: float | None = None) -> Grouping:
        if min_probability is not None and not 0 < min_probability <= 1:
            raise OptionError(f"min_probability must be above 0 and at most 1, not {min_probability}")
        order, links, saturation = self._scored
        threshold, leniency = (_best_threshold(links), _LENIENCY) if min_probability is None else (min_probability, 0.0)
        labels = link_sets(links, saturation, self._known, threshold, leniency)
        return Grouping(
            labels, links, confidence_of(links, labels), order, parameters={"min_probability": min_probability},
            threshold=threshold, leniency=leniency, saturation=saturation,
        )  # fmt: skip

    def grid(self, steps: int) -> list[Parameters]:
        return [{}, *({"min_probability": twentieth / 20} for twentieth in range(2, 20))]


def _best_threshold(links: Links) -> float:
    """One half, or less in a collection that is rich in covers and where the model expects to miss many.

    F is best at R² / (R² + P²), for recall R and a precision P near 1.
    """
    recall, covered = _expectations(links.starts, links.probabilities)
    return round(0.5 - covered * (0.5 - max(0.2, recall**2 / (recall**2 + 1))), 3)


@kernel
def _expectations(starts: np.ndarray, probabilities: np.ndarray) -> tuple[float, float]:
    """By the model's own beliefs: the B-cubed recall of the likely links, and the share of songs that have one."""
    recall = covered = 0.0
    for song in range(len(starts) - 1):
        found = expected = 1.0
        for slot in range(starts[song], starts[song + 1]):
            expected += probabilities[slot]
            found += probabilities[slot] * (probabilities[slot] >= 0.5)
        recall, covered = recall + found / expected, covered + (found > 1)
    return recall / (len(starts) - 1), covered / (len(starts) - 1)


def _checked_links(scores: Scores, known: Known) -> tuple[Links, np.ndarray]:
    """Lists that a first stage picked and a second rescored are not the true nearest: they end in poor matches,
    beside which everything looks like a cover. Their heads are sound, so a rich result must hold on those alone.
    """
    graph = scores.nearest(min(scores.trusted_depth, depth_for(scores.size)))
    deep = _links(graph, scores, known)
    if scores.complete or deep[0].probabilities.sum() < 0.2 * len(deep[0].matches):
        return deep
    if (head := graph.head(_HEAD)) is graph:
        return deep
    shallow = _links(head, scores, known)
    deep_total, shallow_total = (links.between(head.queries, head.matches).sum() for links, _ in (deep, shallow))
    return shallow if shallow_total < 0.25 * deep_total else deep


def _links(graph: Graph, scores: Scores, known: Known) -> tuple[Links, np.ndarray]:
    chance = fit_chance(graph)
    if not len(graph.matches) or (chance is None and scores.log_odds is None):
        return _known_links(scores.size, known), np.zeros(scores.size, np.float32)
    rounds = Rounds(graph, chance or flat_chance(graph), known, scores.log_odds)
    with tasks.unchanging(rounds.pairs):
        for number, networks in enumerate(networks_for(scores.size), 1):
            rounds.advance(networks, f"Scoring links, round {number} of {ROUNDS}", _CAUTION if number == ROUNDS else 1)
    return Links(rounds.pairs.starts, rounds.pairs.other, rounds.belief, rounds.evidence), rounds.songs[
        :, SATURATION
    ].copy()


def _known_links(size: int, known: Known) -> Links:
    first, second = np.concatenate([known.same, known.same[:, ::-1]]).T
    graph = Graph.from_pairs(size, first, second, np.ones(len(first), np.float32))
    return Links(graph.starts, graph.matches, graph.distances)
