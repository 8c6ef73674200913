"""The candidate pairs: every pair in which either song lists the other, stored under both songs.

A *slot* is one song's side of a pair. A song's slots start with its own list, in order, and go on with the songs
that list it unreturned. Tied values share their mean rank, so nothing here depends on the order of the songs.
"""

from typing import NamedTuple

import numpy as np

from coversets.core.graph import Graph, starts_of
from coversets.linking.surprise import Chance
from coversets.runtime import tasks
from coversets.runtime.compiled import kernel, lean_kernel
from coversets.runtime.primitives import keep_highest, prefetch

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


def candidates_of(graph: Graph, chance: Chance) -> Candidates:
    """Lay out the candidate pairs of a graph, with their ranks and surprise."""
    listed = _settled_lengths(graph.starts, graph.distances, graph.split_ties)
    blocks, lists = tasks.spans(graph.size, _SONGS_PER_TASK), (graph.starts, listed, graph.matches)
    back = np.empty(len(graph.matches), np.int32)
    tasks.fill(_find_returns, blocks, *lists, back)
    degrees = listed.copy()
    _count_unreturned(*lists, back, degrees)
    starts = starts_of(degrees)
    kinds = np.int32, np.uint32, np.float32, np.uint8, np.float32, np.uint8
    pairs = Candidates(starts, listed, *(np.empty(starts[-1], kind) for kind in kinds))
    last = np.where(graph.lengths > 0, chance.distances[graph.starts[1:] - 1], np.float32(-1e6))
    tasks.fill(_fill_listed, blocks, pairs, graph.starts, graph.matches, chance.distances, back, last)
    _fill_unreturned(pairs, graph.starts, graph.matches, back, starts[:-1] + listed)
    del back
    tasks.fill(_fill_surprise, blocks, pairs, chance.level, chance.slope)
    return pairs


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
def _place_in_list(starts: np.ndarray, listed: np.ndarray, matches: np.ndarray, song: int, match: int) -> int:
    """The place of `match` in the song's own list, or -1."""
    found = -1
    for place in range(listed[song]):  # No early exit: a branch on data would stall the next pair's loads.
        found = place if matches[starts[song] + place] == match else found
    return found


@lean_kernel
def _find_returns(
    songs: tuple[int, int], starts: np.ndarray, listed: np.ndarray, matches: np.ndarray, back: np.ndarray
) -> None:
    """Fill `back` with each listed pair's place in the match's list, or -1 if the match does not return it."""
    for song in range(songs[0], songs[1]):
        for at in range(starts[song], starts[song] + listed[song]):
            far, near = matches[min(at + 32, len(matches) - 1)], matches[min(at + 16, len(matches) - 1)]
            prefetch(starts, far)
            prefetch(listed, far)
            prefetch(matches, starts[near])
            prefetch(matches, starts[near] + listed[near] - 1)
            back[at] = _place_in_list(starts, listed, matches, matches[at], song)


@lean_kernel
def _fill_ranks(values: np.ndarray, ranks: np.ndarray) -> None:
    """Fill `ranks` with twice the mean rank of sorted values."""
    first = 0
    for place in range(1, len(values) + 1):
        if place == len(values) or values[place] != values[first]:
            for tied in range(first, place):
                ranks[tied] = min(UNLISTED - 1, first + place + 1)
            first = place


@lean_kernel
def _count_unreturned(
    starts: np.ndarray, listed: np.ndarray, matches: np.ndarray, back: np.ndarray, degrees: np.ndarray
) -> None:
    """Add to `degrees` the slots beyond each song's own list."""
    for song in range(len(listed)):
        for at in range(starts[song], starts[song] + listed[song]):
            degrees[matches[at] if back[at] < 0 else song] += back[at] < 0


@lean_kernel
def _fill_listed(
    songs: tuple[int, int], pairs: Candidates, list_starts: np.ndarray, matches: np.ndarray, distances: np.ndarray,
    back: np.ndarray, last: np.ndarray,
) -> None:  # fmt: skip
    """Fill the slots of each song's own list. Its later slots get the distance at which that list ends."""
    for song in range(songs[0], songs[1]):
        first, listed, shift = pairs.starts[song], pairs.listed[song], list_starts[song] - pairs.starts[song]
        _fill_ranks(distances[first + shift : first + shift + listed], pairs.rank[first:])
        for slot in range(first, first + listed):
            at = slot + shift
            prefetch(pairs.starts, matches[min(at + 24, len(matches) - 1)])
            pairs.other[slot], pairs.distance[slot] = matches[at], distances[at]
            pairs.twin[slot] = pairs.starts[matches[at]] + back[at]
        for slot in range(first + listed, pairs.starts[song + 1]):
            pairs.rank[slot], pairs.distance[slot] = UNLISTED, last[song]


@lean_kernel
def _fill_unreturned(
    pairs: Candidates,
    list_starts: np.ndarray,
    matches: np.ndarray,
    back: np.ndarray,
    free: np.ndarray,
) -> None:
    """Fill the slots beyond each song's own list: unreturned pairs, then extra ones.

    `free` is each song's next empty slot.
    """
    other, twin, distance = pairs.other, pairs.twin, pairs.distance
    for song in range(len(free)):
        first = pairs.starts[song]
        for slot in range(first, first + pairs.listed[song]):
            at = list_starts[song] + slot - first
            if back[min(at + 64, len(back) - 1)] < 0:
                prefetch(free, matches[min(at + 64, len(back) - 1)])
            if back[at] < 0:
                far = twin[slot] = free[other[slot]]
                other[far], twin[far], distance[far] = song, slot, max(distance[slot], distance[far])
                free[other[slot]] += 1


@kernel
def _fill_surprise(songs: tuple[int, int], pairs: Candidates, level: np.ndarray, slope: np.ndarray) -> None:
    """Fill each slot's surprise, and its rank by surprise among the song's slots."""
    starts, _, other, twin, distance, _, surprise, surprise_rank = pairs
    for song in range(songs[0], songs[1]):
        first, stop = starts[song], starts[song + 1]
        for slot in range(first, stop):
            ahead = min(slot + 24, len(other) - 1)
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
            rivals = np.full(UNLISTED, -np.inf, np.float32)
            for slot in range(first, stop):
                keep_highest(rivals, surprise[slot])
        for slot in range(first, stop):
            doubled = 1
            for rival in rivals:
                doubled += int(rival > surprise[slot]) + int(rival >= surprise[slot])
            surprise_rank[slot] = min(UNLISTED - 1, doubled)
