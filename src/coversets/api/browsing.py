"""A library as the page asks for it: in pages, searched, and always as it now stands."""

import json
import os
import threading
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from coversets.api.evaluate import evaluation_by
from coversets.api.library import Id, Library
from coversets.core import layout
from coversets.core.columns import text_column
from coversets.core.errors import NotFoundError
from coversets.core.tracks import Track
from coversets.library import decisions
from coversets.library.changes import no_changes
from coversets.library.database import sole_writer
from coversets.library.feature_cache import FeatureCache
from coversets.library.saved import SavedRun, amended
from coversets.matching.identification import alignment_of
from coversets.matching.scorers import scorer_named
from coversets.outputs.files import staged
from coversets.outputs.folder import write_sets
from coversets.report import listing, model, review
from coversets.tags.titles import folded, words_in

Order = Literal["news", "largest", "smallest", "surest", "doubtful"]
_ORDERS = {
    "news": [pl.col("change").ne_missing("new"), pl.col("change").is_null(), -pl.col("size").cast(pl.Int64)],
    "largest": [-pl.col("size").cast(pl.Int64)],
    "smallest": [pl.col("size")],
    "surest": [-pl.col("confidence")],
    "doubtful": [pl.col("confidence")],
}
_SONGS_LISTED, _SONGS_SHOWN, _MATCHES = 6, 300, 8


@dataclass
class _Run:
    """What stays the same until the next `find`."""

    token: str
    songs: pl.DataFrame
    changes: pl.DataFrame
    doubtful: pl.DataFrame | None = None

    @cached_property
    def letters(self) -> pl.Series:
        """Each song's names with nothing but their letters and digits, to search in."""
        names = (text_column(self.songs, name) for name in ("id", "title", "artist", "album"))
        return self.songs.select(_letters(pl.concat_str(names, ignore_nulls=True))).to_series()


def _letters(names: pl.Expr) -> pl.Expr:
    return words_in(folded(names)).str.replace_all(" ", "")


def _has_words(letters: pl.Series, query: str) -> pl.Series:
    """The page's own search, in a saved report, goes by the same rule."""
    has_all = letters.is_not_null()
    for word in pl.select(_letters(pl.lit(pl.Series(query.split(), dtype=pl.String)))).to_series():
        has_all &= letters.str.contains(word, literal=True)
    return has_all


