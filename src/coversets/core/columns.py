"""Columns of the table of songs, which has only those that the input gave."""

import polars as pl

from coversets.core.formula_guard import as_text


def text_column(songs: pl.DataFrame, name: str) -> pl.Expr:
    """A column as text, all null if the songs lack it."""
    cells = as_text(songs[name]) if name in songs else pl.repeat(None, len(songs), dtype=pl.String, eager=True)
    return pl.lit(cells.alias(name))
