"""Find the recordings that are one song. Names load on first use, so that importing the package is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coversets.errors import InputError, OptionError

if TYPE_CHECKING:
    from coversets.matching.qmax import qmax
    from coversets.pipeline.evaluate import evaluate
    from coversets.pipeline.features import chroma
    from coversets.pipeline.find import find
    from coversets.pipeline.result import CoverSet, Result
    from coversets.pipeline.tune import tune

__all__ = ["CoverSet", "InputError", "OptionError", "Result", "chroma", "evaluate", "find", "qmax", "tune"]

_MODULES = {
    "CoverSet": "pipeline.result",
    "Result": "pipeline.result",
    "chroma": "pipeline.features",
    "evaluate": "pipeline.evaluate",
    "find": "pipeline.find",
    "qmax": "matching.qmax",
    "tune": "pipeline.tune",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
