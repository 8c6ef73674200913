"""What a catalogue's codes and credits say: MusicBrainz work ids, ISWC, ISRC and the composer."""

import numpy as np
import polars as pl

from coversets.core.columns import text_column
from coversets.tags.titles import folded, words_in

_CODES = {"iswc": r"^T\d{10}$", "isrc": r"^[A-Z]{2}[A-Z0-9]{3}\d{7}$"}
_PLACEHOLDER = r"(?i)^(.{0,5}[0-]*|none|null|unknown|n/?a)$"
_NOBODY = ["", "the", "and", "von", "van", "arr", "trad", "traditional", "anon", "anonymous", "unknown", "various"]
_MEDLEY = r"(?i)\b(medley|mash-?up|potpourri)\b|\p{L} / \p{L}"
_SAME_COMPOSER, _OTHER_COMPOSER = 0.5, -0.7
_SAME_SECONDS = 4


def single_works(songs: pl.DataFrame) -> pl.Series:
    """Each song's work id, or null where it has none, or is a medley."""
    ids = text_column(songs, "work_id").str.to_lowercase().str.extract_all(r"[^\s;,/\x00\"\[\]]+").list.unique()
    is_medley = text_column(songs, "title").str.contains(_MEDLEY) | text_column(songs, "medley").is_in(["1", "true"])
    work = ids.list.first()
    is_real = ~work.str.contains(r"^([0-]*|none|null|unknown|nan)$")
    return songs.select(pl.when((ids.list.len() == 1) & is_real & ~is_medley.fill_null(False)).then(work)).to_series()


def _stars(keys: pl.DataFrame) -> np.ndarray:
    """Pairs of rows that join all songs which are equal in every column, and have a value in the first."""
    rows = keys.with_row_index("row").drop_nulls(keys.columns[0])
    pairs = rows.select(first=pl.col("row").first().over(keys.columns), row="row").filter(pl.first() != pl.last())
    return pairs.to_numpy().astype(np.int64).reshape(-1, 2)


def same_work_pairs(songs: pl.DataFrame, parts: pl.Series) -> np.ndarray:
    """The songs that have one work id. Where those are its several movements or `parts`, each is a song of its own."""
    table = pl.DataFrame({"work": single_works(songs), "part": parts})
    has_parts = pl.col("part").drop_nulls().n_unique().over("work") > 1
    return _stars(table.with_columns(part=pl.when(has_parts).then("part")))


def _code(songs: pl.DataFrame, name: str) -> pl.Series:
    code = text_column(songs, name).str.to_uppercase().str.replace_all(r"[\s.-]", "")
    return songs.select(pl.when(code.str.contains(_CODES[name]) & ~code.str.contains(_PLACEHOLDER)).then(code))[name]


def codes_of(songs: pl.DataFrame) -> pl.DataFrame:
    """A `row` and a `key` for each valid ISWC and ISRC."""
    return pl.concat(_code(songs, name).to_frame("key").with_row_index("row").drop_nulls() for name in _CODES)


def same_recording_pairs(songs: pl.DataFrame) -> np.ndarray:
    """The songs that have one ISRC, unless their lengths differ."""
    pairs = _stars(_code(songs, "isrc").to_frame())
    seconds = songs.select(text_column(songs, "seconds").cast(pl.Float64, strict=False)).to_series().to_numpy()
    return pairs[~(np.abs(seconds[pairs[:, 0]] - seconds[pairs[:, 1]]) > _SAME_SECONDS)]


def people_in(credit: pl.Expr) -> pl.Expr:
    """The surnames in a list of names, which may be written either way round."""
    names = folded(credit.str.replace_all("&", ";")).str.replace_all(r"[,/+]| and | - ", ";").str.split(";")
    surname = words_in(pl.element().str.replace_all(r"\(.*?\)", "")).str.extract(r"(\S+)$")
    return names.list.eval(surname.filter(~surname.is_in(_NOBODY)))


class Composers:
    """The log odds that pairs of songs are one, by whether they share a composer."""

    def __init__(self, songs: pl.DataFrame) -> None:
        self._names = songs.select(people_in(text_column(songs, "composer"))).to_series()
        self._artists = songs.select(folded(text_column(songs, "artist"))).to_series()

    def __call__(self, pairs: np.ndarray) -> np.ndarray:
        first, second = (self._names.gather(end) for end in pairs.T)
        is_known = ((first.list.len() > 0) & (second.list.len() > 0)).fill_null(False).to_numpy()
        is_shared = (first.list.set_intersection(second).list.len() > 0).fill_null(False).to_numpy()
        is_own = (self._artists.gather(pairs[:, 0]) == self._artists.gather(pairs[:, 1])).fill_null(False).to_numpy()
        return is_known * np.where(is_shared, _SAME_COMPOSER * ~is_own, _OTHER_COMPOSER)  # Bands write many songs.
