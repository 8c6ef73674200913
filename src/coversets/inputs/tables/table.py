"""Tables with named columns: CSV and TSV in any dialect, Parquet, and pandas or Polars frames.

Headers are matched by their letters and digits alone, in any case. Cells are text until a reader asks for numbers.
"""

import csv
import datetime
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.core.formula_guard import unguarded
from coversets.inputs.tables.numbers import NumberError, parse_numbers, plainly_typed
from coversets.inputs.tables.parquet import is_parquet, read_parquet
from coversets.inputs.tables.text import cells_of, first_lines, read_text
from coversets.inputs.tables.totals import without_totals

Columns = Mapping[str, Sequence[str]]  # Our name for each column, and the other headers that mean it.
TITLE_LINES = 30
_LONGEST_HEADER = 5_000
DELIMITERS = ",;\t|"
ROW = "#"
_ANSWERS = dict.fromkeys(["true", "yes", "y", "x", "same", "\u2713", "\u2714"], True) | dict.fromkeys(
    ["false", "no", "n", "different"], False
)
INDEX_HEADER = re.compile(r"|Unnamed: \d+|__index_level_\d+__|__null_dask_index__")  # As pandas and Dask write one.


@dataclass(frozen=True)
class Table:
    """`frame` has our column names, and `ROW`: each row's line in a text file, or else its number from 1."""

    frame: pl.DataFrame
    name: str
    unit: str = "row"
    other_headers: Mapping[str, str] = field(
        default_factory=dict
    )  # Of the columns that are none of ours, by name here.

    def __contains__(self, column: str) -> bool:
        return column in self.frame.columns

    def refuse(self, row: int, problem: str) -> NoReturn:
        raise InputError(f"{self.name}, {self.unit} {self.frame[ROW][int(row)]}: {problem}")

    def text(self, column: str, *, required: bool = True) -> pl.Series:
        """Stripped cells, in which empty is null."""
        cells = plain_text(self.frame[column])
        cells = unguarded(cells) if self.unit == "line" else cells
        if required and cells.has_nulls():
            self.refuse(cells.is_null().arg_true()[0], f"the {column} is missing")
        return cells

    def spaced_text(self, column: str) -> pl.Series:
        """Cells with the white space around them, which can be part of a file's name."""
        stripped, cells = self.text(column), self.frame[column]
        return (unguarded(cells) if self.unit == "line" else cells) if cells.dtype == pl.String else stripped

    def unique_text(self, column: str, hint: str = "") -> pl.Series:
        """Stripped cells that all differ. Those that differ only in the white space around them keep it."""
        cells = self.text(column)
        if cells.n_unique() < len(cells):
            cells = self.spaced_text(column).zip_with(cells.is_duplicated(), cells)
        if cells.n_unique() < len(cells):
            row = (~cells.is_first_distinct()).arg_true()[0]
            self.refuse(row, f"the {column} {cells[row]!r} is repeated, and each must be there once{hint}")
        return cells

    def flags(self, column: str) -> pl.Series:
        """Yes or no, in any usual spelling. An empty cell is null."""
        cells = self.text(column, required=False)
        words = cells.str.to_lowercase()
        numbers = words.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        flags = words.replace_strict(_ANSWERS, default=None, return_dtype=pl.Boolean).fill_null(
            numbers.replace_strict({1.0: True, 0.0: False}, default=None, return_dtype=pl.Boolean)
        )
        if (is_wrong := flags.is_null() & cells.is_not_null()).any():
            row = is_wrong.arg_true()[0]
            self.refuse(row, f"{column} must be 1 or 0, not {cells[row]!r}")
        return flags

    def typed(self, column: str) -> pl.Series:
        """A column with its own type. In a text file, that is the one which all its cells are plainly of."""
        cells = self.frame[column]
        if self.unit == "line":
            return plainly_typed(self.text(column, required=False))
        if cells.dtype == pl.Object:
            raise InputError(f"{self.name}: the column {column!r} must hold text, numbers or dates, not objects")
        return cells.fill_nan(None) if cells.dtype.is_float() else cells

    def tag(self, column: str, tag: str) -> pl.Series:
        """A column as the tag of this name. In a text file only a year is a number: a title may look like one."""
        cells = self.typed(column) if tag == "year" or self.unit != "line" else self.text(column, required=False)
        return cells.alias(tag)

    def others(self) -> list[pl.Series]:
        """The columns that are none of ours, typed and under their own headers."""
        return [self.typed(name).alias(header) for name, header in self.other_headers.items()]

    def numbers(self, column: str) -> np.ndarray:
        """Floats, in which a gap is NaN."""
        try:
            return parse_numbers(self.frame[column]).to_numpy()
        except NumberError as error:
            self.refuse(error.index, f"the {column} {error}")


