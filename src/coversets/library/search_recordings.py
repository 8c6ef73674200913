"""Searching a library of audio or chroma. A probability comes from the pair's own chance level."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from coversets.audio.analysis import QUERY_LIMITS, warn_if_partial
from coversets.core.alignment import PASSAGES, passages_of
from coversets.core.errors import InputError, OptionError
from coversets.core.evidence import MOST_LOG_ODDS
from coversets.core.features import CHROMA, HARMONY, VIEWS
from coversets.core.tracks import Track, as_track
from coversets.inputs.loaded import Recordings
from coversets.inputs.sources import load_recordings
from coversets.library.database import Database
from coversets.library.feature_cache import FeatureCache
from coversets.library.files import FileRecord, digests_with_any
from coversets.library.ingest import ingest_items
from coversets.library.ingest_task import Ingested
from coversets.library.packing import unpack
from coversets.library.recording_index import RecordingIndex
from coversets.library.settings import Reading
from coversets.library.transcripts import Listener
from coversets.linking.clues import odds_with_words
from coversets.matching.scorers import scorer_named
from coversets.matching.verdicts import Verdict
from coversets.runtime import tasks
from coversets.runtime.progress import log
from coversets.words.phrases import PhraseIndex

_FOUND: dict[str, Any] = {
    "query": pl.Int64, "match": pl.Int64, "probability": pl.Float64, "distance": pl.Float64, "relation": pl.String,
    "passages": PASSAGES,
}  # fmt: skip
_PROPOSED_BY_WORDS = 10
_NEARLY_AS_LIKE = 0.9  # A clip is cut from the recording that it is most like, or from copies of that.


class RecordingSearch:
    """`songs` has a `digest` each. Those with no features yet, as in an unfinished run, are not searched."""

    def __init__(self, database: Database, reading: Reading, sameness: float, songs: pl.DataFrame) -> None:
        self.reading, self.songs, scorer = reading, songs, scorer_named(reading.scorer)
        if int(reading.feature.split()[1]) > scorer.feature.version:
            raise InputError(f"{database.path}: has a later version's features: run `coversets find` again")
        available = pl.Series(list(digests_with_any(database, reading.feature)), dtype=pl.Binary)
        self.rows = songs["digest"].is_in(available.implode()).arg_true().to_numpy()
        if not len(self.rows):
            raise InputError(f"{database.path}: has no songs yet")
        cache = FeatureCache(database, reading.feature, songs["digest"][self.rows].to_list(), scorer)
        self.index = RecordingIndex(cache, sameness, songs["set"][self.rows].to_list())
        self._words = dict[str, tuple[Listener, PhraseIndex]]()

    def matches(self, queries: Any, ids: Any, top: int, words_model: str | None) -> tuple[pl.Series, pl.DataFrame]:
        """The queries' ids, and their matches by row number, best first."""
        loaded, rows = self._loaded(queries, ids), list[tuple]()
        problems = [f"{name}: {problem}" for name, problem in loaded.skipped]
        if words_model is not None and not self.reading.kind == loaded.kind == "audio":
            raise OptionError("words can be heard in audio only")
        for query, (item, (record, packed)) in enumerate(zip(loaded.items, self._ingested(loaded), strict=True)):
            if record.problem:
                problems.append(f"{loaded.songs['id'][query]}: {record.problem}")
                continue
            warn_if_partial(loaded.songs["id"][query], record.tag_values())
            by_words = np.zeros(len(self.rows))
            if words_model is not None and isinstance(item, Path | Track):
                by_words = self._weights_of_words(as_track(item), record, words_model)
            rows += [(query, *match) for match in self._best(unpack(packed), top, by_words)]
        if not rows:
            raise InputError(problems[-1])
        for problem in problems:
            log.warning(f"Skipped {problem}")
        return loaded.songs["id"], pl.DataFrame(rows, _FOUND, orient="row")

    def _loaded(self, queries: Any, ids: Any) -> Recordings:
        loaded = load_recordings(queries, ids=ids, array=self.reading.array)
        needs_audio = self.reading.kind == "audio" and self.index.cache.scorer.feature != CHROMA
        if not isinstance(loaded, Recordings) or (needs_audio and loaded.kind != "audio"):
            raise InputError(f"this library was made from {self.reading.kind}, so search it with that")
        return loaded

    def _ingested(self, loaded: Recordings) -> Iterator[Ingested]:
        reading, feature = self.reading, self.index.cache.scorer.feature
        feature = HARMONY if (feature, reading.kind) == (VIEWS, "chroma") else feature
        is_guarded = len(loaded.items) > 1 or tasks.is_guarding()  # One file is not worth starting a process for.
        return ingest_items(loaded.items, loaded.kind, reading, feature, QUERY_LIMITS, is_guarded=is_guarded)

    def _weights_of_words(self, query: Track, record: FileRecord, model: str) -> np.ndarray:
        if model not in self._words:
            listener, database = Listener(model), self.index.cache.database
            if "path" not in self.songs or listener.unheard(self.songs[self.rows], database):
                raise InputError(f"{database.path}: lacks words by {model}: run `coversets find` with --words first")
            self._words[model] = listener, PhraseIndex(listener.words_of(self.songs[self.rows], database))
        listener, phrases = self._words[model]
        source = pl.DataFrame({"digest": [record.digest], "path": [os.fsencode(query.path)], "tags": [record.tags]})
        return phrases.weights_for(listener.words_of(source)[0])

    def _best(self, features: list[np.ndarray], top: int, by_words: np.ndarray) -> list[tuple]:
        proposed = np.argsort(-by_words, kind="stable")[: min(_PROPOSED_BY_WORDS, np.count_nonzero(by_words > 0))]
        judged = []
        for row, (log_odds, verdict) in self.index.best(features, top, proposed).items():
            chance = verdict.scorer.chance_share(np.array(verdict.distance), verdict.sameness)
            judged.append((float(odds_with_words(log_odds, by_words[row], chance, verdict.songs)), row, verdict))
        judged = sorted(judged, key=lambda each: (-each[0], each[2].distance, each[1]))[:top]
        likest = max((verdict.identity.likeness for log_odds, _, verdict in judged if log_odds >= 0), default=0)
        return [
            (self.rows[row], expit(min(log_odds, MOST_LOG_ODDS)), verdict.distance, *_placed(verdict, log_odds, likest))
            for log_odds, row, verdict in judged
        ]


def _placed(verdict: Verdict, log_odds: float, likest: float) -> tuple[str | None, list[dict[str, float]]]:
    """A match's relation and passages."""
    if log_odds < 0:
        return None, []
    is_outdone = verdict.is_of_a_clip and verdict.identity.likeness < _NEARLY_AS_LIKE * likest
    passages = [] if not verdict.is_placed or (alignment := verdict.alignment) is None else passages_of(alignment)
    return "version" if is_outdone else verdict.identity.relation, list(map(asdict, passages))
