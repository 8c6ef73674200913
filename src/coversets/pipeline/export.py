"""`export` and `mirex`: results for other tools."""

from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from coversets import layout
from coversets.errors import InputError, OptionError
from coversets.inputs.folders import absolute, common_root, id_of
from coversets.inputs.playlists import listed_files
from coversets.inputs.results import read_result
from coversets.inputs.text import read_text
from coversets.outputs.exports import WRITERS, write_mirex_matrix, write_playlists
from coversets.outputs.files import staged
from coversets.pipeline.find import find
from coversets.progress import log

FORMATS = (*WRITERS, "m3u8")


def export(folder: str | PathLike[str], path: str | PathLike[str], *, format: str) -> None:
    """Write a result folder in another format. For `m3u8`, `path` is a folder that gets a playlist per set."""
    folder, path, format = Path(folder), Path(path), {"m3u": "m3u8"}.get(format.lower(), format.lower())
    if format not in FORMATS:
        raise OptionError(f"unknown format {format!r}: choose from {', '.join(FORMATS)}")
    saved = read_result(folder)
    _refuse_replacing(path, [folder / name for name in (*layout.RESULT_FILES, layout.LIBRARY)])
    if format != "m3u8":
        with staged(path.parent) as stage:
            WRITERS[format](stage / path.name, saved.songs, saved.ranking)
        return
    if (root := saved.audio_root()) is None:
        raise InputError(f"{folder}: playlists need a result that was made from audio files")
    with staged(path) as stage:
        write_playlists(stage, saved.songs, root)


def _refuse_replacing(path: Path, inputs: list[Path]) -> None:
    if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path}: is an input, and the output would replace it: choose another path")


def run_mirex(collection: Path, queries: Path, workdir: Path, output: Path, *, jobs: int | None = None) -> None:
    """Every listed file gets its column and every query its row, even one that cannot be read."""
    asked = listed_files(queries, read_text(queries))
    entries = listed_files(collection, read_text(collection))
    known = set(entries.values())
    entries |= {entry: file for entry, file in asked.items() if file not in known}
    files = [file for file in entries.values() if file]
    _refuse_replacing(output, [collection, queries, *files])
    result = find([collection, queries], kind="audio", output=workdir, report=False, jobs=jobs)
    for name, reason in result.skipped:
        log.warning(f"{name} is far from everything: {reason}.")
    root, place_of = (
        common_root([absolute(file) for file in files]),
        {file: place for place, file in enumerate(entries.values())},
    )
    places = {id_of(file, root): place_of[file] for file in files}
    ranking = result.ranking(len(files)).with_columns(
        pl.col("query", "match").replace_strict(places, return_dtype=pl.Int64)
    )
    with staged(output.parent) as stage:
        rows = np.array([place_of[file] for file in asked.values()])
        write_mirex_matrix(stage / output.name, list(entries), rows, ranking.sort("query", "rank"))
