"""A library of embeddings: the space, the placed vectors and their neighbour lists."""

from typing import NamedTuple

import numpy as np
import polars as pl

from coversets.core.graph import Graph
from coversets.library.database import Database


class StoredVectors(NamedTuple):
    settings: dict
    space: list[np.ndarray]
    vectors: np.ndarray
    starts: np.ndarray
    graph: Graph


def vector_digests(vectors: np.ndarray, starts: np.ndarray | None) -> pl.Series:
    """Eight bytes per song that follow from its values alone."""
    factors = (np.arange(1, vectors.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)) ** np.uint64(
        3
    ) | np.uint64(1)
    sums = np.concatenate([
        np.ascontiguousarray(vectors[start : start + 8192], np.float32).view(np.uint32).astype(np.uint64) @ factors
        for start in range(0, len(vectors), 8192)
    ])  # fmt: skip
    return pl.Series(
        "digest", (sums if starts is None else np.add.reduceat(sums, starts[:-1])).astype(">u8").view("S8")
    )


def write_vectors(database: Database, stored: StoredVectors) -> None:
    graph = stored.graph
    arrays = [stored.vectors, stored.starts, graph.starts, graph.matches, graph.distances, *stored.space]
    for index, array in enumerate(arrays):
        database.set_blob(f"vectors {index}", np.ascontiguousarray(array).reshape(-1).view(np.uint8))
    database.set("vectors", stored.settings | {"arrays": [[array.dtype.str, array.shape] for array in arrays]})


def read_vectors(database: Database) -> StoredVectors | None:
    if (settings := database.setting("vectors")) is None:
        return None
    try:
        vectors, starts, list_starts, matches, distances, *space = (
            np.frombuffer(database.blob(f"vectors {index}"), kind).reshape(shape)
            for index, (kind, shape) in enumerate(settings.pop("arrays"))
        )
    except ValueError as error:
        raise database.damaged() from error
    size = len(starts) - 1
    for edges, total in ((starts, len(vectors)), (list_starts, len(matches))):  # The kernels check no bounds.
        if (
            edges[0]
            or edges[-1] != total
            or (np.diff(edges) < 0).any()
            or not 0 <= matches.min(initial=0) <= matches.max(initial=0) < size
        ):
            raise database.damaged()
    return StoredVectors(settings, space, vectors, starts, Graph(list_starts, matches, distances, np.zeros(size, bool)))
