"""K-medoids (2009, section 2.1), with the K of the best mean silhouette.

Medoids are chosen greedily, then swapped while that lowers the cost, as in FasterPAM (Schubert and Rousseeuw).
"""

from functools import cached_property

import numpy as np

from coversets.core.collection import Grouping
from coversets.core.errors import OptionError
from coversets.core.graph import shuffled
from coversets.core.method import Method, Parameters
from coversets.linking.method import Auto
from coversets.runtime import tasks
from coversets.runtime.compiled import kernel

_MOST_PASSES = 10
_MOST_MERGED = 3  # Of the link model's sets and lone songs, on average, in one cluster.


class KMedoids(Method):
    bytes_per_pair = 26

    @cached_property
    def _order(self) -> np.ndarray:
        """Songs from the most central, so that the order of the input does not steer the search."""
        return np.lexsort((shuffled(np.arange(self.scores.size)), self.distances.sum(axis=1)))

    @cached_property
    def _costs(self) -> np.ndarray:
        """The distances in `_order`, shifted so that none is negative."""
        costs = self.distances[self._order].astype(np.float32).take(self._order, axis=1)
        costs -= min(0, costs.min())
        np.fill_diagonal(costs, 0)
        return costs

    @cached_property
    def _greedy(self) -> np.ndarray:
        return _greedy_order(self._costs)

    def _solve(self, k: int) -> tuple[float, np.ndarray]:
        """The mean silhouette and the labels for `k` medoids."""
        labels = _swapped(self._costs, self._greedy[:k].copy())
        return _mean_silhouette(self._costs, labels, k), labels

    def group(self, *, k: int | None = None) -> Grouping:
        size = self.scores.size
        if k is not None and not 1 <= k <= size:
            raise OptionError(f"k must be from 1 to the {size:,} songs, not {k}")
        k, labels = self._best_k() if k is None else (k, self._solve(k)[1])
        return Grouping(labels[np.argsort(self._order)], parameters={"k": k})

    def _best_k(self) -> tuple[int, np.ndarray]:
        """The best K and its labels, by a coarse search and then finer ones around the best."""
        size = self.scores.size
        tried = {size: (0.0, np.arange(size, dtype=np.int32))}
        # Two or three genres can have the best silhouette of all.
        fewest = min(size, max(2, (int(Auto(self.scores).group().labels.max()) + 1) // _MOST_MERGED))
        trials = np.r_[np.geomspace(fewest, max(fewest, size / 8), 3), np.linspace(size / 5, 0.8 * size, 5)]
        _ = self._greedy  # Cached before the threads need it.
        for _round in range(3 if size > 1000 else 8):
            fresh = sorted(set(trials.round().clip(fewest, size).astype(int).tolist()) - tried.keys())
            tried.update(zip(fresh, tasks.in_threads(self._solve, fresh), strict=True))
            ks = sorted(tried)
            best = max(ks, key=lambda k: (tried[k][0], k))
            at = ks.index(best)
            trials = (best + np.array([ks[max(0, at - 1)], ks[min(len(ks) - 1, at + 1)]])) / 2
        return best, tried[best][1]

    def grid(self, steps: int) -> list[Parameters]:
        return [{}]  # A K would not carry over to another collection.


@kernel
def _greedy_order(costs: np.ndarray) -> np.ndarray:
    """Order all songs as medoids, each the best addition to those before it.

    Gains only fall, so stale ones are upper bounds.
    """
    size = len(costs)
    order, nearest, gains = np.zeros(size, np.int64), costs[0].copy(), np.full(size, np.inf)
    gains[0] = -1
    is_fresh = np.zeros(size, np.bool_)
    for place in range(1, size):
        is_fresh[:] = False
        best = gains.argmax()
        while not is_fresh[best]:
            gain = 0.0
            for song in range(size):
                gain += max(0.0, nearest[song] - costs[best, song])
            gains[best], is_fresh[best] = gain, True
            best = gains.argmax()
        order[place], gains[best] = best, -1
        for song in range(size):
            nearest[song] = min(nearest[song], costs[best, song])
    return order


@kernel
def _note_two_nearest(row: np.ndarray, medoids: np.ndarray, song: int, places: np.ndarray, nearest: np.ndarray) -> None:
    """Note a song's two nearest medoids in `places`, and their costs in `nearest`."""
    nearest[0, song] = nearest[1, song] = np.inf
    for place in range(len(medoids)):
        cost = row[medoids[place]]
        if cost < nearest[0, song]:
            places[1, song], nearest[1, song] = places[0, song], nearest[0, song]
            places[0, song], nearest[0, song] = place, cost
        elif cost < nearest[1, song]:
            places[1, song], nearest[1, song] = place, cost


@kernel
def _swapped(costs: np.ndarray, medoids: np.ndarray) -> np.ndarray:
    """Swap medoids, in place, for other songs while that lowers the cost. Returns each song's label."""
    size = len(costs)
    places, nearest = np.zeros((2, size), np.int32), np.empty((2, size), np.float32)
    for song in range(size):
        _note_two_nearest(costs[song], medoids, song, places, nearest)
    if not 1 < len(medoids) < size:
        return places[0]
    removal, change = np.empty(len(medoids)), np.empty(len(medoids))
    unchanged = 0
    for turn in range(_MOST_PASSES * size):
        if unchanged == 0:
            removal[:] = 0
            for song in range(size):
                removal[places[0, song]] += nearest[1, song] - nearest[0, song]
        unchanged += 1
        if unchanged > size:
            break
        candidate = turn % size
        if nearest[0, candidate] == 0:
            continue
        row, shared = costs[candidate], 0.0
        for place in range(len(medoids)):
            change[place] = removal[place]
        for song in range(size):
            if row[song] < nearest[1, song]:
                shared += min(0.0, row[song] - nearest[0, song])
                change[places[0, song]] += max(row[song], nearest[0, song]) - nearest[1, song]
        leaving = change.argmin()
        if change[leaving] + shared < -1e-6 * abs(shared):
            medoids[leaving], unchanged = candidate, 0
            for song in range(size):
                if places[0, song] == leaving or places[1, song] == leaving or row[song] < nearest[1, song]:
                    _note_two_nearest(costs[song], medoids, song, places, nearest)
    return places[0]


@kernel
def _mean_silhouette(costs: np.ndarray, labels: np.ndarray, k: int) -> float:
    """How much nearer songs are to their own cluster than to the next, on average.

    A song alone in its cluster scores 0.
    """
    sizes, sums, total = np.zeros(k), np.empty(k), 0.0
    for label in labels:
        sizes[label] += 1
    for song in range(len(costs)):
        own = labels[song]
        if sizes[own] < 2:
            continue
        sums[:] = 0
        for other in range(len(costs)):
            sums[labels[other]] += costs[song, other]
        inside, outside = sums[own] / (sizes[own] - 1), np.inf
        for label in range(k):
            if label != own and sizes[label]:
                outside = min(outside, sums[label] / sizes[label])
        if 0 < max(inside, outside) < np.inf:
            total += (outside - inside) / max(inside, outside)
    return total / len(costs)
