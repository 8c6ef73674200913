"""Each song's matches, best first: by probability, then those in its set, then by distance."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coversets.core.collection import Grouping, Links, members_of
from coversets.core.graph import Graph, owners, shuffled
from coversets.core.scores import Scores
from coversets.runtime import tasks
from coversets.runtime.compiled import kernel, lean_kernel
from coversets.runtime.primitives import SHELL_GAPS, keep_highest

_ENTRIES_PER_TASK = 500_000
_FEW = 128  # Up to this many, the best are quicker to pick out than to sort.
_LARGEST_LISTED_SET = 2_000  # Past this, a song's ranking draws on its neighbours, not on its whole set.


class Ranked(NamedTuple):
    """Rows of a ranking. `probability` is None for a method that has none, and an unknown distance is infinite."""

    query: np.ndarray
    rank: np.ndarray
    match: np.ndarray
    probability: np.ndarray | None
    distance: np.ndarray


def ranked_blocks(scores: Scores, grouping: Grouping, top: int, label: str = "") -> Iterator[Ranked]:
    """The best `top` matches of every song, a block of songs at a time."""
    nearest = (grouping.order or scores).nearest(top)
    labels = grouping.labels if grouping.sets_first else np.arange(scores.size, dtype=np.int32)
    starts, members = members_of(labels)
    largest = min(int(np.diff(starts).max()), _LARGEST_LISTED_SET)
    blocks = tasks.blocks(scores.size, _ENTRIES_PER_TASK // (min(top, scores.size) + largest + 20))
    shared = scores, grouping, nearest, labels, starts, members, min(top, scores.size)
    return tasks.in_threads(_rank_block, blocks, *shared, label=label)


def input_order(size: int) -> Grouping:
    """The grouping under which a ranking is the input's own."""
    return Grouping(np.arange(size, dtype=np.int32), sets_first=False)


def _rank_block(
    songs: range,
    scores: Scores,
    grouping: Grouping,
    nearest: Graph,
    labels: np.ndarray,
    set_starts: np.ndarray,
    members: np.ndarray,
    top: int,
) -> Ranked:
    """The rows of the ranking for a block of songs."""
    links = grouping.links or Links(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))
    confidence = np.zeros(0, np.float32) if grouping.confidence is None else grouping.confidence
    starts, matches, probabilities, in_set = _gather_matches(
        songs.start, songs.stop, links.starts, links.matches, links.probabilities, confidence,
        nearest.starts, nearest.matches, labels, set_starts, members, top,
    )  # fmt: skip
    queries = owners(starts) + np.int32(songs.start)
    order = grouping.order or scores
    distances = order.between(queries, matches)
    kept, ranks = _best_matches(starts, probabilities, in_set, distances.astype(np.float64), shuffled(matches), top)
    queries, matches = queries[kept], matches[kept]
    distances = distances[kept] if order is scores else scores.between(queries, matches)
    return Ranked(queries, ranks, matches, probabilities[kept] if grouping.links else None, distances)


@kernel
def _gather_matches(
    first: int, stop: int, link_starts: np.ndarray, link_matches: np.ndarray, link_probabilities: np.ndarray,
    confidence: np.ndarray, near_starts: np.ndarray, near_matches: np.ndarray, labels: np.ndarray,
    set_starts: np.ndarray, members: np.ndarray, top: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """Every match that can be among a song's best, once: its links, its set and its nearest.

    Two songs of a set with no link of their own get the product of their confidences.
    """
    linked = len(link_starts) > 0
    room = near_starts[stop] - near_starts[first] + (link_starts[stop] - link_starts[first] if linked else 0)
    for song in range(first, stop):
        room += min(_LARGEST_LISTED_SET, set_starts[labels[song] + 1] - set_starts[labels[song]])
    starts, matches = np.zeros(stop - first + 1, np.int64), np.empty(room, np.int32)
    probabilities, in_set = np.zeros(room, np.float32), np.empty(room, np.bool_)
    seen, highest = np.zeros(len(labels) // 8 + 1, np.uint8), np.empty(top, np.float32)
    count = 0
    for song in range(first, stop):
        label, begin = labels[song], count
        peers = members[set_starts[label] : set_starts[label + 1]]
        links = link_matches[link_starts[song] : link_starts[song + 1]] if linked else link_matches
        near = near_matches[near_starts[song] : near_starts[song + 1]]
        for source, listed in enumerate((links, peers if len(peers) <= _LARGEST_LISTED_SET else peers[:0], near)):
            for place in range(len(listed)):
                match = listed[place]
                if match == song or seen[match >> 3] >> (match & 7) & 1:
                    continue
                seen[match >> 3] |= 1 << (match & 7)
                matches[count], in_set[count] = match, len(peers) > 1 and labels[match] == label
                if source == 0:
                    probabilities[count] = link_probabilities[link_starts[song] + place]
                elif linked and in_set[count]:
                    probabilities[count] = confidence[song] * confidence[match]
                count += 1
        for at in range(begin, count):
            seen[matches[at] >> 3] = 0
        count = _drop_hopeless(matches, probabilities, in_set, begin, count, highest) if linked else count
        starts[song - first + 1] = count
    return starts, matches[:count], probabilities[:count], in_set[:count]


@lean_kernel
def _drop_hopeless(
    matches: np.ndarray, probabilities: np.ndarray, in_set: np.ndarray, begin: int, end: int, highest: np.ndarray
) -> int:
    """Remove what has `len(highest)` likelier matches above it, so that its distance need not be looked up."""
    if end - begin <= len(highest) or len(highest) > _FEW:
        return end
    highest[:] = 0
    for at in range(begin, end):
        keep_highest(highest, probabilities[at])
    kept = begin
    for at in range(begin, end):
        matches[kept], probabilities[kept], in_set[kept] = matches[at], probabilities[at], in_set[at]
        kept += probabilities[at] >= highest[-1]
    return kept


@kernel
def _best_matches(
    starts: np.ndarray,
    probabilities: np.ndarray,
    in_set: np.ndarray,
    distances: np.ndarray,
    turns: np.ndarray,
    top: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The places and ranks of each song's `top` best matches. `turns` breaks ties."""
    kept, ranks = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int32)
    count = 0
    for song in range(len(starts) - 1):
        first, length = starts[song], starts[song + 1] - starts[song]
        head = min(length, top) if top <= _FEW else length
        for place in range(head):
            kept[count + place] = first + place
        for gap in SHELL_GAPS:
            # In the last pass, each match past the head takes the place after it, and stays only if it moves up.
            for place in range(gap, length if gap == 1 else head):
                moved, at = kept[count + place] if place < head else first + place, count + min(place, head)
                key = -probabilities[moved], not in_set[moved], distances[moved], turns[moved]
                while at - gap >= count:
                    rival = kept[at - gap]
                    if (-probabilities[rival], not in_set[rival], distances[rival], turns[rival]) <= key:
                        break
                    kept[at], at = rival, at - gap
                kept[at] = moved
        for place in range(min(length, top)):
            ranks[count + place] = place + 1
        count += min(length, top)
    return kept[:count], ranks[:count]
