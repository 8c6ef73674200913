"""A result in the formats of other tools. Each writer takes `sets.csv` as text, and the ranking by row number."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import polars as pl

from coversets.errors import InputError

MAX_MIREX_SONGS = 20_000
_UNLISTED = 2.0
_TYPES = {"set": pl.Int64, "confidence": pl.Float64}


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


def _write_lines(path: Path, lines: pl.Series, heading: str = "") -> None:
    with path.open("wb") as file:
        file.write(heading.encode())
        lines.to_frame().write_csv(file, include_header=False, quote_style="never")


def _mirex_sparse(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    named = _named(songs, ranking, songs["id"].str.replace_all(r"[\t\r\n]", " "))
    pairs = named.select("query", pair=pl.format("{},{}", "match", rank_distances(ranking).round(8)))
    lists = pairs.group_by("query", maintain_order=True).agg(pl.col("pair").str.join("\t"))
    _write_lines(path, lists["query"] + "\t" + lists["pair"], "coversets\n")


def _trec(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    """trec_eval sorts by score and splits at white space, so scores fall with the rank and ids are escaped."""
    special = ["%", *filter(str.isspace, map(chr, range(0x3001)))]
    escapes = ["".join(f"%{byte:02X}" for byte in character.encode()) for character in special]
    named = _named(songs, ranking, songs["id"].str.replace_many(special, escapes))
    score = pl.col("rank").max() + 1 - pl.col("rank")
    _write_lines(path, named.select(pl.format("{} Q0 {} {} {} coversets", "query", "match", "rank", score)).to_series())


def _json(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    typed = _typed(songs)
    sets = (
        typed.drop_nulls("set")
        .group_by("set")
        .agg(members="id", confidence=pl.col("confidence").mean(), originals=pl.col("id").filter("is_original"))
    )
    with path.open("w", encoding="utf-8") as file:
        for opening, name, table in (
            ("{", "songs", typed),
            (",", "sets", sets.sort("set")),
            (",", "ranking", _named(songs, ranking)),
        ):
            file.write(f"{opening}{json.dumps(name)}:{table.write_json()}")
        file.write("}\n")


def _parquet(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    sets = (_typed(songs)["set"].gather(ranking[end]).alias(f"{end}_set") for end in ("query", "match"))
    with path.open("wb") as file:
        _named(songs, ranking).with_columns(sets).write_parquet(file)


def _parquet_sets(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    with path.open("wb") as file:
        _typed(songs).write_parquet(file)


def _graphml(path: Path, songs: pl.DataFrame, ranking: pl.DataFrame) -> None:
    nodes, edges = _typed(songs).rename({"id": "name"}), ranking.drop("query", "match").cast({"rank": pl.Int64})
    kinds = {pl.Int64: "long", pl.Float64: "double", pl.Boolean: "boolean"}

    def data(row: dict[str, object]) -> str:
        texts = {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in row.items()
            if value is not None
        }
        legal = {key: re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text) for key, text in texts.items()}
        return "".join(f'<data key="{key}">{escape(text)}</data>' for key, text in legal.items())

    def lines() -> Iterator[str]:
        yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        for owner, table in (("node", nodes), ("edge", edges)):
            for name, kind in table.schema.items():
                spelled = kinds.get(kind.base_type(), "string")
                yield f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{spelled}"/>'
        yield '<graph edgedefault="directed">'
        for index, row in enumerate(nodes.iter_rows(named=True)):
            yield f'<node id="n{index}">{data(row)}</node>'
        for query, match, row in zip(ranking["query"], ranking["match"], edges.iter_rows(named=True), strict=True):
            yield f'<edge source="n{query}" target="n{match}">{data(row)}</edge>'
        yield "</graph>\n</graphml>"

    with path.open("w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines())


def write_playlists(folder: Path, songs: pl.DataFrame, root: Path) -> None:
    """One per set, with absolute paths and the likely original first."""
    for (number,), members in (
        _typed(songs).drop_nulls("set").sort("is_original", descending=True, maintain_order=True).group_by("set")
    ):
        lines = ["#EXTM3U"]
        for song in members.iter_rows(named=True):
            file = root / song["id"]
            title = " - ".join(filter(None, (song.get("artist"), song.get("title")))) or file.stem
            lines += [f"#EXTINF:-1,{_one_line(title)}", str(file) if str(file).isprintable() else file.as_uri()]
        (folder / f"set-{number}.m3u8").write_text("\n".join(lines) + "\n", encoding="utf-8")


WRITERS: dict[str, Callable[[Path, pl.DataFrame, pl.DataFrame], None]] = {
    "mirex": _mirex,
    "mirex-sparse": _mirex_sparse,
    "trec": _trec,
    "json": _json,
    "parquet": _parquet,
    "parquet-sets": _parquet_sets,
    "graphml": _graphml,
}
