"""Admitting input to a library: who its songs are, what the user says of them, and only then their pair scores."""

import uuid
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coversets.core.collection import Collection
from coversets.core.defaults import LONGEST_MINUTES, MAX_MINUTES
from coversets.core.errors import InputError, OptionError
from coversets.core.evidence import Clues
from coversets.core.scores import ListScores, MatrixScores, Scores
from coversets.inputs.loaded import TELLING_TAGS, Lists, Loaded, Matrix, Recordings, Vectors
from coversets.inputs.recordings.frame_rate import check_frame_rate
from coversets.library.cascade import pair_scores
from coversets.library.clues import clues_of
from coversets.library.columns import note_columns, with_columns
from coversets.library.feature_cache import FeatureCache
from coversets.library.holdings import Holding, with_held
from coversets.library.ingest import Ingest
from coversets.library.reencodings import follow_reencodings
from coversets.library.registry import Registry
from coversets.library.row_marks import all_marks, recognised_marks
from coversets.library.settings import Run
from coversets.library.statements import Intake, Statements
from coversets.library.store import Store
from coversets.library.transcripts import Listener
from coversets.library.vector_digests import are_of_format_1, format_1_digests, vector_digests
from coversets.library.vector_scores import vector_scores
from coversets.linking.surprise import depth_for
from coversets.matching.scorers import scorer_named
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.neighbours.space import METRICS, check_metric
from coversets.runtime.progress import counted
from coversets.words.phrases import Words

_BRIEF_SECONDS = 20


@dataclass(frozen=True)
class Scoring:
    """The options of `find` that decide the pair scores and the clues."""

    scorer: str = "auto"
    metric: str = "auto"
    max_minutes: float = MAX_MINUTES
    frame_rate: float | None = None
    exhaustive: bool = False
    tags: bool | None = False  # None is for audio alone.
    words_model: str | None = None

    def __post_init__(self) -> None:
        scorer_named(self.scorer)
        check_metric(self.metric)
        check_frame_rate(self.frame_rate)
        if not 0 < self.max_minutes <= LONGEST_MINUTES:
            raise OptionError(f"max_minutes must be above 0 and at most {LONGEST_MINUTES:g}, not {self.max_minutes:g}")


@dataclass(frozen=True)
class Admitted:
    """A run's songs with their scores. `run` says all that is known before a method has run."""

    run: Run
    collection: Collection
    keys: np.ndarray
    rows_by_key: np.ndarray
    sources: pl.DataFrame | None = None
    vectors: np.ndarray | None = None
    cache: FeatureCache | None = None
    clues: Clues | None = None

    @property
    def seconds(self) -> np.ndarray:
        """The length of each recording."""
        assert self.sources is not None
        return self.sources["tags"].str.json_path_match("$.seconds").cast(pl.Float64).fill_null(1).to_numpy()


def scores_of(loaded: Loaded, scoring: Scoring) -> Scores:
    """The pair scores of any input, where there is no library to keep."""
    if isinstance(loaded, Matrix):
        return MatrixScores(loaded.values, similarity=loaded.similarity)
    if isinstance(loaded, Lists):
        return ListScores(loaded.graph, negated_similarity=loaded.similarity)
    assert isinstance(loaded, Vectors)
    return EmbeddingScores.of(loaded.values, scoring.metric, loaded.segment_starts)


def collect(loaded: Loaded, scoring: Scoring) -> Collection:
    """The songs and scores of any input, for a caller that keeps no library."""
    if isinstance(loaded, Recordings):
        return admit(Store.new(), loaded, scoring, Statements()).collection
    return Collection(loaded.songs, scores_of(loaded, scoring), "", loaded.skipped)


