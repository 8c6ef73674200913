"""Whether a clip is cut from a recording, perhaps through a phone, or a few per cent faster or slower.

A few windows of the clip's flicker are slid along the recording's, at several speeds. To find the recordings worth
that, a *trace* of each, which is its flicker at half the rate in one view, is scanned in small integers.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy

from coversets.core.graph import starts_of
from coversets.matching.alignment import largest_lane
from coversets.matching.flicker import flicker, transposed
from coversets.matching.simd import LANES, load, maximum, shorts_of, widen
from coversets.runtime import tasks
from coversets.runtime.compiled import kernel

TRACE_VERSION = 1
_SHIFTS = (0, 1, -1)  # Semitones. Three per cent of speed is half of one.
_SPEEDS, _PHASES = (1, 0.98, 1.02, 0.96, 1.04), (-0.25, 0.25)
_NEARBY_SPEEDS, _NEARBY_PHASES = np.array([0, -0.007, 0.007]), np.array([0, -0.125, 0.125, -0.25, 0.25])
_NEARLY_AS_LIKE, _MOST_REPEATS = 0.08, 6
_WINDOW, _MOST_WINDOWS = 52, 3  # Frames: 12 seconds.
# One unrelated song in a thousand reaches the first plus the second over the root of the frames, and e times fewer
# reach the third more. All were read off phone-like clips of the wild library's `tune` works.
_CHANCE = 0.14, 1.15, 0.022
_PERHAPS_ITSELF, _SURELY_ITSELF, _LEAST_FINE_SHARE = 0.3, 0.62, 0.62
_TRACE_SCALE, _TRACE_ZERO = 16, 64
_SONGS_PER_TASK = 4096


class Resemblance(NamedTuple):
    """A clip's typical window in a recording: where it lies in both, in frames, and how alike they are, up to 1.

    `is_itself` is False where they share the notes more than the fine detail, as a cover at the same tempo does.
    """

    likeness: float
    frames: int
    shift: int
    speed: float
    middle: float
    other_middle: float
    is_itself: bool

    def log_odds(self, songs: int) -> float:
        """That this is no chance, among so many songs."""
        floor, by_frames, scale = _CHANCE
        return float((self.likeness - floor - by_frames / self.frames**0.5) / scale - np.log(max(songs, 100) / 10))


def _windows(frames: int, length: int) -> list[slice]:
    length = min(length, frames)
    count = 1 if frames < 2 * length else _MOST_WINDOWS
    starts = (np.arange(count) + 0.5) / count * frames - length / 2
    return [slice(start, start + length) for start in starts.clip(0, frames - length).astype(int).tolist()]


def _played(frames: np.ndarray, length: int, speed: float, phase: float) -> np.ndarray:
    """So many frames from the middle, as they would be without this speed."""
    places = ((np.arange(length) - (length - 1) / 2) / speed + (len(frames) - 1) / 2 + phase).clip(
        0, len(frames) - 1.001
    )
    before, share = places.astype(int), (places % 1).astype(np.float32)[:, None]
    return frames[before] * (1 - share) + frames[before + 1] * share


def resemblance(clip: np.ndarray, recording: np.ndarray) -> Resemblance:
    """Of two songs' views, of which the clip is the shorter."""
    ours, theirs = flicker(clip), flicker(recording)
    windows = _windows(len(clip), min(_WINDOW, len(recording)))
    length = int((windows[0].stop - windows[0].start - 1) * min(_SPEEDS))
    ways = [
        (window, shift, speed, phase)
        for window in windows
        for shift in _SHIFTS
        for speed in _SPEEDS
        for phase in _PHASES
    ]
    tried = np.array([transposed(_played(ours[part], length, *how), shift).ravel() for part, shift, *how in ways])
    tried = _at_most_unit(tried, length)
    places = np.lib.stride_tricks.sliding_window_view(theirs.ravel(), tried.shape[1])[:: theirs.shape[1]]
    lengths = np.sqrt(np.convolve(np.square(theirs).sum(axis=1), np.ones(length), "valid")).clip(min=0.5 * length**0.5)
    products = [tried @ np.ascontiguousarray(places[start:stop]).T for start, stop in tasks.spans(len(places), 2048)]
    likeness = (np.hstack(products) / lengths).reshape(len(windows), -1)
    typical = int(np.argsort(likeness.max(axis=1))[len(windows) // 2])
    window, by_way = windows[typical], likeness[typical].reshape(-1, len(places))
    by_place = by_way.max(axis=0)
    # A song's repeats differ only in their fine detail, which needs a closer fit.
    least = by_place.max() - _NEARLY_AS_LIKE
    peaks = scipy.signal.find_peaks(np.pad(by_place, 1, constant_values=-1), least, distance=4)[0] - 1
    repeats = _MOST_REPEATS if by_place.max() > _PERHAPS_ITSELF else 1
    fits = [
        (*_closer_fit(ours[window], places[place], *ways[by_way[:, place].argmax()][1:]), place)
        for place in peaks[np.argsort(-by_place[peaks], kind="stable")[:repeats]].tolist()
    ]
    best, shift, speed, phase, place = max(fits, key=lambda fit: fit[0])

    def likeness_over(span: int) -> float:
        a = transposed(_played(flicker(clip, span)[window], length, speed, phase), shift).ravel()
        b = flicker(recording, span)[place : place + length].ravel()
        return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))

    is_itself = best >= _SURELY_ITSELF or (
        best > _PERHAPS_ITSELF and likeness_over(3) >= _LEAST_FINE_SHARE * likeness_over(21)
    )
    middle = (window.start + window.stop) / 2 + phase
    return Resemblance(best, length, shift, speed, middle, place + length / 2, is_itself)


