"""The files below folders."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import NamedTuple

from coversets.core import layout
from coversets.core.paths import absolute, common_root, id_of

AUDIO_SUFFIXES = frozenset({
    ".3g2", ".3ga", ".3gp", ".3gpp", ".aac", ".ac3", ".adts", ".aif", ".aifc", ".aiff", ".alac", ".amr", ".ape",
    ".asf", ".au", ".avi", ".bwf", ".caf", ".dff", ".dsf", ".dts", ".eac3", ".ec3", ".f4a", ".f4v", ".flac", ".flv",
    ".m2a", ".m2ts", ".m4a", ".m4b", ".m4p", ".m4r", ".m4v", ".mka", ".mkv", ".mov", ".mp1", ".mp2", ".mp3", ".mp4",
    ".mpa", ".mpc", ".mpeg", ".mpg", ".mpga", ".oga", ".ogg", ".ogv", ".opus", ".rf64", ".shn", ".spx", ".tak", ".tta",
    ".vob", ".w64", ".wav", ".wave", ".weba", ".webm", ".wma", ".wmv", ".wv",
})  # fmt: skip
# Bins, snapshots and caches, as globs for the end of a path in lower case.
_SYSTEM_FOLDERS = (
    "#recycle", "#snapshot", "@eadir", "@sharesnap",  # Synology
    "@recycle", "@recently-snapshot", ".@__*",  # QNAP
    ".recycle", ".recycle.bin", "@gmt-*", ".snapshot", ".snapshots", ".zfs",  # Samba, and the file systems below it
    "$recycle.bin", "system volume information",  # Windows
    ".trash", ".trash-*", ".local/share/trash", "timeshift*/snapshots*",  # Linux
    ".trashes", "network trash folder", "__macosx", ".appledouble",  # macOS
    ".git", ".stversions",
)  # fmt: skip
_OLD_WINDOWS_BINS = ("RECYCLER", "RECYCLED")


class Found(NamedTuple):
    files: dict[str, Path]  # By id, in order of id.
    skipped: list[tuple[str, str]]


def find_files(inputs: Sequence[Path], exclude: Sequence[str] = ()) -> Found:
    """The named files, and all files in the named folders. A folder that links reach twice counts once."""
    inputs = [absolute(path) for path in inputs]
    root = common_root(inputs)
    found, visited = Found({}, []), set[tuple[int, int]]()
    pending = sorted(inputs)
    for path in pending:  # Linked folders join the end, so that a real path wins over a link to it.
        for file in _walk(path, root, exclude, visited, pending, found.skipped) if path.is_dir() else [path]:
            if not _excluded(name := id_of(file, root), exclude):
                found.files[name] = file
    return Found(dict(sorted(found.files.items())), found.skipped)


def _excluded(name: str, patterns: Sequence[str]) -> bool:
    """A pattern is a glob or plain text, for the id, a folder of it, or any one part of it."""
    if not patterns:
        return False
    parts = name.lower().split("/")
    targets = [*parts, *("/".join(parts[:depth]) for depth in range(2, len(parts) + 1))]
    cleaned = [
        pattern.lower().replace("\\", "/").removeprefix("./").removeprefix("**/").rstrip("/") for pattern in patterns
    ]
    return any(
        target == pattern or fnmatch(target, pattern) or fnmatch(f"/{target}", pattern)
        for pattern in cleaned
        for target in targets
    )


def _is_system_folder(folder: Path) -> bool:
    if folder.name.upper() in _OLD_WINDOWS_BINS:  # Albums have these names too, but not in capitals or with such files.
        with suppress(OSError):
            return folder.name.isupper() or any(re.match(r"(?i)s-1\b|info2$", path.name) for path in folder.iterdir())
    return any(map(PurePath(str(folder).lower()).match, _SYSTEM_FOLDERS))


def _walk(
    top: Path,
    root: Path | None,
    exclude: Sequence[str],
    visited: set[tuple[int, int]],
    linked: list[Path],
    skipped: list[tuple[str, str]],
) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        skipped.append((id_of(Path(error.filename), root), f"folder cannot be read ({error.strerror})"))

    for folder, folders, files in os.walk(top, onerror=unreadable):
        status = Path(folder).stat()
        if status.st_ino and (status.st_dev, status.st_ino) in visited:
            folders.clear()
            continue
        visited.add((status.st_dev, status.st_ino))
        folders[:] = sorted(
            name
            for name in folders
            if not _is_system_folder(Path(folder, name)) and not _excluded(id_of(Path(folder, name), root), exclude)
        )
        linked += [path for name in folders if (path := Path(folder, name)).is_symlink()]
        yield from (Path(folder, name) for name in files if not name.startswith("._"))


def holds_result(folder: Path) -> bool:
    return (folder / layout.RUN).is_file() and (folder / layout.SETS).is_file()
