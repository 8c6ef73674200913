"""Parquet: one file, or a table in parts, as Spark and Dask write one."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from coversets.core.errors import InputError, reading
from coversets.inputs.recordings.folders import AUDIO_SUFFIXES, find_files

_DIGITS = re.compile(r"[0-9]+")
_SONGS = AUDIO_SUFFIXES | {".npy", ".h5"}  # These are no marks, whatever their names.


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def parquet_parts(paths: Sequence[Path], exclude: Sequence[str]) -> list[Path]:
    """The files of one table, if these paths hold nothing else but for marks such as `_SUCCESS`."""
    parts: list[Path] = []
    for path in paths:
        found = [path]
        if path.is_dir():
            _, folders, files = next(os.walk(path), ("", [], []))  # A look at the top spares a walk through music.
            if not all(_is_mark(name) or is_parquet(Path(name)) or "=" in name for name in folders + files):
                return []
            inside = find_files([path], exclude).files.items()
            found = _in_order([file for name, file in inside if not _is_mark(name) or file.suffix.lower() in _SONGS])
        if not found or not all(map(is_parquet, found)):
            return []
        parts += found
    are_numbered_alike = len({_DIGITS.sub("", str(part)) for part in parts}) == 1  # As a shell lists them.
    return _in_order(parts) if are_numbered_alike else parts


def _in_order(parts: list[Path]) -> list[Path]:
    """Sorted with numbers as numbers, so that `part.2` comes before `part.10`."""
    return sorted(parts, key=lambda part: _DIGITS.sub(lambda number: number[0].zfill(40), part.as_posix()))


def index_columns(part: Path) -> list[str]:
    """The columns in which pandas or Dask saved a frame's index."""
    with suppress(ValueError, LookupError, TypeError), part.open("rb") as file:
        return [
            name
            for name in json.loads(pl.read_parquet_metadata(file)["pandas"])["index_columns"]
            if isinstance(name, str)
        ]
    return []


def _is_mark(name: str) -> bool:
    return any(part.startswith(("_", ".")) for part in name.split("/"))


def scan_parquet(parts: Sequence[Path]) -> pl.LazyFrame:
    return pl.scan_parquet([part.absolute() for part in parts], glob=False, hive_partitioning=False)


@contextmanager
def parquet_errors(name: str | Path) -> Iterator[None]:
    try:
        with reading(name):
            yield
    except (pl.exceptions.SchemaError, pl.exceptions.ColumnNotFoundError) as error:
        raise InputError(f"{name}: its Parquet files do not all have the same columns and types") from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{name}: not a whole Parquet file") from error


def read_parquet(path: Path) -> pl.DataFrame:
    with parquet_errors(path), path.open("rb") as file:
        return pl.read_parquet(file)
