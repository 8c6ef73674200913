"""The row of totals that a spreadsheet's user leaves under a table."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

from coversets.inputs.tables.numbers import NumberError, is_value, parse_numbers

TOTAL = re.compile(r"((grand |sub)?totals?|sum|average|mean|count|summe|gesamt|totaal|totale):?", re.IGNORECASE)


def without_totals(cells: pl.DataFrame, skipped_columns: int = 0) -> pl.DataFrame:
    """The table less a last row that is headed like a total, and holds nothing else but totals."""
    last = enumerate(cells.row(-1) if len(cells) > 1 else ())
    filled = [
        (place, str(cell).strip()) for place, cell in last if place >= skipped_columns and str(cell or "").strip()
    ]
    if len(filled) == 1 and filled[0][1] == "```":  # The end of a table that was pasted from Markdown.
        return cells[:-1]
    if not filled or cells.width - skipped_columns < 2 or not TOTAL.fullmatch(filled[0][1]):
        return cells
    are_totals = (is_value(cell) and _ends_in_total(cells.to_series(place)) for place, cell in filled[1:20])
    return without_totals(cells[:-1], skipped_columns) if 2 * sum(are_totals) >= len(filled[1:20]) else cells


def _ends_in_total(column: pl.Series) -> bool:
    with suppress(NumberError):
        total = parse_numbers(column[-1:]).to_numpy()[0]
        if total == column[:-1].count():
            return True
        return is_total(total, parse_numbers(column[:-1]).drop_nulls().to_numpy())
    return False


def is_total(total: float, values: np.ndarray) -> bool:
    """Whether it is the values' sum or mean, as rounded for showing."""
    return any(
        np.isclose(total, values.sum() / count, rtol=1e-3, atol=0.006 / count) for count in (1, max(1, len(values)))
    )
