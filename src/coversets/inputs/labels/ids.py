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
from coversets.inputs.loaded import AUDIO_TAGS, TAGS, Lists, Loaded
from coversets.inputs.tables.numbers import plainly_typed
from coversets.inputs.tables.parquet import is_parquet
from coversets.inputs.tables.table import ROW, Columns, Table, is_frame, line_frame, read_table, text_table
from coversets.inputs.tables.text import read_text

ID_HEADERS = ("track_id", "perf_id", "version_id", "song_id", "path", "file", "filename")
_COLUMNS = {
    "id": ID_HEADERS,
    **dict.fromkeys(AUDIO_TAGS, ()),
    "work_id": ("mb_workid", "musicbrainz_workid"),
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
    tags = [table.tag(tag, tag) for tag in TAGS if tag in table]
    taken = {"id", "holds", *VERDICT_COLUMNS, *(tag.name for tag in tags)}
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
    """Name bare rows in order. Songs that have names keep them, and lists gain the other ids as lone songs."""
    ids, own = given.table["id"], loaded.songs["id"]
    if isinstance(loaded, Lists) and loaded.naming != "rows":
        return _with_listed_ids(loaded, given)
    if loaded.naming != "rows" or (len(ids) > len(own) and own.cast(pl.String).is_in(ids.implode()).all()):
        return loaded
    if len(ids) != len(own):
        raise InputError(f"{given.name}: {len(ids):,} ids, but the input has {len(own):,} songs")
    return replace(loaded, songs=loaded.songs.with_columns(ids))


def _with_listed_ids(loaded: Lists, given: Ids) -> Lists:
    ids, own = given.table["id"], loaded.songs["id"]
    is_listed = locate(ids, own) >= 0
    if own.dtype != pl.String and is_listed.sum() < len(own):  # The lists' numbers may be rows of the ids.
        numbers = own.to_numpy()
        are_rows = numbers.min() >= 0 and numbers.max() < len(ids)
        if len(ids) == len(own) and (are_rows or not is_listed.any()):
            return replace(loaded, songs=ids.to_frame())
        if are_rows and not is_listed.any():
            own, is_listed = ids.gather(numbers), np.isin(np.arange(len(ids)), numbers)
    if not is_listed.any():
        raise InputError(f"{given.name}: none of its ids, such as {ids.first()!r}, is a song of the input")
    lone = ids.filter(~is_listed)
    numbers_or_text = plainly_typed(lone) if len(lone) else own.clear()
    songs = pl.concat([own, numbers_or_text] if numbers_or_text.dtype == own.dtype else [own.cast(pl.String), lone])
    graph = loaded.graph
    starts = np.r_[graph.starts, np.full(len(lone), graph.starts[-1])]
    return replace(
        loaded, songs=songs.to_frame(), graph=replace(graph, starts=starts, split_ties=np.zeros(len(songs), bool))
    )


def as_spelled(names: pl.Series, ids: pl.Series) -> pl.Series:
    """The names less the white space around them, unless that is part of an id."""
    stripped = names.str.strip_chars()
    return stripped if stripped.equals(names) else names.zip_with(names.is_in(ids.cast(pl.String).implode()), stripped)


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

    A name that is no id may differ in outer spaces, Unicode form, slashes, extension or folder, if that leaves one
    candidate which no other name has claimed.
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
        texts.str.strip_chars().str.normalize("NFC").str.replace_all("\\", "/", literal=True).str.strip_prefix("./")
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


def locate_on_path(names: pl.Series, ids: pl.Series) -> np.ndarray:
    """As `locate`, but a name may only have more or fewer folders than the id, and no other ones."""
    rows = locate(names, ids)
    found = np.flatnonzero(rows >= 0)
    first, second = (
        ("/" + unquoted(texts.cast(pl.String)).str.normalize("NFC").str.replace_all(r"(^\./)|\\", "/"))
        .str.replace(r"[^/]*$", "")
        .str.replace(r"^/+", "/")
        for texts in (names.gather(found), ids.gather(rows[found]))
    )
    is_on_path = pl.select(pl.lit(first).str.ends_with(pl.lit(second)) | pl.lit(second).str.ends_with(pl.lit(first)))
    rows[found[~is_on_path.to_series().to_numpy()]] = -1
    return rows


def rows_of(names: pl.Series, ids: pl.Series) -> np.ndarray:
    """The row of each name among the ids, exactly as it is spelled, or -1."""
    numbered = pl.DataFrame({"name": ids}).with_row_index("row")
    found = pl.DataFrame({"name": names}).join(numbered, "name", "left", maintain_order="left")
    return found["row"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def _unambiguous(keys: pl.Series) -> pl.Series:
    """The keys, with null in place of those that are repeated."""
    return keys if keys.n_unique() == len(keys) else keys.set(keys.is_duplicated(), None)
