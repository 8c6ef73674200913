"""Tables of numbers: matrices and embeddings, with or without names on either side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.core.formula_guard import unguarded
from coversets.inputs.loaded import Loaded, named
from coversets.inputs.scores.arrays import from_array
from coversets.inputs.scores.grid_columns import (
    CORNERS,
    NOT_VALUES,
    is_text,
    refuse_pairs,
    tag_columns,
    values_of,
    with_id_first,
    without_total,
)
from coversets.inputs.scores.lists import check_rows, from_pairs
from coversets.inputs.scores.orientation import holds_similarities
from coversets.inputs.tables.numbers import is_value
from coversets.inputs.tables.table import ROW, Table, plain_header


def from_frame(frame: pl.DataFrame, kind: str | None, name: str, index: Sequence[str] = ()) -> Loaded:
    """Read a matrix or embeddings from a data frame, with a column per value or one column of vectors.

    `index` names the columns that were a pandas index.
    """
    if frame.is_empty():
        raise InputError(f"{name}: has no rows")
    cells = pl.DataFrame([column.alias(str(place)) for place, column in enumerate(frame)])
    table, headers = with_id_first(Table(cells.with_row_index(ROW, 1), name), frame.columns, index)
    nested = [place for place, kind in enumerate(table.frame.dtypes[1:]) if kind.base_type() in (pl.List, pl.Array)]
    vectors = [place for place in nested if table.frame[str(place)][:1].explode().dtype.is_numeric()]
    if len(vectors := [place for place in nested if headers[place] == "embedding"] or vectors) > 1:
        choices = ", ".join(headers[place] for place in vectors)
        raise InputError(f"{name}: has several columns of vectors: pick one of {choices} with --columns embedding=NAME")
    return _from_vector_column(table, headers, vectors[0], kind) if vectors else interpreted(table, headers, kind)


def _from_vector_column(table: Table, headers: list[str], place: int, kind: str | None) -> Loaded:
    vectors, name = table.frame[str(place)], table.name
    lengths = (vectors.list.len() if vectors.dtype == pl.List else vectors.arr.len()).fill_null(0)
    if not len(lengths) or not lengths[0]:
        raise InputError(f"{name}: has no embedding in its first row")
    uneven_rows = (lengths != lengths[0]).arg_true()
    if len(uneven_rows):
        row = uneven_rows[0]
        table.refuse(row, f"{lengths[row]} values, where the first row has {lengths[0]}")
    loaded = from_array(vectors.explode().to_numpy().reshape(len(vectors), -1), kind or "embeddings", name)
    id_place = next((other for other, header in enumerate(headers) if plain_header(header) in CORNERS), None)
    songs = loaded.songs if id_place is None else named(table.unique_text(str(id_place)))
    others = [other for other in range(len(headers)) if other != id_place]
    return replace(loaded, songs=songs.hstack(tag_columns(table, headers, others)))


def interpreted(table: Table, headers: list[str] | None, kind: str | None) -> Loaded:
    """Read a table as a matrix or as embeddings, with any ids and tags that it has.

    The table's columns are named by their places. It is a matrix if its header names its rows.
    """
    if table.frame.is_empty():
        raise InputError(f"{table.name}: has a header, but no rows")
    if headers is not None:
        table, headers = with_id_first(table, headers, ())
        if kind != "embeddings":
            refuse_pairs(table, headers)
    ids = row_ids(table) if _starts_with_ids(table.frame.drop(ROW), headers) else None
    places = list(range(ids is not None, table.frame.width - 1))
    tags = []
    if headers is not None:
        tags = tag_columns(table, headers, places)
        places = without_total(table, headers, [place for place in places if not is_text(table.frame[str(place)])])
        names = unguarded(pl.Series([headers[place] for place in places], dtype=pl.String).str.strip_chars())
        names = names.str.normalize("NFC")
        is_numbering = names.str.strip_prefix("column_").equals(pl.Series(np.arange(len(names))).cast(pl.String))
        is_scores = kind in ("distance", "similarity")
        if ids is None and len(names) == len(table.frame) and not is_numbering and kind != "embeddings":
            return from_named_matrix(values_of(table, places), names, names, kind, table.name)
        if ids is not None and kind != "embeddings" and (len(ids) == len(names) or not is_numbering):
            names_rows = 2 * ids.is_in(names.implode()).sum() > len(ids)
            if names_rows or (is_scores and not is_numbering):
                return from_named_matrix(values_of(table, places), ids, names, kind, table.name)
        places = [place for place in places if plain_header(headers[place]) not in NOT_VALUES]
    loaded = from_array(values_of(table, places), kind, table.name)
    return replace(loaded, songs=(loaded.songs if ids is None else named(ids)).hstack(tags))


def _starts_with_ids(cells: pl.DataFrame, headers: list[str] | None) -> bool:
    """Whether the first column names the rows, rather than holding values."""
    leading = cells["0"]
    if cells.width < 2:
        return False
    if headers and plain_header(headers[0]) in CORNERS:
        return True
    if leading.dtype == pl.String and are_names([(cell or "").strip() for cell in leading.head(1000)]):
        return True
    if len(cells) < 3 or cells.width == len(cells) or not are_distinct_integers(leading):
        return False
    # Whole numbers are ids beside a square, or beside fractions.
    return cells.width == len(cells) + 1 or cells["1"].head(100).cast(pl.String).str.contains(r"[.,]\d*[1-9]").any()


def are_names(cells: list[str]) -> bool:
    """Whether these cells are names rather than values. One word among many numbers is a mistake, not a name."""
    return 3 * sum(not is_value(cell) for cell in cells) >= len(cells) > 0


def are_distinct_integers(cells: pl.Series) -> bool:
    is_whole = cells.dtype.is_integer() or (cells.dtype == pl.String and cells.str.contains(r"^\s*\d+\s*$").all())
    return bool(is_whole) and not cells.has_nulls() and cells.n_unique() == len(cells)


def row_ids(table: Table) -> pl.Series:
    """The first column, as ids that must be distinct."""
    hint = "; if these are neighbour lists, name their query, match, and distance or similarity with --columns"
    named_table = replace(table, frame=table.frame.select(ROW, id="0"))
    return named_table.unique_text("id", hint if table.frame.width <= 5 else "").str.normalize("NFC")


def _checked_distinct(names: pl.Series, name: str) -> pl.Series:
    repeated = names.filter(names.is_duplicated())
    if len(repeated):
        raise InputError(f"{name}: the id {repeated[0]!r} is repeated, and each must be there once")
    return names


def from_named_matrix(
    values: np.ndarray, queries: pl.Series, matches: pl.Series, kind: str | None, name: str
) -> Loaded:
    """Read a matrix with named rows and columns: as a matrix if both name the same songs, and else as lists.

    Rows may be in another order than the columns, be only some of them, or be other songs.
    """
    ids = pl.concat([_checked_distinct(matches, name), queries.filter(~queries.is_in(matches.implode()))])
    rows = queries.replace_strict(ids, np.arange(len(ids)), return_dtype=pl.Int64).to_numpy()
    if len(ids) == len(queries) == len(matches):
        ordered = values if (np.diff(rows) > 0).all() else values[np.argsort(rows)]
        return replace(from_array(ordered, kind, name), songs=named(ids))
    if kind not in ("distance", "similarity"):
        if len(ids) > len(matches):
            raise InputError(
                f"{name}: the row {ids[len(matches)]!r} has no column: remove it, or say --kind if it is a query"
            )
        kind = "similarity" if holds_similarities(values[:, rows], None, name) else "distance"
    check_rows(values.size, name)
    columns = np.tile(np.arange(len(matches), dtype=np.int32), len(rows))
    return from_pairs(named(ids), np.repeat(rows, len(matches)), columns, values.ravel(), kind, name, best_first=False)
