"""One song to stand for all the copies of a recording."""

import numpy as np
import polars as pl

from coversets.originals.dates import years_of


def representatives(
    copies: np.ndarray, labels: np.ndarray, songs: pl.DataFrame, turns: np.ndarray | None
) -> np.ndarray:
    """For each song, the row that stands for its recording within its set: the user's original, or the earliest."""
    order = np.lexsort([years_of(songs)[0], *([] if turns is None else [-turns])])
    keys = copies.astype(np.int64) * len(labels) + labels
    groups, firsts = np.unique(keys[order], return_index=True)
    return order[firsts][groups.searchsorted(keys)]
