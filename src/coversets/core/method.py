"""What all methods share."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from coversets.core.collection import Grouping
from coversets.core.errors import OptionError
from coversets.core.scores import Scores

Parameters = dict[str, Any]


class Method(ABC):
    """A method on one collection. It keeps costly steps, so that `group` can be tried with many parameters.

    `group` takes annotated keywords, and works out from the data whichever are left out.
    """

    bytes_per_pair = 0  # Above 0 for a method that holds all pairs in memory.

    def __init__(self, scores: Scores) -> None:
        self.scores = scores

    @abstractmethod
    def group(self) -> Grouping: ...

    @abstractmethod
    def grid(self, steps: int) -> list[Parameters]:
        """Parameters worth trying, with about `steps` values of the one that matters most."""

    @cached_property
    def distances(self) -> np.ndarray:
        return self.scores.all_pairs()


def spread_over(values: np.ndarray, steps: int) -> list[float]:
    """Thresholds between these values, evenly by count."""
    ordered = np.unique(values)
    if not len(ordered):
        return [0.0]
    between = np.r_[ordered[0] - 1e-9 - 1e-6 * abs(ordered[0]), (ordered[:-1] + ordered[1:]) / 2, ordered[-1]]
    return between[np.unique(np.linspace(0, len(between) - 1, steps).round().astype(np.intp))].tolist()


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not value > 0:
            raise OptionError(f"{name} must be above 0, not {value}")
