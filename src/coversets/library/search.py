"""Which songs of a library is this a version of?"""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from coversets.core.errors import InputError
from coversets.library.files import files_so_far
from coversets.library.saved import SavedRun, amended
from coversets.library.search_recordings import RecordingSearch
from coversets.library.search_vectors import VectorSearch
from coversets.library.store import Store


@dataclass(frozen=True)
class Search:
    """An index of one result, and its songs' `id` and `set` as they stood at one moment. Threads may share it."""

    token: str | None
    index: RecordingSearch | VectorSearch
    songs: pl.DataFrame

    @classmethod
    def of_latest(cls, store: Store, earlier: "Search | None") -> "Search":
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
                songs = saved.read("songs").select("id", "set", saved.read("sources")["digest"])
                reading, sameness = run.reading, run.sameness
        index = RecordingSearch(store, reading, sameness, songs)  # It can take long, and features are never dropped.
        return cls(run.token if run else None, index, amended(songs, None, *amendments) if amendments else songs)

    def table(self, queries: Any, ids: Any, top: int) -> pl.DataFrame:
        names, table = self.index.matches(queries, ids, top)
        table = table.sort("query", "probability", "distance", "match", descending=[False, True, False, False])
        table = table.with_columns(rank=pl.int_range(1, pl.len() + 1).over("query")).filter(pl.col("rank") <= top)
        matched = self.songs[table["match"]]
        return pl.DataFrame([
            names.gather(table["query"]).alias("query"),
            table["rank"],
            matched["id"].alias("match"),
            table["probability"].cast(pl.Float64).round(6),
            (table["probability"] >= 0.5).alias("same_song"),
            matched["set"],
            table["distance"],
        ])  # fmt: skip
