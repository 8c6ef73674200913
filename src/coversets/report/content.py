"""What the report shows of a result."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import polars as pl

from coversets.core.alignment import Alignment, signed_semitones
from coversets.core.collection import Collection, Grouping, Known
from coversets.core.formula_guard import as_text
from coversets.core.layout import VERDICT_COLUMNS
from coversets.core.paths import absolute

MOST_SETS, MOST_SONGS, MOST_VERSIONS = 5_000, 30_000, 100
_MOST_ALIGNMENTS, _MOST_ROWS, _MOST_REVIEWED, _LINKS_DRAWN = 8_000, 2_000, 60, 3
_SHOWN = ("id", "title", "artist", "album", "date", "confidence", "is_original", "duplicate_of")
_USED = {*_SHOWN, *VERDICT_COLUMNS, "year", "original_date"}

Aligner = Callable[[Sequence[tuple[int, int]]], list[Alignment]]


def report_of(
    collection: Collection, grouping: Grouping, songs: pl.DataFrame, align: Aligner | None, known: Known, folder: Path,
    command: str,
) -> dict[str, Any]:  # fmt: skip
    """`songs` is the table of `sets.csv`. In the report, a song is its place in the list of those that are shown."""
    songs = songs.select(name for name in songs.columns if name in _USED).with_row_index("row")
    root = collection.audio_root
    sets = _shown_sets(songs)
    doubtful = _doubtful_pairs(collection, grouping, known)
    lone = songs.filter(pl.col("set").is_null())["row"].head(_MOST_ROWS).to_list()
    rows = np.unique(
        np.array([*(row for cover_set in sets for row in cover_set["songs"]), *doubtful[0].ravel(), *lone], np.int64)
    )
    place = dict(zip(rows.tolist(), range(len(rows)), strict=True))

    pairs = [
        *map(tuple, doubtful[0].tolist()),
        *((cover_set["songs"][0], row) for cover_set in sets for row in cover_set["songs"][1:]),
    ]
    aligned = _aligned(align, pairs[:_MOST_ALIGNMENTS]) if align else {}
    review = [
        {
            "songs": [place[a], place[b]],
            "probability": probability,
            "together": bool(grouping.labels[a] == grouping.labels[b]),
            "alignment": aligned.get((a, b)),
        }
        for (a, b), probability in zip(doubtful[0].tolist(), doubtful[1], strict=True)
    ]
    for cover_set in sets:
        members = cover_set["songs"]
        cover_set["links"] = _links(members, grouping)
        cover_set["alignments"] = [aligned.get((members[0], row)) for row in members] if aligned else None
        cover_set["songs"] = [place[row] for row in members]
    ids, confidence = songs["id"], songs["confidence"]
    # Review decisions belong to a folder's files, or else to these very songs.
    identity = os.fsencode(root or f"{collection.description} {ids.head(1000).to_list()}")
    return {
        "title": (root.name if root else "") or "Cover sets",
        "description": f"Read {collection.description}.",
        "identity": hashlib.sha256(identity).hexdigest()[:16],
        "counts": {
            "songs": len(songs),
            "sets": songs["set"].drop_nulls().n_unique(),
            "lone": songs["set"].null_count(),
            "duplicates": songs["duplicate_of"].count(),
            "skipped": len(collection.skipped),
        },
        "clarity": np.histogram(confidence, [0, 0.7, 0.9, 1.01])[0][::-1].tolist() if confidence.count() else None,
        "audio": root and audio_roots(root, folder),
        "songs": _song_entries(songs[rows], root is not None),
        "sets": sets,
        "lone": [place[row] for row in lone],
        "review": review,
        "known": [
            [str(ids[a]), str(ids[b]), same]
            for same, given in ((True, known.same), (False, known.different))
            for a, b in given.tolist()
        ],
        "skipped": collection.skipped[:_MOST_ROWS],
        "command": command,
    }


def audio_roots(root: Path, folder: Path) -> list[str]:
    """The music's URL from the page, in case both move together, and in full, in case the page moves alone."""
    roots = [root.as_uri().removesuffix("/") + "/"]
    if root.anchor == absolute(folder).anchor:
        roots.insert(0, "./" + url_of(Path(os.path.relpath(root, absolute(folder))).as_posix()) + "/")
    return roots


def url_of(name: str) -> str:
    """Ids spell out bytes that are not UTF-8, and this puts them back."""
    return re.sub(r"%5Cx([89a-f][0-9a-f])", r"%\1", quote(os.fsencode(name)))


