"""`find`: from any input to sets, a ranking and likely originals."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from coversets.api.also import given_systems, load_system, matched_system
from coversets.api.methods import METHODS, check_fits, checked_parameters
from coversets.api.result import Result
from coversets.core import layout
from coversets.core.defaults import MAX_MINUTES, TOP, checked_top, model_for_words
from coversets.core.errors import InputError, OptionError, UnclearKindError
from coversets.core.evidence import WORDS
from coversets.core.paths import absolute, is_empty_folder
from coversets.inputs.labels.ids import Ids, read_ids
from coversets.inputs.labels.known import read_known, read_originals
from coversets.inputs.loaded import Loaded
from coversets.inputs.sources import load, load_embeddings, paths_in
from coversets.inputs.tables.roles import Roles
from coversets.library import decisions
from coversets.library.admission import Admitted, Scoring, admit
from coversets.library.changes import note_reported
from coversets.library.files import has_files_below, stamp_of
from coversets.library.format1 import adopt_sets
from coversets.library.holdings import runs_to_set_aside
from coversets.library.outcome import (
    Outcome,
    constraints,
    inferred_pairs,
    numbered,
    original_turns,
    songs_table,
    with_holdings,
)
from coversets.library.publishing import publish
from coversets.library.saved import SavedRun
from coversets.library.statements import Statements, warn_of_waiting
from coversets.library.store import Store
from coversets.library.vector_model import vector_model_of
from coversets.linking.combination import System
from coversets.linking.method import Auto
from coversets.linking.settling import constrained
from coversets.matching.relations import Held, relations
from coversets.originals.choice import check_rule
from coversets.outputs.folder import check_writable
from coversets.runtime import tasks
from coversets.runtime.progress import log, step


def find(
    source: Any,
    *,
    kind: str | None = None,
    method: str = "auto",
    ids: Any = None,
    columns: str | Roles | None = None,
    also: Any = (),
    known: Any = None,
    originals: Any = None,
    tags: bool | None = None,
    words: bool = False,
    words_model: str | PathLike[str] | None = None,
    scorer: str = "auto",
    metric: str = "auto",
    original: str = "auto",
    exclude: str | Sequence[str] = (),
    array: str | None = None,
    frame_rate: float | None = None,
    max_minutes: float = MAX_MINUTES,
    exhaustive: bool = False,
    output: str | PathLike[str] | None = None,
    add: bool = False,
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
        Names for the rows of a bare array: a sequence, a list file, or a table with an `id` column. Its other columns,
        such as `year`, go into the result.
    columns
        A table's column for each role, such as `{"query": "track_id"}`. The roles are `query`, `match`, `distance`,
        `similarity` and `score` for lists, and `id` and `embedding`.
    also
        Further systems' scores for the same songs, in any form that `source` takes: one, a list, or a dictionary by
        name. Give `(source, kind)` where the kind is unclear. They are matched by id, or else by row.
    known
        Pairs to obey: a table of `a, b, same`, or a sequence of such triples.
    originals
        Songs that are their set's original: a sequence of ids, a list file, or a table with an `id` column.
    tags
        Whether titles, work ids and credits count as evidence. By default they do for audio, and not for other input,
        whose tags are the columns of `ids`.
    words, words_model
        Whether the sung words of audio count, and the Whisper model that hears them: its name on the hub, or a folder.
    scorer
        For audio and chroma: `auto`, `qmax`, `dmax` or `ellis`.
    metric
        For embeddings: `auto`, `cosine` or `euclidean`.
    original
        How to pick the likely original: `auto` (by dates, tags and centrality), `medoid`, `closeness` or
        `betweenness`.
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
        A result folder to write, as by `Result.save`. Its library is used and kept up as the work goes. It keeps
        `known`, `originals`, the columns of `ids` and the sets' ids for later runs.
    add
        Add the input to the songs that the library of `output` holds, instead of replacing them.
    command
        What the report tells its reader to run, with `decisions.csv`, after a review.
    jobs
        How many cores to use. By default, all.
    cluster
        A Dask client, or a scheduler's address.

    Examples
    --------
    >>> import numpy as np
    >>> works = np.repeat(np.arange(20), 3)
    >>> noise = np.random.default_rng(0).uniform(0, 0.3, (60, 60))
    >>> find((works[:, None] != works) + noise, kind="distance").sets[0].members
    [0, 1, 2]
    """
    parameters = checked_parameters(method, parameters)
    model, folder = model_for_words(words, words_model), None if output is None else Path(output)
    if (tags or model) and method != "auto":
        raise OptionError(f"{'tags' if tags else 'words'} need the method auto, and {method} takes scores alone")
    scoring = Scoring(scorer, metric, max_minutes, frame_rate, exhaustive, tags if method == "auto" else False, model)
    check_rule(original)
    checked_top(top)
    if add and not folder:
        raise OptionError("add needs an output folder, whose library the input is added to")
    further = given_systems(() if also is None else also)
    if further and method != "auto":
        raise OptionError(f"also needs the method auto, and {method} takes one system's scores")
    if model and WORDS in further:
        raise OptionError(f"with words, also cannot name a system {WORDS!r}, which `explain` then uses")
    if folder:
        others = ids, known, originals, *(given.source for given in further.values())
        tables = [Path(given) for given in others if isinstance(given, str | PathLike)]
        check_writable(folder, [*paths_in(source), *tables])
    names = None if ids is None else read_ids(ids)
    told = _statements(known, originals, ids, names)
    options: dict[str, Any] = {
        "ids": names,
        "exclude": [exclude] if isinstance(exclude, str) else exclude,
        "array": array,
        "columns": columns,
    }
    with ExitStack() as stack:
        stack.enter_context(tasks.using(jobs, cluster))
        also_loaded = {name: load_system(name, given) for name, given in further.items()}
        if folder and (folder / layout.LIBRARY).exists():
            store = stack.enter_context(Store.for_run(folder))
            loaded = _loaded_for(store, source, kind, add, options)
        else:  # Input that cannot be read leaves no folder behind.
            loaded = load(source, kind=kind, **options)
            store = stack.enter_context(Store.for_run(folder)) if folder else Store.new()
        check_fits(method, len(loaded.songs))
        if folder:
            adopt_sets(store, loaded, add=add)
        with step("Finding sets"):
            admitted = admit(store, loaded, scoring, told, add=add)
            last_decision = decisions.last_number(store)
            all_ids = admitted.collection.songs["id"]
            systems = [matched_system(name, each, all_ids, loaded.songs["id"]) for name, each in also_loaded.items()]
            if not systems and (last := store.settings.run) and last.also:
                log.warning(f"The last run also had {', '.join(last.also)}, and this one does not: see --also.")
            if not model and (last := store.settings.run) and last.words:
                log.warning("The last run used the words, and this one does not: see --words.")
            outcome = _solved(store, admitted, method, parameters, original, systems)
        if not folder:
            return Result(outcome, store, command=command)
        set_aside = runs_to_set_aside(store, outcome, is_adding=add)
        with step("Saving to the library"):
            outcome, changes = publish(store, outcome, top, set_aside, last_decision)
        result = Result(outcome, store, changes, command)
        result.write(folder, top, report)
        note_reported(store, outcome.keys, outcome.songs)
        return result


