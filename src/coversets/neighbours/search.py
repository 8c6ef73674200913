"""Each vector's nearest among many: exactly, or in the nearest cells of an inverted file that FAISS lays out.

Both return row numbers of shape (queries, depth), nearest first, with -1 where there is none. Nearness is the dot
product less the match's `penalty`: half its squared length for Euclidean distance, infinity to leave it out.
"""

from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from coversets.core.collection import members_of
from coversets.core.graph import entries_of
from coversets.runtime import tasks
from coversets.runtime.compiled import lean_kernel
from coversets.runtime.primitives import keep_highest
from coversets.runtime.progress import log, step

APPROXIMATE_FROM = 50_000
_SLOW_FROM = 300_000
_TILE_QUERIES, _TILE_MATCHES = 1024, 2048
_PROBES, _SCANNED_PER_FOUND = 64, 10
_PROBING_QUERIES = 16_384


def nearest_rows(vectors: np.ndarray, penalty: np.ndarray, depth: int, euclidean: bool) -> np.ndarray:
    """Each vector's nearest among the same vectors, by whichever search is quicker."""
    if len(vectors) >= APPROXIMATE_FROM and find_spec("faiss"):
        return approximate_rows(vectors, penalty, depth, euclidean)
    if len(vectors) >= _SLOW_FROM:
        log.warning("Searching exactly, which is slow at this size: the `faiss` extra is far quicker.")
    return exact_rows(vectors, vectors, penalty, depth)


def exact_rows(
    queries: np.ndarray, vectors: np.ndarray, penalty: np.ndarray, depth: int, label: str = "Finding neighbours"
) -> np.ndarray:
    """Each query's nearest vectors, by comparing it with them all."""
    blocks = tasks.blocks(len(queries), _TILE_QUERIES)
    return np.concatenate(list(tasks.anywhere(_exact_block, blocks, queries, vectors, penalty, depth, label=label)))


def _exact_block(block: range, queries: np.ndarray, vectors: np.ndarray, penalty: np.ndarray, depth: int) -> np.ndarray:
    best = _Best(queries[block.start : block.stop], depth)
    for start, stop in tasks.spans(len(vectors), _TILE_MATCHES):
        best.meet(np.arange(len(block)), vectors[start:stop], penalty[start:stop], np.arange(start, stop))
    return best.rows


class _Cells(NamedTuple):
    """An inverted file. Cell `c` holds the rows `members[starts[c]:starts[c + 1]]`."""

    centres: np.ndarray
    penalty: np.ndarray
    starts: np.ndarray
    members: np.ndarray


def approximate_rows(vectors: np.ndarray, penalty: np.ndarray, depth: int, euclidean: bool) -> np.ndarray:
    """Each vector's nearest among those in the cells around it.

    Each cell meets all its queries in one matrix product, which is several times as quick as FAISS's own scan. A pair
    that either vector finds counts for both, which does as much as twice the cells would.
    """
    nearness, rows = np.empty((len(vectors), depth), np.float32), np.empty((len(vectors), depth), np.int32)
    with tasks.unchanging(vectors):
        cells = _cells_of(vectors, euclidean)
        # Queries of one cell probe much the same cells, so they go together.
        blocks = [cells.members[start:stop] for start, stop in tasks.spans(len(vectors), _PROBING_QUERIES)]
        found = tasks.anywhere(_probed_block, blocks, cells, vectors, penalty, depth, label="Finding neighbours")
        for block, nearest in zip(blocks, found, strict=True):
            nearness[block], rows[block] = nearest
    _share_pairs(nearness.copy(), rows.copy(), penalty.astype(np.float32), nearness, rows)
    return rows


def _cells_of(vectors: np.ndarray, euclidean: bool) -> _Cells:
    centres = _cell_centres(vectors, euclidean)
    penalty = np.square(centres).sum(axis=1) / 2
    return _Cells(centres, penalty, *members_of(exact_rows(vectors, centres, penalty, 1, "Indexing")[:, 0]))


