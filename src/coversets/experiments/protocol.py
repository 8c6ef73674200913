"""The papers' protocol: draw collections, tune each method on their labels, and score it on every draw."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from coversets.api.methods import METHODS
from coversets.api.tune import best_parameters, measure_of
from coversets.core.collection import members_of
from coversets.core.method import Method, Parameters
from coversets.core.ranking import input_order
from coversets.core.scores import MatrixScores
from coversets.experiments.generators import Setup, draw_works, noisy_distances
from coversets.runtime import tasks
from coversets.runtime.progress import listening

STEPS = 30
_TUNING_TRIALS = 5


class Row(NamedTuple):
    """One result: a mean over trials, with their standard deviation. `at` is its place on a figure's x axis."""

    setup: str
    method: str
    measure: str
    value: float
    spread: float | None = None
    at: float | None = None


class Case(NamedTuple):
    distances: np.ndarray
    works: np.ndarray


Draw = Callable[[np.random.Generator], Case]


@dataclass(frozen=True)
class Real:
    """A labelled collection. `name` is its scorer's, if it is audio."""

    name: str
    case: Case
    originals: np.ndarray | None


@dataclass(frozen=True)
class Cell:
    """One column of a table, or one x of a figure."""

    setup: str
    draw: Draw
    trials: int
    at: float | None = None

    def cases(self) -> Iterable[Case]:
        return (self.draw(np.random.default_rng(trial)) for trial in range(self.trials))

    def row(self, method: str, measure: str, values: Sequence[float] | np.ndarray) -> Row:
        spread = float(np.std(values, ddof=1)) if len(values) > 1 else None
        return Row(self.setup, method, measure, float(np.mean(values)), spread, self.at)


def synthetic(setup: Setup, sigma: float, random: np.random.Generator) -> Case:
    works = draw_works(setup, random)
    return Case(noisy_distances(works, sigma, random), works)


def sampled(case: Case, setup: Setup | None, random: np.random.Generator) -> Case:
    """A setup drawn from a real collection, scaled down to the works and versions that it has. None is all of it."""
    if setup is None:
        return case
    starts, members = members_of(case.works)
    sizes = np.diff(starts)
    scale = min(1, np.count_nonzero(sizes) / (setup.sets + setup.lone), (sizes > 1).sum() / setup.sets)
    set_count = max(1, round(setup.sets * scale))
    size = setup.size and min(setup.size, int(np.sort(sizes)[-set_count]))
    chosen = random.choice(np.flatnonzero(sizes >= (size or 2)), set_count, replace=False)
    lone = random.permutation(np.setdiff1d(np.flatnonzero(sizes), chosen))[: round(setup.lone * scale)]
    rows = np.concatenate([
        random.permutation(members[starts[work] : starts[work + 1]])[:count]
        for works, count in ((chosen, size), (lone, 1))
        for work in works
    ])  # fmt: skip
    return Case(case.distances[np.ix_(rows, rows)], np.unique(case.works[rows], return_inverse=True)[1])


def with_noise(draw: Draw, sigma: float, random: np.random.Generator) -> Case:
    """A drawn collection with Gaussian noise on its distances, by equation 10 of the 2010 paper."""
    distances, works = draw(random)
    noise = np.triu(random.normal(0, sigma * distances.max(), distances.shape), 1)
    return Case(np.abs(distances + noise + noise.T), works)


def prepared(name: str, case: Case) -> Method:
    return METHODS[name](MatrixScores(case.distances))


def tuned(name: str, cell: Cell, measure: str) -> Parameters:
    """A method's best parameters on a cell's first trials.

    `auto` never sees the labels, and SCN's ranking has no parameter.
    """
    if name in ("auto", "kmedoids") or (name, measure) == ("scn", "map"):
        return {}
    cases = [(prepared(name, case), case.works) for case in islice(cell.cases(), _TUNING_TRIALS)]
    return best_parameters(cases, measure, STEPS * _TUNING_TRIALS // len(cases), {})


def scored(cell: Cell, methods: Sequence[str], measure: str, given: dict[str, Parameters] | None = None) -> list[Row]:
    """Each method's F, or its relative gain in MAP in per cent, with the input's MAP."""
    parameters = {name: tuned(name, cell, measure) for name in methods} | (given or {})
    values: dict[str, list[float]] = {name: [] for name in ("input", *methods)}
    for distances, works in cell.cases():
        scores = MatrixScores(distances)
        if measure == "map":
            values["input"].append(measure_of(input_order(scores.size), scores, works, measure))
        for name in methods:
            values[name].append(measure_of(METHODS[name](scores).group(**parameters[name]), scores, works, measure))
    if measure == "f":
        return [cell.row(name, "f", values[name]) for name in methods]
    gains = [cell.row(name, "map_gain", 100 * (np.divide(values[name], values["input"]) - 1)) for name in methods]
    return [cell.row("input", "map", values["input"]), *gains]


def over_cells(task: Callable[..., list[Row]], cells: Sequence[Cell], label: str, *shared: Any) -> list[Row]:
    """The rows that a task gives for each cell, with the cells spread over processes."""
    return [
        row for rows in tasks.in_processes(partial(_on_one_core, task), cells, *shared, label=label) for row in rows
    ]


def _on_one_core(task: Callable[..., list[Row]], cell: Cell, *shared: Any) -> list[Row]:
    with tasks.using(1), listening(None):
        return task(cell, *shared)
