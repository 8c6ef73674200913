"""One song to stand for all the copies of a recording."""

from typing import Any

import numpy as np
import polars as pl

_LOSSLESS = [
    "alac", "ape", "dsd", "dst", "flac", "mlp", "mp4als", "pcm", "shorten", "tak", "truehd", "tta", "wavpack",
    "wmalossless",
]  # fmt: skip
_WHOLE_SHARE, _PAUSE_SECONDS = 0.98, 3  # Whole copies differ this much, in their fades and the silence around them.


def is_cut_short(seconds: Any, whole: Any) -> Any:
    """For arrays or expressions."""
    return seconds < _WHOLE_SHARE * whole - _PAUSE_SECONDS


def representatives(
    copies: np.ndarray, labels: np.ndarray, songs: pl.DataFrame, turns: np.ndarray | None
) -> np.ndarray:
    """For each song, the row that stands for its recording within its set.

    That is the user's original, or else a whole copy, then a lossless one, then the highest bit rate, then the first.
    """

    def known(column: str, kind: type[pl.DataType]) -> pl.Expr:
        return pl.col(column).cast(kind, strict=False) if column in songs else pl.lit(None, kind)

    copy_table = songs.with_columns(
        seconds=known("seconds", pl.Float64), format=known("format", pl.String), bit_rate=known("bit_rate", pl.Float64)
    ).select("seconds", "format", "bit_rate", row=pl.int_range(pl.len()), copy=copies, label=labels)
    recording = ["copy", "label"]
    merits = {
        "turn": 0 if turns is None else turns,
        "is_whole": ~is_cut_short(pl.col("seconds"), pl.col("seconds").max().over(recording)),
        "is_lossless": pl.col("format").is_in(_LOSSLESS),
        "bit_rate": pl.col("bit_rate"),
    }
    ranked = copy_table.with_columns(**merits).sort(list(merits), descending=True, nulls_last=True, maintain_order=True)
    return ranked.with_columns(best=pl.col("row").first().over(recording)).sort("row")["best"].to_numpy()
