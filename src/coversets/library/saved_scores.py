"""Lists and spaces as a run's tables."""

import numpy as np
import polars as pl

from coversets.core.graph import Graph
from coversets.library.saved import SavedRun
from coversets.neighbours.space import Space


def save_space(saved: SavedRun, table: str, space: Space) -> None:
    columns = {"vector": np.vstack([space.centre, space.directions]), "shrinkage": np.r_[0, space.shrinkage]}
    saved.write(table, pl.DataFrame(columns))


def saved_space(saved: SavedRun, table: str = "space") -> Space:
    frame = saved.read(table)
    vectors = frame["vector"].to_numpy()
    return Space(saved.run.metric or "auto", vectors[0], vectors[1:], frame["shrinkage"].to_numpy()[1:])


def save_graph(saved: SavedRun, table: str, graph: Graph) -> None:
    saved.write_groups(table, graph.starts, match=graph.matches, distance=graph.distances)


def saved_graph(saved: SavedRun, table: str = "lists") -> Graph:
    starts, lists = saved.read_groups(table)
    matches, distances = (lists[name].to_numpy(writable=True) for name in ("match", "distance"))
    return Graph(starts, matches, distances, np.zeros(len(starts) - 1, bool))
