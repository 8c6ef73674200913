"""What a collection's lists hold besides songs and their covers: markers, blank songs and copies.

Each would fill lists, or stand so far out that real covers look ordinary beside it.
"""

from collections.abc import Callable

import numpy as np

from coversets.core.graph import Graph
from coversets.runtime import tasks
from coversets.runtime.compiled import kernel, lean_kernel

_SAMPLE, _SONGS_PER_TASK = 200_000, 1 << 15
_MARKER_FACTOR = 50
_LEAST_GAP, _GAP_IN_SLOPES = 3.0, 8.0  # A copy's distance is this far under the usual, in logarithms.
_NEAR_AGREEMENT, _EXACT_AGREEMENT = 0.3, 0.02
SURE_COPY_SHARE = 0.005  # Of the distance at which lists end.
_ROUNDING, _APART = 3e-5, 4
_LEAST_THIRDS, _LEAST_LISTERS = 3, 10
_LEAST_VALUES = 12  # With fewer, equal scores are no sign of equal songs.


def markers_in(graph: Graph, in_input_units: Callable[[float], float]) -> list[float]:
    """The distances that stand for "failed": values such as -1 or 1e6, at either end and unlike all the others."""
    far = np.zeros(0) if graph.background is None else graph.background[np.isfinite(graph.background)]
    distances, markers = np.r_[graph.distances, far] if len(far) else graph.distances, []
    for end in (np.min, np.max) if len(distances) else ():
        while _is_round(value := in_input_units(float(extreme := end(distances)))):
            if len(others := distances[distances != extreme]) < len(distances) / 4:
                break
            low, high = sorted(in_input_units(float(each)) for each in (others.min(), others.max()))
            typical = np.abs(
                [in_input_units(float(each)) for each in np.quantile(others[:_SAMPLE], (0.05, 0.75))]
            ).max()
            if high == low or not (abs(value) > _MARKER_FACTOR * typical or value < -0.01 * high <= low):
                break
            markers.append(float(extreme))
            distances = others
    return markers


def _is_round(value: float) -> bool:
    """Whether it is a power of ten or all nines, and not 0 or 1, or is vast."""
    size = abs(value)
    digits = f"{size:.0f}" if abs(size - round(min(size, 1e18))) < 1e-4 else ""
    return size >= 1e9 or (
        digits != "" and (digits.rstrip("0") == "1" or not digits.strip("9")) and abs(value - 1) > 0.5
    )


