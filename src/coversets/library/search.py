"""Which songs of a library is this a version of?"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from coversets.audio.programme import programme_or_problem
from coversets.core.errors import InputError, OptionError
from coversets.library.files import files_so_far
from coversets.library.saved import SavedRun, amended
from coversets.library.search_recordings import RecordingSearch
from coversets.library.search_vectors import VectorSearch
from coversets.library.setlist import setlist_of
from coversets.library.store import Store
from coversets.runtime import tasks

_PATIENCE_SECONDS = 1800


@dataclass(frozen=True)
class Search:
    """An index of one result, and its songs' `id` and `set` as they stood at one moment. Threads may share it."""

    token: str | None
    index: RecordingSearch | VectorSearch
    songs: pl.DataFrame

    @classmethod
    def of_latest(cls, store: Store, earlier: Search | None) -> Search:
        """A search of the library as it is now. The earlier one's index serves if no run has finished since."""
        with store.reading():
            settings = store.settings
            if (run := settings.run) is None:
                if settings.reading is None:
                    raise InputError(f"{store.path}: has no songs yet")
                songs = pl.DataFrame(files_so_far(store), {"id": pl.String, "digest": pl.Binary}, orient="row")
                songs, reading, sameness = songs.with_columns(set=pl.lit(None, pl.Int64)), settings.reading, 1.0
                amendments = None
            else:
                saved = SavedRun(store)
                amendments = saved.amendments()
                if earlier is not None and earlier.token == run.token:
                    return replace(earlier, songs=amended(earlier.index.songs, None, *amendments))
                if run.kind == "embeddings":
                    vectors = VectorSearch(saved)
                    return cls(run.token, vectors, amended(vectors.songs, None, *amendments))
                if run.reading is None:
                    raise InputError(
                        f"{store.path}: holds scores, and only audio, chroma and embeddings can be searched"
                    )
                songs = saved.read("songs").select("id", "set").hstack(saved.read("sources"))
                reading, sameness = run.reading, run.sameness
        index = RecordingSearch(store, reading, sameness, songs)  # It can take long, and features are never dropped.
        return cls(run.token if run else None, index, amended(songs, None, *amendments) if amendments else songs)

    def table(self, queries: Any, ids: Any, top: int, words_model: str | None) -> pl.DataFrame:
        if isinstance(self.index, RecordingSearch):
            names, table = self.index.matches(queries, ids, top, words_model)
        elif words_model is not None:
            raise OptionError("words can be heard in audio only, and this library holds embeddings")
        else:
            names, table = self.index.matches(queries, ids, top)
        table = table.with_columns(rank=pl.int_range(1, pl.len() + 1).over("query"))
        matched = self.songs[table["match"]]
        return pl.DataFrame([
            names.gather(table["query"]).alias("query"),
            table["rank"],
            matched["id"].alias("match"),
            table["probability"].cast(pl.Float64).round(6),
            (table["probability"] >= 0.5).alias("same_song"),
            matched["set"],
            *table["distance", "relation", "passages"],
        ])  # fmt: skip

    def setlist(self, path: Path) -> pl.DataFrame:
        """`start, end, match, set, relation, probability`."""
        index = self.index
        if not isinstance(index, RecordingSearch) or (index.reading.kind, index.reading.scorer) != ("audio", "auto"):
            raise InputError("a set list needs a library that was made from audio, with the default scorer")
        rescue = "the decoder {}".format if tasks.is_guarding() else None
        (programme,) = tasks.in_processes(programme_or_problem, [path], rescue=rescue, patience=_PATIENCE_SECONDS)
        if isinstance(programme, str):
            raise InputError(f"{path}: {programme}")
        table = setlist_of(programme, index.index)
        matched = self.songs.select(pl.col("id", "set").gather(pl.Series(index.rows).gather(table["row"])))
        return table.select("start", "end", matched["id"].alias("match"), matched["set"], "relation", "probability")
