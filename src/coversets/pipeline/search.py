"""`search`: which songs of a library is this a version of?"""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import expit

from coversets import layout, tasks
from coversets.audio.analysis import FEATURE_VERSIONS, LONGEST_MINUTES
from coversets.audio.chroma import CHROMA_RATE
from coversets.errors import InputError
from coversets.graph import Graph
from coversets.inputs.arrays import read_npy
from coversets.inputs.chroma_files import CHROMA_SUFFIXES
from coversets.inputs.folders import AUDIO_SUFFIXES
from coversets.inputs.loaded import Loaded, Recordings, Vectors
from coversets.inputs.sources import load, paths_in
from coversets.matching.scorers import scorer_named
from coversets.matching.sketches import sketch_of
from coversets.methods.auto.method import Auto
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.neighbours.lists import ListScores
from coversets.pipeline.embedding_library import stored_scores
from coversets.pipeline.hearing import Heard, failed, hear_audio
from coversets.pipeline.listening import PATIENCE_SECONDS, hear_chroma
from coversets.pipeline.pairing import sketch_index
from coversets.pipeline.result import checked_top
from coversets.pipeline.shelf import Shelf
from coversets.progress import log
from coversets.store.catalogue import read_catalogue
from coversets.store.database import Database, unpack
from coversets.store.features import digests_with, files_so_far
from coversets.store.vectors import read_vectors

TOP = 10
_LONG_LIST, _SHORT_LIST = 10_000, 100

Found = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # Query, match, probability and distance.


