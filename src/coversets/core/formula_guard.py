"""Text in table cells. A spreadsheet must not run it as a formula, and our readers must get it back unchanged."""

import polars as pl

# An apostrophe makes a cell text. Cells that already look guarded get one more, so that undoing is exact.
_FORMULA = r"'*[\s]*[=+\-@]|'*[\t\r]"


def guarded(cells: pl.Series) -> pl.Series:
    """The cells with an apostrophe before any text that a spreadsheet would run."""
    return cells.str.replace(f"^({_FORMULA})", "'$1") if cells.dtype == pl.String else cells


def unguarded(cells: pl.Series) -> pl.Series:
    """The cells as they were before `guarded`."""
    return cells.str.replace(f"^'({_FORMULA})", "$1") if cells.str.starts_with("'").any() else cells
