"""How sure a mean over queries is. The queries of one work succeed or fail together, so works are what is resampled."""

from statistics import NormalDist

import numpy as np

_RESAMPLES = 9_999
_MOST_RESAMPLED = 1_000  # Works. The sum of more is as good as normal.


def mean_interval(values: np.ndarray, works: np.ndarray) -> list[float] | None:
    """The 95 % percentile bootstrap interval of a mean of shares. None for fewer than two works."""
    sums, sizes = _by_work(values, works)
    if len(sums) < 2:
        return None
    if len(sums) > _MOST_RESAMPLED:
        error = np.linalg.norm(sums - values.mean() * sizes) / len(values)
        return np.clip(values.mean() + NormalDist().inv_cdf(0.975) * error * np.array([-1, 1]), 0, 1).tolist()
    random = np.random.default_rng(0)
    batches = (random.integers(len(sums), size=(_RESAMPLES // 99, len(sums))) for _ in range(99))
    means = [sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1) for drawn in batches]
    return np.quantile(means, [0.025, 0.975]).tolist()


def paired_p_value(differences: np.ndarray, works: np.ndarray) -> float:
    """Two-sided: how often the runs would differ as much, if each work's results were swapped at random."""
    sums = _by_work(differences, works)[0]
    sums = sums[sums != 0]
    seen = abs(sums.sum())
    if len(sums) > _MOST_RESAMPLED:
        return 2 * NormalDist().cdf(-seen / float(np.linalg.norm(sums)))
    swapped = np.random.default_rng(0).integers(2, size=(_RESAMPLES, len(sums)), dtype=np.int8)
    as_large = np.abs(sums.sum() - 2 * np.einsum("ij,j", swapped, sums)) >= seen - 1e-9
    return float((as_large.sum() + 1) / (_RESAMPLES + 1))


def _by_work(values: np.ndarray, works: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each work's sum and number of queries, in an order that the input's does not change."""
    sums, sizes = np.bincount(works, values), np.bincount(works)
    sums, sizes = sums[sizes > 0], sizes[sizes > 0]
    order = np.lexsort((sums.round(9), sizes)) if len(sums) <= _MOST_RESAMPLED else slice(None)
    return sums[order], sizes[order]
