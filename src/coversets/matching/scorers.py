"""The scorers by name. Each turns a recording's features into a song, and two songs into a symmetric distance."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from coversets.errors import OptionError
from coversets.matching import ellis
from coversets.matching.alignment import alignment_score, quantise
from coversets.matching.qmax import KAPPA, STACK


class Scorer(ABC):
    title: str
    feature: str

    @abstractmethod
    def song(self, features: list[np.ndarray]) -> Any: ...

    @abstractmethod
    def distance(self, first: Any, second: Any) -> float: ...


class Qmax(Scorer):
    """The root of the length over the score, with the geometric mean of both lengths."""

    title, feature, wide = "Qmax", "chroma", False

    def song(self, features: list[np.ndarray]) -> np.ndarray:
        return quantise(features[0])

    def distance(self, first: np.ndarray, second: np.ndarray) -> float:
        return (len(first) * len(second)) ** 0.25 / max(1, alignment_score(first, second, STACK, KAPPA, self.wide))


class Dmax(Qmax):
    """Chen, Li and Xiao's variant."""

    title, wide = "Dmax", True


class Ellis(Scorer):
    """The reciprocal of the peak."""

    title, feature = "Ellis and Cotton's cross-correlation", "beats"

    def song(self, features: list[np.ndarray]) -> ellis.BeatSong:
        return ellis.BeatSong(features)

    def distance(self, first: ellis.BeatSong, second: ellis.BeatSong) -> float:
        return 1 / max(1e-3, ellis.peak(first, second))


SCORERS: dict[str, Scorer] = {"auto": Qmax(), "qmax": Qmax(), "dmax": Dmax(), "ellis": Ellis()}


def scorer_named(name: str) -> Scorer:
    if name not in SCORERS:
        raise OptionError(f"unknown scorer {name!r}: choose from {', '.join(SCORERS)}")
    return SCORERS[name]
