"""A result folder, read back."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.core import layout
from coversets.core.errors import InputError
from coversets.core.formula_guard import guarded
from coversets.inputs.labels.ids import as_spelled, locate, rows_of
from coversets.inputs.labels.works import integer_labels
from coversets.inputs.loaded import TAGS
from coversets.inputs.tables.parquet import read_parquet
from coversets.inputs.tables.table import read_table
from coversets.inputs.tables.text import read_text

_RANKING = {"query": pl.Int32, "rank": pl.Int32, "match": pl.Int32, "probability": pl.Float64, "distance": pl.Float64}
_ENDS = ("query", "match")


@dataclass(frozen=True)
class SavedResult:
    """`songs` is `sets.csv`, with our columns as text. `ranking` names them by row, and is in order of rank."""

    folder: Path
    songs: pl.DataFrame
    ranking: pl.DataFrame

    @property
    def labels(self) -> np.ndarray:
        return integer_labels(self.songs["set"])

    def audio_root(self) -> Path | None:
        """The folder that the ids are paths in, if the input was audio."""
        root = read_run(self.folder).get("audio_root")
        return None if root is None else Path(root)

    def input_ranking(self) -> pl.DataFrame | None:
        """The input's own lists. Where we whitened embeddings the folder has none, or from format 1 the wrong ones."""
        path = self.folder / layout.INPUT_RANKING
        is_own = path.exists() and "whitened" not in read_run(self.folder).get("input", "")
        return read_parquet(path) if is_own else None


def read_run(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_text(folder / layout.RUN)))
    except (json.JSONDecodeError, TypeError) as error:
        raise InputError(f"{folder / layout.RUN}: not whole JSON") from error


def read_sets(folder: Path) -> pl.DataFrame:
    """`sets.csv` as text, with its tags but no other columns of the user's."""
    if not (folder / layout.SETS).is_file():
        raise InputError(f"{folder}: not a result folder, since it has no {layout.SETS}")
    optional = (*layout.VERDICT_COLUMNS, *TAGS)
    sets = read_table(folder / layout.SETS, dict.fromkeys(("id", *optional), ()), ["id", "set", "is_original"])
    return pl.DataFrame(
        [sets.spaced_text("id"), *(sets.text(name, required=False) for name in optional if name in sets)]
    )


def read_result(folder: Path, order: pl.Series | None = None) -> SavedResult:
    """Read a result with its songs in the input's order, or in this one of ids, however `sets.csv` was sorted."""
    songs = read_sets(folder)
    given = (
        read_parquet(path) if (path := folder / layout.INPUT_SONGS).exists() and "format" in read_run(folder) else None
    )
    order = order if given is None else given["id"].cast(pl.String)
    if order is not None and not songs["id"].equals(order):
        rows = rows_of(order, as_spelled(songs["id"], order))
        if len(order) != len(songs) or (rows < 0).any():
            raise InputError(f"{folder / layout.SETS}: does not have the songs that `find` wrote there: run it again")
        songs = songs[rows].with_columns(order)
    if given is not None:
        songs = songs.select(name for name in ("id", *layout.VERDICT_COLUMNS) if name in songs).hstack(given.drop("id"))
    path = folder / layout.RANKING
    ranking = _streamed_ranking(path, songs["id"])
    return SavedResult(folder, songs, _edited_ranking(path, songs["id"]) if ranking is None else ranking)


def _streamed_ranking(path: Path, ids: pl.Series) -> pl.DataFrame | None:
    """With no text held, as millions of songs need. None unless the file is as `find` wrote it."""
    with suppress(OSError, pl.exceptions.PolarsError):
        table = pl.scan_csv(path.absolute(), glob=False, schema=_RANKING | dict.fromkeys(_ENDS, pl.String))
        rows = pl.col(_ENDS).cast(pl.Enum(guarded(ids))).to_physical().cast(pl.Int32)
        if pl.scan_csv(path.absolute(), glob=False, infer_schema=False).collect_schema().names() != list(_RANKING):
            return None
        ranking = table.with_columns(rows, pl.col(pl.Float64).fill_nan(None)).collect(engine="streaming")
        places = ranking["query"].cast(pl.Int64) * 2**32 + ranking["rank"]
        if not places.has_nulls() and not ranking["match"].has_nulls() and places.is_sorted():
            return ranking
    return None


def _edited_ranking(path: Path, ids: pl.Series) -> pl.DataFrame:
    """After a spreadsheet has sorted or saved it."""
    table, ranking = read_table(path, dict.fromkeys(_RANKING, ()), list(_RANKING)), {}
    for column in _RANKING:
        if column in _ENDS:
            ranking[column] = locate(names := as_spelled(table.spaced_text(column), ids), ids)
            for row in np.flatnonzero(ranking[column] < 0)[:1]:
                table.refuse(row, f"{names[int(row)]!r} is not in {layout.SETS}")
        else:
            ranking[column] = table.numbers(column)
    return pl.DataFrame(ranking, nan_to_null=True).sort("query", "rank")
