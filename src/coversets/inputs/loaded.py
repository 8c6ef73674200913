"""What the readers return. `songs` has a row per song: `id`, then any tags. Bare rows have integer ids from 0."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core.graph import Graph
from coversets.core.tracks import Track

KINDS = ("audio", "chroma", "embeddings", "distance", "similarity", "neighbours")
AUDIO_TAGS = (
    "title", "artist", "album", "date", "original_date", "compilation", "work_id", "composer", "iswc", "isrc",
    "movement", "medley",
)  # fmt: skip
TELLING_TAGS = ("title", "work_id", "iswc", "isrc", "composer")
TAGS = (*AUDIO_TAGS, "year")
AUDIO_COLUMNS = dict.fromkeys(AUDIO_TAGS, pl.String) | {
    "seconds": pl.Float64,
    "format": pl.String,
    "bit_rate": pl.Int64,
    "start": pl.Float64,
}

Item = Path | Track | tuple[Path, str] | np.ndarray


@dataclass(frozen=True, kw_only=True)
class Loaded:
    """`id_source` is `paths` for the names of files below `root`, `given` for ids in lists, or None for rows."""

    songs: pl.DataFrame
    skipped: list[tuple[str, str]] = field(default_factory=list)
    id_source: str | None = None
    root: Path | None = None

    @property
    def kind(self) -> str:
        """One of `KINDS`. Lists are `distance` or `similarity`, as a matrix is."""
        raise NotImplementedError

    @property
    def naming(self) -> str:
        """Whether the ids are `given`, `paths` or the numbers of bare `rows`."""
        return self.id_source or ("given" if self.songs["id"].dtype == pl.String else "rows")

    @property
    def has_given_ids(self) -> bool:
        """Whether an id says who a song is, whatever its values."""
        return self.naming == "given"


@dataclass(frozen=True, kw_only=True)
class Recordings(Loaded):
    """Audio or chroma. An item is a file, a track of one, a file and one recording's name in it, or chroma frames.

    `array` is the feature to take from HDF5 files.
    """

    items: Sequence[Item]
    is_audio: bool
    array: str | None = None

    @property
    def kind(self) -> str:
        return "audio" if self.is_audio else "chroma"

    @property
    def has_given_ids(self) -> bool:
        return False  # A recording is its sound.


@dataclass(frozen=True, kw_only=True)
class Pairs(Loaded):
    similarity: bool

    @property
    def kind(self) -> str:
        return "similarity" if self.similarity else "distance"


@dataclass(frozen=True, kw_only=True)
class Matrix(Pairs):
    values: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Vectors(Loaded):
    """A row per song, or with `segment_starts` a run of rows."""

    values: np.ndarray
    segment_starts: np.ndarray | None = None

    @property
    def kind(self) -> str:
        return "embeddings"


@dataclass(frozen=True, kw_only=True)
class Lists(Pairs):
    """The graph holds similarities negated."""

    graph: Graph


def numbered(size: int) -> pl.DataFrame:
    return pl.DataFrame({"id": np.arange(size)})


def named(ids: pl.Series | list[str]) -> pl.DataFrame:
    return pl.DataFrame({"id": pl.Series(ids, dtype=pl.String)})
