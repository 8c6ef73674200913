"""Neighbour lists: tables of `query, match, distance` or `similarity`, sparse matrices, and FAISS results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import polars as pl

from coversets.cells import unguarded
from coversets.errors import InputError, OptionError
from coversets.graph import Graph
from coversets.inputs.loaded import Lists, numbered
from coversets.inputs.numbers import NumberError, parse_numbers
from coversets.inputs.tables import Table, plain_text
from coversets.progress import log

MAX_SONGS = 200_000_000
VALUE_COLUMNS = {"distance": ("dist", "dissimilarity"), "similarity": ("sim",), "score": ("value", "weight")}
COLUMNS = {
    "query": ("query_id", "qid", "source"),
    "match": ("match_id", "neighbour", "neighbor", "neighbour_id", "neighbor_id", "candidate", "target", "doc"),
    **VALUE_COLUMNS,
}
_SAMPLE_ROWS = 100_000
_PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"

Refuse = Callable[[int, str], NoReturn]


def from_table(table: Table, kind: str | None) -> Lists:
    return from_frame(table.frame.lazy(), kind, table.name, table.refuse, guarded=table.unit == "line")


def from_frame(
    frame: pl.LazyFrame, kind: str | None, name: str | Path, refuse: Refuse, *, guarded: bool = False
) -> Lists:
    """The frame has our column names. It is read a column at a time, so that only compact arrays are held."""
    columns = frame.collect_schema().names()
    column = next((column for column in (kind, *VALUE_COLUMNS) if column in VALUE_COLUMNS and column in columns), None)
    if column is None:
        raise InputError(f"{name}: neighbour lists need a distance or a similarity column")
    ids, queries, matches = _coded(frame, refuse, guarded)
    if not len(queries):
        raise InputError(f"{name}: has no rows")
    try:
        values = parse_numbers(_column(frame, pl.col(column))).to_numpy()
    except NumberError as error:
        refuse(error.index, f"the {column} {error}")
    stated = None if column == "score" else column
    return from_pairs(pl.DataFrame({"id": ids}), queries, matches, values, kind, str(name), stated)


def _column(frame: pl.LazyFrame, expression: pl.Expr) -> pl.Series:
    return frame.select(expression).collect(engine="streaming").to_series()


def _coded(frame: pl.LazyFrame, refuse: Refuse, guarded: bool) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The sorted ids, and both columns as rows of them."""
    ends = ("query", "match")
    for end in ends:
        plain_text(frame.select(end).head(0).collect().to_series())
    if (codes := _as_row_numbers(frame, ends)) is not None:
        return _recoded(pl.Series(np.arange(max(int(code.max()) for code in codes) + 1)), codes)
    categories = pl.Categories.random()
    texts = [_column(frame, pl.col(end).cast(pl.String).cast(pl.Categorical(categories))) for end in ends]
    codes = [text.to_physical().cast(pl.Int32).fill_null(-1).to_numpy() for text in texts]
    count = max(int(code.max(initial=-1)) for code in codes) + 1
    names = plain_text(pl.Series(np.arange(count, dtype=np.uint32)).cat.to(pl.Categorical(categories)).cast(pl.String))
    is_blank = np.r_[names.is_null().to_numpy(), True]
    for end, code in (
        zip(ends, codes, strict=True) if names.has_nulls() or any(text.has_nulls() for text in texts) else ()
    ):
        for row in np.flatnonzero(is_blank[code])[:1]:
            refuse(int(row), f"the {end} is missing")
    if names.head(100).str.contains(_PLAIN_INTEGER).all() and names.str.contains(_PLAIN_INTEGER).all():
        return _recoded(names.cast(pl.Int64), codes)
    is_ascii = names.str.len_bytes().sum() == names.str.len_chars().sum()
    names = unguarded(names) if guarded else names
    return _recoded(names if is_ascii else names.str.normalize("NFC"), codes)


def _as_row_numbers(frame: pl.LazyFrame, ends: tuple[str, str]) -> list[np.ndarray] | None:
    """Both columns, if they hold small whole numbers and nothing else. `007` is text."""
    codes = []
    for end in ends:
        kind, numbers = frame.collect_schema()[end], pl.col(end).cast(pl.Int32, strict=False)
        if kind == pl.String:
            is_plain = ~pl.col(end).str.starts_with("0") | (pl.col(end) == "0")
            numbers = pl.when(is_plain & ~pl.col(end).str.starts_with("+")).then(numbers)
        if not (kind.is_integer() or kind == pl.String) or _column(frame.head(100), numbers).has_nulls():
            return None
        column = _column(frame, numbers)
        if column.is_empty() or column.has_nulls():
            return None
        codes.append(code := column.to_numpy())
        if code.min() < 0 or code.max() > 4 * len(code):
            return None
    return codes


def _recoded(names: pl.Series, codes: list[np.ndarray]) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    used = np.zeros(len(names), bool)
    for code in codes:
        used[code] = True
    if used.all() and names.dtype.is_integer() and (names.to_numpy() == np.arange(len(names))).all():
        return names, codes[0], codes[1]
    order = np.flatnonzero(used)[names.filter(used).arg_sort().to_numpy()]
    ids = names.gather(order)
    is_first = (ids != ids.shift(1)).fill_null(True).to_numpy()
    rows = np.zeros(len(names), np.int32)
    rows[order] = np.cumsum(is_first) - 1
    return ids.filter(is_first), rows[codes[0]], rows[codes[1]]


