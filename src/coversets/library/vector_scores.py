"""Embeddings with a library: a large one keeps its space and its lists, and searches for the new songs only."""

from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core.graph import Graph
from coversets.inputs.loaded import Vectors
from coversets.library.catalogue import read_catalogue, write_catalogue
from coversets.library.database import Database
from coversets.library.vectors import StoredVectors, read_vectors, write_vectors
from coversets.linking.surprise import depth_for
from coversets.neighbours import embeddings
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.neighbours.space import Space

_MOST_CHANGE = 0.1  # Of the songs, since the last whole search. Past it, starting afresh is quicker and as good.


def stored_scores(stored: StoredVectors) -> EmbeddingScores:
    scores = EmbeddingScores(stored.vectors, Space(stored.settings["metric"], *stored.space), stored.starts)
    scores.adopt(stored.settings["depth"], stored.graph)
    return scores


def scores_with_library(loaded: Vectors, digests: pl.Series, metric: str, database: Database) -> EmbeddingScores:
    """What changes in the library is queued, to be saved with the catalogue that it belongs to."""
    depth, settings = depth_for(len(digests)), database.setting("vectors", {})
    catalogue = read_catalogue(database)
    is_large = len(loaded.values) > embeddings.WHOLE_ROWS_UP_TO
    changed = len(digests)
    if is_large and catalogue is not None and (settings.get("metric"), settings.get("depth")) == (metric, depth):
        old_rows = _rows_before(digests, catalogue["digest"])
        changed = int(2 * (old_rows < 0).sum()) + len(catalogue) - len(digests)
    if settings.get("changed", 0) + changed <= _MOST_CHANGE * len(digests) and (stored := read_vectors(database)):
        if not changed and (old_rows == np.arange(len(digests))).all():
            return stored_scores(stored)
        scores, changed = _grown(loaded, stored, old_rows, depth), settings["changed"] + changed
    else:
        scores, changed = EmbeddingScores.of(loaded.values, metric, loaded.segment_starts), 0
    _note(database, scores, changed)
    return scores


def _note(database: Database, scores: EmbeddingScores, changed: int) -> None:
    depth = depth_for(scores.size)
    settings = {"metric": scores.space.metric, "depth": depth, "changed": changed}
    write_vectors(
        database, StoredVectors(settings, list(scores.space[1:]), scores.vectors, scores.starts, scores.nearest(depth))
    )
    database.set("reading", {"kind": "embeddings"})


def write_library(path: Path, songs: pl.DataFrame, scores: EmbeddingScores) -> None:
    """A new library for a result that was found without one."""
    with closing(Database(path)) as database:
        _note(database, scores, 0)
        write_catalogue(database, songs)
        database.save()


def _rows_before(digests: pl.Series, before: pl.Series) -> np.ndarray:
    """Each song's row in the last run, or -1. Equal vectors pair off in order."""
    now, then = (
        pl.DataFrame({"digest": series}).with_columns(copy=pl.int_range(pl.len()).over("digest"))
        for series in (digests, before)
    )
    joined = now.join(then.with_row_index("row"), ["digest", "copy"], "left", maintain_order="left")
    return joined["row"].cast(pl.Int64).fill_null(-1).to_numpy()


def _grown(loaded: Vectors, stored: StoredVectors, old_rows: np.ndarray, depth: int) -> EmbeddingScores:
    space = stored_scores(stored).space
    scores = EmbeddingScores(space.placed(loaded.values), space, loaded.segment_starts)
    now = np.full(stored.graph.size, -1, np.int32)
    now[old_rows[old_rows >= 0]] = np.flatnonzero(old_rows >= 0)
    queries, matches = now[stored.graph.queries], now[stored.graph.matches]
    kept = (queries >= 0) & (matches >= 0)
    parts = [(queries[kept], matches[kept], stored.graph.distances[kept])]
    if (is_new := old_rows < 0).any():
        asked, found, distances = scores.nearest_to(scores.subset(is_new), 2 * depth)
        asked = np.flatnonzero(is_new)[asked]
        parts += [(asked, found, distances), (found, asked, distances)]
    scores.adopt(depth, Graph.from_pairs(scores.size, *map(np.concatenate, zip(*parts, strict=True))).head(depth))
    return scores
