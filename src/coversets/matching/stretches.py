"""The stretches in which one song is the very recording of another, across any edits.

Each frame of the first song either follows the second's flicker, or is something else. The best such reading is found
as by Viterbi.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from coversets.matching.flicker import flicker, transposed
from coversets.runtime.compiled import kernel

_EVEN = 0.25  # The likeness of a frame that says nothing either way.
_DRIFT_COST, _JUMP_COST = 0.6, 2.0
_FRAMES_AT_ONCE, _LEAST_FRAMES = 1024, 20
_SHARE_OF_THE_USUAL, _LEAST_GAIN = 0.6, 4  # A few seconds of other music can be fairly alike.
_SAME_PLACE = 3  # Frames by which two parts of one stretch may be out of line.


class Stretch(NamedTuple):
    """Frames of the first song and of the second, and their mean likeness, up to 1."""

    start: int
    stop: int
    other_start: float
    other_stop: float
    likeness: float

    @property
    def frames(self) -> int:
        return self.stop - self.start


def shared_stretches(first: np.ndarray, second: np.ndarray, shift: int = 0) -> list[Stretch]:
    """Where the first song's views are the second's, in order of the first. The second is `shift` semitones up."""
    ours, theirs = flicker(first), flicker(second)
    halves = np.repeat(theirs, 2, axis=0)  # A copy may start between two frames.
    halves[1:-1:2] = 0.62 * (theirs[:-1] + theirs[1:])
    found = _stretches(transposed(ours, shift), halves)
    usual = max(found, key=lambda each: each.frames).likeness if found else 0
    return [each for each in found if each.frames * (each.likeness - _SHARE_OF_THE_USUAL * usual) > _LEAST_GAIN]


def _stretches(ours: np.ndarray, halves: np.ndarray) -> list[Stretch]:
    places, gains = np.empty(len(ours), np.int64), np.empty(len(ours), np.float32)
    for start in range(0, len(ours), _FRAMES_AT_ONCE):
        part, before = slice(start, start + _FRAMES_AT_ONCE), places[start - 1] if start else -1
        _follow(ours[part] @ halves.T, before, places[part], gains[part])
    is_break = (np.abs(np.diff(places) - 2) > 2 * _SAME_PLACE) | (np.diff(places < 0))
    edges = np.r_[0, np.flatnonzero(is_break) + 1, len(ours)].tolist()
    return [
        Stretch(start, stop, places[start] / 2, places[stop - 1] / 2 + 1, float(gains[start:stop].mean()))
        for start, stop in pairwise(edges)
        if places[start] >= 0 and stop - start >= _LEAST_FRAMES
    ]


@kernel
def _follow(likeness: np.ndarray, before: int, places: np.ndarray, gains: np.ndarray) -> None:
    """Fill each row's column, or -1, and its likeness there. `likeness` becomes the best total up to each point."""
    rows, columns = likeness.shape
    even, drift, jump = np.float32(_EVEN), np.float32(_DRIFT_COST), np.float32(_JUMP_COST)
    last, apart = np.full(columns + 3, -1e9, np.float32), np.zeros(rows + 1, np.float32)  # `apart` follows nothing.
    if before >= 0:
        last[before + 3] = 0
    earned = likeness.copy()
    for row in range(rows):
        entry, totals, top = apart[row] - jump, likeness[row], np.float32(-1e9)
        slow, steady, fast = last[2:], last[1:], last
        for column in range(columns):
            totals[column] += max(max(steady[column], entry), max(slow[column], fast[column]) - drift) - even
        for column in range(columns):
            top = max(top, totals[column])
        last[3:], apart[row + 1] = totals, max(apart[row], top)
    _trace_back(likeness, earned, apart, places, gains)


@kernel
def _trace_back(
    likeness: np.ndarray, earned: np.ndarray, apart: np.ndarray, places: np.ndarray, gains: np.ndarray
) -> None:
    column, drift, jump = -1, np.float32(_DRIFT_COST), np.float32(_JUMP_COST)
    for row in range(len(likeness) - 1, -1, -1):
        if column < 0 and apart[row + 1] > apart[row]:
            column = int(likeness[row].argmax())
        places[row], gains[row] = column, earned[row, column]
        if column >= 0 and row:
            best, came_from = apart[row] - jump, -1
            for step in range(1, min(3, column) + 1):
                total = likeness[row - 1, column - step] - (np.float32(0) if step == 2 else drift)
                if total > best:
                    best, came_from = total, column - step
            column = came_from
