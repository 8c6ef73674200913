"""Named evidence about a pair of songs. Each piece is in log odds that they are one song, and pieces add up.

The link model gives no pair exactly 1 or 0. Those values mark a pair that was held there, as a known one.
"""

from collections.abc import Iterable

import numpy as np

MOST_LOG_ODDS = 9  # Nothing here can vouch for more than 0.9999.
SCORE, SOUND = (
    "score",
    "sound",
)  # A pair's score against its songs' other scores, and against the scorer's chance level.


def log_odds_of(probabilities: np.ndarray) -> np.ndarray:
    """Small floats, since there is one for every candidate pair."""
    odds = probabilities.clip(1e-9, 1 - 1e-6)
    odds /= 1 - odds
    return np.log(odds, out=odds).astype(np.float16)


def inferred_probabilities(probabilities: np.ndarray, evidence: Iterable[np.ndarray]) -> np.ndarray:
    """The probabilities, with each one that was held replaced by what the pair's own evidence says, if it has any."""
    inferred, held = probabilities.copy(), np.flatnonzero((probabilities == 0) | (probabilities == 1))
    pieces = [piece[held].astype(np.float64) for piece in evidence]
    inferred[held] = 1 / (1 + np.exp(-np.sum(pieces, axis=0).clip(-20, MOST_LOG_ODDS))) if pieces else 0
    return inferred
