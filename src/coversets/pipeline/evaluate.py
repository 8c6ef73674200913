"""`evaluate`: a run's ranking and sets against known works."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.errors import InputError
from coversets.evaluation.ranking import Lists, full_lists, ranking_measures
from coversets.evaluation.sets import set_measures
from coversets.inputs.labels import labels_for
from coversets.inputs.loaded import Recordings
from coversets.inputs.results import read_result
from coversets.inputs.sources import load, paths_in
from coversets.layout import SETS
from coversets.pipeline.collect import collect
from coversets.pipeline.result import Result, checked_top
from coversets.progress import log
from coversets.ranking import Ranked, input_order, ranked_blocks

_FULL_RANKING_UP_TO, _DEPTH_PAST_THAT = 5_000, 100


def evaluate(
    run: Any,
    labels: Any,
    *,
    top: int | None = None,
    kind: str | None = None,
    ids: Any = None,
    partial: bool = False,
    split: str | None = None,
) -> dict[str, Any]:
    """Score a run. A measure that does not apply is None.

    Parameters
    ----------
    run
        A `Result`, a result folder, or scores in any form that `find` takes. Scores alone have no sets.
    labels
        Each song's work: a sequence in row order, a mapping from id, or a file or table of `id, work`.
    top
        How deep to rank a `Result`. By default in full, or to 100 for more than 5,000 songs.
    kind, ids
        As for `find`, where the run is scores.
    partial
        Count songs with no label as lone, instead of refusing them.
    split
        Use only the queries that have this value in the labels' `split` column. Sets are scored whole.

    Examples
    --------
    >>> distances = [[0, 1, 2], [3, 0, 2], [2, 2, 0]]
    >>> evaluate(distances, ["a", "a", "b"], kind="distance")["map"]
    0.75
    """
    names, sets, ours, theirs = _parts(run, top, kind, ids)
    table = labels_for(names, labels, partial=partial)
    works = table["work"].to_numpy()
    queries = None if split is None else _queries_in(table, split)
    measures = ranking_measures(ours, works, queries)
    own_map = measures["map"] if sets is None else theirs and ranking_measures(theirs, works, queries)["map"]
    of_sets = set_measures(works if sets is None else sets, works)
    largest = int(np.bincount(works).max())
    if largest - 1 > measures["depth"]:
        log.warning(
            f"A set has {largest} songs, but the lists stop at {measures['depth']}, which lowers MAP: raise --top."
        )
    return {
        "songs": len(works),
        **measures,
        "input_map": own_map,
        **(dict.fromkeys(of_sets) if sets is None else of_sets),
    }


def _queries_in(labels: pl.DataFrame, split: str) -> np.ndarray:
    if "split" not in labels or split not in labels["split"]:
        raise InputError(f"the labels have no `split` column with the value {split!r}")
    return (labels["split"] == split).fill_null(False).to_numpy()


def _parts(
    run: Any, top: int | None, kind: str | None, ids: Any
) -> tuple[pl.Series, np.ndarray | None, Iterable[Lists], Iterable[Lists] | None]:
    """Ids, set labels, the run's lists, and the lists of the input that it came from."""
    if isinstance(run, Result):
        scores = run.collection.scores
        depth = (
            checked_top(top)
            if top is not None
            else scores.size
            if scores.size <= _FULL_RANKING_UP_TO
            else _DEPTH_PAST_THAT
        )
        theirs = (
            full_lists(scores)
            if depth >= scores.size - 1
            else _lists(ranked_blocks(scores, input_order(scores.size), depth))
        )
        return run.collection.songs["id"], run.labels, _lists(ranked_blocks(scores, run.grouping, depth)), theirs
    if len(paths := paths_in(run)) == 1 and (paths[0] / SETS).is_file():
        return _saved_parts(paths[0])
    loaded = load(run, kind=kind, ids=ids)
    if isinstance(loaded, Recordings):
        raise InputError(f"{run}: holds recordings, not a result or scores: run `coversets find` on it first")
    collection = collect(loaded, metric="cosine")
    return collection.songs["id"], None, full_lists(collection.scores), None


def _saved_parts(folder: Path) -> tuple[pl.Series, np.ndarray, Iterable[Lists], Iterable[Lists] | None]:
    saved = read_result(folder)
    own = saved.input_ranking()
    return saved.songs["id"], saved.labels, _in_order(saved.ranking), None if own is None else _in_order(own)


def _in_order(table: pl.DataFrame) -> list[Lists]:
    return [(table["query"].to_numpy(), table["match"].to_numpy(), np.arange(len(table)))]


def _lists(blocks: Iterable[Ranked]) -> Iterable[Lists]:
    return ((block.query, block.match, block.rank) for block in blocks)
