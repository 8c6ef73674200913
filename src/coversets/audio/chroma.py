"""Chroma: (frames, 12) float32, C first, each frame of length 1, or of zeros for silence."""

import numpy as np

from coversets.audio import spectrum
from coversets.core.features import CHROMA
from coversets.core.unit import unit

_NOTES = spectrum.LOWEST_NOTE + np.arange(spectrum.NOTES)


def note_weights(lowest: float, highest: float) -> np.ndarray:
    """A weight per note: 1 between two MIDI notes, fading over half an octave at each end."""
    return np.clip(np.minimum(_NOTES - lowest, highest - _NOTES) / 6 + 0.5, 0, 1).astype(np.float32)


def fold(semitones: np.ndarray, lowest: float, highest: float) -> np.ndarray:
    """Add up the octaves between two MIDI notes."""
    return semitones @ (note_weights(lowest, highest)[:, None] * (_NOTES[:, None] % 12 == np.arange(12)))


def sums_between(frames: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Sums from each edge to the next. Edges count frames, and need not be whole numbers."""
    if len(edges) < 2:
        return np.zeros((0, frames.shape[1]), np.float32)
    edges = edges.clip(max=len(frames))
    whole = np.minimum(edges.astype(np.intp), len(frames) - 1)
    before = np.cumsum(frames, axis=0, dtype=np.float64)[whole] + (edges - whole - 1)[:, None] * frames[whole]
    sums = np.diff(before, axis=0).astype(np.float32)
    largest = np.abs(sums).max(axis=1)
    sums[largest <= 1e-7 * largest.max()] = 0  # Rounding must not turn silence into sound.
    return sums


def pool(frames: np.ndarray, factor: float) -> np.ndarray:
    """Sums of every `factor` frames, which need not be a whole number."""
    return sums_between(frames, np.arange(int(len(frames) / factor + 1e-9) + 1) * factor)


def chroma_of(semitones: spectrum.Semitones) -> np.ndarray:
    """The harmony of a recording, at `CHROMA.rate` frames a second."""
    return unit(pool(fold(semitones.clarity, 40, 96), CHROMA.pooling))
