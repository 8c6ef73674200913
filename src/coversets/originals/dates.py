"""What songs' dates say about which of a set came first.

Every date is a latest possible one. A compilation's or a reissue's can be decades late, so it is weak evidence.
"""

import datetime

import numpy as np
import polars as pl

from coversets.core.columns import text_column

_FIRST_YEAR = 1860
_REISSUE = r"(?i)\b(remaster\w*|reissue\w*|anniversary|deluxe|expanded)\b"
_COMPILATION = (
    r"(?i)\b(greatest|best of|hits|anthology|collection|essentials?|compilation|complete|definitive|ultimate|"
    r"singles|retrospective|box ?set|rarities|classics|legends?|gold)\b"
)
# For a year that the user gave, a plain date, a compilation's and a reissue's: the odds that the song came before one
# that is dated just earlier, and the years in which those fall e-fold.
_ODDS, _YEARS = np.array([0.01, 0.12, 0.6, 0.9]), np.array([10, 20, 20, 30])
PLAIN = 1
_UNDATED_BY_EARLIEST, _UNDATED_AMONG_DATES = ((1960, 1990), (0.3, 1)), 0.5


def years_of(songs: pl.DataFrame, copy_of: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each song's year, infinite if unknown, and its doubt, which is above `PLAIN` where the year may be late.

    With `copy_of`, the row that stands for each song's recording, all copies have the date of the earliest.
    """

    def text(column: str) -> pl.Expr:
        return text_column(songs, column)

    def year(column: str) -> pl.Expr:
        number = text(column).str.extract(r"(?:^|\D)((?:1[89]|20)\d\d)(?:\D|$|[01]\d[0-3]\d)").cast(pl.Float64)
        return pl.when(number.is_between(_FIRST_YEAR, datetime.date.today().year + 1)).then(number)

    is_compilation = ~text("compilation").str.to_lowercase().is_in(["0", "false", "no", "n"])
    doubt = (
        pl.when(year("year").is_not_null()).then(0)
        .when(year("original_date") < year("date")).then(PLAIN)
        .when(text("album").str.contains(_REISSUE) | text("title").str.contains(_REISSUE)).then(3)
        .when(text("album").str.contains(_COMPILATION) | is_compilation).then(2)
        .otherwise(PLAIN)
    )  # fmt: skip
    best = pl.coalesce(year("year"), pl.min_horizontal(year("original_date"), year("date")))
    table = songs.select(best=best.fill_null(np.inf), doubt=doubt)
    if copy_of is not None:
        earliest = pl.col("best", "doubt").sort_by("best", "doubt").first()
        table = table.with_columns(recording=copy_of).select(earliest.over("recording"))
    return table["best"].to_numpy(), table["doubt"].to_numpy()


def date_weights(labels: np.ndarray, years: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """The log odds that each song came first, against its set's earliest dated one."""
    earliest, is_dated = np.full(labels.max() + 1, np.inf), years < np.inf
    np.minimum.at(earliest, labels, years)
    gaps = np.subtract(years, earliest[labels], out=np.zeros(len(years)), where=is_dated)
    undated = np.interp(earliest, *_UNDATED_BY_EARLIEST) * np.where(np.bincount(labels, gaps), _UNDATED_AMONG_DATES, 1)
    return np.where(is_dated, (gaps > 0) * (np.log(_ODDS[doubts]) - gaps / _YEARS[doubts]), np.log(undated[labels]))
