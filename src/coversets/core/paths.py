"""Files as songs. A file's id is its path below the folder that holds them all, with `/`."""

import os
from collections.abc import Sequence
from pathlib import Path


def id_of(path: Path, root: Path | None) -> str:
    """A file's id. Bytes that are not UTF-8 are spelled out, so that every id can be written."""
    below = path.relative_to(root) if root else path
    return os.fsencode(below.as_posix()).decode("utf-8", "backslashreplace")


def common_root(paths: Sequence[Path]) -> Path | None:
    """The deepest folder that holds them all. None across Windows drives."""
    if len({path.anchor for path in paths}) != 1:
        return None
    return Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))


def absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))  # Links are kept: ids follow what the user sees.


def is_file(path: Path) -> bool:
    """False also where the system will not say, as for a name that is too long."""
    try:
        return path.is_file()
    except OSError:
        return False


def is_empty_folder(path: Path) -> bool:
    try:
        return not any(path.iterdir())
    except OSError:
        return False
