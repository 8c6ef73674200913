"""Tables of numbers: matrices and embeddings, in text or in a data frame, with or without names on either side."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from coversets.cells import unguarded
from coversets.errors import InputError
from coversets.inputs.arrays import from_array
from coversets.inputs.ids import ID_HEADERS
from coversets.inputs.lists import from_pairs
from coversets.inputs.loaded import TAGS, Loaded, named
from coversets.inputs.numbers import GAPS, NumberError, parse_numbers
from coversets.inputs.orientation import holds_similarities
from coversets.inputs.tables import ROW, Table, plain_header, read_cells
from coversets.inputs.text import cells_of, delimiter_of, first_lines

MAX_COLUMNS = 50_000
_NUMBER = re.compile(r"[+\-\u2212]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE)
_CORNERS = {
    plain_header(name)
    for name in ("", "id", "index", "query", "name", "track", "song", "Unnamed: 0", "__index_level_0__", *ID_HEADERS)
}
_NOT_VALUES = {
    plain_header(name): name for name in (*TAGS, "work", "label", "clique", "clique_id", "set_id", "original", "split")
}


def is_value(cell: str) -> bool:
    return cell.lower() in GAPS or _NUMBER.fullmatch(cell) is not None


def delimited(path: Path, data: bytes) -> tuple[bytes, str, list[list[str]]]:
    """The data, its delimiter, and the cells of its first lines."""
    lines = first_lines(path, data, 40)
    sample = [line for line in lines if line.strip(",;\t| ")][-3:]
    delimiter = delimiter_of(sample) if sum(map(len, sample)) < 6_000 else delimiter_of([sample[-1][:2_000]])
    if delimiter is None and all(len(line.split()) > 1 for line in sample):  # Spaces, as from `numpy.savetxt`.
        if any("  " in line or line != line.strip() for line in sample):
            data = re.sub(rb"(?m)^ +| +(?=\r?$)|(?<= ) +", b"", data)
        delimiter, lines = " ", first_lines(path, data, 40)
    return data, delimiter or ",", [cells_of(line, delimiter or ",") for line in lines]


def from_text(path: Path, data: bytes, kind: str | None) -> Loaded:
    data, delimiter, rows = delimited(path, data)
    filled = [sum(map(bool, row)) for row in rows]
    if max(filled) < 2 and sum(filled) > 1:
        raise InputError(f"{path}: not a matrix, embeddings, neighbour lists or a list of audio files")
    # A title has a cell or two, and no number after its first.
    wide = len(rows[filled.index(max(filled))])
    start = next(
        line
        for line, (row, count) in enumerate(zip(rows, filled, strict=True))
        if (count
        and not row[0].startswith("# ")
        and (2 * count > max(filled) or (len(row) >= wide and is_value(row[-1]) and row[-1])))
        or count == max(filled)
    )
    first, body = rows[start], [row for row in rows[start + 1 :] if any(row)]
    if body and len(first) == len(body[0]) - 1 and not all(is_value(row[0]) for row in body):
        first = ["", *first]  # R leaves out the corner.
    if len(first) > MAX_COLUMNS:
        raise InputError(f"{path}: {len(first):,} columns, and the limit for text is {MAX_COLUMNS:,}: save it as .npy")
    # Spreadsheets leave empty columns at the end. A last column of gaps would have a header, or a later value.
    width = max(place for row in [first, *body] for place, cell in enumerate(row[: len(first)], 1) if cell)
    has_header = _is_header(first[:width], body)
    text_places = {0} | {place for place, cell in enumerate(first) if has_header and plain_header(cell) in _NOT_VALUES}
    frame = read_cells(path, data, delimiter, start + has_header, len(first), set(range(width)) - text_places)
    table = Table(frame.select(ROW, *map(str, range(width))), str(path), "line")
    _refuse_short_rows(table, data, delimiter, width)
    if not has_header and len(frame) == width + 1 and _are_distinct_integers(pl.Series(first[:width])) and width > 2:
        return _interpreted(replace(table, frame=table.frame[1:]), first[:width], kind)
    return _interpreted(table, first[:width] if has_header else None, kind)


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    if not all(map(is_value, first[1:])):
        return True
    is_counting = first[1:] in ([str(place + origin) for place in range(len(first) - 1)] for origin in (0, 1))
    names_rows = bool(body) and {row[0] for row in body} <= set(first[1:]) and len(set(first)) == len(first)
    if plain_header(first[0]) in _CORNERS:
        return (bool(first[0]) and not is_value(first[0])) or is_counting or names_rows
    return (names_rows and not is_value(first[0])) or (first[0] == "0" and is_counting and len(first) > 40)


def _refuse_short_rows(table: Table, data: bytes, delimiter: str, width: int) -> None:
    """Polars fills a short row with gaps, which would hide a file that was cut off."""
    suspects = table.frame[str(width - 1)].is_null().arg_true()
    lines = data.split(b"\n") if len(suspects) else []
    for row in suspects:
        line = lines[min(len(lines), table.frame[ROW][row]) - 1]
        if (count := line.count(delimiter.encode()) + 1) < width:
            table.refuse(row, f"{count:,} cells, where the table has {width:,} columns")


def _are_distinct_integers(cells: pl.Series) -> bool:
    is_whole = cells.dtype.is_integer() or (cells.dtype == pl.String and cells.str.contains(r"^\s*\d+\s*$").all())
    return bool(is_whole) and not cells.has_nulls() and cells.n_unique() == len(cells)


def from_frame(frame: pl.DataFrame, kind: str | None, name: str) -> Loaded:
    nested = [column for column in frame if column.dtype.base_type() in (pl.List, pl.Array)]
    if len(nested) == 1:
        return _from_vector_column(frame, nested[0], kind, name)
    cells = frame.rename({header: str(place) for place, header in enumerate(frame.columns)}) if frame.width else frame
    if frame.is_empty():
        raise InputError(f"{name}: has no rows")
    return _interpreted(Table(cells.with_row_index(ROW, 1), name), frame.columns, kind)


def _from_vector_column(frame: pl.DataFrame, vectors: pl.Series, kind: str | None, name: str) -> Loaded:
    table = Table(frame.with_row_index(ROW, 1), name)
    lengths = (vectors.list.len() if vectors.dtype == pl.List else vectors.arr.len()).fill_null(0)
    if not len(lengths) or not lengths[0]:
        raise InputError(f"{name}: has no embedding in its first row")
    for row in (lengths != lengths[0]).arg_true()[:1]:
        table.refuse(row, f"{lengths[row]} values, where the first row has {lengths[0]}")
    loaded = from_array(vectors.explode().to_numpy().reshape(len(vectors), -1), kind or "embeddings", name)
    header = next((header for header in frame.columns if plain_header(header) in _CORNERS), None)
    return loaded if header is None else replace(loaded, songs=named(table.unique_text(header)))


def _interpreted(table: Table, headers: list[str] | None, kind: str | None) -> Loaded:
    """The table's columns are named by their places."""
    frame, width = table.frame, table.frame.width - 1
    if frame.is_empty():
        raise InputError(f"{table.name}: has a header, but no rows")
    corner = headers and plain_header(headers[0])
    leading = frame["0"]
    has_ids = width > 1 and (
        corner in _CORNERS
        or (leading.dtype == pl.String and not all(is_value((cell or "").strip()) for cell in leading.head(1000)))
        or (not headers and _are_distinct_integers(leading) and len(frame) > 2 and (width == len(frame) + 1 or (width != len(frame) and _has_fractions(frame))))
    )  # fmt: skip
    ids = _ids(table) if has_ids else None
    places = list(range(has_ids, width))
    names = None if headers is None else unguarded(pl.Series(headers[has_ids:], dtype=pl.String).str.strip_chars())
    is_matrix = names is not None and (
        ids.is_in(names.implode()).all() if ids is not None else len(places) == len(frame)
    )
    extras = (
        {}
        if is_matrix or headers is None
        else {place: tag for place in places if (tag := _NOT_VALUES.get(plain_header(headers[place])))}
    )
    values = values_of(table, [place for place in places if place not in extras])

    if names is not None and ids is not None and not extras and kind != "embeddings":
        is_numbered = (names == pl.Series(np.arange(len(names))).cast(pl.String)).all()
        if (
            (is_matrix
            and (not is_numbered or len(ids) == len(names)))
            or (kind in ("distance", "similarity")
            and not is_numbered)
        ):
            return from_named_matrix(values, ids, names, kind, table.name)
    loaded = from_array(values, kind, table.name)
    if (
        ids is None
        and is_matrix
        and names is not None
        and kind != "embeddings"
        and not names.str.contains(r"^column_\d+$").all()
    ):
        ids = _distinct(names, table.name)
    tags = [table.text(str(place), required=False).alias(tag) for place, tag in extras.items() if tag in TAGS]
    return replace(loaded, songs=(loaded.songs if ids is None else named(ids)).with_columns(tags))


