"""Taking in what the user says about songs by name: decisions, originals and columns.

All of it is stored by key before any slow work. A song that has no key yet gets a reserved one, with an *anchor* by
which it is recognised later: the file itself if that has not been read, or else the place where it is expected.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.core.tracks import as_track
from coversets.inputs.labels.ids import as_spelled, locate, locate_on_path, rows_of
from coversets.inputs.loaded import Item, Loaded, Recordings
from coversets.library import decisions
from coversets.library.columns import note_columns, transfer_columns
from coversets.library.registry import Registry
from coversets.library.store import Store
from coversets.runtime.progress import counted, log

_AWAITED: dict[str, Any] = {"key": pl.Int32, "file": pl.String, "place": pl.Binary}


@dataclass(frozen=True)
class Statements:
    """`known` is `a,b,same,again`, `originals` is `id,original`, and `columns` has `id` and whatever else was given.

    `files` has, by option, the path of its file and a stamp that tells whether that has changed.
    """

    known: pl.DataFrame | None = None
    originals: pl.DataFrame | None = None
    columns: pl.DataFrame | None = None
    files: dict[str, list[str]] = field(default_factory=dict)


class Intake:
    """One run's statements. `keys` has one for each song of the input, or -1 for a file that is still to be read."""

    def __init__(self, store: Store, registry: Registry, loaded: Loaded, keys: np.ndarray, told: Statements) -> None:
        self._store, self._registry, self._keys, self._told = store, registry, keys.copy(), told
        self._ids, self._root, self._is_given = loaded.songs["id"], loaded.root, loaded.has_given_ids
        self._items: Sequence[Item] = loaded.items if isinstance(loaded, Recordings) else []
        self._awaited = store.tables.read("awaited", _AWAITED)
        self._unread = np.flatnonzero(keys < 0)

    def take(self) -> None:
        """Store the statements, all of them or none."""
        told, store = self._told, self._store
        with store.transaction():
            self._hand_over()
            self._take_columns()
            if told.originals is not None:
                keys, is_new = self._resolved("originals", told.originals, ["id"])
                decisions.mark_originals(store, keys[is_new, 0], told.originals["original"].to_numpy()[is_new])
            verdicts = [] if told.known is None else self._verdicts(told.known)
            self._save()
            if verdicts:
                decisions.record(store, verdicts, self._rows_by_key().take)

    def finish(self, keys: np.ndarray) -> None:
        """Pass what was said about unread files on to their songs. `keys` now has -1 for the unusable ones alone."""
        with self._store.transaction():
            if len(self._unread):
                self._keys = keys.copy()
                self._hand_over(are_files_read=True)
                self._take_columns()
                self._save()
            self._store.update(taken=self._store.settings.taken | self._told.files, is_copy=False)

    def _rows_by_key(self) -> np.ndarray:
        return self._registry.rows_by_key(self._keys, is_given=self._is_given)

    def _save(self) -> None:
        self._registry.save()
        self._store.tables.write("awaited", self._awaited)

    def _take_columns(self) -> None:
        if (table := self._told.columns) is None:
            return
        if self._root is not None and table.width > 1:  # Only files can take over each other's names.
            keys = self._resolved("ids", table, ["id"])[0][:, 0]
        else:
            keys = self._keys_of(table["id"], {}, is_awaited=False)
        if (keys < 0).all():
            raise InputError(f"none of the ids, such as {table['id'].first()!r}, is a song of the input")
        if table.width > 1:
            note_columns(self._store, keys[keys >= 0], table.drop("id").filter(keys >= 0))

    def _verdicts(self, known: pl.DataFrame) -> list[decisions.Verdict]:
        is_marked = known["a"].str.ends_with(decisions.ABSENT) | known["b"].str.ends_with(decisions.ABSENT)
        stored = self._decided_by_name() if is_marked.any() or known["same"].has_nulls() else {}
        namesakes = [stored.get(frozenset((a.strip(), b.strip())), []) for a, b in known["a", "b"].iter_rows()]
        is_stored = is_marked.to_numpy() & np.array(list(map(bool, namesakes)), bool)
        keys, is_new = np.zeros((len(known), 2), np.int32), np.full(len(known), True)
        keys[~is_stored], is_new[~is_stored] = self._resolved("known", known.filter(~is_stored)[:, :3], ["a", "b"])
        verdicts: list[decisions.Verdict] = []
        for row in np.flatnonzero(is_new).tolist():
            same = known["same"][row]
            pairs = ([] if is_stored[row] else [keys[row].tolist()]) + (
                namesakes[row] if is_stored[row] or same is None else []
            )
            verdicts += [
                (a, b, same)
                for a, b in pairs
                if not (known["again"][row] and decisions.was_said(self._store, a, b, same))
            ]
        return verdicts

    def _decided_by_name(self) -> dict[frozenset[str], list[list[int]]]:
        """The stored pairs as an export names them, so that one which waits can be taken back too."""
        decided, found = decisions.decisions(self._store), dict[frozenset[str], list[list[int]]]()
        rows = self._rows_by_key()[decisions.ends_of(decided)]
        for decision, (a, b, _) in zip(
            decided, decisions.named(self._store, decided, rows, self._ids).rows(), strict=True
        ):
            found.setdefault(frozenset((a.strip(), b.strip())), []).append([decision.a, decision.b])
        return found

    def _resolved(self, option: str, table: pl.DataFrame, columns: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the names in these columns, and which rows are new.

        A row that the same file had last time still means the songs that it meant then, if those are here. So a command
        that is run again neither passes it to a newcomer that has taken over a name, nor undoes a later correction.
        """
        store, file, last = self._store, self._told.files.get(option), self._store.settings.taken.get(option, ["", ""])
        earlier = store.rows("SELECT statement, name, key FROM meanings WHERE option = ?", option)
        meant = {(statement, name): key for statement, name, key in earlier if file and file[0] == last[0]}
        statements, names = list(map(repr, table.iter_rows())), table.select(columns).to_numpy()
        keys = np.array(
            [[meant.get((each, name), -1) for name in row] for each, row in zip(statements, names, strict=True)],
            np.int32,
        )
        keys = keys.reshape(names.shape)
        is_here = np.r_[self._rows_by_key() >= 0, False][keys]
        is_new = ~(is_here.any(axis=1) if file == last else is_here.all(axis=1))
        new = pl.Series(names[is_new].ravel().tolist(), dtype=pl.String)
        distinct, by_name = new.unique(maintain_order=True), {name: key for _, name, key in earlier}
        found = self._keys_of(distinct, {} if option == "ids" else by_name, is_awaited=option != "ids")
        keys[is_new] = found[rows_of(new, distinct)].reshape(-1, len(columns))
        store.update(taken=store.settings.taken | {option: [file[0] if file else "", ""]})
        store.write("DELETE FROM meanings WHERE option = ?", option)
        rows = zip(statements, names.tolist(), keys.tolist(), strict=True) if file else ()
        meanings = (
            (option, each, name, key) for each, *ends in rows for name, key in zip(*ends, strict=True) if key >= 0
        )
        store.write_each("INSERT INTO meanings VALUES (?, ?, ?, ?)", meanings)
        return keys, is_new

    def _keys_of(self, names: pl.Series, meant: dict[str, int], *, is_awaited: bool) -> np.ndarray:
        """A name is a song of the input, or else one that the library knew by it, or else a song spelled otherwise.

        Any other gets -1, or if it `is_awaited` a reserved key.
        """
        names = as_spelled(names, self._ids)
        names = names if self._root is None else names.str.strip_prefix(f"{self._root.as_posix()}/")
        rows, keys = rows_of(names, self._ids.cast(pl.String)), np.full(len(names), -1, np.int32)
        if len(strays := np.flatnonzero(rows < 0)):
            earlier = names[strays].replace_strict(meant, default=-1, return_dtype=pl.Int32).to_numpy()
            keys[strays] = np.where(earlier >= 0, earlier, self._registry.keys_named(names[strays]))
            rows[keys < 0] = (locate_on_path if is_awaited else locate)(names.filter(keys < 0), self._ids)
        self._reserve_files(np.unique(rows[rows >= 0]))
        keys[rows >= 0] = self._keys[rows[rows >= 0]]
        if is_awaited and (keys < 0).any():
            unknown = names.filter(keys < 0)
            keys[keys < 0] = self._reserved(unknown, [None] * len(unknown))
        return keys

    def _reserve_files(self, rows: np.ndarray) -> None:
        if len(rows := rows[self._keys[rows] < 0]):
            self._keys[rows] = self._reserved(self._ids[rows], [_file_anchor(self._items[row]) for row in rows])

    def _reserved(self, names: pl.Series, anchors: Sequence[str | None]) -> np.ndarray:
        keys = self._registry.reserve(names)
        places = [self._place_prefix() + str(name).encode() for name in names]
        self._awaited = pl.concat(
            [self._awaited, pl.DataFrame({"key": keys, "file": anchors, "place": places}, _AWAITED)]
        )
        return keys

    def _place_prefix(self) -> bytes:
        return b"" if self._root is None else os.fsencode(self._root / "x")[:-1]

    def _hand_over(self, *, are_files_read: bool = False) -> None:
        """Give the songs that have come all that waited for them."""
        if self._awaited.is_empty():
            return
        rows = self._awaited_rows()
        keys = np.where(rows >= 0, self._keys[rows], -1)
        heirs = dict(zip(self._awaited["key"].filter(keys >= 0), keys[keys >= 0].tolist(), strict=True))
        decisions.transfer(self._store, heirs)
        transfer_columns(self._store, heirs)
        self._registry.retire(np.array(list(heirs), np.int32))
        if are_files_read:  # What was said of an unusable file waits for a better one in its place.
            self._awaited = self._awaited.with_columns(file=pl.when(pl.Series(rows < 0)).then("file"))
        self._awaited = self._awaited.filter(keys < 0)

    def _awaited_rows(self) -> np.ndarray:
        files, prefix = self._awaited["file"], self._place_prefix()
        names = [
            place.removeprefix(prefix).decode(errors="replace") if place.startswith(prefix) else None
            for place in self._awaited["place"]
        ]
        rows = locate_on_path(pl.Series(names, dtype=pl.String).fill_null("\0"), self._ids)
        if not files.count():
            return rows
        anchors = [_file_anchor(item) for item in self._items]
        row_of = {anchor: row for row, anchor in enumerate(anchors)}
        return np.array([
            row if file is None or (row >= 0 and anchors and anchors[row] == file) else row_of.get(file, -1)
            for file, row in zip(files, rows.tolist(), strict=True)
        ])  # fmt: skip


def _file_anchor(item: Item) -> str | None:
    """What a file keeps when it is renamed, and another file does not share. It takes no reading."""
    if isinstance(item, np.ndarray):
        return f"{item.shape} {item.sum(dtype=np.float64)!r}"
    path, part = item if isinstance(item, tuple) else (as_track(item).path, as_track(item).start or "")
    with suppress(OSError):
        status = path.stat()
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {part}"
    return None


def warn_of_waiting(store: Store, rows_by_key: np.ndarray, ids: pl.Series) -> None:
    """Say what is not in force, because its songs are not in this run."""
    about = {
        "decision": decisions.ends_of(decisions.decisions(store)),
        "original": decisions.marked_originals(store)[:, :1],
    }
    for noun, keys in about.items():
        if (is_absent := rows_by_key[keys] < 0).any():
            name, count = store.tables.take("registry", keys[is_absent][-1:])["id"].item(), is_absent.any(axis=1).sum()
            other = ", which is now the id of another song" if str(name) in ids.cast(pl.String) else ""
            log.warning(f"Waiting for absent songs: {counted(count, noun)}, such as that on {name!r}{other}.")
