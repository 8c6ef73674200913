"""What the link model sees of each candidate pair: its own scores, its two songs, and their shared neighbours.

Nothing depends on the units of the distances or on the order of the songs. The two songs of a pair go in order of
their own surprise at it. `belief` is the last round's probability per slot, zero in the first round.
"""

from typing import NamedTuple

import numpy as np

from coversets.linking.candidates import UNLISTED, Candidates
from coversets.linking.song_features import (
    BEST,
    FAR,
    FAR_SPREAD,
    LENGTH,
    LEVEL,
    MASS,
    SATURATION,
    SECOND_BELIEF,
    SLOPE,
    SONG_COLUMNS,
    SQUARES,
    TIGHT,
    TIGHT_WEIGHT,
    TOP_BELIEF,
    WIDE,
    WIDE_WEIGHT,
)
from coversets.runtime.compiled import kernel, lean_kernel
from coversets.runtime.primitives import prefetch

_PER_SONG, _PER_PAIR = 30, 20
PAIR_FEATURES = 2 * _PER_SONG + _PER_PAIR
SURPRISE, WIDE_OVERLAP, SUPPORT, BELIEF, CLOSENESS = (2 * _PER_SONG + column for column in (0, 3, 13, 14, 15))

_STRONG = 0.05
_LOG_RANK = np.log(np.maximum(np.arange(256) / 2, 1)).astype(np.float32)
_FETCHED_AHEAD = 6


class Norms(NamedTuple):
    """The surprise of a pair that is no candidate, and what this collection's believed pairs look like."""

    floor: float
    closeness: float = 0.0
    closeness_spread: float = 1.0
    surprise: float = 0.0
    surprise_spread: float = 1.0


@lean_kernel
def _squash(value: float) -> float:
    clipped = np.float32(min(150.0, max(-30.0, value)))
    return clipped / np.sqrt(np.float32(3) + abs(clipped))


@lean_kernel
def _log(value: float) -> float:
    return np.log(np.float32(value))


class _Thirds(NamedTuple):
    """A hash table of the songs around the one that is worked on. An array by song would not stay in cache."""

    songs: np.ndarray  # -1 is an empty cell.
    slots: np.ndarray  # The worked-on song's slot for each, or -1.
    reach: np.ndarray  # (cells, 2): the surprise and the belief that it and its believed covers have for each.


@lean_kernel
def _cell(songs: np.ndarray, mask: int, song: int) -> int:
    """The song's cell, or the empty one in which it belongs."""
    cell = (song * 0x9E3779B1) >> 24 & mask
    while (songs[cell] != song) & (songs[cell] >= 0):
        cell = (cell + 1) & mask
    return cell


@lean_kernel
def _claimed_cell(thirds: _Thirds, mask: int, song: int) -> int:
    cell = _cell(thirds.songs, mask, song)
    if thirds.songs[cell] < 0:
        thirds.songs[cell], thirds.slots[cell], thirds.reach[cell, 0], thirds.reach[cell, 1] = song, -1, 0.0, 0.0
    return cell


@lean_kernel
def _add_reach(
    pairs: Candidates, belief: np.ndarray, floor: float, song: int, weight: float, thirds: _Thirds, mask: int
) -> None:
    for slot in range(pairs.starts[song], pairs.starts[song + 1]):
        cell = _claimed_cell(thirds, mask, pairs.other[slot])
        thirds.reach[cell, 0] += weight * max(0.0, pairs.surprise[slot] - floor)
        thirds.reach[cell, 1] += weight * belief[slot]


@lean_kernel
def _write_song(
    row: np.ndarray, at: int, pairs: Candidates, slot: int, song: np.ndarray, own: float, belief: float,
    support: float, friends: float, close_friends: float, raw_friends: float,
) -> None:  # fmt: skip
    """`friends` sums the surprise between this song's believed covers and the other song."""
    rank, surprise = pairs.rank[slot], pairs.surprise[slot]
    others, close_others = max(0.0, song[MASS] - belief) + 0.1, max(0.0, song[SQUARES] - belief**2) + 0.05
    row[at] = own
    row[at + 1] = _squash(song[LEVEL])
    row[at + 2] = _log(song[SLOPE])
    row[at + 3] = _squash((song[FAR] - pairs.distance[slot]) / song[FAR_SPREAD]) if song[FAR_SPREAD] else 0.0
    row[at + 4] = _squash((song[FAR] - song[LEVEL]) / song[FAR_SPREAD]) if song[FAR_SPREAD] else 0.0
    row[at + 5] = _squash((song[FAR] - song[LEVEL]) / song[SLOPE]) if song[FAR_SPREAD] else 0.0
    for column in range(LENGTH, TIGHT_WEIGHT):
        row[at + 2 + column] = song[column]
    row[at + 16] = song[LENGTH] if rank == UNLISTED else _LOG_RANK[rank]
    row[at + 17] = rank == UNLISTED
    row[at + 18] = _LOG_RANK[pairs.surprise_rank[slot]]
    row[at + 19] = _squash(4 * (surprise - (song[BEST + 1] if surprise >= song[BEST] else song[BEST])))
    row[at + 20] = _squash(-pairs.distance[slot])
    row[at + 21] = _log(others)
    row[at + 22] = _log(close_others)
    row[at + 23] = song[SECOND_BELIEF] if belief >= song[TOP_BELIEF] else song[TOP_BELIEF]
    row[at + 24] = song[SATURATION]
    row[at + 25] = support / others
    row[at + 26] = friends / others
    row[at + 27] = close_friends / close_others
    row[at + 28] = raw_friends / others
    row[at + 29] = belief / (song[MASS] + 0.02)


