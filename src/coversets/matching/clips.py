"""Whether a clip is from a version of a song. It has few notes, so all of them count, from its start to its end.

Each frame of the clip is laid on the song, by dynamic time warping. What they agree in is then measured twice: in how
each frame differs from the usual one, and in how it differs from those around it.
"""

import math

import numpy as np

from coversets.matching.flicker import motion, transposed
from coversets.matching.fusion import Match, Song, resampled
from coversets.runtime.compiled import kernel

_STEP = 1.5  # Stored frames per compared frame.
_FINER_RATIOS = 1.08 ** np.arange(-2, 3)
_MOTION_WEIGHT, _TEMPO_COST = 0.185, 0.12
# Among a thousand songs, one clip in 70 has a false match as good as the first plus the second over the root of its
# frames. The third, over that root, is what e times fewer reach. All were read off clips of covers80, searched in wild.
_CHANCE = 0.21, 2.86, 0.3
_LEAST_RIVALS = 12
_HIGH_FIFTH, _MOST_DOUBT = -5, 2  # Log odds. Past that fifth, the library is of one style, and leads are less sure.


def clip_log_odds(clip: Song, song: Song, match: Match, songs: int) -> float:
    """That a clip is from a version of a whole song, among so many."""
    theirs = resampled(song.views, _STEP)
    ratios = match.tempo_ratio * _FINER_RATIOS
    tried = [transposed(resampled(clip.views, _STEP * ratio), match.shift) for ratio in ratios]
    centred = motion(theirs, None).T
    fits = [_mean_on_path(motion(ours, None) @ centred, 0.4) for ours in tried]
    best = int(np.argmax(fits))
    moves = motion(tried[best]) @ motion(theirs).T
    moves = (moves - moves.mean(axis=1, keepdims=True)) / (moves.std(axis=1, keepdims=True) + 0.03)
    total = fits[best] + _MOTION_WEIGHT * _mean_on_path(moves, 1.2) - _TEMPO_COST * abs(math.log(ratios[best]))
    floor, by_frames, scale = _CHANCE
    return ((total - floor) * len(clip.views) ** 0.5 - by_frames) / scale - math.log(max(1, songs / 1000))


def against_rivals(log_odds: np.ndarray, works: np.ndarray, frames: int) -> np.ndarray:
    """A clip's log odds for its likeliest songs, by their lead over the fifth best work.

    How easily a clip matches anything differs much more from clip to clip than its own chance level can allow for.
    """
    order = np.argsort(-log_odds, kind="stable")
    by_work = log_odds[order[np.sort(np.unique(works[order], return_index=True)[1])]]
    if (count := np.isfinite(by_work).sum()) < _LEAST_RIVALS:
        return log_odds
    even = max(4.1, 0.36 * frames**0.5) + 20 / count  # The lead that one clip in 70 has by chance.
    return log_odds - by_work[4] - even - np.clip(by_work[4] - _HIGH_FIFTH, 0, _MOST_DOUBT)


@kernel
def _mean_on_path(agreement: np.ndarray, bend_cost: float) -> float:
    """The best mean over a path from the first row to the last, at slopes from a half to two."""
    rows, columns = agreement.shape
    totals, bend = np.full((rows + 2, columns + 2), -1e9, np.float32), np.float32(bend_cost)
    totals[1] = 0
    for row in range(rows):
        now, last, second_last = totals[row + 2, 2:], totals[row + 1], totals[row, 1:]
        diagonal, earned, passed = last[1:], agreement[row], agreement[max(0, row - 1)]
        for column in range(columns):
            bent = max(last[column], second_last[column] + passed[column]) - bend
            now[column] = earned[column] + max(diagonal[column], bent)
    return totals[-1].max() / rows
