"""Cheap stand-ins for a song, which pick the pairs that are worth a full score.

A fingerprint is the mean magnitude of the two-dimensional Fourier transforms of a song's patches, which ignores key
and position (Bertin-Mahieux and Ellis, 2012). A sketch is the song at about one frame in two seconds. Fingerprints
make a long list, and a coarse alignment of sketches makes the short one.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from coversets.core.graph import starts_of
from coversets.core.unit import unit
from coversets.matching.alignment import sketch_scores
from coversets.matching.fusion import resampled

VERSION = 1
_SKETCH_STEP, _LONGEST_SKETCH = 10.0, 384
_PATCH = 32
_DIMENSIONS = 64
_FINGERPRINT_WEIGHT = 0.5


def sketch_of(frames: np.ndarray) -> list[np.ndarray]:
    """The sketch and the fingerprint of a scorer's frames."""
    sounding = frames[frames.any(axis=1)]
    fine = resampled(sounding, 2.0).astype(np.float32)
    fine = np.pad(fine, ((0, max(0, _PATCH - len(fine))), (0, 0)))
    patches = np.lib.stride_tricks.sliding_window_view(fine, _PATCH, axis=0)[:: _PATCH // 2]
    tapered = patches.reshape(len(patches), -1, 12, _PATCH) * np.hanning(_PATCH + 2)[1:-1].astype(np.float32)
    spectra = scipy.fft.rfftn(tapered, axes=(3, 2))[:, :, 1:]
    fingerprint = np.log1p(np.sqrt(np.square(np.abs(spectra)).mean(axis=0))).ravel()
    sketch = resampled(sounding, max(_SKETCH_STEP, len(sounding) / _LONGEST_SKETCH))
    return [sketch.astype(np.uint8), fingerprint.astype(np.float16)]


class SketchIndex:
    """A collection's sketches and whitened fingerprints, in which to look for a song's likely matches."""

    def __init__(self, sketches: Sequence[list[np.ndarray]]) -> None:
        self._frames = np.concatenate([sketch for sketch, _ in sketches], dtype=np.int16)
        self._starts = starts_of(np.array([len(sketch) for sketch, _ in sketches]))
        fingerprints = np.array([fingerprint for _, fingerprint in sketches], np.float32)
        self._centre = fingerprints.mean(axis=0, dtype=np.float64).astype(np.float32)
        fingerprints -= self._centre
        squares, directions = np.linalg.eigh((fingerprints.T @ fingerprints).astype(np.float64))
        strongest = squares[-_DIMENSIONS:].clip(min=1e-6 * squares[-1] + 1e-9)
        self._whitening = (directions[:, -_DIMENSIONS:] * strongest**-0.35).astype(np.float32)
        self._points = unit(fingerprints @ self._whitening)

    def like_song(self, row: int, long_list: int, short_list: int) -> np.ndarray:
        """The short list of one of the index's own songs, as rows, without the song itself."""
        sketch = self._frames[self._starts[row] : self._starts[row + 1]]
        rows = self._short_list(sketch, self._points[row], long_list + 1, short_list + 1)
        return rows[rows != row]

    def like(self, sketch: list[np.ndarray], long_list: int, short_list: int) -> np.ndarray:
        """The short list of an outside song, as rows, from its sketch and fingerprint."""
        point = unit((sketch[1] - self._centre)[None] @ self._whitening)[0]
        return self._short_list(sketch[0].astype(np.int16), point, long_list, short_list)

    def _short_list(self, sketch: np.ndarray, point: np.ndarray, long_list: int, short_list: int) -> np.ndarray:
        nearness = self._points @ point
        rows = _places_of_highest(nearness, long_list)
        aligned = np.log(sketch_scores(sketch, self._frames, self._starts, rows))
        both = aligned / (aligned.std() + 1e-9) + _FINGERPRINT_WEIGHT * nearness[rows] / (nearness.std() + 1e-9)
        return rows[_places_of_highest(both, short_list)]


def _places_of_highest(values: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.argpartition(-values, min(count, len(values)) - 1)[:count])
