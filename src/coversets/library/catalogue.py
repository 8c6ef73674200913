"""The songs and sets of the last finished run, and the user's known pairs. Both follow a song by its digest."""

import io

import numpy as np
import polars as pl

from coversets.library.database import Database

_KNOWN = {"a": pl.String, "b": pl.String, "a_digest": pl.Binary, "b_digest": pl.Binary, "same": pl.Boolean}


def read_catalogue(database: Database) -> pl.DataFrame | None:
    """`id`, `digest` and `set`, a row per song."""
    data = database.blob("catalogue")
    try:
        return pl.read_parquet(io.BytesIO(data)) if data else None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise database.damaged() from error


def write_catalogue(database: Database, songs: pl.DataFrame) -> None:
    songs.select("id", "digest", "set").write_parquet(file := io.BytesIO(), compression="lz4")
    database.set_blob("catalogue", file.getbuffer())
    database.set("last set", max(database.setting("last set", 0), songs["set"].max() or 0))


def lasting_set_ids(database: Database, digests: pl.Series, labels: np.ndarray, set_ids: np.ndarray) -> np.ndarray:
    """Each old id goes to the set that has most of its songs. Other sets get ids that were never used."""
    before = read_catalogue(database)
    if before is None:
        return set_ids
    now = pl.DataFrame({"digest": digests, "label": labels}).filter(pl.Series(set_ids[labels] > 0))
    shared = now.join(before.drop_nulls("set").unique("digest", keep="first"), "digest").group_by("label", "set").len()
    heirs = shared.sort("len", "set", "label", descending=[True, False, False])
    heirs = heirs.unique("set", keep="first", maintain_order=True).unique("label", keep="first")
    lasting = np.zeros_like(set_ids)
    lasting[heirs["label"].to_numpy()] = heirs["set"].to_numpy()
    new = (set_ids > 0) & (lasting == 0)
    lasting[new] = database.setting("last set", 0) + 1 + np.arange(new.sum())
    return lasting


def merged_known(database: Database, ids: pl.Series, digests: pl.Series, given: pl.DataFrame | None) -> pl.DataFrame:
    """The stored pairs whose songs are here, updated by the `given` ones, as `a`, `b` and `same` by current id.

    A given pair replaces a stored one, and one whose `same` is null removes it. The change is queued, not saved.
    """
    stored = pl.DataFrame(database.rows("SELECT * FROM known"), _KNOWN | {"same": pl.Int8}, orient="row").cast(
        {"same": pl.Boolean}
    )
    if stored.is_empty() and given is None:
        return stored.select("a", "b", "same")
    songs = pl.DataFrame({"id": ids.cast(pl.String), "digest": digests})
    first = songs.unique("digest", keep="first", maintain_order=True)

    def digest_of(name: pl.Expr) -> pl.Expr:
        return name.replace_strict(songs["id"], songs["digest"], default=None, return_dtype=pl.Binary)

    def current(end: str) -> pl.Expr:
        """The same file, or else the same sound, or else the same name. A row number is no name."""
        name, digest = pl.col(end), pl.col(f"{end}_digest")
        moved = digest.replace_strict(first["digest"], first["id"], default=None, return_dtype=pl.String)
        replaced = pl.when(digest_of(name).is_not_null() & (ids.dtype == pl.String)).then(name)
        return pl.when(digest_of(name) == digest).then(name).otherwise(pl.coalesce(moved, replaced))

    located = stored.with_columns(now_a=current("a"), now_b=current("b"))
    is_here = (pl.col("now_a") != pl.col("now_b")).fill_null(False)
    pairs = located.filter(is_here).select(a="now_a", b="now_b", same="same")
    pairs = pairs if given is None else pl.concat([pairs, given])
    ordered = pairs.select(a=pl.min_horizontal("a", "b"), b=pl.max_horizontal("a", "b"), same="same")
    pairs = ordered.unique(["a", "b"], keep="last", maintain_order=True).drop_nulls("same")
    kept = pairs.with_columns(a_digest=digest_of(pl.col("a")), b_digest=digest_of(pl.col("b"))).select(*_KNOWN)
    database.write("DELETE FROM known")
    for row in pl.concat([located.filter(~is_here).select(*_KNOWN), kept]).iter_rows():
        database.write("INSERT INTO known VALUES (?, ?, ?, ?, ?)", *row)
    return pairs
