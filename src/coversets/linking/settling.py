"""Known pairs, which are constraints on what a method has inferred, and never part of the inference.

Songs known to be one act as one song. So one more such pair can only add to a set, and never drive a song out.
"""

from dataclasses import replace

import numpy as np

from coversets.core.collection import Grouping, Known, Links, members_of, pairs_within
from coversets.core.errors import InputError
from coversets.core.graph import Graph, components, entries_of, owners, starts_of
from coversets.core.scores import Scores
from coversets.linking.sets import confidence_of, link_sets

_LARGEST_SPLIT = 3_000
_LARGEST_SHARING = 100  # In a larger group that is known to be one song, each keeps its own links.


def constrained(grouping: Grouping, known: Known, scores: Scores) -> Grouping:
    """Join the sets that a known pair spans, and then split those that hold songs known to differ.

    `grouping` is as a method inferred it, and stays in the result's `inferred`.
    """
    links = grouping.links and settled(grouping.links, known)
    labels = grouping.labels
    if len(known.same) or len(known.different):
        labels = components(int(labels.max()) + 1, *labels[known.same].T)[labels]
    in_conflict = labels[known.different[:, 0]] == labels[known.different[:, 1]]
    for label in np.unique(labels[known.different[in_conflict, 0]]):
        songs = np.flatnonzero(labels == label)
        inside = (
            songs.searchsorted(pairs[np.isin(pairs, songs).all(axis=1)]) for pairs in (known.same, known.different)
        )
        strengths = _nearness_among(songs, scores) if links is None else _links_among(songs, links)
        # Everything joins again, strongest first, but for what may not.
        labels[songs] = labels.max() + 1 + link_sets(strengths, np.zeros(len(songs)), Known(*inside), 1e-6)
    confidence = None if links is None else confidence_of(links, labels)
    return replace(grouping, labels=labels, links=links, confidence=confidence, inferred=grouping)


def _nearness_among(songs: np.ndarray, scores: Scores) -> Links:
    if len(songs) > _LARGEST_SPLIT:
        raise InputError(f"a set of {len(songs):,} songs is too large to split by the known pairs: lower the threshold")
    first, second = pairs_within(np.zeros(len(songs), np.intp))
    distances = scores.between(songs[first], songs[second])
    graph = Graph.from_pairs(
        len(songs), first, second, 1 - np.sort(distances).searchsorted(distances) / len(distances) / 2
    )
    return Links(graph.starts, graph.matches, graph.distances)


def _links_among(songs: np.ndarray, links: Links) -> Links:
    """The likely links between some songs, numbered by their places among those."""
    slots = entries_of(links.starts, songs)
    places = songs.searchsorted(links.matches[slots]).clip(max=len(songs) - 1)
    is_kept = (songs[places] == links.matches[slots]) & (links.probabilities[slots] > 0.1)
    counts = np.bincount(np.repeat(np.arange(len(songs)), np.diff(links.starts)[songs])[is_kept], minlength=len(songs))
    return Links(starts_of(counts), places[is_kept], links.probabilities[slots[is_kept]])


def settled(links: Links, known: Known) -> Links:
    """The links with the known pairs at 1 or 0, and with songs known to be one sharing the best of their links."""
    if not len(known.same) and not len(known.different):
        return links
    size = len(links.starts) - 1
    groups = components(size, *known.same.T)
    is_shared = np.bincount(groups)[groups] <= _LARGEST_SHARING
    groups = np.where(is_shared, groups, groups.max() + 1 + np.arange(size))
    is_touched = np.zeros(size, bool)
    is_touched[np.concatenate([known.same, known.different])] = True

    slots = entries_of(links.starts, np.flatnonzero(is_touched))
    ends = np.column_stack([links.starts.searchsorted(slots, "right") - 1, links.matches[slots]])
    pairs = np.sort(groups[np.concatenate([known.different, known.same, ends])])
    values = np.r_[np.zeros(len(known.different)), np.ones(len(known.same)), links.probabilities[slots]]
    # Known pairs come first and so stand. Of the others, the likeliest does.
    order = np.r_[
        : len(pairs) - len(slots), len(pairs) - len(slots) + np.argsort(-links.probabilities[slots], kind="stable")
    ]
    best = order[np.unique(pairs[order].astype(np.int64) @ [2 * size, 1], return_index=True)[1]]
    first, second, source = _pairs_of_members(groups, pairs[best])
    first, second, probabilities = np.r_[first, second], np.r_[second, first], np.tile(values[best][source], 2)

    queries = owners(links.starts)
    is_kept = ~is_touched[queries] & ~is_touched[links.matches]
    queries, order = queries[is_kept], np.argsort(first, kind="stable")
    at = queries.searchsorted(first[order])
    return Links(
        starts_of(np.bincount(queries, minlength=size) + np.bincount(first, minlength=size)),
        np.insert(links.matches[is_kept], at, second[order]),
        np.insert(links.probabilities[is_kept], at, probabilities[order]),
    )


def _pairs_of_members(groups: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every two songs that these pairs of groups span, once, with the pair that each comes from."""
    starts, members = members_of(groups)
    sizes = np.diff(starts)[pairs]
    firsts = starts_of(sizes[:, 0] * sizes[:, 1])
    source = owners(firsts)
    down, across = np.divmod(np.arange(firsts[-1]) - firsts[source], sizes[source, 1])
    first, second = members[starts[pairs[source, 0]] + down], members[starts[pairs[source, 1]] + across]
    is_once = (pairs[source, 0] != pairs[source, 1]) | (first < second)
    return first[is_once], second[is_once], source[is_once]
