"""Pair scores for a library: all pairs while that is quick, and a cascade past that. Stored scores are reused."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import psutil
import scipy.sparse

from coversets.core.errors import InputError
from coversets.core.graph import Graph
from coversets.core.scores import ListScores, MatrixScores, Scores
from coversets.library.database import pack
from coversets.library.feature_cache import FeatureCache
from coversets.library.files import all_features, note_features, song_keys
from coversets.library.pair_scores import PairScores
from coversets.matching import shortlist
from coversets.runtime import tasks
from coversets.runtime.progress import counted, duration, log, step

LONG_LIST, SHORT_LIST = 1000, 60
_TRUSTED_DEPTH = 15  # Deeper in a short list, the coarse steps have missed too many of the true nearest.
_CONFIRMED_PER_SONG, _SAMPLED_SONGS = 8, 300
_PAIRS_PER_TASK = 2048
_WORTH_SAYING_SECONDS = 20

Row = tuple[int, np.ndarray, np.ndarray]  # A song, some others, and its distances to them.


def pair_scores(cache: FeatureCache, exhaustive: bool) -> tuple[Scores, str]:
    """The scores, and how they were found."""
    store = PairScores(cache.database, cache.scorer_key, song_keys(cache.database, cache.digests))
    is_all = exhaustive or len(cache) <= cache.scorer.all_pairs_up_to
    try:
        with tasks.unchanging(cache):
            scores = _all_pairs(cache, store) if is_all else _cascade(cache, store)
        sameness = cache.scorer.sameness(_ordinary_distances(cache, scores)) if is_all else 1.0
        cache.database.set("sameness", sameness)
    finally:
        cache.database.save()
    scores.log_odds = partial(cache.scorer.log_odds, songs=len(cache), sameness=sameness)
    return scores, "all pairs" if is_all else "a cascade"


def _ordinary_distances(cache: FeatureCache, scores: Scores) -> np.ndarray:
    """Among some songs, which their digests pick at random."""
    rows = np.array(sorted(range(len(cache)), key=cache.digests.__getitem__)[:_SAMPLED_SONGS])
    return scores.between(*rows[np.array(np.triu_indices(len(rows), 1))])


def _all_pairs(cache: FeatureCache, store: PairScores) -> Scores:
    size = len(cache)
    if 5 * size**2 > psutil.virtual_memory().available:
        raise InputError(f"all pairs of {size:,} songs need {5 * size**2 / 2**30:,.0f} GiB: leave out --exhaustive")
    distances = np.full((size, size), np.nan, np.float32)
    for song, others, values, _ in store.stored():
        distances[song, others] = distances[others, song] = values
    np.fill_diagonal(distances, 0)
    # A pair goes to whichever song lacks more scores, so that a new song makes few long rows.
    order = np.argsort(np.isnan(distances).sum(axis=1), kind="stable").astype(np.int32)
    work = []
    for place, song in enumerate(order.tolist()):
        missing = order[:place][np.isnan(distances[song, order[:place]])]
        work += [(song, missing[part.start : part.stop]) for part in tasks.blocks(len(missing), _PAIRS_PER_TASK)]
    weights = [len(others) for _, others in work]
    for song, others, values in _run(_score, work, weights, f"Comparing {counted(sum(weights), 'pair')}", cache):
        distances[song, others] = distances[others, song] = values
        store.add(song, others, values)
    return MatrixScores(distances)


def _cascade(cache: FeatureCache, store: PairScores) -> Scores:
    rows: list[Row] = []
    unsearched = set(range(len(cache)))
    for song, others, values, searched in store.stored():
        rows.append((song, others, values))
        unsearched -= {song} if searched else set()
    if unsearched:
        label = f"Searching for {counted(len(unsearched), 'song')} by a cascade"
        for row in _run(
            _search, sorted(unsearched), [1] * len(unsearched), label, cache, sketch_index(cache, keep=True)
        ):
            rows.append(row)
            store.add(*row, searched=True)
    while work := _neighbours_of_matches(graph := _graph_of(rows, len(cache)), cache):
        found = list(_run(_score, work, [len(others) for _, others in work], "Following matches", cache))
        for row in found:  # Saved together: the next step depends on all of them, and must not differ after a crash.
            store.add(*row)
        cache.database.save()
        rows += found
    scores = ListScores(graph)
    scores.trusted_depth = _TRUSTED_DEPTH
    return scores


def _graph_of(rows: list[Row], size: int) -> Graph:
    songs = np.repeat([song for song, _, _ in rows], [len(others) for _, others, _ in rows]).astype(np.int32)
    others, values = (np.concatenate([row[part] for row in rows]) for part in (1, 2))
    return Graph.from_pairs(size, np.r_[songs, others], np.r_[others, songs], np.tile(values, 2))


def _neighbours_of_matches(graph: Graph, cache: FeatureCache) -> list[tuple[int, np.ndarray]]:
    """The unscored pairs that share a confirmed match."""
    best = graph.head(_CONFIRMED_PER_SONG)
    is_confirmed = cache.scorer.log_odds(best.distances, 100) > 0
    ends = best.queries[is_confirmed], best.matches[is_confirmed]
    confirmed = scipy.sparse.csr_array((np.ones(len(ends[0]), bool), ends), (graph.size,) * 2)
    paths = confirmed @ confirmed + confirmed.T @ confirmed
    first, second = scipy.sparse.triu(paths + paths.T, 1, "csr").tocoo().coords
    is_new = graph.lookup(first, second) == np.inf
    songs, starts = np.unique(first[is_new], return_index=True)
    return list(zip(songs.tolist(), np.split(second[is_new], starts[1:]), strict=False))


def sketch_index(cache: FeatureCache, *, keep: bool) -> shortlist.SketchIndex:
    database, name = cache.database, f"sketch {shortlist.VERSION} of {cache.feature}"
    kept = all_features(database, name)
    new = {digest: row for row, digest in enumerate(cache.digests) if digest not in kept}
    made = tasks.in_threads(
        lambda row: pack(shortlist.sketch_of(cache.frames(row))), list(new.values()), label="Sketching"
    )
    for digest, packed in zip(new, made, strict=True):
        kept[digest] = packed
        if keep:
            note_features(database, digest, name, packed)
            database.checkpoint()
    with tasks.using(1):  # So that its rounding does not depend on the number of jobs.
        return shortlist.SketchIndex([database.unpacked(kept[digest]) for digest in cache.digests])


def _score(work: tuple[int, np.ndarray], cache: FeatureCache) -> Row:
    return *work, cache.distances(*work)


def _search(song: int, cache: FeatureCache, index: shortlist.SketchIndex) -> Row:
    return _score((song, index.like_song(song, LONG_LIST, SHORT_LIST)), cache)


def _run(
    task: Callable[..., Row], work: Sequence[Any], weights: list[int], label: str, cache: FeatureCache, *shared: Any
) -> Iterator[Row]:
    """Once a few seconds have shown the pace, say how long the rest will take."""
    total, done, is_said = sum(weights), 0, False
    first_at = None
    with step(label, total) as advance:
        for weight, row in zip(weights, tasks.anywhere(task, work, cache, *shared), strict=True):
            yield row
            cache.database.checkpoint()
            advance(weight)
            done, first_at = done + weight, first_at or time.monotonic()
            if not is_said and (elapsed := time.monotonic() - first_at) > 3:
                is_said, left = True, elapsed * (total / done - 1)
                if left > _WORTH_SAYING_SECONDS:
                    log.info(f"{label} will take {duration(left)}. Work is saved as it goes.")
