"""Measures of a ranking. Queries with no cover are left out of all of them.

Matches with equal keys are tied, and each measure is its mean over every order of the ties. A cover that a list
does not reach counts as not found.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from coversets.core.scores import Scores
from coversets.runtime.compiled import kernel

Lists = tuple[np.ndarray, np.ndarray, np.ndarray]  # Query, match and key, sorted by query and then key.
_MEANS = {"average_precision": "map", "reciprocal_rank": "mrr", "first_rank": "mean_first_rank", "top10": "top10"}


class Queries(NamedTuple):
    """Each scored query's `song`, `work` and measures, with the counts behind them."""

    values: dict[str, np.ndarray]
    counts: dict[str, int]

    def means(self) -> dict:
        """MAP, MRR, mean first rank and covers in the top 10, and the counts."""
        is_empty = not len(self.values["song"])
        means = {mean: None if is_empty else float(self.values[name].mean()) for name, mean in _MEANS.items()}
        return means | self.counts


def ranking_measures(blocks: Iterable[Lists], works: np.ndarray, queries: np.ndarray | None = None) -> dict:
    return scored_queries(blocks, works, queries).means()


def scored_queries(blocks: Iterable[Lists], works: np.ndarray, queries: np.ndarray | None = None) -> Queries:
    """`queries` masks the songs that were asked about. By default all were."""
    covers = np.bincount(works)[works] - 1
    precision, reciprocal, top_ten = np.zeros((3, len(works)))
    first_rank = np.full(len(works), np.nan)
    lengths = np.zeros(len(works), np.int64)
    for query, match, key in blocks:
        if len(query):
            changes = np.flatnonzero(np.r_[True, query[1:] != query[:-1]])
            asked, starts = query[changes], np.r_[changes, len(query)]
            found = _per_query(starts, works[query] == works[match], key.astype(np.float64))
            precision[asked], reciprocal[asked], first_rank[asked], top_ten[asked] = found
            lengths[asked] = np.diff(starts)
    asked = np.ones(len(works), bool) if queries is None else queries
    scored = asked & (covers > 0)
    missed = scored & np.isnan(first_rank)
    # Past the end of its list, a query's first cover is as likely to be anywhere.
    first_rank[missed] = (lengths + (len(works) - lengths) / (covers + 1))[missed]
    values = dict(zip(_MEANS, (precision / np.maximum(covers, 1), reciprocal, first_rank, top_ten), strict=True))
    values = {"song": np.arange(len(works)), "work": works, "covers": covers} | values
    counts = {
        "queries": int(scored.sum()),
        "queries_without_cover": int(asked.sum() - scored.sum()),
        "queries_with_no_cover_listed": int(missed.sum()),
        "depth": int(lengths.max(initial=0)),
    }
    return Queries({name: column[scored] for name, column in values.items()}, counts)


def full_lists(scores: Scores) -> Iterable[Lists]:
    """Every known score of every song, a block at a time."""
    if not scores.complete:
        graph = scores.nearest(scores.size)
        yield graph.queries, graph.matches, graph.distances
        return
    for songs in scores.blocks():
        rows = scores.rows(songs)
        order = np.argsort(rows, axis=1)
        rows = np.take_along_axis(rows, order, axis=1)
        known = rows < np.inf
        yield np.repeat(np.asarray(songs), known.sum(axis=1)), order[known], rows[known]


@kernel
def _per_query(starts: np.ndarray, relevant: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each query's sum of precisions at its covers, reciprocal rank, first rank and covers in the top 10."""
    measures = np.zeros((4, len(starts) - 1))
    for query in range(len(starts) - 1):
        measures[2, query] = np.nan
        at, covers_ahead = starts[query], 0
        while at < starts[query + 1]:
            tied = covers = 0
            while at + tied < starts[query + 1] and keys[at + tied] == keys[at]:
                covers += relevant[at + tied]
                tied += 1
            ahead, none_yet = at - starts[query], 1.0
            if not covers:
                at += tied
                continue
            for place in range(tied):
                earlier = place * (covers - 1) / max(1, tied - 1)
                measures[0, query] += covers / tied * (covers_ahead + earlier + 1) / (ahead + place + 1)
                if covers_ahead == 0 and place <= tied - covers:
                    here = none_yet * covers / (tied - place)
                    measures[1, query] += here / (ahead + place + 1)
                    none_yet -= here
            if covers_ahead == 0:
                measures[2, query] = ahead + (tied + 1) / (covers + 1)
            measures[3, query] += covers * min(tied, max(0, 10 - ahead)) / tied
            at, covers_ahead = at + tied, covers_ahead + covers
    return measures
