"""`find`: from any input to sets, a ranking and likely originals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from coversets import tasks
from coversets.audio.analysis import MAX_MINUTES
from coversets.collection import Known
from coversets.inputs.known import known_for, read_known
from coversets.inputs.sources import load
from coversets.methods.registry import check_fits, checked_parameters, run_method
from coversets.originals.choice import check_rule, likely_originals
from coversets.pipeline.collect import collect
from coversets.pipeline.result import Result


def find(
    source: Any,
    *,
    kind: str | None = None,
    method: str = "auto",
    ids: Any = None,
    known: Any = None,
    scorer: str = "auto",
    metric: str = "auto",
    original: str = "auto",
    exclude: str | Sequence[str] = (),
    max_minutes: float = MAX_MINUTES,
    jobs: int | None = None,
    **parameters: Any,
) -> Result:
    """Find the sets of recordings that are one song. Nothing is printed or written.

    Parameters
    ----------
    source
        A folder of music, a file of scores, several paths, or an array of shape (songs, songs) or (songs, values).
    kind
        `audio`, `chroma`, `embeddings`, `distance`, `similarity` or `neighbours`, where the input leaves it open.
    method, **parameters
        The method and its parameters. `auto` needs none, and takes `min_probability`.
    ids
        Names for the rows of a bare array: a sequence, a list file, or a table with an `id` column.
    known
        Pairs to obey: a table of `a, b, same`, or a sequence of such triples.
    scorer
        For audio: `auto`, `qmax`, `dmax` or `ellis`.
    original
        How to pick the likely original: `auto` (dates, or else the medoid), `medoid`, `closeness` or `betweenness`.
    metric
        For embeddings: `auto`, `cosine` or `euclidean`.
    exclude
        Globs for files and folders to leave out.
    max_minutes
        Longer recordings are skipped.
    jobs
        How many cores to use. By default, all.

    Examples
    --------
    >>> works = np.repeat(np.arange(20), 3)
    >>> noise = np.random.default_rng(0).uniform(0, 0.3, (60, 60))
    >>> find((works[:, None] != works) + noise, kind="distance").sets[0].members
    [0, 1, 2]
    """
    parameters = checked_parameters(method, parameters)
    check_rule(original)
    pairs = None if known is None else read_known(known)
    with tasks.using(jobs):
        loaded = load(source, kind=kind, ids=ids, exclude=[exclude] if isinstance(exclude, str) else exclude)
        check_fits(method, len(loaded.songs))
        if pairs is not None:
            known_for(loaded.songs["id"], pairs)  # A mistake in the pairs should not wait for the scoring.
        collection = collect(loaded, metric=metric, scorer=scorer, max_minutes=max_minutes)
        names = collection.songs["id"]
        grouping = run_method(
            method, collection.scores, Known() if pairs is None else known_for(names, pairs), parameters
        )
        labels, set_ids = _numbered(grouping.labels, names)
        originals = likely_originals(labels, collection.scores, collection.songs, original)
        return Result(collection, replace(grouping, labels=labels), originals, method, set_ids)


def _numbered(labels: np.ndarray, ids: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Labels from 0, larger sets first and then by first id, and each label's set id."""
    sizes = np.bincount(labels)
    first = np.full(len(sizes), len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)) if ids.is_sorted() else ids.rank("ordinal").to_numpy() - 1)
    order = np.argsort(first - sizes * (len(labels) + 1))[: np.count_nonzero(sizes)]
    renumbered = np.empty(len(sizes), np.int32)
    renumbered[order] = np.arange(len(order))
    return renumbered[labels], np.where(sizes[order] > 1, np.arange(1, len(order) + 1), 0)