def plain_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float() and (cells.fill_nan(None) % 1 == 0).all():  # Integers with gaps, from pandas.
        cells = cells.cast(pl.Int64, strict=False)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        raise InputError(f"the column {cells.name!r} must hold text or numbers, not {cells.dtype}")
    text = cells.cast(pl.String).str.strip_chars()
    return text.set(text == "", None)


def plain_header(header: object) -> str:
    return re.sub(r"[\W_]", "", str(header)).lower()


def find_columns(headers: Sequence[object], columns: Columns, where: str = "the table") -> dict[str, int]:
    """Where each of our columns is. Our own name for it wins over the other spellings."""
    plain = [plain_header(header) for header in headers]
    found: dict[str, int] = {}
    for name, others in columns.items():
        spellings = (plain_header(spelling) for spelling in (name, *others))
        places = (plain.index(spelling) for spelling in spellings if spelling in plain)
        if (place := next((place for place in places if place not in found.values()), None)) is not None:
            if plain.count(plain[place]) > 1:
                raise InputError(f"{where}: two columns are named {str(headers[place])!r}")
            found[name] = place
    return found


def is_frame(source: object) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or (hasattr(source, "iloc") and hasattr(source, "columns"))


def as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if frame.index.name is not None or frame.index.dtype.kind not in "iu":  # The index holds ids.
        frame = frame.reset_index(allow_duplicates=True)
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise InputError("the data frame has two columns of one name")
    return pl.DataFrame([_from_pandas(str(name), values) for name, values in frame.items()])


def index_names(frame: Any) -> list[str]:
    """The columns of `as_polars` that were a pandas frame's named index."""
    return [str(name) for name in frame.index.names if name is not None] if hasattr(frame, "iloc") else []


def _from_pandas(name: str, values: Any) -> pl.Series:
    """Polars' own conversion needs PyArrow."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return pl.Series(name, values.to_numpy())
    if len(values) and isinstance(values.iloc[0], list | np.ndarray):
        with suppress(ValueError, TypeError):  # Lists of anything but numbers become text.
            return pl.Series(name, [np.asarray(vector, float) for vector in values])
    cells = [None if gap else cell for cell, gap in zip(values.tolist(), values.isna(), strict=True)]
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) == 1 and issubclass(kinds.pop(), int | float | datetime.date):
        return pl.Series(name, cells)
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def read_table(source: Any, columns: Columns, required: Sequence[str], *, others: bool = False) -> Table:
    """The named columns of a file or frame, of which `required` must be there."""
    if is_frame(source):
        table = frame_table(as_polars(source), name := "the data frame", columns, required, others=others)
    elif is_parquet(path := Path(source)):
        table = frame_table(read_parquet(path), name := str(path), columns, required, others=others)
    else:
        name, table = str(path), text_table(path, read_text(path), columns, required, others=others)
    if table is None:
        raise InputError(f"{name}: needs a header with the columns {', '.join(required)}")
    return table


def frame_table(
    frame: pl.DataFrame, name: str, columns: Columns, required: Sequence[str], *, others: bool = False
) -> Table | None:
    places = find_columns(frame.columns, columns)
    if not places.keys() >= set(required):
        return None
    places, headers = _with_others(places, frame.columns) if others else (places, {})
    chosen = pl.DataFrame([frame.to_series(place).alias(ours) for ours, place in places.items()])
    return Table(chosen.with_row_index(ROW, 1), name, other_headers=headers)


def _with_others(places: dict[str, int], headers: list[str]) -> tuple[dict[str, int], dict[str, str]]:
    """The places of our columns and then of all the others, and the others' headers. A repeated header is numbered."""
    found: dict[str, str] = {}
    for place, header in enumerate(unguarded(pl.Series(headers, dtype=pl.String))):
        if place not in places.values() and not INDEX_HEADER.fullmatch(header):
            found[str(place)] = f"{header}_{place + 1}" if header in found.values() else header
    return places | {name: int(name) for name in found}, found