def admit(store: Store, loaded: Loaded, scoring: Scoring, told: Statements, *, add: bool = False) -> Admitted:
    if scoring.words_model is not None and loaded.kind != "audio":
        raise OptionError(f"words can be heard in audio only, and the input is of the kind {loaded.kind}")
    registry = Registry(store)
    holding = Holding(loaded, _digests_of(loaded, registry) if isinstance(loaded, Vectors) else None)
    holding = with_held(store, registry, holding) if add else holding
    admission = _Admission(store, registry, holding.loaded, scoring, told, add)
    if isinstance(holding.loaded, Recordings):
        return admission.of_recordings(
            Ingest(
                store,
                holding.loaded,
                scorer_named(scoring.scorer),
                scoring.max_minutes,
                scoring.frame_rate,
                holding.kept,
            )
        )
    if isinstance(holding.loaded, Vectors) and holding.digests is not None:
        return admission.of_vectors(holding.loaded, holding.digests)
    return admission.of_scores()


def _digests_of(loaded: Vectors, registry: Registry) -> pl.Series:
    """The songs' digests, which take the place of any by which format 1 knew them."""
    digests = vector_digests(loaded.values, loaded.segment_starts)
    if are_of_format_1(registry.songs["digest"]).any():
        keys = registry.recognise(loaded.songs["id"], format_1_digests(loaded.values, loaded.segment_starts))
        registry.set_digests(keys[keys >= 0], digests.filter(keys >= 0))
    return digests


class _Described(NamedTuple):
    """Songs with the user's columns, and all that is known of them before they are scored."""

    songs: pl.DataFrame
    keys: np.ndarray
    rows_by_key: np.ndarray
    clues: Clues | None


