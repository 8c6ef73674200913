"""Searching a library of audio or chroma. A probability comes from the pair's own chance level."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from coversets.core.defaults import LONGEST_MINUTES
from coversets.core.errors import InputError
from coversets.core.features import CHROMA, HARMONY, VIEWS
from coversets.inputs.loaded import Recordings
from coversets.inputs.recordings.chroma_files import CHROMA_SUFFIXES
from coversets.inputs.sources import load, paths_in
from coversets.library.cascade import sketch_index
from coversets.library.catalogue import read_catalogue
from coversets.library.database import Database, unpack
from coversets.library.feature_cache import FeatureCache
from coversets.library.files import digests_with, files_so_far
from coversets.library.ingest import PATIENCE_SECONDS, read_chroma_item
from coversets.library.ingest_task import Ingested, failed, read_audio_file
from coversets.matching.scorers import scorer_named
from coversets.matching.shortlist import sketch_of
from coversets.runtime import tasks
from coversets.runtime.progress import log

_LONG_LIST, _SHORT_LIST = 10_000, 100


class RecordingSearch:
    def __init__(self, database: Database, reading: dict[str, Any]) -> None:
        self._reading, scorer, feature = reading, scorer_named(reading["scorer"]), reading["feature"]
        if feature.split()[1] != str(scorer.feature.version):
            raise InputError(f"{database.path}: has another version's features: run `coversets find` again")
        if (songs := read_catalogue(database)) is None:
            songs = pl.DataFrame(
                files_so_far(database), {"id": pl.String, "digest": pl.Binary}, orient="row"
            ).with_columns(set=None)
        available = pl.Series(list(digests_with(database, feature)), dtype=pl.Binary)
        self.songs = songs.filter(pl.col("digest").is_in(available.implode()))
        if self.songs.is_empty():
            raise InputError(f"{database.path}: has no songs yet")
        self._sameness = database.setting("sameness", 1)
        self._cache = FeatureCache(database, feature, self.songs["digest"].to_list(), scorer)
        self._index = sketch_index(self._cache, keep=False) if len(self.songs) > scorer.all_pairs_up_to else None

    def matches(self, queries: Any, ids: Any, top: int) -> tuple[pl.Series, pl.DataFrame]:
        """The queries' ids, and `query, match, probability, distance` by row number."""
        loaded, parts, problems = self._loaded(queries, ids), [], []
        for query, (record, packed) in enumerate(self._heard(loaded)):
            if record.problem:
                problems.append(f"{loaded.songs['id'][query]}: {record.problem}")
                continue
            rows, distances = self._nearest(unpack(packed), top)
            probabilities = self._cache.scorer.probability(distances, len(self.songs) + 1, self._sameness)
            parts.append(
                pl.DataFrame({"query": query, "match": rows, "probability": probabilities, "distance": distances})
            )
        if not parts:
            raise InputError(problems[0])
        for problem in problems:
            log.warning(f"Skipped {problem}")
        return loaded.songs["id"], pl.concat(parts)

    def _loaded(self, queries: Any, ids: Any) -> Recordings:
        is_chroma = all(path.suffix.lower() in CHROMA_SUFFIXES for path in paths_in(queries))
        queries = [queries] if isinstance(queries, np.ndarray) and queries.ndim == 2 else queries
        loaded = load(queries, kind="chroma" if is_chroma else None, ids=ids, array=self._reading["array"])
        needs_audio = self._reading["kind"] == "audio" and self._cache.scorer.feature != CHROMA
        if not isinstance(loaded, Recordings) or (needs_audio and loaded.kind != "audio"):
            raise InputError(f"this library was made from {self._reading['kind']}, so search it with that")
        return loaded

    def _heard(self, loaded: Recordings) -> Iterator[Ingested]:
        reading, feature, items = self._reading, self._cache.scorer.feature, loaded.items
        if loaded.kind == "chroma":
            settings = loaded.array, reading["rate"] or CHROMA.rate, reading["is_rate_given"]
            return tasks.in_threads(read_chroma_item, items, feature, LONGEST_MINUTES, *settings, label="Searching")
        feature = HARMONY if (feature, reading["kind"]) == (VIEWS, "chroma") else feature
        rescue = failed if len(items) > 1 else None  # One file is not worth starting a process for.
        return tasks.in_processes(
            read_audio_file,
            items,
            feature,
            LONGEST_MINUTES,
            label="Searching",
            rescue=rescue,
            patience=PATIENCE_SECONDS,
        )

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
