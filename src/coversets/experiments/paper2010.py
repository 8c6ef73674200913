"""The experiments of Lagrange and Serrà (2010)."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from coversets.experiments.generators import SETUPS, lineages
from coversets.experiments.paper2009 import LARGE, SMALL, real_cells, synthetic_cells
from coversets.experiments.protocol import Case, Cell, Real, Row, over_cells, sampled, scored, with_noise
from coversets.methods.spectral import connectivity, spectrum_of
from coversets.runtime.progress import log

_METHODS = ("upgma", "components", "scn", "auto")


def table2(trials: int) -> list[Row]:
    """Gain in MAP on synthetic collections. They have noise and no hubs, so SCN gains only from its upper half."""
    cells = synthetic_cells(SMALL + LARGE, trials)
    return over_cells(scored, cells, "2010 Table 2", _METHODS, "map", {"scn": {"lower_half": 0}})


def table3(trials: int, real: Real) -> list[Row]:
    """Gain in MAP on setups drawn from a real collection."""
    return over_cells(scored, real_cells((*SMALL, *LARGE, "3"), trials, real), "2010 Table 3", _METHODS, "map")


def table4(trials: int, real: Real) -> list[Row]:
    """Gain in MAP on a whole real collection."""
    return scored(Cell(real.name, partial(sampled, real.case, None), 1), _METHODS, "map")


def _real_or_simulated(real: Real | None, experiment: str) -> Real:
    if real is None:
        log.warning(f"{experiment} uses simulated lineages, since no labelled collection was named.")
    return real or Real("simulated", Case(*lineages(np.random.default_rng(0))[:2]), None)


def _histograms(setup: str, case: Case) -> list[Row]:
    upper = np.triu_indices(len(case.works), 1)
    distances, same = case.distances[upper], (case.works[:, None] == case.works)[upper]
    edges = np.linspace(distances.min(), np.quantile(distances, 0.999), 21)
    return [
        Row(setup, name, "share", float(count / chosen.sum()), at=float((low + high) / 2))
        for name, chosen in (("covers", same), ("non-covers", ~same))
        for count, low, high in zip(np.histogram(distances[chosen], edges)[0], edges, edges[1:], strict=False)
    ]


def figure2(trials: int, real: Real | None) -> list[Row]:
    """Histograms of the distances of covers and of non-covers."""
    real = _real_or_simulated(real, "2010-figure2")
    return _histograms(real.name, real.case)


def figure6(trials: int, real: Real | None) -> list[Row]:
    """The histograms of Figure 2, with and without added noise."""
    whole = partial(sampled, _real_or_simulated(real, "2010-figure6").case, None)
    return [
        row
        for sigma in (0, 0.45)
        for row in _histograms(f"noise {sigma}", with_noise(whole, sigma, np.random.default_rng(0)))
    ]


def figure7(trials: int, real: Real | None) -> list[Row]:
    """Gain in MAP as noise is added."""
    draw = partial(sampled, _real_or_simulated(real, "2010-figure7").case, SETUPS["2.4"])
    cells = [Cell("2.4", partial(with_noise, draw, sigma), trials, sigma) for sigma in (0, 0.03, 0.06, 0.1, 0.2, 0.45)]
    return over_cells(scored, cells, "2010 Figure 7", _METHODS, "map")


def _four_clouds(deviation: float, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    works = np.repeat(np.arange(4), 50)
    return np.array([[0, 0], [0, 1], [1, 0], [1, 1]])[works] + random.normal(0, deviation, (200, 2)), works


def _cloud_case(deviation: float, random: np.random.Generator) -> Case:
    points, works = _four_clouds(deviation, random)
    return Case(cdist(points, points), works)


def figure3(trials: int) -> list[Row]:
    """The leading eigenvalues and eigenvectors of four clouds of points."""
    spectrum = spectrum_of(_cloud_case(0.15, np.random.default_rng(0)).distances)
    rows = [
        Row("clouds", "eigenvalue", "eigenvalue", float(value), at=index + 1)
        for index, value in enumerate(spectrum.values[:10])
    ]
    return rows + [
        Row("clouds", f"vector {index + 1}", "eigenvector", float(value), at=point)
        for index in range(4)
        for point, value in enumerate(spectrum.vectors[:, index])
    ]


def figure5(trials: int) -> list[Row]:
    """Four overlapping clouds of points, before and after the Green's function."""
    points, works = _four_clouds(0.3, np.random.default_rng(0))
    green = connectivity(spectrum_of(cdist(points, points)), dimensions=4)
    centred = green - green.mean(axis=0) - green.mean(axis=1, keepdims=True) + green.mean()
    values, vectors = np.linalg.eigh(centred)  # Classical scaling, with the Green's function as the inner product.
    return [
        Row(setup, f"cloud {work + 1}", "position", float(y), at=float(x))
        for setup, places in (("input", points), ("Green's function", vectors[:, -2:] * np.sqrt(values[-2:])))
        for work, (x, y) in zip(works, places, strict=True)
    ]