def _song_entries(songs: pl.DataFrame, is_audio: bool) -> list[dict[str, Any]]:
    dates = [as_text(songs[name]) for name in ("year", "original_date", "date") if name in songs]
    songs = songs.with_columns(
        *(as_text(songs[name]) for name in ("id", "duplicate_of", "title", "artist", "album") if name in songs),
        pl.col("confidence").cast(pl.Float64).round(4),
        date=pl.coalesce(*dates, None),
    )
    entries = [
        {key: value for key, value in song.items() if value is not None and value is not False}
        for song in songs.select(name for name in _SHOWN if name in songs).iter_rows(named=True)
    ]
    return [entry | {"url": url_of(entry["id"])} for entry in entries] if is_audio else entries


def _shown_sets(songs: pl.DataFrame) -> list[dict[str, Any]]:
    """Past the limits, the largest and the most doubtful take turns."""
    in_sets = songs.drop_nulls("set")
    sets = (
        in_sets.group_by("set")
        .agg(size=pl.len(), confidence=pl.col("confidence").cast(pl.Float64).mean().round(4))
        .sort("set")
    )
    turn = pl.min_horizontal(pl.col("size").rank("ordinal", descending=True), pl.col("confidence").rank("ordinal"))
    sets = sets.sort(turn, "set").head(MOST_SETS).filter(pl.col("size").clip(0, MOST_VERSIONS).cum_sum() <= MOST_SONGS)
    members = in_sets.join(sets.select("set"), "set").sort(
        "is_original", "confidence", "row", descending=[True, True, False]
    )
    details = members.group_by("set").agg(
        songs=pl.col("row").head(MOST_VERSIONS),
        basis=pl.col("original_basis").first(),
        kind=pl.col("set_kind").first(),
    )
    return sets.join(details, "set").sort("size", "set", descending=[True, False]).rename({"set": "id"}).to_dicts()


def _links(members: list[int], grouping: Grouping) -> list[tuple[int, int, float]]:
    """Each member's strongest links. A method with no probabilities gets a star from the first."""
    if (links := grouping.links) is None:
        return [(0, place, 0.5) for place in range(1, len(members))]
    places, found = {row: place for place, row in enumerate(members)}, set()
    for row, place in places.items():
        slots = slice(links.starts[row], links.starts[row + 1])
        inside = [
            (round(strength, 2), places[match])
            for match, strength in zip(links.matches[slots].tolist(), links.probabilities[slots].tolist(), strict=True)
            if match in places
        ]
        found |= {
            (min(place, other), max(place, other), strength) for strength, other in sorted(inside)[-_LINKS_DRAWN:]
        }
    return sorted(found)


def _doubtful_pairs(collection: Collection, grouping: Grouping, known: Known) -> tuple[np.ndarray, list[float | None]]:
    """Pairs nearest to even odds, one for each two sets, or with no odds the farthest first matches within sets."""
    if (links := grouping.links) is not None:
        slots = np.flatnonzero((links.probabilities > 0.1) & (links.probabilities < 0.9))
        first, second, chances = (
            links.starts.searchsorted(slots, "right") - 1,
            links.matches[slots],
            links.probabilities[slots],
        )
        certainty = np.abs(chances - 0.5)
    else:
        nearest = collection.scores.nearest(1)
        slots = np.flatnonzero(grouping.labels[nearest.queries] == grouping.labels[nearest.matches])
        first, second, certainty = nearest.queries[slots], nearest.matches[slots], -nearest.distances[slots]
    decided = set(map(tuple, np.concatenate([known.same, known.different]).tolist()))
    chosen: dict[frozenset[int], int] = {}
    for index in np.argsort(certainty, kind="stable")[: 50 * _MOST_REVIEWED].tolist():
        if len(chosen) < _MOST_REVIEWED and tuple(sorted((first[index], second[index]))) not in decided:
            chosen.setdefault(frozenset(grouping.labels[[first[index], second[index]]].tolist()), index)
    kept = list(chosen.values())
    return np.stack([first[kept], second[kept]], axis=1), [
        round(float(chances[index]), 3) if links else None for index in kept
    ]


def _aligned(align: Aligner, pairs: Sequence[tuple[int, int]]) -> dict[tuple[int, int], dict[str, Any]]:
    return dict(zip(pairs, map(alignment_entry, align(pairs)), strict=True))


def alignment_entry(alignment: Alignment) -> dict[str, Any]:
    return {
        "semitones": signed_semitones(alignment.shift),
        "tempo": round(alignment.tempo_ratio, 3),
        "lengths": [round(seconds, 1) for seconds in alignment.lengths],
        "paths": [path.astype(float).round(1).tolist() for path in alignment.paths],
    }
