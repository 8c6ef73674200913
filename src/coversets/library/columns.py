"""The user's own columns, such as years. The library keeps them by key, in a table whose column `id` holds the keys."""

import numpy as np
import polars as pl

from coversets.core.formula_guard import as_text
from coversets.library.store import Store

_EMPTY = {"id": pl.Int32}


def note_columns(store: Store, keys: np.ndarray, given: pl.DataFrame, *, clears: bool = True) -> None:
    """Replace these songs' values in these columns. An empty cell `clears` one."""
    store.tables.write("columns", _updated(store.tables.read("columns", _EMPTY), keys, given, clears=clears))


def transfer_columns(store: Store, heirs: dict[int, int]) -> None:
    """Move some keys' values to others."""
    stored = store.tables.read("columns", _EMPTY)
    if (is_moved := stored["id"].is_in(list(heirs))).any():
        moved = stored.filter(is_moved)
        keys = moved["id"].replace(heirs).to_numpy()
        store.tables.write("columns", _updated(stored.filter(~is_moved), keys, moved.drop("id"), clears=False))


def _updated(stored: pl.DataFrame, keys: np.ndarray, given: pl.DataFrame, *, clears: bool) -> pl.DataFrame:
    size = 1 + max(keys.max(), stored["id"].to_numpy().max(initial=0))
    old, new = _places(stored["id"].to_numpy(), size), _places(keys, size)
    all_keys = np.flatnonzero((old >= 0) | (new >= 0)).astype(np.int32)
    old, new = old[all_keys], new[all_keys]
    columns = {column.name: _gathered(column, old) for column in stored.drop("id")}
    for column in given:
        values = _gathered(column, new)
        if column.name in columns:
            is_replaced = pl.Series(new >= 0) if clears else values.is_not_null()
            values = _overlaid(columns[column.name], values, is_replaced)
        columns[column.name] = values
    return pl.DataFrame([pl.Series("id", all_keys), *columns.values()])


def _overlaid(under: pl.Series, over: pl.Series, is_over: pl.Series) -> pl.Series:
    """Values from either column, in a type that holds all of those."""
    if not under.filter(~is_over).count():
        return over
    if not over.count():
        over = pl.repeat(None, len(over), dtype=under.dtype, eager=True).alias(over.name)
    if under.dtype != over.dtype and not (under.dtype.is_numeric() and over.dtype.is_numeric()):
        under, over = as_text(under), as_text(over)
    return over.zip_with(is_over, under)


def _places(keys: np.ndarray, size: int) -> np.ndarray:
    places = np.full(size, -1, np.int32)
    places[keys] = np.arange(len(keys))
    return places


def _gathered(column: pl.Series, places: np.ndarray) -> pl.Series:
    return column.gather(pl.Series(places).replace(-1, None))


def with_columns(store: Store, songs: pl.DataFrame, keys: np.ndarray, rows_by_key: np.ndarray) -> pl.DataFrame:
    """The songs with the user's columns, which take the place of tags wherever they have a value."""
    stored = store.tables.read("columns", _EMPTY)
    if stored.width == 1:
        return songs
    stored_keys = stored["id"].to_numpy()
    places, of_copy = _places(stored_keys, len(rows_by_key))[keys], np.full(len(songs) + 1, -1, np.int32)
    of_copy[rows_by_key[stored_keys]] = np.arange(len(stored))
    places = np.where(places >= 0, places, of_copy[:-1])
    columns = {column.name: column for column in songs}
    for column in stored.drop("id"):
        if (values := _gathered(column, places)).count():
            tag = columns.get(column.name)
            columns[column.name] = values if tag is None else _overlaid(tag, values, values.is_not_null())
    return pl.DataFrame(list(columns.values()))
