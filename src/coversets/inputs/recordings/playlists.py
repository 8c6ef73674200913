"""Lists of recordings that the user names: M3U playlists, and text with a path per line."""

import re
from pathlib import Path, PurePath
from urllib.parse import urlsplit
from urllib.request import url2pathname

from coversets.core.paths import absolute, is_file
from coversets.inputs.recordings.folders import AUDIO_SUFFIXES
from coversets.inputs.tables.text import numbered_lines

PLAYLIST_SUFFIXES = (".m3u", ".m3u8")


def is_audio_list(path: Path, lines: list[str]) -> bool:
    """Whether a file lists recordings, by its suffix or because most of its lines name audio files."""
    entries = [line.strip().strip('"') for line in lines if not line.startswith("#")]
    named = sum(PurePath(entry).suffix.lower() in AUDIO_SUFFIXES and "\t" not in entry for entry in entries)
    return path.suffix.lower() in (*PLAYLIST_SUFFIXES, ".list") or 2 * named > len(entries)


def listed_files(path: Path, data: bytes) -> dict[str, Path | None]:
    """Each entry as it is written, and its file. A URL has none, since nothing is fetched."""
    return {line: _file_of(line, path.parent) for _, line in numbered_lines(data) if not line.startswith("#")}


def _file_of(entry: str, folder: Path) -> Path | None:
    """The file that an entry names, in the first spelling that exists. None for a URL."""
    entry = entry.strip('"').replace("\0", "")
    if entry.lower().startswith(("file:///", "file://localhost/")):
        entry = url2pathname(urlsplit(entry).path)
    elif re.match(r"[A-Za-z][\w+.-]+://", entry):
        return None
    # Relative to the list, or else to here. Lists from Windows have backslashes, and covers80's no extension.
    spellings = [base / name for base in (folder, Path()) for name in (entry, entry.replace("\\", "/"), f"{entry}.mp3")]
    return absolute(next(filter(is_file, spellings), spellings[1]))
