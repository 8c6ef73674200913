"""Finding a grid of numbers in text: its delimiter, where it starts, and whether its first row is a header."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.inputs.loaded import Loaded
from coversets.inputs.scores.grid_columns import CORNERS, NOT_VALUES, values_of
from coversets.inputs.scores.grids import are_distinct_integers, are_names, interpreted, row_ids
from coversets.inputs.tables.numbers import is_value
from coversets.inputs.tables.table import ROW, Table, plain_header, read_cells
from coversets.inputs.tables.text import cells_of, delimiter_of, first_lines

MAX_COLUMNS = 50_000
_LINES_STUDIED = 40


def delimited(path: Path, data: bytes) -> tuple[bytes, str, list[list[str]]]:
    """The data, its delimiter, and the cells of its first lines."""
    lines = first_lines(data, _LINES_STUDIED)
    sample = [line for line in lines if line.strip(",;\t| ")][-3:]
    delimiter = delimiter_of(sample) if sum(map(len, sample)) < 6_000 else delimiter_of([sample[-1][:2_000]])
    if delimiter is None and all(len(line.split()) > 1 for line in sample):  # Spaces, as from `numpy.savetxt`.
        if any("  " in line or line != line.strip() for line in sample):
            data = re.sub(rb"(?m)^ +| +(?=\r?$)|(?<= ) +", b"", data)
        delimiter, lines = " ", first_lines(data, _LINES_STUDIED)
    return data, delimiter or ",", [cells_of(line, delimiter or ",") for line in lines]


def from_text(path: Path, data: bytes, kind: str | None) -> Loaded:
    """Read a matrix or embeddings from delimited text, with or without a title, a header and ids."""
    data, delimiter, rows = delimited(path, data)
    start = _first_row(path, rows)
    first, body = rows[start], [row for row in rows[start + 1 :] if any(row)]
    if body and len(first) == len(body[0]) - 1 and not all(is_value(row[0]) for row in body):
        first = ["", *first]  # R leaves out the corner.
    if len(first) > MAX_COLUMNS:
        raise InputError(f"{path}: {len(first):,} columns, and the limit for text is {MAX_COLUMNS:,}: save it as .npy")
    # Spreadsheets leave empty columns at the end. A last column of gaps would have a header, or a later value.
    width = max(place for row in [first, *body] for place, cell in enumerate(row[: len(first)], 1) if cell)
    has_header = _is_header(first[:width], body)
    text_places = {0} | {
        place for place, cell in enumerate(first) if has_header and plain_header(cell) in NOT_VALUES.keys() | CORNERS
    }
    frame = read_cells(path, data, delimiter, start + has_header, len(first), set(range(width)) - text_places)
    table = Table(frame.select(ROW, *map(str, range(width))), str(path), "line")
    _refuse_short_rows(table, data, delimiter, width)
    if not has_header and len(frame) == width + 1 and are_distinct_integers(pl.Series(first[:width])) and width > 2:
        return interpreted(replace(table, frame=table.frame[1:]), first[:width], kind)
    return interpreted(table, first[:width] if has_header else None, kind)


def _first_row(path: Path, rows: list[list[str]]) -> int:
    """The first line past any title, which has a cell or two and does not end in a number."""
    filled = [sum(map(bool, row)) for row in rows]
    if max(filled) < 2 and sum(filled) != 1:
        raise InputError(f"{path}: not a matrix, embeddings, neighbour lists or a list of audio files")
    fullest = filled.index(max(filled))
    for line, row in enumerate(rows[:fullest]):
        if filled[line] and not row[0].startswith("# "):
            is_row_with_gaps = len(row) >= len(rows[fullest]) and row[-1] and is_value(row[-1])
            if is_row_with_gaps or 2 * filled[line] > filled[fullest]:
                return line
    return fullest


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    """Whether the first row names or numbers the columns, rather than holding values."""
    if are_names(first[1:]):
        return True
    is_counting = first[1:] in ([str(place + origin) for place in range(len(first) - 1)] for origin in (0, 1))
    names_rows = bool(body) and {row[0] for row in body} <= set(first[1:]) and len(set(first)) == len(first)
    names_rows &= not any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in first)  # A symmetric matrix does that too.
    if plain_header(first[0]) in CORNERS:
        return (bool(first[0]) and not is_value(first[0])) or is_counting or names_rows
    is_numbering = is_counting and (not is_value(first[0]) or (first[0] == "0" and len(first) > 40))
    return is_numbering or (names_rows and not is_value(first[0]))


def _refuse_short_rows(table: Table, data: bytes, delimiter: str, width: int) -> None:
    """Refuse a row with too few cells. Polars fills it with gaps, which would hide a file that was cut off."""
    suspects = table.frame[str(width - 1)].is_null().arg_true()
    if suspects.is_empty():
        return
    lines = data.split(b"\n")
    for row in suspects:
        line = lines[min(len(lines), table.frame[ROW][row]) - 1]
        if (count := line.count(delimiter.encode()) + 1) < width:
            table.refuse(row, f"{count:,} cells, where the table has {width:,} columns")


def read_values(path: Path, data: bytes, line: int) -> tuple[pl.Series, pl.Series, np.ndarray]:
    """Column names, row names and values of a block that starts at this line from 0, with white space between."""
    block = re.sub(rb"(?m)^\t|\t(?=\r?$)", b"", re.sub(rb"[ \t]{2,}| ", b"\t", data.split(b"\n", line)[-1]))
    headers = first_lines(block, 1)[0].split("\t")
    block = b"\n" * line + block
    table = Table(read_cells(path, block, "\t", line + 1, len(headers), set(range(1, len(headers)))), str(path), "line")
    if table.frame.is_empty():
        raise InputError(f"{path}: has no rows after line {line + 1}")
    _refuse_short_rows(table, block, "\t", len(headers))
    return pl.Series(headers[1:], dtype=pl.String), row_ids(table), values_of(table, list(range(1, len(headers))))
