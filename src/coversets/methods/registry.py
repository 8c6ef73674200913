"""The methods by name. Each takes scores and known pairs, and its parameters as keywords."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from coversets.collection import Grouping
from coversets.errors import OptionError
from coversets.methods.auto.method import auto

METHODS: dict[str, Callable[..., Grouping]] = {"auto": auto}


def checked_method(name: str, parameters: Mapping[str, Any]) -> Callable[..., Grouping]:
    if name not in METHODS:
        raise OptionError(f"unknown method {name!r}: choose from {', '.join(METHODS)}")
    valid = [
        key for key, value in inspect.signature(METHODS[name]).parameters.items() if value.kind is value.KEYWORD_ONLY
    ]
    for key in parameters:
        if key not in valid:
            raise OptionError(f"{name} has no parameter {key!r}: it takes {', '.join(valid)}")
    return METHODS[name]
