"""Parquet: one file, or a table in parts, as Spark and Dask write one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from coversets.core.errors import InputError, reading
from coversets.inputs.recordings.folders import find_files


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
            found = [file for name, file in find_files([path], exclude).files.items() if not _is_mark(name)]
        if not found or not all(map(is_parquet, found)):
            return []
        parts += found
    return parts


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
