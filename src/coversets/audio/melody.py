"""Which note is the melody: a small network on the pitch spectrum.

It treats all notes nearly alike, and looks at the places of their partials, so it follows a voice over louder chords.
`training/melody_model.py` has the same network in PyTorch.
"""

from functools import cache
from importlib.resources import files

import numpy as np
import scipy

from coversets.audio.spectrum import LOWEST_NOTE, NOTES

HEARD = np.arange(43, 89)  # MIDI notes. Higher ones have too few partials in the spectrum.
FOLDING = (HEARD[:, None] % 12 == np.arange(12)).astype(np.float32)
_PARTIALS = (-12, 0, 7, 12, 19, 24, 28, 31, 34, 36)  # Semitones. The first and third tell a note from an overtone.
_PLACES = HEARD[:, None] - LOWEST_NOTE + _PARTIALS
PLACES = np.where((_PLACES >= 0) & (_PLACES < NOTES), _PLACES, NOTES)  # Past the spectrum's notes is a blank one.
TIMES = (-3, -1, 0, 1, 3)
INPUTS = 3
_REACH, _BLOCK = 4, 128  # A frame's result depends on so many to each side. A block stays in the processor's cache.


def inputs_of(spectrum: np.ndarray) -> np.ndarray:
    """Each bin's level, and how it stands out in pitch and in time, as (frames, bins, `INPUTS`)."""
    loudness = scipy.ndimage.uniform_filter1d(spectrum.mean(axis=1), 15, mode="nearest")
    level = np.log(spectrum * (4 / (np.abs(loudness) + 1e-20))[:, None] + 1)
    across = level - scipy.ndimage.uniform_filter1d(level, 11, axis=1, mode="nearest")
    along = level - scipy.ndimage.uniform_filter1d(level, 15, axis=0, mode="nearest")
    return np.stack([level - 1.5, 2 * across, 2 * along], axis=2)


@cache
def _weights() -> dict[str, np.ndarray]:
    with (files(__package__) / "weights.npz").open("rb") as file, np.load(file) as arrays:
        return {name: np.ascontiguousarray(arrays[name].T) for name in arrays}


def melody_of(spectrum: np.ndarray) -> np.ndarray:
    """The probability that the melody is on each pitch class, as (frames, 12), from a spectrum that is in tune."""
    inputs = np.pad(inputs_of(spectrum), ((_REACH, _REACH), (1, 1), (0, 0)))
    blocks = [_scores(inputs[start : start + _BLOCK + 2 * _REACH]) for start in range(0, len(spectrum), _BLOCK)]
    with_rest = np.pad(np.concatenate(blocks)[:, :, 0], ((0, 0), (0, 1)))
    return scipy.special.softmax(with_rest, axis=1)[:, :-1] @ FOLDING


def _layer(name: str, values: np.ndarray, extra: np.ndarray | float = 0.0) -> np.ndarray:
    weights = _weights()
    result = (values.reshape(-1, values.shape[-1]) @ weights[f"{name}.weight"]).reshape(*values.shape[:-1], -1)
    result += weights[f"{name}.bias"] + extra
    return result


def _scores(inputs: np.ndarray) -> np.ndarray:
    weights, frames = _weights(), len(inputs) - 2
    patches = np.lib.stride_tricks.sliding_window_view(inputs.reshape(len(inputs), -1), (3, 5 * INPUTS))
    peaks = _layer("peaks", patches[:, :: 3 * INPUTS].reshape(frames, NOTES, -1)).clip(min=0)
    stacked = np.pad(peaks, ((0, 0), (0, 1), (0, 0))).take(PLACES, axis=1).reshape(frames, len(HEARD), -1)
    notes = _layer("notes", stacked, weights["register"].T).clip(min=0)
    narrow = _layer("narrow", notes, (notes.max(axis=1) @ weights["rivals.weight"])[:, None]).clip(min=0)
    around = np.concatenate([narrow[TIMES[-1] + step : frames - TIMES[-1] + step] for step in TIMES], axis=2)
    return _layer("answers", _layer("context", around).clip(min=0) + narrow[TIMES[-1] : -TIMES[-1]])
