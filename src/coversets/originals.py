"""Each set's likely original: its medoid, the version nearest to all the others (2009, section 5.2)."""

from typing import NamedTuple

import numpy as np

from coversets import tasks
from coversets.collection import members_of
from coversets.graph import owners, shuffled, starts_of
from coversets.scores import Scores

BASES = ("", "medoid", "tie", "date", "closeness", "betweenness")
_MOST_PARTNERS = 1000  # In a larger set, each song is measured against this many of the others.
_PAIRS_PER_TASK = 1_000_000


class Originals(NamedTuple):
    """Per song: whether it is its set's likely original, or tied for that, and an index into `BASES`."""

    is_original: np.ndarray
    basis: np.ndarray


def likely_originals(labels: np.ndarray, scores: Scores) -> Originals:
    sizes = np.bincount(labels)
    is_original = least_in_set(labels, distance_sums(labels, scores)) & (sizes[labels] > 1)
    tied = np.bincount(labels, is_original) > 1
    basis = np.where(sizes == 1, 0, np.where(tied, BASES.index("tie"), BASES.index("medoid")))
    return Originals(is_original, basis.astype(np.uint8)[labels])


def least_in_set(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The songs whose value is their set's least, but for rounding."""
    least = np.full(labels.max() + 1, np.inf)
    np.minimum.at(least, labels, values)
    return np.isclose(values, least[labels], rtol=1e-9, atol=0)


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
