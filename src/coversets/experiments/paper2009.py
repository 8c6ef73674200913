"""The experiments of Serrà, Zanin, Laurier and Sordo (2009)."""

import time
from functools import partial

import numpy as np

from coversets.api.tune import grid_values, measure_of
from coversets.core.scores import MatrixScores
from coversets.evaluation.originals import original_hits
from coversets.experiments.generators import SETUPS, Setup, lineages
from coversets.experiments.protocol import (
    STEPS,
    Case,
    Cell,
    Real,
    Row,
    over_cells,
    prepared,
    sampled,
    scored,
    synthetic,
    tuned,
)
from coversets.originals.choice import likely_originals
from coversets.runtime.progress import log

SIGMA = 0.25
SMALL, LARGE = ("1.1", "1.2", "1.3", "1.4"), ("2.1", "2.2", "2.3", "2.4")
_METHODS = (
    "kmedoids",
    "single",
    "complete",
    "upgma",
    "wpgma",
    "components",
    "triangles",
    "triangles-margin",
    "modularity",
    "auto",
)
_BEST_METHODS = ("upgma", "wpgma", "components", "modularity", "auto")


def synthetic_cells(setups: tuple[str, ...], trials: int) -> list[Cell]:
    return [Cell(name, partial(synthetic, SETUPS[name], SIGMA), 1 if name == "3" else trials) for name in setups]


def real_cells(setups: tuple[str, ...], trials: int, real: Real) -> list[Cell]:
    return [
        Cell(name, partial(sampled, real.case, None if name == "3" else SETUPS[name]), 1 if name == "3" else trials)
        for name in setups
    ]


def figure1(trials: int) -> list[Row]:
    """F as the noise grows."""
    sigmas = (0.1, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6)
    cells = [Cell(name, partial(synthetic, SETUPS[name], sigma), trials, sigma) for name in SMALL for sigma in sigmas]
    return over_cells(scored, cells, "2009 Figure 1", _METHODS, "f")


def table2(trials: int) -> list[Row]:
    """F on the large synthetic setups."""
    return over_cells(scored, synthetic_cells(LARGE, trials), "2009 Table 2", _METHODS, "f")


def figure2(trials: int) -> list[Row]:
    """Each method's time by collection size. Cells run one at a time, so that timings do not disturb each other."""
    rows = []
    for cell in synthetic_cells(("1.1", "1.3", "2.1", "2.3", "3"), min(trials, 3)):
        cases = list(cell.cases())
        for name in _METHODS:
            seconds = []
            for case in [cases[0], *cases]:  # The first run loads compiled code.
                began = time.perf_counter()
                prepared(name, case).group()
                seconds.append(time.perf_counter() - began)
            rows.append(cell.row(name, "seconds", seconds[1:])._replace(setup="all", at=len(cases[0].works)))
    return rows


def figure3(trials: int) -> list[Row]:
    """Gain in MAP by set size."""
    cells = [Cell("2.3", partial(synthetic, Setup(125, size, 400), SIGMA), trials, size) for size in (2, 3, 4, 6, 8)]
    return over_cells(scored, cells, "2009 Figure 3", _BEST_METHODS, "map")


def parameters(trials: int) -> list[Row]:
    """F at the tuned and the default parameters, and the most that one parameter costs when the rest are tuned."""
    return over_cells(_sensitivity, synthetic_cells(("1.4",), trials), "2009 parameters")


def _sensitivity(cell: Cell) -> list[Row]:
    rows = []
    for name in _METHODS:
        cases = [(prepared(name, case), case.works) for case in cell.cases()]
        grid, values = grid_values(cases, "f", STEPS, {})
        defaults = [measure_of(method.group(), method.scores, works, "f") for method, works in cases]
        rows += [Row(cell.setup, name, "f_tuned", float(values.max())), cell.row(name, "f_default", defaults)]
        for key in dict.fromkeys(key for point in grid for key in point):
            settings = np.array([str(point.get(key)) for point in grid])
            worst = min(values[settings == setting].max() for setting in set(settings))
            rows.append(Row(cell.setup, name, f"loss_by_{key}", float(values.max() - worst)))
    return rows


def table3(trials: int, real: Real) -> list[Row]:
    """F on setups drawn from a real collection."""
    return over_cells(scored, real_cells((*LARGE, "3"), trials, real), "2009 Table 3", _METHODS, "f")


def gains(trials: int, real: Real) -> list[Row]:
    """Gain in MAP on a real collection."""
    return over_cells(scored, real_cells(("2.4", "3"), trials, real), "2009 section 5.1", _BEST_METHODS, "map")


def table4(trials: int, real: Real | None) -> list[Row]:
    """How often each method finds the original, in per cent. The setup is the size of the set."""
    if (
        real
        and real.originals is not None
        and (np.bincount(real.case.works)[real.case.works[real.originals]] > 2).sum() >= 10
    ):
        case, truth = real.case, real.originals
    else:
        log.warning(
            "2009-table4 uses simulated lineages: it needs labelled originals in ten or more sets of three or more."
        )
        distances, works, truth = lineages(np.random.default_rng(0))
        case = Case(distances, works)
    cell, scores = Cell("3", partial(sampled, case, None), 1), MatrixScores(case.distances)
    choices = [
        ("ideal", case.works, "medoid"),
        *((f"ideal, {rule}", case.works, rule) for rule in ("closeness", "betweenness")),
    ]
    choices += [(name, prepared(name, case).group(**tuned(name, cell, "f")).labels, "medoid") for name in _BEST_METHODS]
    rows = []
    for name, labels, rule in choices:
        for hits in original_hits(labels, likely_originals(labels, scores, rule=rule).is_original, truth):
            if (size := hits["size"]) <= 6:
                rows += [
                    Row(str(size), name, "hit_rate", 100 * hits["hit_rate"]),
                    Row(str(size), name, "p_value", hits["p_value"]),
                ]
                if name == "ideal":
                    rows.append(Row(str(size), "chance", "hit_rate", 100 * hits["chance"]))
    return rows
