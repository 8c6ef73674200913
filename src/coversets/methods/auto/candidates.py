"""The candidate pairs: every pair in which either song lists the other, stored under both songs.

A *slot* is one song's side of a pair. A song's slots start with its own list, in order, and go on with the songs
that list it unreturned. Tied values share their mean rank, so nothing here depends on the order of the songs.
"""

from typing import NamedTuple

import numpy as np

from coversets import tasks
from coversets.compiled import kernel, lean_kernel, prefetch
from coversets.graph import Graph
from coversets.methods.surprise import Chance

UNLISTED = 255
_SONGS_PER_TASK = 32_768


class Candidates(NamedTuple):
    starts: np.ndarray  # Per song: its first slot.
    listed: np.ndarray  # Per song: how many of its slots are its own list.
    other: np.ndarray  # Per slot: the other song.
    twin: np.ndarray  # Per slot: the other song's slot for this pair.
    distance: np.ndarray  # Per slot, in `Chance` units. If unlisted, no less than the list's last.
    rank: np.ndarray  # Per slot: twice the rank in the song's own list, or `UNLISTED`.
    surprise: np.ndarray  # Per slot: both songs' surprise, squashed and averaged.
    surprise_rank: np.ndarray  # Per slot: twice the rank by that.


def candidates_of(graph: Graph, chance: Chance, extra: np.ndarray) -> Candidates:
    """`extra` holds distinct (pairs, 2) to include whether or not a list has them."""
    listed = _settled_lengths(graph.starts, graph.distances, graph.split_ties)
    blocks = [(songs.start, songs.stop) for songs in tasks.blocks(graph.size, _SONGS_PER_TASK)]
    back = np.empty(len(graph.matches), np.int32)
    tasks.fill(_find_returns, blocks, graph.starts, listed, graph.matches, back)
    starts, other, twin, distance, rank = _join(
        graph.starts, listed, graph.matches, chance.distances, back, extra.astype(np.int32)
    )
    del back
    pairs = Candidates(
        starts, listed, other, twin, distance, rank, np.empty(len(other), np.float32), np.empty_like(rank)
    )
    tasks.fill(_fill_surprise, blocks, pairs, chance.level, chance.slope)
    return pairs


def slots_of(pairs: Candidates, wanted: np.ndarray) -> np.ndarray:
    """One slot for each of these (pairs, 2), all of which are candidates."""
    return _slots_of(pairs.starts, pairs.other, wanted.astype(np.int32))


