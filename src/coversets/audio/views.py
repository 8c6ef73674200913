"""Three views of a recording, side by side: harmony, bass and melody.

Views are uint8 of shape (frames, 36) at `VIEWS.rate`, or (frames, 12) where only chroma is known. Each view has C
first and length 255, and silence is zeros. A song's usual pitch classes are damped, since its key makes them usual
in many other songs too.
"""

import numpy as np

from coversets.audio import spectrum
from coversets.audio.chroma import fold, note_weights, pool
from coversets.audio.melody import melody_of
from coversets.core.features import VIEWS
from coversets.core.unit import unit

_HARMONICS = {0: 1.0, 12: 0.7, 19: 0.6, 24: 0.5, 28: 0.4, 31: 0.3}  # By semitones above the fundamental.
_SALIENCE = sum(weight * np.eye(spectrum.NOTES, k=-step, dtype=np.float32) for step, weight in _HARMONICS.items())
_SOFTNESS, _LOUDEST_SHARE = 0.4, 0.25


def views_of(semitones: spectrum.Semitones) -> np.ndarray:
    return damped(plain_views(semitones))


def damped(plain: np.ndarray) -> np.ndarray:
    """The views of one song, from its plain ones."""
    return np.hstack([as_view(part) for part in np.hsplit(plain, 3)])


def plain_views(semitones: spectrum.Semitones) -> np.ndarray:
    """The views before anything that depends on the whole song."""
    salience = np.sqrt(semitones.strength) @ _SALIENCE
    # The network is surer than it should be of real music, and the loudest line covers for it where nobody sings.
    melody = unit(melody_of(semitones.in_tune) ** _SOFTNESS) + _LOUDEST_SHARE * _leading_line(salience, 54, 82, 8)
    melody[~semitones.clarity.any(axis=1)] = 0
    parts = fold(semitones.clarity, 55, 96), _leading_line(salience, 30, 50, 6), melody
    return np.hstack([pool(part, VIEWS.pooling) for part in parts])


def _leading_line(salience: np.ndarray, lowest: int, highest: int, sharpness: int) -> np.ndarray:
    """Chroma in which each frame's most salient note within a range all but wins."""
    within = salience * note_weights(lowest, highest)
    within /= within.max(axis=1, keepdims=True) + 1e-20
    return unit(fold(within.clip(min=1e-3 * within.any(axis=1, keepdims=True)) ** sharpness, 0, 200))


def as_view(chroma: np.ndarray) -> np.ndarray:
    """Chroma as one view: its usual pitch classes damped, and its frames 255 long."""
    frames = unit(chroma.clip(min=0))
    usual = frames.mean(axis=0) if len(frames) else np.ones(12)
    return np.rint(255 * unit(frames / np.sqrt(usual + 0.02 * usual.max() + 1e-9))).astype(np.uint8)
