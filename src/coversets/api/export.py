"""`export`: results for other tools."""

import tempfile
from dataclasses import replace
from os import PathLike
from pathlib import Path

from coversets.api.library import Library
from coversets.core import layout
from coversets.core.errors import InputError, OptionError, writing
from coversets.inputs.results import SavedResult, read_result, read_run
from coversets.outputs.earlier_exports import refuse_foreign
from coversets.outputs.exports import WRITERS
from coversets.outputs.files import guarded_frame, refuse_replacing, staged, write_csv
from coversets.outputs.playlists import playlists_in, write_playlists
from coversets.runtime.progress import step

FORMATS = (*WRITERS, "m3u8", "decisions")


def export(folder: str | PathLike[str], path: str | PathLike[str], *, format: str) -> None:
    """Write a result folder in another format. For `m3u8`, `path` is a folder that gets a playlist per set."""
    folder, path, format = Path(folder), Path(path), {"m3u": "m3u8"}.get(format.lower(), format.lower())
    if format not in FORMATS:
        raise OptionError(f"unknown format {format!r}: choose from {', '.join(FORMATS)}")
    refuse_replacing(path, [folder / name for name in (*layout.RESULT_FILES, layout.LIBRARY)])
    if format != "m3u8":
        with staged(path.parent) as stage:
            _write_file(folder, stage / path.name, format)
            refuse_foreign(path, stage / path.name, format)
        return
    with step("Reading the result"):
        saved = _latest_result(folder)
    if (root := saved.audio_root()) is None:
        raise InputError(f"{folder}: playlists need a result that was made from audio files")
    with staged(path) as stage:
        write_playlists(stage, saved.songs, root)
        outdated = [file for file in playlists_in(path) if not (stage / file.name).exists()]
    with writing(path):
        for file in outdated:
            file.unlink()


def _write_file(folder: Path, path: Path, format: str) -> None:
    if format == "decisions":
        with Library(folder) as library:
            write_csv(path, [guarded_frame(library.decisions())])
        return
    with step("Reading the result"):
        saved = _latest_result(folder)
    with step("Writing"):
        WRITERS[format](path, saved.songs, saved.ranking)


def _latest_result(folder: Path) -> SavedResult:
    """The folder's result, with any decisions that its library has had since the files were written."""
    if (folder / layout.LIBRARY).exists() and "run" in (facts := read_run(folder)):
        with Library(folder) as library:
            if library.amended_run() == facts["run"]:
                with tempfile.TemporaryDirectory() as scratch:
                    library.result().write(Path(scratch), facts["top"], report=False)
                    return replace(read_result(Path(scratch)), folder=folder)
    return read_result(folder)