@kernel
def _slots_of(starts: np.ndarray, other: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    slots = np.empty(len(wanted), np.int64)
    for pair in range(len(wanted)):
        slots[pair] = starts[wanted[pair, 0]]
        while other[slots[pair]] != wanted[pair, 1]:
            slots[pair] += 1
    return slots


@kernel
def _settled_lengths(starts: np.ndarray, distances: np.ndarray, split_ties: np.ndarray) -> np.ndarray:
    """List lengths without a last, split tie, whose members are arbitrary."""
    lengths = np.empty(len(split_ties), np.int32)
    for song in range(len(lengths)):
        stop = starts[song + 1]
        while split_ties[song] and stop > starts[song] and distances[stop - 1] == distances[starts[song + 1] - 1]:
            stop -= 1
        lengths[song] = stop - starts[song]
    return lengths


@lean_kernel
def _place(starts: np.ndarray, listed: np.ndarray, matches: np.ndarray, song: int, match: int) -> int:
    found = -1
    for place in range(listed[song]):  # No early exit: a branch on data would stall the next pair's loads.
        found = place if matches[starts[song] + place] == match else found
    return found


@lean_kernel
def _find_returns(
    songs: tuple[int, int], starts: np.ndarray, listed: np.ndarray, matches: np.ndarray, back: np.ndarray
) -> None:
    for song in range(songs[0], songs[1]):
        for at in range(starts[song], starts[song] + listed[song]):
            prefetch(matches, starts[matches[min(at + 8, len(matches) - 1)]])
            back[at] = _place(starts, listed, matches, matches[at], song)


@lean_kernel
def _fill_ranks(values: np.ndarray, ranks: np.ndarray) -> None:
    """Twice the mean rank of sorted values."""
    first = 0
    for place in range(1, len(values) + 1):
        if place == len(values) or values[place] != values[first]:
            for tied in range(first, place):
                ranks[tied] = min(UNLISTED - 1, first + place + 1)
            first = place


@kernel
def _join(
    list_starts: np.ndarray,
    listed: np.ndarray,
    matches: np.ndarray,
    distances: np.ndarray,
    back: np.ndarray,
    extra: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    size = len(listed)
    degrees = listed.copy()
    last = np.full(size, -1e6, np.float32)
    for song in range(size):
        if list_starts[song + 1] > list_starts[song]:
            last[song] = distances[list_starts[song + 1] - 1]
        for at in range(list_starts[song], list_starts[song] + listed[song]):
            degrees[matches[at]] += back[at] < 0
    is_new = np.empty(len(extra), np.bool_)
    for pair in range(len(extra)):
        a, b = extra[pair, 0], extra[pair, 1]
        is_new[pair] = max(_place(list_starts, listed, matches, a, b), _place(list_starts, listed, matches, b, a)) < 0
        degrees[a] += is_new[pair]
        degrees[b] += is_new[pair]
    starts = np.zeros(size + 1, np.int64)
    free = np.empty(size, np.int64)
    for song in range(size):
        starts[song + 1], free[song] = starts[song] + degrees[song], starts[song] + listed[song]

    other, twin = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.uint32)
    distance, rank = np.empty(starts[-1], np.float32), np.full(starts[-1], UNLISTED, np.uint8)
    for song in range(size):
        _fill_ranks(distances[list_starts[song] : list_starts[song] + listed[song]], rank[starts[song] :])
        for place in range(listed[song]):
            at, slot = list_starts[song] + place, starts[song] + place
            match = matches[at]
            other[slot], distance[slot] = match, distances[at]
            if back[at] >= 0:
                twin[slot] = starts[match] + back[at]
            else:
                far = twin[slot] = free[match]
                other[far], twin[far], distance[far] = song, slot, max(distances[at], last[match])
                free[match] += 1
    for pair in range(len(extra)):
        if is_new[pair]:
            a, b = extra[pair, 0], extra[pair, 1]
            other[free[a]], other[free[b]], twin[free[a]], twin[free[b]] = b, a, free[b], free[a]
            distance[free[a]] = distance[free[b]] = max(last[a], last[b], 0.0)
            free[a] += 1
            free[b] += 1
    return starts, other, twin, distance, rank


@kernel
def _fill_surprise(songs: tuple[int, int], pairs: Candidates, level: np.ndarray, slope: np.ndarray) -> None:
    starts, _, other, twin, distance, _, surprise, surprise_rank = pairs
    for song in range(songs[0], songs[1]):
        first, stop = starts[song], starts[song + 1]
        for slot in range(first, stop):
            ahead = min(slot + 12, len(other) - 1)
            prefetch(distance, twin[ahead])
            prefetch(level, other[ahead])
            prefetch(slope, other[ahead])
            own = (level[song] - distance[slot]) / slope[song]
            theirs = (level[other[slot]] - distance[twin[slot]]) / slope[other[slot]]
            both = own / np.sqrt(3 + abs(own)) + theirs / np.sqrt(3 + abs(theirs))
            surprise[slot] = min(12.0, max(-4.0, both / 2))
        # Ranks past the 127th all look alike, so a hub's many slots need not be compared with each other.
        rivals = surprise[first:stop]
        if len(rivals) > 512:
            rivals = _highest(rivals, UNLISTED)
        for slot in range(first, stop):
            doubled = 1
            for rival in rivals:
                doubled += int(rival > surprise[slot]) + int(rival >= surprise[slot])
            surprise_rank[slot] = min(UNLISTED - 1, doubled)


@kernel
def _highest(values: np.ndarray, count: int) -> np.ndarray:
    highest = np.full(count, -np.inf, np.float32)
    for value in values:
        place = count - 1
        if value > highest[place]:
            while place > 0 and highest[place - 1] < value:
                highest[place] = highest[place - 1]
                place -= 1
            highest[place] = value
    return highest
