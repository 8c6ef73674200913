"""What the link model sees of each candidate pair: its own scores, its two songs, and their shared neighbours.

Nothing depends on the units of the distances or on the order of the songs. The two songs of a pair go in order of
their own surprise at it. `belief` is the last round's probability per slot, zero in the first round.
"""

from typing import NamedTuple

import numpy as np

from coversets.linking.candidates import UNLISTED, Candidates
from coversets.linking.feature_names import PAIR_FEATURES, Pair, Side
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

_PER_SONG = len(Side)
STRONG_BELIEF = 0.05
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
    """Clip a value, and compress it to about its signed square root where it is large."""
    clipped = np.float32(min(150.0, max(-30.0, value)))
    return clipped / np.sqrt(np.float32(3) + abs(clipped))


@lean_kernel
def _log(value: float) -> float:
    return np.log(np.float32(value))


class _Thirds(NamedTuple):
    """A hash table of the songs around the one that is worked on. An array by song would not stay in cache."""

    songs: np.ndarray  # -1 is an empty bucket.
    slots: np.ndarray  # The worked-on song's slot for each, or -1.
    reach: np.ndarray  # (buckets, 2): the surprise and the belief that it and its believed covers have for each.


@lean_kernel
def _bucket_of(songs: np.ndarray, mask: int, song: int) -> int:
    """The song's bucket, or the empty one in which it belongs."""
    bucket = (song * 0x9E3779B1) >> 24 & mask
    while (songs[bucket] != song) & (songs[bucket] >= 0):
        bucket = (bucket + 1) & mask
    return bucket


@lean_kernel
def _claimed_bucket(thirds: _Thirds, mask: int, song: int) -> int:
    """The song's bucket, which is taken and cleared if the song is new to the table."""
    bucket = _bucket_of(thirds.songs, mask, song)
    if thirds.songs[bucket] < 0:
        thirds.songs[bucket], thirds.slots[bucket] = song, -1
        thirds.reach[bucket, 0] = thirds.reach[bucket, 1] = 0.0
    return bucket


@lean_kernel
def _add_reach(
    pairs: Candidates, belief: np.ndarray, floor: float, song: int, weight: float, thirds: _Thirds, mask: int
) -> None:
    """Add a song's surprise above the floor, and its belief, to the reach of each of its candidates, by `weight`."""
    for slot in range(pairs.starts[song], pairs.starts[song + 1]):
        bucket = _claimed_bucket(thirds, mask, pairs.other[slot])
        thirds.reach[bucket, 0] += weight * max(0.0, pairs.surprise[slot] - floor)
        thirds.reach[bucket, 1] += weight * belief[slot]


@lean_kernel
def _write_song(
    row: np.ndarray, pairs: Candidates, slot: int, song: np.ndarray, own: float, belief: float,
    support: float, friends: float, close_friends: float, raw_friends: float,
) -> None:  # fmt: skip
    """Write one song's features of a pair at the start of `row`.

    `song` is its row in the table of songs, `slot` its side of the pair, and `own` its own surprise at the pair.
    `friends` sums the surprise between this song's believed covers and the other song. `close_friends` weighs that by
    squared belief, and `raw_friends` takes nearness in place of surprise.
    """
    rank, surprise = pairs.rank[slot], pairs.surprise[slot]
    others, close_others = max(0.0, song[MASS] - belief) + 0.1, max(0.0, song[SQUARES] - belief**2) + 0.05
    row[Side.SURPRISE] = own
    row[Side.LEVEL] = _squash(song[LEVEL])
    row[Side.SLOPE] = _log(song[SLOPE])
    row[Side.BELOW_BACKGROUND] = (
        _squash((song[FAR] - pairs.distance[slot]) / song[FAR_SPREAD]) if song[FAR_SPREAD] else 0.0
    )
    row[Side.LEVEL_BELOW_BACKGROUND] = (
        _squash((song[FAR] - song[LEVEL]) / song[FAR_SPREAD]) if song[FAR_SPREAD] else 0.0
    )
    row[Side.BACKGROUND_IN_SLOPES] = _squash((song[FAR] - song[LEVEL]) / song[SLOPE]) if song[FAR_SPREAD] else 0.0
    for column in range(LENGTH, TIGHT_WEIGHT):
        row[Side.LENGTH + column - LENGTH] = song[column]
    row[Side.RANK] = song[LENGTH] if rank == UNLISTED else _LOG_RANK[rank]
    row[Side.IS_UNLISTED] = rank == UNLISTED
    row[Side.SURPRISE_RANK] = _LOG_RANK[pairs.surprise_rank[slot]]
    row[Side.LEAD] = _squash(4 * (surprise - (song[BEST + 1] if surprise >= song[BEST] else song[BEST])))
    row[Side.CLOSENESS] = _squash(-pairs.distance[slot])
    row[Side.OTHER_BELIEFS] = _log(others)
    row[Side.OTHER_SURE_BELIEFS] = _log(close_others)
    row[Side.BEST_OTHER_BELIEF] = song[SECOND_BELIEF] if belief >= song[TOP_BELIEF] else song[TOP_BELIEF]
    row[Side.SATURATION] = song[SATURATION]
    row[Side.SUPPORT] = support / others
    row[Side.FRIENDS] = friends / others
    row[Side.SURE_FRIENDS] = close_friends / close_others
    row[Side.NEAR_FRIENDS] = raw_friends / others
    row[Side.SHARE_OF_BELIEF] = belief / (song[MASS] + 0.02)


