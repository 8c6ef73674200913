"""Song ids: the `--ids` list, and finding the songs that another file names."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.core.layout import VERDICT_COLUMNS
from coversets.inputs.loaded import TAGS, Loaded
from coversets.inputs.tables.parquet import is_parquet
from coversets.inputs.tables.table import ROW, Columns, Table, is_frame, line_frame, read_table, text_table
from coversets.inputs.tables.text import read_text

ID_HEADERS = ("track_id", "perf_id", "version_id", "song_id", "path", "file", "filename")
_COLUMNS = {
    "id": ID_HEADERS,
    **dict.fromkeys(("title", "artist", "album", "date", "original_date", "compilation"), ()),
    "year": ("release_year",),
}
_FEATURE_SUFFIX = r"_(hpcp|crema|cens|vamp_.*)$"
_EXTENSION = r"\.[A-Za-z][A-Za-z0-9]{1,3}$"


class Ids(NamedTuple):
    """`table` has `id`, then the user's other columns. `name` is for messages."""

    table: pl.DataFrame
    name: str


def read_ids(source: Any) -> Ids:
    """Read a table with an `id` column, a file with an id per line, or a sequence."""
    if isinstance(source, Ids):
        return source
    table = id_table(source, _COLUMNS, others=True)
    tags = [
        table.typed(tag) if tag == "year" or table.unit != "line" else table.text(tag, required=False)
        for tag in TAGS
        if tag in table
    ]
    taken = {"id", *VERDICT_COLUMNS, *(tag.name for tag in tags)}
    others = [column.alias(f"your_{column.name}") if column.name in taken else column for column in table.others()]
    distinct = {column.name: column for column in [table.unique_text("id"), *tags, *others]}
    return Ids(pl.DataFrame(list(distinct.values())), table.name)


def id_table(source: Any, columns: Columns, *, others: bool = False) -> Table:
    """A table with an `id` column, from such a table, a file with an id per line, or a sequence."""
    if is_frame(source) or (isinstance(source, str | PathLike) and is_parquet(Path(source))):
        return read_table(source, columns, ["id"], others=others)
    if isinstance(source, str | PathLike):
        data = read_text(path := Path(source))
        table = text_table(path, data, columns, ["id"], others=others)
        return table or Table(line_frame(data).rename({"line": "id"}), str(path), "line")
    names = pl.DataFrame({"id": [str(name) for name in source]}, {"id": pl.String})
    return Table(names.with_row_index(ROW), "ids", "item")


def with_ids(loaded: Loaded, given: Ids) -> Loaded:
    """Name bare rows in order. Songs that have names already keep them."""
    ids, own = given.table["id"], loaded.songs["id"]
    if own.dtype == pl.String:
        return loaded
    are_covered = own.cast(pl.String).is_in(ids.implode())
    if loaded.naming == "rows":
        is_naming = len(ids) == len(own) or not are_covered.all()
    else:  # Lists name their songs by numbers, which may be rows.
        are_rows = len(ids) == len(own) and own.equals(pl.int_range(len(own), eager=True))
        is_naming = not are_covered.any() or (are_rows and not are_covered.all())
    if not is_naming:
        return loaded
    if len(ids) != len(own):
        raise InputError(f"{given.name}: {len(ids):,} ids, but the input has {len(own):,} songs")
    return replace(loaded, songs=loaded.songs.with_columns(ids))


def unquoted(names: pl.Series) -> pl.Series:
    quoted = names.filter(names.str.contains("%", literal=True)).unique()
    return names.replace(quoted, pl.Series([unquote(name) for name in quoted], dtype=pl.String))


def _plain(names: pl.Series) -> pl.Series:
    return names


def _stem(names: pl.Series) -> pl.Series:
    return names.str.replace(_EXTENSION, "")


def _last_part(names: pl.Series) -> pl.Series:
    return names.str.split("/").list.last()


def _base(names: pl.Series) -> pl.Series:
    return _last_part(_stem(names)).str.replace(_FEATURE_SUFFIX, "")


# What to take of a name and of an id, from the strictest.
_LOOSER = [
    (_plain, _plain), (unquoted, unquoted), (_stem, _plain), (_plain, _stem), (_stem, _stem), (_base, _base),
    (_last_part, _base), (_base, _last_part),
]  # fmt: skip


def locate(names: pl.Series, ids: pl.Series) -> np.ndarray:
    """The row of each name among the ids, or -1.

    A name that is no id may differ in Unicode form, slashes, extension or folder, if that leaves one candidate
    which no other name has claimed.
    """
    names, ids = names.cast(pl.String), ids.cast(pl.String)
    rows = np.arange(len(ids)) if names.equals(ids) else rows_of(names, ids)
    missing = np.flatnonzero(rows < 0)
    if not len(missing):
        return rows
    is_free = np.ones(len(ids), bool)
    is_free[rows[rows >= 0]] = False
    strays = names.gather(missing).unique()
    wanted, spare = (
        texts.str.normalize("NFC").str.replace_all("\\", "/", literal=True).str.strip_prefix("./")
        for texts in (strays, ids)
    )
    found = np.full(len(strays), -1)
    for of_name, of_id in _LOOSER:
        asking, free = np.flatnonzero(found < 0), np.flatnonzero(is_free)
        if len(asking) and len(free):
            places = rows_of(_unambiguous(of_name(wanted.gather(asking))), _unambiguous(of_id(spare.gather(free))))
            found[asking[places >= 0]] = claimed = free[places[places >= 0]]
            is_free[claimed] = False
    rows[missing] = found[rows_of(names.gather(missing), strays)]
    return rows


def rows_of(names: pl.Series, ids: pl.Series) -> np.ndarray:
    """The row of each name among the ids, exactly as it is spelled, or -1."""
    numbered = pl.DataFrame({"name": ids}).with_row_index("row")
    found = pl.DataFrame({"name": names}).join(numbered, "name", "left", maintain_order="left")
    return found["row"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def _unambiguous(keys: pl.Series) -> pl.Series:
    """The keys, with null in place of those that are repeated."""
    return keys if keys.n_unique() == len(keys) else keys.set(keys.is_duplicated(), None)
