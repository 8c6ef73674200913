"""The link model's networks, one per round, as plain arrays."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import expit


class Network(NamedTuple):
    """Two hidden layers. The first takes a pair's features, and its bias comes from the collection's."""

    pair_weights: np.ndarray
    collection_weights: np.ndarray
    first_bias: np.ndarray
    second_weights: np.ndarray
    second_bias: np.ndarray
    last_weights: np.ndarray
    last_bias: np.ndarray

    def probabilities(self, pairs: np.ndarray, collection: np.ndarray, caution: float = 1) -> np.ndarray:
        """`caution` divides the log odds of what is likelier than not."""
        hidden = pairs @ self.pair_weights
        hidden += collection @ self.collection_weights + self.first_bias
        hidden = np.maximum(hidden, 0, out=hidden) @ self.second_weights
        hidden += self.second_bias
        log_odds = np.maximum(hidden, 0, out=hidden) @ self.last_weights + self.last_bias
        return expit(
            np.minimum(log_odds, log_odds / caution).clip(-20, 9)
        )  # No simulation can vouch for more than 0.9999.


@cache
def shipped_networks() -> list[Network]:
    with (files(__package__) / "weights.npz").open("rb") as file, np.load(file) as arrays:
        rounds = len(arrays.files) // len(Network._fields)
        return [Network(*(arrays[f"{field}_{index}"] for field in Network._fields)) for index in range(rounds)]
