"""Beats by dynamic programming (Ellis, 2007), and chroma averaged between them."""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy

from coversets.audio import spectrum
from coversets.audio.chroma import fold, sums_between
from coversets.core.features import SAMPLE_RATE
from coversets.core.unit import unit

_WINDOW, _HOP = 256, 128
ONSET_RATE = SAMPLE_RATE / _HOP
_BAND_EDGES = np.unique(np.geomspace(1, _WINDOW * 4000 / SAMPLE_RATE, 28).astype(int))
_TIGHTNESS = 100
PREFERRED_TEMPOS = (120, 240)  # A tracker can lock on to either level, so both are kept.


def noting_bands(blocks: Iterable[np.ndarray], bands: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Pass the blocks on, and append their short-time band magnitudes to `bands`."""
    window, framer = np.hanning(_WINDOW).astype(np.float32), spectrum.Framer(_WINDOW, _HOP)
    for block in blocks:
        magnitudes = np.abs(scipy.fft.rfft(framer.frames(block) * window)[:, : _BAND_EDGES[-1]])
        bands.append(np.add.reduceat(magnitudes, _BAND_EDGES[:-1], axis=1))
        yield block


def onset_strength(bands: np.ndarray) -> np.ndarray:
    """How sharply the bands rise in each frame, less the local mean, in units of its deviation."""
    bands = np.nan_to_num(bands, posinf=0)
    rises = np.diff(np.log(np.maximum(bands, 1e-4 * bands.max() + 1e-20)), axis=0, prepend=np.nan).clip(min=0)
    strength = np.convolve(np.nan_to_num(rises).sum(axis=1), [0.25, 0.5, 0.25], "same")
    strength -= np.convolve(strength, np.full(173, 1 / 173), "same")
    return strength / (strength.std() + 1e-9)


def beat_period(onsets: np.ndarray, preferred_tempo: float) -> int:
    """The beat's length in onset frames: the autocorrelation's peak, weighted towards the preferred tempo."""
    lags = np.arange(8, int(2 * ONSET_RATE))
    correlation = scipy.fft.irfft(np.abs(scipy.fft.rfft(onsets, 2 * len(onsets))) ** 2)[lags]
    return int(
        lags[np.argmax(correlation * np.exp(-0.5 * (np.log2(lags * preferred_tempo / (60 * ONSET_RATE)) / 0.7) ** 2))]
    )


def track_beats(onsets: np.ndarray, period: int) -> np.ndarray:
    """The frames that best combine strong onsets with steps near the period."""
    steps = np.arange(period // 2, 2 * period + 1)
    costs = _TIGHTNESS * np.log(steps / period) ** 2
    margin = steps[-1]
    scores, previous = np.zeros(margin + len(onsets)), np.zeros(len(onsets), np.intp)
    for start in range(0, len(onsets), steps[0]):  # Frames closer than the shortest step do not depend on each other.
        frames = np.arange(start, min(len(onsets), start + steps[0]))
        options = scores[margin + frames[:, None] - steps] - costs
        previous[frames] = frames - steps[options.argmax(axis=1)]
        scores[margin + frames] = onsets[frames] + options.max(axis=1)
    beats = [len(onsets) - period + int(scores[-period:].argmax())]
    while previous[beats[-1]] >= 0:
        beats.append(previous[beats[-1]])
    return np.array(beats[::-1])


def beat_chromas(semitones: spectrum.Semitones, bands: np.ndarray) -> list[np.ndarray]:
    """Chroma between beats, for each preferred tempo: (beats, 12), square-rooted and of unit length."""
    onsets, chroma = onset_strength(bands), fold(semitones.clarity, 40, 96)
    times = (track_beats(onsets, beat_period(onsets, tempo)) / ONSET_RATE for tempo in PREFERRED_TEMPOS)
    return [unit(np.sqrt(sums_between(chroma, seconds * spectrum.FRAME_RATE + 0.5).clip(min=0))) for seconds in times]
