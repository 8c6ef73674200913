"""Which columns of a table of numbers hold no values: ids, indexes, tags, other text and totals."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.inputs.labels.ids import ID_HEADERS
from coversets.inputs.loaded import TAGS
from coversets.inputs.tables.numbers import NumberError, is_value, parse_numbers
from coversets.inputs.tables.table import INDEX_HEADER, ROW, Table, plain_header, plain_text
from coversets.inputs.tables.totals import TOTAL, is_total

CORNERS = {
    plain_header(name)
    for name in ("", "id", "index", "query", "name", "track", "song", "Unnamed: 0", "__index_level_0__", *ID_HEADERS)
}
_WIDEST_PAIR_TABLE = 60
_ID_NAMES = {plain_header(name) for name in ("id", *ID_HEADERS)}
NOT_VALUES = {
    plain_header(name): name for name in (*TAGS, "work", "label", "clique", "clique_id", "set_id", "original", "split")
}


def tag_columns(table: Table, headers: list[str], places: list[int]) -> list[pl.Series]:
    """Those of these columns that are tags, such as the title and the year."""
    found = {NOT_VALUES.get(plain_header(headers[place])): str(place) for place in places}
    return [table.tag(column, tag) for tag, column in found.items() if tag is not None and tag in TAGS]


def is_text(column: pl.Series) -> bool:
    """Whether a column holds words, dates or lists, and so no values. A few words among numbers are mistakes."""
    if column.dtype != pl.String:
        return not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null))
    cells = [cell.strip() for cell in column.drop_nulls().head(50) if cell.strip()]
    return 3 * sum(not is_value(cell) and not cell.startswith("#") for cell in cells) > 2 * len(cells)


def without_total(table: Table, headers: list[str], places: list[int]) -> list[int]:
    """The places less the last, if that column adds up the others."""
    if len(places) < 3 or not TOTAL.fullmatch(headers[places[-1]]):
        return places
    rows = np.nan_to_num(values_of(replace(table, frame=table.frame.head(5)), places))
    return places[:-1] if all(is_total(row[-1], row[:-1]) for row in rows) else places


def with_id_first(table: Table, headers: list[str], index: Sequence[str]) -> tuple[Table, list[str]]:
    """The table and its headers with the ids in front, and with no other index, which holds no values."""
    plain = list(map(plain_header, headers))
    indexes = [
        place
        for place, header in enumerate(headers)
        if header in index or (not place if header in ("", "index") else INDEX_HEADER.fullmatch(header))
    ]

    def is_naming(place: int) -> bool:
        """An index with no name, which a Parquet file has last, may only count rows."""
        cells, is_nameless = table.frame[str(place)], place > 0 and INDEX_HEADER.fullmatch(headers[place])
        is_named_above = cells.head(100).cast(pl.String).is_in(headers).all() and len(cells) == len(headers) - 1
        return not is_nameless or not cells.dtype.is_integer() or is_named_above

    ids = [place for place, name in enumerate(plain) if name == "id"]
    ids += [0] if plain[0] in CORNERS and 0 not in indexes else []
    ids += [place for place, name in enumerate(plain) if name in _ID_NAMES]
    if indexes == [0] and len(headers) > 1 and not is_text(table.frame["0"]) and plain[1] in CORNERS:
        ids.append(1)
    ids += filter(is_naming, indexes)
    order = [*ids[:1], *(place for place in range(len(headers)) if place not in (*ids[:1], *indexes))]
    frame = table.frame.select(ROW, *(pl.col(str(old)).alias(str(new)) for new, old in enumerate(order)))
    moved = [headers[place] for place in order]
    if ids and ids[0] in indexes and plain[ids[0]] not in CORNERS:
        moved[0] = "id"
    return replace(table, frame=frame), moved


def refuse_pairs(table: Table, headers: list[str]) -> None:
    """Refuse a table that scores pairs under headers that we do not know, which must not pass for embeddings."""
    if len(headers) > _WIDEST_PAIR_TABLE:
        return
    columns = {place: table.frame[str(place)].head(5000).drop_nulls() for place in range(len(headers))}
    texts = [place for place, cells in columns.items() if is_text(cells) and cells.dtype == pl.String]
    whole = [place for place, cells in columns.items() if cells.dtype != pl.Boolean and _is_whole(cells)]
    values = len(headers) - len(texts) - len(whole)
    ends = [
        place
        for place in texts + (whole if len(whole) <= 3 and values else [])
        if plain_header(headers[place]) not in NOT_VALUES
    ]
    names = {place: set(plain_text(columns[place])) for place in ends}
    has_ids = 0 in names and len(names[0]) == len(columns[0])
    for a, b in combinations(sorted(ends), 2):
        is_shared = 4 * len(names[a] & names[b]) > max(len(names[a]), len(names[b]), 8) and (a == 0 or not has_ids)
        if is_shared or (a in texts and b in texts and len(headers) - len(texts) <= 2):
            raise InputError(
                f"{table.name}: seems to score pairs of songs: say which columns, as in "
                f"--columns query={headers[a]},match={headers[b]},similarity=NAME (or distance=NAME)"
            )


def _is_whole(cells: pl.Series) -> bool:
    return not cells.dtype.is_nested() and bool(len(cells)) and bool(plain_text(cells).str.contains(r"^-?\d+$").all())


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
