"""An export may replace an earlier one of its kind, and nothing else."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from coversets.core.errors import OptionError

_OPENING_BYTES = 9  # So many are the same in all exports of a format.


def refuse_foreign(existing: Path, new: Path, format: str) -> None:
    if not existing.is_file() or not existing.stat().st_size:
        return
    if format == "decisions":  # Users write these too.
        if not set(existing.read_bytes().splitlines()) <= set(new.read_bytes().splitlines()):
            raise OptionError(f"{existing}: has lines that the export would lose: choose a new name")
    elif _mark_of(existing, format) != _mark_of(new, format):
        raise OptionError(f"{existing}: exists, and is no earlier export of this kind: choose a new name")


def _mark_of(path: Path, format: str) -> object:
    with path.open("rb") as file:
        if format.startswith("parquet"):
            with suppress(pl.exceptions.PolarsError):
                return list(pl.read_parquet_schema(file))[:2]
        if format == "trec":
            return file.readline(1 << 16).split()[-1:]
        if format == "graphml":
            return b'attr.name="is_original"' in file.read(1 << 16)
        return file.read(_OPENING_BYTES)
