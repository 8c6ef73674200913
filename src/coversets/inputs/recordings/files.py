"""Inputs with a file per song: audio, chroma or embeddings, in folders, named one by one, or in lists."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from coversets.core import layout
from coversets.core.errors import InputError, OptionError
from coversets.core.paths import absolute, common_root, is_file
from coversets.inputs.loaded import Loaded, Recordings, named
from coversets.inputs.recordings.chroma_files import BINS, CHROMA_SUFFIXES, looks_like_chroma, parts_of, read_chroma
from coversets.inputs.recordings.cue_sheets import files_named_by, with_tracks
from coversets.inputs.recordings.folders import AUDIO_SUFFIXES, Found, find_files, holds_result
from coversets.inputs.recordings.playlists import PLAYLIST_SUFFIXES, listed_files, read_list
from coversets.inputs.scores import embedding_files
from coversets.inputs.scores.archives import HDF5_SUFFIXES
from coversets.inputs.scores.arrays import PICKLE_SUFFIXES, read_npy
from coversets.inputs.scores.searches import as_search_results

_SUFFIXES = {"audio": AUDIO_SUFFIXES, "chroma": CHROMA_SUFFIXES, "embeddings": (".npy",)}
_MOST_SYSTEMS = 8  # More files than this are songs.
_LIST_SUFFIXES = (*PLAYLIST_SUFFIXES, ".txt", ".list", ".lst", "")


def from_files(paths: Sequence[Path], kind: str | None, exclude: Sequence[str], array: str | None) -> Loaded:
    where = ", ".join(map(str, paths[:3]))
    inputs, urls = _with_lists_opened(paths, kind)
    found = find_files([*inputs, *_sheets_beside(inputs)], exclude)
    if kind not in _SUFFIXES and (lists := _whole_collections(found, kind, where)):
        return lists
    if kind is not None and kind not in _SUFFIXES:
        raise OptionError(f"{where}: {kind} input is one file of scores, not a folder, recordings or several files")
    kind = kind or _kind_of(found, where)
    given = {absolute(path) for path in inputs}
    files = {name: path for name, path in found.files.items() if _is_of_kind(path, kind, is_named=path in given)}
    if not files:
        raise InputError(f"{where}: no {kind} files found")
    root = common_root(list(given))
    if kind == "embeddings":
        return replace(embedding_files.from_files(Found(files, found.skipped)), id_source="paths", root=root)
    if kind == "audio":
        sheets = {name: path for name, path in found.files.items() if _is_sheet(path)}
        songs, unusable = with_tracks(files, sheets)
        return Recordings(
            songs=named(list(songs)), items=list(songs.values()), is_audio=True, id_source="paths", root=root,
            skipped=found.skipped + urls + unusable,
        )  # fmt: skip
    items = list(files.values())
    if [path.suffix.lower() for path in items] == [".csv"] and (parts := parts_of(items[0])):
        return Recordings(songs=named(parts), items=[(items[0], part) for part in parts], is_audio=False)
    return Recordings(
        songs=named(list(files)), items=items, is_audio=False, array=array, id_source="paths", root=root,
        skipped=found.skipped + urls,
    )  # fmt: skip


def _whole_collections(found: Found, kind: str | None, where: str) -> Loaded | None:
    """A search's lists, if the files are its two arrays. Others that each seem to hold many songs are refused."""
    paths = [path for path in found.files.values() if path.suffix.lower() == ".npy"]
    if not 0 < len(paths) <= _MOST_SYSTEMS or any(
        path.suffix.lower() in AUDIO_SUFFIXES for path in found.files.values()
    ):
        return None
    try:
        arrays = list(map(read_npy, paths))
    except InputError:
        return None  # The reader proper says why.
    if lists := as_search_results(arrays, kind, where):
        return lists
    if kind is None and all(array.ndim == 2 and len(array) > 1 for array in arrays):
        are_matrices = all(len(array) == array.shape[1] for array in arrays)
        if are_matrices or (len(arrays) <= 2 and not all(looks_like_chroma(array.shape) for array in arrays)):
            raise InputError(
                f"{where}: each array seems to hold a whole collection: give one file, "
                "or say --kind embeddings if each is one track's segments"
            )
    return None


def is_chroma_file(path: Path) -> bool:
    """Whether a file that is given as one recording holds chroma, rather than audio."""
    return path.suffix.lower() in CHROMA_SUFFIXES


def _is_of_kind(path: Path, kind: str, *, is_named: bool) -> bool:
    if path.name in layout.RESULT_FILES and holds_result(path.parent):
        return False
    return path.suffix.lower() in _SUFFIXES[kind] or (is_named and kind == "audio" and not _is_sheet(path))


def _is_sheet(path: Path) -> bool:
    return path.suffix.lower() == ".cue"


def _with_lists_opened(paths: Sequence[Path], kind: str | None) -> tuple[list[Path], list[tuple[str, str]]]:
    """Only a list that the user names is opened, never one that is found in a folder or in another list."""
    inputs, urls = [], []
    for path in paths:
        is_list = path.suffix.lower() in _LIST_SUFFIXES or (
            path.suffix.lower() == ".csv" and kind != "chroma" and len(paths) == 1
        )
        if path.is_dir() or not is_list:
            inputs += [path, *files_named_by(path)] if _is_sheet(path) and not path.is_dir() else [path]
            continue
        entries = listed_files(path, read_list(path))
        inputs += [file for file in entries.values() if file]
        urls += [(entry, "a URL, and nothing is fetched") for entry, file in entries.items() if file is None]
    return inputs, urls


def _sheets_beside(inputs: list[Path]) -> list[Path]:
    """The sheets that have the names of audio files which the user names."""
    audio = (path for path in inputs if path.suffix.lower() in AUDIO_SUFFIXES)
    return [sheet for path in audio for sheet in (path.with_suffix(".cue"), Path(f"{path}.cue")) if is_file(sheet)]


def _kind_of(found: Found, where: str) -> str:
    suffixes = {path.suffix.lower() for path in found.files.values()}
    if suffixes & AUDIO_SUFFIXES:
        return "audio"
    if suffixes & set(HDF5_SUFFIXES):
        return "chroma"
    if shapes := _first_shapes(found):
        return _kind_of_arrays(shapes, where)
    if suffixes & set(PICKLE_SUFFIXES):
        raise InputError(f"{where}: holds pickles, which can run code and are never loaded: save each array as .npy")
    tables = [path for path in found.files.values() if path.suffix.lower() == ".csv"]
    return "chroma" if any(map(_is_chroma_table, tables[:5])) else "audio"


def _first_shapes(found: Found) -> list[tuple[int, ...]]:
    shapes = []
    for path in [path for path in found.files.values() if path.suffix.lower() == ".npy"][:50]:
        try:
            shapes.append(read_npy(path).shape)
        except InputError:
            continue  # The reader proper says why.
    return shapes


def _kind_of_arrays(shapes: list[tuple[int, ...]], where: str) -> str:
    if 2 * sum(looks_like_chroma(shape) and max(shape) > max(BINS) for shape in shapes) <= len(shapes):
        return "embeddings"
    if len(shapes) > 2 and len({shape[-1] for shape in shapes}) == 1 and shapes[0][-1] not in BINS:
        raise InputError(f"{where}: arrays of the shape {shapes[0]} could be chroma or embeddings: say --kind")
    return "chroma"


def _is_chroma_table(path: Path) -> bool:
    try:
        return len(read_chroma(path).frames) > 1
    except InputError:
        return False
