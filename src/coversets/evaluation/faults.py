"""Where a run goes wrong: its precision against recall, and its wrong sets."""

import numpy as np
import polars as pl

_CURVE_POINTS, _MOST_FAULTS, _MOST_NAMED = 200, 300, 12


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


def wrong_sets(songs: pl.DataFrame, labels: np.ndarray, works: np.ndarray) -> tuple[list[tuple[str, str]], int]:
    """The first faults, each with its songs in groups, and how many faults there are."""
    table = songs.select("id", "set").with_columns(label=labels, work=works)
    faults = []
    for whole, part, text in (
        ("label", "work", "Set {} mixes {} works"),
        ("work", "label", "{}A work is split {} ways"),
    ):
        parts = table.group_by(whole, part, maintain_order=True).agg(
            pl.col("set").first(), pl.col("id").head(_MOST_NAMED).str.join(", ")
        )
        wrong = parts.group_by(whole, maintain_order=True).agg(
            pl.col("set").first(), pl.len(), pl.col("id").head(_MOST_NAMED).str.join("  |  ")
        )
        name = pl.col("set") if whole == "label" else pl.lit("")
        faults.append(wrong.filter(pl.col("len") > 1).select(fault=pl.format(text, name, "len"), songs="id"))
    return pl.concat(faults).head(_MOST_FAULTS).rows(), sum(map(len, faults))
