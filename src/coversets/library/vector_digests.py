"""Digests of embeddings, which follow from a song's values alone."""

import hashlib
from itertools import pairwise

import numpy as np
import polars as pl

from coversets.runtime import tasks

FORMAT_1_BYTES = 8
_SONGS_AT_ONCE = 8192


def vector_digests(vectors: np.ndarray, starts: np.ndarray | None) -> pl.Series:
    """Sixteen bytes per song. `starts` gives each song's rows, where some have several."""
    starts = np.arange(len(vectors) + 1) if starts is None else starts
    digests = []
    for first, stop in tasks.spans(len(starts) - 1, _SONGS_AT_ONCE):
        block = np.ascontiguousarray(vectors[starts[first] : starts[stop]], "<f4") + np.float32(0)  # -0 becomes 0.
        data, edges = block.data.cast("B"), (starts[first : stop + 1] - starts[first]) * 4 * block.shape[1]
        digests += [hashlib.sha256(data[start:end]).digest()[:16] for start, end in pairwise(edges.tolist())]
    return pl.Series("digest", digests, pl.Binary)


def are_of_format_1(digests: pl.Series) -> pl.Series:
    return (digests.bin.size() <= FORMAT_1_BYTES).fill_null(False)


def format_1_digests(vectors: np.ndarray, starts: np.ndarray | None) -> pl.Series:
    """The weighted sums by which format 1 knew songs. Distinct vectors can share one."""
    columns = np.arange(1, vectors.shape[1] + 1, dtype=np.uint64)
    factors = (columns * np.uint64(0x9E3779B97F4A7C15)) ** np.uint64(3) | np.uint64(1)
    sums = np.concatenate([
        np.ascontiguousarray(vectors[start:stop], np.float32).view(np.uint32).astype(np.uint64) @ factors
        for start, stop in tasks.spans(len(vectors), _SONGS_AT_ONCE)
    ])  # fmt: skip
    by_song = sums if starts is None else np.add.reduceat(sums, starts[:-1])
    return pl.Series("digest", by_song.astype(">u8").view("S8"))
