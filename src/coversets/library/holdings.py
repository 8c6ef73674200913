"""The songs that a run is about: the input, or with `add` the input and what the library holds.

The library holds the songs of its last result. A run that seems to have left songs out by mistake sets the earlier
result aside, and `add` brings that back too.
"""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.core.graph import starts_of
from coversets.core.paths import id_of, is_empty_folder, is_file
from coversets.core.scores import MatrixScores
from coversets.core.tracks import Track
from coversets.inputs.labels.ids import rows_of
from coversets.inputs.loaded import Item, Lists, Loaded, Matrix, Recordings, Vectors
from coversets.library.changes import reported
from coversets.library.files import FileRecord, file_records, place_of, stamp_of
from coversets.library.list_union import united
from coversets.library.outcome import Outcome
from coversets.library.registry import Registry
from coversets.library.saved import SavedRun
from coversets.library.saved_scores import saved_graph
from coversets.library.saving import saved_vectors
from coversets.library.settings import Run
from coversets.library.store import Store
from coversets.linking.surprise import DEPTH
from coversets.runtime.progress import counted, log

_NO_FILE = np.zeros((0, 12))
_PLURALS = {"distance": "distances", "similarity": "similarities"}


@dataclass(frozen=True)
class Holding:
    """Embeddings have `digests`. `kept` has, by row, the records of recordings that have no file to be read from."""

    loaded: Loaded
    digests: pl.Series | None = None
    kept: dict[int, FileRecord] = field(default_factory=dict)


def held_runs(store: Store) -> list[Run]:
    """The latest first."""
    settings = store.settings
    return [run for run in (settings.run, *reversed(settings.set_aside)) if run]


def with_held(store: Store, registry: Registry, holding: Holding) -> Holding:
    """The input, after the songs that the library holds. Where they overlap, the input stands."""
    runs, loaded = held_runs(store), holding.loaded
    if isinstance(loaded, Matrix | Lists) and loaded.naming == "rows":
        raise InputError("to add scores, the songs need ids: row numbers cannot say which of the library's they are")
    fitting = [run for run in runs if run.kind == loaded.kind and (run.naming == "rows") == (loaded.naming == "rows")]
    if runs and not fitting:
        held, given = (
            _PLURALS.get(each.kind, each.kind) + (" with no ids" if each.naming == "rows" else " with ids")
            for each in (runs[0], loaded)
        )
        raise InputError(f"cannot add {given} to a library of {held}")
    for run in fitting:
        saved, loaded = SavedRun(store, run), holding.loaded
        if isinstance(loaded, Recordings):
            holding = _with_recordings(saved, loaded, holding.kept)
        elif isinstance(loaded, Vectors) and holding.digests is not None:
            held_digests = registry.songs["digest"].gather(saved.read("state")["key"])
            holding = _with_vectors(saved, held_digests, loaded, holding.digests)
        elif isinstance(loaded, Matrix | Lists):
            holding = Holding(_with_lists(saved, loaded))
    return holding


def _comparable_ids(saved: SavedRun, loaded: Loaded) -> tuple[pl.Series, pl.Series, Path | None]:
    """The held and the new ids, of one type and as paths below one folder, with that folder."""
    held, new, root = saved.read("songs")["id"], loaded.songs["id"], loaded.root
    if saved.run.root is None or root is None:
        is_text = held.dtype != new.dtype
        return (held.cast(pl.String), new.cast(pl.String), None) if is_text else (held, new, None)
    roots = Path(saved.run.root), root
    common = Path(os.path.commonpath(roots)) if roots[0].anchor == roots[1].anchor else None
    held_prefix, new_prefix = (id_of(each / "x", common)[:-1] for each in roots)
    return (held_prefix + held).alias("id"), (new_prefix + new).alias("id"), common


def _joined_songs(held: pl.Series, new: pl.Series, loaded: Loaded) -> pl.DataFrame:
    return pl.DataFrame({"id": np.arange(len(held) + len(new)) if loaded.naming == "rows" else pl.concat([held, new])})


def _earlier(name: str, digest: bytes) -> str:
    """The id of a held song whose file has become another song's."""
    return f"{name} (earlier {digest.hex()[:6]})"


def _with_recordings(saved: SavedRun, loaded: Recordings, kept: dict[int, FileRecord]) -> Holding:
    held, new, root = _comparable_ids(saved, loaded)
    is_replaced = np.full(len(held), False) if loaded.naming == "rows" else rows_of(held, new) >= 0
    seen, names = file_records(saved.store), []
    items: list[Item] = []
    records: list[FileRecord | None] = []
    for name, is_input, (digest, path, tags) in zip(held, is_replaced, saved.read("sources").iter_rows(), strict=True):
        file, record = None if path is None else Path(os.fsdecode(path)), FileRecord("", 0, None, digest, tags)
        is_there = file is not None and is_file(file)
        track = None if file is None else Track.of(file, record.tag_values())
        known = track and seen.get(place_of(track))
        if file and is_there and not (known and (known.digest, known.stamp) == (digest, stamp_of(file.stat()))):
            # The file may be another song now, as in a folder for each day's arrivals. If not, this one is dropped.
            names.append(_earlier(name, digest))
            items.append(_NO_FILE)
            records.append(record)
        if not is_input:
            names.append(name)
            items.append(_NO_FILE if track is None else track if saved.run.kind == "audio" else track.path)
            records.append(None if is_there else record)
    items += loaded.items
    records += map(kept.get, range(len(new)))
    songs = _joined_songs(pl.Series("id", names, held.dtype), new, loaded)
    rows = songs["id"].is_last_distinct().arg_true()
    order = (rows.gather(songs["id"].gather(rows).arg_sort()) if loaded.naming == "paths" else rows).to_list()
    array = loaded.array or (saved.run.reading.array if saved.run.reading else None)
    return Holding(
        replace(loaded, songs=songs[order], items=[items[row] for row in order], root=root, array=array),
        kept={place: record for place, row in enumerate(order) if (record := records[row])},
    )


