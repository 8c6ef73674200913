"""A run in any form that `evaluate` takes, as its lists and its sets."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coversets.api.library import Library
from coversets.api.result import Result
from coversets.core.defaults import TOP, checked_top
from coversets.core.errors import InputError
from coversets.core.layout import LIBRARY, SETS
from coversets.core.ranking import Ranked, input_order, ranked_blocks
from coversets.core.scores import ListScores, Scores
from coversets.evaluation.ranking import Lists, full_lists
from coversets.inputs.labels.clusters import read_clusters
from coversets.inputs.labels.ids import read_ids
from coversets.inputs.loaded import Recordings, numbered
from coversets.inputs.results import SavedResult, read_result, read_run
from coversets.inputs.sources import load, paths_in
from coversets.library.admission import Scoring, collect
from coversets.runtime.progress import counted, step

_ROWS_AT_ONCE = 1 << 20


class RunParts(NamedTuple):
    ids: pl.Series
    lists: Iterable[Lists] | None  # None for bare cluster labels.
    sets: np.ndarray | None = None
    chosen: np.ndarray | None = None  # The likely originals.
    input_lists: Iterable[Lists] | None = None
    asked: np.ndarray | None = None  # The songs that have a list, where the input was lists.
    saved: SavedResult | None = None
    also: dict[str, Iterable[Lists]] | None = None  # Further systems' own lists.
    used_tags: bool = False
    used_words: bool = False


def full_depth(size: int) -> int:
    """The whole ranking, where that is affordable."""
    return size if size <= 5_000 else 100


def parts_of(run: Any, top: int | None, options: dict[str, Any]) -> RunParts:
    if isinstance(run, Result):
        scores = run.collection.scores
        depth = full_depth(scores.size) if top is None else checked_top(top)
        ours = as_lists(ranked_blocks(scores, run.grouping, depth))
        theirs = _own_lists(run.input_scores(), depth)
        chosen, also = run.songs["is_original"].to_numpy(), _further_lists(run, depth)
        parts = RunParts(run.collection.songs["id"], ours, run.labels, chosen, theirs, _asked(scores), also=also)
        return parts._replace(used_tags=run.outcome.run.tags, used_words=run.outcome.run.words is not None)
    if len(paths := paths_in(run)) == 1 and (paths[0] / SETS).is_file():
        with step("Reading the result"):
            saved = read_result(paths[0])
        own, chosen = saved.input_ranking(), (saved.songs["is_original"] == "1").fill_null(False).to_numpy()
        parts = RunParts(saved.songs["id"], _in_order(saved.ranking), saved.labels, chosen, saved=saved)
        facts = read_run(saved.folder)
        parts = parts._replace(used_tags=bool(facts.get("tags")), used_words=bool(facts.get("words")))
        if (own is None or facts.get("also")) and (result := _result_in_library(saved, facts)):
            depth = facts.get("top", TOP)
            parts = parts._replace(
                input_lists=_own_lists(result.input_scores(), depth), also=_further_lists(result, depth)
            )
        if own is None:
            return parts
        return parts._replace(input_lists=_in_order(own), asked=np.bincount(own["query"], minlength=len(chosen)) > 0)
    if options["kind"] is None and options["columns"] is None and (clusters := read_clusters(run)):
        return RunParts(_ids_of_clusters(*clusters, options["ids"]), None, clusters[1])
    loaded = load(run, **options)
    if isinstance(loaded, Recordings):
        raise InputError(f"{run}: holds recordings, not a result or scores: run `coversets find` on it first")
    collection = collect(loaded, Scoring(metric="cosine"))
    return RunParts(collection.songs["id"], full_lists(collection.scores), asked=_asked(collection.scores))


def _ids_of_clusters(own: pl.Series | None, labels: np.ndarray, given: Any) -> pl.Series:
    if own is not None:
        return own
    ids = (numbered(len(labels)) if given is None else read_ids(given).table)["id"]
    if len(ids) != len(labels):
        raise InputError(f"{counted(len(ids), 'id')} for {counted(len(labels), 'cluster label')}")
    return ids


def _own_lists(scores: Scores, depth: int) -> Iterable[Lists]:
    is_full = depth >= scores.size - 1
    return full_lists(scores) if is_full else as_lists(ranked_blocks(scores, input_order(scores.size), depth))


def _further_lists(result: Result, depth: int) -> dict[str, Iterable[Lists]]:
    size = len(result.songs)
    return {system.name: _own_lists(ListScores(system.lists(size, depth)), depth) for system in result.outcome.also}


def _result_in_library(saved: SavedResult, facts: dict[str, Any]) -> Result | None:
    """The library's result, if it is the one that the folder's files show. It has the lists that those lack."""
    if not (saved.folder / LIBRARY).exists():
        return None
    with Library(saved.folder) as library:
        result = library.result()
    token = result.outcome.run.token
    is_same = facts.get("run", token) == token and result.songs["id"].cast(pl.String).equals(saved.songs["id"])
    return result if is_same else None


def _asked(scores: Scores) -> np.ndarray | None:
    return None if scores.complete else scores.nearest(1).lengths > 0


def _in_order(table: pl.DataFrame) -> Iterator[Lists]:
    queries, matches = table["query"].to_numpy(), table["match"].to_numpy()
    edges = np.unique(np.r_[queries.searchsorted(queries[::_ROWS_AT_ONCE]), len(queries)])
    return ((queries[start:stop], matches[start:stop], np.arange(stop - start)) for start, stop in pairwise(edges))


def as_lists(blocks: Iterable[Ranked]) -> Iterable[Lists]:
    return ((block.query, block.match, block.rank) for block in blocks)
