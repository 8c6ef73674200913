"""The triangle objective of PM2 and PM3.

Only a pair that is joined, or shares a neighbour, can change the objective, so only those of the starting network
are visited. Each is visited once, and sees the changes before it.
"""

import numpy as np
import scipy.sparse

from coversets.core.errors import InputError
from coversets.core.graph import starts_of
from coversets.runtime.compiled import kernel

_MOST_PATHS = 400_000_000


def shared_neighbour_pairs(network: scipy.sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Both ends of each pair that is joined or shares a neighbour, once."""
    if (paths := int(np.square(np.diff(network.indptr).astype(np.int64)).sum())) > _MOST_PATHS:
        raise InputError(
            f"the network has {paths:,} paths of two joins, over {_MOST_PATHS:,}: lower the rank or threshold"
        )
    joined = network.astype(bool)
    first, second = scipy.sparse.triu(joined @ joined + joined, 1, "coo").coords
    return first.astype(np.int32), second.astype(np.int32)


def reinforced(
    network: scipy.sparse.csr_array, first: np.ndarray, second: np.ndarray, turns: np.ndarray, alpha: float
) -> np.ndarray:
    """Which pairs are joined after those at `turns` have been visited in that order."""
    if not len(first):
        return np.zeros(0, bool)
    joined = np.asarray(network[first, second]).ravel() > 0
    ends = np.concatenate([first, second])
    pairs = np.argsort(ends, kind="stable") % len(first)
    starts = starts_of(np.bincount(ends, minlength=network.shape[0]))
    _visit(first, second, joined, starts, pairs, turns, float(alpha))
    return joined


@kernel
def _visit(
    first: np.ndarray, second: np.ndarray, joined: np.ndarray, starts: np.ndarray, pairs: np.ndarray,
    turns: np.ndarray, alpha: float,
) -> None:  # fmt: skip
    """Join or cut each pair in turn, whichever gives more complete triangles less `alpha` times incomplete ones.

    Song `i` is in the pairs `pairs[starts[i]:starts[i + 1]]`. A tie leaves the pair as it is.
    """
    marked_by = np.full(len(starts) - 1, -1, np.int64)
    for pair in turns:
        shared = neighbours = 0
        for song in (first[pair], second[pair]):
            for other in pairs[starts[song] : starts[song + 1]]:
                if joined[other] and other != pair:
                    third = first[other] + second[other] - song
                    neighbours += 1
                    shared += marked_by[third] == pair
                    marked_by[third] = pair
        with_join, without = shared - alpha * (neighbours - 2 * shared), -alpha * shared
        if with_join != without:
            joined[pair] = with_join > without
