"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Callable

import polars as pl

GAPS = ["", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-"]
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+$"
_NUMBER = re.compile(r"[+\-\u2212]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE)
_PLAIN_TYPES: list[tuple[str, Callable[[pl.Series], pl.Series]]] = [
    (r"^(0|-?[1-9][0-9]{0,14})$", lambda cells: cells.cast(pl.Int64)),
    (r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+([eE][+-][0-9]+)?)?$", lambda cells: cells.cast(pl.Float64)),
    (r"(?i)^(true|false)$", lambda cells: cells.str.to_lowercase() == "true"),
    (r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$", lambda cells: cells.str.to_date("%Y-%m-%d", strict=False)),
]


class NumberError(ValueError):
    """Cell `index` is not a number, for the reason in the message."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def is_value(cell: str) -> bool:
    return cell.lower() in GAPS or _NUMBER.fullmatch(cell) is not None


def parse_numbers(cells: pl.Series) -> pl.Series:
    """Floats with null for a gap. A comma is a decimal mark, unless it could as well mark thousands."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells if cells.dtype == pl.Float32 else cells.cast(pl.Float64)
    if cells.dtype != pl.String:
        raise NumberError(0, f"is {cells.dtype}, not a number")
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers

    text = cells.str.strip_chars().str.replace("\u2212", "-", literal=True)
    commas = text.str.contains(",", literal=True)
    if commas.any():
        first = commas.arg_true()[0]
        if text.str.contains(".", literal=True).any():
            raise NumberError(
                first, f"{cells[first]!r} has a comma, but the numbers also use points: use one decimal mark alone"
            )
        if text.filter(commas).str.contains(_THOUSANDS).all():
            raise NumberError(
                first, f"{cells[first]!r} could have a decimal or a thousands comma: write it with neither, or a point"
            )
        text = text.str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False)
    wrong = numbers.is_null() & ~text.str.to_lowercase().is_in(GAPS)
    if wrong.any():
        first = wrong.arg_true()[0]
        raise NumberError(first, f"{cells[first][:60]!r} is not a number")
    return numbers


def plainly_typed(cells: pl.Series) -> pl.Series:
    """Text as whole numbers, decimals, truth values or dates, if every cell is one. `007` and long codes stay text."""
    with_points = cells.filter(cells.str.contains(".", literal=True))
    if 0 < len(with_points) < cells.count() and with_points.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$").all():
        return cells  # The points may mark thousands.
    for pattern, convert in _PLAIN_TYPES:
        if cells.count() and cells.head(100).str.contains(pattern).all() and cells.str.contains(pattern).all():
            typed = convert(cells)
            return typed if typed.count() == cells.count() else cells
    return cells
