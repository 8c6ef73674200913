"""The sparse neighbour graph: each song's nearest others, nearest first.

Songs are row numbers. Lists are one-way and may differ in length. A song is never in its own list, every
distance is finite, and a missing pair is unknown, not far.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from coversets.compiled import kernel


@dataclass(frozen=True)
class Graph:
    """Song `i` has `matches[starts[i]:starts[i + 1]]`, at the same slice of `distances`.

    `split_ties` marks the lists that end in the middle of a tie, so that their last members are arbitrary.
    `background`, where all pairs are known, is each song's median and 85th percentile distance to all others.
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
        """1 plus the number of strictly nearer songs in the list, so ties share a rank."""
        return _ranks(self.starts, self.distances)

    @classmethod
    def from_pairs(cls, size: int, queries: np.ndarray, matches: np.ndarray, distances: np.ndarray) -> "Graph":
        """Pairs in any order. Self-matches and unknown distances go, and a repeated pair keeps its least."""
        precise = distances if distances.dtype == np.float32 else distances.astype(np.float64, copy=False)
        lists = _sorted_lists(size, queries.astype(np.int32, copy=False), matches.astype(np.int32, copy=False), precise)
        return cls(*lists, np.zeros(size, bool))

    @classmethod
    def stacked(cls, parts: Sequence["Graph"]) -> "Graph":
        """The lists of consecutive blocks of songs, as one graph."""
        backgrounds = [part.background for part in parts if part.background is not None]
        return cls(
            starts_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.matches for part in parts]),
            np.concatenate([part.distances for part in parts]),
            np.concatenate([part.split_ties for part in parts]),
            np.concatenate(backgrounds) if len(backgrounds) == len(parts) else None,
        )

    def head(self, depth: int) -> "Graph":
        """The first `depth` of each list, and whatever ties with the last of them."""
        if self.lengths.max(initial=0) <= depth:
            return self
        kept = self.ranks <= depth
        starts = starts_of(kept)[self.starts]
        split_ties = self.split_ties & (np.diff(starts) == self.lengths)
        return Graph(starts, self.matches[kept], self.distances[kept], split_ties, self.background)

    def lookup(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Each pair's distance in the query's list, or else in the match's, or else infinity."""
        pairs = queries.astype(np.int32, copy=False), matches.astype(np.int32, copy=False)
        return _lookup(self.starts, self.matches, self.distances, *pairs)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def owners(starts: np.ndarray) -> np.ndarray:
    """The list that each entry is in."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def components(size: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A label per song, equal where a chain of these pairs joins them."""
    edges = scipy.sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(size, size))
    return connected_components(edges, directed=False)[1]


def shuffled(songs: np.ndarray) -> np.ndarray:
    """A fixed, distinct, random-looking key per song, so that ties do not fall in input order."""
    key = songs.astype(np.uint32) + np.uint32(0x9E3779B9)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        key = (key ^ (key >> np.uint32(shift))) * np.uint32(factor)
    return key ^ (key >> np.uint32(16))


@kernel
def _sorted_lists(
    size: int, queries: np.ndarray, matches: np.ndarray, distances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ends = np.zeros(size + 1, np.int64)
    for query in queries:
        ends[query + 1] += 1
    for song in range(size):
        ends[song + 1] += ends[song]
    listed, values = np.empty_like(matches), np.empty_like(distances)
    for pair in range(len(queries)):
        at = ends[queries[pair]]
        listed[at], values[at] = matches[pair], distances[pair] if distances[pair] < np.inf else np.inf
        ends[queries[pair]] += 1

    starts = np.zeros(size + 1, np.int64)
    seen_by = np.full(size, -1, np.int32)
    start = kept = 0
    for song in range(size):
        stop = ends[song]
        in_order = True
        for at in range(start + 1, stop):
            in_order &= values[at - 1] <= values[at]
        if not in_order:
            order = np.argsort(values[start:stop], kind="mergesort")
            unsorted_matches, unsorted_values = listed[start:stop].copy(), values[start:stop].copy()
            for place in range(stop - start):
                listed[start + place] = unsorted_matches[order[place]]
                values[start + place] = unsorted_values[order[place]]
        seen_by[song] = song
        for at in range(start, stop):
            if seen_by[listed[at]] != song and values[at] < np.inf:
                seen_by[listed[at]] = song
                listed[kept], values[kept] = listed[at], values[at]
                kept += 1
        starts[song + 1], start = kept, stop
    return starts, listed[:kept], values[:kept]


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
    starts: np.ndarray, listed: np.ndarray, distances: np.ndarray, queries: np.ndarray, matches: np.ndarray
) -> np.ndarray:
    found = np.full(len(queries), np.inf, distances.dtype)
    for pair in range(len(queries)):
        for owner, wanted in ((queries[pair], matches[pair]), (matches[pair], queries[pair])):
            at = starts[owner]
            while at < starts[owner + 1] and listed[at] != wanted:
                at += 1
            if at < starts[owner + 1]:
                found[pair] = distances[at]
                break
    return found
