"""`evaluate`: a run's ranking and sets against known works."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from coversets.api.library import Library
from coversets.api.result import Result
from coversets.core.defaults import TOP, checked_top
from coversets.core.errors import InputError, OptionError
from coversets.core.layout import LABELS, LIBRARY, REPORT, SETS
from coversets.core.ranking import Ranked, input_order, ranked_blocks
from coversets.core.scores import ListScores, Scores
from coversets.evaluation.faults import precision_recall, wrong_sets
from coversets.evaluation.originals import original_hits
from coversets.evaluation.ranking import Lists, full_lists, ranking_measures
from coversets.evaluation.sets import set_measures
from coversets.inputs.labels.works import labels_for, original_flags
from coversets.inputs.loaded import Recordings
from coversets.inputs.results import SavedResult, read_result, read_run
from coversets.inputs.sources import load, paths_in
from coversets.inputs.tables.parquet import read_parquet
from coversets.inputs.tables.roles import Roles
from coversets.library.admission import Scoring, collect
from coversets.outputs.files import staged, write_parquet
from coversets.report.model import Evaluation, Fault
from coversets.report.page import read_page, write_page
from coversets.runtime.progress import log, step

_ROWS_AT_ONCE = 1 << 20


class _Parts(NamedTuple):
    ids: pl.Series
    lists: Iterable[Lists]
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


def evaluate(
    run: Any,
    labels: Any,
    *,
    top: int | None = None,
    kind: str | None = None,
    ids: Any = None,
    columns: str | Roles | None = None,
    partial: bool = False,
    split: str | None = None,
    report: bool = False,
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
    kind, ids, columns
        As for `find`, where the run is scores.
    partial
        Count songs with no label as lone, instead of refusing them.
    split
        Use only the queries that have this value in the labels' `split` column. Sets are scored whole.
    report
        Add the scores, the wrong sets and a precision-recall curve to a result folder's report.

    Examples
    --------
    >>> distances = [[0, 1, 2], [3, 0, 2], [2, 2, 0]]
    >>> evaluate(distances, ["a", "a", "b"], kind="distance")["map"]
    0.75
    """
    parts = _parts(run, top, {"kind": kind, "ids": ids, "columns": columns})
    if report and parts.saved is None:
        raise OptionError("scores can be added to the report of a result folder only")
    table = labels_for(parts.ids, labels, partial=partial)
    works, truth = table["work"].to_numpy(), original_flags(table)
    queries = None if split is None else _queries_in(table, split)
    queries = queries if parts.asked is None else parts.asked if queries is None else queries & parts.asked
    measures = {"songs": len(works), **ranking_measures(parts.lists, works, queries)}
    measures |= {"used_tags": parts.used_tags, "used_words": parts.used_words}
    if (largest := int(np.bincount(works).max())) - 1 > measures["depth"]:
        log.warning(
            f"A set has {largest} songs, but the lists stop at {measures['depth']}, which lowers MAP: raise --top."
        )
    if parts.sets is None:
        return (
            measures
            | {"input_map": measures["map"], "also_map": None, "originals": None}
            | dict.fromkeys(set_measures(works, works))
        )
    measures["input_map"] = parts.input_lists and ranking_measures(parts.input_lists, works, queries)["map"]
    also = {name: ranking_measures(lists, works, queries)["map"] for name, lists in (parts.also or {}).items()}
    measures["also_map"] = also or None
    measures["originals"] = (
        None if truth is None or parts.chosen is None else original_hits(parts.sets, parts.chosen, truth)
    )
    measures |= set_measures(parts.sets, works)
    if report and parts.saved is not None:
        _add_to_report(parts.saved, table, measures)
    return measures


def _add_to_report(saved: SavedResult, labels: pl.DataFrame, measures: dict[str, Any]) -> None:
    """The labels stay in the folder, so that later reports are scored too."""
    content = with_scores(read_page(saved.folder / REPORT), _evaluation(saved, labels, measures, 0))
    with staged(saved.folder) as stage:
        write_parquet(stage / LABELS, pl.DataFrame({"id": saved.songs["id"], "work": labels["name"]}))
        write_page(stage / REPORT, content)


def with_scores(content: dict[str, Any], evaluation: Evaluation | None) -> dict[str, Any]:
    return content | {"evaluation": evaluation, "overview": content["overview"] | {"has_scores": bool(evaluation)}}


def evaluation_by(labels: Path, folder: Path) -> Evaluation | None:
    """A result folder's scores by the labels that were kept, if they name any of its songs."""
    saved, works = read_result(folder), read_parquet(labels)
    if (works := works.join(saved.songs, "id", "semi")).is_empty():
        return None
    table = labels_for(saved.songs["id"], works, partial=True)
    return _evaluation(saved, table, evaluate(folder, works, partial=True), len(table) - len(works))


def _evaluation(saved: SavedResult, labels: pl.DataFrame, measures: dict[str, Any], unlabelled: int) -> Evaluation:
    faults, count = wrong_sets(saved.songs, saved.labels, labels)
    curve = precision_recall(saved.ranking, labels["work"].to_numpy())
    return Evaluation(
        measures=measures, curve=curve, faults=cast(list[Fault], faults), fault_count=count, unlabelled=unlabelled
    )


def _queries_in(labels: pl.DataFrame, split: str) -> np.ndarray:
    if "split" not in labels or split not in labels["split"]:
        raise InputError(f"the labels have no `split` column with the value {split!r}")
    return (labels["split"] == split).fill_null(False).to_numpy()


def _parts(run: Any, top: int | None, options: dict[str, Any]) -> _Parts:
    if isinstance(run, Result):
        scores = run.collection.scores
        depth = full_depth(scores.size) if top is None else checked_top(top)
        ours = as_lists(ranked_blocks(scores, run.grouping, depth))
        theirs = _own_lists(run.input_scores(), depth)
        chosen, also = run.songs["is_original"].to_numpy(), _further_lists(run, depth)
        parts = _Parts(run.collection.songs["id"], ours, run.labels, chosen, theirs, _asked(scores), also=also)
        return parts._replace(used_tags=run.outcome.run.tags, used_words=run.outcome.run.words is not None)
    if len(paths := paths_in(run)) == 1 and (paths[0] / SETS).is_file():
        with step("Reading the result"):
            saved = read_result(paths[0])
        own, chosen = saved.input_ranking(), (saved.songs["is_original"] == "1").fill_null(False).to_numpy()
        parts = _Parts(saved.songs["id"], _in_order(saved.ranking), saved.labels, chosen, saved=saved)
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
    loaded = load(run, **options)
    if isinstance(loaded, Recordings):
        raise InputError(f"{run}: holds recordings, not a result or scores: run `coversets find` on it first")
    collection = collect(loaded, Scoring(metric="cosine"))
    return _Parts(collection.songs["id"], full_lists(collection.scores), asked=_asked(collection.scores))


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
