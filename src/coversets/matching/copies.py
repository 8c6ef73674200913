"""Whether two songs are one recording: another encoding, a remaster or an edit.

Two performances share their notes. Only copies share the flicker from frame to frame, at exactly one speed and pitch.
"""

import numpy as np
import scipy

from coversets.matching.stretches import Stretch, shared_stretches

_WINDOW = 86  # Frames of the views: 20 seconds.
_MOST_WINDOWS = 7
_ALIKE = 0.6
WHOLE_SHARE = 0.85  # The rest may be fades, and quiet passages that noise has covered.


def are_copies(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the whole sound of the shorter is in the longer."""
    if likeness(first, second) < _ALIKE:
        return False
    shorter, longer = sorted((first, second), key=len)
    return share_held(shorter, shared_stretches(shorter, longer)) >= WHOLE_SHARE


def share_held(views: np.ndarray, stretches: list[Stretch]) -> float:
    """The share of a song's sound that lies in these stretches of it."""
    is_sounding = np.asarray(views.any(axis=1))
    return float(sum(is_sounding[each.start : each.stop].sum() for each in stretches) / max(1, int(is_sounding.sum())))


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """How much of their frame-to-frame detail two songs' views share, up to about 1.

    It is the median, over windows of the shorter, of the best correlation with the longer.
    """
    shorter, longer = (_detail(views) for views in sorted((first, second), key=len))
    window = min(_WINDOW, len(shorter))
    starts = np.linspace(0, len(shorter) - window, min(_MOST_WINDOWS, len(shorter) // window + 1)).astype(int)
    windows = np.stack([shorter[start : start + window] for start in starts])
    length = 2 * scipy.fft.next_fast_len((len(longer) + window + 1) // 2 + 1, real=True)
    cross = np.einsum(
        "wfb,fb->wf", scipy.fft.rfft(windows, length, axis=1).conj(), scipy.fft.rfft(longer, length, axis=0)
    )
    fine = 4  # A copy may start between two frames.
    products = scipy.fft.irfft(cross, fine * length) * fine
    lags = products.argmax(axis=1) // fine
    energy = np.r_[0, np.cumsum(np.square(longer).sum(axis=1))]
    lags = np.where(lags >= len(longer), 0, lags)
    scale = np.sqrt(
        np.square(windows).sum(axis=(1, 2)) * (energy[np.minimum(lags + window, len(longer))] - energy[lags])
    )
    return float(np.median(products.max(axis=1) / (scale + 1e-9)))


def _detail(views: np.ndarray) -> np.ndarray:
    frames = views.astype(np.float32)
    return frames - scipy.ndimage.uniform_filter1d(frames, 5, axis=0, mode="nearest")
