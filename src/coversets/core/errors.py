"""The errors that users are meant to see. Each message is one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """The input cannot be used."""


class OptionError(InputError):
    """An option has a name or value that the call does not take."""


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn a failure to open or read this file into our error."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file or folder") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
