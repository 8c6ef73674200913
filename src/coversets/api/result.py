"""What `find` returns."""

from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core import layout
from coversets.core.collection import Collection, Grouping, Known
from coversets.core.defaults import TOP, checked_top
from coversets.core.ranking import input_order, ranked_blocks
from coversets.library.database import sole_writer
from coversets.library.feature_cache import FeatureCache
from coversets.library.vector_scores import write_library
from coversets.matching.relations import alignments
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.originals.choice import BASES, Originals
from coversets.outputs.files import remove_abandoned_stages, staged
from coversets.outputs.folder import check_writable, ranking_frame, write_result
from coversets.report.content import report_of
from coversets.report.page import notebook_table, write_page
from coversets.runtime.progress import counted, step


@dataclass(frozen=True)
class CoverSet:
    """Two or more recordings of one song. `kind` is `covers`, or `copies` if they are all one recording.

    `original` is the likely original, or None where `original_candidates` tie. `confidence` is the members' mean.
    """

    id: int
    members: list[str | int]
    confidence: float | None
    original: str | int | None
    original_candidates: list[str | int]
    original_basis: str | None
    kind: str


@dataclass(frozen=True, repr=False)
class Result:
    """The sets and ranking of one collection. Ids are text, or row numbers where the input has no names."""

    collection: Collection
    grouping: Grouping
    originals: Originals
    method: str
    set_ids: np.ndarray  # By label. Zero is a lone song.
    copy_of: np.ndarray | None  # For recordings: the row that stands for each one's copies.
    cache: FeatureCache | None
    known: Known
    command: str = "coversets find INPUT -o DIR --known decisions.csv"  # What the report says to run next.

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
        confidence, songs, labels = self.grouping.confidence, self.collection.songs, self.grouping.labels
        confidence = np.full(len(songs), np.nan, np.float32) if confidence is None else confidence
        columns = [
            songs["id"],
            pl.Series("set", self.set_ids[labels]).replace(0, None),
            pl.Series("confidence", confidence, nan_to_null=True),
            pl.Series("is_original", self.originals.is_original),
            pl.Series("original_basis", [basis or None for basis in BASES]).gather(self.originals.basis),
        ]
        if self.copy_of is not None:
            is_copy = self.copy_of != np.arange(len(songs))
            kinds = (self.set_ids > 0) * np.where(np.bincount(labels, ~is_copy) > 1, 1, 2)
            columns.append(songs["id"].gather(self.copy_of).alias("duplicate_of").set(pl.Series(~is_copy), None))
            columns.append(pl.Series("set_kind", [None, "covers", "copies"]).gather(kinds[labels]))
        return pl.DataFrame([*columns, *songs.drop("id")])

    @cached_property
    def sets(self) -> list[CoverSet]:
        """The sets of two or more, largest first, and those that are only copies last."""
        return self.largest_sets("covers") + self.largest_sets("copies")

    def largest_sets(self, kind: str, count: int | None = None) -> list[CoverSet]:
        songs = (
            self.songs.filter(pl.col("set_kind") == kind)
            if "set_kind" in self.songs
            else self.songs[: None if kind == "covers" else 0]
        )
        sizes = songs["set"].drop_nulls().value_counts().sort("count", "set", descending=[True, False])[:count]
        grouped = (
            sizes.join(songs, "set", maintain_order="left_right")
            .group_by("set", maintain_order=True)
            .agg(
                pl.col("id"),
                pl.col("confidence").mean(),
                pl.col("id").filter("is_original").alias("candidates"),
                pl.col("original_basis").first(),
            )
        )
        return [
            CoverSet(
                number, members, confidence, candidates[0] if len(candidates) == 1 else None, candidates, basis, kind
            )
            for number, members, confidence, candidates, basis in grouped.iter_rows()
        ]

    def ranking(self, top: int = TOP) -> pl.DataFrame:
        """The best `top` matches per song: `query, rank, match, probability, distance`."""
        blocks = ranked_blocks(self.collection.scores, self.grouping, checked_top(top))
        return pl.concat(ranking_frame(block, self.collection.songs["id"]) for block in blocks)

    def save(self, folder: str | PathLike[str], *, top: int = TOP, report: bool = True) -> None:
        """Write the result folder. An earlier result there is replaced only once the new one is whole.

        A folder with no library gets one, so that it can be searched. To keep a library up, give `find` the folder.
        """
        check_writable(folder := Path(folder))
        with sole_writer(folder):
            if not (folder / layout.LIBRARY).exists():
                with staged(folder) as stage:
                    if self.cache is not None:
                        self.cache.database.copy_to(stage / layout.LIBRARY)
                    elif isinstance(self.collection.scores, EmbeddingScores):
                        write_library(
                            stage / layout.LIBRARY,
                            self.songs.with_columns(self.collection.digests),
                            self.collection.scores,
                        )
            self.write(folder, checked_top(top), report)

    def write(self, folder: Path, top: int, report: bool) -> None:
        """As `save`, for a caller that is the folder's sole writer already."""
        scores = self.collection.scores
        run: dict[str, object] = {
            "coversets": version("coversets"),
            "input": self.collection.description,
            "audio_root": self.collection.audio_root and str(self.collection.audio_root),
            "method": self.method,
            "parameters": self.grouping.parameters,
            "top": top,
        }
        remove_abandoned_stages(folder)
        with step("Writing the result"), staged(folder) as stage:
            ranking = ranked_blocks(scores, self.grouping, top, "Writing the ranking")
            write_result(
                stage, self.songs, ranking, ranked_blocks(scores, input_order(scores.size), top), self.skipped, run
            )
            if report:
                align = partial(alignments, self.cache) if self.cache and self.cache.scorer.feature.keeps_time else None
                write_page(
                    stage / layout.REPORT,
                    report_of(self.collection, self.grouping, self.songs, align, self.known, folder, self.command),
                )
        if not report:
            (folder / layout.REPORT).unlink(missing_ok=True)  # It would show an earlier result.

    def __repr__(self) -> str:
        songs, sets = len(self.collection.songs), int(np.count_nonzero(self.set_ids))
        return f"<Result: {counted(songs, 'song')}, {counted(sets, 'set')}>"

    def _repr_html_(self) -> str:
        return notebook_table(repr(self)[1:-1], self.songs)
