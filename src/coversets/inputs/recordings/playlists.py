"""Lists of recordings that the user names: M3U playlists, and text with a path per line."""

import codecs
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from unicodedata import normalize
from urllib.parse import unquote

from coversets.core.errors import reading
from coversets.core.paths import absolute, is_file
from coversets.inputs.recordings.folders import AUDIO_SUFFIXES
from coversets.inputs.tables.text import read_text

PLAYLIST_SUFFIXES = (".m3u", ".m3u8")
_FILE_URL = re.compile(r"(?i)file:(?://(?![a-z]:)([^/]*))?(?:/*(?=[a-z]:/))?(.*)")
_URL = re.compile(r"[A-Za-z][\w+.-]+://")

_Listing = Callable[[Path], dict[str, str]]


def is_audio_list(path: Path, lines: list[str]) -> bool:
    """Whether a file lists recordings, by its suffix or because most of its lines name audio files."""
    entries = [line.strip().strip('"') for line in lines if not line.startswith("#")]
    named = sum(PurePath(entry).suffix.lower() in AUDIO_SUFFIXES and "\t" not in entry for entry in entries)
    return path.suffix.lower() in (*PLAYLIST_SUFFIXES, ".list") or 2 * named > len(entries)


def read_list(path: Path) -> bytes:
    """A list's bytes. Players copy each title and path in its own encoding, so only UTF-16 is converted as a whole."""
    with reading(path):
        data = path.read_bytes()
    return read_text(path) if data.isascii() or b"\0" in data else data.removeprefix(codecs.BOM_UTF8)


def listed_files(path: Path, data: bytes) -> dict[str, Path | None]:
    """Each entry as it is written, and its file. A URL has none, since nothing is fetched."""
    listing = cache(_names_by_composed_form)
    lines = (line for line in data.splitlines() if line.strip() and not line.lstrip().startswith(b"#"))
    return {_as_text(line).strip(): _file_of(line, path.parent, listing) for line in lines}


def _as_text(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")


def _file_of(line: bytes, folder: Path, listing: _Listing) -> Path | None:
    """The file that an entry names, in the first spelling that exists. None for a URL, or a share that is not here."""
    line = line.replace(b"\0", b"")
    entry, verbatim = _as_text(line).strip().strip('"'), line.decode(errors="surrogateescape")
    missing: Path | None
    if url := _FILE_URL.fullmatch(entry):
        host, name = (url[1] or "").lower(), _unquoted(url[2])
        missing = Path(name) if host in ("", "localhost") else None
        spellings = [missing] if missing else _on_share(host, name)
    elif _URL.match(entry):
        return None
    else:
        # Lists from Windows have backslashes, VLC's are percent-encoded, and covers80's have no extension.
        names = (verbatim, entry, entry.replace("\\", "/"), _unquoted(entry), f"{entry}.mp3")
        spellings, missing = [base / name for base in (folder, Path()) for name in names], folder / names[2]
    on_disk = (_as_on_disk(spelling, listing) for spelling in spellings)
    file = next(filter(is_file, spellings), None) or next(filter(is_file, on_disk), missing)
    return file and absolute(file)


def _unquoted(text: str) -> str:
    return unquote(text, errors="surrogateescape").replace("\0", "")


def _on_share(host: str, name: str) -> list[Path]:
    """Where `file://host/share/...` can be: a UNC path, or else this computer's own path, or a usual mount point."""
    if os.name == "nt":
        return [Path(f"//{host}{name}")]
    return [Path(mount + name) for mount in ("", f"/{host}", "/Volumes")]


def _as_on_disk(path: Path, listing: _Listing) -> Path:
    """The path with each part's accents composed or decomposed as its folder has them."""
    found = Path()
    for part in path.parts:
        found /= part if part.isascii() else listing(found).get(normalize("NFC", part), part)
    return found


def _names_by_composed_form(folder: Path) -> dict[str, str]:
    with suppress(OSError):
        return {normalize("NFC", path.name): path.name for path in folder.iterdir()}
    return {}
