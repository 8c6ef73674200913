"""Named evidence about a pair of songs. Each piece is in log odds that they are one song, and pieces add up."""

import numpy as np

MOST_LOG_ODDS = 9  # Nothing here can vouch for more than 0.9999.
SCORE = "score"  # A pair's score against its songs' other scores.
SOUND = "sound"  # Its score against the scorer's own chance level.
NEIGHBOURS = "neighbours"  # All that the rest of the collection adds.


def log_odds_of(probabilities: np.ndarray, precision: type = np.float16) -> np.ndarray:
    """Log odds, by default in small floats, since there is one for every candidate pair."""
    odds = probabilities.clip(1e-9, 1 - 1e-6)
    odds /= 1 - odds
    return np.log(odds, out=odds).astype(precision)
