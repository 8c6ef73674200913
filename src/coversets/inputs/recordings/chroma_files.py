"""Chroma from other tools, as (frames, 12) with C first where the format says which bin is first."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.inputs.scores.archives import HDF5_SUFFIXES, hdf5_datasets
from coversets.inputs.scores.arrays import read_npy
from coversets.inputs.scores.grid_columns import values_of
from coversets.inputs.scores.grid_text import delimited
from coversets.inputs.tables.numbers import is_value
from coversets.inputs.tables.table import Table, read_cells
from coversets.inputs.tables.text import read_text

CHROMA_SUFFIXES = (".npy", ".csv", *HDF5_SUFFIXES)
BINS = (12, 24, 36)
_MAX_FRAMES = 5_000_000
_USUAL_SAMPLE_RATE, _LEAST_HOP = 44_100, 64  # For times that count samples.
_DATACOS_RATE = 44_100 / 512
_DATACOS_FEATURES = {"crema": 0, "hpcp": -3, "chroma_cens": 0, "chroma_cqt": 0, "chroma": 0}  # Each one's roll to C.


class Chroma(NamedTuple):
    frames: np.ndarray
    rate: float | None  # Frames a second, if the file says.
    is_first_note_known: bool = False  # Whether the format says which note its bins start at.


def read_chroma(path: Path, array: str | None = None, part: str | None = None) -> Chroma:
    """Read one recording's chroma from a `.npy`, HDF5 or CSV file.

    `array` picks the feature of an HDF5 file, and `part` the recording of a CSV file that holds several.
    """
    if path.suffix.lower() == ".npy":
        return Chroma(twelve_bins(read_npy(path), path), None)
    if path.suffix.lower() not in HDF5_SUFFIXES:
        return _from_sonic_annotator(path, part)
    with hdf5_datasets(path) as datasets:
        name = next((name for name in ([array] if array else _DATACOS_FEATURES) if name in datasets), None)
        if name is None or datasets[name].size > 36 * _MAX_FRAMES:
            raise InputError(f"{path}: has no {array or 'chroma'} of at most {_MAX_FRAMES:,} frames")
        is_datacos = "track_id" in datasets[name].file.attrs
        values = datasets[name][()]
    return Chroma(
        np.roll(twelve_bins(values, path), _DATACOS_FEATURES.get(name, 0), axis=1),
        _DATACOS_RATE if is_datacos else None,
        name in _DATACOS_FEATURES and name != "chroma",
    )


def looks_like_chroma(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and any(side in BINS for side in shape)


def twelve_bins(values: np.ndarray, name: object) -> np.ndarray:
    """Check chroma of 12, 24 or 36 bins, either way round, and reduce it to float32 of shape (frames, 12)."""
    if not looks_like_chroma(values.shape) or values.dtype.kind not in "biuf":
        raise InputError(f"{name}: chroma is numbers in 12, 24 or 36 bins, not {values.dtype} {values.shape}")
    if not 0 < min(values.shape) <= max(values.shape) <= _MAX_FRAMES:
        raise InputError(f"{name}: chroma has 1 to {_MAX_FRAMES:,} frames, not the shape {values.shape}")
    is_turned = values.shape[0] in BINS and (values.shape[1] not in BINS or values.shape[0] < values.shape[1])
    with np.errstate(over="ignore"):
        frames = np.array(values.T if is_turned else values, np.float32, order="C")
    frames[~(np.abs(frames).max(axis=1) < 1e15)] = 0  # Tools that scale each frame leave NaN in silence.
    if frames.shape[1] == 12:
        return frames
    if frames.shape[1] == 24 and _is_bass_and_treble(frames):
        return frames[:, :12] + frames[:, 12:]
    fine = frames.shape[1] // 12
    in_tune = int(frames.sum(axis=0).reshape(12, fine).sum(axis=0).argmax())
    centred = np.roll(frames, fine - in_tune if 2 * in_tune > fine else -in_tune, axis=1)
    return centred[:, ::fine] + (np.roll(centred, 1, axis=1)[:, ::fine] + centred[:, 1::fine]) / 2


def _is_bass_and_treble(frames: np.ndarray) -> bool:
    """Whether 24 bins are a bass and a treble chroma, rather than half semitones.

    If so, a bin goes with the one 12 on more than with the one beside it.
    """
    centred = frames - frames.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return bool((centred * np.roll(centred, 12, axis=1)).sum() > (centred * np.roll(centred, 1, axis=1)).sum())


def _annotator_table(path: Path) -> tuple[Table, pl.Series | None, list[int]]:
    """Read a Sonic Annotator table: its cells, each row's audio file if it names them, and the numbers' places."""
    data, delimiter, rows = delimited(path, read_text(path))
    start = next(
        (line for line, row in enumerate(rows) if sum(bool(cell) and is_value(cell) for cell in row) >= 12), None
    )
    if start is None:
        raise InputError(f"{path}: has no rows of 12 or more numbers")
    places = sorted({place for row in rows[start:] for place, cell in enumerate(row) if cell and is_value(cell)})
    frame = read_cells(path, data, delimiter, start, max(map(len, rows[start:])), set(places))
    return (
        Table(frame, str(path), "line"),
        frame["0"].replace("", None).forward_fill() if places[0] and rows[start][0] else None,
        places,
    )


def parts_of(path: Path) -> list[str]:
    """The recordings in a CSV file that Sonic Annotator wrote for several."""
    files = _annotator_table(path)[1]
    return [] if files is None else files.unique(maintain_order=True).to_list()


def _from_sonic_annotator(path: Path, part: str | None) -> Chroma:
    """Read one recording's chroma from CSV, with its rate if the rows start with times."""
    table, files, places = _annotator_table(path)
    values = values_of(table, places)
    values = values if files is None or part is None else values[(files == part).to_numpy()]
    leading = values.shape[1] % 12
    if leading > 2:
        raise InputError(f"{path}: {values.shape[1]} numbers a row, which is not a time and 12, 24 or 36 bins")
    frames = twelve_bins(values[:, leading:], path)
    if not leading:
        return Chroma(frames, None)
    steps = np.diff(values[:, 0])
    if not len(steps) or not (steps >= 0).all() or not steps.any():
        raise InputError(f"{path}: the times in its first column must rise")
    # NNLS Chroma starts at A. Its file names say so, and Queen Mary's own chromagram starts at C.
    is_nnls, are_samples = "nnls" in path.name.lower(), (steps % 1 == 0).all() and np.median(steps) >= _LEAST_HOP
    rate = (_USUAL_SAMPLE_RATE if are_samples else 1) / float(steps.mean())
    return Chroma(np.roll(frames, -3 if is_nnls else 0, axis=1), rate, is_nnls)
