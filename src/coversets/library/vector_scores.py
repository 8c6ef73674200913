"""Embeddings with a library: a large one keeps its space and its lists, and searches for the new songs only."""

import numpy as np
import polars as pl

from coversets.core.graph import Graph
from coversets.inputs.loaded import Vectors
from coversets.library.registry import paired
from coversets.library.saved import SavedRun
from coversets.library.saved_scores import saved_graph, saved_space
from coversets.library.store import Store
from coversets.library.vector_digests import are_of_format_1, format_1_digests
from coversets.linking.surprise import depth_for
from coversets.neighbours import embeddings
from coversets.neighbours.embeddings import EmbeddingScores

_MOST_CHANGE = 0.1  # Of the songs, since the last whole search. Past it, starting afresh is quicker and as good.


def vector_scores(store: Store, loaded: Vectors, digests: pl.Series, metric: str) -> tuple[EmbeddingScores, int]:
    """The scores, and how many songs have come or gone since their lists were searched for in whole."""
    last, depth = store.settings.run, depth_for(len(digests))
    if (
        len(loaded.values) > embeddings.WHOLE_ROWS_UP_TO
        and last
        and last.metric == metric
        and (last.depth or 0) >= depth
    ):
        saved = SavedRun(store)
        before = saved.read("sources").select("digest")
        is_old = are_of_format_1(before["digest"]).any() and not are_of_format_1(digests).any()
        now = format_1_digests(loaded.values, loaded.segment_starts) if is_old else digests
        rows, old_rows = paired(now.to_frame("digest"), before)
        changed = last.changed + len(now) + len(before) - 2 * len(rows)
        if changed <= _MOST_CHANGE * len(now):
            return _grown(saved, loaded, rows, old_rows, depth), changed
    return EmbeddingScores.of(loaded.values, metric, loaded.segment_starts), 0


def _grown(saved: SavedRun, loaded: Vectors, rows: np.ndarray, old_rows: np.ndarray, depth: int) -> EmbeddingScores:
    space, graph = saved_space(saved), saved_graph(saved)
    scores = EmbeddingScores(space.placed(loaded.values), space, loaded.segment_starts)
    now, is_new = np.full(graph.size, -1, np.int32), np.full(scores.size, True)
    now[old_rows], is_new[rows] = rows, False
    queries, matches = now[graph.queries], now[graph.matches]
    kept = (queries >= 0) & (matches >= 0)
    parts = [(queries[kept], matches[kept], graph.distances[kept])]
    if is_new.any():
        asked, found, distances = scores.nearest_to(scores.subset(is_new), 2 * depth)
        asked = np.flatnonzero(is_new)[asked]
        parts += [(asked, found, distances), (found, asked, distances)]
    scores.adopt(depth, Graph.from_pairs(scores.size, *map(np.concatenate, zip(*parts, strict=True))).head(depth))
    return scores
