"""From loaded input to a collection with pair scores."""

import numpy as np
import polars as pl

from coversets import tasks
from coversets.audio.analysis import MAX_MINUTES, Analysis, analyse
from coversets.collection import Collection
from coversets.errors import InputError
from coversets.inputs.loaded import AUDIO_TAGS, Lists, Loaded, Matrix, Recordings, Vectors
from coversets.matching.scorers import Scorer, scorer_named
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.neighbours.lists import ListScores
from coversets.progress import counted
from coversets.scores import MatrixScores, Scores

_METRICS = {"auto": "centred, partly whitened cosine", "cosine": "cosine", "euclidean": "Euclidean distance"}


def collect(
    loaded: Loaded, *, metric: str = "auto", scorer: str = "auto", max_minutes: float = MAX_MINUTES
) -> Collection:
    scores: Scores
    size = len(loaded.songs)
    match loaded:
        case Matrix(values=values, similarity=similarity):
            scores = MatrixScores(values, similarity=similarity)
            description = f"a {size:,} by {size:,} matrix of {'similarities' if similarity else 'distances'}"
        case Vectors(values=values):
            scores = EmbeddingScores(values, metric)
            description = f"{counted(size, 'embedding')} of {values.shape[1]:,} values, compared by {_METRICS[metric]}"
        case Lists(graph=graph, similarity=similarity):
            scores = ListScores(graph, negated_similarity=similarity)
            description = f"neighbour lists with {len(graph.matches):,} {'similarities' if similarity else 'distances'}"
        case Recordings():
            return _from_recordings(loaded, scorer_named(scorer), max_minutes)
    return Collection(loaded.songs, scores, description, loaded.skipped)


def _from_recordings(loaded: Recordings, scorer: Scorer, max_minutes: float) -> Collection:
    outcomes = list(tasks.in_processes(analyse, loaded.paths, scorer.feature, max_minutes, label="Listening"))
    failures = [
        (name, reason) for name, reason in zip(loaded.songs["id"], outcomes, strict=True) if isinstance(reason, str)
    ]
    analyses = [outcome for outcome in outcomes if isinstance(outcome, Analysis)]
    if not analyses:
        raise InputError(f"no file can be used, out of {len(outcomes):,}: {failures[0][0]}: {failures[0][1]}")
    songs = loaded.songs.filter(pl.Series([isinstance(outcome, Analysis) for outcome in outcomes]))
    tags = pl.DataFrame([analysis.tags for analysis in analyses], dict.fromkeys(AUDIO_TAGS, pl.String))
    songs = songs.with_columns(songs[tag.name].fill_null(tag) if tag.name in songs else tag for tag in tags)
    prepared = [scorer.song(analysis.features) for analysis in analyses]
    distances = np.zeros((len(songs), len(songs)), np.float32)
    for row, values in enumerate(tasks.in_threads(_row, range(len(songs)), prepared, scorer, label="Comparing songs")):
        distances[row, :row] = distances[:row, row] = values
    description = f"{counted(len(songs), 'audio file')}, compared by {scorer.title}"
    return Collection(songs, MatrixScores(distances), description, sorted(loaded.skipped + failures))


def _row(row: int, songs: list, scorer: Scorer) -> list[float]:
    return [scorer.distance(songs[row], other) for other in songs[:row]]
