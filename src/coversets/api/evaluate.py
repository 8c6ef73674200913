"""`evaluate`: a run's ranking and sets against known works."""

from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from coversets.api.run_parts import RunParts, parts_of
from coversets.core.errors import InputError, OptionError
from coversets.core.layout import LABELS, REPORT
from coversets.evaluation.faults import precision_recall, wrong_sets
from coversets.evaluation.originals import original_hits
from coversets.evaluation.ranking import Queries, ranking_measures, scored_queries
from coversets.evaluation.sets import set_measures
from coversets.evaluation.uncertainty import mean_interval, paired_p_value
from coversets.inputs.labels.ids import locate
from coversets.inputs.labels.works import in_split, labels_for, original_flags
from coversets.inputs.results import SavedResult, read_result
from coversets.inputs.tables.parquet import read_parquet
from coversets.inputs.tables.roles import Roles
from coversets.outputs.files import refuse_existing, staged, write_parquet, write_table
from coversets.report.model import Evaluation, Fault
from coversets.report.page import read_page, write_page
from coversets.runtime.progress import log

_ALIKE_DEPTHS = 0.9  # Ties and short lists make depths differ a little.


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
    against: Any = None,
    queries: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """Score a run. A measure that does not apply is None.

    Parameters
    ----------
    run
        A `Result`, a result folder, scores in any form that `find` takes, or cluster labels: a flat array, or a table
        of `id, cluster`. Scores alone have no sets, and labels no ranking.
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
    against
        Another run of the same songs. `map_difference` is by how much this one is better, and `p_value` tests that.
    queries
        A new CSV file for each query's values, as `query_measures` gives them.

    Examples
    --------
    >>> distances = [[0, 1, 2], [3, 0, 2], [2, 2, 0]]
    >>> evaluate(distances, ["a", "a", "b"], kind="distance")["map"]
    0.75
    """
    if queries is not None:
        refuse_existing(Path(queries))
    parts = parts_of(run, top, options := {"kind": kind, "ids": ids, "columns": columns})
    if report and parts.saved is None:
        raise OptionError("scores can be added to the report of a result folder only")
    table = labels_for(parts.ids, labels, partial=partial)
    works, asked = table["work"].to_numpy(), _asked(parts, table, split)
    scored = scored_queries(parts.lists or [], works, asked)
    measures = {"songs": len(works), **scored.means(), "used_tags": parts.used_tags, "used_words": parts.used_words}
    measures["map_interval"] = mean_interval(scored.values["average_precision"], scored.values["work"])
    if parts.lists is not None and (largest := int(np.bincount(works).max())) - 1 > measures["depth"]:
        log.warning(
            f"A set has {largest} songs, but the lists stop at {measures['depth']}, which lowers MAP: raise --top."
        )
    measures |= _beside_the_ranking(parts, table, asked, measures["map"])
    if against is not None:
        measures |= _difference(scored, parts, parts_of(against, top, options), table, split)
    if queries is not None:
        write_table(Path(queries), _query_table(scored, parts, table))
    if report and parts.saved is not None:
        _add_to_report(parts.saved, table, measures)
    return measures


def query_measures(
    run: Any, labels: Any, *, top: int | None = None, kind: str | None = None, ids: Any = None,
    columns: str | Roles | None = None, partial: bool = False, split: str | None = None,
) -> pl.DataFrame:  # fmt: skip
    """A row per query that has a cover: `id, work, covers, average_precision, reciprocal_rank, first_rank, top10`.

    The arguments are as for `evaluate`.
    """
    parts = parts_of(run, top, {"kind": kind, "ids": ids, "columns": columns})
    table = labels_for(parts.ids, labels, partial=partial)
    scored = scored_queries(parts.lists or [], table["work"].to_numpy(), _asked(parts, table, split))
    return _query_table(scored, parts, table)


def _query_table(scored: Queries, parts: RunParts, labels: pl.DataFrame) -> pl.DataFrame:
    songs = scored.values["song"]
    return pl.DataFrame({"id": parts.ids[songs]} | scored.values | {"work": labels["name"][songs]}).drop("song")


def _asked(parts: RunParts, labels: pl.DataFrame, split: str | None) -> np.ndarray:
    has_list = np.full(len(labels), parts.lists is not None) if parts.asked is None else parts.asked
    return has_list & in_split(labels, split)


def _difference(ours: Queries, parts: RunParts, other: RunParts, labels: pl.DataFrame, split: str | None) -> dict:
    """Over the queries that both runs have."""
    if parts.lists is None or other.lists is None:
        raise InputError("the paired test needs two rankings, and cluster labels are none")
    rows = _rows_among(parts.ids, other.ids)
    theirs = scored_queries(other.lists, labels["work"].to_numpy()[rows], _asked(other, labels[rows], split))
    depths = ours.counts["depth"], theirs.counts["depth"]
    if min(depths) < _ALIKE_DEPTHS * max(depths):
        log.warning(f"The runs are ranked to depths {depths[0]} and {depths[1]}, which favours the deeper.")
    _, here, there = np.intersect1d(ours.values["song"], rows[theirs.values["song"]], True, return_indices=True)
    if not len(here):
        return {"map_difference": None, "p_value": None}
    gains = ours.values["average_precision"][here] - theirs.values["average_precision"][there]
    return {"map_difference": float(gains.mean()), "p_value": paired_p_value(gains, ours.values["work"][here])}


def _rows_among(ids: pl.Series, others: pl.Series) -> np.ndarray:
    """Where the other run's songs are in this one. Bare rows go in order."""
    ids, others, in_order = ids.cast(pl.String), others.cast(pl.String), np.arange(len(ids))
    rows = locate(ids, others)
    if (rows < 0).any() and any(each.equals(pl.Series(in_order).cast(pl.String)) for each in (ids, others)):
        rows = np.arange(len(others))
    if not np.array_equal(np.sort(rows), in_order):
        absent = f", and only the other has {others[int(rows.argmin())]!r}" if rows.min() < 0 else ""
        raise InputError(f"two runs need the same songs: these have {len(ids):,} and {len(others):,}{absent}")
    return rows


def _beside_the_ranking(parts: RunParts, labels: pl.DataFrame, asked: np.ndarray, own_map: float | None) -> dict:
    """The measures of the sets, of the originals, and of the systems that the run was made from."""
    works, truth = labels["work"].to_numpy(), original_flags(labels)
    if parts.sets is None:
        return {"input_map": own_map, "also_map": None, "originals": None} | dict.fromkeys(set_measures(works, works))
    also = {name: ranking_measures(lists, works, asked)["map"] for name, lists in (parts.also or {}).items()}
    return {
        "input_map": parts.input_lists and ranking_measures(parts.input_lists, works, asked)["map"],
        "also_map": also or None,
        "originals": None if truth is None or parts.chosen is None else original_hits(parts.sets, parts.chosen, truth),
    } | set_measures(parts.sets, works)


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