@dataclass(frozen=True)
class _Admission:
    store: Store
    registry: Registry
    loaded: Loaded
    scoring: Scoring
    told: Statements
    is_adding: bool

    def of_scores(self) -> Admitted:
        loaded, scores = self.loaded, scores_of(self.loaded, self.scoring)
        has_rows = loaded.id_source is None
        marks = recognised_marks(scores, self.registry.songs["digest"]) if has_rows else None
        if marks is not None and not loaded.has_given_ids:
            marks = marks.fill_null(all_marks(scores))
        keys = self.registry.enrol(loaded.songs["id"], marks, loaded, ids_first=True)
        self._taken(keys).finish(keys)
        if marks is not None and marks.has_nulls():  # So that the rows are known again without their ids.
            self.registry.set_digests(keys, marks.fill_null(all_marks(scores)))
            self.registry.save()
        values = "similarities" if loaded.kind == "similarity" else "distances"
        if isinstance(loaded, Lists):
            read = f"neighbour lists of {counted(scores.size, 'song')}, with {len(loaded.graph.matches):,} {values}"
        else:
            read = f"a {scores.size:,} by {scores.size:,} matrix of {values}"
        return self._admitted(self._described(loaded.songs.select("id"), keys), scores, read, loaded.skipped)

    def of_vectors(self, loaded: Vectors, digests: pl.Series) -> Admitted:
        keys, metric = self.registry.enrol(loaded.songs["id"], digests, loaded), self.scoring.metric
        self._taken(keys).finish(keys)
        scores, changed = vector_scores(self.store, loaded, digests, metric)
        tracks = "" if loaded.segment_starts is None else f" for {counted(scores.size, 'track')}"
        read = f"{counted(len(loaded.values), 'embedding')} of {loaded.values.shape[1]:,} values{tracks}"
        described, read = self._described(loaded.songs.select("id"), keys), f"{read}, compared by {METRICS[metric]}"
        admitted = self._admitted(described, scores, read, loaded.skipped, metric=metric, changed=changed)
        return replace(admitted, sources=digests.to_frame("digest"), vectors=loaded.values)

    def of_recordings(self, ingest: Ingest) -> Admitted:
        intake = self._taken(self._keys_of_known(ingest))
        usable, reading, scorer = ingest.run(), ingest.reading, scorer_named(self.scoring.scorer)
        identities = ingest.known_sounds()[1]
        follow_reencodings(self.store, self.registry, usable.songs["id"], identities, reading.feature, scorer)
        intake.finish(keys := self._keys_of_known(ingest))
        cache = FeatureCache(self.store, reading.feature, usable.sources["digest"].to_list(), scorer)
        model = self.scoring.words_model
        words = None if model is None else Listener(model).words_of(usable.sources, self.store, keep=True)
        described = self._described(usable.songs, keys[keys >= 0], words)
        proposed = np.zeros((0, 2), np.int64) if described.clues is None else described.clues.proposed
        scores, sameness = pair_scores(cache, proposed, self.scoring.exhaustive)
        if is_audio := reading.kind == "audio":
            is_brief = (usable.songs["seconds"] < _BRIEF_SECONDS).fill_null(False).to_numpy()
            scores.is_brief = is_brief if is_brief.any() and not is_brief.all() else None
            read = counted(len(cache), "audio file")
        else:
            guess = f" taken as {reading.rate:.3g} frames a second (see --frame-rate)" if usable.is_rate_guessed else ""
            read = f"the chroma of {counted(len(cache), 'song')}{guess}"
        title = scorer.title if is_audio or scorer.name != "auto" else "harmony"
        read += f", compared by {title} in {'all pairs' if scores.complete else 'a cascade'}"
        admitted = self._admitted(described, scores, read, usable.skipped, reading=reading, sameness=sameness)
        return replace(admitted, sources=usable.sources, cache=cache)

    def _keys_of_known(self, ingest: Ingest) -> np.ndarray:
        """A key for each recording whose sound is known by now, and -1 for the others."""
        (rows, digests), keys = ingest.known_sounds(), np.full(len(self.loaded.songs), -1, np.int32)
        keys[rows] = self.registry.enrol(self.loaded.songs["id"][rows], digests, self.loaded)
        return keys

    def _taken(self, keys: np.ndarray) -> Intake:
        if (songs := self.loaded.songs).width > 1:  # Tags that stand beside the values, which held songs lack.
            with self.store.transaction():
                self.registry.save()
                note_columns(self.store, keys, songs.drop("id"), clears=not self.is_adding)
        intake = Intake(self.store, self.registry, self.loaded, keys, self.told)
        intake.take()
        return intake

    @property
    def _has_tags(self) -> bool:
        return self.loaded.kind == "audio" if self.scoring.tags is None else self.scoring.tags

    def _described(self, songs: pl.DataFrame, keys: np.ndarray, words: list[Words] | None = None) -> _Described:
        rows_by_key = self.registry.rows_by_key(keys, is_given=self.loaded.has_given_ids)
        songs, clues, is_audio = with_columns(self.store, songs, keys, rows_by_key), None, self.loaded.kind == "audio"
        if self._has_tags and not is_audio and not set(songs.columns) & set(TELLING_TAGS):
            raise InputError(f"to use tags, give --ids a table with one of the columns {', '.join(TELLING_TAGS)}")
        if self._has_tags or words is not None:
            clues = clues_of(songs, words, has_tags=self._has_tags, are_files=is_audio)
        return _Described(songs, keys, rows_by_key, clues)

    def _admitted(
        self, described: _Described, scores: Scores, description: str, skipped: list[tuple[str, str]], **facts: Any
    ) -> Admitted:
        loaded, root = self.loaded, None if self.loaded.root is None else str(self.loaded.root)
        run = Run(
            uuid.uuid4().hex, loaded.kind, loaded.naming, root, description,
            depth=depth_for(scores.size) if scores.complete else None, top_similarity=scores.top_similarity,
            tags=self._has_tags, words=self.scoring.words_model, **facts,
        )  # fmt: skip
        audio_root = loaded.root if loaded.kind == "audio" else None
        collection = Collection(described.songs, scores, description, skipped, audio_root)
        return Admitted(run, collection, described.keys, described.rows_by_key, clues=described.clues)
