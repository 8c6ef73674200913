"""How far each song is from the centre of its set (2009, section 5.2). Lower is more central."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, floyd_warshall, minimum_spanning_tree

from coversets.core.collection import members_of
from coversets.core.graph import owners, shuffled, starts_of
from coversets.core.scores import Scores
from coversets.runtime import tasks

_MOST_PARTNERS = 1000  # In a larger set, each song is measured against this many of the others.
_PAIRS_PER_TASK = 1_000_000


def distance_sums(labels: np.ndarray, scores: Scores) -> np.ndarray:
    """Each song's distance to the rest of its set. An unknown pair counts as the set's farthest known one."""
    starts, members = members_of(labels)
    sizes = np.diff(starts)
    for large in np.flatnonzero(sizes > _MOST_PARTNERS):
        songs = members[starts[large] : starts[large + 1]]
        songs[:] = songs[np.argsort(shuffled(songs))]
    songs = np.flatnonzero(sizes[labels] > 2)  # Two songs always tie.
    partners = np.minimum(sizes, _MOST_PARTNERS)[labels[songs]]
    cuts = np.flatnonzero(np.diff(np.cumsum(partners) // _PAIRS_PER_TASK)) + 1
    blocks = list(zip(np.split(songs, cuts), np.split(partners, cuts), strict=True))
    sums, unknown, farthest = np.hstack(list(tasks.in_threads(_sum_block, blocks, scores, labels, starts, members)))
    farthest_in_set = np.full(len(sizes), -np.inf)
    np.maximum.at(farthest_in_set, labels[songs], farthest)
    totals = np.zeros(len(labels))
    totals[songs] = sums + unknown * np.nan_to_num(farthest_in_set, neginf=0)[labels[songs]]
    return totals


def _sum_block(
    block: tuple[np.ndarray, np.ndarray], scores: Scores, labels: np.ndarray, starts: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """Each song's sum of known distances to its partners, its count of unknown ones, and the farthest known."""
    songs, partners = block
    if not len(songs):
        return np.zeros((3, 0))
    firsts = starts_of(partners)
    owner = owners(firsts)
    queries, matches = songs[owner], members[(starts[labels[songs]] - firsts[:-1])[owner] + np.arange(len(owner))]
    distances = (scores.between(queries, matches).astype(np.float64) + scores.between(matches, queries)) / 2
    other = queries != matches
    known = other & (distances < np.inf)
    return np.stack([
        np.add.reduceat(np.where(known, distances, 0), firsts[:-1]),
        np.add.reduceat((other & ~known).astype(np.int64), firsts[:-1]),
        np.maximum.reduceat(np.where(known, distances, -np.inf), firsts[:-1]),
    ])  # fmt: skip


def network_remoteness(labels: np.ndarray, scores: Scores, rule: str) -> np.ndarray:
    """How far each song is from the centre of its set, taken as a network.

    `closeness` adds up shortest paths. `betweenness` counts the paths of the set's spanning tree through a song. Sets
    of more than 1,000 keep their distance sums.
    """
    remoteness = distance_sums(labels, scores)
    starts, members = members_of(labels)
    for label in np.flatnonzero((np.diff(starts) > 2) & (np.diff(starts) <= _MOST_PARTNERS)):
        songs = members[starts[label] : starts[label + 1]]
        first, second = np.triu_indices(len(songs), 1)
        lengths = (
            scores.between(songs[first], songs[second]).astype(np.float64) + scores.between(songs[second], songs[first])
        ) / 2
        lengths[lengths == np.inf] = lengths.max(where=lengths < np.inf, initial=0)
        network = np.zeros((len(songs), len(songs)))
        network[first, second] = lengths - min(0, lengths.min()) + 1e-7  # SciPy takes zero for no edge.
        remoteness[songs] = (
            floyd_warshall(network, directed=False).sum(axis=1) if rule == "closeness" else -_paths_through(network)
        )
    return remoteness


def _paths_through(network: np.ndarray) -> np.ndarray:
    """How many paths of the minimum spanning tree pass through each song."""
    order, parents = breadth_first_order(minimum_spanning_tree(network), 0, directed=False)
    below, squares = np.ones(len(order)), np.zeros(len(order))
    for song in order[:0:-1]:
        below[parents[song]] += below[song]
        squares[parents[song]] += below[song] ** 2
    return ((len(order) - 1) ** 2 - squares - (len(order) - below) ** 2) / 2
