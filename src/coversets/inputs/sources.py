"""From whatever the user gives to one of the `loaded` types."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from coversets.errors import InputError, OptionError
from coversets.inputs.arrays import from_array, read_npy
from coversets.inputs.folders import AUDIO_SUFFIXES, find_files
from coversets.inputs.ids import with_ids
from coversets.inputs.loaded import KINDS, Loaded, Recordings, named
from coversets.inputs.text import reading


def load(source: Any, *, kind: str | None = None, ids: Any = None, exclude: Sequence[str] = ()) -> Loaded:
    if kind is not None and kind not in KINDS:
        raise OptionError(f"unknown kind {kind!r}: choose from {', '.join(KINDS)}")
    paths = paths_in(source)
    loaded = _from_paths(paths, kind, exclude) if paths else from_array(np.asarray(source), kind, "the array")
    return loaded if ids is None else replace(loaded, songs=with_ids(loaded.songs, ids))


def paths_in(source: Any) -> list[Path]:
    """The paths that a source consists of. None if it is data."""
    if isinstance(source, str | PathLike):
        return [Path(source)]
    if isinstance(source, list | tuple) and all(isinstance(item, str | PathLike) for item in source):
        return [Path(item) for item in source]
    return []


def _from_paths(paths: list[Path], kind: str | None, exclude: Sequence[str]) -> Loaded:
    for path in paths:
        with reading(path):
            path.stat()
    if len(paths) == 1 and paths[0].suffix.lower() == ".npy" and not paths[0].is_dir():
        return from_array(read_npy(paths[0]), kind, str(paths[0]))
    found = find_files(paths, exclude)
    files = {name: path for name, path in found.files.items() if path.suffix.lower() in AUDIO_SUFFIXES}
    if not files:
        raise InputError(f"{', '.join(map(str, paths))}: no audio files found")
    return Recordings(songs=named(list(files)), paths=list(files.values()), kind="audio", skipped=found.skipped)
