"""What a song's tags, or a `year` column, say about when it came out.

Every date is a latest possible one. A compilation's, a reissue's or a live album's can be decades late, so it is not
trusted to show that a recording came after another.
"""

import datetime

import numpy as np
import polars as pl

_FIRST_YEAR = 1860
_LATE_ALBUM = (
    r"(?i)\b(greatest|best of|hits|anthology|collection|essentials?|compilation|complete|definitive|ultimate|"
    r"singles|retrospective|remaster\w*|reissue|anniversary|deluxe|"
    r"box ?set|rarities|classics|legends?|gold|live|unplugged)\b"
)


def years_of(songs: pl.DataFrame, copy_of: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each song's year, infinite if unknown, and whether it is trusted.

    With `copy_of`, the row that stands for each song's recording, all copies have the date of the earliest.
    """

    def text(column: str) -> pl.Expr:
        return pl.col(column).cast(pl.String) if column in songs else pl.lit(None, pl.String)

    def year(column: str) -> pl.Expr:
        number = text(column).str.extract(r"(?:^|\D)((?:1[89]|20)\d\d)(?:\D|$|[01]\d[0-3]\d)").cast(pl.Float64)
        return pl.when(number.is_between(_FIRST_YEAR, datetime.date.today().year + 1)).then(number)

    is_compilation = ~text("compilation").str.to_lowercase().fill_null("0").is_in(["0", "false", "no", "n"])
    is_late = text("album").str.contains(_LATE_ALBUM).fill_null(False) | is_compilation
    best = pl.coalesce(year("year"), pl.min_horizontal(year("original_date"), year("date")))
    table = songs.with_columns(
        best=best.fill_null(np.inf), trusted=year("year").is_not_null() | (best.is_not_null() & ~is_late)
    )
    if copy_of is not None:
        earliest = pl.col("best", "trusted").sort_by("best", ~pl.col("trusted")).first()
        table = table.select("best", "trusted", recording=copy_of).select(earliest.over("recording"))
    return table["best"].to_numpy(), table["trusted"].to_numpy()
