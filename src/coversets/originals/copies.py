"""One song to stand for all the copies of a recording."""

import numpy as np
import polars as pl

from coversets.originals.dates import years_of


def representatives(copies: np.ndarray, labels: np.ndarray, songs: pl.DataFrame) -> np.ndarray:
    """For each song, the row of its recording's earliest copy within its set, or else the first. Often its own."""
    order = np.argsort(years_of(songs)[0], kind="stable")
    keys = copies.astype(np.int64) * len(labels) + labels
    groups, firsts = np.unique(keys[order], return_index=True)
    return order[firsts][groups.searchsorted(keys)]
