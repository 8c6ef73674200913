"""What the user knows: pairs that are one song or are not, and songs that are originals."""

from os import PathLike
from typing import Any

import polars as pl

from coversets.core.errors import InputError
from coversets.inputs.labels.ids import ID_HEADERS, id_table
from coversets.inputs.tables.table import is_frame, read_table


def read_known(source: Any) -> pl.DataFrame:
    """`a`, `b` and a boolean `same` that is null for undecided, from a file, a frame or a sequence of such triples.

    `again` marks the rows that a report has given out before.
    """
    if not isinstance(source, str | PathLike) and not is_frame(source):
        triples = [[None if cell is None else str(cell) for cell in triple] for triple in source]
        if any(len(triple) != 3 for triple in triples):
            raise InputError("known: each item must be (a, b, same)")
        source = pl.DataFrame(triples, dict.fromkeys(["a", "b", "same"], pl.String), orient="row")
    table = read_table(source, {"a": (), "b": (), "same": (), "again": ()}, ["a", "b", "same"])
    pairs = pl.DataFrame([table.spaced_text("a"), table.spaced_text("b"), table.flags("same")])
    if (is_absurd := (pairs["a"] == pairs["b"]) & ~pairs["same"]).any():
        table.refuse(is_absurd.arg_true()[0], "a song cannot differ from itself")
    return pairs.with_columns(again=table.flags("again").fill_null(False) if "again" in table else False)


def read_originals(source: Any) -> pl.DataFrame:
    """`id` and a boolean `original`, from a list of songs, or from a table that may have such a column."""
    table = id_table(source, {"id": ID_HEADERS, "original": ("is_original",)})
    flags = table.flags("original").fill_null(False) if "original" in table else True
    return table.spaced_text("id").to_frame().with_columns(original=flags)
