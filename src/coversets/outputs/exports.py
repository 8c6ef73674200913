"""A result in the formats of other tools. Each writer takes `sets.csv` as text, and the ranking by row number."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core.columns import text_column
from coversets.core.errors import InputError
from coversets.core.formula_guard import as_text, is_plain
from coversets.outputs.files import guarded_frame, write_parquet

MAX_MIREX_SONGS = 20_000
_UNLISTED = 2.0
_ROWS_AT_ONCE = 200_000
_TYPES = {"set": pl.Int64, "confidence": pl.Float64, "original_probability": pl.Float64}


def _typed(songs: pl.DataFrame) -> pl.DataFrame:
    numbers = (pl.col(name).cast(kind, strict=False) for name, kind in _TYPES.items() if name in songs)
    return songs.with_columns(*numbers, pl.col("is_original") == "1")


def _named(songs: pl.DataFrame, ranking: pl.DataFrame, ids: pl.Series | None = None) -> pl.DataFrame:
    ids = songs["id"] if ids is None else ids
    ends = (ids.gather(ranking[end]).alias(end) for end in ("query", "match"))
    return ranking.with_columns(*ends, pl.col("rank").cast(pl.Int64))


def rank_distances(ranking: pl.DataFrame) -> pl.Series:
    """A distance below 2 that keeps the ranking's order: 1 less the probability, and a little for the rank."""
    rank = ranking["rank"].cast(pl.Float64)
    return (1 - ranking["probability"].cast(pl.Float64)).fill_null(0) + rank / (rank.max() or 1) * (
        0.01 if ranking["probability"].count() else 1
    )


def _one_line(text: str) -> str:
    return re.sub(r"[\t\r\n]", " ", text)


def write_mirex_matrix(path: Path, names: list[str], queries: np.ndarray, ranking: pl.DataFrame) -> None:
    if len(names) > MAX_MIREX_SONGS:
        raise InputError(
            f"{len(names):,} songs, and the limit for a MIREX matrix is {MAX_MIREX_SONGS:,}: use mirex-sparse"
        )
    matches, distances = ranking["match"].to_numpy(), rank_distances(ranking).to_numpy()
    starts = ranking["query"].to_numpy().searchsorted(np.arange(len(names) + 1))
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("coversets\n")
        file.writelines(f"{index}\t{_one_line(name)}\n" for index, name in enumerate(names, 1))
        file.write("\t".join(["Q/R", *map(str, range(1, len(names) + 1))]) + "\n")
        for query in queries:
            cells, listed = [str(_UNLISTED)] * len(names), slice(starts[query], starts[query + 1])
            cells[query] = "0.0"
            for match, distance in zip(matches[listed].tolist(), distances[listed].tolist(), strict=True):
                cells[match] = f"{distance:.8f}"
            file.write("\t".join([str(query + 1), *cells]) + "\n")


