"""Who each song is. A song's *key* is its row in a table of all that the library has ever met.

A song is known by its digest: that of its sound, its vector, or some of its scores. It is also known by an id that the
user gave it. A file's name or a row's number only tells apart songs that have one digest.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from coversets.library.store import Store

if TYPE_CHECKING:
    from coversets.inputs.loaded import Loaded

_SCHEMA: dict[str, Any] = {"id": pl.Int64, "given": pl.Int64, "digest": pl.Binary, "turn": pl.Int32}
_FORMER: dict[Any, Any] = {"name": pl.String, "key": pl.Int32}


class Registry:
    """`songs` has each song's latest `id`, the id that it was last `given`, if any, its `digest`, and the `turn`
    in which it was last there.
    """

    def __init__(self, store: Store) -> None:
        self._store, self.songs = store, store.tables.read("registry", _SCHEMA)
        self._turn = 1 + int(self.songs["turn"].fill_null(0).to_numpy().max(initial=0))
        self._renamed: list[pl.DataFrame] = []

    def enrol_all(self, ids: pl.Series, digests: pl.Series | None, *, is_given: bool) -> np.ndarray:
        """New keys for all of these songs."""
        return self._append(self._entries(ids, digests, is_given))

    def enrol(
        self, ids: pl.Series, digests: pl.Series | None, loaded: Loaded, *, ids_first: bool = False
    ) -> np.ndarray:
        """The key of each of some songs of the input, new ones included. `ids_first` trusts given ids above digests."""
        songs = self._entries(ids, digests, loaded.has_given_ids)
        keys = self._recognised(songs, ids_first)
        if (is_known := keys >= 0).any():
            self._replace(keys[is_known], songs.filter(is_known), is_named=loaded.naming != "rows")
        keys[~is_known] = self._append(songs.filter(~is_known))
        return keys

    def recognise(self, ids: pl.Series, digests: pl.Series) -> np.ndarray:
        """The key of each song that has one of these digests, or -1."""
        return self._recognised(self._entries(ids, digests, False), False)

    def _entries(self, ids: pl.Series, digests: pl.Series | None, is_given: bool) -> pl.DataFrame:
        songs = pl.DataFrame({"id": self._comparable(ids)})
        return songs.with_columns(
            given=pl.when(is_given).then("id"),
            digest=pl.lit(None, pl.Binary) if digests is None else digests,
            turn=pl.lit(self._turn, pl.Int32),
        )

    def _recognised(self, songs: pl.DataFrame, ids_first: bool) -> np.ndarray:
        keys, by_one = np.full(len(songs), -1, np.int32), [["digest"], ["given"]]
        for columns in (["digest", "id"], *(reversed(by_one) if ids_first else by_one)):
            if songs[columns[0]].count() and self.songs[columns[0]].count() and (keys < 0).any():
                is_free = np.ones(len(self.songs), bool)
                is_free[keys[keys >= 0]] = False
                order = np.flatnonzero(is_free)
                if columns == ["digest"]:  # Of several copies, the one that was there last.
                    order = order[np.argsort(-self.songs["turn"].fill_null(0).to_numpy()[order], kind="stable")]
                asking = np.flatnonzero(keys < 0)
                rows, found = paired(songs.select(columns)[asking], self.songs.select(columns)[order])
                keys[asking[rows]] = order[found]
        return keys

    def reserve(self, names: pl.Series) -> np.ndarray:
        """Keys for songs that so far are only a name."""
        return self._append(pl.DataFrame({"id": self._comparable(names)}))

    def _append(self, songs: pl.DataFrame) -> np.ndarray:
        self.songs = pl.concat([self.songs, songs], how="diagonal")
        return np.arange(len(self.songs) - len(songs), len(self.songs), dtype=np.int32)

    def _comparable(self, ids: pl.Series) -> pl.Series:
        """Ids stay numbers for as long as all of them are, since those are quicker."""
        if ids.dtype == pl.String:
            self.songs = self.songs.cast({"id": pl.String, "given": pl.String})
        return ids.cast(self.songs["id"].dtype)

    def _replace(self, keys: np.ndarray, songs: pl.DataFrame, *, is_named: bool) -> None:
        before = self.songs[keys]
        songs = songs.with_columns(songs[name].fill_null(before[name]) for name in ("given", "digest"))
        if is_named and (is_renamed := before["id"] != songs["id"]).any():
            self._renamed.append(pl.DataFrame({"name": before["id"].cast(pl.String), "key": keys}).filter(is_renamed))
        passed_on = songs["given"].filter(songs["given"].ne_missing(before["given"]))
        others = self.songs.with_columns(given=pl.when(~pl.col("given").is_in(passed_on.implode())).then("given"))
        order = np.arange(len(others))
        order[keys] = len(others) + np.arange(len(keys))
        self.songs = pl.concat([others, songs])[order]

    def set_digests(self, keys: np.ndarray, digests: pl.Series) -> None:
        self.songs = self.songs.with_columns(self.songs["digest"].scatter(keys, digests))

    def retire(self, keys: np.ndarray) -> None:
        """Forget the names of reserved keys whose songs have come, and have keys of their own."""
        self.songs = self.songs.with_columns(self.songs["id"].scatter(keys, None))

    def keys_named(self, names: pl.Series) -> np.ndarray:
        """The key of the song that last had each name, or -1."""
        numbered = self.songs.with_row_index("key")
        current = (numbered.select(name=pl.col(name), key="key").cast(_FORMER) for name in ("given", "id"))
        known = pl.concat([self._former_names(), *current]).filter(pl.col("name").is_in(names.implode()))
        latest = known.unique("name", keep="last")
        return names.replace_strict(latest["name"], latest["key"], default=-1, return_dtype=pl.Int32).to_numpy()

    def _former_names(self) -> pl.DataFrame:
        return pl.concat([self._store.tables.read("former names", _FORMER), *self._renamed])

    def rows_by_key(self, keys: np.ndarray, *, is_given: bool) -> np.ndarray:
        """Each key's place among these, or -1. Unless ids are given, a copy stands in for a song that is not there."""
        rows = np.full(len(self.songs), -1, np.int32)
        rows[keys[keys >= 0]] = np.flatnonzero(keys >= 0)
        if not is_given and (rows < 0).any():
            songs = self.songs.select("digest", row=rows).with_row_index("key")
            copies = songs.filter(pl.col("row") >= 0).unique("digest", keep="first")
            absent = songs.filter(pl.col("row") < 0).select("key", "digest").join(copies, "digest")
            rows[absent["key"].to_numpy()] = absent["row"].to_numpy()
        return rows

    def save(self) -> None:
        with self._store.transaction():
            self._store.tables.write("registry", self.songs)
            if self._renamed:
                self._store.tables.write("former names", self._former_names().unique("name", keep="last"))
        self._renamed = []


def paired(left: pl.DataFrame, right: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The rows of two tables that are equal, with each row used once. Rows that are all alike go in order."""
    columns = left.columns

    def candidates(table: pl.DataFrame) -> pl.DataFrame:
        table = table.with_row_index("row").drop_nulls()
        is_distinct = columns == ["given"] or table[columns[0]].n_unique() == len(table)
        return table.with_columns(copy=pl.lit(0, pl.Int64) if is_distinct else pl.int_range(pl.len()).over(columns))

    joined = candidates(left).join(candidates(right), [*columns, "copy"])
    return joined["row"].to_numpy(), joined["row_right"].to_numpy()