def text_table(
    path: Path,
    data: bytes,
    columns: Columns,
    required: Sequence[str],
    numeric: Collection[str] = (),
    *,
    others: bool = False,
) -> Table | None:
    """The header is the first line that has the required names, and its delimiter is the table's."""
    for skipped, line in enumerate(first_lines(data, TITLE_LINES)):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            headers = cells_of(line, delimiter) if len(line) < _LONGEST_HEADER else []
            if all(
                {plain_header(name) for name in (ours, *columns[ours])} & set(map(plain_header, headers))
                for ours in required
            ):
                places = find_columns(headers, columns, f"{path}, line {skipped + 1}")
                frame = read_cells(
                    path,
                    data,
                    delimiter,
                    skipped + 1,
                    len(headers),
                    {places[name] for name in numeric if name in places},
                )
                places, other_headers = _with_others(places, headers) if others else (places, {})
                chosen = frame.select(ROW, *(pl.col(str(place)).alias(name) for name, place in places.items()))
                return Table(chosen, str(path), "line", other_headers)
    return None


def line_frame(data: bytes) -> pl.DataFrame:
    """`ROW` and `line`: the lines that are not blank, stripped."""
    lines = pl.Series("line", [data.decode()]).str.split("\n").explode().str.strip_chars()
    return lines.to_frame().with_row_index(ROW, 1).filter(pl.col("line") != "")


def read_cells(
    path: Path, data: bytes, delimiter: str, skipped: int, width: int, numeric: Collection[int] = ()
) -> pl.DataFrame:
    """Columns named `0`, `1` and so on, with `ROW`, less the empty rows.

    They are text, but for the `numeric` places if all of those hold plain numbers.
    """
    texts: dict[str, Any] = {str(place): pl.String for place in range(width)}
    typed = texts | {str(place): pl.Float64 for place in numeric}
    for schema in [typed, texts] if numeric else [texts]:
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
            frame = pl.read_csv(
                data, has_header=False, separator=delimiter, skip_lines=skipped, schema=schema, raise_if_empty=False
            ).with_row_index(ROW, skipped + 1)
            break
    else:
        frame = _read_loosely(path, data, delimiter, skipped, texts)
    if frame["0"].has_nulls() or frame[str(width - 1)].has_nulls():
        is_filled = [pl.col(pl.String).str.strip_chars() != "", pl.col(pl.Float64).is_not_null()]
        frame = frame.filter(pl.any_horizontal(is_filled))
    return without_totals(frame, skipped_columns=1)


def _read_loosely(path: Path, data: bytes, delimiter: str, skipped: int, schema: Mapping[str, Any]) -> pl.DataFrame:
    """Polars stops at stray quotes and trailing delimiters, and does not say on which line a row is ragged."""
    stream = StringIO(data.split(b"\n", skipped)[-1].decode() if data.count(b"\n") >= skipped else "", newline="")
    reader, rows, width = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True), [], len(schema)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[width:]):
                raise csv.Error(f"{len(cells)} cells, where the table has {width} columns")
            rows.append(
                [skipped + reader.line_num, *(cell or None for cell in cells[:width]), *[None] * (width - len(cells))]
            )
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + reader.line_num}: {error}") from error
    return pl.DataFrame(rows, {ROW: pl.UInt32, **schema}, orient="row")
