"""The sparse neighbour graph: each song's nearest others, nearest first.

Songs are row numbers. Lists are one-way and may differ in length. A song is never in its own list, every
distance is finite, and a missing pair is unknown, not far.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from coversets.runtime import tasks
from coversets.runtime.compiled import frozen, kernel, lean_kernel
from coversets.runtime.primitives import SHELL_GAPS, prefetch

_SHORT_LIST = 24


@dataclass(frozen=True)
class Graph:
    """Every song's list of neighbours, in flat arrays.

    Song `i` has `matches[starts[i]:starts[i + 1]]`, at the same slice of `distances`. `split_ties` marks the lists that
    end in the middle of a tie, so that their last members are arbitrary. `background`, where all pairs are known, is
    each song's median and 85th percentile distance to all others.
    """

    starts: np.ndarray
    matches: np.ndarray
    distances: np.ndarray
    split_ties: np.ndarray
    background: np.ndarray | None = None

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def queries(self) -> np.ndarray:
        return owners(self.starts)

    @property
    def ranks(self) -> np.ndarray:
        """Each entry's rank: 1 plus the number of strictly nearer songs in its list, so ties share a rank."""
        return _ranks(self.starts, self.distances)

    @classmethod
    def from_pairs(cls, size: int, queries: np.ndarray, matches: np.ndarray, distances: np.ndarray) -> Graph:
        """Make a graph of pairs in any order.

        Self-matches and unknown distances go, and a repeated pair keeps its least.
        """
        queries, counts = frozen(queries, np.int32), np.zeros(size, np.int64)
        is_grouped = _count_lists(queries, counts)
        starts = starts_of(counts)
        precision = np.float32 if distances.dtype == np.float32 else np.float64
        listed, values = np.empty(len(queries), np.int32), np.empty(len(queries), precision)
        if is_grouped:
            listed[:], values[:] = matches, distances
        else:
            given = frozen(matches, np.int32), frozen(distances, precision)
            _scatter(queries, *given, starts[:-1].copy(), listed, values)
        blocks = tasks.spans(size, max(1 << 15, size // tasks.jobs() + 1))
        tasks.fill(lambda block: _tidy_lists(block, starts, listed, values, np.zeros(size, np.int32), counts), blocks)
        return cls(starts, listed, values, np.zeros(size, bool))._cut(counts)

    @classmethod
    def stacked(cls, parts: Sequence[Graph]) -> Graph:
        """The lists of consecutive blocks of songs, as one graph."""
        backgrounds = [part.background for part in parts if part.background is not None]
        return cls(
            starts_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.matches for part in parts]),
            np.concatenate([part.distances for part in parts]),
            np.concatenate([part.split_ties for part in parts]),
            np.concatenate(backgrounds) if len(backgrounds) == len(parts) else None,
        )

    def head(self, depth: int) -> Graph:
        """The first `depth` of each list, and whatever ties with the last of them."""
        lengths = self.lengths
        if lengths.max(initial=0) <= depth:
            return self
        _limit_lengths(self.starts, self.distances, depth, lengths)
        return self._cut(lengths)

    def _cut(self, lengths: np.ndarray) -> Graph:
        """The graph with each list cut to its length in `lengths`."""
        starts = starts_of(lengths)
        if starts[-1] == self.starts[-1]:
            return self
        matches, distances = np.empty(starts[-1], np.int32), np.empty(starts[-1], self.distances.dtype)
        _copy_heads(self.starts, self.matches, self.distances, starts, matches, distances)
        return Graph(starts, matches, distances, self.split_ties & (lengths == self.lengths), self.background)

    def lookup(self, queries: np.ndarray, matches: np.ndarray, *, either_way: bool = True) -> np.ndarray:
        """Each pair's distance in the query's list, or else (`either_way`) in the match's, or else infinity."""
        pairs = frozen(queries, np.int32), frozen(matches, np.int32)
        return _lookup(self.starts, self.matches, self.distances, *pairs, either_way)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where consecutive lists of these lengths start, and lastly where they all end."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def owners(starts: np.ndarray) -> np.ndarray:
    """The list that each entry is in."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def entries_of(starts: np.ndarray, songs: np.ndarray) -> np.ndarray:
    """The entries of these songs' lists, one list after another."""
    lengths = starts[songs + 1] - starts[songs]
    return np.repeat(starts[songs] - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def components(size: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A label per song, equal where a chain of these pairs joins them."""
    edges = scipy.sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(size, size))
    return connected_components(edges, directed=False)[1]


def distinct(*arrays: np.ndarray) -> np.ndarray:
    """The integers that these hold, in order. `np.unique` hashes them, which takes many times as long."""
    values = np.sort(np.concatenate(arrays))
    return values[np.diff(values, prepend=values[:1] - 1) != 0]


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Each pair of two songs once, in order."""
    keys = distinct(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]).astype(np.int64) @ [1 << 32, 1])
    return np.column_stack(np.divmod(keys, 1 << 32))


