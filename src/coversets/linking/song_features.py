"""What the link model sees of each song: a table with a row per song."""

import numpy as np

from coversets.core.graph import Graph
from coversets.linking.candidates import UNLISTED, Candidates
from coversets.linking.surprise import Chance
from coversets.runtime import tasks
from coversets.runtime.compiled import kernel, lean_kernel
from coversets.runtime.primitives import keep_highest, prefetch

# Columns of the table of songs. The first `FIXED` never change; the others follow the last round's beliefs.
LEVEL, SLOPE, FAR, FAR_SPREAD, LENGTH, POPULARITY, MUTUAL, NEIGHBOURS_LEVEL = range(8)
BEST = 8  # The 1st, 2nd, 3rd, 5th, 10th and 20th highest surprise.
TIGHT_WEIGHT, WIDE_WEIGHT = 14, 15
FIXED = 16
MASS, SQUARES, TOP_BELIEF, SECOND_BELIEF, SATURATION = range(FIXED, FIXED + 5)
SONG_COLUMNS = FIXED + 5

# By doubled rank: how much a neighbour counts among the few nearest, and among the many.
TIGHT, WIDE = ((1 / (1 + (np.arange(256) / 2 / reach) ** 2)).astype(np.float32) for reach in (4, 20))
_BEST_PLACES = (0, 1, 2, 4, 9, 19)


def song_table(graph: Graph, chance: Chance, pairs: Candidates, blocks: list[tuple[int, int]]) -> np.ndarray:
    """Make the table of songs, (songs, `SONG_COLUMNS`), with the fixed columns filled and the rest zero."""
    songs = np.zeros((graph.size, SONG_COLUMNS), np.float32)
    tasks.fill(_describe_songs, blocks, pairs, chance.level, chance.slope, songs)
    if graph.background is not None:
        middle, far = np.nan_to_num((graph.background.T.astype(float) - chance.origin) / chance.unit).clip(-1e6, 1e6)
        songs[:, FAR] = middle
        songs[:, FAR_SPREAD] = np.sqrt((far - middle) * chance.far_spread) + 0.02
    return songs


@kernel
def _describe_songs(
    block: tuple[int, int], pairs: Candidates, level: np.ndarray, slope: np.ndarray, songs: np.ndarray,
) -> None:  # fmt: skip
    """Fill a block's fixed columns, except the two that come from the graph's background."""
    best = np.empty(_BEST_PLACES[-1] + 1, np.float32)
    for song in range(block[0], block[1]):
        first, stop, listed = pairs.starts[song], pairs.starts[song + 1], pairs.listed[song]
        deepest = best[: max(1, min(len(best), stop - first))]
        deepest[:] = -4
        mutual = tight = wide = around = 0.0
        for slot in range(first, stop):
            prefetch(pairs.rank, pairs.twin[min(slot + 24, len(pairs.twin) - 1)])
            mutual += slot < first + listed and pairs.rank[pairs.twin[slot]] != UNLISTED
            prefetch(level, pairs.other[min(slot + 24, len(pairs.twin) - 1)])
            around += min(10.0, max(-10.0, level[pairs.other[slot]] - level[song])) * (slot < first + listed)
            tight += TIGHT[pairs.surprise_rank[slot]] ** 2
            wide += WIDE[pairs.surprise_rank[slot]] ** 2
            keep_highest(deepest, pairs.surprise[slot])
        for column in range(len(_BEST_PLACES)):
            songs[song, BEST + column] = deepest[min(_BEST_PLACES[column], len(deepest) - 1)]
        songs[song, LEVEL], songs[song, SLOPE] = level[song], slope[song]
        songs[song, NEIGHBOURS_LEVEL] = around / max(1, listed)
        songs[song, LENGTH] = np.log(np.float32(1 + min(listed, 100)))
        songs[song, POPULARITY] = np.log(np.float32((1 + stop - first) / (1 + listed)))
        songs[song, MUTUAL] = mutual / max(1, listed)
        songs[song, TIGHT_WEIGHT], songs[song, WIDE_WEIGHT] = np.sqrt(tight + 0.1), np.sqrt(wide + 0.1)


@lean_kernel
def describe_beliefs(block: tuple[int, int], pairs: Candidates, belief: np.ndarray, songs: np.ndarray) -> None:
    """Fill the columns that follow the beliefs. Saturation is the mean belief at the end of a song's list."""
    for song in range(block[0], block[1]):
        first, listed = pairs.starts[song], pairs.listed[song]
        mass = squares = top = second = end_total = ends = 0.0
        for slot in range(first, pairs.starts[song + 1]):
            value = np.float64(belief[slot])
            mass, squares = mass + value, squares + value * value
            top, second = max(top, value), max(second, min(top, value))
            if slot < first + listed and pairs.rank[slot] >= pairs.rank[first + (listed - 1) * 4 // 5]:
                end_total, ends = end_total + value, ends + 1
        songs[song, MASS], songs[song, SQUARES] = mass, squares
        songs[song, TOP_BELIEF], songs[song, SECOND_BELIEF] = top, second
        songs[song, SATURATION] = end_total / max(1.0, ends)
