"""The experiments by name, and running them."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from coversets.api.methods import check_fits
from coversets.core.errors import InputError, OptionError
from coversets.experiments import paper2009, paper2010
from coversets.experiments.protocol import Case, Real, Row
from coversets.experiments.published import published
from coversets.inputs.labels.works import labels_for, original_flags
from coversets.inputs.loaded import Recordings
from coversets.inputs.sources import load
from coversets.library.admission import Scoring, collect


class Experiment(NamedTuple):
    title: str
    run: Callable[..., list[Row]]
    collection: Literal["none", "optional", "needed"] = "none"
    x_axis: str = ""


EXPERIMENTS = {
    "2009-figure1": Experiment("F as the noise grows", paper2009.figure1, x_axis="sigma"),
    "2009-table2": Experiment("F at sigma 0.25", paper2009.table2),
    "2009-figure2": Experiment("Time with default parameters", paper2009.figure2, x_axis="songs"),
    "2009-figure3": Experiment("Gain in MAP by set size, in per cent", paper2009.figure3, x_axis="set size"),
    "2009-parameters": Experiment("How much each parameter matters", paper2009.parameters),
    "2009-table3": Experiment("F on real data", paper2009.table3, "needed"),
    "2009-gains": Experiment("Gain in MAP on real data, in per cent", paper2009.gains, "needed"),
    "2009-table4": Experiment("Originals found by set size, in per cent", paper2009.table4, "optional"),
    "2010-figure2": Experiment("Distances of covers and non-covers", paper2010.figure2, "optional", "distance"),
    "2010-figure3": Experiment("The spectrum of four clouds", paper2010.figure3, x_axis="index"),
    "2010-figure5": Experiment("Four overlapping clouds, before and after", paper2010.figure5, x_axis="x"),
    "2010-table2": Experiment("Gain in MAP at sigma 0.25 and SCN's lower_half=0, in per cent", paper2010.table2),
    "2010-table3": Experiment("Gain in MAP on real data, in per cent", paper2010.table3, "needed"),
    "2010-table4": Experiment("Gain in MAP on a whole collection, in per cent", paper2010.table4, "needed"),
    "2010-figure6": Experiment("Distances with noise added", paper2010.figure6, "optional", "distance"),
    "2010-figure7": Experiment("Gain in MAP as noise is added, in per cent", paper2010.figure7, "optional", "noise"),
}


def chosen_experiments(name: str | None, has_collection: bool) -> list[str]:
    """One experiment, or all that start with the name, such as `2010`."""
    names = [known for known in EXPERIMENTS if known.startswith(name or "")]
    if not names:
        raise OptionError(f"unknown experiment {name!r}: choose from {', '.join(EXPERIMENTS)}")
    possible = [known for known in names if has_collection or EXPERIMENTS[known].collection != "needed"]
    if not possible:
        raise OptionError(f"{name} needs a labelled collection: give --input and --labels")
    return possible


def real_collection(source: Any, labels: Any, *, kind: str | None, ids: Any, metric: str, scorer: str) -> Real:
    loaded = load(source, kind=kind, ids=ids)
    check_fits("scn", len(loaded.songs))
    collection = collect(loaded, Scoring(scorer, metric))
    table = labels_for(collection.songs["id"], labels)
    works = table["work"].to_numpy()
    if np.bincount(works).max() < 2 or works.min() == works.max():
        raise InputError("the experiments need two or more works, and a song with a cover")
    name = scorer if isinstance(loaded, Recordings) else "whole"
    return Real(name, Case(collection.scores.all_pairs(), works), original_flags(table))


def run_experiment(name: str, trials: int, real: Real | None) -> list[dict[str, Any]]:
    experiment = EXPERIMENTS[name]
    rows = experiment.run(trials) if experiment.collection == "none" else experiment.run(trials, real)
    return [
        {
            "experiment": name,
            **row._asdict(),
            "paper": None if row.measure == "p_value" else published(name, row.setup, row.method),
        }
        for row in rows
    ]
