"""A library's recordings, ready to be asked which of them some sound matches. Threads may share it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from coversets.core.features import VIEWS
from coversets.library.cascade import sketch_index, traces_of
from coversets.library.feature_cache import FeatureCache
from coversets.matching.clips import against_rivals
from coversets.matching.excerpts import TraceIndex
from coversets.matching.identification import CLIP_FRAMES
from coversets.matching.shortlist import SketchIndex, sketch_of
from coversets.matching.verdicts import Verdict
from coversets.runtime import tasks

_LONG_LIST, _SHORT_LIST = 10_000, 100
_CLIPS_LIST, _CLIPS_VERIFIED, _CLIPS_TRACED = 400, 60, 16  # A clip's sketch says little, and its pairs cost little.


class RecordingIndex:
    """`sets` has each row's, if any. `works` numbers the rows so that those of one set are equal."""

    def __init__(self, cache: FeatureCache, sameness: float, sets: Sequence[int | None]) -> None:
        self.cache, self._sameness = cache, sameness
        self.works = np.array([-1 - row if number is None else number for row, number in enumerate(sets)])

    @cached_property
    def _sketches(self) -> SketchIndex:
        return sketch_index(self.cache, keep=False)

    @cached_property
    def _traces(self) -> TraceIndex:
        return TraceIndex([trace for (trace,) in traces_of(self.cache, keep=False)])

    def short_list(self, frames: np.ndarray, count: int) -> np.ndarray:
        """The rows that are likeliest to match."""
        if len(self.cache) <= count:
            return np.arange(len(self.cache))
        return self._sketches.like(sketch_of(frames), max(count, _LONG_LIST), count)

    def distances(self, song: Any, rows: np.ndarray) -> np.ndarray:
        scorer, parts = self.cache.scorer, np.array_split(rows, 2 * tasks.jobs())
        found = tasks.in_threads(
            lambda part: [scorer.distance(song, self.cache.song(row)) for row in part.tolist()], parts
        )
        return np.concatenate(list(found))

    def verdict(self, frames: np.ndarray, row: int, distance: float) -> Verdict:
        return Verdict(self.cache.scorer, frames, self.cache.frames(row), distance, len(self.cache) + 1, self._sameness)

    def best(self, features: list[np.ndarray], top: int, proposed: np.ndarray) -> dict[int, tuple[float, Verdict]]:
        """By row, the log odds and the verdict of at least the `top` best matches, and of the `proposed` rows."""
        scorer = self.cache.scorer
        frames, traced = scorer.frames(features), np.zeros(0, np.int64)
        count = len(self.cache) if len(self.cache) <= scorer.all_pairs_up_to else _SHORT_LIST
        if scorer.feature == VIEWS and len(frames) < CLIP_FRAMES:
            top, count = max(top, _CLIPS_VERIFIED), max(count, _CLIPS_LIST)
            traced = self._traces.like(frames, _CLIPS_TRACED)
        rows = np.unique(np.concatenate([self.short_list(frames, max(top, count)), traced, proposed]))
        distances = self.distances(scorer.song(features), rows)
        is_kept = np.isin(rows, np.r_[traced, proposed])
        is_kept[np.argsort(distances, kind="stable")[:top]] = True
        rows, distances = rows[is_kept], distances[is_kept]
        verdicts = [self.verdict(frames, *each) for each in zip(rows.tolist(), distances, strict=True)]
        alone = np.array(list(tasks.in_threads(attrgetter("clip_odds"), verdicts)))
        among = against_rivals(alone, self.works[rows], len(frames))

        def judged(place: int) -> tuple[float, Verdict]:
            verdict = replace(verdicts[place], odds_among_rivals=among[place])
            return verdict.log_odds if rows[place] in traced else verdict.version_odds, verdict

        return dict(zip(rows.tolist(), tasks.in_threads(judged, range(len(rows))), strict=True))
