"""Scores from neighbour lists."""

from dataclasses import replace

import numpy as np

from coversets.graph import Graph, owners
from coversets.scores import Scores


class ListScores(Scores):
    complete = False

    def __init__(self, graph: Graph, *, negated_similarity: bool = False) -> None:
        super().__init__(graph.size)
        if negated_similarity:
            self.top_similarity = -float(graph.distances.min()) if len(graph.distances) else 0.0
            graph = replace(graph, distances=graph.distances + self.top_similarity)
        self._graph = graph

    def nearest(self, depth: int) -> Graph:
        return self._graph.head(depth)

    def rows(self, songs: range) -> np.ndarray:
        starts = self._graph.starts[songs.start : songs.stop + 1]
        entries = slice(starts[0], starts[-1])
        rows = np.full((len(songs), self.size), np.inf, self._graph.distances.dtype)
        rows[owners(starts), self._graph.matches[entries]] = self._graph.distances[entries]
        return rows

    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        return self._graph.lookup(queries, matches)