def _closer_fit(
    window: np.ndarray, place: np.ndarray, shift: int, speed: float, phase: float
) -> tuple[float, int, float, float]:
    """The best likeness to one place at speeds and phases near these, with its shift, speed and phase."""
    length, window = len(place) // window.shape[1], transposed(window, shift)
    ways = list(product(speed + _NEARBY_SPEEDS, phase + _NEARBY_PHASES))
    likeness = _at_most_unit(np.array([_played(window, length, *way).ravel() for way in ways]), length) @ place
    likeness /= max(np.linalg.norm(place), 0.5 * length**0.5)
    speed, phase = map(float, ways[likeness.argmax()])
    return float(likeness.max()), shift, speed, phase


def _at_most_unit(windows: np.ndarray, length: int) -> np.ndarray:
    """Windows that hardly flicker stay short, so that they are like nothing."""
    return windows / np.linalg.norm(windows, axis=1, keepdims=True).clip(min=0.5 * length**0.5)


def trace_of(views: np.ndarray) -> list[np.ndarray]:
    """A song's trace, as (12, frames)."""
    mixed = views[:, :12] + np.float32(0.7) * views[:, -12:]
    pooled = np.pad(mixed, ((0, len(mixed) % 2), (0, 0)), "edge").reshape(-1, 2, 12).sum(axis=1)
    return [np.rint(_TRACE_SCALE * flicker(pooled).T + _TRACE_ZERO).astype(np.uint8)]


class TraceIndex:
    """A collection's traces, end to end in whole vectors."""

    def __init__(self, traces: Sequence[np.ndarray]) -> None:
        self._starts = starts_of(np.array([-(-trace.shape[1] // LANES) * LANES for trace in traces]))
        self._traces = np.full((12, self._starts[-1] + LANES), _TRACE_ZERO, np.uint8)
        for start, trace in zip(self._starts.tolist(), traces, strict=False):
            self._traces[:, start : start + trace.shape[1]] = trace

    def like(self, views: np.ndarray, count: int) -> np.ndarray:
        """The rows of the songs that this clip is likeliest to be cut from."""
        trace = trace_of(views)[0].T.astype(np.int16) - _TRACE_ZERO
        windows, best = _windows(len(trace), _WINDOW // 2), np.zeros(len(self._starts) - 1, np.int16)
        tried = np.array(
            [[transposed(trace[window], shift) for shift in _SHIFTS] for window in windows[:: len(windows) // 2 + 1]]
        )
        tasks.fill(_scan, tasks.spans(len(best), _SONGS_PER_TASK), tried, self._traces, self._starts, best)
        return np.argsort(-best, kind="stable")[:count]


@kernel
def _scan(songs: tuple[int, int], tried: np.ndarray, traces: np.ndarray, starts: np.ndarray, best: np.ndarray) -> None:
    """Raise each song's `best` to its highest product with any window, in any of the three shifts."""
    width = traces.shape[1]
    for window in tried:
        zero = shorts_of(-_TRACE_ZERO * window[0].sum())  # The sums wrap, and end within range.
        for song in range(songs[0], songs[1]):
            highest = shorts_of(best[song])
            for start in range(starts[song], starts[song + 1], LANES):
                level = up = down = zero
                for pitch in range(12):
                    for frame in range(window.shape[1]):
                        values = widen(load(traces, pitch * width + start + frame))
                        level = level + shorts_of(window[0, frame, pitch]) * values
                        up = up + shorts_of(window[1, frame, pitch]) * values
                        down = down + shorts_of(window[2, frame, pitch]) * values
                highest = maximum(maximum(highest, level), maximum(up, down))
            best[song] = largest_lane(highest)