def pair_features(
    block: tuple[int, int], pairs: Candidates, songs: np.ndarray, belief: np.ndarray, wanted: np.ndarray, norms: Norms
) -> tuple[np.ndarray, np.ndarray]:
    """One slot, and a row of features, for each wanted pair that these songs own.

    The song with more slots owns a pair and scans the other's, so hubs cost no more than their pairs.
    """
    plan = _planned(block, pairs.starts, pairs.other, belief, wanted)
    cells = int(plan.cells.max())
    thirds = _Thirds(np.empty(cells, np.int32), np.empty(cells, np.int64), np.empty((cells, 2)))
    features = np.empty((len(plan.slots), PAIR_FEATURES), np.float32)
    _fill_features(block, pairs, songs, belief, norms, thirds, plan, features)
    return plan.slots, features


class _Plan(NamedTuple):
    slots: np.ndarray  # Those to describe.
    ends: np.ndarray  # Per song: where its own end among them.
    cells: np.ndarray  # Per song: the size of its table of third songs, a power of two.
    visits: np.ndarray  # The slots whose other song will be looked at, in order.


@kernel
def _planned(
    block: tuple[int, int], starts: np.ndarray, other: np.ndarray, belief: np.ndarray, wanted: np.ndarray
) -> _Plan:
    slots = np.empty(starts[block[1]] - starts[block[0]], np.int64)
    visits = np.empty_like(slots)
    ends, cells = np.empty(block[1] - block[0], np.int64), np.empty(block[1] - block[0], np.int64)
    count = visited = 0
    for song in range(block[0], block[1]):
        degree = thirds = starts[song + 1] - starts[song]
        before = count, visited
        for slot in range(starts[song], starts[song + 1]):
            ahead = min(slot + 48, len(other) - 1)
            prefetch(starts, other[ahead] * wanted[ahead])
            is_strong = belief[slot] > _STRONG
            if wanted[slot] or is_strong:
                theirs = starts[other[slot] + 1] - starts[other[slot]]
                is_owned = wanted[slot] & (2 * (degree - theirs) + (song < other[slot]) > 0)
                slots[count] = visits[visited] = slot
                count, visited, thirds = count + is_owned, visited + (is_owned | is_strong), thirds + is_strong * theirs
        visited = visited if count > before[0] else before[1]
        size = 256
        while size < 4 * min(thirds, len(starts)):
            size *= 2
        ends[song - block[0]], cells[song - block[0]] = count, size
    return _Plan(slots[:count], ends, cells, visits[:visited])


@lean_kernel
def _fetch_ahead(pairs: Candidates, songs: np.ndarray, belief: np.ndarray, slot: int) -> None:
    """The other song of a pair lies anywhere in memory, and waiting for it would be most of the work."""
    match, twin = pairs.other[slot], pairs.twin[slot]
    prefetch(pairs.starts, match)
    for column in (0, SONG_COLUMNS - 1):
        prefetch(songs, match * SONG_COLUMNS + column)
    for step in (-8, 8):
        prefetch(pairs.surprise, twin + step)
        prefetch(pairs.other, twin + step)
        prefetch(belief, twin + step)
    prefetch(pairs.distance, twin)
    prefetch(pairs.rank, twin)
    prefetch(pairs.surprise_rank, twin)


