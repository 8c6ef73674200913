"""Named evidence about a pair of songs. Each piece is in log odds that they are one song, and pieces add up."""

import numpy as np

from coversets.runtime import tasks

MOST_LOG_ODDS = 9  # Nothing here can vouch for more than 0.9999.
SCORE = "score"  # A pair's score against its songs' other scores.
SOUND = "sound"  # Its score against the scorer's own chance level.
NEIGHBOURS = "neighbours"  # All that the rest of the collection adds.
_AT_ONCE = 1 << 17


def log_odds_of(probabilities: np.ndarray, precision: type = np.float16) -> np.ndarray:
    """Log odds, by default in small floats, since there is one for every candidate pair."""
    log_odds: np.ndarray = np.empty(len(probabilities), precision)

    def fill(span: tuple[int, int]) -> None:
        part = probabilities[slice(*span)].clip(1e-9, 1 - 1e-6)
        log_odds[slice(*span)] = np.log(part / (1 - part))

    tasks.fill(fill, tasks.spans(len(probabilities), _AT_ONCE))
    return log_odds
