"""A user's corrections of a saved result, each of which takes effect at once. They belong in a transaction."""

from pathlib import Path

import numpy as np
import polars as pl

from coversets.core.errors import InputError, NotFoundError
from coversets.library import decisions
from coversets.library.amendments import amend
from coversets.library.registry import Registry
from coversets.library.saved import SavedRun
from coversets.runtime.progress import log

Id = str | int | Path


class Corrections:
    def __init__(self, saved: SavedRun) -> None:
        self._saved, self._store = saved, saved.store

    def decide(self, a: Id, b: Id, same: bool | None) -> None:
        pair = self._pair(a, b) if same is not None else self._decided_pair(a, b) or self._pair(a, b)
        self._record([(*pair, same)])
        if same is not None and (self._saved.rows_of_keys(np.array(pair)) < 0).any():
            log.warning(f"The decision on {str(a)!r} and {str(b)!r} waits for a song that the last run lacks.")

    def join(self, a: Id, b: Id) -> None:
        ours, theirs = (self._set_of(self._saved.row_of(name)) for name in (a, b))
        apart = [decision for decision in decisions.decisions(self._store) if not decision.same]
        rows = self._saved.rows_of_keys(decisions.ends_of(apart))
        is_between = np.isin(rows, ours).any(axis=1) & np.isin(rows, theirs).any(axis=1) & (ours[0] != theirs[0])
        taken_back = [(first, second, None) for first, second in decisions.ends_of(apart)[is_between].tolist()]
        self._record([*taken_back, (*self._pair(a, b), True)])

    def take_out(self, name: Id) -> None:
        rows = self._set_of(row := self._saved.row_of(name))
        recordings = self._saved.songs(rows).select(pl.coalesce("duplicate_of", "id")).to_series()
        is_leaving = (recordings == recordings[int(rows.searchsorted(row))]).to_numpy()
        is_leaving = rows == row if is_leaving.all() else is_leaving
        keys = self._saved.take("state", rows)["key"].to_numpy()
        self._record([(a, b, False) for a in keys[is_leaving].tolist() for b in keys[~is_leaving].tolist()])

    def mark_original(self, name: Id, is_original: bool) -> None:
        keys = np.array([self._key(name)])
        decisions.mark_originals(self._store, keys, np.array([is_original]))
        amend(self._saved, keys)

    def _record(self, verdicts: list[decisions.Verdict]) -> None:
        decisions.record(self._store, verdicts, self._saved.rows_of_keys)
        amend(self._saved, np.unique(np.array([verdict[:2] for verdict in verdicts], np.int64)))

    def _set_of(self, row: int) -> np.ndarray:
        number = self._saved.songs(np.array([row]))["set"].item()
        return np.array([row]) if number is None else self._saved.members(number)

    def _decided_pair(self, a: Id, b: Id) -> tuple[int, int] | None:
        """The keys of a decision whose absent song has lost its name to another."""
        if not any(str(name).endswith(decisions.ABSENT) for name in (a, b)):
            return None
        decided = decisions.decisions(self._store)
        rows = self._saved.rows_of_keys(decisions.ends_of(decided))
        names = decisions.named(self._store, decided, rows, self._saved.read("songs")["id"])["a", "b"].rows()
        return next(((each.a, each.b) for each, pair in zip(decided, names, strict=True) if {*pair} == {a, b}), None)

    def _pair(self, a: Id, b: Id) -> tuple[int, int]:
        if (first := self._key(a)) == (second := self._key(b)):
            raise InputError(f"{str(a)!r} is given twice, and a pair needs two songs")
        return first, second

    def _key(self, name: Id) -> int:
        if (row := self._saved.find_row(name)) is not None:
            return self._saved.take("state", np.array([row]))["key"].item()
        if (key := int(Registry(self._store).keys_named(pl.Series([str(name)]))[0])) < 0:
            raise NotFoundError(f"{str(name)!r} is not a song of the library: give an id as in sets.csv")
        return key
