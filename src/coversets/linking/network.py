"""The link model's networks, one per round, as plain arrays."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from coversets.core.evidence import MOST_LOG_ODDS

VERSION = 1  # Raise it whenever probabilities change.
MODELS, ROUNDS = ("general", "small"), 4
_SMALL_UP_TO = 1000


class Network(NamedTuple):
    """One round's network, which gives each pair's log odds.

    It has two hidden layers. The first takes a pair's features, and its bias comes from the collection's.
    """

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


def probabilities_by(
    networks: Sequence[Network], pairs: np.ndarray, collection: np.ndarray, caution: float
) -> np.ndarray:
    """Each pair's probability, from the networks' mean log odds.

    `caution` divides the log odds of what is likelier than not.
    """
    each = [network.log_odds(pairs, collection) for network in networks]
    cautious = [np.minimum(log_odds, log_odds / caution).clip(-20, MOST_LOG_ODDS) for log_odds in each]
    return expit(np.mean(cautious, axis=0))


def networks_for(size: int) -> list[tuple[Network, ...]]:
    """The networks of each round, for a collection of this size.

    A small collection says little about itself, so there a second model steadies the first.
    """
    return list(zip(*map(_shipped, MODELS if size <= _SMALL_UP_TO else MODELS[:1]), strict=True))


@cache
def _shipped(model: str) -> list[Network]:
    with (files(__package__) / "weights.npz").open("rb") as file, np.load(file) as arrays:
        return [
            Network(*(arrays[f"{model}_{field}_{number}"] for field in Network._fields)) for number in range(ROUNDS)
        ]