def _statements(known: Any, originals: Any, ids: Any, names: Ids | None) -> Statements:
    return Statements(
        None if known is None else read_known(known),
        None if originals is None else read_originals(originals),
        None if names is None else names.table,
        {
            option: [str(absolute(Path(given))), stamp_of(Path(given).stat())]
            for option, given in (("known", known), ("originals", originals), ("ids", ids))
            if isinstance(given, str | PathLike)
        },
    )


def _loaded_for(store: Store, source: Any, kind: str | None, add: bool, options: dict[str, Any]) -> Loaded:
    """Load the input for a library. A day's addition may be too small to show its kind, which is then the library's."""
    for path in map(absolute, paths_in(source)):
        if not add and is_empty_folder(path) and has_files_below(store, path):
            raise InputError(
                f"{path}: is empty, but the library has songs from it: is it mounted? "
                "To go on without it and keep those songs, name the other folders with --add"
            )
    if not add or kind is not None or (run := store.settings.run) is None:
        return load(source, kind=kind, **options)
    if run.kind == "embeddings":
        with suppress(OptionError):  # It is plainly of another kind, which a result that was set aside may have.
            return load_embeddings(source, has_segments=SavedRun(store).has_segments(), **options)
    try:
        return load(source, kind="chroma" if run.kind == "chroma" and not paths_in(source) else None, **options)
    except UnclearKindError:
        return load(source, kind=run.kind, **options)


def _solved(
    store: Store, admitted: Admitted, method: str, parameters: dict[str, Any], original_rule: str, also: list[System]
) -> Outcome:
    collection, rows_by_key = admitted.collection, admitted.rows_by_key
    scores, ids = collection.scores, collection.songs["id"]
    check_fits(method, scores.size)
    warn_of_waiting(store, rows_by_key, ids)
    stored, marked = decisions.decisions(store), decisions.marked_originals(store)
    decided = decisions.in_force(stored, rows_by_key[decisions.ends_of(stored)])
    clues, held = admitted.clues, list[Held]()
    pairs = {} if clues is None else dict(clues.settled)
    if admitted.cache is not None:
        pairs["copy"], held = relations(admitted.cache, scores, admitted.seconds)
        collection = replace(collection, songs=with_holdings(collection.songs, held))
    if "isrc" in pairs and scores.log_odds is not None:  # Taggers copy codes to the wrong files.
        pairs["isrc"] = pairs["isrc"][scores.log_odds(scores.between(*pairs["isrc"].T)) > 0]
    if method == "auto":
        model = Auto(scores, pairs.get("copy"), also, clues, [each.holder for each in held])
        grouping, searchable = model.inferred(**parameters), vector_model_of(model)
        del model  # Its graph is large.
    else:  # The papers' methods stay as they were published, copies and all.
        grouping, searchable = METHODS[method](scores).group(**parameters), None
    inferred = inferred_pairs(**{"copy": grouping.copies} | pairs)

    grouping = constrained(grouping, constraints(decided, inferred, scores.size, method), scores)
    grouping = replace(grouping, labels=numbered(grouping.labels, ids))
    run = replace(
        admitted.run, method=method, parameters=grouping.parameters, original_rule=original_rule,
        sets_first=grouping.sets_first, also=[system.name for system in also],
    )  # fmt: skip
    turns = original_turns(marked, rows_by_key[marked[:, 0]], scores.size)
    verdicts = songs_table(run, collection.songs, scores, grouping, inferred, turns)
    songs = pl.DataFrame([ids, *verdicts, *collection.songs.drop("id")])
    return Outcome(
        run,
        collection,
        grouping,
        songs,
        admitted.keys,
        rows_by_key,
        decided,
        inferred,
        admitted.sources,
        admitted.vectors,
        also,
        searchable,
        None if clues is None else clues.notes,
        held,
    )
