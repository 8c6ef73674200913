"""How likely namesakes are to be one song, learned from the collection itself, as in record linkage.

A pair's *chance share* is the share of unrelated pairs that score as well. It is uniform for unrelated namesakes, and
crowds towards 0 for covers, so the mixture shows how many are covers, with no labels.
"""

import numpy as np
import polars as pl
from scipy.special import expit, logit, logsumexp

from coversets.core.evidence import Kinship

# For covers, minus the log of the share has a gamma distribution of shape 4, whose mean is their crowding.
_USUAL_CROWDING, _CROWDINGS = 10, np.geomspace(4, 13, 8)
_UNHEARD = 0.04  # The share of covers that score no better than any pair.
_USUAL_SHARES = {Kinship.CODE: 0.9, Kinship.TITLE: 0.35, Kinship.LOOSE: 0.1}  # That are covers.
_SHARES = expit(np.linspace(-6, 2.5, 35))  # The highest leaves the last word to the sound.
_MOST_IF_LOOSE = 0.5
_PRIOR_PAIRS, _PRIOR_PAIRS_OF_A_TITLE = 3, 6
_MOST_VOTES = 2  # Of all the pairs with one title, so that one title cannot speak for the rest.
_RARE_UP_TO = 4  # Songs with one title.


def sound_weights(chance_shares: np.ndarray, crowding: float | np.ndarray = _USUAL_CROWDING) -> np.ndarray:
    """The log of how much likelier such a score is for a cover than for an unrelated pair."""
    surprise, rate = -np.log(chance_shares.clip(1e-9, 1)), 4 / crowding
    return np.log(_UNHEARD + (1 - _UNHEARD) * rate**4 * surprise**3 / 6 * np.exp((1 - rate) * surprise))


def prior_odds(namesakes: pl.DataFrame) -> tuple[np.ndarray, float]:
    """Each pair's log odds before its own `chance` share is heard, and the crowding of this collection's covers."""
    kinships, chances = namesakes["kinship"].to_numpy(), namesakes["chance"].to_numpy()
    titles = namesakes["key"].rank("dense").to_numpy() - 1
    counts = np.bincount(titles)[titles]
    votes = np.minimum(1, _MOST_VOTES / counts)
    fits = {kin: _fit(chances[kinships == kin], votes[kinships == kin], usual) for kin, usual in _USUAL_SHARES.items()}
    by_crowding = sum(logsumexp(fit, axis=0) for fit in fits.values()) - np.log(_CROWDINGS / _USUAL_CROWDING) ** 2 * 4
    best = int(np.argmax(by_crowding))
    shares = np.array([np.exp(fit[:, best] - logsumexp(fit[:, best])) @ _SHARES for fit in fits.values()])[kinships]

    # A common title starts lower, and its other pairs then show whether it is one song's.
    usual = shares * np.minimum(1, _RARE_UP_TO / np.sqrt(2 * counts))
    shares, weights = usual, sound_weights(chances, _CROWDINGS[best])
    for _ in range(3):
        covers = expit(logit(shares) + weights)
        others = np.bincount(titles, covers)[titles] - covers
        shares = (others + _PRIOR_PAIRS_OF_A_TITLE * usual) / (counts - 1 + _PRIOR_PAIRS_OF_A_TITLE)
    return logit(shares.clip(max=np.where(kinships == Kinship.LOOSE, _MOST_IF_LOOSE, _SHARES[-1]))), float(
        _CROWDINGS[best]
    )


def _fit(chances: np.ndarray, votes: np.ndarray, usual: float) -> np.ndarray:
    """The log posterior of each share of covers, down, and each crowding, across."""
    levels, places = np.unique(np.log(chances.clip(min=1e-9)).round(1), return_inverse=True)
    ratios = np.exp(sound_weights(np.exp(levels), _CROWDINGS[:, None]))
    likelihood = np.log1p(_SHARES[:, None, None] * (ratios - 1)) @ np.bincount(places, votes)
    return likelihood + _PRIOR_PAIRS * (usual * np.log(_SHARES) + (1 - usual) * np.log1p(-_SHARES))[:, None]
