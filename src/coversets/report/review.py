"""The pairs that a listener should hear first."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from coversets.core.collection import Grouping
from coversets.core.evidence import TITLE
from coversets.core.scores import Scores
from coversets.report.listing import song_entries
from coversets.report.model import Pair

_MOST_CONSIDERED = 20_000


def doubtful_pairs(grouping: Grouping, scores: Scores) -> pl.DataFrame:
    """Rows `a` and `b`, with their `probability` and whether they are `namesakes`, the most doubtful first.

    Those are namesakes that the sound leaves apart, and then the pairs nearest to even odds. With no odds, they are the
    farthest first matches within sets.
    """
    inferred = grouping.inferred or grouping
    if (links := inferred.links) is None:
        nearest = scores.nearest(1)
        pairs = pl.DataFrame({"a": nearest.queries, "b": nearest.matches, "doubt": nearest.distances})
        pairs = pairs.filter(inferred.labels[nearest.queries] == inferred.labels[nearest.matches])
        pairs = pairs.with_columns(probability=pl.lit(None, pl.Float64), namesakes=False)
    else:
        is_titled = links.evidence[TITLE] > 0 if TITLE in links.evidence else np.zeros(len(links.matches), bool)
        slots = np.flatnonzero((links.probabilities > 0.1) & (links.probabilities < 0.9) | is_titled)
        first, second, chances = (
            links.starts.searchsorted(slots, "right") - 1,
            links.matches[slots],
            links.probabilities[slots],
        )
        namesakes = is_titled[slots] & (inferred.labels[first] != inferred.labels[second])
        pairs = pl.DataFrame({"a": first, "b": second, "probability": chances.astype(float).round(3)})
        pairs = pairs.with_columns(namesakes=namesakes, doubt=namesakes - np.abs(chances - 0.5))
        pairs = pairs.filter((first < second) & (namesakes | (chances < 0.9)))
    return pairs.top_k(_MOST_CONSIDERED, by=["doubt", "a", "b"]).sort("doubt", "a", "b", descending=True).drop("doubt")


def open_pairs(pairs: pl.DataFrame, songs: pl.DataFrame, decided: Sequence[tuple[int, int]]) -> pl.DataFrame:
    """One of the doubtful pairs for each two sets, unless a decision has spoken for those two."""

    def keyed(table: pl.DataFrame) -> pl.DataFrame:
        sets = [songs["set"].gather(table[end]).fill_null(-1 - table[end].cast(pl.Int64)) for end in "ab"]
        return table.with_columns(
            low=pl.min_horizontal(sets[0], sets[1].alias("b")), high=pl.max_horizontal(sets[0], sets[1].alias("b"))
        )

    answered = keyed(pl.DataFrame(list(decided), {"a": pl.Int64, "b": pl.Int64}, orient="row"))
    pairs = keyed(pairs.cast({"a": pl.Int64, "b": pl.Int64})).join(
        answered, ["low", "high"], "anti", maintain_order="left"
    )
    return pairs.unique(["low", "high"], keep="first", maintain_order=True)


def pair_entries(pairs: pl.DataFrame, songs: pl.DataFrame) -> list[Pair]:
    first, second = (song_entries(songs[pairs[end]]) for end in "ab")
    return [
        Pair(
            songs=[a, b],
            probability=pair["probability"],
            together=pair["low"] == pair["high"],
            namesakes=pair["namesakes"],
        )
        for a, b, pair in zip(first, second, pairs.iter_rows(named=True), strict=True)
    ]
