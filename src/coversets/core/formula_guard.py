"""Text in table cells. A spreadsheet must not run it as a formula, and our readers must get it back unchanged."""

import json

import polars as pl

# An apostrophe makes a cell text. Cells that already look guarded get one more, so that undoing is exact.
_FORMULA = r"'*[\s]*[=+\-@]|'*[\t\r]"


def guarded(cells: pl.Series) -> pl.Series:
    """The cells with an apostrophe before any text that a spreadsheet would run."""
    return cells.str.replace(f"^({_FORMULA})", "'$1") if cells.dtype == pl.String else cells


def unguarded(cells: pl.Series) -> pl.Series:
    """The cells as they were before `guarded`."""
    return cells.str.replace(f"^'({_FORMULA})", "$1") if cells.str.starts_with("'").any() else cells


def is_plain(kind: pl.DataType) -> bool:
    """Whether cells of this type are numbers, truth values or dates, which any table can hold."""
    return kind.is_numeric() or kind in (pl.Boolean, pl.Date, pl.Datetime, pl.Time)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any type as text. Lists and structures become JSON, and bytes hexadecimal."""
    if cells.dtype.is_nested():
        texts = [
            None if cell is None else json.dumps(cell, ensure_ascii=False, default=str) for cell in cells.to_list()
        ]
        return pl.Series(cells.name, texts, pl.String)
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)
