"""Searching a library of embeddings. The queries join its graph for the link model, but do not meet each other."""

from typing import Any

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.core.graph import Graph
from coversets.core.scores import ListScores
from coversets.inputs.loaded import Vectors
from coversets.inputs.recordings.files import from_files
from coversets.inputs.recordings.folders import AUDIO_SUFFIXES
from coversets.inputs.scores.arrays import read_npy
from coversets.inputs.sources import load, paths_in
from coversets.library.catalogue import read_catalogue
from coversets.library.database import Database
from coversets.library.vector_scores import stored_scores
from coversets.library.vectors import read_vectors
from coversets.linking.method import Auto
from coversets.neighbours.embeddings import EmbeddingScores


class VectorSearch:
    def __init__(self, database: Database) -> None:
        with database.snapshot():
            songs, stored = read_catalogue(database), read_vectors(database)
        if songs is None or stored is None:
            raise database.damaged()
        self.songs, self._scores, self._depth = songs, stored_scores(stored), stored.settings["depth"]

    def matches(self, queries: Any, ids: Any, top: int) -> tuple[pl.Series, pl.DataFrame]:
        """The queries' ids, and `query, match, probability, distance` by row number."""
        loaded, scores = self._loaded(queries, ids), self._scores
        if (width := loaded.values.shape[1]) != scores.vectors.shape[1]:
            raise InputError(f"the queries have {width} values each, and the library's songs {scores.vectors.shape[1]}")
        placed = scores.space.placed(loaded.values, scores.vectors.dtype)
        asking = EmbeddingScores(placed, scores.space, loaded.segment_starts)
        asked, found, distances = scores.nearest_to(asking, max(self._depth, top))
        graph, joined = scores.nearest(self._depth), asked + scores.size
        parts = (graph.queries, graph.matches, graph.distances), (joined, found, distances), (found, joined, distances)
        joint = Graph.from_pairs(scores.size + asking.size, *map(np.concatenate, zip(*parts, strict=True)))
        probabilities = Auto(ListScores(joint.head(self._depth))).links.between(joined, found)
        table = pl.DataFrame({"query": asked, "match": found, "probability": probabilities, "distance": distances})
        return loaded.songs["id"], table.filter(pl.col("distance").is_finite())

    def _loaded(self, queries: Any, ids: Any) -> Vectors:
        paths = paths_in(queries)
        if any(path.suffix.lower() in AUDIO_SUFFIXES for path in paths):
            raise InputError("this library holds embeddings, so search it with embeddings from the same model")
        has_segments = len(self._scores.vectors) > self._scores.size
        if [path.suffix.lower() for path in paths] == [".npy"] and (has_segments or read_npy(paths[0]).ndim == 1):
            loaded = from_files(paths, "embeddings", (), None)  # One track's file, not a row per query.
        else:
            loaded = load(
                np.atleast_2d(queries) if isinstance(queries, np.ndarray) else queries, kind="embeddings", ids=ids
            )
        assert isinstance(loaded, Vectors)
        return loaded
