"""The link model's networks, as plain arrays. Each round averages the log odds of several, from different seeds."""

from functools import cache
from importlib.resources import files
from typing import IO, Any, NamedTuple

import numpy as np
from scipy.special import expit

from coversets.core.evidence import MOST_LOG_ODDS
from coversets.linking.feature_names import PAIR_FEATURES

VERSION = 3  # Raise it whenever probabilities change.
ROUNDS = 4
_TEMPERING = (0.75, 0.975, 0.995, 1), (0.75, 0.9, 0.99, 1)
_ONE_SEED_FROM = 100_000  # Songs. So many say enough about their collection for the seeds to agree.


class Network(NamedTuple):
    """Two hidden layers. The first takes a pair's features, and its bias comes from the collection's figures."""

    pair_weights: np.ndarray
    collection_weights: np.ndarray
    first_bias: np.ndarray
    second_weights: np.ndarray
    second_bias: np.ndarray
    last_weights: np.ndarray
    last_bias: np.ndarray

    def log_odds(self, pairs: np.ndarray, collection: np.ndarray) -> np.ndarray:
        # max(x + bias, 0) is max(x, -bias) + bias, and the next layer's bias takes that in, which saves a pass.
        first_bias = collection @ self.collection_weights + self.first_bias
        second_bias = first_bias @ self.second_weights + self.second_bias
        hidden = pairs @ self.pair_weights
        hidden = np.maximum(hidden, -first_bias, out=hidden) @ self.second_weights
        log_odds = np.maximum(hidden, -second_bias, out=hidden) @ self.last_weights
        return log_odds + (second_bias @ self.last_weights + self.last_bias)


class Ensemble(NamedTuple):
    """One round's networks, and the names of the collection's figures in the order that they take them."""

    networks: list[Network]
    figure_names: list[str]

    def in_order(self, figures: dict[str, float]) -> np.ndarray:
        if list(figures) != self.figure_names:
            raise ValueError("the link model's weights were trained on other figures of a collection: train it again")
        return np.array(list(figures.values()), np.float32)

    def probabilities(self, pairs: np.ndarray, collection: np.ndarray) -> np.ndarray:
        each = [network.log_odds(pairs, collection).clip(-20, MOST_LOG_ODDS) for network in self.networks]
        return expit(np.mean(each, axis=0))


def tempered(probabilities: np.ndarray) -> np.ndarray:
    """The last round's probabilities, in place, less the boldness that real collections do not bear out."""
    is_high = probabilities > _TEMPERING[0][0]
    probabilities[is_high] = np.interp(probabilities[is_high], *_TEMPERING)
    return probabilities


def ensembles_for(size: int) -> list[Ensemble]:
    """The shipped model, by round."""
    return [each._replace(networks=each.networks[: 1 if size >= _ONE_SEED_FROM else None]) for each in _shipped()]


@cache
def _shipped() -> list[Ensemble]:
    with (files(__package__) / "weights.npz").open("rb") as file:
        return read_weights(file)


def read_weights(file: IO[bytes]) -> list[Ensemble]:
    with np.load(file) as arrays:
        if arrays["pair_features"].tolist() != PAIR_FEATURES:
            raise ValueError("the link model's weights were trained on other features of a pair: train it again")
        by_round = zip(*(arrays[field].astype(np.float32) for field in Network._fields), strict=True)
        names = arrays["figure_names"].tolist()
        return [Ensemble([Network(*each) for each in zip(*stacks, strict=True)], names) for stacks in by_round]


def write_weights(file: IO[bytes], ensembles: list[Ensemble]) -> None:
    """Each array has a first axis of rounds, and a second of seeds."""
    arrays: dict[str, Any] = {
        field: np.array([[network[place] for network in ensemble.networks] for ensemble in ensembles])
        for place, field in enumerate(Network._fields)
    }
    np.savez(file, pair_features=PAIR_FEATURES, figure_names=ensembles[0].figure_names, **arrays)
