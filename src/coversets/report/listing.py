"""Songs and sets as the page lists them, from the table of `sets.csv`."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from coversets.core import alignment as core
from coversets.core.columns import text_column
from coversets.report.model import Alignment, CoverSet, Overview, Song

_TEXTS = ("title", "artist", "album", "holds")
_ROUNDED = ("confidence", "original_probability", "seconds", "start")
_AS_THEY_ARE = ("id", "set", "is_original", "original_basis", "original_reason", "duplicate_of")


def song_entries(songs: pl.DataFrame) -> list[Song]:
    shown = songs.select(
        *(name for name in _AS_THEY_ARE if name in songs),
        *(text_column(songs, name) for name in _TEXTS if name in songs),
        *(pl.col(name).cast(pl.Float64, strict=False).fill_nan(None).round(4) for name in _ROUNDED if name in songs),
        date=pl.coalesce(
            *(text_column(songs, name) for name in ("year", "original_date", "date") if name in songs), None
        ),
    )
    return [
        cast(Song, {key: value for key, value in song.items() if value is not None and value is not False})
        for song in shown.iter_rows(named=True)
    ]


def set_table(songs: pl.DataFrame, changes: pl.DataFrame) -> pl.DataFrame:
    """A row per set, with all of a `CoverSet` but its songs."""
    sets = songs.drop_nulls("set").group_by(id="set").agg(
        size=pl.len(), copies=pl.col("duplicate_of").count(), kind=pl.col("set_kind").first(),
        confidence=pl.col("confidence").cast(pl.Float64).mean().round(4), flag=pl.col("set_flag").first(),
    )  # fmt: skip
    arrivals = changes.drop_nulls("set").group_by(id="set").agg(arrived=pl.len())
    change = (
        pl.when(pl.col("arrived") >= pl.col("size")).then(pl.lit("new"))
        .when(pl.col("arrived").is_not_null() | pl.col("id").is_in(changes["previous_set"].implode()))
        .then(pl.lit("changed"))
    )  # fmt: skip
    return sets.join(arrivals, "id", "left").with_columns(change=change).drop("arrived")


def members_of_sets(songs: pl.DataFrame, sets: Sequence[int] | pl.Series, most: int) -> pl.DataFrame:
    """The first few songs of these sets, with their `row`: the likely original first, and copies last."""
    members = songs.with_row_index("row").filter(pl.col("set").is_in(pl.Series(sets, dtype=pl.Int64).implode()))
    order = "set", ~pl.col("is_original"), pl.col("duplicate_of").is_not_null(), -pl.col("confidence"), "row"
    return members.sort(order).filter(pl.int_range(pl.len()).over("set") < most)


def set_entries(sets: pl.DataFrame, members: pl.DataFrame) -> list[CoverSet]:
    entries = {each["id"]: cast(CoverSet, each | {"songs": []}) for each in sets.iter_rows(named=True)}
    for song in song_entries(members):
        entries[song["set"]]["songs"].append(song)
    return list(entries.values())


def overview_of(
    songs: pl.DataFrame, description: str, run: str, audio_root: Path | None, skipped: int, has_scores: bool
) -> Overview:
    confidence = songs["confidence"]
    counts = {
        "songs": len(songs),
        "sets": songs["set"].drop_nulls().n_unique(),
        "lone": songs["set"].null_count(),
        "duplicates": songs["duplicate_of"].count(),
        "skipped": skipped,
    }
    return Overview(
        title=(audio_root.name if audio_root else "") or "Cover sets",
        description=f"Read {description}.",
        run=run,
        counts=counts,
        clarity=np.histogram(confidence, [0, 0.7, 0.9, 1.01])[0][::-1].tolist() if confidence.count() else None,
        has_audio=audio_root is not None,
        has_scores=has_scores,
    )


def alignment_entry(alignment: core.Alignment) -> Alignment:
    return Alignment(
        semitones=core.signed_semitones(alignment.shift),
        tempo=round(alignment.tempo_ratio, 3),
        lengths=[round(seconds, 1) for seconds in alignment.lengths],
        paths=sorted(path.astype(float).round(1).tolist() for path in alignment.paths),
    )
