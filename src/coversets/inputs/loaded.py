"""What the readers return. `songs` has a row per song: `id`, then any tags. Bare rows have integer ids from 0."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core.graph import Graph

KINDS = ("audio", "chroma", "embeddings", "distance", "similarity", "neighbours")
AUDIO_TAGS = ("title", "artist", "album", "date", "original_date", "compilation", "work_id")
TAGS = (*AUDIO_TAGS, "year")

Item = Path | tuple[Path, str] | np.ndarray


@dataclass(frozen=True, kw_only=True)
class Loaded:
    songs: pl.DataFrame
    skipped: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Recordings(Loaded):
    """Audio or chroma. An item is a file, a file and one recording's name in it, or chroma frames.

    Ids are paths below `root`, if there is one. `array` is the feature to take from HDF5 files.
    """

    items: Sequence[Item]
    kind: str
    root: Path | None = None
    array: str | None = None


@dataclass(frozen=True, kw_only=True)
class Matrix(Loaded):
    values: np.ndarray
    similarity: bool


@dataclass(frozen=True, kw_only=True)
class Vectors(Loaded):
    """A row per song, or with `segment_starts` a run of rows."""

    values: np.ndarray
    segment_starts: np.ndarray | None = None


@dataclass(frozen=True, kw_only=True)
class Lists(Loaded):
    """The graph holds similarities negated."""

    graph: Graph
    similarity: bool


def numbered(size: int) -> pl.DataFrame:
    return pl.DataFrame({"id": np.arange(size)})


def named(ids: "pl.Series | list[str]") -> pl.DataFrame:
    return pl.DataFrame({"id": pl.Series(ids, dtype=pl.String)})
