"""`find`: from any input to sets, a ranking and likely originals."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.api.collect import Scoring, collect
from coversets.api.methods import check_fits, checked_parameters, run_method
from coversets.api.result import Result
from coversets.core import layout
from coversets.core.collection import Known
from coversets.core.defaults import MAX_MINUTES, TOP, checked_top
from coversets.core.errors import InputError
from coversets.core.paths import absolute
from coversets.inputs.labels.ids import locate
from coversets.inputs.labels.known import known_for, read_known, with_own_ids
from coversets.inputs.loaded import Loaded, Recordings, Vectors
from coversets.inputs.sources import load, paths_in
from coversets.library.catalogue import lasting_set_ids, merged_known, write_catalogue
from coversets.library.database import Database, sole_writer
from coversets.library.files import has_files_below
from coversets.matching.relations import relations
from coversets.originals.choice import check_rule, likely_originals
from coversets.originals.copies import representatives
from coversets.outputs.folder import check_writable
from coversets.runtime import tasks
from coversets.runtime.progress import step


def find(
    source: Any,
    *,
    kind: str | None = None,
    method: str = "auto",
    ids: Any = None,
    known: Any = None,
    presumed: Sequence[tuple[str, str]] = (),
    scorer: str = "auto",
    metric: str = "auto",
    original: str = "auto",
    exclude: str | Sequence[str] = (),
    array: str | None = None,
    frame_rate: float | None = None,
    max_minutes: float = MAX_MINUTES,
    exhaustive: bool = False,
    output: str | PathLike[str] | None = None,
    top: int = TOP,
    report: bool = True,
    command: str | None = None,
    jobs: int | None = None,
    cluster: Any = None,
    **parameters: Any,
) -> Result:
    """Find the sets of recordings that are one song. Nothing is printed, and nothing written without `output`.

    Parameters
    ----------
    source
        One path or several, an array of shape (songs, songs) or (songs, values), a SciPy sparse matrix, a data frame,
        the two arrays of a FAISS search, or with `kind="chroma"` a list or dictionary of chroma arrays.
    kind
        `audio`, `chroma`, `embeddings`, `distance`, `similarity` or `neighbours`, where the input leaves it open.
    method, **parameters
        The method and its parameters. `auto` needs none, and takes `min_probability`.
    ids
        Names for the rows of a bare array: a sequence, a list file, or a table with an `id` column and maybe `year`.
    known
        Pairs to obey: a table of `a, b, same`, or a sequence of such triples.
    presumed
        Pairs of ids to take as one song for this run only, unless `known` says otherwise. A library keeps `known`.
    scorer
        For audio and chroma: `auto`, `qmax`, `dmax` or `ellis`.
    metric
        For embeddings: `auto`, `cosine` or `euclidean`.
    original
        How to pick the likely original: `auto` (dates, or else the medoid), `medoid`, `closeness` or `betweenness`.
    exclude
        Globs for files and folders to leave out.
    array
        Which array of an `.npz` or HDF5 file to use.
    frame_rate
        Frames a second of chroma input.
    max_minutes
        Longer recordings are skipped.
    exhaustive
        Compare all pairs of recordings, however many there are.
    output, top, report
        A result folder to write, as by `Result.save`. Its library is used and kept up as the work goes.
    command
        What the report tells its reader to run, with `decisions.csv`, after a review.
    jobs
        How many cores to use. By default, all.
    cluster
        A Dask client, or a scheduler's address.

    Examples
    --------
    >>> works = np.repeat(np.arange(20), 3)
    >>> noise = np.random.default_rng(0).uniform(0, 0.3, (60, 60))
    >>> find((works[:, None] != works) + noise, kind="distance").sets[0].members
    [0, 1, 2]
    """
    parameters, scoring = (
        checked_parameters(method, parameters),
        Scoring(scorer, metric, max_minutes, frame_rate, exhaustive),
    )
    check_rule(original)
    checked_top(top)
    pairs, folder = None if known is None else read_known(known), None if output is None else Path(output)
    if folder is not None:
        check_writable(
            folder, [*paths_in(source), *(Path(given) for given in (ids, known) if isinstance(given, str | PathLike))]
        )
    with ExitStack() as stack:
        stack.enter_context(tasks.using(jobs, cluster))
        loaded = load(
            source, kind=kind, ids=ids, exclude=[exclude] if isinstance(exclude, str) else exclude, array=array
        )
        check_fits(method, len(loaded.songs))
        if pairs is not None:  # A mistake in the pairs should not wait for the scoring.
            pairs = with_own_ids(loaded.songs["id"], pairs)
            known_for(loaded.songs["id"], pairs)
        if folder is not None:
            stack.enter_context(sole_writer(folder))
        database = _library(loaded, folder, paths_in(source))
        with step("Finding sets"):
            result = _solve(loaded, scoring, database, pairs, presumed, method, parameters, original)
        result = result if command is None else replace(result, command=command)
        if folder is not None:
            result.write(folder, top, report)
        return result


def _library(loaded: Loaded, folder: Path | None, inputs: list[Path]) -> Database | None:
    if isinstance(loaded, Recordings):
        database = Database(folder and folder / layout.LIBRARY)
        for empty in (absolute(path) for path in inputs if path.is_dir() and not any(path.iterdir())):
            if has_files_below(database, os.fsencode(empty / "x")[:-1]):
                database.close()
                raise InputError(f"{empty}: is empty, but the library has songs from it: is it mounted?")
        return database
    return Database(folder / layout.LIBRARY) if folder and isinstance(loaded, Vectors) else None


def _solve(
    loaded: Loaded, scoring: Scoring, database: Database | None, pairs: pl.DataFrame | None,
    presumed: Sequence[tuple[str, str]], method: str, parameters: dict[str, Any], original: str,
) -> Result:  # fmt: skip
    collection, cache = collect(loaded, scoring, database)
    scores, names, digests = collection.scores, collection.songs["id"], collection.digests
    if pairs is not None:  # A pair with a skipped file has nothing to say.
        pairs = pairs.filter(pl.all_horizontal(pl.col("a", "b").is_in(names.cast(pl.String).implode())))
    if database is not None and digests is not None:
        pairs = merged_known(database, names, digests, pairs)
    given, copy_of = Known() if pairs is None else known_for(names, pairs), None
    known = given
    if presumed:
        rows = locate(pl.Series([str(name) for pair in presumed for name in pair]), names).reshape(-1, 2)
        known = known.with_same(rows[(rows >= 0).all(axis=1)], scores.size)
    if cache is not None:
        heard, copies = relations(cache, scores, known)
        known = heard if method == "auto" else known  # The papers' methods stay as they were published.
    grouping = run_method(method, scores, known, parameters)
    labels, set_ids = _numbered(grouping.labels, names)
    if cache is not None:
        copy_of = representatives(copies, labels, collection.songs)
    if database is not None and digests is not None:
        set_ids = lasting_set_ids(database, digests, labels, set_ids)
        write_catalogue(database, pl.DataFrame([names, digests, pl.Series("set", set_ids[labels]).replace(0, None)]))
        database.save()
    originals = likely_originals(labels, scores, collection.songs, original, copy_of)
    return Result(collection, replace(grouping, labels=labels), originals, method, set_ids, copy_of, cache, given)


def _numbered(labels: np.ndarray, ids: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Labels from 0, larger sets first and then by first id, and each label's set id."""
    sizes = np.bincount(labels)
    first = np.full(len(sizes), len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)) if ids.is_sorted() else ids.rank("ordinal").to_numpy() - 1)
    order = np.argsort(first - sizes * (len(labels) + 1))[: np.count_nonzero(sizes)]
    renumbered = np.empty(len(sizes), np.int32)
    renumbered[order] = np.arange(len(order))
    return renumbered[labels], np.where(sizes[order] > 1, np.arange(1, len(order) + 1), 0)
