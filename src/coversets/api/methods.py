"""The methods by name, and the checks on their parameters and size."""

import math
from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin, get_type_hints

import psutil

from coversets.core.errors import InputError, OptionError
from coversets.core.method import Method, Parameters
from coversets.linking.method import Auto
from coversets.methods.communities import Components, Modularity, Triangles, TrianglesMargin
from coversets.methods.kmedoids import KMedoids
from coversets.methods.linkage import Complete, Single, Upgma, Wpgma
from coversets.methods.spectral import Scn, Spectral

METHODS: dict[str, type[Method]] = {
    "auto": Auto,
    "kmedoids": KMedoids,
    "single": Single,
    "complete": Complete,
    "upgma": Upgma,
    "wpgma": Wpgma,
    "components": Components,
    "triangles": Triangles,
    "triangles-margin": TrianglesMargin,
    "modularity": Modularity,
    "spectral": Spectral,
    "scn": Scn,
}


def checked_parameters(name: str, given: Mapping[str, Any]) -> Parameters:
    """The parameters in their proper types. They may be given as text."""
    if name not in METHODS:
        raise OptionError(f"unknown method {name!r}: choose from {', '.join(METHODS)}")
    types = get_type_hints(METHODS[name].group)
    del types["return"]
    for key in given.keys() - types.keys():
        raise OptionError(f"{name} has no parameter {key!r}: it takes {', '.join(types)}")
    return {key: _converted(key, value, types[key]) for key, value in given.items() if value is not None}


def _converted(key: str, value: Any, annotation: Any) -> Any:
    if get_origin(annotation) is Literal:
        if value not in get_args(annotation):
            raise OptionError(f"{key} must be one of {', '.join(get_args(annotation))}, not {value!r}")
        return value
    is_whole = int in (annotation, *get_args(annotation))
    try:
        number = float(value)
    except TypeError, ValueError:
        number = math.nan
    if math.isnan(number) or (is_whole and not number.is_integer()):
        raise OptionError(f"{key} must be a {'whole ' if is_whole else ''}number, not {value!r}")
    return int(number) if is_whole else number


def check_fits(name: str, size: int) -> None:
    available = psutil.virtual_memory().available
    if (needed := METHODS[name].bytes_per_pair * size**2) > available:
        fitting = [other for other, method in METHODS.items() if method.bytes_per_pair * size**2 <= available]
        raise InputError(
            f"{name} needs about {needed / 2**30:,.1f} GiB for {size:,} songs, and {available / 2**30:,.1f} GiB "
            f"are free; these methods fit: {', '.join(fitting)}"
        )
