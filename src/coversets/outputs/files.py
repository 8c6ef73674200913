"""Writing files whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from coversets.core import layout
from coversets.core.errors import InputError
from coversets.core.formula_guard import guarded

_STAGE = ".coversets-writing-"


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once all of them are written."""
    try:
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
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}") from error


def refuse_replacing(path: Path, inputs: Iterable[Path]) -> None:
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path}: is an input, and the output would replace it: choose another place")


def remove_abandoned_stages(folder: Path) -> None:
    """What a killed run left behind. Only for a folder's sole writer."""
    for stage in folder.glob(f"{_STAGE}*"):
        shutil.rmtree(stage, ignore_errors=True)


def write_csv(path: Path, blocks: Iterable[pl.DataFrame]) -> None:
    """Text cells must have been through `guarded`."""
    with path.open("wb") as file:
        for index, block in enumerate(blocks):
            block.write_csv(file, include_header=index == 0)


def guarded_frame(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([guarded(column) for column in frame])
