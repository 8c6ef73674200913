"""From loaded input to a collection with pair scores."""

from dataclasses import dataclass

import polars as pl

from coversets.core.collection import Collection
from coversets.core.defaults import MAX_MINUTES
from coversets.core.scores import ListScores, MatrixScores, Scores
from coversets.inputs.loaded import Lists, Loaded, Matrix, Recordings, Vectors
from coversets.library.cascade import pair_scores
from coversets.library.database import Database
from coversets.library.feature_cache import FeatureCache
from coversets.library.ingest import listen
from coversets.library.vector_scores import scores_with_library
from coversets.library.vectors import vector_digests
from coversets.matching.scorers import scorer_named
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.neighbours.space import METRICS, check_metric
from coversets.runtime.progress import counted


@dataclass(frozen=True)
class Scoring:
    """The options of `find` that decide the pair scores."""

    scorer: str = "auto"
    metric: str = "auto"
    max_minutes: float = MAX_MINUTES
    frame_rate: float | None = None
    exhaustive: bool = False

    def __post_init__(self) -> None:
        scorer_named(self.scorer)
        check_metric(self.metric)


def collect(
    loaded: Loaded, scoring: Scoring, database: Database | None = None
) -> tuple[Collection, FeatureCache | None]:
    """Recordings come with the cache that has their features."""
    scores: Scores
    size, digests = len(loaded.songs), None
    match loaded:
        case Matrix(values=values, similarity=similarity):
            scores = MatrixScores(values, similarity=similarity)
            description = f"a {size:,} by {size:,} matrix of {'similarities' if similarity else 'distances'}"
        case Lists(graph=graph, similarity=similarity):
            scores = ListScores(graph, negated_similarity=similarity)
            values_are = "similarities" if similarity else "distances"
            description = f"neighbour lists of {counted(size, 'song')}, with {len(graph.matches):,} {values_are}"
        case Vectors(values=values, segment_starts=starts):
            digests = vector_digests(values, starts)
            if database is None:
                scores = EmbeddingScores.of(values, scoring.metric, starts)
            else:
                scores = scores_with_library(loaded, digests, scoring.metric, database)
            tracks = "" if starts is None else f" for {counted(size, 'track')}"
            read = f"{counted(len(values), 'embedding')} of {values.shape[1]:,} values{tracks}"
            description = f"{read}, compared by {METRICS[scoring.metric]}"
        case Recordings():
            return _from_recordings(loaded, scoring, database or Database(None))
    return Collection(loaded.songs, scores, description, loaded.skipped, digests), None


def _from_recordings(loaded: Recordings, scoring: Scoring, database: Database) -> tuple[Collection, FeatureCache]:
    scorer = scorer_named(scoring.scorer)
    listened = listen(loaded, database, scorer, scoring.max_minutes, scoring.frame_rate)
    cache = FeatureCache(database, listened.feature, listened.digests, scorer)
    scores, mode = pair_scores(cache, scoring.exhaustive)
    is_audio = loaded.kind == "audio"
    read = (
        counted(len(cache), "audio file") if is_audio else f"the chroma of {counted(len(cache), 'song')}{listened.note}"
    )
    title = scorer.title if is_audio or scorer.name != "auto" else "harmony"
    description = f"{read}, compared by {title} in {mode}"
    digests = pl.Series("digest", listened.digests, pl.Binary)
    return Collection(
        listened.songs, scores, description, listened.skipped, digests, loaded.root if is_audio else None
    ), cache
