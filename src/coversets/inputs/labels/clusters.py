"""Another system's sets, given as a cluster label per song."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.inputs.labels.ids import ID_HEADERS
from coversets.inputs.labels.works import integer_labels, null_if_lone
from coversets.inputs.scores.arrays import read_npy
from coversets.inputs.sources import paths_in
from coversets.inputs.tables.parquet import is_parquet, parquet_errors, read_parquet
from coversets.inputs.tables.table import (
    Columns,
    Table,
    as_polars,
    find_columns,
    frame_table,
    is_frame,
    plain_text,
    text_table,
)
from coversets.inputs.tables.text import read_text

_COLUMNS = {"id": ID_HEADERS, "cluster": ("cluster_id", "set", "set_id", "label", "work", "clique")}
_MOST_OTHERS = 6
# With how many other columns each may have. Embeddings may have a `label` or a `work` too.
_FORMS: list[tuple[Columns, int]] = [(_COLUMNS, 0), ({"id": ID_HEADERS, "cluster": ("cluster_id",)}, _MOST_OTHERS)]


def read_clusters(source: Any) -> tuple[pl.Series | None, np.ndarray] | None:
    """The ids, if there are any, and labels from 0. None unless it is a flat sequence, or a table of `id, cluster`."""
    if (table := _table(source)) is not None:
        ids, names = table.unique_text("id"), table.text("cluster", required=False)
    elif (flat := _flat(source)) is not None:
        ids, names = None, plain_text(pl.Series(flat, strict=False))
    else:
        return None
    if names.is_empty():
        raise InputError("the cluster labels name no songs")
    return ids, integer_labels(null_if_lone(names))


def _table(source: Any) -> Table | None:
    if (read := _reader(source)) is None:
        return None
    tables = ((read(columns, list(columns), others=True), most) for columns, most in _FORMS)
    return next((table for table, most in tables if table and len(table.other_headers) <= most), None)


def _reader(source: Any) -> Callable[..., Table | None] | None:
    """Frames and Parquet files that are plainly something else are not read."""
    if is_frame(source):
        return partial(frame_table, as_polars(source), "the data frame") if _may_fit(source.columns) else None
    if len(paths := paths_in(source)) != 1 or not (path := paths[0]).is_file():
        return None
    if is_parquet(path):
        with parquet_errors(path):
            headers = list(pl.read_parquet_schema(path))
        return partial(frame_table, read_parquet(path), str(path)) if _may_fit(headers) else None
    return partial(text_table, path, read_text(path)) if path.suffix.lower() in (".csv", ".tsv", ".txt") else None


def _may_fit(headers: Sequence[object]) -> bool:
    return len(headers) <= len(_COLUMNS) + _MOST_OTHERS and "cluster" in find_columns(headers, _COLUMNS)


def _flat(source: Any) -> list | None:
    if [path.suffix.lower() for path in paths_in(source)] == [".npy"] and paths_in(source)[0].is_file():
        source = read_npy(paths_in(source)[0])
    if isinstance(source, list) and source and all(isinstance(each, int | np.integer) for each in source):
        source = np.array(source)
    return source.tolist() if isinstance(source, np.ndarray) and source.ndim == 1 else None
