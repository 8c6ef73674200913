"""All that a saved report holds. The server gives the same things on demand."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import polars as pl

from coversets.core.alignment import Alignment
from coversets.core.collection import Collection, Grouping
from coversets.core.paths import absolute
from coversets.report.listing import alignment_entry, members_of_sets, overview_of, set_entries, set_table, song_entries
from coversets.report.review import doubtful_pairs, open_pairs, pair_entries

MOST_SETS, MOST_SONGS, MOST_VERSIONS = 5_000, 30_000, 100
_MOST_ALIGNMENTS, _MOST_LONE, _MOST_REVIEWED = 8_000, 60_000, 100

Aligner = Callable[[Sequence[tuple[int, int]]], list[Alignment]]


class Reported(NamedTuple):
    """A result. `songs` and `changes` are the tables of those names, and the pairs are rows."""

    collection: Collection
    grouping: Grouping
    songs: pl.DataFrame
    changes: pl.DataFrame
    run: str
    decided: list[tuple[int, int, bool]]
    held: Sequence[tuple[int, float, float, int]]  # A long recording, a start and an end, and the song there.


def report_of(result: Reported, align: Aligner | None, folder: Path, command: str | None) -> dict[str, Any]:
    """`command` is what to run with the page's decisions, if the result came from a command."""
    collection, songs, root = result.collection, result.songs, result.collection.audio_root
    ids = songs["id"]
    sets = _shown_sets(set_table(songs, result.changes))
    members = members_of_sets(songs, sets["id"], MOST_VERSIONS)
    doubtful = doubtful_pairs(result.grouping, collection.scores)
    review = open_pairs(doubtful, songs, [pair[:2] for pair in result.decided])[:_MOST_REVIEWED]
    with_first = members.select(a=pl.col("row").first().over("set"), b="row").filter(pl.col("a") != pl.col("b"))
    pairs = [*review.select("a", "b").rows(), *with_first.rows()][:_MOST_ALIGNMENTS] if align else []
    lone = songs[songs["set"].is_null().arg_true()[:_MOST_LONE]]
    has_names = root is not None or "title" in songs or ids.dtype == pl.String
    # Review decisions belong to a folder's files, or else to these very songs.
    identity = os.fsencode(root or f"{collection.description} {ids.head(1000).to_list()}")
    return {
        "overview": overview_of(songs, collection.description, result.run, root, len(collection.skipped), False),
        "identity": hashlib.sha256(identity).hexdigest()[:16],
        "audio": root and audio_roots(root, folder),
        "sets": set_entries(sets, members),
        "lone": song_entries(lone.drop("original_basis") if has_names else lone[: _MOST_LONE // 30]),
        "review": pair_entries(review, songs),
        "alignments": [
            [ids[a], ids[b], alignment_entry(alignment)]
            for (a, b), alignment in zip(pairs, align(pairs) if align else [], strict=True)
        ],
        "held": [[ids[holder], start, end, ids[song]] for holder, start, end, song in result.held],
        "known": [[str(ids[a]), str(ids[b]), same] for a, b, same in result.decided],
        "skipped": [{"path": path, "reason": reason} for path, reason in collection.skipped[:_MOST_LONE]],
        "command": command,
        "folder": str(folder),
    }


def _shown_sets(sets: pl.DataFrame) -> pl.DataFrame:
    """Past the limits, the new and changed come first, and then the largest and the most doubtful take turns."""
    sets = sets.sort("id")
    turn = pl.min_horizontal(pl.col("size").rank("ordinal", descending=True), pl.col("confidence").rank("ordinal"))
    sets = sets.sort(pl.col("change").is_null(), turn, "id").head(MOST_SETS)
    return sets.filter(pl.col("size").clip(0, MOST_VERSIONS).cum_sum() <= MOST_SONGS).sort("id")


def audio_roots(root: Path, folder: Path) -> list[str]:
    """The music's URL from the page, in case both move together, and in full, in case the page moves alone."""
    roots = [root.as_uri().removesuffix("/") + "/"]
    if root.anchor == absolute(folder).anchor:
        roots.insert(0, "./" + quote(os.fsencode(Path(os.path.relpath(root, absolute(folder))).as_posix())) + "/")
    return roots
