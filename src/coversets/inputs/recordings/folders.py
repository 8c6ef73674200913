"""The files below folders."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from coversets.core import layout
from coversets.core.paths import absolute, common_root, id_of

AUDIO_SUFFIXES = frozenset({
    ".aac", ".ac3", ".aif", ".aifc", ".aiff", ".alac", ".amr", ".ape", ".au", ".avi", ".caf", ".dff", ".dsf",
    ".dts", ".flac", ".m4a", ".m4b", ".m4p", ".m4v", ".mka", ".mkv", ".mov", ".mp2", ".mp3", ".mp4", ".mpc",
    ".oga", ".ogg", ".opus", ".shn", ".spx", ".tak", ".tta", ".w64", ".wav", ".wave", ".webm", ".wma", ".wv",
})  # fmt: skip
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "@eaDir", ".Trashes", ".Trash", ".AppleDouble", ".git", ".stversions"}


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
            if name not in _SYSTEM_FOLDERS
            and not name.startswith(".Trash-")
            and not _excluded(id_of(Path(folder, name), root), exclude)
        )
        linked += [path for name in folders if (path := Path(folder, name)).is_symlink()]
        yield from (Path(folder, name) for name in files if not name.startswith("._"))


def holds_result(folder: Path) -> bool:
    return (folder / layout.RUN).is_file() and (folder / layout.SETS).is_file()
