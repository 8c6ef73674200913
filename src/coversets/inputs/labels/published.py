"""The ground-truth files of public data sets. Each reader gives `id` and `work`, and maybe a second id, `alias`."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.core.errors import InputError, reading
from coversets.core.graph import components
from coversets.inputs.recordings.folders import find_files
from coversets.inputs.scores.campaigns import whitespace_table
from coversets.inputs.tables.text import MAX_LINE_BYTES, fields_of, first_lines, numbered_lines, read_text

_SHS100K = re.compile(r"(\d+)\s+(\d+)$|(\d+)[\t,](\d+)[\t,].*[\t,].*[\t,]https?:")
_YOUTUBE_ID = re.compile(r"(?:v=|youtu\.be/)([\w-]+)")
_SCHEMA = dict.fromkeys(["id", "work", "alias"], pl.String)

Entry = tuple[str, str | None, str | None]


def _frame(entries: Iterable[Entry]) -> pl.DataFrame:
    return pl.DataFrame(list(entries), _SCHEMA, orient="row").unique(maintain_order=True)


def from_folders(folder: Path) -> pl.DataFrame:
    """A folder per work. A file beside those folders is a lone song."""
    names = [name for name in find_files([folder]).files if not name.rpartition("/")[2].startswith(".")]
    while (
        names
        and all("/" in name for name in names)
        and len({name.split("/")[0] for name in names}) == 1
        and all(name.count("/") > 1 for name in names)
    ):
        names = [name.split("/", 1)[1] for name in names]
    if not any("/" in name for name in names):
        raise InputError(f"{folder}: labels need a folder per work, with the versions inside")
    return _frame((name, name.split("/")[0] if "/" in name else None, None) for name in names)


def from_text(path: Path, data: bytes) -> tuple[pl.DataFrame, bool] | None:
    """The labels, and whether the format leaves lone songs out. None if it is no format that we know."""
    lines = [line.strip() for line in first_lines(data, 60) if line.strip() and not line.startswith("#")]
    if data.lstrip()[:1] == b"{":
        return _frame(_json_entries(path, data)), False
    if any("<SEP>" in line for line in lines):
        return _linked(_second_hand_songs(path, data)), False
    if lines and re.fullmatch(r"[^ ]+ (0|Q0) [^ ]+ -?\d+", " ".join(fields_of(lines[-1]))):
        return _qrels(path, data), True
    if lines and _SHS100K.match(lines[-1]):
        return _frame(_shs100k(path, data)), False
    if (
        lines
        and re.fullmatch(r"[^/\t]+/[^/\t]+", lines[-1])
        and not any(re.search(r"[,;]\s*\S+$", line) and "/" not in line for line in lines)
    ):
        other = path.with_name({"list1": "list2", "list2": "list1"}.get(path.stem, path.stem) + path.suffix)
        both = data + b"\n" + (read_text(other) if other.is_file() else b"")  # covers80 has a version in each list.
        return _frame((line, line.split("/")[0], None) for _, line in numbered_lines(both) if "/" in line), False
    return None


def _shs100k(path: Path, data: bytes) -> Iterator[Entry]:
    started = False
    for number, line in numbered_lines(data):
        if found := _SHS100K.match(line):
            work, version = filter(None, found.groups())
            started = True
            yield f"{work}-{version}", work, f"{work}_{version}"
        elif started:
            raise InputError(f"{path}, line {number}: expected a set number and a version number")


def _second_hand_songs(path: Path, data: bytes) -> pl.DataFrame:
    pairs, clique = [], None
    for number, line in numbered_lines(data):
        if line.startswith("%"):
            clique = f"%{number}"
        elif "<SEP>" in line and not line.startswith("#"):
            if clique is None:
                raise InputError(f"{path}, line {number}: a track comes before any line that opens a clique with %")
            pairs.append((line.split("<SEP>")[0].strip(), clique, True))
        elif clique and not line.startswith("#"):
            raise InputError(f"{path}, line {number}: expected track<SEP>artist<SEP>performance")
    return pl.DataFrame(pairs, {"a": pl.String, "b": pl.String, "same": pl.Boolean}, orient="row")


def _qrels(path: Path, data: bytes) -> pl.DataFrame:
    table = whitespace_table(path, data, ["a", "iteration", "b", "relevance"])
    return _linked(table.frame.select("a", "b", same=table.numbers("relevance") > 0), keep_second=True)


def _linked(pairs: pl.DataFrame, *, keep_second: bool = False) -> pl.DataFrame:
    """Songs that a chain of pairs joins are one work."""
    names = pl.concat([pairs["a"], pairs["b"]]).unique().sort()
    first, second = (names.search_sorted(pairs.filter("same")[end]).to_numpy() for end in "ab")
    works = components(len(names), first, second) if len(names) else np.zeros(0, int)
    frame = pl.DataFrame({"id": names, "work": pl.Series(works).cast(pl.String)})
    return frame if keep_second else frame.filter(pl.col("id").is_in(pairs["a"].implode()))


def _json_entries(path: Path, data: bytes) -> Iterator[Entry]:
    """Da-TACOS nests performances in works. Discogs-VI's light files list versions by clique."""
    try:
        if b'"clique_id"' in data[:4096]:
            yield from _cliques(path, numbered_lines(data))
            return
        for work, versions in json.loads(data).items():
            if isinstance(versions, dict):
                yield from ((name, work, None) for name in versions)
            else:
                yield from ((str(version["version_id"]), work, _youtube_id(version)) for version in versions)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not whole JSON ({error.msg})") from error
    except (AttributeError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: JSON, but neither Da-TACOS metadata nor Discogs-VI cliques") from error


def from_json_lines(path: Path) -> pl.DataFrame:
    """Discogs-VI's full files run to gigabytes, so they are read a line at a time."""
    with reading(path), path.open("rb") as file:
        lines = enumerate(iter(lambda: file.readline(16 * MAX_LINE_BYTES), b""), 1)
        return _frame(_cliques(path, ((number, line) for number, line in lines if line.strip())))


def _cliques(path: Path, lines: Iterable[tuple[int, Any]]) -> Iterator[Entry]:
    for number, line in lines:
        try:
            clique = json.loads(line)
            yield from (
                (str(version["version_id"]), str(clique["clique_id"]), _youtube_id(version))
                for version in clique["versions"]
            )
        except (ValueError, AttributeError, LookupError, TypeError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: expected a whole clique, with clique_id and versions") from error


def _youtube_id(version: dict[str, Any]) -> str | None:
    found = (_YOUTUBE_ID.search(video["url"]) for video in version.get("youtube_video", ()))
    return str(version.get("youtube_id") or "") or next((match[1] for match in found if match), None)