@lean_kernel
def _fill_features(
    block: tuple[int, int], pairs: Candidates, songs: np.ndarray, belief: np.ndarray, norms: Norms, thirds: _Thirds,
    plan: _Plan, features: np.ndarray,
) -> None:  # fmt: skip
    starts, other, surprise, places = pairs.starts, pairs.other, pairs.surprise, pairs.surprise_rank
    floor, reach, done, fetched = norms.floor, thirds.reach, 0, 0
    for song in range(block[0], block[1]):
        if done == plan.ends[song - block[0]]:
            continue
        first, stop, mask = starts[song], starts[song + 1], plan.cells[song - block[0]] - 1
        thirds.songs[: mask + 1] = -1
        own_mass = 1.0
        for slot in range(first, stop):
            thirds.slots[_claimed_cell(thirds, mask, other[slot])] = slot
            if belief[slot] > _STRONG:
                own_mass += belief[slot]
                _add_reach(pairs, belief, floor, other[slot], belief[slot], thirds, mask)
        has_reach = songs[song, TOP_BELIEF] > 0  # In the first round nothing is believed.
        if has_reach:
            _add_reach(pairs, belief, floor, song, 1.0, thirds, mask)

        for index in range(done, plan.ends[song - block[0]]):
            slot = plan.slots[index]
            while fetched < len(plan.visits) and plan.visits[max(0, fetched - _FETCHED_AHEAD)] <= slot:
                _fetch_ahead(pairs, songs, belief, plan.visits[fetched])
                fetched += 1
            match, twin = other[slot], int(pairs.twin[slot])
            shared = tight = wide = gaps = bridge = support = firm_bridge = 0.0
            friends_a = friends_b = close_a = close_b = raw_a = raw_b = 0.0
            their_mass = 1.0
            cell = _cell(thirds.songs, mask, match)
            set_surprise = reach[cell, 0] if has_reach else max(0.0, surprise[slot] - floor)
            set_belief = reach[cell, 1] if has_reach else 0.0
            for theirs in range(starts[match], starts[match + 1]):
                cell, belief_b = _cell(thirds.songs, mask, other[theirs]), np.float64(belief[theirs])
                strong_b = belief_b if belief_b > _STRONG else 0.0
                their_mass += strong_b
                if thirds.songs[cell] < 0:
                    continue
                set_surprise += strong_b * reach[cell, 0]
                set_belief += strong_b * reach[cell, 1]
                ours = thirds.slots[cell]
                if ours >= 0:
                    belief_a = np.float64(belief[ours])
                    lift_a, lift_b = max(0.0, surprise[ours] - floor), max(0.0, surprise[theirs] - floor)
                    weight = WIDE[places[ours]] * WIDE[places[theirs]]
                    shared, wide, gaps = shared + 1, wide + weight, gaps + weight * abs(lift_a - lift_b)
                    tight += TIGHT[places[ours]] * TIGHT[places[theirs]]
                    bridge = max(bridge, min(lift_a, lift_b))
                    support += belief_a * belief_b
                    firm_bridge = max(firm_bridge, min(belief_a, belief_b))
                    friends_a, friends_b = friends_a + belief_a * lift_b, friends_b + belief_b * lift_a
                    close_a, close_b = close_a + belief_a**2 * lift_b, close_b + belief_b**2 * lift_a
                    raw_a += belief_a * min(12.0, max(0.0, 4 - pairs.distance[theirs]))
                    raw_b += belief_b * min(12.0, max(0.0, 4 - pairs.distance[ours]))

            row, a, b, now = features[index], songs[song], songs[match], np.float64(belief[slot])
            own_a = _squash((a[LEVEL] - pairs.distance[slot]) / a[SLOPE])
            own_b = _squash((b[LEVEL] - pairs.distance[twin]) / b[SLOPE])
            _write_song(
                row, 0 if own_a >= own_b else _PER_SONG, pairs, slot, a, own_a, now, support, friends_a, close_a, raw_a
            )
            _write_song(
                row, _PER_SONG if own_a >= own_b else 0, pairs, twin, b, own_b, now, support, friends_b, close_b, raw_b
            )
            if own_a == own_b:
                _order_songs(row)
            at, sets = 2 * _PER_SONG, own_mass * their_mass
            row[SURPRISE] = surprise[slot]
            row[at + 1] = shared / (starts[match + 1] - starts[match])
            row[at + 2] = tight / (a[TIGHT_WEIGHT] * b[TIGHT_WEIGHT])
            row[WIDE_OVERLAP] = wide / (a[WIDE_WEIGHT] * b[WIDE_WEIGHT])
            row[at + 4] = (gaps + 0.1) / (wide + 0.1)
            row[at + 5] = bridge
            row[at + 6] = _log(1 + shared)
            row[at + 7] = _log((now + 1e-4) / (1 + 1e-4 - now))
            row[at + 8] = _log(support + 1e-3)
            row[at + 9] = firm_bridge
            row[at + 10] = (support + 2 * now) / np.sqrt((1 + a[SQUARES]) * (1 + b[SQUARES]))
            row[at + 11] = set_surprise / sets
            row[at + 12] = set_belief / sets
            row[SUPPORT] = support / np.sqrt((a[MASS] + 0.1) * (b[MASS] + 0.1))
            row[BELIEF] = now
            row[CLOSENESS] = closeness = (row[20] + row[_PER_SONG + 20]) / 2
            row[at + 16] = closeness - norms.closeness
            row[at + 17] = _squash((closeness - norms.closeness) / norms.closeness_spread)
            row[at + 18] = surprise[slot] - norms.surprise
            row[at + 19] = _squash((surprise[slot] - norms.surprise) / norms.surprise_spread)

        done = plan.ends[song - block[0]]


@lean_kernel
def _order_songs(row: np.ndarray) -> None:
    """Where both songs are equally surprised, their first differing feature decides who goes first."""
    for column in range(_PER_SONG):
        if row[column] != row[_PER_SONG + column]:
            if row[column] < row[_PER_SONG + column]:
                for swapped in range(_PER_SONG):
                    row[swapped], row[_PER_SONG + swapped] = row[_PER_SONG + swapped], row[swapped]
            return