def shuffled(songs: np.ndarray) -> np.ndarray:
    """A fixed, distinct, random-looking key per song, so that ties do not fall in input order."""
    key = songs.astype(np.uint32) + np.uint32(0x9E3779B9)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        key = (key ^ (key >> np.uint32(shift))) * np.uint32(factor)
    return key ^ (key >> np.uint32(16))


@lean_kernel
def _count_lists(queries: np.ndarray, counts: np.ndarray) -> bool:
    """Count each query's pairs into `counts`. Returns whether the pairs are in order of their queries already."""
    is_grouped, last = True, 0
    for query in queries:
        counts[query] += 1
        is_grouped, last = is_grouped and query >= last, query
    return is_grouped


@lean_kernel
def _scatter(
    queries: np.ndarray, matches: np.ndarray, distances: np.ndarray, ends: np.ndarray, listed: np.ndarray,
    values: np.ndarray,
) -> None:  # fmt: skip
    """Copy each pair into its query's list. `ends` is each list's next empty place."""
    for pair in range(len(queries)):
        at = ends[queries[pair]]
        listed[at], values[at], ends[queries[pair]] = matches[pair], distances[pair], at + 1


@lean_kernel
def _tidy_lists(
    block: tuple[int, int], starts: np.ndarray, listed: np.ndarray, values: np.ndarray, seen_by: np.ndarray,
    lengths: np.ndarray,
) -> None:  # fmt: skip
    """Sort each list where it lies, and move what is kept of it to its front."""
    for song in range(block[0], block[1]):
        first = stop = starts[song]
        is_sorted = True
        for at in range(first, starts[song + 1]):
            if values[at] < np.inf and listed[at] != song:
                is_sorted &= stop == first or values[stop - 1] <= values[at]
                listed[stop], values[stop] = listed[at], values[at]
                stop += 1
        if not is_sorted:
            _sort_list(listed[first:stop], values[first:stop])
        kept = first
        for at in range(first, stop):
            is_repeat = False
            if stop - first > _SHORT_LIST:
                is_repeat, seen_by[listed[at]] = seen_by[listed[at]] == song + 1, song + 1
            else:  # Quicker than a look into `seen_by`, which is far larger than the processor's cache.
                for before in range(first, kept):
                    is_repeat |= listed[before] == listed[at]
            listed[kept], values[kept] = listed[at], values[at]
            kept += not is_repeat
        lengths[song] = kept - first


@lean_kernel
def _sort_list(listed: np.ndarray, values: np.ndarray) -> None:
    for gap in SHELL_GAPS:
        for place in range(gap, len(values)):
            match, value, at = listed[place], values[place], place
            while at >= gap and values[at - gap] > value:
                listed[at], values[at], at = listed[at - gap], values[at - gap], at - gap
            listed[at], values[at] = match, value


@lean_kernel
def _limit_lengths(starts: np.ndarray, distances: np.ndarray, depth: int, lengths: np.ndarray) -> None:
    """Lower each of `lengths` to `depth`, plus whatever ties with the last that is kept."""
    for song in range(len(lengths)):
        stop = starts[song] + min(depth, lengths[song])
        while depth and stop < starts[song + 1] and distances[stop] == distances[stop - 1]:
            stop += 1
        lengths[song] = stop - starts[song]


@lean_kernel
def _copy_heads(
    starts: np.ndarray, matches: np.ndarray, distances: np.ndarray, head_starts: np.ndarray, head_matches: np.ndarray,
    head_distances: np.ndarray,
) -> None:  # fmt: skip
    for song in range(len(starts) - 1):
        shift = starts[song] - head_starts[song]
        for at in range(head_starts[song], head_starts[song + 1]):
            head_matches[at], head_distances[at] = matches[at + shift], distances[at + shift]


@kernel
def _ranks(starts: np.ndarray, distances: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(distances), np.int32)
    for song in range(len(starts) - 1):
        for at in range(starts[song], starts[song + 1]):
            tied = at > starts[song] and distances[at] == distances[at - 1]
            ranks[at] = ranks[at - 1] if tied else at - starts[song] + 1
    return ranks


@kernel
def _lookup(
    starts: np.ndarray, listed: np.ndarray, distances: np.ndarray, queries: np.ndarray, matches: np.ndarray,
    either_way: bool,
) -> np.ndarray:  # fmt: skip
    found = np.full(len(queries), np.inf, distances.dtype)
    for pair in range(len(queries)):
        for songs in (queries, matches):
            prefetch(starts, songs[min(pair + 16, len(songs) - 1)])
            prefetch(listed, starts[songs[min(pair + 8, len(songs) - 1)]])
        for owner, wanted in ((queries[pair], matches[pair]), (matches[pair], queries[pair])):
            at = starts[owner]
            while at < starts[owner + 1] and listed[at] != wanted:
                at += 1
            if at < starts[owner + 1]:
                found[pair] = distances[at]
            if at < starts[owner + 1] or not either_way:
                break
    return found
