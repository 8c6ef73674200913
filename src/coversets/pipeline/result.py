"""What `find` returns."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from coversets.collection import Collection, Grouping
from coversets.errors import OptionError
from coversets.originals.choice import BASES, Originals
from coversets.outputs.files import staged
from coversets.outputs.folder import check_writable, ranking_frame, write_result
from coversets.progress import counted
from coversets.ranking import input_order, ranked_blocks

TOP = 20


@dataclass(frozen=True)
class CoverSet:
    """Two or more recordings of one song.

    `original` is the likely original, or None where `original_candidates` tie. `confidence` is the members' mean.
    """

    id: int
    members: list[str | int]
    confidence: float | None
    original: str | int | None
    original_candidates: list[str | int]
    original_basis: str


@dataclass(frozen=True, repr=False)
class Result:
    """The sets and ranking of one collection. Ids are text, or row numbers where the input has no names."""

    collection: Collection
    grouping: Grouping
    originals: Originals
    method: str
    set_ids: np.ndarray  # By label. Zero is a lone song.

    @property
    def ids(self) -> list[str | int]:
        return self.collection.songs["id"].to_list()

    @property
    def labels(self) -> np.ndarray:
        """One integer per song. A lone song has its own."""
        return self.grouping.labels.copy()

    @property
    def skipped(self) -> list[tuple[str, str]]:
        """The path and reason of each file that was left out."""
        return list(self.collection.skipped)

    @cached_property
    def songs(self) -> pl.DataFrame:
        """The table that `sets.csv` holds."""
        confidence, songs = self.grouping.confidence, self.collection.songs
        confidence = np.full(len(songs), np.nan, np.float32) if confidence is None else confidence
        return pl.DataFrame([
            songs["id"],
            pl.Series("set", self.set_ids[self.grouping.labels]).replace(0, None),
            pl.Series("confidence", confidence, nan_to_null=True),
            pl.Series("is_original", self.originals.is_original),
            pl.Series("original_basis", [basis or None for basis in BASES]).gather(self.originals.basis),
            *songs.drop("id"),
        ])  # fmt: skip

    @cached_property
    def sets(self) -> list[CoverSet]:
        """The sets of two or more, largest first."""
        return self.largest_sets(len(self.set_ids))

    def largest_sets(self, count: int) -> list[CoverSet]:
        sizes = np.bincount(self.grouping.labels)
        chosen = np.flatnonzero(sizes > 1)
        chosen = self.set_ids[chosen[np.lexsort((self.set_ids[chosen], -sizes[chosen]))][:count]]
        grouped = (
            self.songs.filter(pl.col("set").is_in(chosen))
            .group_by("set")
            .agg(
                pl.col("id"),
                pl.col("confidence").mean(),
                pl.col("id").filter("is_original").alias("candidates"),
                pl.col("original_basis").first(),
            )
        )
        return [
            CoverSet(number, members, confidence, candidates[0] if len(candidates) == 1 else None, candidates, basis)
            for number, members, confidence, candidates, basis in grouped.sort(
                -pl.col("id").list.len().cast(pl.Int64), "set"
            ).iter_rows()
        ]

    def ranking(self, top: int = TOP) -> pl.DataFrame:
        """The best `top` matches per song: `query, rank, match, probability, distance`."""
        blocks = ranked_blocks(self.collection.scores, self.grouping, checked_top(top))
        return pl.concat(ranking_frame(block, self.collection.songs["id"]) for block in blocks)

    def save(self, folder: str | PathLike[str], *, top: int = TOP) -> None:
        """Write the result folder. An earlier result there is replaced only once the new one is whole."""
        folder, scores = Path(folder), self.collection.scores
        check_writable(folder)
        run = {
            "coversets": version("coversets"),
            "input": self.collection.description,
            "method": self.method,
            "parameters": self.grouping.parameters,
            "top": checked_top(top),
        }
        with staged(folder) as stage:
            ranking = ranked_blocks(scores, self.grouping, top, "Writing the ranking")
            write_result(
                stage, self.songs, ranking, ranked_blocks(scores, input_order(scores.size), top), self.skipped, run
            )

    def __repr__(self) -> str:
        songs, sets = len(self.collection.songs), int(np.count_nonzero(self.set_ids))
        return f"<Result: {counted(songs, 'song')}, {counted(sets, 'set')}>"


def checked_top(top: int) -> int:
    if top < 1:
        raise OptionError(f"top must be 1 or more, not {top}")
    return top
