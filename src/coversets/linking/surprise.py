"""Surprise: how unlikely it is that a song's non-covers come this near.

Far down a list, distance grows about linearly with log rank. The line through the later ranks, extended, gives
the number of songs expected at a distance by chance, and surprise is minus its logarithm. It does not change
when distances are scaled or shifted, and it is comparable between songs and between systems.
"""

from dataclasses import dataclass

import numpy as np

from coversets.core.graph import Graph
from coversets.runtime import tasks
from coversets.runtime.compiled import lean_kernel

DEPTH = 50
_LOG_RANKS = np.log(np.arange(DEPTH) + 0.5)
_SONGS_PER_TASK = 1 << 15


def depth_for(size: int) -> int:
    """How many neighbours to look at. A very large collection makes do with fewer."""
    return DEPTH if size <= 200_000 else 20


@dataclass(frozen=True)
class Chance:
    """Each song's line, in units where the collection's typical line is `distance = log(rank)`.

    `distances` are the graph's in those units: `(distance - origin) / unit`. A song's surprise at a distance is
    `(level - distance) / slope`.
    """

    origin: float
    unit: float
    distances: np.ndarray
    level: np.ndarray
    slope: np.ndarray
    far_spread: float = 1.0  # The typical spread of a song's background, where that is known.


def fit_chance(graph: Graph) -> Chance | None:
    """Fit every song's line. None if all distances are equal, so that nothing is surprising."""
    if not len(graph.distances):
        return None
    far = np.empty(0) if graph.background is None else graph.background[np.isfinite(graph.background)]
    least = float(graph.distances.min())
    if (span := max(float(graph.distances.max()), far.max(initial=-np.inf)) - least) <= 0:
        return None
    lines = _lines_of(graph)
    _, _, slope, points = lines
    listed, fitted = points > 0, points > 1
    unit = float(np.median(slope[fitted])) if fitted.any() else 0.0
    if unit <= 1e-9 * abs(np.median(lines[0, listed]) - least):  # Most lists are flat: the scores are few and tied.
        unit = max(float(slope.mean()), 0.01 * span)
    typical = float(np.median(_in_units(lines, least, unit)[0][listed]))
    spreads = np.ones(1) if graph.background is None else np.nan_to_num(np.diff(graph.background.astype(float))) / unit
    return _chance(graph, lines, least + typical * unit, unit, float(np.median(spreads)))


def chance_like(graph: Graph, collection: Chance) -> Chance:
    """Fit some lists' lines in a collection's units."""
    return _chance(graph, _lines_of(graph), collection.origin, collection.unit, collection.far_spread)


def _lines_of(graph: Graph) -> np.ndarray:
    lines = np.zeros((4, graph.size))
    tasks.fill(_fit_lines, tasks.spans(graph.size, _SONGS_PER_TASK), graph.starts, graph.distances, lines)
    return lines


def _in_units(lines: np.ndarray, origin: float, unit: float) -> tuple[np.ndarray, np.ndarray]:
    """Each line's level and slope."""
    mean, mean_log_rank, slope, points = lines
    # A short list says little about its own slope, so it takes more of the collection's.
    slope = (slope / unit).clip(0.05, 400) ** (0.5 * (points - 1).clip(0) / (points + 4.0))
    return np.where(points > 0, (mean - origin) / unit - slope * mean_log_rank, 0), slope


def _chance(graph: Graph, lines: np.ndarray, origin: float, unit: float, far_spread: float) -> Chance:
    level, slope = _in_units(lines, origin, unit)
    distances = np.empty(len(graph.distances), np.float32)
    tasks.fill(
        _rescale, tasks.spans(graph.size, _SONGS_PER_TASK), graph.starts, graph.distances, origin, unit, distances
    )
    return Chance(
        origin, unit, distances, level.clip(-1e6, 1e6).astype(np.float32), slope.astype(np.float32), far_spread
    )


def flat_chance(graph: Graph) -> Chance:
    """A stand-in where all distances are equal."""
    zeros = np.zeros(graph.size, np.float32)
    return Chance(float(graph.distances[0]), 1.0, np.zeros(len(graph.distances), np.float32), zeros, zeros + 1)


@lean_kernel
def _fit_lines(block: tuple[int, int], starts: np.ndarray, distances: np.ndarray, lines: np.ndarray) -> None:
    """Fit each song's line to all but the first fifth of its list.

    The rows of `lines` get the mean distance, the mean log rank, the slope and the count of points.
    """
    for song in range(block[0], block[1]):
        length = min(DEPTH, starts[song + 1] - starts[song])
        skipped = max(length // 5, int(length > 2))
        points = length - skipped
        if points == 0:
            continue
        mean = mean_log = cross = square = 0.0
        for rank in range(skipped, length):
            mean += distances[starts[song] + rank]
            mean_log += _LOG_RANKS[rank]
        mean, mean_log = mean / points, mean_log / points
        for rank in range(skipped, length):
            cross += (_LOG_RANKS[rank] - mean_log) * (distances[starts[song] + rank] - mean)
            square += (_LOG_RANKS[rank] - mean_log) ** 2
        lines[0, song], lines[1, song], lines[3, song] = mean, mean_log, points
        lines[2, song] = cross / square if points > 1 else 0.0


@lean_kernel
def _rescale(
    block: tuple[int, int], starts: np.ndarray, distances: np.ndarray, origin: float, unit: float, rescaled: np.ndarray
) -> None:
    for at in range(starts[block[0]], starts[block[1]]):
        rescaled[at] = min(1e6, max(-1e6, (distances[at] - origin) / unit))