def blank_songs(graph: Graph) -> np.ndarray:
    """Mark the songs that are equally far from everything, where others are not. A zero vector is, or a failed file."""
    lengths, is_blank = graph.lengths, np.zeros(graph.size, bool)
    if not len(graph.matches):
        return is_blank
    firsts, lasts = (
        graph.distances[places.clip(0, len(graph.matches) - 1)] for places in (graph.starts[:-1], graph.starts[1:] - 1)
    )
    middles = graph.distances[(graph.starts[:-1] + lengths // 2).clip(max=len(graph.matches) - 1)]
    is_long = lengths >= _LEAST_THIRDS
    is_varied = is_long & (firsts < middles) & (middles < lasts)
    if not is_varied.any():
        return is_blank
    tolerance = 1e-4 * np.median((lasts - firsts)[is_varied])
    is_flat = is_long & (lasts - firsts <= tolerance)
    if is_varied.sum() < 0.5 * (is_long & ~is_flat).sum():  # The scores are few and tied.
        return is_blank
    is_blank = is_flat & (np.abs(firsts) > tolerance)  # At no distance, they are copies.
    if is_flat.any() or (lengths == 0).any():
        counts, lows, highs = _listings(graph.matches, graph.distances, graph.starts, ~is_flat)
        many = max(_LEAST_LISTERS, 3 * np.median(lengths[is_long]).clip(max=graph.size / 6))
        is_blank |= (counts >= many) & (highs - lows <= tolerance) | (counts + lengths == 0)
    return is_blank


@kernel
def _listings(
    matches: np.ndarray, distances: np.ndarray, starts: np.ndarray, is_counted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How many of the counted songs list each song, and their least and greatest distance to it."""
    size = len(is_counted)
    counts, lows, highs = np.zeros(size, np.int32), np.full(size, np.inf), np.full(size, -np.inf)
    for song in np.flatnonzero(is_counted):
        for at in range(starts[song], starts[song + 1]):
            match = matches[at]
            counts[match] += 1
            lows[match], highs[match] = min(lows[match], distances[at]), max(highs[match], distances[at])
    return counts, lows, highs


def copies_in(graph: Graph, has_origin: bool) -> np.ndarray:
    """The pairs of songs that are one recording: each is the other's nearest, and third songs score them alike.

    If distances `has_origin`, so that 0 is identity, a pair far under all others needs to be only nearly alike.
    """
    lengths = graph.lengths
    songs = np.flatnonzero(lengths[:_SAMPLE] >= 2)
    if not len(songs) or len(np.unique(graph.distances[:_SAMPLE])) < min(_LEAST_VALUES, graph.size - 1):
        return np.zeros((0, 2), np.int64)
    quarters, middles, lasts = (
        graph.distances[graph.starts[songs] + (lengths[songs] - 1) // part] for part in (4, 2, 1)
    )
    # In few dimensions the gaps in a list widen, and chance neighbours agree closely too.
    widening = np.median(lasts - middles) / max(np.median(middles - quarters), 1e-30)
    exact = _EXACT_AGREEMENT * float(np.clip(widening / 1.2, 1, 4)) ** -6
    usual = float(np.quantile(lasts, 0.75))
    near = alone = -np.inf
    if has_origin and usual > 0 and graph.distances.min() > -1e-3 * usual:
        # In few dimensions, distances shrink quickly towards the head of a list by chance alone.
        is_far = middles > 0.01 * usual
        slope = np.median(np.log(lasts[is_far] / middles[is_far])) / np.log(2) if is_far.any() else 0.0
        near = usual * np.exp(-max(_LEAST_GAP, _GAP_IN_SLOPES * slope))
        alone = min(near, SURE_COPY_SHARE * usual)
    is_copy = np.zeros(len(graph.matches), bool)
    lists, blocks = (graph.starts, graph.matches, graph.distances), tasks.spans(graph.size, _SONGS_PER_TASK)
    tasks.fill(_mark_copies, blocks, *lists, near, alone, 0.3 * usual, exact, is_copy)
    entries = np.flatnonzero(is_copy)
    return np.column_stack([graph.starts.searchsorted(entries, "right") - 1, graph.matches[entries]])


@lean_kernel
def _mark_copies(
    block: tuple[int, int], starts: np.ndarray, matches: np.ndarray, distances: np.ndarray, near: float, alone: float,
    far: float, exact: float, is_copy: np.ndarray,
) -> None:  # fmt: skip
    """Mark the entries at the head of each list that are copies. Those under `near` need not agree as exactly.

    With no thirds to ask, they must be under `alone`, and stand apart from the rest or fill the list evenly.
    """
    for song in range(block[0], block[1]):
        first, stop = starts[song], starts[song + 1]
        thirds = first
        while thirds < stop and distances[thirds] <= max(near, distances[first]):
            thirds += 1
        last = distances[stop - 1] if stop > first else 0.0
        is_apart = thirds < stop and distances[first] <= near and distances[thirds] > _APART * distances[thirds - 1]
        tolerance = _NEAR_AGREEMENT if is_apart and last > far else exact
        is_even = last <= _ROUNDING * far or (stop - first >= 8 and last <= 2 * distances[first])
        for at in range(first, thirds):
            if stop - thirds < _LEAST_THIRDS:
                is_copy[at] = distances[at] <= alone and (last > far or is_even)
            elif at >= first + 3 and distances[at] == distances[at - 1] and is_copy[at - 1]:
                is_copy[at] = True
            else:
                is_copy[at] = _agree(starts, matches, distances, song, thirds, matches[at], tolerance)


@lean_kernel
def _agree(
    starts: np.ndarray, matches: np.ndarray, distances: np.ndarray, song: int, thirds: int, other: int, tolerance: float
) -> bool:
    """Whether the other song has this song's later matches at the same distances, as far as both lists reach."""
    stop, their_first, their_stop = starts[song + 1], starts[other], starts[other + 1]
    if their_first == their_stop:
        return False
    reach = min(distances[stop - 1], distances[their_stop - 1])
    if abs(distances[stop - 1] - distances[their_stop - 1]) > 4 * tolerance * (
        distances[stop - 1] - distances[thirds]
    ) and (stop - starts[song] == their_stop - their_first):
        return False
    error = scale = 0.0
    count = 0
    skipped = (stop - thirds) // 8  # The nearest may be more copies, or covers.
    for at in range(thirds + skipped, min(stop, thirds + 60)):
        theirs = reach
        for place in range(their_first, min(their_stop, their_first + 200)):
            theirs = min(theirs, distances[place]) if matches[place] == matches[at] else theirs
        ours = min(reach, distances[at])
        error += abs(ours - theirs) if matches[at] != other else 0.0
        scale += min(reach - ours, 4 * (reach - min(reach, distances[(thirds + stop) // 2])))
        count += ours < reach and distances[at] > distances[at - 1]
    return count >= _LEAST_THIRDS - 1 and error < tolerance * scale
