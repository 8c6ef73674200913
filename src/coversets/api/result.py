"""What `find` returns."""

from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.core import layout
from coversets.core.collection import Collection, Grouping
from coversets.core.defaults import TOP, checked_top
from coversets.core.ranking import input_order, ranked_blocks
from coversets.core.scores import Scores
from coversets.library.changes import no_changes
from coversets.library.copies import copy_library, wants_library
from coversets.library.database import sole_writer
from coversets.library.feature_cache import FeatureCache
from coversets.library.outcome import Outcome
from coversets.library.store import Store
from coversets.matching.relations import alignments
from coversets.matching.scorers import scorer_named
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.outputs.files import remove_abandoned_stages, staged
from coversets.outputs.folder import check_writable, ranking_frame, write_result
from coversets.report.content import Aligner, Reported, report_of
from coversets.report.page import notebook_table, write_page
from coversets.runtime.progress import counted, step


@dataclass(frozen=True)
class CoverSet:
    """Two or more recordings of one song. `kind` is `covers`, or `copies` if they are all one recording.

    `original` is the likely original, or None where `original_candidates` tie. `confidence` is the members' mean.
    `original_probability` is that of the likely original, and `flag` says what to look into, if anything.
    """

    id: int
    members: list[str | int]
    confidence: float | None
    original: str | int | None
    original_candidates: list[str | int]
    original_basis: str | None
    kind: str
    original_probability: float | None = None
    original_reason: str | None = None
    flag: str | None = None


@dataclass(frozen=True, repr=False)
class Result:
    """The sets and ranking of one collection. Ids are text, or row numbers where the input has no names."""

    outcome: Outcome
    store: Store
    since_last_run: pl.DataFrame | None = None  # None for a library's first.
    command: str | None = None  # What the report says to run next.

    @property
    def collection(self) -> Collection:
        return self.outcome.collection

    @property
    def grouping(self) -> Grouping:
        return self.outcome.grouping

    @property
    def ids(self) -> list[str | int]:
        return self.songs["id"].to_list()

    @property
    def labels(self) -> np.ndarray:
        """One integer per song. A lone song has its own."""
        return self.grouping.labels.copy()

    @property
    def skipped(self) -> list[tuple[str, str]]:
        """The path and reason of each file that was left out."""
        return list(self.collection.skipped)

    @property
    def songs(self) -> pl.DataFrame:
        """The table that `sets.csv` holds."""
        return self.outcome.songs

    @property
    def changes(self) -> pl.DataFrame:
        """The table that `changes.csv` holds: each song that came, went or changed its set since the last run."""
        return no_changes(self.songs) if self.since_last_run is None else self.since_last_run

    @cached_property
    def sets(self) -> list[CoverSet]:
        """The sets of two or more, largest first, and those that are only copies last."""
        return self.largest_sets("covers") + self.largest_sets("copies")

    def largest_sets(self, kind: str, count: int | None = None) -> list[CoverSet]:
        songs = self.songs.filter(set_kind=kind)
        sizes = songs["set"].drop_nulls().value_counts().sort("count", "set", descending=[True, False])[:count]
        grouped = (
            sizes.join(songs, "set", maintain_order="left_right")
            .group_by("set", maintain_order=True)
            .agg(
                pl.col("id"),
                pl.col("confidence").mean(),
                pl.col("id").filter("is_original").alias("candidates"),
                pl.col("original_basis").first(),
                pl.col("original_probability").max(),
                pl.col("original_reason").drop_nulls().first(),
                pl.col("set_flag").first(),
            )
        )
        return [
            CoverSet(
                number,
                members,
                confidence,
                likeliest[0] if len(likeliest) == 1 else None,
                likeliest,
                basis,
                kind,
                *rest,
            )
            for number, members, confidence, likeliest, basis, *rest in grouped.iter_rows()
        ]

    def ranking(self, top: int = TOP) -> pl.DataFrame:
        """The best `top` matches per song: `query, rank, match, probability, distance`."""
        blocks = ranked_blocks(self.collection.scores, self.grouping, checked_top(top))
        return pl.concat(ranking_frame(block, self.collection.songs["id"]) for block in blocks)

    def input_scores(self) -> Scores:
        """The scores as the input has them. For embeddings that we whitened, that is their plain cosine."""
        scores, vectors = self.collection.scores, self.outcome.vectors
        if isinstance(scores, EmbeddingScores) and vectors is not None and self.outcome.run.metric == "auto":
            return EmbeddingScores.of(vectors, "cosine", scores.starts)
        return scores

    def save(self, folder: str | PathLike[str], *, top: int = TOP, report: bool = True) -> None:
        """Write the result folder. An earlier result there is replaced only once the new one is whole.

        A folder with no library gets one, so that it can be searched. To keep a library up, give `find` the folder.
        """
        check_writable(folder := Path(folder))
        with sole_writer(folder):
            self.write(folder, checked_top(top), report, with_library=wants_library(folder, self.outcome))

    def write(self, folder: Path, top: int, report: bool, *, with_library: bool = False) -> None:
        """Write the folder's files, for a caller that is its sole writer already."""
        collection, grouping, run = self.collection, self.grouping, self.outcome.run
        facts: dict[str, object] = {
            "coversets": version("coversets"),
            "input": collection.description,
            "audio_root": collection.audio_root and str(collection.audio_root),
            "also": run.also,
            "tags": run.tags,
            "words": run.words,
            "method": run.method,
            "parameters": grouping.parameters,
            "top": top,
            "run": run.token,
        }
        remove_abandoned_stages(folder)
        with step("Writing the result"), staged(folder) as stage:
            ranking = ranked_blocks(collection.scores, grouping, top, "Writing the ranking")
            is_whitened = run.metric == "auto"
            own_ranking = [] if is_whitened else ranked_blocks(collection.scores, input_order(len(self.songs)), top)
            write_result(stage, self.songs, self.changes, ranking, own_ranking, self.skipped, facts)
            if with_library:
                copy_library(self.store, self.outcome, top, stage)
            if report:
                write_page(stage / layout.REPORT, self._report(folder, stage))
        if not report:
            (folder / layout.REPORT).unlink(missing_ok=True)  # It would show an earlier result.

    def _report(self, folder: Path, stage: Path) -> dict[str, Any]:
        from coversets.api.evaluate import evaluation_by, with_scores  # It needs this module.

        outcome, decided = self.outcome, [decision[1:] for decision in self.outcome.decided]
        result = Reported(
            self.collection, self.grouping, self.songs, self.changes, outcome.run.token, decided, outcome.held
        )
        content = report_of(result, self._aligner(), folder, self.command)
        return (
            with_scores(content, evaluation_by(labels, stage))
            if (labels := folder / layout.LABELS).exists()
            else content
        )

    def _aligner(self) -> Aligner | None:
        reading, sources = self.outcome.run.reading, self.outcome.sources
        if reading is None or sources is None or not (scorer := scorer_named(reading.scorer)).feature.keeps_time:
            return None
        return partial(alignments, FeatureCache(self.store, reading.feature, sources["digest"].to_list(), scorer))

    def __repr__(self) -> str:
        sets = self.songs["set"].drop_nulls().n_unique()
        return f"<Result: {counted(len(self.songs), 'song')}, {counted(sets, 'set')}>"

    def _repr_html_(self) -> str:
        return notebook_table(repr(self)[1:-1], self.songs)
