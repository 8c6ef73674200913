"""Find the recordings that are one song. Names load on first use, so that importing the package is quick."""

from importlib import import_module
from typing import Any

import lazy_loader

_public_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return import_module("importlib.metadata").version(__name__) if name == "__version__" else _public_name(name)
