"""The two arrays of a FAISS or scikit-learn search: a row of scores and a row of indices for each query.

They do not say which song each query is. Its row says so only if all songs were searched for, in the index's order.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.inputs.loaded import Lists, numbered
from coversets.inputs.scores.lists import MAX_SONGS, check_rows, from_pairs

_ROWS_STUDIED = 2000


def as_search_results(arrays: Sequence[np.ndarray], kind: str | None, name: str) -> Lists | None:
    """Neighbour lists, if these are two arrays that look like scores and their indices."""
    if len(arrays) != 2 or arrays[0].ndim != 2 or arrays[0].shape != arrays[1].shape or not arrays[0].size:
        return None
    values, indices = _in_order(*arrays)
    are_scores = values.dtype.kind == "f" or (values.dtype.kind in "iu" and _is_sorted(values))
    return from_search_results(values, indices, kind, name) if are_scores and indices.dtype.kind in "iu" else None


def _in_order(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores, then indices. A binary index gives integers for both, and then the scores are those that are sorted."""
    is_swapped = first.dtype.kind in "iu" and (
        second.dtype.kind == "f" or (_is_sorted(second) and not _is_sorted(first))
    )
    return (second, first) if is_swapped else (first, second)


def _is_sorted(values: np.ndarray) -> bool:
    rows = values[:_ROWS_STUDIED]
    return bool((rows[:, 1:] >= rows[:, :-1]).all() or (rows[:, 1:] <= rows[:, :-1]).all())


def from_search_results(first: np.ndarray, second: np.ndarray, kind: str | None, name: str) -> Lists:
    """Read neighbour lists from the two arrays, in either order. An index of -1 is no match."""
    values, indices = _in_order(first, second) if first.ndim == second.ndim == 2 else (first, second)
    if values.shape != indices.shape or values.ndim != 2 or indices.dtype.kind not in "iu" or not values.size:
        raise InputError(
            f"{name}: search results are scores and integer indices, both of the shape (songs, neighbours)"
        )
    check_rows(values.size, name)
    found, size = indices >= 0, max(len(indices), int(indices.max()) + 1)
    counts, own = found.sum(axis=1), None if _finds_own_rows(indices) else _self_matches(values, indices)
    if own is None:
        if size > MAX_SONGS or (
            size > len(indices) and not _finds_own_rows(indices) and not _are_symmetric(values, indices)
        ):
            raise InputError(
                f"{name}: has the index {size - 1:,} but {len(indices):,} rows, and no row says which song it is for: "
                "give a table of query, match and distance"
            )
        queries = np.repeat(np.arange(len(indices), dtype=np.int32), counts)
        return from_pairs(numbered(size), queries, indices[found], values[found], kind, name)
    ids, rows = np.unique(np.r_[own, indices[found]], return_inverse=True)
    if len(ids) == len(own):  # All are queries, so they keep their order, as labels and ids will have it.
        ids, rows = own, np.argsort(own)[rows]
    songs = pl.DataFrame({"id": ids.astype(np.int64)})
    lists = from_pairs(songs, np.repeat(rows[: len(own)], counts), rows[len(own) :], values[found], kind, name)
    return replace(lists, id_source="given")


def _finds_own_rows(indices: np.ndarray) -> bool:
    """Whether the rows have their own numbers among their first matches."""
    rows = np.unique(np.linspace(0, len(indices) - 1, _ROWS_STUDIED).astype(np.intp))
    return bool((indices[rows, :3] == rows[:, None]).any(axis=1).mean() > 0.9)


def _self_matches(values: np.ndarray, indices: np.ndarray) -> np.ndarray | None:
    """Each query's own index, if every list starts with a perfect match that no other list has a better claim to."""
    if values.shape[1] < 2 or (indices[:, 0] < 0).any():
        return None
    best, rest = values[:, 0].astype(np.float64), values[:, 1:][indices[:, 1:] >= 0][:_ROWS_STUDIED].astype(np.float64)
    tolerance = 0.01 * np.median(np.abs(rest - np.median(best))) if len(rest) else 0
    own = indices[:, 0].copy()
    _, places, claims = np.unique(own, return_inverse=True, return_counts=True)
    is_perfect = len(own) > 1 and np.quantile(np.abs(best - np.median(best)), 0.9) < tolerance
    is_one_each = len(own) >= 50 and claims.max() == 1  # As by inner products, which have no perfect value.
    if not (is_perfect or is_one_each) or _are_symmetric(values, indices):
        return None
    taken = set(own[claims[places] == 1].tolist())
    for row in np.flatnonzero(claims[places] > 1):  # Copies tie with each other.
        tied = indices[row][np.abs(values[row] - best[row]) <= tolerance].tolist()
        if (index := min(set(tied) - taken, default=None)) is None:
            return None
        own[row] = index
        taken.add(index)
    if indices.max() < len(own):  # The numbering by rows is possible too, and stands unless this one fits.
        return own if _are_symmetric(values[np.argsort(own)], indices[np.argsort(own)]) else None
    return own


def _are_symmetric(values: np.ndarray, indices: np.ndarray) -> bool:
    """Whether later matches score their queries alike, as they do if rows and indices are numbered alike."""
    place = min(1, indices.shape[1] - 1)
    rows = np.flatnonzero((indices[:, place] >= 0) & (indices[:, place] < len(indices)))[:_ROWS_STUDIED]
    matches = indices[rows, place]
    is_returned = (indices[matches] == rows[:, None]) & np.isclose(
        values[matches], values[rows, place, None], rtol=1e-4
    )
    return len(rows) > 0 and is_returned.any(axis=1).mean() > 0.2
