"""The run files of evaluation campaigns: MIREX's matrix and sparse forms, and TREC runs."""

import re
from pathlib import Path

import polars as pl

from coversets.core.errors import InputError
from coversets.inputs.labels.ids import unquoted
from coversets.inputs.loaded import Loaded
from coversets.inputs.scores import lists
from coversets.inputs.scores.grid_text import read_values
from coversets.inputs.scores.grids import from_named_matrix
from coversets.inputs.tables.numbers import is_value
from coversets.inputs.tables.table import ROW, Table, line_frame
from coversets.inputs.tables.text import fields_of, numbered_lines

_ID_LINE = re.compile(r"(\d+)\s+(.+)")
_HEADING = re.compile(rb"^[ \t]*Q/R[ \t]", re.MULTILINE | re.IGNORECASE)


def is_mirex_matrix(lines: list[str], data: bytes) -> bool:
    return any(re.match(r"1\s", line) for line in lines[:5]) and _HEADING.search(data) is not None


def read_mirex_matrix(path: Path, data: bytes, kind: str | None) -> Loaded:
    """Read MIREX's matrix form: numbered paths, and then a `Q/R` block with a row per query."""
    heading = next(_HEADING.finditer(data)).start()
    names = {}
    for number, line in numbered_lines(data[:heading]):
        if found := _ID_LINE.fullmatch(line):
            names[found[1]] = found[2]
        elif "1" in names and number > 2:
            raise InputError(f"{path}, line {number}: expected an index and a path")
    columns, queries, values = read_values(path, data, data.count(b"\n", 0, heading))
    if unknown := (set(columns) | set(queries)) - names.keys():
        raise InputError(f"{path}: the index {next(iter(unknown))} is not among the paths above the matrix")
    return from_named_matrix(values, queries.replace(names), columns.replace(names), kind or "distance", str(path))


def is_mirex_sparse(lines: list[str]) -> bool:
    return any(map(_is_mirex_list, lines[-3:]))


def _is_mirex_list(line: str) -> bool:
    cells = [cell.rstrip(", ") for cell in line.rstrip().split("\t")[1:]]
    pairs = [cell.rpartition(",") for cell in cells]
    return (
        bool(pairs)
        and all(name and value and is_value(value.strip()) for name, _, value in pairs)
        and not all(map(is_value, cells))
    )


def read_mirex_sparse(path: Path, data: bytes, kind: str | None) -> Loaded:
    """Read MIREX's sparse form: a line per query, with `match,distance` cells between tabs, and maybe more commas."""
    lines = pl.Series("line", [data.decode()]).str.split("\n").explode().to_frame().with_row_index(ROW, 1)
    start = next(row for row, line in enumerate(lines["line"]) if _is_mirex_list(line))  # Past the system's name.
    parts = pl.col("line").str.strip_chars_end(", \t\r").str.replace_all(r"[, \t]*\t", "\t").str.split("\t")
    cells = lines[start:].filter(pl.col("line").str.contains(r"\S")).select(ROW, cells=parts)
    pair = pl.col("cells").list.slice(1)
    pairs = cells.select(ROW, query=pl.col("cells").list.first(), pair=pair).explode("pair", empty_as_null=True)
    pairs = pairs.with_columns(distance=pl.col("pair").str.split(",").list.last())
    name_length = pl.col("pair").str.len_chars().cast(pl.Int64) - pl.col("distance").str.len_chars() - 1
    frame = pairs.with_columns(match=pl.col("pair").str.head(name_length.clip(0))).drop("pair")
    return lists.from_table(Table(frame, str(path), "line"), kind)


def whitespace_table(path: Path, data: bytes, columns: list[str]) -> Table:
    """Read lines of exactly these fields. A comment, or a title before the first of them, is passed over."""
    lines = line_frame(data).filter(~pl.col("line").str.starts_with("# "))
    if b"\t" in data or b"  " in data or not data.isascii():
        line = pl.col("line")  # As `fields_of` parts it.
        plain, any_kind = (line.str.replace_all(blanks, " ") for blanks in (r"[ \t]+", r"\s+"))
        lines = lines.with_columns(pl.when(line.str.contains(r"[ \t]")).then(plain).otherwise(any_kind))
    parts = pl.col("line").str.split_exact(" ", len(columns)).struct.rename_fields([*columns, "surplus"])
    fields = lines.select(ROW, parts).unnest("line")
    fits = fields[columns[-1]].is_not_null() & fields["surplus"].is_null()
    table = Table(fields[fits.arg_max() :].drop("surplus"), str(path), "line")
    misfits = (~fits[fits.arg_max() :]).arg_true()
    if len(misfits):
        table.refuse(misfits[0], f"expected the {len(columns)} fields {' '.join(columns)}")
    return table


def is_trec_run(lines: list[str]) -> bool:
    rows = [fields_of(line) for line in lines[-3:]]
    return any(
        len(row) == 6 and (row[1].upper() == "Q0" or (row[1] == "0" and not is_value(row[5]))) and is_value(row[4])
        for row in rows
    )


def read_trec_run(path: Path, data: bytes, kind: str | None) -> Loaded:
    table = whitespace_table(path, data, ["query", "Q0", "match", "rank", "similarity", "run"])
    frame = table.frame
    if (frame["run"] == "coversets").all():  # Only our own runs are known to be escaped.
        frame = frame.with_columns(unquoted(frame[end]) for end in ("query", "match"))
    return lists.from_frame(frame.lazy(), kind, path, table.refuse)
