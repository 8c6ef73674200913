"""Find the recordings that are one song. Names load on first use, so that importing the package is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coversets.errors import InputError, OptionError

if TYPE_CHECKING:
    from coversets.matching.qmax import qmax as qmax
    from coversets.pipeline.compare import Comparison as Comparison
    from coversets.pipeline.compare import compare as compare
    from coversets.pipeline.evaluate import evaluate as evaluate
    from coversets.pipeline.export import export as export
    from coversets.pipeline.features import chroma as chroma
    from coversets.pipeline.find import find as find
    from coversets.pipeline.result import CoverSet as CoverSet
    from coversets.pipeline.result import Result as Result
    from coversets.pipeline.search import Library as Library
    from coversets.pipeline.search import search as search
    from coversets.pipeline.tune import tune as tune

_MODULES = {
    "Comparison": "pipeline.compare",
    "CoverSet": "pipeline.result",
    "Library": "pipeline.search",
    "Result": "pipeline.result",
    "chroma": "pipeline.features",
    "compare": "pipeline.compare",
    "evaluate": "pipeline.evaluate",
    "export": "pipeline.export",
    "find": "pipeline.find",
    "qmax": "matching.qmax",
    "search": "pipeline.search",
    "tune": "pipeline.tune",
}
__all__ = ["InputError", "OptionError"]
__all__.extend(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
