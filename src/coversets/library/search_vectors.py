"""Searching a library of embeddings. The queries join its graph for the link model, but do not meet each other."""

from typing import Any

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.core.graph import Graph
from coversets.core.scores import ListScores
from coversets.inputs.sources import load_embeddings
from coversets.library.saved import SavedRun
from coversets.library.saving import embedding_scores, saved_vectors
from coversets.linking.method import Auto
from coversets.linking.surprise import depth_for
from coversets.neighbours.embeddings import EmbeddingScores


class VectorSearch:
    def __init__(self, saved: SavedRun) -> None:
        self.songs, self._scores = (
            saved.read("songs").select("id", "set"),
            embedding_scores(saved, *saved_vectors(saved)),
        )
        self._depth = depth_for(len(self.songs))

    def matches(self, queries: Any, ids: Any, top: int) -> tuple[pl.Series, pl.DataFrame]:
        """The queries' ids, and `query, match, probability, distance` by row number."""
        scores = self._scores
        loaded = load_embeddings(queries, has_segments=len(scores.vectors) > scores.size, ids=ids)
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
