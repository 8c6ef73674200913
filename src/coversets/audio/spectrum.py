"""From samples to the strength of each semitone over time.

Axes are (frames, pitches). Frame `t` is centred `t / FRAME_RATE` seconds in. Pitch 0 is MIDI note `LOWEST_NOTE`
in the recording's own tuning. A frame of zeros is silence.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from coversets.core.features import HOP, SAMPLE_RATE

LOWEST_NOTE, NOTES = 33, 72
_WINDOW, _PADDED = 2048, 3072
FRAME_RATE = SAMPLE_RATE / HOP
_BINS = 3 * NOTES  # Three to a semitone, the middle one in tune with A at 440 Hz.
_MOST_OUT_OF_TUNE = 2.1  # Bins.
_FULL_SCALE = _WINDOW / 4  # The peak that a sine of amplitude 1 makes.
_QUIETEST, _WIDEST_RANGE = 3e-5, 1e-3  # Silence is under -90 dB, or 60 dB under the recording's loud frames.


@cache
def _pitch_filters() -> scipy.sparse.csr_array:
    """Triangular filters from Fourier bins to three bins a semitone."""
    step = SAMPLE_RATE / _PADDED
    centres = 440 * 2 ** ((LOWEST_NOTE - 69 + (np.arange(_BINS) - 1) / 3) / 12)[:, None]
    widths = np.maximum(centres * (2 ** (1 / 36) - 1), step)
    weights = np.maximum(0, 1 - np.abs(np.arange(centres.max() * 1.03 // step) * step - centres) / widths)
    return scipy.sparse.csr_array((weights / np.sqrt(weights.sum(axis=1, keepdims=True))).astype(np.float32))


@cache
def _running_mean(width: int) -> np.ndarray:
    near = np.abs(np.arange(_BINS)[:, None] - np.arange(_BINS)) <= width // 2
    return (near / near.sum(axis=0)).astype(np.float32)


class Framer:
    """Cuts a stream of blocks into overlapping frames, the first centred on the first sample."""

    def __init__(self, length: int, hop: int) -> None:
        self._length, self._hop, self._pending = length, hop, np.zeros(length // 2, np.float32)

    def frames(self, block: np.ndarray) -> np.ndarray:
        """The frames that this block completes."""
        samples = self._pending = np.concatenate([self._pending, block])
        if len(samples) < self._length:
            return np.zeros((0, self._length), np.float32)
        frames = np.lib.stride_tricks.sliding_window_view(samples, self._length)[:: self._hop]
        self._pending = samples[len(frames) * self._hop :]
        return frames


def pitch_spectrum(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Magnitudes at three bins a semitone, from blocks of samples. Only one block is held at a time."""
    return np.concatenate([np.zeros((0, _BINS), np.float32), *pitch_frames(blocks)])


def pitch_frames(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The pitch spectrum, a part for each block."""
    filters, window = _pitch_filters(), np.hanning(_WINDOW).astype(np.float32)
    for frames in map(Framer(_WINDOW, HOP).frames, blocks):
        padded = np.zeros((len(frames), _PADDED), np.float32)
        np.multiply(frames, window, out=padded[:, :_WINDOW])
        part = (filters @ np.abs(scipy.fft.rfft(padded)[:, : filters.shape[1]]).T).T
        part[~(part.max(axis=1) < 1e15)] = 0  # Floating-point files can hold NaN and worse.
        yield part


class Semitones(NamedTuple):
    """How far each semitone stands above its surroundings. `clarity` is in units of their deviation.

    `in_tune` is the pitch spectrum that they come from, moved by whole bins to the recording's `tuning`.
    """

    strength: np.ndarray
    clarity: np.ndarray
    in_tune: np.ndarray
    tuning: float


def semitones(spectrum: np.ndarray, earlier_tuning: float = 0) -> Semitones:
    """Reduce a pitch spectrum to its peaks at each semitone, in its own tuning. It may continue an earlier one."""
    level = spectrum.max(axis=1) / _FULL_SCALE
    sounding = level > max(_QUIETEST, _WIDEST_RANGE * np.quantile(level, 0.99) if len(level) else 0)
    if not sounding.any():
        return Semitones(silence := np.zeros((len(spectrum), NOTES), np.float32), silence, spectrum, earlier_tuning)
    peaks = spectrum - spectrum @ _running_mean(19)
    clarity = np.sqrt(np.square(peaks) @ _running_mean(37))
    clarity += 1e-4 * spectrum.mean()
    np.maximum(peaks, 0, out=peaks)
    peaks[~sounding] = 0
    np.divide(peaks, clarity, out=clarity)
    in_tune = 3 * np.arange(NOTES) + 1 + (tuning := _tuning(clarity, earlier_tuning))
    to_notes = np.maximum(0, 1 - np.abs(np.arange(_BINS)[:, None] - in_tune) / 1.3).astype(np.float32)
    return Semitones(peaks @ to_notes, clarity @ to_notes, np.roll(spectrum, -round(tuning), axis=1), tuning)


def _tuning(peaks: np.ndarray, earlier: float) -> float:
    """How many bins the recording is sharp. Halfway between two keys, it keeps to the one that it was in."""
    by_third = peaks.sum(axis=0).reshape(NOTES, 3).sum(axis=0)
    tuning = float(np.angle(by_third @ np.exp(2j * np.pi * np.arange(-1, 2) / 3)) * 3 / (2 * np.pi))
    other = tuning - np.copysign(3, tuning)
    return float(other) if abs(other) < _MOST_OUT_OF_TUNE and abs(other - earlier) < abs(tuning - earlier) else tuning
