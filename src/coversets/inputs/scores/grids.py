"""Tables of numbers: matrices and embeddings, with or without names on either side."""

from dataclasses import replace

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.core.formula_guard import unguarded
from coversets.inputs.labels.ids import ID_HEADERS
from coversets.inputs.loaded import TAGS, Loaded, named
from coversets.inputs.scores.arrays import from_array
from coversets.inputs.scores.lists import from_pairs
from coversets.inputs.scores.orientation import holds_similarities
from coversets.inputs.tables.numbers import NumberError, is_value, parse_numbers
from coversets.inputs.tables.table import ROW, Table, plain_header

CORNERS = {
    plain_header(name)
    for name in ("", "id", "index", "query", "name", "track", "song", "Unnamed: 0", "__index_level_0__", *ID_HEADERS)
}
_ID_NAMES = {plain_header(name) for name in ("id", *ID_HEADERS)}
NOT_VALUES = {
    plain_header(name): name for name in (*TAGS, "work", "label", "clique", "clique_id", "set_id", "original", "split")
}


def from_frame(frame: pl.DataFrame, kind: str | None, name: str) -> Loaded:
    """Read a matrix or embeddings from a data frame, with a column per value or one column of vectors."""
    nested = [column for column in frame if column.dtype.base_type() in (pl.List, pl.Array)]
    if len(nested) == 1:
        return _from_vector_column(frame, nested[0], kind, name)
    cells = frame.rename({header: str(place) for place, header in enumerate(frame.columns)}) if frame.width else frame
    if frame.is_empty():
        raise InputError(f"{name}: has no rows")
    return interpreted(Table(cells.with_row_index(ROW, 1), name), frame.columns, kind)


def _from_vector_column(frame: pl.DataFrame, vectors: pl.Series, kind: str | None, name: str) -> Loaded:
    table = Table(frame.with_row_index(ROW, 1), name)
    lengths = (vectors.list.len() if vectors.dtype == pl.List else vectors.arr.len()).fill_null(0)
    if not len(lengths) or not lengths[0]:
        raise InputError(f"{name}: has no embedding in its first row")
    uneven_rows = (lengths != lengths[0]).arg_true()
    if len(uneven_rows):
        row = uneven_rows[0]
        table.refuse(row, f"{lengths[row]} values, where the first row has {lengths[0]}")
    loaded = from_array(vectors.explode().to_numpy().reshape(len(vectors), -1), kind or "embeddings", name)
    header = next((header for header in frame.columns if plain_header(header) in CORNERS), None)
    return loaded if header is None else replace(loaded, songs=named(table.unique_text(header)))


def interpreted(table: Table, headers: list[str] | None, kind: str | None) -> Loaded:
    """Read a table as a matrix or as embeddings, with any ids and tags that it has.

    The table's columns are named by their places. It is a matrix if its header names its rows.
    """
    if table.frame.is_empty():
        raise InputError(f"{table.name}: has a header, but no rows")
    if headers is not None:
        table, headers = _with_id_first(table, headers)
    ids = row_ids(table) if _starts_with_ids(table.frame.drop(ROW), headers) else None
    places = list(range(ids is not None, table.frame.width - 1))
    tags = []
    if headers is not None:
        names = unguarded(pl.Series(headers[places[0] :], dtype=pl.String).str.strip_chars()).str.normalize("NFC")
        is_numbering = names.str.strip_prefix("column_").equals(pl.Series(np.arange(len(names))).cast(pl.String))
        is_scores = kind in ("distance", "similarity")
        if ids is None and len(names) == len(table.frame) and not is_numbering and kind != "embeddings":
            return from_named_matrix(values_of(table, places), names, names, kind, table.name)
        if ids is not None and kind != "embeddings" and (len(ids) == len(names) or not is_numbering):
            names_rows = 2 * ids.is_in(names.implode()).sum() > len(ids)
            if names_rows or (is_scores and not is_numbering):
                return from_named_matrix(values_of(table, places), ids, names, kind, table.name)
        extras = {place: tag for place in places if (tag := NOT_VALUES.get(plain_header(headers[place])))}
        tags = [table.text(str(place), required=False).alias(tag) for place, tag in extras.items() if tag in TAGS]
        places = [place for place in places if place not in extras]
    loaded = from_array(values_of(table, places), kind, table.name)
    return replace(loaded, songs=(loaded.songs if ids is None else named(ids)).with_columns(tags))


def _with_id_first(table: Table, headers: list[str]) -> tuple[Table, list[str]]:
    """The table and its headers, with the column of ids moved to the front if it stands elsewhere."""
    plain = list(map(plain_header, headers))
    if plain[0] in CORNERS or not (found := [place for place, name in enumerate(plain) if name in _ID_NAMES]):
        return table, headers
    order = [found[0], *(place for place in range(len(headers)) if place != found[0])]
    frame = table.frame.select(ROW, *(pl.col(str(old)).alias(str(new)) for new, old in enumerate(order)))
    return replace(table, frame=frame), [headers[place] for place in order]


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
    hint = "; if these are neighbour lists, name their columns query, match, and distance or similarity"
    named_table = replace(table, frame=table.frame.select(ROW, id="0"))
    return named_table.unique_text("id", hint if table.frame.width <= 5 else "").str.normalize("NFC")


def values_of(table: Table, places: list[int]) -> np.ndarray:
    """The columns at these places as an array of numbers. A cell that is not one is refused."""
    if not places:
        raise InputError(f"{table.name}: has no columns of numbers")
    columns = table.frame.select(map(str, places)).get_columns()
    unread = [index for index, column in enumerate(columns) if not column.dtype.is_numeric()]
    if unread:  # Together, so that one rule for commas holds for them all.
        rows = len(table.frame)
        try:
            numbers = parse_numbers(pl.concat([_as_text(columns[index], table) for index in unread], rechunk=False))
        except NumberError as error:
            table.refuse(error.index % rows, f"column {places[unread[error.index // rows]] + 1}: {error}")
        for part, index in enumerate(unread):
            columns[index] = numbers.slice(part * rows, rows).alias(columns[index].name)
    return pl.DataFrame(columns).to_numpy()


def _as_text(column: pl.Series, table: Table) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise InputError(f"{table.name}: column {int(column.name) + 1} holds {column.dtype}, not numbers")
    return (column.cast(pl.UInt8) if column.dtype == pl.Boolean else column).cast(pl.String)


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
    columns = np.tile(np.arange(len(matches), dtype=np.int32), len(rows))
    return from_pairs(named(ids), np.repeat(rows, len(matches)), columns, values.ravel(), kind, name, best_first=False)
