"""Further systems' scores, read and matched to a collection's songs."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coversets.core.errors import InputError, OptionError, UnclearKindError
from coversets.core.evidence import CODE, COMPOSER, NEIGHBOURS, SCORE, SOUND, TITLE
from coversets.inputs.labels.ids import locate
from coversets.inputs.loaded import KINDS, Lists, Loaded, Vectors
from coversets.inputs.sources import load
from coversets.library.admission import Scoring, collect, scores_of
from coversets.linking.combination import System
from coversets.runtime.progress import counted, log

_TAKEN_NAMES = {SCORE, SOUND, NEIGHBOURS, TITLE, CODE, COMPOSER, "match", "probability"}


class Given(NamedTuple):
    source: Any
    kind: str | None


def given_systems(also: Any) -> dict[str, Given]:
    """The `also` of `find`, by name. A file is named as it is called, and other scores by their place."""
    if isinstance(also, Mapping):
        if taken := _TAKEN_NAMES.intersection(also):
            raise OptionError(f"also cannot name a system {taken.pop()!r}, which `explain` uses")
        return {str(name): _given(item) for name, item in also.items()}
    is_many = isinstance(also, list) or (isinstance(also, tuple) and not _has_kind(also) and not _is_search(also))
    systems: dict[str, Given] = {}
    for number, given in enumerate(map(_given, also if is_many else [also]), 2):
        name = Path(given.source).name if isinstance(given.source, str | PathLike) else f"system {number}"
        systems[f"{name} (system {number})" if name in systems or name in _TAKEN_NAMES else name] = given
    return systems


def _has_kind(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], str) and item[1] in KINDS


def _is_search(item: tuple) -> bool:
    return len(item) == 2 and isinstance(item[1], np.ndarray) and item[1].dtype.kind in "iu"


def _given(item: Any) -> Given:
    return Given(*item) if _has_kind(item) else Given(item, None)


def load_system(name: str, given: Given) -> Loaded:
    try:
        return load(given.source, kind=given.kind)
    except UnclearKindError as error:
        raise UnclearKindError(
            f"{name}: its kind is unclear: name it, as in --also similarity=FILE, or (source, 'similarity') in Python"
        ) from error


def matched_system(name: str, loaded: Loaded, ids: pl.Series, given_ids: pl.Series) -> System:
    """A system with its songs found among `ids`. Bare rows follow those, or `given_ids`, which are the input's own."""
    collection = collect(loaded, Scoring())
    names = collection.songs["id"]
    if loaded.naming != "rows":
        rows = locate(names, ids)
        if ids.dtype != pl.String and (rows < 0).all() and len(names) == len(ids) and not isinstance(loaded, Lists):
            rows = np.arange(len(ids))
    elif isinstance(loaded, Lists) and (ids.dtype != pl.String or ids.str.to_integer(strict=False).count() == len(ids)):
        rows = locate(names, ids)  # Lists have numbers for ids, and so has the collection.
    elif len(names) in (len(given_ids), len(ids)):
        rows = locate(given_ids, ids) if len(names) == len(given_ids) else np.arange(len(ids))
    else:
        raise InputError(f"{name}: has {counted(len(names), 'row')} and no ids, and the input has {len(given_ids):,}")
    if (found := int((rows >= 0).sum())) < 2:
        raise InputError(f"{name}: its ids, such as {names[0]!r}, are not the input's, such as {ids[0]!r}")
    if found < len(ids):
        log.warning(f"{name} lacks {counted(len(ids) - found, 'song')} of the {len(ids):,}, and has no say on those.")
    own = scores_of(loaded, Scoring(metric="cosine")) if isinstance(loaded, Vectors) else collection.scores
    return System(name, collection.scores, rows, own)
