"""Set ids that last. The library remembers each id's songs, and which id every set that there ever was had.

A set that was seen before gets its id again, unless a larger part of that id's songs has split off from it. Any other
set takes the free id whose songs it has most of, or else one that was never used.
"""

from typing import Any

import numpy as np
import polars as pl

from coversets.library.store import Store

_MEMBERS: dict[str, Any] = {"key": pl.Int32, "set": pl.Int32, "turn": pl.Int32, "has_left": pl.Boolean}
_HISTORY: dict[str, Any] = {"print": pl.UInt64, "set": pl.Int32, "turn": pl.Int32}


def lasting_set_ids(store: Store, keys: np.ndarray, sets: pl.Series, *, are_final: bool = False) -> pl.Series:
    """The lasting id of each song's set, given any numbers for the sets. It belongs in a transaction.

    New ids go in the order of those numbers. With `are_final` the numbers are the ids, and are only noted.
    """
    members, history = store.tables.read("set members", _MEMBERS), store.tables.read("set history", _HISTORY)
    now = pl.DataFrame({"key": keys.astype(np.int32), "label": sets.cast(pl.Int32)}).drop_nulls()
    prints, last_turn = _prints(now), int(history["turn"].to_numpy().max(initial=0))
    labels = prints["label"].to_numpy()
    is_present = np.zeros(1 + max(keys.max(), members["key"].to_numpy().max(initial=0)), bool)
    is_present[keys] = True
    members = members.with_columns(is_present=is_present[members["key"].to_numpy()])

    id_of = np.zeros(labels.max(initial=0) + 1, np.int32)
    if are_final:
        id_of[labels] = labels
    elif len(history):
        heirs = _heirs(_claims(now, prints, members, history, last_turn))
        id_of[heirs["label"].to_numpy()] = heirs["set"].to_numpy()
    last_set, new = store.settings.last_set, labels[id_of[labels] == 0]
    id_of[new] = last_set + 1 + np.arange(len(new))

    def numbered(table: pl.DataFrame) -> pl.DataFrame:
        turn = pl.lit(last_turn + 1, pl.Int32)
        return table.select(pl.first(), set=id_of[table["label"].to_numpy()], turn=turn)

    joined = numbered(now).with_columns(has_left=False)
    has_left = pl.col("has_left") | (pl.col("is_present") & pl.col("set").is_in(pl.Series(id_of).implode()))
    earlier = members.with_columns(has_left=has_left).drop("is_present").join(joined, ["key", "set"], "anti")
    store.tables.write("set members", pl.concat([earlier, joined]))
    store.tables.write("set history", pl.concat([history.join(prints, "print", "anti"), numbered(prints)]))
    store.update(last_set=max(last_set, int(id_of.max())))
    return pl.Series("set", id_of[sets.fill_null(0).to_numpy()], pl.Int64).replace(0, None)


def _prints(songs: pl.DataFrame) -> pl.DataFrame:
    """A number for each set that follows from its songs alone: the sum of their keys, scrambled as by SplitMix64."""
    mixed, labels = songs["key"].to_numpy().astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15), songs["label"].to_numpy()
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    sums, used = np.zeros(labels.max(initial=0) + 1, np.uint64), np.flatnonzero(np.bincount(labels)).astype(np.int32)
    np.add.at(sums, labels, mixed)
    return pl.DataFrame({"print": sums[used], "label": used})


def _claims(
    now: pl.DataFrame, prints: pl.DataFrame, members: pl.DataFrame, history: pl.DataFrame, last_turn: int
) -> pl.DataFrame:
    """Pairs of a set's `label` and an id that it could have, the best first."""
    seen = prints.join(history, "print").drop("print")
    unchanged = seen.filter(pl.col("turn") == last_turn)
    now, seen = now.join(unchanged, "label", "anti"), seen.filter(pl.col("turn") < last_turn)
    members = members.join(unchanged, "set", "anti")
    present = members.group_by("set").agg(present=pl.col("is_present").sum())
    overlaps = now.join(members, "key").group_by("label", "set")
    shared = overlaps.agg(pl.col("turn").max(), shared=(~pl.col("has_left")).sum(), ever=pl.len()).join(present, "set")
    # One song does not make it the same set, unless all the others are away.
    shared = shared.filter((pl.col("ever") > 1) | (pl.col("present") == 1))
    rivals = shared.join(seen, "label", "anti").group_by("set").agg(rival=pl.col("shared").max())
    seen = seen.join(unchanged, "set", "anti").join(shared.drop("turn"), ["label", "set"], "left")
    seen = seen.join(rivals, "set", "left").fill_null(0).filter(pl.col("shared") >= pl.col("rival"))
    ranked = (
        claims.sort("shared", "ever", "turn", "set", "label", descending=[True, True, True, False, False])
        for claims in (seen, shared)
    )
    return pl.concat(claims.select("label", "set") for claims in (unchanged, *ranked))


def _heirs(claims: pl.DataFrame) -> pl.DataFrame:
    """The claims that are granted, if each is granted in turn while its set and its id are free."""
    granted = [claims.clear()]
    while len(claims):
        granted.append(claims.filter(pl.col("label").is_first_distinct(), pl.col("set").is_first_distinct()))
        claims = claims.filter(~pl.col(name).is_in(granted[-1][name].implode()) for name in ("label", "set"))
    return pl.concat(granted)