def pair_features(
    block: tuple[int, int], pairs: Candidates, songs: np.ndarray, belief: np.ndarray, wanted: np.ndarray, norms: Norms
) -> tuple[np.ndarray, np.ndarray]:
    """One slot, and a row of features, for each wanted pair that these songs own.

    The song with more slots owns a pair and scans the other's, so hubs cost no more than their pairs.
    """
    plan = _planned(block, pairs.starts, pairs.other, belief, wanted)
    buckets = int(plan.buckets.max())
    thirds = _Thirds(np.empty(buckets, np.int32), np.empty(buckets, np.int64), np.empty((buckets, 2)))
    features = np.empty((len(plan.slots), len(PAIR_FEATURES)), np.float32)
    _fill_features(block, pairs, songs, belief, norms, thirds, plan, features)
    return plan.slots, features


class _Plan(NamedTuple):
    """The work on a block of songs, laid out first so that arrays can be sized and memory fetched ahead."""

    slots: np.ndarray  # Those to describe.
    ends: np.ndarray  # Per song: where its own end among them.
    buckets: np.ndarray  # Per song: the size of its table of third songs, a power of two.
    visits: np.ndarray  # The slots whose other song will be looked at, in order.


@kernel
def _planned(
    block: tuple[int, int], starts: np.ndarray, other: np.ndarray, belief: np.ndarray, wanted: np.ndarray
) -> _Plan:
    """Find the wanted pairs that each song of a block owns, and the size of the hash table that it needs."""
    slots = np.empty(starts[block[1]] - starts[block[0]], np.int64)
    visits = np.empty_like(slots)
    ends, buckets = np.empty(block[1] - block[0], np.int64), np.empty(block[1] - block[0], np.int64)
    count = visited = 0
    for song in range(block[0], block[1]):
        degree = thirds = starts[song + 1] - starts[song]
        before = count, visited
        for slot in range(starts[song], starts[song + 1]):
            ahead = min(slot + 48, len(other) - 1)
            prefetch(starts, other[ahead] * wanted[ahead])
            is_strong = belief[slot] > STRONG_BELIEF
            if wanted[slot] or is_strong:
                their_degree = starts[other[slot] + 1] - starts[other[slot]]
                is_owned = wanted[slot] & (2 * (degree - their_degree) + (song < other[slot]) > 0)
                slots[count] = visits[visited] = slot
                count += is_owned
                visited += is_owned | is_strong
                thirds += is_strong * their_degree
        visited = visited if count > before[0] else before[1]
        size = 256
        while size < 4 * min(thirds, len(starts)):
            size *= 2
        ends[song - block[0]], buckets[song - block[0]] = count, size
    return _Plan(slots[:count], ends, buckets, visits[:visited])


