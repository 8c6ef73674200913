"""A result's sets as M3U playlists."""

import os
import re
from pathlib import Path, PurePosixPath

import polars as pl

from coversets.core.paths import is_file

_CONTROLS_AND_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_SPELLED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


def write_playlists(folder: Path, songs: pl.DataFrame, root: Path) -> None:
    """Write one per set, with absolute paths and the likely original first. `songs` is `sets.csv` as text."""
    in_sets = songs.with_columns(pl.col("set").cast(pl.Int64, strict=False)).drop_nulls("set")
    for (number,), members in in_sets.sort(pl.col("is_original").ne_missing("1"), maintain_order=True).group_by("set"):
        lines = ["#EXTM3U"]
        for song in members.iter_rows(named=True):
            title = " - ".join(str(song[tag]) for tag in ("artist", "title") if song.get(tag))
            title = _CONTROLS_AND_BREAKS.sub(" ", title or PurePosixPath(song["id"]).stem)
            lines += [f"#EXTINF:-1,{title}", _entry_for(_file_of(song["id"], root))]
        (folder / f"set-{number}.m3u8").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _file_of(name: str, root: Path) -> Path:
    """The file that has this id, in which bytes that are not UTF-8 are spelled out."""
    if is_file(root / name):
        return root / name
    return root / os.fsdecode(_SPELLED_BYTE.sub(lambda byte: bytes([int(byte[1], 16)]), name.encode()))


def _entry_for(file: Path) -> str:
    """The path, or its URL where a line of UTF-8 would not bring it back unchanged."""
    text = str(file)
    return text if text.isprintable() and text == text.strip() else file.as_uri()
