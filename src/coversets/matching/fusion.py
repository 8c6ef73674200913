"""The default scorer: Qmax on several views at once, in the best of all keys and of several tempo ratios.

Songs are views as in `audio.views`, less their silent frames. A coarse pass in all twelve keys picks the key. Full
passes try the tempo ratios. The distance is what chance gives such a pair, over the alignment's length.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from coversets.matching.alignment import MAX_FRAMES, UNIT, best_key, scores_in_keys
from coversets.runtime.compiled import kernel

STACK, KAPPA = 6, 0.05
FINE, _COARSE = 2.0, 4.0  # Stored frames per compared frame.
_TEMPO_RATIOS = (1, 1.2, 1 / 1.2, 1.45, 1 / 1.45, 2, 1 / 2)
_ALL_KEYS = np.arange(12)


class Song:
    """A recording's views, less the silent frames."""

    def __init__(self, views: np.ndarray) -> None:
        sounding = views.any(axis=1)
        self.views = views if sounding.all() else views[sounding]
        self.places = np.flatnonzero(sounding).astype(np.int32)  # Each kept frame's number in the recording.

    @cached_property
    def coarse(self) -> np.ndarray:
        return resampled(self.views, _COARSE)


class Match(NamedTuple):
    distance: float
    shift: int  # Semitones that the second song is above the first, 0 to 11.
    tempo_ratio: float  # The one of those tried that fits best: the second song's tempo over the first's.


def at_ratio(first: Song, second: Song, ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """Two songs resampled for a tempo ratio. Both give way equally, so that the score is symmetric."""
    return resampled(first.views, step_for(first, ratio)), resampled(second.views, step_for(second, 1 / ratio))


def step_for(song: Song, ratio: float) -> float:
    """Stored frames per compared frame at a tempo ratio, or more if the song would be too long to align."""
    return max(FINE * ratio**0.5, len(song.views) / MAX_FRAMES)


def best_match(first: Song, second: Song) -> Match:
    """The distance of two songs, with the key shift and the tempo ratio at which they align best."""
    coarse = scores_in_keys(first.coarse, second.coarse, _ALL_KEYS, 3, 0.06)
    # At very different tempos the coarse pass can miss, and the mean chroma does not care.
    keys = np.array(list(dict.fromkeys([coarse.argmax(), best_key(first.coarse, second.coarse)])))
    best = (-np.inf, 0, 1.0)
    for ratio in _TEMPO_RATIOS:
        shifts = keys if ratio in (2, 1 / 2) else keys[:1]
        scores = scores_in_keys(*at_ratio(first, second, ratio), shifts, STACK, KAPPA)
        best = max(best, (math.log1p(scores.max()) - 0.2 * abs(math.log(ratio)), int(shifts[scores.argmax()]), ratio))
    score, shift, ratio = best
    a, b = at_ratio(first, second, ratio)
    backwards = math.log1p(scores_in_keys(a, b[::-1].copy(), np.array([shift]), STACK, KAPPA)[0])
    wrong_keys = np.log1p(np.sort(coarse)[:-1]).mean()
    # Chance is what songs of these lengths reach, or more if this pair also matches well backwards and in wrong
    # keys, as very clean or repetitive music does.
    by_length = 0.23 * math.log1p(len(first.views) * len(second.views)) + 0.2 * backwards
    chance = max(by_length, 1.38 + 0.35 * backwards + 0.5 * wrong_keys)
    return Match(math.exp(chance - score), shift, ratio)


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