def from_pairs(
    songs: pl.DataFrame, queries: np.ndarray, matches: np.ndarray, values: np.ndarray, kind: str | None, name: str,
    stated: str | None = None, *, best_first: bool = True,
) -> Lists:  # fmt: skip
    """`stated` is what the format says that the values are. `best_first` is whether lists may be in rank order."""
    if kind not in (None, "neighbours", "distance", "similarity"):
        raise OptionError(f"{name}: holds neighbour lists, not {kind}")
    values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
    sample = queries[:_SAMPLE_ROWS], matches[:_SAMPLE_ROWS], values[:_SAMPLE_ROWS]
    claimed = kind if kind in ("distance", "similarity") else stated
    side = (
        _self_match_side(*sample)
        or (_order_side(*sample) if best_first and not claimed else 0)
        or _mutual_side(*sample)
    )
    if claimed is None and not side:
        raise InputError(
            f"{name}: cannot tell whether low or high values are close: say --kind distance or --kind similarity"
        )
    if claimed and side == (1 if claimed == "distance" else -1):
        log.warning(f"{name} is read as {claimed} lists, but its values look like the opposite: see --kind.")
    similarity = claimed == "similarity" if claimed else side > 0
    graph = Graph.from_pairs(len(songs), queries, matches, -values if similarity else values)
    if len(graph.distances) and graph.distances.min() == -np.inf:
        at = int(graph.distances.argmin())
        pair = songs["id"].gather([graph.queries[at], graph.matches[at]]).to_list()
        raise InputError(f"{name}: {pair[0]!r} and {pair[1]!r}: a pair cannot be infinitely close")
    return Lists(songs=songs, graph=graph, similarity=similarity)


def _self_match_side(queries: np.ndarray, matches: np.ndarray, values: np.ndarray) -> int:
    """1 if high is close, -1 if low is, 0 if this does not tell. Zero and -1 can be fillers."""
    own, others = (values[chosen & np.isfinite(values)] for chosen in (queries == matches, queries != matches))
    if not len(own) or not len(others) or np.isin(own, (0, -1)).all() or others.min() == others.max():
        return 0
    low, high = np.quantile(others, (0.05, 0.95))
    return int(np.median(own) > high) - int(np.median(own) < low)


def _order_side(queries: np.ndarray, matches: np.ndarray, values: np.ndarray) -> int:
    within = (queries[1:] == queries[:-1]) & (queries != matches)[1:] & (queries != matches)[:-1]
    falls, rises = (within & (values[1:] < values[:-1])).sum(), (within & (values[1:] > values[:-1])).sum()
    return int(falls > 0 and not rises) - int(rises > 0 and not falls)


def _mutual_side(queries: np.ndarray, matches: np.ndarray, values: np.ndarray) -> int:
    """A song's nearest list it back more often than the last in its list do."""
    pairs = pl.DataFrame({"query": queries, "match": matches, "value": values}).filter(
        pl.col("value").is_finite(), pl.col("query") != pl.col("match"), pl.col("match").is_in(np.unique(queries))
    )
    keys, reversed_keys = (
        pl.col(a).cast(pl.Int64) * 2**32 + pl.col(b) for a, b in (("query", "match"), ("match", "query"))
    )
    place = (pl.col("value").rank() / (pl.len() + 1)).over("query")
    correlation = (
        pairs.select(pl.corr(place, keys.is_in(reversed_keys.implode()).cast(pl.Float64))).item()
        if len(pairs) > 25
        else 0
    )
    score = np.nan_to_num(correlation or 0) * np.sqrt(len(pairs))
    return int(np.sign(score)) if abs(score) > 5 else 0


def from_sparse(matrix: Any, kind: str | None, name: str) -> Lists:
    """Stored entries are the known pairs, zeros included."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not 0 < matrix.shape[0] <= MAX_SONGS:
        raise InputError(f"{name}: a sparse matrix must be square, with 1 to {MAX_SONGS:,} rows, not {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name}: holds {matrix.dtype}, not real numbers")
    entries = matrix.tocoo()
    return from_pairs(numbered(matrix.shape[0]), entries.row, entries.col, entries.data, kind, name, best_first=False)


def from_search_results(values: np.ndarray, indices: np.ndarray, kind: str | None, name: str) -> Lists:
    """The two arrays of a FAISS or scikit-learn search, in either order. Row `i` is song `i`, and -1 is no match."""
    if values.dtype.kind in "iu" and indices.dtype.kind == "f":
        values, indices = indices, values
    if values.shape != indices.shape or values.ndim != 2 or indices.dtype.kind not in "iu" or not values.size:
        raise InputError(
            f"{name}: search results are scores and integer indices, both of the shape (songs, neighbours)"
        )
    if (size := max(len(indices), int(indices.max()) + 1)) > MAX_SONGS:
        raise InputError(f"{name}: has the index {size - 1:,}, but indices must be row numbers below {MAX_SONGS:,}")
    found = indices >= 0
    queries = np.repeat(np.arange(len(indices), dtype=np.int32), found.sum(axis=1))
    return from_pairs(numbered(size), queries, indices[found], values[found], kind, name)