class Library:
    """A result folder, opened for searching. It changes nothing there, and works while a run is writing.

    Opening reads the library's index. Keep one open for many searches.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        path = Path(folder) / layout.LIBRARY
        if not path.is_file():
            raise InputError(
                f"{folder}: has no {layout.LIBRARY}: run `coversets find` on audio, chroma or embeddings with this -o"
            )
        self._database = database = Database(path, writing=False)
        try:
            with database.snapshot():
                self._reading, catalogue = database.setting("reading"), read_catalogue(database)
                self._vectors = (
                    read_vectors(database) if self._reading and self._reading["kind"] == "embeddings" else None
                )
            if self._vectors is not None and catalogue is not None:
                self._songs = catalogue
            else:
                self._open_recordings(catalogue)
        except InputError:
            database.close()
            raise

    def _open_recordings(self, catalogue: pl.DataFrame | None) -> None:
        feature = (self._reading or {}).get("feature", "")
        available = pl.Series(list(digests_with(self._database, feature)), dtype=pl.Binary).implode()
        for songs in (
            catalogue,
            pl.DataFrame(
                files_so_far(self._database), {"id": pl.String, "digest": pl.Binary}, orient="row"
            ).with_columns(set=None),
        ):
            if songs is not None and len(songs := songs.filter(pl.col("digest").is_in(available))):
                self._songs = songs
                break
        else:
            raise InputError(f"{self._database.path}: has no songs yet")
        scorer = scorer_named(self._reading["scorer"])
        if feature.split()[1] != str(FEATURE_VERSIONS[scorer.feature]):
            raise InputError(f"{self._database.path}: has another version's features: run `coversets find` again")
        self._shelf = Shelf(self._database, feature, self._songs["digest"].to_list(), scorer)
        self._index = sketch_index(self._shelf, keep=False) if len(self._shelf) > scorer.all_pairs_up_to else None

    def search(self, queries: Any, *, top: int = TOP, ids: Any = None, jobs: int | None = None) -> pl.DataFrame:
        """The best matches of each query, covers or not: `query, rank, match, probability, same_song, set, distance`.

        `queries` are files or folders of audio or chroma, or embeddings in any form that `find` takes.
        """
        checked_top(top)
        with tasks.using(jobs):
            loaded = self._loaded(queries, ids)
            found = (
                self._among_recordings(loaded, top)
                if isinstance(loaded, Recordings)
                else self._among_vectors(loaded, top)
            )
        table = pl.DataFrame(dict(zip(("query", "match", "probability", "distance"), found, strict=True)))
        table = table.sort("query", "probability", "distance", "match", descending=[False, True, False, False])
        table = table.with_columns(rank=pl.int_range(1, pl.len() + 1).over("query")).filter(pl.col("rank") <= top)
        return pl.DataFrame([
            loaded.songs["id"].gather(table["query"]).alias("query"),
            table["rank"],
            self._songs["id"].gather(table["match"]).alias("match"),
            table["probability"].cast(pl.Float64).round(6),
            (table["probability"] >= 0.5).alias("same_song"),
            self._songs["set"].gather(table["match"]).cast(pl.Int64),
            table["distance"],
        ])  # fmt: skip

    def _loaded(self, queries: Any, ids: Any) -> Loaded:
        paths = paths_in(queries)
        if self._vectors is None:
            is_chroma = not paths or all(path.suffix.lower() in CHROMA_SUFFIXES for path in paths)
            queries = [queries] if isinstance(queries, np.ndarray) and queries.ndim == 2 else queries
            loaded = load(queries, kind="chroma" if is_chroma else None, ids=ids, array=self._reading["array"])
            if not isinstance(loaded, Recordings) or (
                loaded.kind == "chroma" and self._reading["kind"] == "audio" and self._shelf.scorer.name == "auto"
            ):
                raise InputError("this library was made from audio, so search it with audio files")
            return loaded
        if any(path.suffix.lower() in AUDIO_SUFFIXES for path in paths):
            raise InputError("this library holds embeddings, so search it with embeddings from the same model")
        if (
            len(paths) == 1
            and paths[0].suffix.lower() == ".npy"
            and (len(self._vectors.vectors) > len(self._songs) or read_npy(paths[0]).ndim == 1)
        ):
            queries = [*paths, *paths]  # One track's file, not a row per query.
        return load(
            queries[None] if isinstance(queries, np.ndarray) and queries.ndim == 1 else queries,
            kind="embeddings",
            ids=ids,
        )

    def _among_recordings(self, loaded: Recordings, top: int) -> Found:
        parts, problems = [], []
        for query, (record, packed) in enumerate(self._heard(loaded)):
            if record.problem:
                problems.append(f"{loaded.songs['id'][query]}: {record.problem}")
                continue
            rows, distances = self._nearest(unpack(packed), top)
            best = np.argsort(distances, kind="stable")[:top]
            probabilities = expit(self._shelf.scorer.log_odds(distances[best], len(self._shelf) + 1).clip(max=9))
            parts.append((np.full(len(best), query), rows[best], probabilities, distances[best]))
        if not parts:
            raise InputError(problems[0])
        for problem in problems:
            log.warning(f"Skipped {problem}")
        queries, matches, probabilities, distances = map(np.concatenate, zip(*parts, strict=True))
        return queries, matches, probabilities, distances

    def _heard(self, loaded: Recordings) -> Iterator[Heard]:
        reading, feature = self._reading, self._shelf.scorer.feature
        if loaded.kind == "chroma":
            rate = reading["rate"] or CHROMA_RATE
            return tasks.in_threads(
                hear_chroma,
                loaded.items,
                feature,
                LONGEST_MINUTES,
                loaded.array,
                rate,
                reading["is_rate_given"],
                label="Searching",
            )
        feature = "one view" if (feature, reading["kind"]) == ("views", "chroma") else feature
        rescue = failed if len(loaded.items) > 1 else None  # One file is not worth starting a process for.
        return tasks.in_processes(
            hear_audio,
            loaded.items,
            feature,
            LONGEST_MINUTES,
            label="Searching",
            rescue=rescue,
            patience=PATIENCE_SECONDS,
        )

    def _nearest(self, features: list[np.ndarray], top: int) -> tuple[np.ndarray, np.ndarray]:
        shelf, scorer = self._shelf, self._shelf.scorer
        rows = np.arange(len(shelf))
        if self._index is not None:
            rows = self._index.like(sketch_of(scorer.frames(features)), max(top, _LONG_LIST), max(top, _SHORT_LIST))
        song = scorer.song(features)
        parts = np.array_split(rows, 2 * tasks.jobs())
        found = tasks.in_threads(lambda part: [scorer.distance(song, shelf.song(row)) for row in part.tolist()], parts)
        return rows, np.concatenate(list(found))

    def _among_vectors(self, loaded: Loaded, top: int) -> Found:
        """The queries join the library's graph for the link model, but are not compared with each other."""
        assert self._vectors is not None and isinstance(loaded, Vectors)
        scores, graph = stored_scores(self._vectors), self._vectors.graph
        if loaded.values.shape[1] != scores.vectors.shape[1]:
            raise InputError(
                f"the queries have {loaded.values.shape[1]} values each, and the library's songs {scores.vectors.shape[1]}"
            )
        asking = EmbeddingScores(
            scores.space.placed(loaded.values, scores.vectors.dtype), scores.space, loaded.segment_starts
        )
        depth = self._vectors.settings["depth"]
        queries, matches, distances = scores.nearest_to(asking, max(depth, top))
        parts = (
            (graph.queries, graph.matches, graph.distances),
            (queries + graph.size, matches, distances),
            (matches, queries + graph.size, distances),
        )
        joint = Graph.from_pairs(graph.size + asking.size, *map(np.concatenate, zip(*parts, strict=True)))
        links = Auto(ListScores(joint.head(depth))).links
        beliefs = Graph(links.starts, links.matches, links.probabilities, joint.split_ties).lookup(
            queries + graph.size, matches
        )
        known = distances < np.inf
        return queries[known], matches[known], np.nan_to_num(beliefs, posinf=0)[known], distances[known]

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()


def search(
    queries: Any, library: str | PathLike[str], *, top: int = TOP, ids: Any = None, jobs: int | None = None
) -> pl.DataFrame:
    """Open the library in a result folder, and search it once. See `Library.search`."""
    with Library(library) as opened:
        return opened.search(queries, top=top, ids=ids, jobs=jobs)