class LongLists:
    """Thousands of nearest vectors for one query at a time, by their dot product. The vectors are equally long."""

    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors = vectors
        self._cells = _cells_of(vectors, False) if len(vectors) >= 2 * APPROXIMATE_FROM and find_spec("faiss") else None

    def __call__(self, query: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows, in order, and their nearness in units of its spread."""
        rows, vectors = np.arange(0), self._vectors
        if (cells := self._cells) is not None:
            order = np.argsort(cells.penalty - cells.centres @ query)
            probes = np.cumsum(np.diff(cells.starts)[order]).searchsorted(_SCANNED_PER_FOUND * count) + 1
            rows = np.sort(cells.members[entries_of(cells.starts, order[:probes])])
            vectors = vectors[rows]
        nearness = vectors @ query
        best = np.sort(np.argpartition(-nearness, min(count, len(nearness)) - 1)[:count])
        return best if cells is None else rows[best], nearness[best] / (nearness.std() + 1e-9)


def _cell_centres(vectors: np.ndarray, euclidean: bool) -> np.ndarray:
    """The centres of the inverted file's cells, by k-means on a sample."""
    import faiss

    count, threads = int(2 * np.sqrt(len(vectors))), faiss.omp_get_max_threads()
    # The sample follows from the vectors' values, so that their order does not matter.
    keys = vectors[:, :4].astype(np.float32).view(np.uint32).sum(axis=1, dtype=np.uint32) * np.uint32(0x9E3779B1)
    sample = vectors[np.argsort(keys, kind="stable")[: 40 * count]].astype(np.float32)
    means = faiss.Kmeans(vectors.shape[1], count, niter=8, spherical=not euclidean, min_points_per_centroid=1)
    try:
        faiss.omp_set_num_threads(tasks.jobs())
        with step("Laying out an index"):
            means.train(sample)
    finally:
        faiss.omp_set_num_threads(threads)
    return np.asarray(means.centroids)


def _probed_block(
    block: np.ndarray, cells: _Cells, vectors: np.ndarray, penalty: np.ndarray, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    """A block of queries' nearness and nearest rows, each among the members of its `_PROBES` nearest cells."""
    best = _Best(vectors[block], depth)
    is_probed = np.zeros((len(cells.centres), len(block)), bool)
    for start, stop in tasks.spans(len(block), _TILE_QUERIES):
        nearness = best.queries[start:stop] @ cells.centres.T - cells.penalty
        too_far = max(0, len(cells.centres) - _PROBES - 1)
        is_probed[:, start:stop] = (nearness > np.partition(nearness, too_far)[:, too_far, None]).T
        is_probed[nearness.argmax(axis=1), np.arange(start, stop)] = True
    for cell in range(len(cells.starts) - 1):
        asking, members = np.flatnonzero(is_probed[cell]), cells.members[cells.starts[cell] : cells.starts[cell + 1]]
        if not len(asking):
            continue
        for start, stop in tasks.spans(len(members), _TILE_MATCHES):
            best.meet(asking, vectors[members[start:stop]], penalty[members[start:stop]], members[start:stop])
    return best.nearness, best.rows


class _Best:
    """Some queries' nearest so far."""

    def __init__(self, queries: np.ndarray, depth: int) -> None:
        self.queries = queries
        self.nearness = np.full((len(queries), depth), -np.inf, np.float32)
        self.rows = np.full((len(queries), depth), -1, np.int32)

    def meet(self, asking: np.ndarray, vectors: np.ndarray, penalty: np.ndarray, rows: np.ndarray) -> None:
        """Compare the queries at `asking` with the vectors of these rows."""
        penalty, rows = penalty.astype(np.float32), rows.astype(np.int32)
        for start, stop in tasks.spans(len(asking), _TILE_QUERIES):
            products = (self.queries[asking[start:stop]] @ vectors.T).astype(np.float32, copy=False)
            _keep_best(products, penalty, rows, asking[start:stop], self.nearness, self.rows)


@lean_kernel
def _keep_best(
    products: np.ndarray,
    penalty: np.ndarray,
    column_rows: np.ndarray,
    asking: np.ndarray,
    best: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Merge a tile of products into the running lists, `best` and `rows`, of the queries at `asking`."""
    for query in range(len(products)):
        row, kept, kept_rows = products[query], best[asking[query]], rows[asking[query]]
        for start in range(0, len(row), 128):
            part, costs, least, better = row[start : start + 128], penalty[start : start + 128], kept[-1], False
            for column in range(len(part)):  # This loop vectorises, and nearly always finds nothing.
                better |= part[column] - costs[column] > least
            if not better:
                continue
            for column in range(len(part)):
                if part[column] - costs[column] > least:
                    _insert(kept, kept_rows, part[column] - costs[column], column_rows[start + column])
                    least = kept[-1]


@lean_kernel
def _insert(kept: np.ndarray, kept_rows: np.ndarray, nearness: float, row: int) -> None:
    place = keep_highest(kept, nearness)
    for later in range(len(kept) - 1, place, -1):
        kept_rows[later] = kept_rows[later - 1]
    kept_rows[place] = row


@lean_kernel
def _share_pairs(
    found: np.ndarray, found_rows: np.ndarray, penalty: np.ndarray, best: np.ndarray, rows: np.ndarray
) -> None:
    """Offer each vector to the lists, `best` and `rows`, of those that it has found."""
    for query in range(len(found)):
        for place in range(found.shape[1]):
            match = found_rows[query, place]
            nearness = found[query, place] + penalty[match] - penalty[query]
            if match >= 0 and nearness > best[match, -1]:
                is_listed = False
                for listed in rows[match]:
                    is_listed |= listed == query
                if not is_listed:
                    _insert(best[match], rows[match], nearness, query)
