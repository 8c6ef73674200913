"""A closer look at a pair that matches: is it one tune, or only the same chords?

At the full frame rate, the two must agree in their very nearest frames, in long stretches of melody, and in how the
melody moves from note to note. What they also reach backwards, in a wrong key, or in the bass, counts against them.
"""

import math
from typing import NamedTuple

import numpy as np

from coversets.matching.flicker import motion, transposed
from coversets.matching.fusion import Match, Song, at_ratio, best_match, log_length
from coversets.runtime.compiled import kernel

ODDS_SCALE = 0.28  # So much more strength is reached by e times fewer unrelated pairs.
_HOPELESS = -0.05  # Twelve unrelated pairs in thirteen score less, and hardly a cover that could be verified.
_FAIR_SCORE, _EVEN_SCORE, _STRENGTH_PER_SCORE = 0.6, 0.7, 1.87
# By the number of bins. Chroma has no melody of its own, so shared chords take it further.
_EVEN_AND_SPREAD = {36: (4.15, 1.12), 12: (4.5, 1.0)}
_USUAL_BACKWARD_MOTION = 1.3  # Clean, regular music has more, and matches more by chance.
_FINER_RATIOS = (1, 1.064, 1 / 1.064)  # Between those that the match tried.
_WHOLE, _MELODY = (8, 0.015), (14, 0.02)  # Stack and kappa.
_MOTION_STEP = 1.4
_EVEN_AGREEMENT, _SKIP_COST = 0.25, 0.5
_SHORTEST = 260  # Frames: a minute. Short songs match little by chance, but have too few notes to prove much.


class _Look(NamedTuple):
    strength: float
    backward_motion: float


def strength(first: Song, second: Song) -> float:
    """How strongly two songs are one. It is over 0 only if verified, as about one unrelated pair in 2,500 is.

    Under 0 the match's own score ranks better, since a weak cover may keep little but the chords.
    """
    match = best_match(first, second, may_give_up=min(len(first.views), len(second.views)) > _SHORTEST)
    if (score := match.score) > _HOPELESS:
        look = _closer_look(first, second, match)
        if look.strength > 0:
            return look.strength
        doubt = 1.2 * max(0, look.backward_motion - _USUAL_BACKWARD_MOTION)
        score = min(score, max(_FAIR_SCORE, score - doubt))
    return -float(np.logaddexp(0, 3 * _STRENGTH_PER_SCORE * (_EVEN_SCORE - score))) / 3


def _closer_look(first: Song, second: Song, match: Match) -> _Look:
    melodies = first.melody, second.melody
    tried = [(ratio, at_ratio(*melodies, ratio, 1)) for ratio in match.tempo_ratio * np.array(_FINER_RATIOS)]
    melody, place = max((log_length(*pair, match.shift, *_MELODY), -place) for place, (_, pair) in enumerate(tried))
    ratio, (a, b) = tried[-place]
    backwards, wrong_key = log_length(a, b[::-1], match.shift, *_MELODY), log_length(a, b, match.wrong_shift, *_MELODY)
    whole = log_length(*at_ratio(first.melody_first, second.melody_first, ratio, 1), match.shift, *_WHOLE)
    a, b = map(motion, at_ratio(*melodies, ratio, _MOTION_STEP))
    forward, backward = _log_agreement(a, b, match.shift), _log_agreement(a, b[::-1], match.shift)
    a, b = map(motion, at_ratio(first.bass, second.bass, ratio, _MOTION_STEP))
    moves = 1.5 * forward - backward - 0.3 * _log_agreement(a, b, match.shift)
    lengths = sum(math.log(max(_SHORTEST, len(song.views))) for song in (first, second))
    even, spread = _EVEN_AND_SPREAD[first.views.shape[1]]
    total = (melody + whole + moves - 0.8 * max(backwards, wrong_key) - 0.1 * lengths - even) / spread
    # What fits any key is a sweep or a scale.
    return _Look(min(total, 8 * (max(melody, whole) - wrong_key - 0.6)), backward)


def _log_agreement(first: np.ndarray, second: np.ndarray, shift: int) -> float:
    """Of two songs' motion, where the second is `shift` semitones up."""
    return math.log1p(_longest_agreement(first, np.ascontiguousarray(transposed(second, -shift).T)))


@kernel
def _longest_agreement(first: np.ndarray, second_by_bin: np.ndarray) -> float:
    """Smith and Waterman's best local alignment, in which two frames earn their product less an even agreement."""
    bins, frames = second_by_bin.shape
    totals, earned, best = (
        np.zeros((3, frames + 2), np.float32),
        np.empty(frames, np.float32),
        np.zeros(frames + 1, np.float32),
    )
    for row in range(len(first)):
        earned[:] = -_EVEN_AGREEMENT
        for pitch in range(0, bins, 4):
            a, b, c, d = first[row, pitch], first[row, pitch + 1], first[row, pitch + 2], first[row, pitch + 3]
            p, q, r, s = (
                second_by_bin[pitch],
                second_by_bin[pitch + 1],
                second_by_bin[pitch + 2],
                second_by_bin[pitch + 3],
            )
            for column in range(frames):
                earned[column] += a * p[column] + b * q[column] + c * r[column] + d * s[column]
        now, last, second_last = totals[row % 3, 2:], totals[(row + 2) % 3], totals[(row + 1) % 3, 1:]
        diagonal = last[1:]
        for column in range(frames):
            reach = max(diagonal[column], max(last[column], second_last[column]) - np.float32(_SKIP_COST))
            now[column] = max(np.float32(0), reach + earned[column])
            best[column] = max(best[column], now[column])
    return best.max()
