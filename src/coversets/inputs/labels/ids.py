"""Song ids: the `--ids` list, and finding the songs that another file names."""

from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.inputs.loaded import TAGS
from coversets.inputs.tables.parquet import is_parquet
from coversets.inputs.tables.table import ROW, Table, is_frame, line_frame, read_table, text_table
from coversets.inputs.tables.text import read_text

ID_HEADERS = ("track_id", "perf_id", "version_id", "song_id", "path", "file", "filename")
_COLUMNS = {
    "id": ID_HEADERS,
    **dict.fromkeys(("title", "artist", "album", "date", "original_date", "compilation"), ()),
    "year": ("release_year",),
}
_FEATURE_SUFFIX = r"_(hpcp|crema|cens|vamp_.*)$"
_EXTENSION = r"\.[A-Za-z][A-Za-z0-9]{1,3}$"


def read_ids(source: Any) -> pl.DataFrame:
    """`id` and any tags, from a table with an `id` column, a file with an id per line, or a sequence."""
    if is_frame(source) or (isinstance(source, str | PathLike) and is_parquet(Path(source))):
        table = read_table(source, _COLUMNS, ["id"])
    elif isinstance(source, str | PathLike):
        data = read_text(path := Path(source))
        table = text_table(path, data, _COLUMNS, ["id"]) or Table(
            line_frame(data).rename({"line": "id"}), str(path), "line"
        )
    else:
        table = Table(
            pl.DataFrame({"id": [str(name) for name in source]}, {"id": pl.String}).with_row_index(ROW), "ids", "item"
        )
    return pl.DataFrame([table.unique_text("id"), *(table.text(tag, required=False) for tag in TAGS if tag in table)])


def with_ids(songs: pl.DataFrame, source: Any) -> pl.DataFrame:
    """Name bare rows in order. Songs that have names already keep them, and gain the table's tags."""
    given = read_ids(source)
    name = source if isinstance(source, str | PathLike) else "ids"
    if songs["id"].dtype != pl.String and not songs["id"].cast(pl.String).is_in(given["id"].implode()).all():
        if len(given) != len(songs):
            raise InputError(f"{name}: {len(given):,} ids, but the input has {len(songs):,} songs")
        return songs.with_columns(given)
    rows = locate(songs["id"], given["id"])
    if (rows < 0).all():
        raise InputError(f"{name}: none of its ids, such as {given['id'].first()!r}, is a song of the input")
    tags = given.drop("id").select(pl.all().gather(pl.Series(rows).replace(-1, None)))
    return songs.with_columns(tag.fill_null(songs[tag.name]) if tag.name in songs else tag for tag in tags)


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
    rows = np.arange(len(ids)) if names.equals(ids) else _rows_of(names, ids)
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
            places = _rows_of(_unambiguous(of_name(wanted.gather(asking))), _unambiguous(of_id(spare.gather(free))))
            found[asking[places >= 0]] = claimed = free[places[places >= 0]]
            is_free[claimed] = False
    rows[missing] = found[_rows_of(names.gather(missing), strays)]
    return rows


def _rows_of(names: pl.Series, ids: pl.Series) -> np.ndarray:
    numbered = pl.DataFrame({"name": ids}).with_row_index("row")
    found = pl.DataFrame({"name": names}).join(numbered, "name", "left", maintain_order="left")
    return found["row"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def _unambiguous(keys: pl.Series) -> pl.Series:
    """Null in place of those that are repeated."""
    return keys if keys.n_unique() == len(keys) else keys.set(keys.is_duplicated(), None)
