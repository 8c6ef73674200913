"""The space in which embeddings are compared.

`cosine` is 1 minus the cosine, and `euclidean` the plain distance. `auto` is the cosine after centring and partial
whitening: the few strongest directions of an embedding hold style, which unrelated songs share.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from coversets.core.errors import OptionError
from coversets.core.unit import unit
from coversets.runtime import tasks

METRICS = {"auto": "centred, partly whitened cosine", "cosine": "cosine", "euclidean": "Euclidean distance"}
_STYLE_DIRECTIONS = 30
_WHITENING_POWER = 0.55
_BLOCK = 4096
_EXACT_UP_TO = 5_000  # Double precision, rounded once, keeps ties and results the same in any row order.


class Space(NamedTuple):
    """How vectors are changed before they are compared.

    A vector loses `centre`, and then each of `directions` by its share in `shrinkage`.
    """

    metric: str
    centre: np.ndarray
    directions: np.ndarray
    shrinkage: np.ndarray

    @property
    def euclidean(self) -> bool:
        return self.metric == "euclidean"

    def placed(self, vectors: np.ndarray, precision: DTypeLike | None = None) -> np.ndarray:
        """The vectors in this space: centred for Euclidean distance, and otherwise of unit length."""
        placed: np.ndarray = np.empty(vectors.shape, precision or _precision(vectors))
        tasks.fill(self._place, _blocks(vectors), vectors, placed)
        return placed

    def _place(self, block: slice, vectors: np.ndarray, placed: np.ndarray) -> None:
        if self.euclidean:
            placed[block] = vectors[block] - self.centre
            return
        units = unit(vectors[block], placed.dtype)
        if len(self.directions):
            directions = self.directions.astype(placed.dtype)
            units -= self.centre.astype(placed.dtype) * units.any(axis=1, keepdims=True)
            units = unit(
                units - (units @ directions.T * self.shrinkage.astype(placed.dtype)) @ directions, placed.dtype
            )
        placed[block] = units


def check_metric(metric: str) -> None:
    if metric not in METRICS:
        raise OptionError(f"unknown metric {metric!r}: choose from {', '.join(METRICS)}")


def fit_space(vectors: np.ndarray, metric: str) -> Space:
    """The space in which these vectors are compared under a metric.

    A small collection is its own strongest directions, so fewer of them are damped.
    """
    check_metric(metric)
    width = vectors.shape[1]
    plain = Space(metric, np.zeros(width), np.zeros((0, width)), np.zeros(0))
    if metric == "euclidean":
        return plain._replace(centre=vectors.mean(axis=0, dtype=np.float64))
    if metric == "cosine":
        return plain
    count, centre, squares, directions = _principal_directions(vectors)
    styles = min(_STYLE_DIRECTIONS, count // 5, width // 2)
    if styles < 2 or squares[0] < 1e-10 * count:
        return plain
    strengths = np.sqrt(squares[: styles + 1].clip(min=0))
    floor = max(strengths[-1], 0.05 * strengths[0])
    return Space(
        metric, centre, directions[: styles + 1], 1 - np.maximum(strengths / floor, 1) ** (_WHITENING_POWER - 1)
    )


def _principal_directions(vectors: np.ndarray) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """The unit vectors' count and mean, and their squared singular values and directions. Zeros are left out."""
    if len(vectors) < vectors.shape[1]:
        units = unit(vectors, np.float64)
        units = units[units.any(axis=1)] if units.any() else units
        centre = units.mean(axis=0)
        squares, left = np.linalg.eigh((units - centre) @ (units - centre).T)
        return (
            len(units),
            centre,
            squares[::-1],
            unit(left[:, ::-1][:, : _STYLE_DIRECTIONS + 1].T @ (units - centre), np.float64),
        )
    origin = unit(vectors[:_BLOCK], np.float64).mean(axis=0)  # Near the mean, so that little is lost to rounding.
    count, total, scatter = 0, np.zeros(len(origin)), np.zeros((len(origin),) * 2)
    for part_count, part_total, part_scatter in tasks.in_threads(_moments, _blocks(vectors), vectors, origin):
        count, total, scatter = count + part_count, total + part_total, scatter + part_scatter
    offset = total / max(1, count)
    squares, right = np.linalg.eigh(scatter - count * np.outer(offset, offset))
    return count, origin + offset, squares[::-1], right[:, ::-1].T


def _moments(block: slice, vectors: np.ndarray, origin: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    """The count, sum and scatter matrix of a block's unit vectors about `origin`. Zeros are left out."""
    units = unit(vectors[block], _precision(vectors))
    units = units[units.any(axis=1)] - origin.astype(units.dtype)
    return len(units), units.sum(axis=0, dtype=np.float64), units.T @ units


def _precision(vectors: np.ndarray) -> type:
    return np.float64 if len(vectors) <= _EXACT_UP_TO else np.float32


def _blocks(vectors: np.ndarray) -> list[slice]:
    return [slice(rows.start, rows.stop) for rows in tasks.blocks(len(vectors), _BLOCK)]
