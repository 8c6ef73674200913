"""How views change in time.

*Flicker* is a recording's own: no other performance shares it, and it survives a phone. *Motion* is that of the notes.
"""

import numpy as np
import scipy


def flicker(views: np.ndarray, span: int = 5) -> np.ndarray:
    """Harmony and melody less their mean over `span` frames, at about unit length. A phone has no bass."""
    frames = (views if views.shape[1] == 12 else np.delete(views, np.s_[12:24], axis=1)).astype(np.float32)
    detail = frames - scipy.ndimage.uniform_filter1d(frames, span, axis=0, mode="nearest")
    energy = np.square(detail).sum(axis=1, keepdims=True)
    usual = scipy.ndimage.uniform_filter1d(energy, 51, axis=0).clip(min=0)
    return detail * np.sqrt(1.5 / (energy + 0.5 * usual + 50))


def motion(frames: np.ndarray, span: int | None = 9) -> np.ndarray:
    """How each frame differs from the `span` around it, or from all, at about unit length. A held chord has no say."""
    values = frames.astype(np.float32)
    values -= scipy.ndimage.uniform_filter1d(values, span, axis=0, mode="nearest") if span else values.mean(axis=0)
    energy = np.square(values).sum(axis=1, keepdims=True)
    return values / np.sqrt(energy + 0.3 * energy.mean() + 1)


def transposed(frames: np.ndarray, semitones: int) -> np.ndarray:
    return np.roll(frames.reshape(len(frames), -1, 12), semitones, axis=2).reshape(frames.shape)
