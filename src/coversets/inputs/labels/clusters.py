"""Another system's sets, given as a cluster label per song."""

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
_PLAINLY_CLUSTERS = {"id": ID_HEADERS, "cluster": ("cluster_id",)}  # Embeddings may have a `label` or a `work` too.
_MOST_COLUMNS = 8


def read_clusters(source: Any) -> tuple[pl.Series | None, np.ndarray] | None:
    """The ids, if there are any, and labels from 0. None unless it is a flat sequence, or a table of `id, cluster`."""
    if (table := _table(source, _COLUMNS, 2) or _table(source, _PLAINLY_CLUSTERS, _MOST_COLUMNS)) is not None:
        ids, names = table.unique_text("id"), table.text("cluster", required=False)
    elif (flat := _flat(source)) is not None:
        ids, names = None, plain_text(pl.Series(flat, strict=False))
    else:
        return None
    if names.is_empty():
        raise InputError("the cluster labels name no songs")
    return ids, integer_labels(null_if_lone(names))


def _table(source: Any, columns: Columns, most_columns: int) -> Table | None:
    required, paths = list(columns), paths_in(source)
    if is_frame(source):
        is_narrow = len(source.columns) <= most_columns
        return frame_table(as_polars(source), "the data frame", columns, required) if is_narrow else None
    if len(paths) != 1 or not (path := paths[0]).is_file():
        return None
    if is_parquet(path):
        with parquet_errors(path):
            headers = list(pl.read_parquet_schema(path))
        is_fit = len(headers) <= most_columns and len(find_columns(headers, columns)) == len(columns)
        return frame_table(read_parquet(path), str(path), columns, required) if is_fit else None
    is_text = path.suffix.lower() in (".csv", ".tsv", ".txt")
    table = text_table(path, read_text(path), columns, required, others=True) if is_text else None
    return table if table and len(columns) + len(table.other_headers) <= most_columns else None


def _flat(source: Any) -> list | None:
    if [path.suffix.lower() for path in paths_in(source)] == [".npy"] and paths_in(source)[0].is_file():
        source = read_npy(paths_in(source)[0])
    if isinstance(source, list) and source and all(isinstance(each, int | np.integer) for each in source):
        source = np.array(source)
    return source.tolist() if isinstance(source, np.ndarray) and source.ndim == 1 else None
