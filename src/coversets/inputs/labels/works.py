"""Labels: which work each song is a version of."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.inputs.labels import published
from coversets.inputs.labels.ids import ID_HEADERS, locate
from coversets.inputs.tables.numbers import GAPS
from coversets.inputs.tables.parquet import is_parquet
from coversets.inputs.tables.table import is_frame, plain_text, read_table, text_table
from coversets.inputs.tables.text import read_text
from coversets.runtime.progress import counted, log

_COLUMNS = {
    "id": ID_HEADERS,
    "work": ("work_id", "clique", "clique_id", "set_id", "label"),
    "original": (),
    "split": (),
}
_LONE = ["-1", "-1.0", *GAPS]  # DBSCAN and its kin write -1, and R writes NA.


def read_labels(source: Any) -> tuple[pl.DataFrame, bool]:
    """`id`, `work` (null if lone), maybe `original`, `split` and `alias`; and whether lone songs are left out."""
    if isinstance(source, Mapping):
        works = [None if work is None else str(work) for work in source.values()]
        source = pl.DataFrame({"id": list(map(str, source)), "work": works}, {"id": pl.String, "work": pl.String})
    if is_frame(source) or is_parquet(path := Path(source)):
        table = read_table(source, _COLUMNS, ["id", "work"])
    elif path.is_dir():
        return published.from_folders(path), False
    elif path.suffix.lower() == ".jsonl":
        return published.from_json_lines(path), False
    elif found := text_table(path, data := read_text(path), _COLUMNS, ["id", "work"]):
        table = found
    elif data_set := published.from_text(path, data):
        return data_set
    else:
        raise InputError(
            f"{path}: labels need a header with the columns id and work, or one of the formats in the docs"
        )
    others = [table.text(column, required=False) for column in ("work", "split") if column in table]
    flags = [table.flags("original")] if "original" in table else []
    return pl.DataFrame([table.unique_text("id"), *others, *flags]), False


def labels_for(ids: pl.Series, source: Any, *, partial: bool = False) -> pl.DataFrame:
    """A row per song, in which `work` is an integer from 0, and a lone song has its own. `name` is as given.

    `source` is a file, a frame, a mapping from id to work, or the works in row order. With `partial`, songs that
    it does not name are lone.
    """
    if isinstance(source, str | PathLike | Mapping) or is_frame(source):
        name = str(source) if isinstance(source, str | PathLike) else "labels"
        labels, omits_lone = read_labels(source)
        labels = _aligned(ids, labels, name, partial or omits_lone)
    else:
        works = [None if work is None or work != work else str(work) for work in source]
        if len(works) != len(ids):
            raise InputError(f"{counted(len(works), 'label')} for {counted(len(ids), 'song')}")
        labels = pl.DataFrame({"work": plain_text(pl.Series(works, dtype=pl.String))})
    names = null_if_lone(labels["work"])
    return labels.with_columns(work=integer_labels(names), name=names)


def null_if_lone(names: pl.Series) -> pl.Series:
    """The names of works or clusters, less the usual ways to say that a song has none."""
    return names.set(names.cast(pl.String).str.to_lowercase().is_in(_LONE).fill_null(False), None)


def original_flags(labels: pl.DataFrame) -> np.ndarray | None:
    """Which songs the `original` column marks, if there is one."""
    if "original" not in labels:
        return None
    return labels["original"].fill_null(False).to_numpy()


def in_split(labels: pl.DataFrame, split: str | None) -> np.ndarray:
    """Which songs have this value in the `split` column. With none, all."""
    if split is None:
        return np.ones(len(labels), bool)
    if "split" not in labels or split not in labels["split"]:
        raise InputError(f"the labels have no `split` column with the value {split!r}")
    return (labels["split"] == split).fill_null(False).to_numpy()


def integer_labels(names: pl.Series) -> np.ndarray:
    """Equal names get equal numbers from 0, and each null its own."""
    numbers = (names.rank("dense").cast(pl.Int64) - 1).fill_null(-1).to_numpy(writable=True)
    lone = numbers < 0
    numbers[lone] = numbers.max(initial=-1) + 1 + np.arange(lone.sum())
    return numbers


def _aligned(ids: pl.Series, labels: pl.DataFrame, name: str, partial: bool) -> pl.DataFrame:
    if labels.is_empty():
        raise InputError(f"{name}: has no labels")
    for repeated in labels["id"].filter(labels["id"].is_duplicated())[:1]:
        raise InputError(f"{name}: {repeated!r} is a version of two works")
    rows = locate(ids, labels["id"])
    if "alias" in labels and (rows < 0).all():
        labels = labels.drop_nulls("alias").unique("alias", maintain_order=True) if labels["alias"].count() else labels
        rows = locate(ids, labels["alias"].fill_null(labels["id"]))
    is_bare = len(ids) == len(labels) and (ids.cast(pl.String) == pl.Series(np.arange(len(ids))).cast(pl.String)).all()
    if is_bare and (rows < 0).any():
        log.warning("The songs have row numbers for ids, so the labels are taken in row order.")
        return labels
    missing = np.flatnonzero(rows < 0)
    if len(missing) == len(ids):
        raise InputError(f"{name}: its ids, such as {labels['id'].first()!r}, are not the songs', such as {ids[0]!r}")
    if len(missing) and not partial:
        raise InputError(
            f"{name}: no label for {counted(len(missing), 'song')}, such as {ids[int(missing[0])]!r}; "
            "--partial counts such songs as lone"
        )
    if unused := len(labels) - (len(ids) - len(missing)):
        log.warning(f"Left out of the scores: {counted(unused, 'labelled song')} that the run does not have.")
    return labels.select(pl.all().gather(pl.Series(rows).replace(-1, None)))
