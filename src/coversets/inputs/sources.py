"""From whatever the user gives to one of the `loaded` types."""

from collections.abc import Sequence
from math import isqrt
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import polars as pl
import scipy.sparse

from coversets.core.errors import InputError, OptionError, reading
from coversets.inputs.labels.ids import read_ids, with_ids
from coversets.inputs.loaded import KINDS, Loaded, Recordings, Vectors, named, numbered
from coversets.inputs.recordings.chroma_files import twelve_bins
from coversets.inputs.recordings.files import from_files, is_chroma_file
from coversets.inputs.recordings.folders import AUDIO_SUFFIXES
from coversets.inputs.recordings.playlists import PLAYLIST_SUFFIXES, is_audio_list
from coversets.inputs.scores import archives, campaigns, grid_text, grids, lists
from coversets.inputs.scores.arrays import PICKLE_SUFFIXES, from_array, parsing, read_npy
from coversets.inputs.scores.searches import from_search_results
from coversets.inputs.tables.parquet import index_columns, parquet_errors, parquet_parts, scan_parquet
from coversets.inputs.tables.roles import Roles, read_roles, with_roles, with_roles_in_text
from coversets.inputs.tables.table import as_polars, find_columns, index_names, is_frame, text_table
from coversets.inputs.tables.text import first_lines, read_text
from coversets.runtime.progress import step


def load(
    source: Any,
    *,
    kind: str | None = None,
    ids: Any = None,
    exclude: Sequence[str] = (),
    array: str | None = None,
    columns: str | Roles | None = None,
) -> Loaded:
    """Read any input, working out its kind unless that is given. The arguments are those of `find`."""
    roles = read_roles(columns)
    if kind is not None and kind not in KINDS:
        raise OptionError(f"unknown kind {kind!r}: choose from {', '.join(KINDS)}")
    paths = paths_in(source)
    for path in paths:
        with reading(path):
            path.stat()
    with step("Reading the input"):
        loaded = _from_paths(paths, kind, exclude, array, roles) if paths else _from_object(source, kind, roles)
        return loaded if ids is None else with_ids(loaded, read_ids(ids))


def load_recordings(source: Any, *, ids: Any = None, array: str | None = None) -> Loaded:
    """Load what is meant as recordings, so that one array is a song's chroma."""
    is_chroma = all(map(is_chroma_file, paths_in(source)))
    source = [source] if isinstance(source, np.ndarray) and source.ndim == 2 else source
    return load(source, kind="chroma" if is_chroma else None, ids=ids, array=array)


def load_embeddings(source: Any, *, has_segments: bool, ids: Any = None, **options: Any) -> Vectors:
    """Load what is meant as embeddings like a library's, so that one file or vector can be one song."""
    paths = paths_in(source)
    if any(path.suffix.lower() in AUDIO_SUFFIXES for path in paths):
        raise InputError("this library holds embeddings, so give it embeddings from the same model")
    if (
        [path.suffix.lower() for path in paths] == [".npy"]
        and (has_segments or read_npy(paths[0]).ndim == 1)
        and ids is None
    ):
        loaded = from_files(paths, "embeddings", (), None)
    else:
        source = np.atleast_2d(source) if isinstance(source, np.ndarray) else source
        loaded = load(source, kind="embeddings", ids=ids, **options)
    assert isinstance(loaded, Vectors)
    return loaded


def _from_paths(paths: list[Path], kind: str | None, exclude: Sequence[str], array: str | None, roles: Roles) -> Loaded:
    if kind not in ("audio", "chroma"):
        if parts := parquet_parts(paths, exclude):
            name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and the files after it"
            with parquet_errors(name):
                return _from_frame(scan_parquet(parts), kind, name, roles, index_columns(parts[0]))
        if len(paths) == 1 and not paths[0].is_dir() and (loaded := _from_file(paths[0], kind, array, roles)):
            return loaded
    _refuse_roles(roles)
    return from_files(paths, kind, exclude, array)


def paths_in(source: Any) -> list[Path]:
    """The paths that a source consists of. None if it is data."""
    if isinstance(source, str | PathLike):
        return [Path(source)]
    if isinstance(source, list | tuple) and all(isinstance(item, str | PathLike) for item in source):
        return [Path(item) for item in source]
    return []


def _refuse_roles(roles: Roles) -> None:
    if roles:
        raise OptionError("columns names the columns of a table, and this input is none")