def _has_fractions(frame: pl.DataFrame) -> bool:
    second = frame["1"].head(100).cast(pl.String)
    return bool(second.str.contains(r"[.,]\d*[1-9]").any())


def values_of(table: Table, places: list[int]) -> np.ndarray:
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


def _distinct(names: pl.Series, name: str) -> pl.Series:
    for repeated in names.filter(names.is_duplicated())[:1]:
        raise InputError(f"{name}: the id {repeated!r} is repeated, and each must be there once")
    return names


def from_named_matrix(
    values: np.ndarray, queries: pl.Series, matches: pl.Series, kind: str | None, name: str
) -> Loaded:
    """Rows may be in another order than the columns, be only some of them, or be other songs."""
    ids = pl.concat([_distinct(matches, name), queries.filter(~queries.is_in(matches.implode()))])
    rows = queries.replace_strict(ids, np.arange(len(ids)), return_dtype=pl.Int64).to_numpy()
    if len(ids) == len(queries) == len(matches):
        ordered = values if (np.diff(rows) > 0).all() else values[np.argsort(rows)]
        return replace(from_array(ordered, kind, name), songs=named(ids))
    if kind not in ("distance", "similarity"):
        kind = "similarity" if holds_similarities(values[:, rows], None, name) else "distance"
    columns = np.tile(np.arange(len(matches), dtype=np.int32), len(rows))
    return from_pairs(named(ids), np.repeat(rows, len(matches)), columns, values.ravel(), kind, name, best_first=False)


def read_values(path: Path, data: bytes, line: int) -> tuple[pl.Series, pl.Series, np.ndarray]:
    """Column names, row names and values of a block that starts at this line from 0, with white space between."""
    block = re.sub(rb"(?m)^\t|\t(?=\r?$)", b"", re.sub(rb"[ \t]{2,}| ", b"\t", data.split(b"\n", line)[-1]))
    headers = first_lines(path, block, 1)[0].split("\t")
    block = b"\n" * line + block
    table = Table(read_cells(path, block, "\t", line + 1, len(headers), set(range(1, len(headers)))), str(path), "line")
    if table.frame.is_empty():
        raise InputError(f"{path}: has no rows after line {line + 1}")
    _refuse_short_rows(table, block, "\t", len(headers))
    return pl.Series(headers[1:], dtype=pl.String), _ids(table), values_of(table, list(range(1, len(headers))))


def _ids(table: Table) -> pl.Series:
    return replace(table, frame=table.frame.select(ROW, id="0")).unique_text("id")
