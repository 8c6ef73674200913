"""Named evidence about a pair of songs. Each piece is in log odds that they are one song, and pieces add up."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from coversets.runtime import tasks

MOST_LOG_ODDS = 9  # Nothing here can vouch for more than 0.9999.
SCORE = "score"  # A pair's score against its songs' other scores.
SOUND = "sound"  # Its score against the scorer's own chance level.
TITLE, CODE, COMPOSER, WORDS = "title", "code", "composer", "words"
NEIGHBOURS = "neighbours"  # All that the rest of the collection adds.
_AT_ONCE = 1 << 17


class Kinship(IntEnum):
    """What two namesakes share: an ISWC or ISRC, their titles, or a part or a near spelling of one."""

    CODE, TITLE, LOOSE = range(3)


@dataclass(frozen=True)
class Clues:
    """What is known of some songs besides their scores. Pairs are rows, as (pairs, 2).

    `namesakes` has `a`, `b`, their `kinship`, and the `key` that they share. Each of `weighers` gives any pairs' log
    odds by one kind of evidence. `proposed` are all the pairs that deserve a score, and `settled` has, by reason,
    those that the tags settle. `notes` has a `detail` for pairs `a` and `b`, under the `name` of its evidence.
    """

    namesakes: pl.DataFrame
    is_titled: np.ndarray
    weighers: dict[str, Callable[[np.ndarray], np.ndarray]]
    proposed: np.ndarray
    settled: dict[str, np.ndarray]
    notes: pl.DataFrame


def log_odds_of(probabilities: np.ndarray, precision: type = np.float16) -> np.ndarray:
    """Log odds, by default in small floats, since there is one for every candidate pair."""
    log_odds: np.ndarray = np.empty(len(probabilities), precision)

    def fill(span: tuple[int, int]) -> None:
        part = probabilities[slice(*span)].clip(1e-9, 1 - 1e-6)
        log_odds[slice(*span)] = np.log(part / (1 - part))

    tasks.fill(fill, tasks.spans(len(probabilities), _AT_ONCE))
    return log_odds
