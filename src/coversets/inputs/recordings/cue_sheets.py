"""Cue sheets, beside an album's file or inside it. Their tracks are songs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from coversets.core.errors import InputError
from coversets.core.tracks import Track
from coversets.inputs.recordings.embedded_sheets import LARGEST_SHEET, embedded_sheet
from coversets.inputs.recordings.folders import AUDIO_SUFFIXES

_ENCODINGS = [
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1251", "cp932", "gb18030", "cp949", "cp1250",
]  # fmt: skip
_LINE = re.compile(r'\s*(?:REM\s+)?(\w+)\s+(?:"(.*)"|(.*?))\s*$', re.IGNORECASE)
_FILE = re.compile(r'\s*FILE\s+(?:"(.*)"|(.*?))(?:\s+(?:WAVE|MP3|AIFF|FLAC|APE|BINARY|MOTOROLA))?\s*$', re.IGNORECASE)
_START = re.compile(r"0*1\s+(\d{1,4}):(\d\d?)[:.](\d\d?)")
_TAGS = {"TITLE": "title", "PERFORMER": "artist", "DATE": "date", "SONGWRITER": "composer", "COMPOSER": "composer"}
_FRAMES_A_SECOND = 75


@dataclass
class _Entry:
    number: int
    tags: dict[str, str] = field(default_factory=dict)
    file: str = ""  # That of its INDEX 01. Its pregap may lie in the one before.
    start: float | None = None


def with_tracks(
    files: dict[str, Path], beside: dict[str, Path]
) -> tuple[dict[str, Path | Track], list[tuple[str, str]]]:
    """The audio files by id, with each album in its tracks, and the sheets `beside` them that cannot be used.

    A sheet can only name files that are among these, in its own folder or below.
    """
    by_folder, tracks, skipped = defaultdict(list), dict[Path, list[tuple[int, Track]]](), []
    for path in files.values() if beside else ():
        for folder in path.parents[:2]:
            by_folder[folder].append(path)
    for name, sheet in beside.items():
        try:
            tracks = _tracks_of(_text_of(sheet), sheet, by_folder[sheet.parent]) | tracks
        except InputError as error:
            skipped.append((name, f"a cue sheet that {error}"))
    items: dict[str, Path | Track] = {}
    for name, path in files.items():
        try:
            found = tracks.get(path) or _own_tracks(path)
        except InputError as error:
            found = []
            skipped.append((f"{name}#", f"a cue sheet that {error}, so the file is taken whole"))
        items.update({name if track.is_whole else f"{name}#{number:02}": track for number, track in found})
        if not found:
            items[name] = path
    return items, skipped


def files_named_by(sheet: Path) -> list[Path]:
    """The audio files of a sheet that the user names."""
    audio = [path for pattern in ("*", "*/*") for path in sheet.parent.glob(pattern) if _is_audio(path)]
    try:
        return list(_tracks_of(_text_of(sheet), sheet, sorted(audio)))
    except InputError as error:
        raise InputError(f"{sheet}: a cue sheet that {error}") from error


def _is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def _own_tracks(path: Path) -> list[tuple[int, Track]]:
    entries = list(_entries(text)) if (text := embedded_sheet(path)) else []
    return _timed(entries, path) if len({entry.file for entry in entries}) == 1 else []


def _text_of(sheet: Path) -> str:
    import chardet  # It is slow to load. Unlike charset-normalizer, it can tell code pages apart from a few words.

    try:
        if not sheet.is_file() or sheet.stat().st_size > LARGEST_SHEET:
            raise InputError(f"is no file of under {LARGEST_SHEET >> 20} MiB")
        data = sheet.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from error
    return data.decode(chardet.detect(data, include_encodings=_ENCODINGS)["encoding"] or "utf-8", "replace")


def _entries(text: str) -> Iterator[_Entry]:
    """The audio tracks, each with the album's tags where it has none of its own."""
    album, file = _Entry(0), ""
    entries, audio = [album], []
    for line in text.lstrip("\ufeff").splitlines():
        if named := _FILE.match(line):
            file = named[1] or named[2]
        elif found := _LINE.match(line):
            command, value, entry = found[1].upper(), (found[2] or found[3] or "").strip(), entries[-1]
            if command == "TRACK" and (number := re.match(r"\d{1,4}", value)):
                entries.append(_Entry(int(number[0])))
                audio += entries[-1:] if "MODE" not in value.upper() else []
            elif command == "INDEX" and (time := _START.fullmatch(value)):
                entry.file, entry.start = file, 60 * int(time[1]) + int(time[2]) + int(time[3]) / _FRAMES_A_SECOND
            elif value and command in (*_TAGS, "ISRC"):
                entry.tags[_TAGS.get(command, "isrc")] = value
    shared = {"album" if name == "title" else name: value for name, value in album.tags.items()}
    for entry in audio:
        if entry.start is None:
            raise InputError(f"has no INDEX 01 for track {entry.number}")
        yield _Entry(entry.number, shared | entry.tags, entry.file, round(entry.start, 3))


def _tracks_of(text: str, sheet: Path, audio: list[Path]) -> dict[Path, list[tuple[int, Track]]]:
    by_file = defaultdict(list)
    for entry in _entries(text):
        by_file[entry.file].append(entry)
    if not by_file:
        raise InputError("has no tracks")
    files = {name: _file_for(name, sheet, audio, is_only=len(by_file) == 1) for name in by_file}
    if not any(files.values()):
        raise InputError(f"names {next(iter(files))!r}, which is not in its folder")
    return {path: _timed(by_file[name], path) for name, path in files.items() if path}


def _file_for(name: str, sheet: Path, audio: list[Path], *, is_only: bool) -> Path | None:
    """The file by its name, in any letter case, or else in another format, or else by the sheet's own name."""

    def plain(path: Path | PureWindowsPath) -> str:
        return normalize("NFC", path.as_posix()).casefold()

    given, below = PureWindowsPath(name or "?"), {plain(path.relative_to(sheet.parent)): path for path in audio}
    wanted = [plain(given), plain(PureWindowsPath(given.name)), *[plain(Path(sheet.name))] * is_only]
    for spelling in wanted:
        stem = spelling.rpartition(".")[0] or spelling
        alike = (path for known, path in below.items() if stem in (known, known.rpartition(".")[0]))
        if found := below.get(spelling) or next(alike, None):
            return found
    return None


def _timed(entries: list[_Entry], path: Path) -> list[tuple[int, Track]]:
    """A pregap stays with the track before it, as on a player."""
    starts = [entry.start or 0 for entry in entries] if len(entries) > 1 else [0]
    if starts != sorted(set(starts)) or len({entry.number for entry in entries}) < len(entries):
        raise InputError("has tracks out of order")
    spans = zip(entries, starts, [*starts[1:], None], strict=True)
    return [(entry.number, Track(path, start, end, entry.tags)) for entry, start, end in spans]
