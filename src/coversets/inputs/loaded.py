"""What the readers return. `songs` has a row per song: `id`, then any tags. Bare rows have integer ids from 0."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from coversets.graph import Graph

KINDS = ("audio", "chroma", "embeddings", "distance", "similarity", "neighbours")
AUDIO_TAGS = ("title", "artist", "album", "date", "original_date", "compilation", "work_id")
TAGS = (*AUDIO_TAGS, "year")


@dataclass(frozen=True, kw_only=True)
class Loaded:
    songs: pl.DataFrame
    skipped: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Recordings(Loaded):
    """Files of audio, or of chroma."""

    paths: list[Path]
    kind: str


@dataclass(frozen=True, kw_only=True)
class Matrix(Loaded):
    values: np.ndarray
    similarity: bool


@dataclass(frozen=True, kw_only=True)
class Vectors(Loaded):
    values: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Lists(Loaded):
    """The graph holds similarities negated."""

    graph: Graph
    similarity: bool


def numbered(size: int) -> pl.DataFrame:
    return pl.DataFrame({"id": np.arange(size)})


def named(ids: "pl.Series | list[str]") -> pl.DataFrame:
    return pl.DataFrame({"id": pl.Series(ids, dtype=pl.String)})
