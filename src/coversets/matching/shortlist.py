"""Cheap stand-ins for a song, which pick the pairs that are worth a full score.

A fingerprint ignores key and position. One half is the mean magnitude of the two-dimensional Fourier transforms of a
song's patches (Bertin-Mahieux and Ellis, 2012). The other says which intervals follow each other, within and between
the views, at lags of up to seven seconds. A sketch is the song at a frame every 1.6 seconds. Fingerprints make a long
list, and a coarse alignment of sketches makes the short one.
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy

from coversets.core.graph import starts_of
from coversets.core.unit import unit
from coversets.matching.alignment import sketch_scores
from coversets.matching.fusion import Song, resampled

VERSION = 2
_SKETCH_STEP, _LONGEST_SKETCH = 7.0, 384
_PATCH, _SLOWEST_WAVES = 32, 10
_LAGS = (0, 1, 2, 3, 4, 6, 8, 11, 15)
_DIMENSIONS = 96  # Of each half.
_WHITENING_SAMPLE = 20_000
_FINGERPRINT_WEIGHT = 0.5

Search = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]  # A point's nearest rows, and their nearness.


def sketch_of(frames: np.ndarray) -> list[np.ndarray]:
    """The sketch and the two halves of the fingerprint of a scorer's frames."""
    views = Song(frames).melody_first
    fine = resampled(views, 2.0).astype(np.float32)
    fine = np.pad(fine, ((0, max(0, _PATCH - len(fine))), (0, 0)))
    sketch = resampled(views, max(_SKETCH_STEP, len(views) / _LONGEST_SKETCH))
    return [sketch.astype(np.uint8), _patch_spectrum(fine).astype(np.float16), _intervals(fine).astype(np.float16)]


def _patch_spectrum(frames: np.ndarray) -> np.ndarray:
    patches = np.lib.stride_tricks.sliding_window_view(frames, _PATCH, axis=0)[:: _PATCH // 4]
    patches = (patches - patches.mean(axis=2, keepdims=True)).reshape(len(patches), -1, 12, _PATCH)
    spectra = scipy.fft.rfftn(patches * np.hanning(_PATCH + 2)[1:-1].astype(np.float32), axes=(3, 2))
    slow = spectra[:, :, 1:, np.arange(1 - _SLOWEST_WAVES, _SLOWEST_WAVES)]
    return unit(np.sqrt(np.abs(slow).mean(axis=0)).reshape(1, -1))[0]


def _intervals(frames: np.ndarray) -> np.ndarray:
    changes = frames - scipy.ndimage.uniform_filter1d(frames, _PATCH - 1, axis=0)
    waves = scipy.fft.rfft(changes.reshape(len(frames), -1, 12))[:, :, 1:]
    waves /= np.sqrt(np.square(np.abs(waves)).mean(axis=(0, 2), keepdims=True) + 1e-3)
    waves = np.ascontiguousarray(waves.transpose(2, 1, 0))
    products = np.array([waves[:, :, lag:] @ waves[:, :, : len(frames) - lag].conj().swapaxes(1, 2) for lag in _LAGS])
    return products.ravel().view(np.float32) / len(frames)


class _Whitening:
    """Keeps the strongest directions of some vectors, and partly levels them."""

    def __init__(self, vectors: Sequence[np.ndarray]) -> None:
        sample = np.array(vectors[:: len(vectors) // _WHITENING_SAMPLE + 1], np.float32)
        self._centre = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        sample -= self._centre
        squares, directions = np.linalg.eigh((sample.T @ sample).astype(np.float64))
        strongest = squares[-_DIMENSIONS:].clip(min=1e-6 * squares[-1] + 1e-9)
        self._matrix = (directions[:, -_DIMENSIONS:] * strongest**-0.35).astype(np.float32)

    def __call__(self, vectors: Sequence[np.ndarray]) -> np.ndarray:
        return unit((np.array(vectors, np.float32) - self._centre) @ self._matrix)


class SketchIndex:
    """A collection's sketches and whitened fingerprints, in which to look for a song's likely matches."""

    def __init__(self, sketches: Sequence[list[np.ndarray]], searcher: Callable[[np.ndarray], Search]) -> None:
        frames, *halves = zip(*sketches, strict=True)
        self._frames = np.concatenate(frames, dtype=np.int16)
        self._starts = starts_of(np.array([len(sketch) for sketch in frames]))
        self._whitenings = [_Whitening(half) for half in halves]
        self._points = self._placed(halves)
        self._search = searcher(self._points)

    def _placed(self, halves: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        return np.hstack([whitening(half) for whitening, half in zip(self._whitenings, halves, strict=True)])

    def like_song(self, row: int, long_list: int, short_list: int) -> np.ndarray:
        """The short list of one of the index's own songs, as rows, best first, without the song itself."""
        sketch = self._frames[self._starts[row] : self._starts[row + 1]]
        rows = self._short_list(sketch, self._points[row], long_list + 1, short_list + 1)
        return rows[rows != row]

    def like(self, sketch: list[np.ndarray], long_list: int, short_list: int) -> np.ndarray:
        """The short list of an outside song, as rows, from its sketch and fingerprint."""
        point = self._placed([[half] for half in sketch[1:]])[0]
        return self._short_list(sketch[0].astype(np.int16), point, long_list, short_list)

    def _short_list(self, sketch: np.ndarray, point: np.ndarray, long_list: int, short_list: int) -> np.ndarray:
        rows, nearness = self._search(point, long_list)
        aligned = np.log(sketch_scores(sketch, self._frames, self._starts, rows))
        both = aligned / (aligned.std() + 1e-9) + _FINGERPRINT_WEIGHT * nearness
        return rows[np.argsort(-both, kind="stable")[:short_list]]
