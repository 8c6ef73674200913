"""Searching a library of embeddings. Each query is scored alone, by what the link model believes of the library."""

from typing import Any

import numpy as np
import polars as pl

from coversets.core.alignment import PASSAGES
from coversets.core.errors import InputError
from coversets.core.graph import entries_of, starts_of
from coversets.inputs.sources import load_embeddings
from coversets.library.outcome import pairs_for
from coversets.library.saved import SavedRun
from coversets.library.saved_scores import saved_space
from coversets.library.saving import embedding_scores, links_of, saved_vectors
from coversets.library.vector_model import saved_vector_model, vector_model_of
from coversets.linking.method import Auto
from coversets.linking.newcomer import Newcomers
from coversets.linking.surprise import DEPTH
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.runtime import blas, tasks

_RELATIONS, _NO_PASSAGES = pl.Series("relation", [None, "version", "copy"]), pl.Series("passages", [[]], PASSAGES)


class VectorSearch:
    def __init__(self, saved: SavedRun) -> None:
        self.songs, (vectors, starts), space = (
            saved.read("songs").select("id", "set"),
            saved_vectors(saved),
            saved_space(saved),
        )
        self._scores = self._modelled = EmbeddingScores(space.placed(vectors), space, starts)
        if (model := saved_vector_model(saved)) is not None:
            links, copies = links_of(*saved.read_groups("links")), pairs_for(saved.read("inferred"), "copy")
        else:
            auto = Auto(embedding_scores(saved, vectors, starts))
            model, links, copies = vector_model_of(auto), auto.beliefs.links, auto.beliefs.copies
        self._newcomers = None if model is None else Newcomers(model.context, links, copies)
        if model and len(rows := model.context.rows) < len(self.songs):
            placed = model.space.placed(vectors[entries_of(starts, rows)])
            self._modelled = EmbeddingScores(placed, model.space, starts_of(np.diff(starts)[rows]))

    def matches(self, queries: Any, ids: Any, top: int) -> tuple[pl.Series, pl.DataFrame]:
        """The queries' ids, and their matches by row number, best first."""
        scores = self._scores
        loaded = load_embeddings(queries, has_segments=len(scores.vectors) > scores.size, ids=ids)
        if (width := loaded.values.shape[1]) != scores.vectors.shape[1]:
            raise InputError(f"the queries have {width} values each, and the library's songs {scores.vectors.shape[1]}")
        songs = np.split(
            loaded.values, len(loaded.values) if loaded.segment_starts is None else loaded.segment_starts[1:-1]
        )
        found = list(tasks.in_threads(self._matches_of, songs, top, label="Searching"))
        matches, probabilities, distances = map(np.concatenate, zip(*found, strict=True))
        asked = np.repeat(np.arange(len(songs)), [len(each[0]) for each in found])
        relations = np.where(probabilities >= 0.5, np.where(distances == 0, 2, 1), 0)
        table = pl.DataFrame({"query": asked, "match": matches, "probability": probabilities, "distance": distances})
        table = table.hstack([_RELATIONS.gather(relations), _NO_PASSAGES.gather(np.zeros_like(relations))])
        return loaded.songs["id"], table

    @blas.left_alone()  # It runs in threads of its own, which know nothing of the caller's wish.
    def _matches_of(self, vectors: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        distances = self._scores.row_for(vectors)
        depth = min(max(top, DEPTH), len(distances))
        rows = np.argpartition(distances, depth - 1)[:depth]
        rows = rows[distances[rows] < np.inf]
        probabilities = (distances[rows] == 0).astype(float)
        if self._newcomers is not None:
            modelled = distances if self._modelled is self._scores else self._modelled.row_for(vectors)
            probabilities = self._newcomers.probabilities(modelled, rows)
        best = np.lexsort((rows, distances[rows], -probabilities))[:top]
        return rows[best], probabilities[best], distances[rows[best]]
