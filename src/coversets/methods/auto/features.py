"""What the link model sees of each candidate pair: its own scores, its two songs, and their shared neighbours.

Nothing depends on the units of the distances or on the order of the songs. The two songs of a pair go in order of
their own surprise at it. `belief` is the last round's probability per slot, zero in the first round.
"""

from typing import NamedTuple

import numpy as np

from coversets.compiled import kernel, lean_kernel, prefetch
from coversets.methods.auto.candidates import UNLISTED, Candidates

# Columns of the table of songs. The first `FIXED` never change; the others follow the last round's beliefs.
LEVEL, SLOPE, FAR, FAR_SPREAD, LENGTH, POPULARITY, MUTUAL, ISLAND = range(8)
BEST = 8  # The 1st, 2nd, 3rd, 5th, 10th and 20th highest surprise.
TIGHT_WEIGHT, WIDE_WEIGHT = 14, 15
FIXED = 16
MASS, SQUARES, TOP_BELIEF, SECOND_BELIEF, SATURATION = range(FIXED, FIXED + 5)
SONG_COLUMNS = FIXED + 5

_PER_SONG, _PER_PAIR = 30, 20
PAIR_FEATURES = 2 * _PER_SONG + _PER_PAIR
SURPRISE, WIDE_OVERLAP, SUPPORT, BELIEF, CLOSENESS = (2 * _PER_SONG + column for column in (0, 3, 13, 14, 15))

_BEST_PLACES = (0, 1, 2, 4, 9, 19)
_STRONG = 0.05
_RANKS = np.arange(256) / 2
_LOG_RANK = np.log(np.maximum(_RANKS, 1)).astype(np.float32)
_TIGHT = (1 / (1 + (_RANKS / 4) ** 2)).astype(np.float32)
_WIDE = (1 / (1 + (_RANKS / 20) ** 2)).astype(np.float32)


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


@kernel
def describe_songs(block: tuple[int, int], pairs: Candidates, songs: np.ndarray) -> None:
    """Fill the fixed columns that come from each song's own slots."""
    best = np.empty(_BEST_PLACES[-1] + 1, np.float32)
    for song in range(block[0], block[1]):
        first, stop, listed = pairs.starts[song], pairs.starts[song + 1], pairs.listed[song]
        best[:] = -4
        mutual = tight = wide = 0.0
        for slot in range(first, stop):
            mutual += slot < first + listed and pairs.rank[pairs.twin[slot]] != UNLISTED
            tight += _TIGHT[pairs.surprise_rank[slot]] ** 2
            wide += _WIDE[pairs.surprise_rank[slot]] ** 2
            place = len(best) - 1
            if pairs.surprise[slot] > best[place]:
                while place > 0 and best[place - 1] < pairs.surprise[slot]:
                    best[place] = best[place - 1]
                    place -= 1
                best[place] = pairs.surprise[slot]
        for column in range(len(_BEST_PLACES)):
            songs[song, BEST + column] = best[max(0, min(_BEST_PLACES[column], stop - first - 1))]
        songs[song, LENGTH] = _log(1 + min(listed, 100))
        songs[song, POPULARITY] = _log((1 + stop - first) / (1 + listed))
        songs[song, MUTUAL] = mutual / max(1, listed)
        songs[song, TIGHT_WEIGHT], songs[song, WIDE_WEIGHT] = np.sqrt(tight + 0.1), np.sqrt(wide + 0.1)


@kernel
def island_sizes(pairs: Candidates, depth: int) -> np.ndarray:
    """The size of each song's component, when each song is joined to its `depth` nearest."""
    parent = np.arange(len(pairs.listed)).astype(np.int32)
    for song in range(len(parent)):
        for slot in range(pairs.starts[song], pairs.starts[song] + pairs.listed[song]):
            if pairs.rank[slot] > 2 * depth and pairs.rank[slot] > pairs.rank[pairs.starts[song]]:
                break
            a, b = _root(parent, song), _root(parent, pairs.other[slot])
            parent[max(a, b)] = min(a, b)
    sizes = np.zeros(len(parent), np.int32)
    for song in range(len(parent)):
        parent[song] = parent[parent[song]]
        sizes[parent[song]] += 1
    for song in range(len(parent)):
        parent[song] = sizes[parent[song]]
    return parent


@lean_kernel
def _root(parent: np.ndarray, song: int) -> int:
    while parent[song] != song:
        parent[song] = parent[parent[song]]
        song = parent[song]
    return song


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


@lean_kernel
def _add_reach(
    pairs: Candidates, belief: np.ndarray, floor: float, song: int, weight: float, reach: np.ndarray
) -> None:
    for slot in range(pairs.starts[song], pairs.starts[song + 1]):
        reach[pairs.other[slot], 0] += weight * max(0.0, pairs.surprise[slot] - floor)
        reach[pairs.other[slot], 1] += weight * belief[slot]


