"""Neighbour lists: tables of `query, match, distance` or `similarity`, and sparse matrices."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.core.errors import InputError, OptionError
from coversets.core.graph import Graph
from coversets.inputs.loaded import Lists, numbered
from coversets.inputs.scores.list_ids import Refuse, coded_ends, streamed_column
from coversets.inputs.scores.list_orientation import lists_hold_similarities
from coversets.inputs.tables.numbers import NumberError, parse_numbers
from coversets.inputs.tables.table import Table

MAX_SONGS = 200_000_000
MAX_ROWS = 2_000_000_000  # The link model numbers both sides of every pair in 32 bits.
VALUE_COLUMNS = {"distance": ("dist", "dissimilarity"), "similarity": ("sim",), "score": ("value", "weight")}
COLUMNS = {
    "query": ("query_id", "qid", "source"),
    "match": ("match_id", "neighbour", "neighbor", "neighbour_id", "neighbor_id", "candidate", "target", "doc"),
    **VALUE_COLUMNS,
}


def check_rows(rows: int, name: str | Path) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name}: {rows:,} rows, and the limit is {MAX_ROWS:,}: keep fewer neighbours per song")


def from_table(table: Table, kind: str | None) -> Lists:
    return from_frame(table.frame.lazy(), kind, table.name, table.refuse, guarded=table.unit == "line")


def from_frame(
    frame: pl.LazyFrame, kind: str | None, name: str | Path, refuse: Refuse, *, guarded: bool = False
) -> Lists:
    """Read neighbour lists from a frame that has our column names.

    It is read a column at a time, so that only compact arrays are held.
    """
    columns = frame.collect_schema().names()
    column = next((column for column in (kind, *VALUE_COLUMNS) if column in VALUE_COLUMNS and column in columns), None)
    if column is None:
        raise InputError(f"{name}: neighbour lists need a distance or a similarity column: name it with --columns")
    check_rows(frame.select(pl.len()).collect().item(), name)
    try:
        values = parse_numbers(streamed_column(frame, pl.col(column))).to_numpy()
    except NumberError as error:
        refuse(error.index, f"the {column} {error}")
    if not len(values):
        raise InputError(f"{name}: has no rows")
    if np.isnan(values[0]) and np.isnan(values).all() and len(values) > 1:
        raise InputError(f"{name}: its {column} column is empty")
    ids, queries, matches = coded_ends(frame, ~np.isnan(values), refuse, guarded)
    stated = None if column == "score" else column
    lists = from_pairs(pl.DataFrame({"id": ids}), queries, matches, values, kind, str(name), stated)
    return replace(lists, id_source="given")


def from_pairs(
    songs: pl.DataFrame, queries: np.ndarray, matches: np.ndarray, values: np.ndarray, kind: str | None, name: str,
    stated: str | None = None, *, best_first: bool = True,
) -> Lists:  # fmt: skip
    """Make neighbour lists of scored pairs of rows, and settle whether the scores are distances or similarities.

    `stated` is what the format says that the values are. `best_first` is whether lists may be in rank order.
    """
    if kind not in (None, "neighbours", "distance", "similarity"):
        raise OptionError(f"{name}: holds neighbour lists, not {kind}")
    if len(songs) > MAX_SONGS:
        raise InputError(f"{name}: {len(songs):,} songs, and the limit is {MAX_SONGS:,}")
    values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
    claimed = kind if kind in ("distance", "similarity") else stated
    similarity = lists_hold_similarities(queries, matches, values, claimed, name, best_first=best_first)
    graph = Graph.from_pairs(len(songs), queries, matches, -values if similarity else values)
    if len(graph.distances) and graph.distances.min() == -np.inf:
        at = int(graph.distances.argmin())
        pair = songs["id"].gather([graph.queries[at], graph.matches[at]]).to_list()
        raise InputError(f"{name}: {pair[0]!r} and {pair[1]!r}: a pair cannot be infinitely close")
    return Lists(songs=songs, graph=graph, similarity=similarity)


def from_sparse(matrix: Any, kind: str | None, name: str) -> Lists:
    """Read neighbour lists from a sparse matrix. Stored entries are the known pairs, zeros included."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not 0 < matrix.shape[0] <= MAX_SONGS:
        raise InputError(f"{name}: a sparse matrix must be square, with 1 to {MAX_SONGS:,} rows, not {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name}: holds {matrix.dtype}, not real numbers")
    check_rows(len(matrix.data) if matrix.format == "coo" else matrix.nnz, name)
    entries = matrix.tocoo()
    return from_pairs(numbered(matrix.shape[0]), entries.row, entries.col, entries.data, kind, name, best_first=False)
