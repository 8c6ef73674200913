"""Where and how two recordings match."""

from typing import NamedTuple

import numpy as np


class Alignment(NamedTuple):
    """Each path is (points, 2): places in the first and the second song, best path first."""

    shift: int
    tempo_ratio: float
    paths: list[np.ndarray]
    lengths: tuple[float, float]


def signed_semitones(shift: int) -> int:
    """A key shift as musicians give it, from -5 to 6."""
    return (shift + 5) % 12 - 5
