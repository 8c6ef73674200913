"""The errors that users are meant to see. Each message is one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class CoversetsError(Exception):
    """The root of them all."""


class InputError(CoversetsError, ValueError):
    """The input cannot be used."""


class OptionError(InputError):
    """An option has a name or value that the call does not take."""


class NotFoundError(InputError):
    """A result has no such song or set."""


class UnclearKindError(InputError):
    """The input could hold distances or similarities, and `kind` must say which."""


class DamagedLibraryError(CoversetsError):
    """A library's file is not what was written. It is left as it is."""


class StorageError(CoversetsError):
    """The disk is full, or will not be written to. What was saved before is safe."""


class BusyError(CoversetsError):
    """Another run is writing to the result folder. The same call will work once it has ended."""


class ClusterError(CoversetsError):
    """The cluster cannot be reached, or cannot do the work."""


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn a failure to open or read this file into our error."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file or folder") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turn a failure to write in this folder into our error."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot write to {folder}: {error.strerror or error}") from error
