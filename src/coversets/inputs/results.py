"""A result folder, read back."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from coversets import layout
from coversets.errors import InputError
from coversets.inputs.ids import locate
from coversets.inputs.labels import integer_labels
from coversets.inputs.loaded import TAGS
from coversets.inputs.tables import read_parquet, read_table
from coversets.inputs.text import read_text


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
    columns = ["query", "rank", "match", "probability", "distance"]
    table = read_table(folder / layout.RANKING, dict.fromkeys(columns, ()), columns)
    ranking = {}
    for column in columns:
        if column in ("query", "match"):
            ranking[column] = locate(names := table.text(column), songs["id"])
            for row in np.flatnonzero(ranking[column] < 0)[:1]:
                table.refuse(row, f"{names[int(row)]!r} is not in {layout.SETS}")
        else:
            ranking[column] = table.numbers(column)
    return SavedResult(folder, songs, pl.DataFrame(ranking, nan_to_null=True).sort("query", "rank"))