class Browser(Library):
    def __init__(self, folder: str | PathLike[str]) -> None:
        super().__init__(folder)
        self.folder, self._lock = Path(folder), threading.Lock()
        self._run: _Run | None = None

    def _now(self) -> tuple[_Run, pl.DataFrame]:
        """The last run, and its songs as decisions have left them."""
        with self._saved() as saved:
            if self._run is None or self._run.token != saved.run.token:
                songs = saved.read("songs")
                self._run = _Run(
                    saved.run.token, songs, saved.read("changes") if "changes" in saved else no_changes(songs)
                )
            run, amendments = self._run, saved.amendments()
        return run, amended(run.songs, None, *amendments)

    def overview(self) -> model.Overview:
        with self._saved() as saved:
            songs, run, skipped = self._now()[1], saved.run, len(saved.read("skipped"))
        root = Path(run.root) if run.root and run.kind == "audio" else None
        return listing.overview_of(
            songs, run.description, run.token, root, skipped, (self.folder / layout.LABELS).exists()
        )

    def sets(self, query: str, order: Order, part: slice) -> model.Page[model.CoverSet]:
        run, songs = self._now()
        sets = listing.set_table(songs, run.changes)
        if query.strip():
            is_named = pl.col("id").cast(pl.String) == query.lower().removeprefix("set").strip()
            sets = sets.filter(
                pl.col("id").is_in(songs["set"].filter(_has_words(run.letters, query)).implode()) | is_named
            )
        shown = sets.sort(pl.col("kind") == "copies", *_ORDERS[order], "id")[part]
        members = listing.members_of_sets(songs, shown["id"], _SONGS_LISTED)
        return {"total": len(sets), "items": listing.set_entries(shown, members)}

    def cover_set(self, number: int, part: slice = slice(_SONGS_SHOWN)) -> model.CoverSet:
        with self._saved() as saved:
            if not len(rows := saved.members(number)):
                raise NotFoundError(f"the result has no set {number}")
            songs, changes = saved.songs(rows), self._changes(saved)
        members = listing.members_of_sets(songs, [number], len(songs))[part]
        return listing.set_entries(listing.set_table(songs, changes), members)[0]

    def _changes(self, saved: SavedRun) -> pl.DataFrame:
        return (self._run if self._run and self._run.token == saved.run.token else self._now()[0]).changes

    def songs(self, query: str, only_lone: bool, part: slice) -> model.Page[model.Song]:
        run, songs = self._now()
        is_wanted = songs["set"].is_null() | (not only_lone)
        rows = (is_wanted & _has_words(run.letters, query) if query.strip() else is_wanted).arg_true()
        if "holds" in songs:
            is_holder = songs["holds"].gather(rows).is_not_null()
            rows = pl.concat([rows.filter(is_holder), rows.filter(~is_holder)])
        return {"total": len(rows), "items": listing.song_entries(songs[rows[part]])}

    def matches(self, id: Id) -> list[model.Match]:
        """A song's likeliest matches, in its set or not."""
        with self._saved() as saved:
            song = saved.songs(np.array([row := saved.row_of(id)])).row(0, named=True)
            asked = np.array([row if song["duplicate_of"] is None else saved.row_of(song["duplicate_of"])])
            rows = saved.take_groups("lists", asked)[1]["match"][:_MATCHES].to_list()
            if "links" in saved:
                rows += saved.take_groups("links", asked)[1].top_k(_MATCHES, by="probability")["match"].to_list()
            others = listing.song_entries(
                saved.songs(np.array(list(dict.fromkeys([*asked, *rows]).keys() - {row}), np.int64))
            )
            explained = [(other, self.explain(id, other["id"])) for other in others]
        matches = [
            model.Match(song=other, probability=why.probability, together=why.same_set) for other, why in explained
        ]
        return sorted(matches, key=lambda match: (-(match["probability"] or 0), not match["together"]))[:_MATCHES]

    def parts(self, id: Id) -> list[model.Part]:
        """The songs that a long recording holds."""
        with self._saved() as saved:
            if "held" not in saved:
                return []
            held = saved.read("held").filter(holder=saved.row_of(id))
            songs = listing.song_entries(saved.songs(held["song"].to_numpy()))
        return [
            model.Part(start=start, end=end, song=song)
            for (start, end), song in zip(held["start", "end"].rows(), songs, strict=True)
        ]

    def review(self, part: slice) -> model.Page[model.Pair]:
        run, songs = self._now()
        with self._lock:
            if run.doubtful is None:
                result = self.result()
                if result.outcome.run.token != run.token:  # A run has just ended.
                    return {"total": 0, "items": []}
                run.doubtful = review.doubtful_pairs(result.grouping, result.collection.scores)
        with self._saved() as saved:
            decided = [(each.a, each.b) for each in saved.decisions_in_force()] if saved.run.token == run.token else []
        pairs = review.open_pairs(run.doubtful, songs, decided)
        return {"total": len(pairs), "items": review.pair_entries(pairs[part], songs)}

    def alignment(self, a: Id, b: Id) -> model.Alignment | None:
        with self._saved() as saved:
            rows, reading = np.array([saved.row_of(a), saved.row_of(b)]), saved.run.reading
            if reading is None or not (scorer := scorer_named(reading.scorer)).feature.keeps_time:
                return None
            cache = FeatureCache(self._store, reading.feature, saved.take("sources", rows)["digest"].to_list(), scorer)
        return listing.alignment_entry(alignment_of(cache.frames(0), cache.frames(1)))

    def track(self, id: Id) -> Track:
        """Where a song's sound is."""
        with self._saved() as saved:
            row = np.array([saved.row_of(id)])
            source = saved.take("sources", row).row(0, named=True) if saved.run.kind == "audio" else {}
        if not source.get("path") or not (path := Path(os.fsdecode(source["path"]))).is_file():
            raise NotFoundError(f"{str(id)!r} has no audio file, or it has moved")
        return Track.of(path, json.loads(source["tags"] or "{}"))

    def changes(self, part: slice) -> model.Page[model.Change]:
        return _page(self._now()[0].changes, part)

    def skipped(self, query: str, part: slice) -> model.Page[model.Skipped]:
        with self._saved() as saved:
            table = saved.read("skipped")
        letters = table.select(_letters(pl.col("path"))).to_series()
        return _page(table.filter(_has_words(letters, query)), part)

    def latest_decisions(self, part: slice) -> model.Page[model.Decision]:
        return _page(self.decisions().cast({"same": pl.Boolean}).reverse(), part)

    def originals(self, part: slice) -> model.Page[model.Song]:
        """The songs that the user has marked, the latest first."""
        with self._saved() as saved:
            marked = decisions.marked_originals(self._store)
            rows = saved.rows_of_keys(marked[np.argsort(-marked[:, 1], kind="stable"), 0])
            return {"total": int((rows >= 0).sum()), "items": listing.song_entries(saved.songs(rows[rows >= 0][part]))}

    def evaluation(self) -> model.Evaluation | None:
        return evaluation_by(labels, self.folder) if (labels := self.folder / layout.LABELS).exists() else None

    def write_sets(self) -> None:
        """Bring `sets.csv` up to date with the decisions. It raises `BusyError` while a run is writing."""
        with sole_writer(self.folder, patience=0):
            if self.amended_run() is not None:
                with staged(self.folder) as stage:
                    write_sets(stage, self._now()[1])


def _page(table: pl.DataFrame, part: slice) -> Any:
    return {"total": len(table), "items": table[part].to_dicts()}