def _mirex(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    write_mirex_matrix(path, songs["id"].to_list(), np.arange(len(songs)), ranking)


def _write_lines(path: Path, parts: Iterable[pl.Series]) -> None:
    with path.open("wb") as file:
        for lines in parts:
            lines.to_frame().write_csv(file, include_header=False, quote_style="never")


def _mirex_sparse(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    named = _named(songs, ranking, songs["id"].str.replace_all(r"[\t\r\n]", " "))
    pairs = named.select("query", pair=pl.format("{},{}", "match", rank_distances(ranking).round(8)))
    lists = pairs.group_by("query", maintain_order=True).agg(pl.col("pair").str.join("\t"))
    _write_lines(path, [pl.Series(["coversets"]), lists["query"] + "\t" + lists["pair"]])


def _trec(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    """trec_eval sorts by score and splits at white space, so scores fall with the rank and ids are escaped."""
    special = ["%", *filter(str.isspace, map(chr, range(0x3001)))]
    escapes = ["".join(f"%{byte:02X}" for byte in character.encode()) for character in special]
    named = _named(songs, ranking, songs["id"].str.replace_many(special, escapes))
    score = pl.col("rank").max() + 1 - pl.col("rank")
    fields = named.select("query", pl.lit("Q0").alias("round"), "match", "rank", score=score, run=pl.lit("coversets"))
    with path.open("wb") as file:
        fields.write_csv(file, include_header=False, separator=" ", quote_style="never")


def _json(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    typed = pl.DataFrame([as_text(column) if column.dtype == pl.Binary else column for column in _typed(songs)])
    sets = (
        typed.drop_nulls("set")
        .group_by("set")
        .agg(members="id", confidence=pl.col("confidence").mean(), originals=pl.col("id").filter("is_original"))
    )
    with path.open("wb") as file:
        for opening, table in (
            (b'{"songs":', typed),
            (b',"sets":', sets.sort("set")),
            (b',"ranking":', _named(songs, ranking)),
        ):
            file.write(opening)
            file.flush()
            table.write_json(file)
        file.write(b"}\n")


def _parquet(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    sets = (_typed(songs)["set"].gather(ranking[end]).alias(f"{end}_set") for end in ("query", "match"))
    write_parquet(path, _named(songs, ranking).with_columns(sets))


def _parquet_sets(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    write_parquet(path, _typed(songs))


def _graphml(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    ranking, nodes = ranking.cast({"rank": pl.Int64}), _typed(songs)
    nodes = nodes.rename({"id": "name"} | ({"name": "your_name"} if "name" in nodes else {}))
    edges = ranking.drop("query", "match")
    keys = (
        f'<key id="{owner}{place}" for="{owner}" attr.name="{name}" attr.type="{_graphml_type(kind)}"/>'
        for owner, table in (("node", nodes), ("edge", edges))
        for place, (name, kind) in enumerate(zip(_xml_text(pl.Series(table.columns)), table.dtypes, strict=True))
    )
    heading = ['<?xml version="1.0" encoding="UTF-8"?>', '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">']

    def edge_lines(part: pl.DataFrame) -> pl.Series:
        data = _graphml_data(part.drop("query", "match"), "edge")
        return part.select(pl.format('<edge source="n{}" target="n{}">{}</edge>', "query", "match", data)).to_series()

    node = pl.format('<node id="n{}">{}</node>', pl.int_range(len(nodes)), _graphml_data(nodes, "node"))
    parts = chain(
        [pl.Series([*heading, *keys, '<graph edgedefault="directed">']), pl.select(node).to_series()],
        map(edge_lines, ranking.iter_slices(_ROWS_AT_ONCE)),
        [pl.Series(["</graph>", "</graphml>"])],
    )
    _write_lines(path, parts)


def _graphml_type(kind: pl.DataType) -> str:
    return (
        "boolean"
        if kind == pl.Boolean
        else "long"
        if kind.is_integer()
        else "double"
        if kind.is_numeric()
        else "string"
    )


def _graphml_data(table: pl.DataFrame, owner: str) -> pl.Expr:
    texts = (as_text(column) if is_plain(column.dtype) else _xml_text(as_text(column)) for column in table)
    cells = [pl.format(f'<data key="{owner}{place}">{{}}</data>', pl.lit(text)) for place, text in enumerate(texts)]
    return pl.concat_str(cells, ignore_nulls=True)


def _xml_text(texts: pl.Series) -> pl.Series:
    legal = texts.str.replace_all(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd")
    return legal.str.replace_many({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


def _table(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    """For a person with a spreadsheet, which needs the byte order mark to see that it is UTF-8."""
    typed = _typed(songs)
    title = pl.coalesce(text_column(typed, "title"), pl.col("id").str.extract(r"([^/]*?)(\.\w{2,4})?$"))
    is_copy = text_column(typed, "duplicate_of").is_not_null()
    role = (
        pl.when(is_copy).then(pl.lit("copy"))
        .when(pl.col("set").is_null()).then(pl.lit("alone"))
        .when(pl.col("is_original") & (pl.col("is_original").sum().over("set") == 1)).then(pl.lit("likely original"))
        .otherwise(pl.lit("version"))
    )  # fmt: skip
    ordered = typed.with_columns(title=title, role=role, is_copy=is_copy).sort(
        "set", ~pl.col("is_original"), "is_copy", nulls_last=True, maintain_order=True
    )
    first = [
        name
        for name in ("set", "title", "artist", "role", "confidence", "year", "date", "album", "id")
        if name in ordered
    ]
    rest = [
        name for name in ordered.columns if name not in (*first, "is_copy", "is_original", "original_basis", "set_kind")
    ]
    shown = ordered.select(*first, *(name for name in rest if ordered[name].count()))
    with path.open("wb") as file:
        guarded_frame(shown).write_csv(file, include_bom=True)


WRITERS: dict[str, Callable[[Path, pl.DataFrame, pl.DataFrame], None]] = {
    "mirex": _mirex,
    "mirex-sparse": _mirex_sparse,
    "trec": _trec,
    "json": _json,
    "parquet": _parquet,
    "parquet-sets": _parquet_sets,
    "graphml": _graphml,
    "table": _table,
}
