"""What changed since the last result that reached its folder."""

from typing import Any

import numpy as np
import polars as pl

from coversets.library.store import Store

_REPORTED: dict[str, Any] = {"key": pl.Int32, "id": pl.Int64, "set": pl.Int64}
CHANGES = ("added", "removed", "moved")


def reported(store: Store) -> pl.DataFrame:
    """`key`, `id` and `set` of the songs that the user was last told of."""
    return store.tables.read("reported", _REPORTED)


def note_reported(store: Store, keys: np.ndarray, songs: pl.DataFrame) -> None:
    """Take this as what the user has seen. Until then, a run that is cut short costs them no news."""
    with store.transaction():
        store.tables.write("reported", songs.select(key=keys.astype(np.int32), id="id", set="set"))


def no_changes(songs: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        schema={"change": pl.String, "id": songs["id"].dtype, "set": pl.Int64, "previous_set": pl.Int64}
    )


def changes_since(before: pl.DataFrame, keys: np.ndarray, songs: pl.DataFrame) -> pl.DataFrame:
    """`change,id,set,previous_set` for each song that came, went or changed its set."""
    now = songs.select(key=keys.astype(np.int32), id="id", set="set")
    id_type = now["id"].dtype if before["id"].dtype == now["id"].dtype else pl.String
    both = now.cast({"id": id_type}).join(before.cast({"id": id_type}), "key", "full", maintain_order="left_right")
    change = (
        pl.when(pl.col("key_right").is_null())
        .then(pl.lit("added"))
        .when(pl.col("key").is_null())
        .then(pl.lit("removed"))
        .when(pl.col("set").ne_missing(pl.col("set_right")))
        .then(pl.lit("moved"))
    )
    rows = both.select(change=change, id=pl.coalesce("id", "id_right"), set="set", previous_set="set_right")
    return rows.drop_nulls("change").sort(pl.col("change").cast(pl.Enum(CHANGES)), maintain_order=True)
