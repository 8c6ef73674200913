"""`tune`: a method's best parameters on labelled collections."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coversets.api.methods import METHODS, check_fits, checked_parameters
from coversets.api.run_parts import as_lists, full_depth
from coversets.core.collection import Grouping
from coversets.core.errors import InputError, OptionError
from coversets.core.method import Method, Parameters
from coversets.core.ranking import ranked_blocks
from coversets.core.scores import Scores
from coversets.evaluation.ranking import ranking_measures
from coversets.evaluation.sets import set_measures
from coversets.inputs.labels.works import in_split, labels_for
from coversets.inputs.sources import load
from coversets.inputs.tables.roles import Roles
from coversets.library.admission import Scoring, collect
from coversets.runtime import tasks
from coversets.runtime.progress import listening, step

MEASURES = ("f", "map")
_STEPS = 150


@dataclass(frozen=True)
class Tuning:
    """`value` is the measure with `parameters`, on the collection that chose them. `untuned` is without any.

    `held_out` is the measure with `parameters` on the songs outside the split, if one was named.
    """

    method: str
    parameters: Parameters
    measure: str
    value: float
    untuned: float
    held_out: float | None = None


def tune(
    source: Any,
    labels: Any,
    *,
    method: str,
    measure: str = "f",
    kind: str | None = None,
    ids: Any = None,
    columns: str | Roles | None = None,
    metric: str = "auto",
    scorer: str = "auto",
    partial: bool = False,
    split: str | None = None,
    jobs: int | None = None,
    **fixed: Any,
) -> Tuning:
    """Find the parameters that give the best `measure`, `f` or `map`. Further keywords hold a parameter fixed.

    With `split`, all songs are grouped, but only that split's are scored.
    The other arguments are as for `find` and `evaluate`.

    Examples
    --------
    >>> distances = [[0, 1, 5], [1, 0, 5], [5, 5, 0]]
    >>> tune(distances, ["a", "a", "b"], method="upgma", kind="distance").parameters
    {'threshold': 3.0, 'cut': 'largest'}
    """
    fixed = checked_parameters(method, fixed)
    if measure not in MEASURES:
        raise OptionError(f"unknown measure {measure!r}: choose from {', '.join(MEASURES)}")
    with tasks.using(jobs):
        loaded = load(source, kind=kind, ids=ids, columns=columns)
        check_fits(method, len(loaded.songs))
        collection = collect(loaded, Scoring(scorer, metric))
        table = labels_for(collection.songs["id"], labels, partial=partial)
        works, judged = table["work"].to_numpy(), in_split(table, split)
        if np.bincount(works[judged]).max() < 2:
            raise InputError("the labels give no song a cover, so there is nothing to tune for")
        prepared = METHODS[method](collection.scores)

        def value(parameters: Parameters, songs: np.ndarray = judged) -> float:
            return measure_of(prepared.group(**parameters), prepared.scores, works, measure, judged=songs)

        best = best_parameters([(prepared, works)], measure, _STEPS, fixed, judged)
        tuned, untuned = value(best), value(fixed)
        best = best if tuned >= untuned else fixed
        return Tuning(
            method, best, measure, max(tuned, untuned), untuned, None if judged.all() else value(best, ~judged)
        )


def measure_of(
    grouping: Grouping,
    scores: Scores,
    works: np.ndarray,
    measure: str,
    depth: int | None = None,
    judged: np.ndarray | None = None,
) -> float:
    """`judged` masks the songs that count. By default all do."""
    if measure == "f":
        songs = slice(None) if judged is None else judged
        return set_measures(grouping.labels[songs], works[songs])["f"] or 0.0
    lists = as_lists(ranked_blocks(scores, grouping, depth or full_depth(scores.size)))
    return float(ranking_measures(lists, works, judged)["map"] or 0)


def grid_values(
    cases: Sequence[tuple[Method, np.ndarray]],
    measure: str,
    steps: int,
    fixed: Parameters,
    judged: np.ndarray | None = None,
) -> tuple[list[Parameters], np.ndarray]:
    """The first case's grid, and each point's mean measure over the cases: prepared methods with their works."""
    points = [point for point in cases[0][0].grid(steps) if point.get("cut") == fixed.get("cut", point.get("cut"))]
    grid = [dict(items) for items in dict.fromkeys(tuple((point | fixed).items()) for point in points)]
    values = np.zeros(len(grid))
    with step("Trying parameters", len(grid) * len(cases)) as advance, listening(None):
        for method, works in cases:
            depth = 30 + 2 * int(np.bincount(works).max())  # Deeper ranks hardly tell parameters apart.
            seen: dict[bytes, float] = {}
            for index, point in enumerate(grid):
                grouping = method.group(**point)
                if (key := grouping.labels.tobytes()) not in seen:
                    seen[key] = measure_of(grouping, method.scores, works, measure, depth, judged)
                values[index] += seen[key] / len(cases)
                advance(1)
    return grid, values


def best_parameters(
    cases: Sequence[tuple[Method, np.ndarray]],
    measure: str,
    steps: int,
    fixed: Parameters,
    judged: np.ndarray | None = None,
) -> Parameters:
    """Of a run of equally good points the middle one, which is likeliest to hold on another collection."""
    grid, values = grid_values(cases, measure, steps, fixed, judged)
    first = last = int(values.argmax())
    while last + 1 < len(grid) and values[last + 1] == values[first]:
        last += 1
    return grid[(first + last) // 2]
