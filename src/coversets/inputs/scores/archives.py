"""Files of several named arrays: `.npz` and HDF5. Nothing is ever unpickled, and no link out of a file is followed."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import scipy.sparse

from coversets.core.errors import InputError, OptionError
from coversets.inputs.loaded import Loaded
from coversets.inputs.scores.arrays import from_array, parsing
from coversets.inputs.scores.lists import from_sparse
from coversets.inputs.scores.searches import as_search_results
from coversets.runtime import tasks
from coversets.runtime.progress import log

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5")
_ID_NAMES = ("ids", "id", "track_ids", "names")
_KIND_BY_NAME = {"dist": "distance", "dissim": "distance", "sim": "similarity", "emb": "embeddings"}
_ACOSS_MEASURES = ("main", "qmax", "dmax")
_HELD_IN_MEMORY = 1 << 28


def read_npz(path: Path, kind: str | None, array: str | None) -> tuple[Loaded, list[str] | None]:
    """Read an `.npz` file: the input, and the ids that the file has for its rows."""
    with parsing(path, ".npz"):
        with zipfile.ZipFile(path) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > psutil.virtual_memory().available / 2:
                raise InputError(f"{path}: unpacks to {size / 2**30:,.1f} GiB, too much for memory: save it as .npy")
        with np.load(path, allow_pickle=False) as opened:
            arrays = dict(opened)
        sparse = scipy.sparse.load_npz(path) if {"format", "data", "shape"} <= arrays.keys() else None
        if sparse is not None and hasattr(sparse, "check_format"):
            sparse.check_format()
        tables = {name: values for name, values in arrays.items() if values.ndim == 2}
        ids = _ids_in(arrays)
    if sparse is not None:
        return from_sparse(sparse, kind, str(path)), None
    if array is None and (lists := as_search_results(list(tables.values()), kind, str(path))):
        return lists, ids
    name = _chosen_array(path, list(tables), array)
    return from_array(tables[name], kind or _kind_by_name(name), str(path)), ids


@contextmanager
def hdf5_datasets(path: Path) -> Iterator[dict[str, Any]]:
    """Open an HDF5 file, and give by name the arrays whose data lie in the file itself."""
    import h5py

    datasets = {}

    def note(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.shape and not item.is_virtual and not item.external:
            datasets[name] = item

    def opened() -> Any:
        try:
            return h5py.File(path, "r", locking=False)
        except OSError:  # The caller has it open, and then HDF5 wants the same locking.
            return h5py.File(path, "r")

    with parsing(path, "HDF5"), opened() as file:
        file.flush()
        file.visititems(note)
        yield datasets


def read_hdf5(path: Path, kind: str | None, array: str | None) -> tuple[Loaded, list[str] | None]:
    """Read an HDF5 file: the input, and the ids that the file has for its rows."""
    with hdf5_datasets(path) as datasets:
        tables = [name for name, dataset in datasets.items() if dataset.ndim == 2 and dataset.dtype.kind in "biuf"]
        if array is None and len(tables) == 2 and any(datasets[name].dtype.kind in "iu" for name in tables):
            lists = as_search_results([_mapped(path, datasets[name]) for name in tables], kind, str(path))
            if lists is not None:
                return lists, _ids_in(datasets)
        measures = [name for name in _ACOSS_MEASURES if name in tables]
        if measures and array is None and len(tables) > 1:
            log.info(f"Using {measures[0]!r} of {path}. --array picks another of {', '.join(tables)}.")
        name = _chosen_array(path, tables, array or next(iter(measures), None))
        values, ids = _mapped(path, datasets[name]), _ids_in(datasets)
    # acoss names these files after distances, but they hold similarities.
    stated = "similarity" if path.stem.endswith("_Ds") else _kind_by_name(name)
    return from_array(values, kind or stated, str(path)), ids


def _mapped(path: Path, dataset: Any) -> np.ndarray:
    """A dataset as an array, with little of it held in memory.

    A plain dataset is mapped where it lies. A large compressed one is unpacked into a temporary file.
    """
    if dataset.chunks is None and dataset.size and (offset := dataset.id.get_offset()) is not None:
        return np.memmap(path, dataset.dtype, "r", offset, dataset.shape)
    if dataset.nbytes <= _HELD_IN_MEMORY:
        return np.asarray(dataset[()])
    if dataset.nbytes > shutil.disk_usage(tempfile.gettempdir()).free / 2:
        raise InputError(f"{path}: unpacks to {dataset.nbytes / 2**30:,.1f} GiB, too much for the temporary folder")
    with tempfile.TemporaryFile() as file:
        step = dataset.chunks[0] if dataset.chunks else 1
        for rows in tasks.blocks(len(dataset), step * max(1, (1 << 23) // dataset.shape[1] // step)):
            file.write(dataset[rows.start : rows.stop].tobytes())
        file.flush()
        return np.memmap(file, dataset.dtype, "r", shape=dataset.shape)


def _chosen_array(path: Path, names: list[str], wanted: str | None) -> str:
    if not names:
        raise InputError(f"{path}: has no two-dimensional array of numbers")
    if wanted is not None and wanted not in names:
        raise OptionError(f"{path}: has no array {wanted!r}: choose from {', '.join(names)}")
    if wanted is None and len(names) > 1:
        raise InputError(f"{path}: has several arrays: pick one of {', '.join(names)} with --array")
    return wanted or names[0]


def _kind_by_name(name: str) -> str | None:
    return next((kind for start, kind in _KIND_BY_NAME.items() if name.lower().startswith(start)), None)


def _ids_in(arrays: Mapping[str, Any]) -> list[str] | None:
    name = next((name for name in _ID_NAMES if name in arrays and arrays[name].ndim == 1), None)
    if name is None or len(arrays[name]) > 100_000_000:
        return None
    return [
        item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item) for item in arrays[name][:]
    ]
