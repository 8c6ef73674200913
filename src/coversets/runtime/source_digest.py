"""A digest of a source file and of all the package's files that it imports, directly or through others."""

import hashlib
import re
import time
from functools import cache
from pathlib import Path

_IMPORT_ROOT = Path(__file__).parents[2]
_STARTED = time.time()
# Parsing the files would slow every start. A test checks that this finds the same imports.
_IMPORT = re.compile(r"\n *(?:from (coversets[\w.]*) import (\([^)]*\)|.*)|import (coversets[\w.]*))")


def source_digest(path: Path) -> str | None:
    """The digest, or None if a file has changed under this process, which may then hold either version of it."""
    files = dependencies(path)
    if any(_STARTED < file.stat().st_mtime <= time.time() for file in files):
        return None
    return hashlib.sha256(b"\0".join(map(_source, files))).hexdigest()


@cache
def dependencies(path: Path) -> list[Path]:
    """The file, and those of the package that its imports lead to."""
    found = [path]
    for file in found:
        found.extend(sorted(imported_files(file).difference(found)))
    return found


@cache
def imported_files(path: Path) -> set[Path]:
    """The package's files that this one names in its imports."""
    modules = set()
    for parent, names, whole in _IMPORT.findall("\n" + _source(path).decode()):
        modules.add(parent or whole)
        modules.update(f"{parent}.{name}" for name in re.findall(r"\w+", names))  # Any of these may be a module.
    return {file for module in modules if (file := module_file(module))}


@cache
def module_file(module: str) -> Path | None:
    """The source of a module or package of this dotted name, if there is one."""
    stem = _IMPORT_ROOT.joinpath(*module.split("."))
    return next((file for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()), None)


@cache
def _source(path: Path) -> bytes:
    return path.read_bytes()
