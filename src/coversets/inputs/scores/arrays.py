"""Arrays in NumPy files. Nothing is ever unpickled."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from coversets.core.errors import InputError, OptionError, reading
from coversets.inputs.loaded import Loaded, Matrix, Vectors, numbered
from coversets.inputs.scores.orientation import holds_similarities
from coversets.runtime import tasks

PICKLE_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth", ".joblib")
MAX_MATRIX_SONGS = 500_000
MAX_DIMENSIONS = 16_384


@contextmanager
def parsing(path: Path, form: str) -> Iterator[None]:
    """Turn a parser's failure on this file into an `InputError`.

    Damage shows as almost any exception in the zip, NumPy and HDF5 parsers.
    """
    with reading(path):
        path.open("rb").close()
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise InputError(f"{path}: too large to map, under this process's limit on address space") from error
        if "allow_pickle" in str(error) or "Python objects" in str(error):
            raise InputError(f"{path}: holds pickled Python objects, which are never loaded: save numbers") from error
        raise InputError(f"{path}: not a whole {form} file (cut off, or another format)") from error


def read_npy(path: Path) -> np.ndarray:
    """The array of a `.npy` file, mapped from disk and not copied."""
    with parsing(path, ".npy"):
        return np.lib.format.open_memmap(path, "r")


def from_array(values: np.ndarray, kind: str | None, name: str) -> Loaded:
    """Read an array as a matrix of scores if it is square, and as embeddings if not, unless `kind` says otherwise."""
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name}: holds {values.dtype}, not real numbers")
    if values.ndim != 2 or 0 in values.shape:
        raise InputError(f"{name}: needs one row per song, but has the shape {values.shape}")
    rows, columns = values.shape
    if kind == "embeddings" or (kind is None and rows != columns):
        return Vectors(songs=numbered(rows), values=checked_vectors(values, name))
    if kind not in (None, "distance", "similarity"):
        raise OptionError(f"{name}: one array holds embeddings, distances or similarities, not {kind}")
    if rows != columns:
        raise InputError(f"{name}: a {kind} matrix must be square, but this one is {rows:,} by {columns:,}")
    if rows > MAX_MATRIX_SONGS:
        raise InputError(
            f"{name}: {rows:,} songs, and the limit for a matrix is {MAX_MATRIX_SONGS:,}: give neighbour lists"
        )
    return Matrix(songs=numbered(rows), values=values, similarity=holds_similarities(values, kind, name))


def checked_vectors(values: np.ndarray, name: str) -> np.ndarray:
    if values.shape[1] > MAX_DIMENSIONS:
        raise InputError(f"{name}: {values.shape[1]:,} values per embedding, and the limit is {MAX_DIMENSIONS:,}")
    for rows in tasks.blocks(len(values), (1 << 22) // values.shape[1]):
        finite = np.isfinite(values[rows.start : rows.stop])
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            raise InputError(
                f"{name}, row {rows[row]}, column {column}: embeddings must be finite, not {values[rows[row], column]}"
            )
    return values
