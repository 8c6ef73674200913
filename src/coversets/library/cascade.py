"""Pair scores for a library: all pairs while that is quick, and a cascade past that. Stored scores are reused."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import psutil
import scipy.sparse

from coversets.core.errors import InputError
from coversets.core.features import VIEWS
from coversets.core.graph import Graph
from coversets.core.scores import ListScores, MatrixScores, Scores
from coversets.library.database import Batch
from coversets.library.feature_cache import FeatureCache, PairBatch
from coversets.library.pair_scores import PairScores
from coversets.matching import excerpts, shortlist
from coversets.neighbours.search import LongLists
from coversets.runtime import tasks
from coversets.runtime.progress import counted, duration, log, step

LONG_LIST, SHORT_LIST = 5000, 80
_TRUSTED_DEPTH = 15  # Deeper in a short list, the coarse steps have missed too many of the true nearest.
_CONFIRMED_PER_SONG, _SAMPLED_SONGS = 8, 300
_PAIRS_PER_TASK, _SONGS_PER_TURN = 2048, 256
_WORTH_SAYING_SECONDS = 20

Row = tuple[int, np.ndarray, np.ndarray]  # A song, some others, and its distances to them.


def pair_scores(cache: FeatureCache, proposed: np.ndarray, exhaustive: bool) -> tuple[Scores, float]:
    """The scores, the `proposed` pairs' among them, and how much nearer than usual the unrelated pairs are."""
    stored = PairScores(cache.database, cache.scorer_key, cache.digests)
    is_all = exhaustive or len(cache) <= cache.scorer.all_pairs_up_to
    with cache.database.batch() as batch:
        scores = _all_pairs(cache, stored, batch) if is_all else _cascade(cache, stored, proposed, batch)
    sameness = cache.scorer.sameness(_ordinary_distances(cache, scores)) if is_all else 1.0
    scores.log_odds = partial(cache.scorer.log_odds, songs=len(cache), sameness=sameness)
    scores.chance_share = partial(cache.scorer.chance_share, sameness=sameness)
    scores.is_level = cache.scorer.is_level
    return scores, sameness


def _ordinary_distances(cache: FeatureCache, scores: Scores) -> np.ndarray:
    """The distances among some songs, which their digests pick at random."""
    rows = np.array(sorted(range(len(cache)), key=cache.digests.__getitem__)[:_SAMPLED_SONGS])
    return scores.between(*rows[np.array(np.triu_indices(len(rows), 1))])


def _all_pairs(cache: FeatureCache, stored: PairScores, batch: Batch) -> Scores:
    size = len(cache)
    if 5 * size**2 > psutil.virtual_memory().available:
        raise InputError(f"all pairs of {size:,} songs need {5 * size**2 / 2**30:,.0f} GiB: leave out --exhaustive")
    distances = np.full((size, size), np.nan, np.float32)
    for song, others, values, _ in stored.stored():
        distances[song, others] = distances[others, song] = values
    np.fill_diagonal(distances, 0)
    # A pair goes to whichever song lacks more scores, so that a new song makes few long rows.
    order = np.argsort(np.isnan(distances).sum(axis=1), kind="stable").astype(np.int32)
    work = []
    for place, song in enumerate(order.tolist()):
        missing = order[:place][np.isnan(distances[song, order[:place]])]
        work += [(song, missing[part.start : part.stop]) for part in tasks.blocks(len(missing), _PAIRS_PER_TASK)]
    for song, others, values in _scored(work, cache, "Comparing {}"):
        distances[song, others] = distances[others, song] = values
        stored.add(batch, song, others, values)
        batch.checkpoint()
    return MatrixScores(distances)


def _cascade(cache: FeatureCache, stored: PairScores, proposed: np.ndarray, batch: Batch) -> Scores:
    rows: list[Row] = []
    searched = defaultdict(list)
    for song, others, values, circle in stored.stored():
        rows.append((song, others, values))
        searched[circle].append(song)
    graph = _graph_of(rows, len(cache))
    # A song whose matches have mostly left needs new ones, to judge its nearest against.
    is_settled = stored.largest_circle(searched) & (2 * graph.lengths >= min(SHORT_LIST, len(cache) - 1))
    if len(unsettled := np.flatnonzero(~is_settled)):
        circle, index = stored.new_circle(is_settled), sketch_index(cache, keep=True)
        if cache.scorer.feature == VIEWS:
            traces_of(cache, keep=True)  # So that a search for a clip need not read all features.
        label = f"Searching for {counted(len(unsettled), 'song')} by a cascade"
        for row in _paced(_searched(unsettled, graph, index, cache), [1] * len(unsettled), label):
            rows.append(row)
            stored.add(batch, *row, circle)
            batch.checkpoint()
        graph = _graph_of(rows, len(cache))
    while work := _neighbours_of_matches(graph, cache):
        found = list(_scored(work, cache, "Following matches in {}"))
        for row in found:  # Saved together: the next step depends on all of them, and must not differ after a crash.
            stored.add(batch, *row)
        batch.save()
        rows += found
        graph = _graph_of(rows, len(cache))
    if len(unscored := proposed[graph.lookup(*proposed.T) == np.inf]):
        graph = _graph_of([*rows, *_proposed_rows(unscored, cache, batch)], len(cache))
    scores = ListScores(graph)
    scores.trusted_depth = _TRUSTED_DEPTH
    return scores