def _from_object(source: Any, kind: str | None, roles: Roles) -> Loaded:
    if is_frame(source):
        return _from_frame(as_polars(source).lazy(), kind, "the data frame", roles, index_names(source))
    _refuse_roles(roles)
    if kind == "chroma":
        is_named = isinstance(source, dict)
        frames = [
            twelve_bins(np.asarray(song), f"song {key}")
            for key, song in (source.items() if is_named else enumerate(source))
        ]
        if not frames:
            raise InputError("there are no songs")
        return Recordings(
            songs=named(list(map(str, source))) if is_named else numbered(len(frames)), items=frames, is_audio=False
        )
    if scipy.sparse.issparse(source):
        return lists.from_sparse(source, kind, "the sparse matrix")
    if isinstance(source, tuple) and len(source) == 2 and all(np.ndim(part) == 2 for part in source):
        return from_search_results(np.asarray(source[0]), np.asarray(source[1]), kind, "the search results")
    try:
        values = np.ma.filled(source.astype(np.float64), np.nan) if np.ma.isMaskedArray(source) else np.asarray(source)
    except ValueError as error:
        raise InputError("the rows differ in length: for a list of chroma arrays, say kind='chroma'") from error
    return from_array(values, kind, "the array")


def _from_frame(frame: pl.LazyFrame, kind: str | None, name: str, roles: Roles, index: list[str]) -> Loaded:
    given = frame.collect_schema().names()
    headers = with_roles(given, roles, name)
    places = find_columns(headers, lists.COLUMNS)
    if not places.keys() >= {"query", "match"}:
        renamed = frame.collect().rename(dict(zip(given, headers, strict=True)))
        return grids.from_frame(renamed, _not_neighbours(kind, name), name, index)

    def refuse(row: int, problem: str) -> NoReturn:
        raise InputError(f"{name}, row {row + 1}: {problem}")

    return lists.from_frame(
        frame.select(pl.nth(place).alias(ours) for ours, place in places.items()), kind, name, refuse
    )


def _not_neighbours(kind: str | None, name: object) -> str | None:
    if kind == "neighbours":
        raise InputError(
            f"{name}: neighbour lists need a header with query, match, and distance or similarity, or --columns"
        )
    return kind


def _from_file(path: Path, kind: str | None, array: str | None, roles: Roles) -> Loaded | None:
    """Scores, or None for a recording or a list of them."""
    suffix = path.suffix.lower()
    if suffix in AUDIO_SUFFIXES or suffix in (*PLAYLIST_SUFFIXES, ".cue"):
        return None
    if suffix in PICKLE_SUFFIXES:
        raise InputError(f"{path}: is a pickle, which can run code and is never loaded: save the numbers as .npy")
    if suffix in (".npy", ".npz", *archives.HDF5_SUFFIXES):
        _refuse_roles(roles)
    if suffix == ".npy":
        return from_array(read_npy(path), kind, str(path))
    if suffix == ".npz" or suffix in archives.HDF5_SUFFIXES:
        loaded, ids = (archives.read_npz if suffix == ".npz" else archives.read_hdf5)(path, kind, array)
        return loaded if ids is None else with_ids(loaded, read_ids(ids))
    if path.name.endswith("_dmat") and (size := isqrt(path.stat().st_size // 4)) and path.stat().st_size == 4 * size**2:
        with parsing(path, "acoss"):
            values = np.memmap(path, np.float32, "r", shape=(size, size))
        return from_array(values, kind or "similarity", str(path))  # Despite its name.
    return _from_text(path, read_text(path), kind, roles)


def _from_text(path: Path, data: bytes, kind: str | None, roles: Roles) -> Loaded | None:
    data = with_roles_in_text(path, data, roles) if roles else data
    if table := text_table(path, data, lists.COLUMNS, ["query", "match"], numeric=lists.VALUE_COLUMNS):
        return lists.from_table(table, kind)
    lines = [line for line in first_lines(data, 20) if line.strip()]
    if campaigns.is_mirex_matrix(lines, data):
        return campaigns.read_mirex_matrix(path, data, kind)
    if campaigns.is_trec_run(lines):
        return campaigns.read_trec_run(path, data, kind)
    if campaigns.is_mirex_sparse(lines):
        return campaigns.read_mirex_sparse(path, data, kind)
    if is_audio_list(path, lines):
        return None
    return grid_text.from_text(path, data, _not_neighbours(kind, path))
