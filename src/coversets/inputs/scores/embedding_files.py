"""A folder of `.npy` embeddings, with one or several segments per track."""

import re
from pathlib import Path

import numpy as np

from coversets.core.errors import InputError
from coversets.core.graph import starts_of
from coversets.inputs.loaded import Vectors, named
from coversets.inputs.recordings.folders import Found
from coversets.inputs.scores.arrays import checked_vectors, read_npy

_CHUNK = re.compile(r"-\u2581start-[\d.]+\.npy$", re.IGNORECASE)  # CoverHunter writes a file per chunk.


def from_files(found: Found) -> Vectors:
    """Read the files as one song per track, with a track's chunks as its segments."""
    tracks: dict[str, list[np.ndarray]] = {}
    width = None
    for name, path in found.files.items():
        segments = _read_segments(path)
        width = width or segments.shape[1]
        if segments.shape[1] != width:
            raise InputError(
                f"{path}: {segments.shape[1]:,} values per embedding, where the files before it have {width:,}"
            )
        tracks.setdefault(_CHUNK.sub("", name), []).append(segments)
    counts = np.array([sum(map(len, parts)) for parts in tracks.values()])
    values = np.concatenate([segments for parts in tracks.values() for segments in parts])
    starts = starts_of(counts) if counts.max() > 1 else None
    return Vectors(songs=named(list(tracks)), values=values, segment_starts=starts, skipped=found.skipped)


def _read_segments(path: Path) -> np.ndarray:
    values = read_npy(path)
    if values.dtype.kind not in "biuf" or not values.size or not values.ndim or np.squeeze(values).ndim > 2:
        raise InputError(
            f"{path}: embeddings are numbers of the shape (values,) or (segments, values), not {values.shape}"
        )
    return checked_vectors(np.array(np.atleast_2d(np.squeeze(values))), str(path))
