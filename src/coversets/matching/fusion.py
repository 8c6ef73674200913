"""Qmax on several views at once, in the best of all keys and of several tempo ratios.

Songs are views as in `audio.views`, less their silent frames. A coarse pass in all twelve keys picks the key. Finer
passes try the tempo ratios. The score is the log of the alignment's length, over what chance gives such a pair.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from coversets.matching.alignment import MAX_FRAMES, UNIT, best_key, scores_in_keys
from coversets.runtime.compiled import kernel

_STACK, _KAPPA = 6, 0.05
_STEP, _COARSE = 2.0, 4.0  # Stored frames per compared frame.
_COARSE_STACK_AND_KAPPA = 3, 0.06
_FAR_RATIOS = (2, 1 / 2)
_TEMPO_RATIOS = (1, 1.2, 1 / 1.2, 1.45, 1 / 1.45, *_FAR_RATIOS)
_HOPELESS_ESTIMATE = -0.34  # Two unrelated pairs in three have less.
_ALL_KEYS = np.arange(12)
_WEIGHTS = np.repeat(np.array([0.7, 0.45, 1], np.float32), 12)


class Song:
    """A recording's views, less the silent frames."""

    def __init__(self, views: np.ndarray) -> None:
        sounding = views.any(axis=1)
        self.views = views if sounding.all() else views[sounding]
        self.places = np.flatnonzero(sounding).astype(np.int32)  # Each kept frame's number in the recording.

    @property
    def melody(self) -> np.ndarray:
        """Chroma's one view stands in for this and for the bass."""
        return np.ascontiguousarray(self.views[:, -12:])

    @property
    def bass(self) -> np.ndarray:
        return np.ascontiguousarray(self.views[:, -24:][:, :12])

    @property
    def melody_first(self) -> np.ndarray:
        """The views with less weight on harmony and bass, which unrelated songs share."""
        return (self.views * _WEIGHTS[-self.views.shape[1] :] + 0.5).astype(np.uint8)

    @cached_property
    def coarse(self) -> np.ndarray:
        return resampled(self.views, _COARSE)


class Match(NamedTuple):
    score: float
    shift: int  # Semitones that the second song is above the first, 0 to 11.
    tempo_ratio: float  # The one of those tried that fits best: the second song's tempo over the first's.
    wrong_shift: int  # One that fits as well as most.


def at_ratio(first: np.ndarray, second: np.ndarray, ratio: float, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Two songs' views resampled for a tempo ratio. Both give way equally, so that the score is symmetric."""
    return resampled(first, step_for(first, ratio, step)), resampled(second, step_for(second, 1 / ratio, step))


def step_for(views: np.ndarray, ratio: float, step: float) -> float:
    """Stored frames per compared frame at a tempo ratio, or more if the song would be too long to align."""
    return max(step * ratio**0.5, len(views) / MAX_FRAMES)


def log_length(a: np.ndarray, b: np.ndarray, shift: int, stack: int, kappa: float) -> float:
    return math.log1p(scores_in_keys(a, np.ascontiguousarray(b), np.array([shift]), stack, kappa)[0])


def best_match(first: Song, second: Song, *, may_give_up: bool = False) -> Match:
    """How well two songs match, with the key shift and the tempo ratio at which they align best.

    With `may_give_up`, a hopeless pair gets an estimate of its score, in a third of the time.
    """
    coarse = scores_in_keys(first.coarse, second.coarse, _ALL_KEYS, *_COARSE_STACK_AND_KAPPA)
    by_fit, log_area = np.argsort(coarse, kind="stable"), math.log1p(len(first.views) * len(second.views))
    # At very different tempos the coarse pass can miss, and the mean chroma does not care.
    keys = np.array(list(dict.fromkeys([coarse.argmax(), best_key(first.coarse, second.coarse)])))
    if may_give_up and (estimate := _estimate(first, second, coarse, keys[-1:], log_area)) < _HOPELESS_ESTIMATE:
        return Match(estimate, int(keys[0]), 1, int(by_fit[5]))
    best = -np.inf
    for ratio in _TEMPO_RATIOS:
        shifts, pair = keys if ratio in _FAR_RATIOS else keys[:1], at_ratio(first.views, second.views, ratio, _STEP)
        scores = scores_in_keys(*pair, shifts, _STACK, _KAPPA)
        if (score := math.log1p(scores.max()) - 0.2 * abs(math.log(ratio))) > best:
            best, shift, best_ratio, (a, b) = score, int(shifts[scores.argmax()]), ratio, pair
    backwards = log_length(a, b[::-1], shift, _STACK, _KAPPA)
    wrong_keys = np.log1p(coarse[by_fit[:-1]]).mean()
    # Chance is what songs of these lengths reach, or more if this pair also matches well backwards and in wrong
    # keys, as very clean or repetitive music does.
    by_length = 0.23 * log_area + 0.2 * backwards
    chance = max(by_length, 1.38 + 0.35 * backwards + 0.5 * wrong_keys)
    return Match(best - chance, shift, best_ratio, int(by_fit[by_fit != shift][5]))


def _estimate(first: Song, second: Song, coarse: np.ndarray, key: np.ndarray, log_area: float) -> float:
    """The score that unrelated pairs with such coarse alignments have, by a line that was fitted to theirs."""
    length = max(coarse[key[0]], 0.85 * coarse.max())  # Chance has eleven tries in the other keys.
    for ratio in _FAR_RATIOS:
        pair = at_ratio(first.views, second.views, ratio, _COARSE)
        length = max(length, scores_in_keys(*pair, key, *_COARSE_STACK_AND_KAPPA)[0])
    return 0.659 * math.log1p(length) - 0.185 * log_area + 0.382


@kernel
def resampled(views: np.ndarray, step: float) -> np.ndarray:
    """Means over spans of `step` frames, as the alignment kernels take them."""
    bins = views.shape[1]
    frames, total = np.empty((int(len(views) / step), bins), np.int16), np.empty(bins, np.int32)
    for frame in range(len(frames)):
        start, stop = frame * step, (frame + 1) * step
        total[:] = 0
        for source in range(int(start), min(len(views), int(np.ceil(stop)))):
            weight, row = np.int32(64 * (min(stop, source + 1) - max(start, source)) / step + 0.5), views[source]
            for pitch in range(bins):
                total[pitch] += np.int32(weight * row[pitch])
        energy = np.int32(1)
        for pitch in range(bins):
            energy = np.int32(energy + total[pitch] * total[pitch])
        scale = np.float32(UNIT / np.sqrt(energy))
        for pitch in range(bins):
            frames[frame, pitch] = np.int16(np.float32(total[pitch]) * scale + np.float32(0.5))
    return frames
