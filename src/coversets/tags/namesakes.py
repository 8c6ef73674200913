"""The pairs of songs that share a title or a code, found by joins and sorts, in time linear in the songs."""

import numpy as np
import polars as pl

from coversets.core.evidence import Kinship

_MOST_SHARING = 50  # A title that more songs have says nothing.
_MOST_WORDS, _LEAST_LETTERS = 8, 8  # Of a title that may be found inside a longer one.
_NEAR_IN_ORDER, _LEAST_LIKENESS = 3, 88


def _key(words: pl.Expr) -> pl.Expr:
    return words.str.replace(r"^(the|a) ", "").str.replace_all(" ", "").alias("key")


def _pairs(first: pl.DataFrame, second: pl.DataFrame, kinship: Kinship) -> pl.DataFrame:
    """The pairs of a `row` from each table that have one `key`."""
    first, second = (
        table.select("row", "key").unique().filter(pl.len().over("key") <= _MOST_SHARING) for table in (first, second)
    )
    ends = pl.col("row", "row_right").cast(pl.Int64)
    pairs = first.join(second, "key").filter(pl.col("row") != pl.col("row_right"))
    return pairs.select("key", a=pl.min_horizontal(ends), b=pl.max_horizontal(ends), kinship=pl.lit(kinship.value))


def namesakes(parts: pl.DataFrame, codes: pl.DataFrame) -> pl.DataFrame:
    """`a`, `b`, their closest `kinship`, the `key` that they share, and that as it is `shown`.

    `codes` has a `row` and a `key` each.
    """
    parts = parts.with_columns(_key(pl.col("words")))
    titles = parts.filter("is_title")
    telling = titles.filter(pl.col("key").str.len_bytes() >= _LEAST_LETTERS)
    found = [
        _pairs(codes, codes, Kinship.CODE),
        _pairs(titles, titles, Kinship.TITLE),
        _pairs(titles, parts.filter(~pl.col("is_title")), Kinship.LOOSE),
        _pairs(telling, _starts_and_ends(parts, telling["key"]), Kinship.LOOSE),
        _pairs(telling, telling.join(_misspellings(telling["key"]), "key").select("row", key="like"), Kinship.LOOSE),
    ]
    pairs = pl.concat(found).sort("kinship", "key", "a", "b").unique(["a", "b"], keep="first", maintain_order=True)
    shown = pairs.join(titles.unique("key", keep="first"), "key", "left", maintain_order="left")["words"]
    return pairs.with_columns(shown=shown.fill_null(pairs["key"]))


def _starts_and_ends(titles: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    """Each title's first and last few words, where those are one of the wanted keys."""
    split = titles.select("row", pl.col("words").str.split(" "))
    words, found = pl.col("words").list, []
    for count in range(1, _MOST_WORDS + 1):
        split = split.filter(words.len() > count)
        found += [split.select("row", _key(run.list.join(" "))) for run in (words.head(count), words.tail(count))]
    return pl.concat(found).join(wanted.to_frame(), "key", "semi")


def _misspellings(keys: pl.Series) -> pl.DataFrame:
    """Keys with one that is `like` each. A slip leaves the start or the end as it was, so they sort close together."""
    from rapidfuzz import fuzz, process

    keys, found = keys.unique(), [pl.DataFrame(schema={"key": pl.String, "like": pl.String})]
    for ordered in (keys.sort(), keys.gather(keys.str.reverse().arg_sort())):
        for step in range(1, min(_NEAR_IN_ORDER + 1, len(keys))):
            near = pl.DataFrame({"key": ordered[:-step], "like": ordered[step:]})
            digits = (pl.col(name).str.replace_all(r"\D", "") for name in near.columns)
            near = near.filter(pl.Expr.eq(*digits))
            likeness = process.cpdist(*(each.to_list() for each in near), scorer=fuzz.ratio, dtype=np.uint8)
            found.append(near.filter(likeness >= _LEAST_LIKENESS))
    return pl.concat(found)