def _with_vectors(saved: SavedRun, held_digests: pl.Series, loaded: Vectors, digests: pl.Series) -> Holding:
    (values, starts), (held, new, root) = saved_vectors(saved), _comparable_ids(saved, loaded)
    if values.shape[1] != loaded.values.shape[1]:
        raise InputError(
            f"the new songs have {loaded.values.shape[1]} values each, and the library's {values.shape[1]}"
        )
    stays, comes = rows_of(held, new) < 0, np.full(len(new), True)
    if loaded.naming == "rows":  # Only its values can say that a song is there already.
        stays, comes = np.full(len(held), True), ~digests.is_in(held_digests.implode()).to_numpy()
    elif root is not None:
        is_resent = held_digests.is_in(digests.implode()).to_numpy()
        displaced = np.flatnonzero(~stays & ~is_resent)
        held = held.scatter(
            displaced, pl.Series(map(_earlier, held[displaced], held_digests[displaced], strict=True), dtype=pl.String)
        )
        stays[displaced] = rows_of(held[displaced], new) < 0
        for row in np.flatnonzero(is_resent).tolist():
            stays[row] &= (root / held[row]).exists()  # Or else its file was moved.
    counts = (
        np.diff(starts),
        np.ones(len(new), int) if loaded.segment_starts is None else np.diff(loaded.segment_starts),
    )
    values = np.concatenate([values[np.repeat(stays, counts[0])], loaded.values[np.repeat(comes, counts[1])]])
    starts = starts_of(np.r_[counts[0][stays], counts[1][comes]])
    tags = loaded.songs.filter(comes).drop("id")
    songs = _joined_songs(held.filter(stays), new.filter(comes), loaded)
    songs = songs.hstack([pl.concat([tag.clear(int(stays.sum())), tag]) for tag in tags])
    return Holding(
        replace(
            loaded, songs=songs, values=values, segment_starts=starts if len(values) > len(songs) else None, root=root
        ),
        pl.concat([held_digests.filter(stays), digests.filter(comes)]),
    )


def _with_lists(saved: SavedRun, loaded: Matrix | Lists) -> Lists:
    held, top = saved_graph(saved), saved.run.top_similarity
    held = held.head(saved.run.depth) if saved.run.depth else held
    held = held if top is None else replace(held, distances=held.distances - top)
    if isinstance(loaded, Lists):
        new = loaded.graph
    else:
        scores = MatrixScores(loaded.values, similarity=loaded.similarity)
        new = scores.nearest(DEPTH)
        new = replace(new, distances=new.distances - (scores.top_similarity or 0))
    held_ids, new_ids, _ = _comparable_ids(saved, loaded)
    ids = pl.concat([held_ids, new_ids.filter(~new_ids.is_in(held_ids.implode()))]).sort()
    graph = united(len(ids), held, rows_of(held_ids, ids), new, rows_of(new_ids, ids))
    return Lists(songs=ids.to_frame(), graph=graph, similarity=loaded.similarity, id_source="given")


def runs_to_set_aside(store: Store, outcome: Outcome, *, is_adding: bool) -> list[Run]:
    """The results to keep for `add`, if this run seems to lack songs by mistake."""
    if not (runs := held_runs(store)):
        return []
    is_present, scores = outcome.rows_by_key >= 0, outcome.collection.scores
    if not scores.complete:  # A day's lists name many songs whose own lists they lack.
        is_present[outcome.keys[scores.nearest(scores.size).lengths == 0]] = False
    held = [_keys_with_scores(SavedRun(store, run)) for run in runs]
    is_held = np.zeros(len(is_present), bool)
    is_held[np.concatenate(held)] = True
    before = reported(store)["key"].to_numpy()
    before = before[is_held[before]]
    gone = int((~is_present[before]).sum())
    can_add = outcome.run.naming != "rows" or outcome.run.kind not in _PLURALS
    advice = "Their decisions and set ids are kept. To bring them back beside these, run again with --add"
    advice += "." if can_add else ", which needs ids for both."
    if not gone:
        return []
    if is_adding:
        log.warning(
            f"{counted(gone, 'song')} of the library cannot be used in this run, and the next --add tries again."
        )
    elif 2 * gone > len(before):
        log.warning(f"This run leaves out {gone:,} of the library's {counted(len(before), 'song')}. {advice}")
    elif emptied := _emptied_folder(SavedRun(store), is_present):
        log.warning(f"{emptied} is empty now, but had songs: is it mounted? {advice}")
    else:
        return []
    needed = list[Run]()
    for run, keys in zip(runs, held, strict=True):
        if not is_present[keys].all():
            is_present[keys] = True
            needed.insert(0, run)
    return needed


def _keys_with_scores(saved: SavedRun) -> np.ndarray:
    keys = saved.read("state")["key"].to_numpy()
    is_lists = saved.run.kind in _PLURALS
    return keys[np.diff(saved.read("lists starts")["start"].to_numpy()) > 0] if is_lists else keys


def _emptied_folder(saved: SavedRun, is_present: np.ndarray) -> Path | None:
    """A folder that is still there, but with nothing in it of the songs that it had."""
    if saved.run.root is None:
        return None
    gone = saved.read("songs")["id"].filter(~is_present[saved.read("state")["key"].to_numpy()])
    for folder in sorted({Path(saved.run.root, name).parent for name in gone}):
        nearest = next(filter(Path.exists, (folder, *folder.parents)), folder)
        if is_empty_folder(nearest):
            return nearest
    return None
