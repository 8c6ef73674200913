"""A result folder, read back."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core import layout
from coversets.core.errors import InputError
from coversets.core.formula_guard import guarded
from coversets.inputs.labels.ids import locate
from coversets.inputs.labels.works import integer_labels
from coversets.inputs.loaded import TAGS
from coversets.inputs.tables.parquet import read_parquet
from coversets.inputs.tables.table import read_table
from coversets.inputs.tables.text import read_text

_RANKING = {"query": pl.Int32, "rank": pl.Int32, "match": pl.Int32, "probability": pl.Float64, "distance": pl.Float64}
_ENDS = ("query", "match")


@dataclass(frozen=True)
class SavedResult:
    """`songs` is `sets.csv` as text. In `ranking`, `query` and `match` are its row numbers, in order of rank."""

    folder: Path
    songs: pl.DataFrame
    ranking: pl.DataFrame

    @property
    def labels(self) -> np.ndarray:
        return integer_labels(self.songs["set"])

    def audio_root(self) -> Path | None:
        """The folder that the ids are paths in, if the input was audio."""
        try:
            root = json.loads(read_text(self.folder / layout.RUN)).get("audio_root")
        except json.JSONDecodeError as error:
            raise InputError(f"{self.folder / layout.RUN}: not whole JSON") from error
        return None if root is None else Path(root)

    def input_ranking(self) -> pl.DataFrame | None:
        path = self.folder / layout.INPUT_RANKING
        return read_parquet(path) if path.exists() else None


def read_result(folder: Path) -> SavedResult:
    if not (folder / layout.SETS).is_file():
        raise InputError(f"{folder}: not a result folder, since it has no {layout.SETS}")
    optional = ("set", "confidence", "is_original", "original_basis", "duplicate_of", "set_kind", *TAGS)
    sets = read_table(folder / layout.SETS, dict.fromkeys(("id", *optional), ()), ["id", "set", "is_original"])
    songs = pl.DataFrame(
        [sets.unique_text("id"), *(sets.text(name, required=False) for name in optional if name in sets)]
    )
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
            ranking[column] = locate(names := table.text(column), ids)
            for row in np.flatnonzero(ranking[column] < 0)[:1]:
                table.refuse(row, f"{names[int(row)]!r} is not in {layout.SETS}")
        else:
            ranking[column] = table.numbers(column)
    return pl.DataFrame(ranking, nan_to_null=True).sort("query", "rank")