@lean_kernel
def _clear_reach(pairs: Candidates, song: int, reach: np.ndarray) -> None:
    for slot in range(pairs.starts[song], pairs.starts[song + 1]):
        reach[pairs.other[slot], 0] = reach[pairs.other[slot], 1] = 0.0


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
    block: tuple[int, int], pairs: Candidates, songs: np.ndarray, belief: np.ndarray, wanted: np.ndarray,
    norms: Norms, slot_by_song: np.ndarray, reach: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """One slot, and a row of features, for each wanted pair that these songs own.

    The song with more slots owns a pair and scans the other's, so hubs cost no more than their pairs.
    `slot_by_song` and `reach` are zeroed scratch space, and stay so.
    """
    slots, ends = _owned_slots(block, pairs.starts, pairs.other, wanted)
    features = np.empty((len(slots), PAIR_FEATURES), np.float32)
    _fill_features(block, pairs, songs, belief, norms, slot_by_song, reach, slots, ends, features)
    return slots, features


@kernel
def _owned_slots(
    block: tuple[int, int], starts: np.ndarray, other: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slots, and where each song's end among them."""
    slots = np.empty(starts[block[1]] - starts[block[0]], np.int64)
    ends = np.empty(block[1] - block[0], np.int64)
    count = 0
    for song in range(block[0], block[1]):
        for slot in range(starts[song], starts[song + 1]):
            if wanted[slot]:
                lead = starts[song + 1] - starts[song] - starts[other[slot] + 1] + starts[other[slot]]
                slots[count] = slot
                count += 2 * lead + (song < other[slot]) > 0
        ends[song - block[0]] = count
    return slots[:count], ends


@lean_kernel
def _fetch_ahead(pairs: Candidates, songs: np.ndarray, belief: np.ndarray, slot: int) -> None:
    """The other song of a pair lies anywhere in memory, and waiting for it would be most of the work."""
    match, twin = pairs.other[slot], pairs.twin[slot]
    prefetch(pairs.starts, match)
    for column in (0, SONG_COLUMNS - 1):
        prefetch(songs, match * SONG_COLUMNS + column)
    for step in (-8, 8):
        prefetch(pairs.other, twin + step)
        prefetch(belief, twin + step)
    prefetch(pairs.distance, twin)
    prefetch(pairs.surprise, twin)
    prefetch(pairs.rank, twin)
    prefetch(pairs.surprise_rank, twin)


@lean_kernel
def _fill_features(
    block: tuple[int, int], pairs: Candidates, songs: np.ndarray, belief: np.ndarray, norms: Norms,
    slot_by_song: np.ndarray, reach: np.ndarray, slots: np.ndarray, ends: np.ndarray, features: np.ndarray,
) -> None:  # fmt: skip
    """While a song is worked on, `reach` holds what it and its believed covers think of every third song."""
    starts, other, surprise, places = pairs.starts, pairs.other, pairs.surprise, pairs.surprise_rank
    floor, done = norms.floor, 0
    for song in range(block[0], block[1]):
        if done == ends[song - block[0]]:
            continue
        first, stop = starts[song], starts[song + 1]
        own_mass = 1.0
        for slot in range(first, stop):
            slot_by_song[other[slot]] = slot - first + 1
            if belief[slot] > _STRONG:
                own_mass += belief[slot]
                _add_reach(pairs, belief, floor, other[slot], belief[slot], reach)
        has_reach = songs[song, TOP_BELIEF] > 0  # In the first round nothing is believed.
        if has_reach:
            _add_reach(pairs, belief, floor, song, 1.0, reach)

        for index in range(done, ends[song - block[0]]):
            _fetch_ahead(pairs, songs, belief, slots[min(index + 4, len(slots) - 1)])
            slot = slots[index]
            match, twin = other[slot], int(pairs.twin[slot])
            shared = tight = wide = gaps = bridge = support = firm_bridge = 0.0
            friends_a = friends_b = close_a = close_b = raw_a = raw_b = 0.0
            their_mass = 1.0
            set_surprise = reach[match, 0] if has_reach else max(0.0, surprise[slot] - floor)
            set_belief = reach[match, 1] if has_reach else 0.0
            for theirs in range(starts[match], starts[match + 1]):
                third, belief_b = other[theirs], np.float64(belief[theirs])
                if belief_b > _STRONG:
                    their_mass += belief_b
                    set_surprise += belief_b * reach[third, 0]
                    set_belief += belief_b * reach[third, 1]
                if slot_by_song[third]:
                    ours = first + slot_by_song[third] - 1
                    belief_a = np.float64(belief[ours])
                    lift_a, lift_b = max(0.0, surprise[ours] - floor), max(0.0, surprise[theirs] - floor)
                    weight = _WIDE[places[ours]] * _WIDE[places[theirs]]
                    shared, wide, gaps = shared + 1, wide + weight, gaps + weight * abs(lift_a - lift_b)
                    tight += _TIGHT[places[ours]] * _TIGHT[places[theirs]]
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

        done = ends[song - block[0]]
        for slot in range(first, stop):
            slot_by_song[other[slot]] = 0
            if belief[slot] > _STRONG:
                _clear_reach(pairs, other[slot], reach)
        if has_reach:
            _clear_reach(pairs, song, reach)


@lean_kernel
def _order_songs(row: np.ndarray) -> None:
    """Where both songs are equally surprised, their first differing feature decides who goes first."""
    for column in range(_PER_SONG):
        if row[column] != row[_PER_SONG + column]:
            if row[column] < row[_PER_SONG + column]:
                for swapped in range(_PER_SONG):
                    row[swapped], row[_PER_SONG + swapped] = row[_PER_SONG + swapped], row[swapped]
            return
