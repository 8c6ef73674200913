"""How a recording differs from frame to frame, which no other performance shares, and which survives a phone."""

import numpy as np
import scipy


def flicker(views: np.ndarray, span: int = 5) -> np.ndarray:
    """Harmony and melody less their mean over `span` frames, at about unit length. A phone has no bass."""
    frames = (views if views.shape[1] == 12 else np.delete(views, np.s_[12:24], axis=1)).astype(np.float32)
    detail = frames - scipy.ndimage.uniform_filter1d(frames, span, axis=0, mode="nearest")
    energy = np.square(detail).sum(axis=1, keepdims=True)
    usual = scipy.ndimage.uniform_filter1d(energy, 51, axis=0).clip(min=0)
    return detail * np.sqrt(1.5 / (energy + 0.5 * usual + 50))


def transposed(frames: np.ndarray, semitones: int) -> np.ndarray:
    return np.roll(frames.reshape(len(frames), -1, 12), semitones, axis=2).reshape(frames.shape)