def _graph_of(rows: list[Row], size: int) -> Graph:
    rows = rows or [(0, np.zeros(0, np.int32), np.zeros(0, np.float32))]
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
    return _by_song(np.column_stack([first, second])[graph.lookup(first, second) == np.inf])


def _by_song(pairs: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Pairs that are in order, as each first song with its others."""
    songs, starts = np.unique(pairs[:, 0], return_index=True)
    return list(zip(songs.tolist(), np.split(pairs[:, 1], starts[1:]), strict=False))


def _proposed_rows(pairs: np.ndarray, cache: FeatureCache, batch: Batch) -> list[Row]:
    """These scores are kept apart, so that a later run by sound alone owes nothing to the tags."""
    stored = PairScores(cache.database, f"{cache.scorer_key}, proposed", cache.digests)
    rows = [row[:3] for row in stored.stored()]
    work = _by_song(pairs[_graph_of(rows, len(cache)).lookup(*pairs.T) == np.inf])
    for row in _scored(work, cache, "Checking {} by their titles or words"):
        rows.append(row)
        stored.add(batch, *row)
        batch.checkpoint()
    graph = _graph_of(rows, len(cache))
    return [(song, others, graph.lookup(np.full(len(others), song), others)) for song, others in _by_song(pairs)]


def sketch_index(cache: FeatureCache, *, keep: bool) -> shortlist.SketchIndex:
    sketches = list(cache.derived(f"sketch {shortlist.VERSION}", shortlist.sketch_of, keep=keep))
    with tasks.using(1):  # So that its rounding does not depend on the number of jobs.
        return shortlist.SketchIndex(sketches, LongLists)


def traces_of(cache: FeatureCache, *, keep: bool) -> Iterator[list[np.ndarray]]:
    return cache.derived(f"trace {excerpts.TRACE_VERSION}", excerpts.trace_of, keep=keep)


def _scored(work: Sequence[tuple[int, np.ndarray]], cache: FeatureCache, label: str) -> Iterator[Row]:
    weights, batches = [len(others) for _, others in work], [PairBatch(cache, *each) for each in work]
    return _paced(tasks.anywhere(PairBatch.scored, batches), weights, label.format(counted(sum(weights), "pair")))


def _searched(songs: np.ndarray, graph: Graph, index: shortlist.SketchIndex, cache: FeatureCache) -> Iterator[Row]:
    """Score each song against its short list, less the songs that it has a score with."""
    with tasks.unchanging(index):
        for start, stop in tasks.spans(len(songs), _SONGS_PER_TURN * tasks.jobs()):
            turn = songs[start:stop].tolist()
            batches = [
                PairBatch(cache, song, np.setdiff1d(found, graph.matches[graph.starts[song] : graph.starts[song + 1]]))
                for song, found in zip(turn, tasks.anywhere(_short_list, turn, index), strict=True)
            ]
            yield from tasks.anywhere(PairBatch.scored, batches)


def _short_list(song: int, index: shortlist.SketchIndex) -> np.ndarray:
    return index.like_song(song, LONG_LIST, SHORT_LIST)


def _paced(rows: Iterator[Row], weights: list[int], label: str) -> Iterator[Row]:
    """Pass the rows on, and once a few seconds have shown the pace, say how long the rest will take."""
    total, done, is_said = sum(weights), 0, False
    first_at = None
    with step(label, total) as advance:
        for weight, row in zip(weights, rows, strict=True):
            yield row
            advance(weight)
            done, first_at = done + weight, first_at or time.monotonic()
            if not is_said and (elapsed := time.monotonic() - first_at) > 3:
                is_said, left = True, elapsed * (total / done - 1)
                if left > _WORTH_SAYING_SECONDS:
                    log.info(f"{label} will take {duration(left)}. Work is saved as it goes.")
