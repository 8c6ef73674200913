"""A result's sets as M3U playlists."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from coversets.core.paths import is_file

_CONTROLS_AND_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_NOT_IN_NAMES, _LONGEST_NAME = re.compile(r'[\\/:*?"<>|]'), 120  # Bytes.
_SPELLED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


def write_playlists(folder: Path, songs: pl.DataFrame, root: Path) -> None:
    """Write one per set, named by its title, with absolute paths and the likely original first."""
    in_sets = songs.with_columns(pl.col("set").cast(pl.Int64, strict=False)).drop_nulls("set")
    for (number,), members in in_sets.sort(pl.col("is_original").ne_missing("1"), maintain_order=True).group_by("set"):
        lines = ["#EXTM3U", *(line for song in members.iter_rows(named=True) for line in _lines_for(song, root))]
        title = _NOT_IN_NAMES.sub(" ", _title_of(members.row(0, named=True))).encode()[:_LONGEST_NAME]
        name = f"{' '.join(title.decode(errors='ignore').split()).strip('. ')} (set {number}).m3u8".strip()
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def playlists_in(folder: Path) -> list[Path]:
    """Those that `write_playlists` has written there."""
    named = (file for file in folder.iterdir() if re.search(r"\(set \d+\)\.m3u8$", file.name) and file.is_file())
    return [file for file in named if re.match(rb"#EXTM3U\s+#EXTINF:-1,", file.read_bytes())]


def one_line(text: str) -> str:
    return _CONTROLS_AND_BREAKS.sub(" ", text)


def _title_of(song: dict[str, Any]) -> str:
    return one_line(str(song.get("title") or PurePosixPath(song["id"]).stem))


def _lines_for(song: dict[str, Any], root: Path) -> list[str]:
    """A cue sheet's track is its album's file, with the times as VLC takes them."""
    artist = one_line(f"{song['artist']} - ") if song.get("artist") and song.get("title") else ""
    name, times = song["id"], []
    if isinstance(start := song.get("start"), float) and not is_file(root / name):
        name = name.rpartition("#")[0]
        times = [f"#EXTVLCOPT:start-time={start:.1f}", f"#EXTVLCOPT:stop-time={start + float(song['seconds']):.1f}"]
    return [f"#EXTINF:-1,{artist}{_title_of(song)}", *times, _entry_for(_file_of(name, root))]


def _file_of(name: str, root: Path) -> Path:
    """The file that has this id, in which bytes that are not UTF-8 are spelled out."""
    if is_file(root / name):
        return root / name
    return root / os.fsdecode(_SPELLED_BYTE.sub(lambda byte: bytes([int(byte[1], 16)]), name.encode()))


def _entry_for(file: Path) -> str:
    """The path, or its URL where a line of UTF-8 would not bring it back unchanged."""
    text = str(file)
    return text if text.isprintable() and text == text.strip() else file.as_uri()
