"""All that a run has found, and the table of songs that follows from its sets."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from coversets.core.collection import Collection, Grouping, Known
from coversets.core.graph import components
from coversets.core.scores import Scores
from coversets.library.decisions import Decision, ends_of
from coversets.library.settings import Run
from coversets.originals.choice import BASES, likely_originals
from coversets.originals.copies import representatives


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


def inferred_pairs(**by_reason: np.ndarray) -> pl.DataFrame:
    """The table of inferred pairs, from arrays of (pairs, 2). The reasons are `presumed`, `copy` and `medley`."""
    rows = [(a, b, reason) for reason, pairs in by_reason.items() for a, b in pairs.tolist()]
    return pl.DataFrame(rows, {"a": pl.Int64, "b": pl.Int64, "reason": pl.String}, orient="row")


def pairs_for(inferred: pl.DataFrame, reason: str) -> np.ndarray:
    return inferred.filter(reason=reason).select("a", "b").to_numpy().reshape(-1, 2)


def known_of(decided: list[Decision]) -> Known:
    ends, is_same = ends_of(decided), np.array([decision.same for decision in decided], bool)
    return Known(np.unique(ends[is_same], axis=0), np.unique(ends[~is_same], axis=0))


def constraints(decided: list[Decision], inferred: pl.DataFrame, size: int, method: str) -> Known:
    """The pairs that a method must obey. The user's come first, and the papers' methods get none from the sound."""
    known = known_of(decided)
    for reason in ("presumed", "copy", "medley") if method == "auto" else ("presumed",):
        if len(pairs := pairs_for(inferred, reason)):
            known = known.with_different(pairs, size) if reason == "medley" else known.with_same(pairs, size)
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
    if run.reading is not None:
        copy_of = representatives(components(size, *pairs_for(inferred, "copy").T), labels, songs, turns)
    originals = likely_originals(labels, scores, songs, run.original_rule, copy_of, turns)
    is_set = np.bincount(labels) > 1
    confidence = np.full(size, np.nan, np.float32) if grouping.confidence is None else grouping.confidence
    columns = [
        pl.Series("set", (labels + 1) * is_set[labels], pl.Int64).replace(0, None),
        pl.Series("confidence", confidence, nan_to_null=True),
        pl.Series("is_original", originals.is_original),
        pl.Series("original_basis", [basis or None for basis in BASES]).gather(originals.basis),
    ]
    if copy_of is not None:
        is_copy = copy_of != np.arange(size)
        kinds = is_set * np.where(np.bincount(labels, ~is_copy) > 1, 1, 2)
        columns.append(songs["id"].gather(copy_of).alias("duplicate_of").set(pl.Series(~is_copy), None))
        columns.append(pl.Series("set_kind", [None, "covers", "copies"]).gather(kinds[labels]))
    return pl.DataFrame(columns)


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
