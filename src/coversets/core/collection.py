"""What a method starts from, and what it hands back."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core.graph import Graph, components, owners, starts_of
from coversets.core.scores import Scores


@dataclass(frozen=True)
class Collection:
    """Songs with their pair scores. `songs` has a row each: `id`, then whatever tags are known."""

    songs: pl.DataFrame
    scores: Scores
    description: str
    skipped: list[tuple[str, str]] = field(default_factory=list)
    audio_root: Path | None = None  # The folder that the ids are paths in.


@dataclass(frozen=True)
class Known:
    """Pairs of rows that the user knows to be one song, and not to be. Each array is (pairs, 2)."""

    same: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    different: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))

    def with_same(self, pairs: np.ndarray, size: int) -> Known:
        """Add these, but for any that would help to join songs known to differ."""
        groups = components(size, *np.concatenate([self.same, pairs]).T)
        broken = groups[self.different[groups[self.different[:, 0]] == groups[self.different[:, 1]], 0]]
        allowed = pairs[~np.isin(groups[pairs[:, 0]], broken) & (pairs[:, 0] != pairs[:, 1])]
        return Known(np.unique(np.sort(np.concatenate([self.same, allowed])), axis=0), self.different)


@dataclass(frozen=True)
class Links:
    """The probability that two songs are one, for each candidate pair, listed under both songs."""

    starts: np.ndarray
    matches: np.ndarray
    probabilities: np.ndarray
    evidence: dict[str, np.ndarray] = field(default_factory=dict)  # What each pair's own say was, by name.

    def between(self, queries: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Zero for a pair that is no candidate."""
        as_graph = Graph(self.starts, self.matches, self.probabilities, np.zeros(0, bool))
        return np.nan_to_num(as_graph.lookup(queries, matches), posinf=0)


@dataclass(frozen=True)
class Grouping:
    """A set number per song, and how to rank.

    A song's matches go by `links` where a method has them, then those in its set first (unless `sets_first` is
    off), then by `order`, or else by the input's distances.
    """

    labels: np.ndarray
    links: Links | None = None
    confidence: np.ndarray | None = None
    order: Scores | None = None
    sets_first: bool = True
    parameters: dict[str, object] = field(default_factory=dict)
    copies: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # Pairs that are one recording.
    inferred: Grouping | None = None  # What the method found, before known pairs had a say.


def members_of(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Set `s` holds `members[starts[s]:starts[s + 1]]`, in row order. Labels count from 0."""
    return starts_of(np.bincount(labels)), np.argsort(labels, kind="stable").astype(np.int32)


def pairs_within(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every two songs of one set, once."""
    starts, members = members_of(labels)
    later = starts[1:][owners(starts)] - np.arange(len(labels)) - 1
    first = np.repeat(np.arange(len(labels), dtype=np.int32), later)
    offsets = np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
    return members[first], members[first + 1 + offsets]
