"""A run's result as the library holds it, of which one song can be read without the rest.

This imports little, so that a look-up from the command line is quick.
"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.core.errors import InputError, NotFoundError
from coversets.core.paths import absolute, id_of
from coversets.library import decisions
from coversets.library.decisions import Decision
from coversets.library.settings import Run
from coversets.library.store import Store


class SavedRun:
    """By default the last one. Its tables have a row per song, but for these:

    - `lists`, `links`, `order` and `vectors` have several, which a table of `starts` shares out.
    - `ids`, `members` and `groups` are sorted indexes of the rows, and `rows` has one for each key. A group is a set as
      the method inferred it, and `links` are likewise as they were before known pairs had a say.
    - `inferred` has the pairs that the run took as settled, apart from the user's decisions.
    - `notes` has what pairs share by their tags or words, in order of `a`.
    - `held` has the songs that medleys and concerts hold.
    - `amendments` replaces rows of `songs`, after decisions that came later.
    """

    def __init__(self, store: Store, run: Run | None = None) -> None:
        if (run := run or store.settings.run) is None:
            raise InputError(f"{store.path}: has no result yet: let `coversets find` finish")
        self.store, self.run = store, run

    def __contains__(self, table: str) -> bool:
        return self._named(table) in self.store.tables

    def _named(self, table: str) -> str:
        return f"{table}@{self.run.token}"

    def read(self, table: str) -> pl.DataFrame:
        return self.store.tables.read(self._named(table))

    def take(self, table: str, rows: np.ndarray) -> pl.DataFrame:
        return self.store.tables.take(self._named(table), rows)

    def matching(self, table: str, value: str | int) -> pl.DataFrame:
        return self.store.tables.matching(self._named(table), value)

    def write(self, table: str, frame: pl.DataFrame) -> None:
        self.store.tables.write(self._named(table), frame)

    def read_groups(self, table: str) -> tuple[np.ndarray, pl.DataFrame]:
        """The starts and the rows of a table that has several rows per song."""
        return self.read(f"{table} starts")["start"].to_numpy(writable=True), self.read(table)

    def take_groups(self, table: str, songs: np.ndarray) -> tuple[np.ndarray, pl.DataFrame]:
        """The same for some songs only."""
        firsts, stops = (self.take(f"{table} starts", rows)["start"].to_numpy() for rows in (songs, songs + 1))
        starts = np.r_[0, np.cumsum(stops - firsts)]
        return starts, self.take(table, np.repeat(firsts - starts[:-1], stops - firsts) + np.arange(starts[-1]))

    def write_groups(self, table: str, starts: np.ndarray, **columns: Any) -> None:
        self.write(f"{table} starts", pl.DataFrame({"start": starts}))
        self.write(table, pl.DataFrame([pl.Series(name, values) for name, values in columns.items()]))

    def has_segments(self) -> bool:
        """Whether any song of an embeddings' run has several vectors."""
        vectors, songs = (self.store.tables.length(self._named(table)) for table in ("vectors", "songs"))
        return vectors > songs

    def find_row(self, name: str | int | Path) -> int | None:
        """The row of the song with this id, or of this file."""
        spellings = [str(name)]
        if self.run.root is not None and (path := absolute(Path(str(name)))).is_relative_to(self.run.root):
            spellings.append(id_of(path, Path(self.run.root)))
        is_text = self.store.tables.first_row(self._named("ids"))["id"].dtype == pl.String
        for value in spellings if is_text else _as_numbers(spellings[0]):
            if len(found := self.matching("ids", value)):
                return found["row"].item()
        return None

    def row_of(self, name: str | int | Path) -> int:
        if (row := self.find_row(name)) is None:
            raise NotFoundError(f"{str(name)!r} is not a song of the result: give an id as in sets.csv")
        return row

    def amendments(self) -> tuple[np.ndarray, pl.DataFrame]:
        """The rows that decisions have changed, in order, and what they now hold."""
        if "amendments" not in self:
            return np.zeros(0, np.int64), pl.DataFrame(schema={"set": pl.Int64})
        table = self.read("amendments")
        return table["row"].to_numpy(), table.drop("row")

    def songs(self, rows: np.ndarray | None = None) -> pl.DataFrame:
        """All or some rows of the table that `sets.csv` holds, as they now stand."""
        return amended(self.read("songs") if rows is None else self.take("songs", rows), rows, *self.amendments())

    def members(self, set_id: int) -> np.ndarray:
        """The rows of a set, in order."""
        rows, amendments = self.amendments()
        found = self.matching("members", set_id)["row"].to_numpy()
        return np.union1d(np.setdiff1d(found, rows), rows[amendments["set"].eq_missing(set_id).to_numpy()])

    def groups_of(self, rows: np.ndarray) -> np.ndarray:
        """These songs, and all that the method itself put in a set with one of them."""
        groups = self.take("state", rows)["group"].unique()
        found = (self.matching("groups", group)["row"].to_numpy() for group in groups)
        return np.unique(np.concatenate([rows, *found]))

    def rows_of_keys(self, keys: np.ndarray) -> np.ndarray:
        """-1 for a song that is not in this result."""
        rows, is_known = np.full(keys.shape, -1, np.int64), keys < self.store.tables.length(self._named("rows"))
        rows[is_known] = self.take("rows", keys[is_known])["row"].to_numpy()
        return rows

    def decisions_in_force(self) -> list[Decision]:
        """The user's decisions on this result's songs, by row."""
        decided = decisions.decisions(self.store)
        return decisions.in_force(decided, self.rows_of_keys(decisions.ends_of(decided)))


def amended(
    songs: pl.DataFrame, rows: np.ndarray | None, changed: np.ndarray, amendments: pl.DataFrame
) -> pl.DataFrame:
    """`songs`, which are these rows or else all, with the amendments to the `changed` rows in place."""
    places = changed if rows is None else np.flatnonzero(np.isin(rows, changed))
    if not len(places):
        return songs
    values = amendments if rows is None else amendments[changed.searchsorted(rows[places])]
    return songs.with_columns(songs[column.name].scatter(places, column) for column in values if column.name in songs)


def _as_numbers(text: str) -> list[int]:
    is_number = text.removeprefix("-").isdecimal() and len(text) < 19 and str(int(text)) == text
    return [int(text)] if is_number else []
