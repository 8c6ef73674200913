"""`Library`: a result folder, opened to look things up, decide pairs and search.

Look-ups need little of the package, so the other calls import their work when they run.
"""

from __future__ import annotations  # So that `inspect` needs none of the types that load late.

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from coversets.core.defaults import SEARCH_TOP, checked_top, model_for_words
from coversets.core.errors import InputError, NotFoundError, OptionError
from coversets.library import decisions
from coversets.library.explanation import Explanation, explanation
from coversets.library.saved import SavedRun
from coversets.library.store import Store
from coversets.runtime import blas

if TYPE_CHECKING:
    from coversets.api.result import Result
    from coversets.library.corrections import Corrections
    from coversets.library.search import Search

Id = str | int | Path


class Library:
    """The library of a result folder, of any kind of input. Songs are named by their ids in `sets.csv`.

    Every call answers for the latest result, also while a run is writing, and threads may share one `Library`. Only
    `decide`, `join`, `take_out` and `mark_original` change anything.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self._store = Store.open(Path(folder))
        self._search: Search | None = None
        self._opening = threading.Lock()

    @contextmanager
    def _saved(self) -> Iterator[SavedRun]:
        with blas.left_alone(), self._store.reading():
            yield SavedRun(self._store)

    def result(self) -> Result:
        """The whole result, as `find` returned it, with the decisions that have been made since."""
        from coversets.api.result import Result
        from coversets.library.saving import saved_outcome

        own = Store.open(self._store.folder)  # So that the result outlives this connection.
        with self._saved() as saved:
            return Result(saved_outcome(saved), own, saved.read("changes") if "changes" in saved else None)

    def amended_run(self) -> str | None:
        """The token of the last run, if decisions have changed its sets since."""
        with self._saved() as saved:
            return saved.run.token if "amendments" in saved else None

    def song(self, id: Id) -> dict[str, Any]:
        """A song's row of `sets.csv`, by column. Its `set` is None if it is lone."""
        with self._saved() as saved:
            return saved.songs(np.array([saved.row_of(id)])).row(0, named=True)

    def members(self, set: int) -> list[str | int]:
        """The ids of a set's songs."""
        with self._saved() as saved:
            if not str(set).isdecimal() or int(set) >= 2**31 or not len(rows := saved.members(int(set))):
                raise NotFoundError(f"the result has no set {set!r}")
            return saved.take("songs", rows)["id"].to_list()

    def explain(self, a: Id, b: Id) -> Explanation:
        """Why two songs are in one set, or are not."""
        with self._saved() as saved:
            if (first := saved.row_of(a)) == (second := saved.row_of(b)):
                raise InputError(f"{str(a)!r} is given twice, and a pair needs two songs")
            return explanation(saved, first, second)

    def decide(self, a: Id, b: Id, same: bool | None) -> None:
        """Decide that two songs are one, or are not. None takes a decision back.

        It is stored at once, and the two songs' sets follow. The folder's other files follow at the next `find`.
        """
        if same not in (True, False, None):
            raise OptionError(f"same must be True, False or None, not {same!r}")
        with self._correcting() as corrections:
            corrections.decide(a, b, None if same is None else bool(same))

    def join(self, a: Id, b: Id) -> None:
        """Decide that two songs are one, and take back the decisions that keep their sets apart."""
        with self._correcting() as corrections:
            corrections.join(a, b)

    def take_out(self, id: Id) -> None:
        """Decide that a song, with its copies, differs from each of the others in its set."""
        with self._correcting() as corrections:
            corrections.take_out(id)

    def mark_original(self, id: Id, is_original: bool = True) -> None:
        """Say that a song is its set's original, or take that back."""
        with self._correcting() as corrections:
            corrections.mark_original(id, is_original)

    @contextmanager
    def _correcting(self) -> Iterator[Corrections]:
        from coversets.library.corrections import Corrections

        with blas.left_alone(), self._store.transaction():
            self._store.upgrade()
            yield Corrections(SavedRun(self._store))
            self._store.update(is_copy=False)

    def decisions(self) -> pl.DataFrame:
        """All decisions as `a, b, same`, oldest first, those that wait for an absent song included."""
        store = self._store
        with store.reading():
            decided = decisions.decisions(store)
            rows, ids = np.full((len(decided), 2), -1), pl.Series(dtype=pl.String)
            if store.settings.run is not None:
                saved = SavedRun(store)
                rows, ids = saved.rows_of_keys(decisions.ends_of(decided)), saved.read("songs")["id"]
            return decisions.named(store, decided, rows, ids)

    def search(
        self, queries: Any, *, top: int = SEARCH_TOP, ids: Any = None, words: bool = False,
        words_model: str | PathLike[str] | None = None, jobs: int | None = None,
    ) -> pl.DataFrame:  # fmt: skip
        """The best matches of each query, covers or not.

        The columns are `query, rank, match, probability, same_song, set, distance, relation, passages`.

        `queries` are files or folders of audio or chroma, or embeddings in any form that `find` takes. The first search
        reads the library's index, so keep one `Library` open for many. `words` needs a library that has them, and by
        default uses its model.
        """
        with self._store.reading():
            run = self._store.settings.run
        model = model_for_words(words, words_model or (run.words if words and run else None))
        with self._searching(jobs) as search:
            return search.table(queries, ids, checked_top(top), model)

    def setlist(
        self, file: str | PathLike[str], *, cue: str | PathLike[str] | None = None, jobs: int | None = None
    ) -> pl.DataFrame:
        """The songs of a long recording, in order: `start, end, match, set, relation, probability`.

        Times are in seconds, and `match` is null for unknown music. `cue` is where to write them as a cue sheet.
        """
        from coversets.outputs.cue_sheet import cue_sheet
        from coversets.outputs.files import staged

        if cue is not None and (Path(cue).suffix.lower() != ".cue" or Path(cue).exists()):
            raise OptionError(f"{cue}: a cue sheet needs a new name that ends in .cue")
        with self._searching(jobs) as search:
            table = search.setlist(Path(file))
        if cue is not None:
            tracks = [(start, self._title_of(match)) for start, match in table.select("start", "match").iter_rows()]
            with staged(Path(cue).parent) as stage:
                (stage / Path(cue).name).write_bytes(cue_sheet(Path(file), Path(cue), tracks or [(0, "")]))
        return table

    def _title_of(self, id: str | None) -> str:
        return "Unknown" if id is None else str(self.song(id).get("title") or PurePosixPath(id).stem)

    @contextmanager
    def _searching(self, jobs: int | None) -> Iterator[Search]:
        from coversets.library.search import Search
        from coversets.runtime import tasks

        with blas.left_alone(), tasks.using(jobs):
            with self._opening:
                search = self._search = Search.of_latest(self._store, self._search)
            yield search

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def search(
    queries: Any, library: str | PathLike[str], *, top: int = SEARCH_TOP, ids: Any = None, words: bool = False,
    words_model: str | PathLike[str] | None = None, jobs: int | None = None,
) -> pl.DataFrame:  # fmt: skip
    """Open the library in a result folder, and search it once. See `Library.search`."""
    with Library(library) as opened, blas.limited(1):
        return opened.search(queries, top=top, ids=ids, words=words, words_model=words_model, jobs=jobs)


def setlist(
    file: str | PathLike[str], library: str | PathLike[str], *, cue: str | PathLike[str] | None = None,
    jobs: int | None = None,
) -> pl.DataFrame:  # fmt: skip
    """Open the library in a result folder, and list one recording's songs. See `Library.setlist`."""
    with Library(library) as opened, blas.limited(1):
        return opened.setlist(file, cue=cue, jobs=jobs)


def explain(a: Id, b: Id, library: str | PathLike[str]) -> Explanation:
    """Open the library in a result folder, and explain one pair. See `Library.explain`."""
    with Library(library) as opened:
        return opened.explain(a, b)
