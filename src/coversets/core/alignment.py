"""Where and how two recordings match."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

PASSAGES = pl.List(pl.Struct(dict.fromkeys(["a_start", "a_end", "b_start", "b_end"], pl.Float64)))  # In a table.


class Alignment(NamedTuple):
    """Each path is (points, 2): places in the first and the second song, best path first."""

    shift: int
    tempo_ratio: float
    paths: list[np.ndarray]
    lengths: tuple[float, float]


@dataclass(frozen=True)
class Passage:
    """A stretch of A and the stretch of B that it matches, in seconds."""

    a_start: float
    a_end: float
    b_start: float
    b_end: float


def passages_of(alignment: Alignment) -> list[Passage]:
    """In the order of the first song."""
    return [
        Passage(*times) for times in sorted(np.round(path[[0, -1]].T.ravel(), 1).tolist() for path in alignment.paths)
    ]


def signed_semitones(shift: int) -> int:
    """A key shift as musicians give it, from -5 to 6."""
    return (shift + 5) % 12 - 5
