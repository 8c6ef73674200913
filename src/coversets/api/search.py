"""`search`: which songs of a library is this a version of?"""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import polars as pl

from coversets.core import layout
from coversets.core.defaults import SEARCH_TOP, checked_top
from coversets.core.errors import InputError
from coversets.library.database import Database
from coversets.library.search_recordings import RecordingSearch
from coversets.library.search_vectors import VectorSearch
from coversets.runtime import tasks


class Library:
    """A result folder, opened for searching. It changes nothing there, and works while a run is writing.

    Opening reads the library's index, so keep one open for many searches.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        path = Path(folder) / layout.LIBRARY
        if not path.is_file():
            raise InputError(f"{folder}: has no {layout.LIBRARY}, which `find` writes for audio, chroma and embeddings")
        self._database = database = Database(path, writing=False)
        try:
            if (reading := database.setting("reading")) is None:
                raise InputError(f"{path}: has no songs yet")
            is_vectors = reading["kind"] == "embeddings"
            self._search = VectorSearch(database) if is_vectors else RecordingSearch(database, reading)
        except InputError:
            database.close()
            raise

    def search(self, queries: Any, *, top: int = SEARCH_TOP, ids: Any = None, jobs: int | None = None) -> pl.DataFrame:
        """The best matches of each query, covers or not: `query, rank, match, probability, same_song, set, distance`.

        `queries` are files or folders of audio or chroma, or embeddings in any form that `find` takes.
        """
        with tasks.using(jobs):
            names, table = self._search.matches(queries, ids, checked_top(top))
        table = table.sort("query", "probability", "distance", "match", descending=[False, True, False, False])
        table = table.with_columns(rank=pl.int_range(1, pl.len() + 1).over("query")).filter(pl.col("rank") <= top)
        matched = self._search.songs[table["match"]]
        return pl.DataFrame([
            names.gather(table["query"]).alias("query"),
            table["rank"],
            matched["id"].alias("match"),
            table["probability"].cast(pl.Float64).round(6),
            (table["probability"] >= 0.5).alias("same_song"),
            matched["set"].cast(pl.Int64),
            table["distance"],
        ])  # fmt: skip

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def search(
    queries: Any, library: str | PathLike[str], *, top: int = SEARCH_TOP, ids: Any = None, jobs: int | None = None
) -> pl.DataFrame:
    """Open the library in a result folder, and search it once. See `Library.search`."""
    with Library(library) as opened:
        return opened.search(queries, top=top, ids=ids, jobs=jobs)
