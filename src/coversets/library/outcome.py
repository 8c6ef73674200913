"""All that a run has found, and the table of songs that follows from its sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from coversets.core.collection import Collection, Grouping, Known
from coversets.core.graph import components
from coversets.core.scores import Scores
from coversets.library.decisions import Decision, ends_of
from coversets.library.settings import Run
from coversets.library.vector_model import VectorModel
from coversets.linking.combination import System
from coversets.matching.relations import Held
from coversets.originals.choice import BASES, likely_originals
from coversets.originals.copies import is_cut_short, representatives
from coversets.tags.credits import single_works


@dataclass(frozen=True)
class Outcome:
    """`songs` is the table of `sets.csv`. `inferred` has pairs of rows, `a` and `b`, that a `reason` settles."""

    run: Run
    collection: Collection
    grouping: Grouping
    songs: pl.DataFrame
    keys: np.ndarray
    rows_by_key: np.ndarray
    decided: list[Decision]  # By row.
    inferred: pl.DataFrame
    sources: pl.DataFrame | None = None  # For recordings and embeddings: each song's `digest`, and maybe more.
    vectors: np.ndarray | None = None  # Embeddings as they were given.
    also: Sequence[System] = ()
    vector_model: VectorModel | None = None
    notes: pl.DataFrame | None = None  # As in `Clues`.
    held: Sequence[Held] = ()


def inferred_pairs(**by_reason: np.ndarray) -> pl.DataFrame:
    """The table of inferred pairs, from arrays of (pairs, 2). The reasons are `work`, `isrc` and `copy`."""
    pairs = np.concatenate([np.zeros((0, 2), np.int64), *by_reason.values()])
    reasons = np.repeat(np.arange(len(by_reason)), [len(each) for each in by_reason.values()]).astype(np.uint32)
    return pl.DataFrame(
        {"a": pairs[:, 0], "b": pairs[:, 1], "reason": pl.Series(list(by_reason), dtype=pl.String)[reasons]}
    )


def pairs_for(inferred: pl.DataFrame, *reasons: str) -> np.ndarray:
    return inferred.filter(pl.col("reason").is_in(reasons)).select("a", "b").to_numpy().reshape(-1, 2)


def with_holdings(songs: pl.DataFrame, held: Sequence[Held]) -> pl.DataFrame:
    """The songs with the column `holds`, which names those that each medley or concert has, in order."""
    names = songs["id"].cast(pl.String).gather([each.song for each in held])
    table = pl.DataFrame({"row": pl.Series([each.holder for each in held], dtype=pl.Int64), "holds": names})
    table = table.group_by("row").agg(pl.col("holds").str.join("; "))
    return songs.with_columns(holds=pl.Series(dtype=pl.String).clear(len(songs)).scatter(table["row"], table["holds"]))


def known_of(decided: list[Decision]) -> Known:
    ends, is_same = ends_of(decided), np.array([decision.same for decision in decided], bool)
    return Known(np.unique(ends[is_same], axis=0), np.unique(ends[~is_same], axis=0))


def constraints(decided: list[Decision], inferred: pl.DataFrame, size: int, method: str) -> Known:
    """The pairs that a method must obey. The user's come first, and the papers' methods get no others."""
    known = known_of(decided)
    for reason in ("copy", "isrc", "work") if method == "auto" else ():
        if len(pairs := pairs_for(inferred, reason)):
            known = known.with_same(pairs, size)
    return known


def original_turns(marked: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray | None:
    """For each song, the turn in which the user marked it as an original, or 0. `rows` are those of the marked keys."""
    if not (rows >= 0).any():
        return None
    turns = np.zeros(size, np.int64)
    np.maximum.at(turns, rows[rows >= 0], marked[rows >= 0, 1])
    return turns


def songs_table(
    run: Run, songs: pl.DataFrame, scores: Scores, grouping: Grouping, inferred: pl.DataFrame, turns: np.ndarray | None
) -> pl.DataFrame:
    """The columns of `sets.csv` that the sets decide, from `set` on. A set's number is its label plus 1."""
    labels, size, copy_of = grouping.labels, len(songs), None
    if len(copies := pairs_for(inferred, "copy", "isrc")):
        rows, copy_of = np.unique(copies), np.arange(size)
        recordings = components(len(rows), *rows.searchsorted(copies).T)
        copy_of[rows] = rows[
            representatives(recordings, labels[rows], songs[rows], None if turns is None else turns[rows])
        ]
        if "seconds" in songs:  # A user's original may be an edit, which does not have the whole sound of the others.
            seconds = songs["seconds"].cast(pl.Float64, strict=False).to_numpy()
            copy_of = np.where(is_cut_short(seconds[copy_of], seconds), np.arange(size), copy_of)
    originals = likely_originals(labels, scores, songs, run.original_rule, copy_of, turns)
    is_set = np.bincount(labels) > 1
    confidence = np.full(size, np.nan, np.float32) if grouping.confidence is None else grouping.confidence
    columns = [
        pl.Series("set", (labels + 1) * is_set[labels], pl.Int64).replace(0, None),
        pl.Series("confidence", confidence, nan_to_null=True),
        pl.Series("is_original", originals.is_original),
        pl.Series("original_basis", [basis or None for basis in BASES]).gather(originals.basis),
    ]
    is_copy = np.zeros(size, bool) if copy_of is None else copy_of != np.arange(size)
    kinds = is_set * np.where(np.bincount(labels, ~is_copy) > 1, 1, 2)
    duplicate_of = (
        songs["id"].clear(size) if copy_of is None else songs["id"].gather(copy_of).set(pl.Series(~is_copy), None)
    )
    columns += [
        duplicate_of.alias("duplicate_of"),
        pl.Series("set_kind", [None, "covers", "copies"]).gather(kinds[labels]),
        pl.Series("original_probability", originals.probability, nan_to_null=True),
        originals.reason.alias("original_reason"),
        _flags(songs, labels),
    ]
    return pl.DataFrame(columns)


def _flags(songs: pl.DataFrame, labels: np.ndarray) -> pl.Series:
    """What a user should look into about each song's set."""
    if "work_id" not in songs:
        return pl.repeat(None, len(songs), dtype=pl.String, eager=True).alias("set_flag")
    is_mixed = pl.col("work").drop_nulls().n_unique().over("label") > 1
    works = pl.DataFrame({"work": single_works(songs), "label": labels})
    return works.select(set_flag=pl.when(is_mixed).then(pl.lit("different work ids"))).to_series()


def numbered(labels: np.ndarray, ids: pl.Series) -> np.ndarray:
    """The labels again from 0, larger sets first and then by first id."""
    sizes = np.bincount(labels)
    first = np.full(len(sizes), len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)) if ids.is_sorted() else ids.rank("ordinal").to_numpy() - 1)
    order = np.argsort(first - sizes * (len(labels) + 1))[: np.count_nonzero(sizes)]
    renumbered = np.empty(len(sizes), np.int32)
    renumbered[order] = np.arange(len(order))
    return renumbered[labels]


def labels_of(songs: pl.DataFrame) -> np.ndarray:
    """A label per row of a table with `id` and `set`."""
    sets = songs["set"].fill_null(0).to_numpy()
    return numbered(np.where(sets > 0, sets, sets.max() + 1 + np.arange(len(sets))), songs["id"])
