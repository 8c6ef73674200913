"""Where a run goes wrong: its precision against recall, its calibration, and its wrong sets."""

from typing import Any

import numpy as np
import polars as pl

_CURVE_POINTS, _MOST_FAULTS, _MOST_NAMED = 200, 300, 12
_PROBABILITY_EDGES = [0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98]


def precision_recall(ranking: pl.DataFrame, works: np.ndarray) -> list[list[float]]:
    """Recall and precision of the listed pairs, from the likeliest, or with no probabilities from the nearest."""
    pairs = ranking.sort("probability", "distance", descending=[True, False], nulls_last=True)
    pairs = pairs.select(a=pl.min_horizontal("query", "match"), b=pl.max_horizontal("query", "match")).unique(
        maintain_order=True
    )
    right = works[pairs["a"].to_numpy()] == works[pairs["b"].to_numpy()]
    places, sizes = np.flatnonzero(right), np.bincount(works)
    found = np.arange(1, len(places) + 1)
    curve = np.stack([found / max(1, (sizes * (sizes - 1) // 2).sum()), found / (places + 1)], axis=1)
    return (
        curve[np.unique(np.linspace(0, len(curve) - 1, min(len(curve), _CURVE_POINTS)).astype(int))].round(4).tolist()
    )


def calibration(stated: np.ndarray, is_right: np.ndarray) -> np.ndarray:
    """A row of mean probability and share that is right, for each range of probability with ten cases or more."""
    bins = np.digitize(stated, _PROBABILITY_EDGES)
    cases = np.bincount(bins)
    sums = np.stack([np.bincount(bins, stated), np.bincount(bins, is_right)], axis=1)
    return sums[cases >= 10] / cases[cases >= 10, None]


def wrong_sets(songs: pl.DataFrame, labels: np.ndarray, works: pl.DataFrame) -> tuple[list[dict[str, Any]], int]:
    """The first faults, each with its songs in groups, and how many there are. `works` has `work` and its `name`."""
    table = songs.select("id", pl.col("set").cast(pl.Int64, strict=False)).with_columns(
        *works["work", "name"], label=labels
    )
    groups = table.group_by("label", "work", maintain_order=True).agg(
        pl.col("set", "name").first(), size=pl.len(), ids=pl.col("id").head(_MOST_NAMED)
    )
    group = pl.struct("set", "size", "ids", work="name").head(_MOST_NAMED)
    faults = [
        groups.group_by(whole, maintain_order=True)
        .agg(groups=group, size=pl.len())
        .select("groups", "size", kind=pl.lit(kind))
        .filter(pl.col("size") > 1)
        for whole, kind in (("label", "mixed"), ("work", "split"))
    ]
    return pl.concat(faults).head(_MOST_FAULTS).to_dicts(), sum(map(len, faults))