@lean_kernel
def _fetch_ahead(pairs: Candidates, songs: np.ndarray, belief: np.ndarray, slot: int) -> None:
    """Start loading the other song of a pair. It lies anywhere in memory, and waiting would be most of the work."""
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
    """Write a row of `features` for each slot of the plan: both songs' features, and then the pair's.

    Each song that owns a pair first fills `thirds` with its own candidates and those of its believed covers. One scan
    of the other song's slots then finds the neighbours that the two share, and sums how well their lists agree, how
    strongly a third song bridges them, and the surprise and belief between their two sets of believed covers.

    Names that end in `_a` are the owner's, and those in `_b` the other song's. A lift is surprise above the floor.
    """
    starts, other, surprise, surprise_rank = pairs.starts, pairs.other, pairs.surprise, pairs.surprise_rank
    floor, reach, done, fetched = norms.floor, thirds.reach, 0, 0
    for song in range(block[0], block[1]):
        if done == plan.ends[song - block[0]]:
            continue
        first, stop, mask = starts[song], starts[song + 1], plan.buckets[song - block[0]] - 1
        thirds.songs[: mask + 1] = -1
        own_mass = 1.0
        for slot in range(first, stop):
            thirds.slots[_claimed_bucket(thirds, mask, other[slot])] = slot
            if belief[slot] > STRONG_BELIEF:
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
            bucket = _bucket_of(thirds.songs, mask, match)
            set_surprise = reach[bucket, 0] if has_reach else max(0.0, surprise[slot] - floor)
            set_belief = reach[bucket, 1] if has_reach else 0.0
            for theirs in range(starts[match], starts[match + 1]):
                bucket, belief_b = _bucket_of(thirds.songs, mask, other[theirs]), np.float64(belief[theirs])
                strong_b = belief_b if belief_b > STRONG_BELIEF else 0.0
                their_mass += strong_b
                if thirds.songs[bucket] < 0:
                    continue
                set_surprise += strong_b * reach[bucket, 0]
                set_belief += strong_b * reach[bucket, 1]
                ours = thirds.slots[bucket]
                if ours >= 0:
                    belief_a = np.float64(belief[ours])
                    lift_a, lift_b = max(0.0, surprise[ours] - floor), max(0.0, surprise[theirs] - floor)
                    weight = WIDE[surprise_rank[ours]] * WIDE[surprise_rank[theirs]]
                    shared, wide, gaps = shared + 1, wide + weight, gaps + weight * abs(lift_a - lift_b)
                    tight += TIGHT[surprise_rank[ours]] * TIGHT[surprise_rank[theirs]]
                    bridge = max(bridge, min(lift_a, lift_b))
                    support += belief_a * belief_b
                    firm_bridge = max(firm_bridge, min(belief_a, belief_b))
                    friends_a, friends_b = friends_a + belief_a * lift_b, friends_b + belief_b * lift_a
                    close_a, close_b = close_a + belief_a**2 * lift_b, close_b + belief_b**2 * lift_a
                    raw_a += belief_a * min(12.0, max(0.0, 4 - pairs.distance[theirs]))
                    raw_b += belief_b * min(12.0, max(0.0, 4 - pairs.distance[ours]))

            row, a, b, pair_belief = features[index], songs[song], songs[match], np.float64(belief[slot])
            own_a = _squash((a[LEVEL] - pairs.distance[slot]) / a[SLOPE])
            own_b = _squash((b[LEVEL] - pairs.distance[twin]) / b[SLOPE])
            at_a, at_b = (0, _PER_SONG) if own_a >= own_b else (_PER_SONG, 0)
            _write_song(row[at_a:], pairs, slot, a, own_a, pair_belief, support, friends_a, close_a, raw_a)
            _write_song(row[at_b:], pairs, twin, b, own_b, pair_belief, support, friends_b, close_b, raw_b)
            if own_a == own_b:
                _order_songs(row)
            pairs_between_sets = own_mass * their_mass
            row[Pair.SURPRISE] = surprise[slot]
            row[Pair.SHARED_SHARE] = shared / (starts[match + 1] - starts[match])
            row[Pair.TIGHT_OVERLAP] = tight / (a[TIGHT_WEIGHT] * b[TIGHT_WEIGHT])
            row[Pair.WIDE_OVERLAP] = wide / (a[WIDE_WEIGHT] * b[WIDE_WEIGHT])
            row[Pair.DISAGREEMENT] = (gaps + 0.1) / (wide + 0.1)
            row[Pair.BRIDGE] = bridge
            row[Pair.SHARED] = _log(1 + shared)
            row[Pair.BELIEF_ODDS] = _log((pair_belief + 1e-4) / (1 + 1e-4 - pair_belief))
            row[Pair.LOG_SUPPORT] = _log(support + 1e-3)
            row[Pair.BELIEVED_BRIDGE] = firm_bridge
            row[Pair.BELIEF_OVERLAP] = (support + 2 * pair_belief) / np.sqrt((1 + a[SQUARES]) * (1 + b[SQUARES]))
            row[Pair.SET_SURPRISE] = set_surprise / pairs_between_sets
            row[Pair.SET_BELIEF] = set_belief / pairs_between_sets
            row[Pair.SUPPORT] = support / np.sqrt((a[MASS] + 0.1) * (b[MASS] + 0.1))
            row[Pair.BELIEF] = pair_belief
            row[Pair.CLOSENESS] = closeness = (row[Side.CLOSENESS] + row[_PER_SONG + Side.CLOSENESS]) / 2
            row[Pair.CLOSER_THAN_COVERS] = closeness - norms.closeness
            row[Pair.CLOSER_IN_SPREADS] = _squash((closeness - norms.closeness) / norms.closeness_spread)
            row[Pair.SURPRISE_OVER_COVERS] = surprise[slot] - norms.surprise
            row[Pair.SURPRISE_IN_SPREADS] = _squash((surprise[slot] - norms.surprise) / norms.surprise_spread)

        done = plan.ends[song - block[0]]


@lean_kernel
def _order_songs(row: np.ndarray) -> None:
    """Order two equally surprised songs within a row, by the first feature in which they differ."""
    for column in range(_PER_SONG):
        if row[column] != row[_PER_SONG + column]:
            if row[column] < row[_PER_SONG + column]:
                for swapped in range(_PER_SONG):
                    row[swapped], row[_PER_SONG + swapped] = row[_PER_SONG + swapped], row[swapped]
            return
