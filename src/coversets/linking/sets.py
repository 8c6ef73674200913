"""Sets from link probabilities, by average linkage on the sparse graph.

A pair that is no candidate usually counts as "no". It does not where lists are too short to hold a whole set: if
a set's lists are covers to their very end, a missing pair says nothing. In each round all mutually best groups
merge at once, ties together, so the order of the songs cannot matter.
"""

import numpy as np
import scipy.sparse

from coversets.core.collection import Known, Links
from coversets.core.graph import components, starts_of
from coversets.runtime.compiled import kernel

_NEGLIGIBLE = 0.02
_LEAST_OPENNESS = 0.02


def link_sets(links: Links, saturation: np.ndarray, known: Known, threshold: float, leniency: float = 0) -> np.ndarray:
    """A label per song. Two groups merge while their mean probability reaches the threshold.

    `leniency` asks less of larger groups, whose mean is held down by pairs too unlike to be recognised alone.
    """
    size = len(saturation)
    slots = np.flatnonzero(links.probabilities > min(_NEGLIGIBLE, threshold / 2))
    first, second = np.searchsorted(links.starts, slots, "right").astype(np.int32) - 1, links.matches[slots]
    once = first < second
    # Each entry is complex: the sum of the probabilities between two groups, and how many pairs have one.
    between = scipy.sparse.coo_array(
        (links.probabilities[slots[once]] + np.complex128(1j), (first[once], second[once])), (size, size)
    )
    totals = np.stack([np.ones(size), saturation, np.diff(links.starts)])  # Songs, saturation, candidates.
    apart = known.different
    merged = components(size, *known.same.T)
    history = []
    while True:
        history.append(merged)
        count = int(merged.max(initial=-1)) + 1
        totals = np.stack([np.bincount(merged + 1, weights, count + 1)[1:] for weights in totals])
        between, apart = _regrouped(between, merged, count), merged[apart]
        apart = apart[(apart >= 0).all(axis=1)]
        first, second = between.coords
        score = _affinity(between, totals, leniency)
        score[np.isin(_pair_keys(first, second, count), _pair_keys(apart[:, 0], apart[:, 1], count))] = 0
        best = np.zeros(count)
        np.maximum.at(best, first, score)
        np.maximum.at(best, second, score)
        chosen = np.flatnonzero((score >= threshold) & (score == best[first]) & (score == best[second]))
        if not len(chosen):
            return _labels(history, count)
        groups = _join(count, first[chosen], second[chosen], apart)
        merged = np.full(count, -1, np.int32)  # A group that nothing can join any more is finished.
        merged[best >= threshold] = np.unique(groups[best >= threshold], return_inverse=True)[1]


def _pair_keys(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    return np.minimum(first, second).astype(np.int64) * count + np.maximum(first, second)


def _regrouped(between: scipy.sparse.coo_array, merged: np.ndarray, count: int) -> scipy.sparse.coo_array:
    first, second = merged[between.coords[0]], merged[between.coords[1]]
    low, high = np.minimum(first, second), np.maximum(first, second)
    kept = (low >= 0) & (low != high)
    return scipy.sparse.csr_array((between.data[kept], (low[kept], high[kept])), (count, count)).tocoo()


def _affinity(between: scipy.sparse.coo_array, totals: np.ndarray, leniency: float) -> np.ndarray:
    (songs_a, full_a, slots_a), (songs_b, full_b, slots_b) = (totals[:, side] for side in between.coords)
    songs = songs_a + songs_b
    visible = np.minimum(1, (slots_a + slots_b) / (songs * (songs - 1)))
    # To weld two groups, their lists must be covers to the end more surely than for one song to join.
    strictness = np.sqrt(np.minimum(songs_a, songs_b))
    openness = np.maximum(_LEAST_OPENNESS, 1 - np.minimum(full_a / songs_a, full_b / songs_b) ** strictness)
    missing = songs_a * songs_b - between.data.imag
    mean = between.data.real / (between.data.imag + missing * visible * openness)
    return np.round(mean ** (1 / (1 + leniency * np.log(songs_a * songs_b))), 6)  # Rounded, so that ties stay ties.


def _join(count: int, first: np.ndarray, second: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """Components of the chosen pairs. Where a tie would join songs known to differ, only its first pair merges."""
    groups = components(count, first, second)
    broken = groups[apart[groups[apart[:, 0]] == groups[apart[:, 1]], 0]]
    if not len(broken):
        return groups
    kept = ~np.isin(groups[first], broken)
    kept[np.unique(groups[first], return_index=True)[1]] = True
    return components(count, first[kept], second[kept])


def _labels(history: list[np.ndarray], count: int) -> np.ndarray:
    """Follow each song through the rounds, from the last back to the first."""
    labels = np.arange(count)
    for merged in reversed(history):
        finished = merged < 0
        fresh = count + starts_of(finished)[:-1]
        labels = np.where(finished, fresh, labels[merged])
        count += int(finished.sum())
    return labels.astype(np.int32)


def confidence_of(links: Links, labels: np.ndarray) -> np.ndarray:
    """How sure each song's place is: the mean probability of its links in its set, or alone that none is right."""
    return _confidence(links.starts, links.matches, links.probabilities, labels)


@kernel
def _confidence(starts: np.ndarray, matches: np.ndarray, probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    sizes = np.zeros(len(labels), np.int32)
    for label in labels:
        sizes[label] += 1
    confidence = np.empty(len(labels), np.float32)
    for song in range(len(labels)):
        alone, total, linked = 1.0, 0.0, 0.0
        for slot in range(starts[song], starts[song + 1]):
            alone *= 1 - probabilities[slot]
            if sizes[labels[song]] > 1 and labels[matches[slot]] == labels[song]:
                total, linked = total + probabilities[slot], linked + 1
        confidence[song] = total / max(1.0, linked) if sizes[labels[song]] > 1 else alone
    return confidence
