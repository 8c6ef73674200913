"""Whether neighbour lists hold distances or similarities, by their self-matches, their order or their mutual pairs."""

import numpy as np
import polars as pl

from coversets.core.errors import UnclearKindError
from coversets.runtime.progress import log

_SAMPLE_ROWS = 100_000


def lists_hold_similarities(
    queries: np.ndarray, matches: np.ndarray, values: np.ndarray, claimed: str | None, name: str, *, best_first: bool
) -> bool:
    """Whether high values are close. A `claimed` kind wins, with a warning if the values look like the opposite."""
    sample = queries[:_SAMPLE_ROWS], matches[:_SAMPLE_ROWS], values[:_SAMPLE_ROWS]
    side = (
        _self_match_side(*sample)
        or (_order_side(*sample) if best_first and not claimed else 0)
        or _mutual_side(*sample)
    )
    if claimed is None and not side:
        raise UnclearKindError(
            f"{name}: cannot tell whether low or high values are close: say --kind distance or --kind similarity"
        )
    if claimed and side == (1 if claimed == "distance" else -1):
        log.warning(f"{name} is read as {claimed} lists, but its values look like the opposite: see --kind.")
    return claimed == "similarity" if claimed else side > 0


def _self_match_side(queries: np.ndarray, matches: np.ndarray, values: np.ndarray) -> int:
    """Which end is close, by songs' matches with themselves: 1 if high, -1 if low, 0 if they do not tell.

    Zero and -1 can be fillers.
    """
    own, others = (values[chosen & np.isfinite(values)] for chosen in (queries == matches, queries != matches))
    if not len(own) or not len(others) or np.isin(own, (0, -1)).all() or others.min() == others.max():
        return 0
    low, high = np.quantile(others, (0.05, 0.95))
    return int(np.median(own) > high) - int(np.median(own) < low)


def _order_side(queries: np.ndarray, matches: np.ndarray, values: np.ndarray) -> int:
    """Which end is close, by the order within lists: 1 if values only fall, -1 if they only rise, else 0."""
    within = (queries[1:] == queries[:-1]) & (queries != matches)[1:] & (queries != matches)[:-1]
    falls, rises = (within & (values[1:] < values[:-1])).sum(), (within & (values[1:] > values[:-1])).sum()
    return int(falls > 0 and not rises) - int(rises > 0 and not falls)


def _mutual_side(queries: np.ndarray, matches: np.ndarray, values: np.ndarray) -> int:
    """Which end is close, by mutual pairs: 1 if high, -1 if low, 0 if they do not tell.

    A song's nearest list it back more often than the last in its list do.
    """
    pairs = pl.DataFrame({"query": queries, "match": matches, "value": values}).filter(
        pl.col("value").is_finite(), pl.col("query") != pl.col("match"), pl.col("match").is_in(np.unique(queries))
    )
    keys, reversed_keys = (
        pl.col(a).cast(pl.Int64) * 2**32 + pl.col(b) for a, b in (("query", "match"), ("match", "query"))
    )
    place = (pl.col("value").rank() / (pl.len() + 1)).over("query")
    correlation = (
        pairs.select(pl.corr(place, keys.is_in(reversed_keys.implode()).cast(pl.Float64))).item()
        if len(pairs) > 25
        else 0
    )
    score = np.nan_to_num(correlation or 0) * np.sqrt(len(pairs))
    return int(np.sign(score)) if abs(score) > 5 else 0
