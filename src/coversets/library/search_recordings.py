"""Searching a library of audio or chroma. A probability comes from the pair's own chance level."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from coversets.audio.analysis import warn_if_partial
from coversets.core.defaults import LONGEST_MINUTES
from coversets.core.errors import InputError
from coversets.core.features import CHROMA, HARMONY, VIEWS
from coversets.inputs.loaded import Recordings
from coversets.inputs.sources import load_recordings
from coversets.library.cascade import sketch_index
from coversets.library.database import Database
from coversets.library.feature_cache import FeatureCache
from coversets.library.files import digests_with_any
from coversets.library.ingest import ingest_items
from coversets.library.ingest_task import Ingested
from coversets.library.packing import unpack
from coversets.library.settings import Reading
from coversets.matching.scorers import scorer_named
from coversets.matching.shortlist import sketch_of
from coversets.runtime import tasks
from coversets.runtime.progress import log

_LONG_LIST, _SHORT_LIST = 10_000, 100


class RecordingSearch:
    """`songs` has a `digest` each. Those with no features yet, as in an unfinished run, are not searched."""

    def __init__(self, database: Database, reading: Reading, sameness: float, songs: pl.DataFrame) -> None:
        self._reading, self._sameness, self.songs, scorer = reading, sameness, songs, scorer_named(reading.scorer)
        if int(reading.feature.split()[1]) > scorer.feature.version:
            raise InputError(f"{database.path}: has a later version's features: run `coversets find` again")
        available = pl.Series(list(digests_with_any(database, reading.feature)), dtype=pl.Binary)
        self._rows = songs["digest"].is_in(available.implode()).arg_true().to_numpy()
        if not len(self._rows):
            raise InputError(f"{database.path}: has no songs yet")
        self._cache = FeatureCache(database, reading.feature, songs["digest"][self._rows].to_list(), scorer)
        self._index = sketch_index(self._cache, keep=False) if len(self._rows) > scorer.all_pairs_up_to else None

    def matches(self, queries: Any, ids: Any, top: int) -> tuple[pl.Series, pl.DataFrame]:
        """The queries' ids, and `query, match, probability, distance` by row number."""
        loaded, parts, problems = self._loaded(queries, ids), [], []
        for query, (record, packed) in enumerate(self._ingested(loaded)):
            if record.problem:
                problems.append(f"{loaded.songs['id'][query]}: {record.problem}")
                continue
            warn_if_partial(loaded.songs["id"][query], record.tag_values())
            places, distances = self._nearest(unpack(packed), top)
            probabilities = self._cache.scorer.probability(distances, len(self._rows) + 1, self._sameness)
            found = {"match": self._rows[places], "probability": probabilities, "distance": distances}
            parts.append(pl.DataFrame({"query": query, **found}))
        if not parts:
            raise InputError(problems[0])
        for problem in problems:
            log.warning(f"Skipped {problem}")
        return loaded.songs["id"], pl.concat(parts)

    def _loaded(self, queries: Any, ids: Any) -> Recordings:
        loaded = load_recordings(queries, ids=ids, array=self._reading.array)
        needs_audio = self._reading.kind == "audio" and self._cache.scorer.feature != CHROMA
        if not isinstance(loaded, Recordings) or (needs_audio and loaded.kind != "audio"):
            raise InputError(f"this library was made from {self._reading.kind}, so search it with that")
        return loaded

    def _ingested(self, loaded: Recordings) -> Iterator[Ingested]:
        reading, feature = self._reading, self._cache.scorer.feature
        feature = HARMONY if (feature, reading.kind) == (VIEWS, "chroma") else feature
        is_guarded = len(loaded.items) > 1  # One file is not worth starting a process for.
        return ingest_items(loaded.items, loaded.kind, reading, feature, LONGEST_MINUTES, is_guarded=is_guarded)

    def _nearest(self, features: list[np.ndarray], top: int) -> tuple[np.ndarray, np.ndarray]:
        cache, scorer = self._cache, self._cache.scorer
        rows = np.arange(len(cache))
        if self._index is not None:
            rows = self._index.like(sketch_of(scorer.frames(features)), max(top, _LONG_LIST), max(top, _SHORT_LIST))
        song, parts = scorer.song(features), np.array_split(rows, 2 * tasks.jobs())
        found = tasks.in_threads(lambda part: [scorer.distance(song, cache.song(row)) for row in part.tolist()], parts)
        distances = np.concatenate(list(found))
        best = np.argsort(distances, kind="stable")[:top]
        return rows[best], distances[best]
