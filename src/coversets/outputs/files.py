"""Writing files whole or not at all."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from coversets.core import layout
from coversets.core.errors import InputError, OptionError, writing
from coversets.core.formula_guard import as_text, guarded, is_plain

_STAGE = ".coversets-writing-"


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once all of them are written."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=_STAGE, dir=folder))
        try:
            yield stage
            for file in sorted(stage.iterdir()):
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
            for file in sorted(stage.iterdir(), key=lambda file: file.name != layout.RUN):  # It vouches for the rest.
                file.replace(folder / file.name)
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def refuse_replacing(path: Path, inputs: Iterable[Path]) -> None:
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path}: is an input, and the output would replace it: choose another place")


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise OptionError(f"{path}: exists already: choose a new name")


def remove_abandoned_stages(folder: Path) -> None:
    """What a killed run left behind. Only for a folder's sole writer."""
    for stage in folder.glob(f"{_STAGE}*"):
        shutil.rmtree(stage, ignore_errors=True)


def write_csv(path: Path, blocks: Iterable[pl.DataFrame]) -> None:
    """Text cells must have been through `guarded`."""
    with path.open("wb") as file:
        for index, block in enumerate(blocks):
            block.write_csv(file, include_header=index == 0)


def write_table(path: Path, frame: pl.DataFrame) -> None:
    """A CSV file that is safe in a spreadsheet, and appears only once it is whole."""
    with staged(path.parent) as stage:
        write_csv(stage / path.name, [guarded_frame(frame)])


def write_parquet(path: Path, frame: pl.DataFrame, **options: Any) -> None:
    """Polars would hide a full disk in an error of its own, so it writes to memory."""
    frame.write_parquet(data := io.BytesIO(), **options)
    path.write_bytes(data.getbuffer())


def guarded_frame(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame as a CSV file can hold it, with no cell or header that a spreadsheet would run."""
    headers = guarded(pl.Series(frame.columns))
    columns = (column if is_plain(column.dtype) else guarded(as_text(column)) for column in frame)
    return pl.DataFrame([column.alias(header) for column, header in zip(columns, headers, strict=True)])
