"""Numbering the songs that a table of neighbour lists names, with no Python object per song or pair."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np
import polars as pl

from coversets.core.formula_guard import unguarded
from coversets.inputs.scores.text_codes import coded_texts
from coversets.inputs.tables.table import plain_text
from coversets.runtime import tasks
from coversets.runtime.compiled import kernel

_PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"

Refuse = Callable[[int, str], NoReturn]


def streamed_column(frame: pl.LazyFrame, expression: pl.Expr) -> pl.Series:
    return frame.select(expression).collect(engine="streaming").to_series()


def coded_ends(
    frame: pl.LazyFrame, is_scored: np.ndarray, refuse: Refuse, guarded: bool
) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """Number the songs: their sorted ids, and the query and match columns as rows of those.

    A row with no match and no score, or with FAISS's -1 for a match, only says that its query is a song. It comes
    back as a self-match.
    """
    ends = ("query", "match")
    for end in ends:
        plain_text(frame.select(end).head(0).collect().to_series())
    if (codes := _as_row_numbers(frame, ends)) is not None:
        return _recoded(pl.Series(np.arange(max(int(code.max()) for code in codes) + 1)), codes)
    names, codes = coded_texts(frame, ends, len(is_scored))
    names = plain_text(names)
    is_blank, is_filler = names.is_null().to_numpy(), names.eq_missing("-1").to_numpy()
    if is_blank.any() or is_filler.any():
        for end, is_missing in zip(ends, (is_blank[codes[0]], is_blank[codes[1]] & is_scored), strict=True):
            if is_missing.any():
                refuse(int(is_missing.argmax()), f"the {end} is missing")
        is_no_match = is_blank | (is_filler & ~is_filler[codes[0]].any())
        codes[1] = np.where(is_no_match[codes[1]], codes[0], codes[1])
    if names.head(100).str.contains(_PLAIN_INTEGER).all() and names.str.contains(_PLAIN_INTEGER).all():
        return _recoded(names.cast(pl.Int64), codes)
    is_ascii = names.str.len_bytes().sum() == names.str.len_chars().sum()
    names = unguarded(names) if guarded else names
    return _recoded(names if is_ascii else names.str.normalize("NFC"), codes)


def _as_row_numbers(frame: pl.LazyFrame, ends: tuple[str, str]) -> list[np.ndarray] | None:
    """Both columns as integers, if they hold small whole numbers and nothing else. `007` is text."""
    codes = []
    for end in ends:
        kind, numbers = frame.collect_schema()[end], pl.col(end).cast(pl.Int32, strict=False)
        if kind == pl.String:
            is_plain = ~pl.col(end).str.starts_with("0") | (pl.col(end) == "0")
            numbers = pl.when(is_plain & ~pl.col(end).str.starts_with("+")).then(numbers)
        if not (kind.is_integer() or kind == pl.String) or streamed_column(frame.head(100), numbers).has_nulls():
            return None
        column = streamed_column(frame, numbers)
        if column.is_empty() or column.has_nulls():
            return None
        codes.append(code := column.to_numpy())
        if code.min() < 0 or code.max() > 4 * len(code):
            return None
    return codes


def _recoded(names: pl.Series, codes: list[np.ndarray]) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The sorted, distinct names that are in use, and both columns of codes as rows of those."""
    used = np.zeros(len(names), bool)
    tasks.fill(_mark, codes, used)
    if used.all() and names.dtype.is_integer() and (names.to_numpy() == np.arange(len(names))).all():
        return names, codes[0], codes[1]
    order = np.flatnonzero(used)[names.filter(used).arg_sort().to_numpy()]
    ids = names.gather(order)
    is_first = (ids != ids.shift(1)).fill_null(True).to_numpy()
    rows = np.zeros(len(names), np.int32)
    rows[order] = np.cumsum(is_first) - 1
    queries, matches = tasks.in_threads(_gathered, codes, rows)
    return ids.filter(is_first), queries, matches


@kernel
def _mark(codes: np.ndarray, used: np.ndarray) -> None:
    """NumPy would first widen all the codes, here and in `_gathered`."""
    for code in codes:
        if not used[code]:  # Two threads that only read do not fight over the cache.
            used[code] = True


@kernel
def _gathered(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows[codes]
