"""The run files of evaluation campaigns: MIREX's matrix and sparse forms, and TREC runs."""

import re
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from coversets.errors import InputError
from coversets.inputs import lists
from coversets.inputs.grid_text import read_values
from coversets.inputs.grids import from_named_matrix
from coversets.inputs.loaded import Loaded
from coversets.inputs.numbers import is_value
from coversets.inputs.tables import ROW, Table
from coversets.inputs.text import numbered_lines

_ID_LINE = re.compile(r"(\d+)\s+(.+)")
_HEADING = re.compile(rb"^[ \t]*Q/R[ \t]", re.MULTILINE | re.IGNORECASE)


def is_mirex_matrix(lines: list[str], data: bytes) -> bool:
    return any(re.match(r"1\s", line) for line in lines[:5]) and _HEADING.search(data) is not None


def read_mirex_matrix(path: Path, data: bytes, kind: str | None) -> Loaded:
    heading = next(_HEADING.finditer(data)).start()
    names = {}
    for number, line in numbered_lines(data[:heading]):
        if found := _ID_LINE.fullmatch(line):
            names[found[1]] = found[2]
        elif "1" in names and number > 2:
            raise InputError(f"{path}, line {number}: expected an index and a path")
    columns, queries, values = read_values(path, data, data.count(b"\n", 0, heading))
    for index in (set(columns) | set(queries)) - names.keys():
        raise InputError(f"{path}: the index {index} is not among the paths above the matrix")
    return from_named_matrix(values, queries.replace(names), columns.replace(names), kind or "distance", str(path))


def is_mirex_sparse(lines: list[str]) -> bool:
    cells = lines[-1].rstrip().split("\t")[1:] if lines else []
    pairs = [cell.rpartition(",") for cell in cells]
    return (
        bool(pairs)
        and all(name and value and is_value(value.strip()) for name, _, value in pairs)
        and not all(map(is_value, cells))
    )


def read_mirex_sparse(path: Path, data: bytes, kind: str | None) -> Loaded:
    rows: list[tuple[int, str, str, str]] = []
    for number, line in numbered_lines(data):
        query, *cells = line.split("\t")
        pairs = [cell.rpartition(",") for cell in cells if cell]
        if rows or all(name and is_value(value.strip()) for name, _, value in pairs):  # Not the name of the system.
            rows += [(number, query, name, value) for name, _, value in pairs]
    return lists.from_table(
        Table(pl.DataFrame(rows, [ROW, "query", "match", "distance"], orient="row"), str(path), "line"), kind
    )


def whitespace_table(path: Path, data: bytes, columns: list[str]) -> Table:
    """Lines of exactly these fields. A comment, or a title before the first of them, is passed over."""
    lines = pl.Series("line", [data.decode()]).str.split("\n").explode().to_frame().with_row_index(ROW, 1)
    fields = lines.filter(~pl.col("line").str.contains(r"^\s*(# |$)")).select(
        ROW, fields=pl.col("line").str.extract_all(r"\S+")
    )
    fits = fields["fields"].list.len() == len(columns)
    fields, fits = fields[fits.arg_max() :], fits[fits.arg_max() :]
    for row in (~fits).arg_true()[:1]:
        Table(fields, str(path), "line").refuse(row, f"expected the {len(columns)} fields {' '.join(columns)}")
    frame = fields.select(ROW, *(pl.col("fields").list.get(place).alias(name) for place, name in enumerate(columns)))
    return Table(frame, str(path), "line")


def is_trec_run(lines: list[str]) -> bool:
    rows = [line.split() for line in lines[-3:]]
    return any(
        len(row) == 6 and (row[1].upper() == "Q0" or (row[1] == "0" and not is_value(row[5]))) and is_value(row[4])
        for row in rows
    )


def read_trec_run(path: Path, data: bytes, kind: str | None) -> Loaded:
    table = whitespace_table(path, data, ["query", "Q0", "match", "rank", "similarity", "run"])
    frame = table.frame
    if (frame["run"] == "coversets").all():  # Only our own runs are known to be escaped.
        escaped = pl.concat([frame["query"], frame["match"]]).unique()
        escaped = escaped.filter(escaped.str.contains("%", literal=True))
        frame = frame.with_columns(pl.col("query", "match").replace(escaped, [unquote(name) for name in escaped]))
    return lists.from_frame(frame.lazy(), kind, path, table.refuse)
