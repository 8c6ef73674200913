"""Pairs that the user knows to be one song, or not: a table of `a,b,same`."""

from os import PathLike
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse
from scipy.sparse.csgraph import breadth_first_order

from coversets.core.collection import Known
from coversets.core.errors import InputError
from coversets.core.graph import components
from coversets.inputs.labels.ids import locate
from coversets.inputs.tables.table import is_frame, read_table

_ANSWERS = {"1": True, "1.0": True, "1,0": True, "true": True, "yes": True, "y": True, "same": True} | {
    "0": False, "0.0": False, "0,0": False, "false": False, "no": False, "n": False, "different": False,
}  # fmt: skip


def read_known(source: Any) -> pl.DataFrame:
    """`a`, `b` and a boolean `same` that is null for undecided, from a file, a frame or a sequence of such triples."""
    if not isinstance(source, str | PathLike) and not is_frame(source):
        triples = [[None if cell is None else str(cell) for cell in triple] for triple in source]
        if any(len(triple) != 3 for triple in triples):
            raise InputError("known: each item must be (a, b, same)")
        source = pl.DataFrame(triples, dict.fromkeys(["a", "b", "same"], pl.String), orient="row")
    table = read_table(source, {"a": (), "b": (), "same": ()}, ["a", "b", "same"])
    answers = table.text("same", required=False)
    same = answers.str.to_lowercase().replace_strict(_ANSWERS, default=None, return_dtype=pl.Boolean)
    for row in (same.is_null() & answers.is_not_null()).arg_true()[:1]:
        table.refuse(row, f"same must be 1 or 0, not {answers[row]!r}")
    return pl.DataFrame([table.text("a"), table.text("b"), same])


def with_own_ids(ids: pl.Series, pairs: pl.DataFrame) -> pl.DataFrame:
    """The pairs, spelled as the songs' ids are. One that names no song is an error."""
    names = pl.concat([pairs["a"], pairs["b"]])
    rows = locate(names, ids)
    if (rows < 0).any():
        raise InputError(f"known pairs: {names[int(np.argmin(rows))]!r} is not a song of the input")
    spelled = ids.gather(rows).cast(pl.String)
    return pairs.with_columns(a=spelled[: len(pairs)], b=spelled[len(pairs) :])


def known_for(ids: pl.Series, pairs: pl.DataFrame) -> Known:
    """The decided pairs as rows. A contradiction is an error."""
    if (pairs := pairs.drop_nulls("same")).is_empty():
        return Known()
    rows = np.sort(locate(pl.concat([pairs["a"], pairs["b"]]), ids).reshape(2, -1).T)
    is_same = pairs["same"].to_numpy()
    same, different = np.unique(rows[is_same], axis=0), np.unique(rows[~is_same], axis=0)
    same = same[same[:, 0] != same[:, 1]]
    groups = components(len(ids), *same.T)
    for a, b in different[groups[different[:, 0]] == groups[different[:, 1]]][:1]:
        chain = " = ".join(repr(ids[int(row)]) for row in _chain(len(ids), same, a, b))
        raise InputError(f"known pairs contradict each other: {ids[int(a)]!r} and {ids[int(b)]!r} differ, but {chain}")
    return Known(same, different)


def _chain(size: int, same: np.ndarray, start: int, end: int) -> list[int]:
    graph = scipy.sparse.csr_array((np.ones(len(same)), tuple(same.T)), (size, size))
    _, previous = breadth_first_order(graph, end, directed=False)
    chain = [start]
    while chain[-1] != end:
        chain.append(previous[chain[-1]])
    return chain
