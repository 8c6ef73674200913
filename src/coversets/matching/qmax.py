"""Qmax (Serrà, Serra and Andrzejak, 2009), with Essentia's settings."""

import numpy as np
from numpy.typing import ArrayLike

from coversets.core.errors import InputError, OptionError
from coversets.matching.alignment import LIKELIEST_KEY, MAX_FRAMES, MAX_STACK, quantise, scores_in_keys

STACK, KAPPA = 9, 0.095


def qmax(a: ArrayLike, b: ArrayLike, *, stack: int = STACK, kappa: float = KAPPA) -> float:
    """The length of the best local alignment of two songs, in frames, less 0.5 for each gap.

    Serrà, Serra and Andrzejak, "Cross recurrence quantification for cover song identification", 2009.

    Parameters
    ----------
    a, b : arrays of shape (frames, 12)
        Chroma at about two frames a second, in any keys. Frames are scaled to unit length, and frames of zeros
        are dropped as silence.
    stack : int
        How many consecutive frames are compared at once.
    kappa : float
        Two stacks recur if each is within this nearest share of the other song.

    Examples
    --------
    >>> song = np.random.default_rng(0).random((100, 12))
    >>> qmax(song, np.roll(song, 3, axis=1))
    92.0
    """
    if not 1 <= stack <= MAX_STACK or not 0 < kappa <= 1:
        raise OptionError(f"stack must be 1 to {MAX_STACK} and kappa in (0, 1], not {stack} and {kappa}")
    first, second = _checked_song(a, "a"), _checked_song(b, "b")
    return float(scores_in_keys(first, second, LIKELIEST_KEY, int(stack), float(kappa))[0])


def _checked_song(chroma: ArrayLike, name: str) -> np.ndarray:
    frames = np.ascontiguousarray(chroma, np.float32)
    if frames.ndim != 2 or frames.shape[1] != 12:
        raise InputError(f"{name} must have the shape (frames, 12), not {frames.shape}")
    if len(frames) > MAX_FRAMES:
        raise InputError(f"{name} has {len(frames):,} frames, and the limit is {MAX_FRAMES:,}: use 2 a second")
    if not np.isfinite(frames).all():
        raise InputError(f"{name} holds NaN or infinity")
    return quantise(frames)
