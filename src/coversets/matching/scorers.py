"""The scorers by name. Each turns a recording's features into a song, and two songs into a symmetric distance."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import expit

from coversets.core.errors import OptionError
from coversets.core.evidence import MOST_LOG_ODDS
from coversets.core.features import BEATS, CHROMA, VIEWS, FeatureKind
from coversets.matching import ellis, fusion, verifier
from coversets.matching.alignment import LIKELIEST_KEY, dmax, quantise, scores_in_keys
from coversets.matching.qmax import KAPPA, STACK

# A song's chance of a false match should not grow with the collection. Its chance of a true one grows somewhat.
_DOUBT_BY_LOG_SONGS = (0, 1.8, 5, 20), (0, 1.8, 3, 18)
_Curve = tuple[tuple[float, ...], tuple[float, ...]]


def doubt_among(songs: int, by_log_songs: _Curve = _DOUBT_BY_LOG_SONGS) -> float:
    """How much more log odds a pair needs among so many songs, where chance has more tries."""
    return float(np.interp(np.log(max(1, songs - 1)), *by_log_songs))


class Scorer(ABC):
    name: str
    title: str
    feature: FeatureKind
    version = 1  # Raise it whenever distances change, so that libraries do not mix old with new.
    all_pairs_up_to: int  # Songs. Past this, all pairs would take two cores more than a few minutes.
    # The chance level: the distance that one unrelated pair in 500 reaches, and the ratio of distances over which
    # that share changes e-fold, as a logarithm. All were read off the unrelated pairs of covers80's `tune` works.
    even_odds: float
    odds_scale: float
    typical: float  # Their median distance.
    even_share = 1 / 500
    doubt: _Curve = _DOUBT_BY_LOG_SONGS
    is_level = False  # Whether the distance allows for how easily each song matches anything.

    @abstractmethod
    def song(self, features: list[np.ndarray]) -> Any: ...

    @abstractmethod
    def distance(self, first: Any, second: Any) -> float: ...

    @abstractmethod
    def frames(self, features: list[np.ndarray]) -> np.ndarray:
        """The features as non-negative frames, about 4.3 a second, with 12 bins per view."""

    def log_odds(self, distances: np.ndarray, songs: int = 2, sameness: float = 1) -> np.ndarray:
        """The log odds that each pair is one song. Among more songs, chance has more tries."""
        alone = np.log(self.even_odds / sameness / np.clip(distances, 1e-9, 1e9)) / self.odds_scale
        return alone - doubt_among(songs, self.doubt)

    def probability(self, distances: np.ndarray, songs: int = 2, sameness: float = 1) -> np.ndarray:
        return expit(self.log_odds(distances, songs, sameness).clip(max=MOST_LOG_ODDS))

    def chance_share(self, distances: np.ndarray, sameness: float = 1) -> np.ndarray:
        """The share of unrelated pairs that are as near as each of these."""
        way = np.log(self.typical / sameness / np.clip(distances, 1e-9, 1e9)) / np.log(self.typical / self.even_odds)
        return expit(way * np.log(self.even_share))

    def sameness(self, distances: np.ndarray) -> float:
        """How much nearer than usual a collection's unrelated pairs are, as in music of one style. From 1 to 1.4."""
        unrelated = distances[distances > self.even_odds]
        if 2 * len(unrelated) <= len(distances):
            return 1.0
        trust = len(unrelated) / (len(unrelated) + 2)
        return round(float(np.clip(self.typical / np.median(unrelated), 1, 1.4) ** trust), 3)


class Fusion(Scorer):
    name, title, feature, all_pairs_up_to = "auto", "harmony, bass and melody", VIEWS, 800
    version, is_level, even_share = 6, True, 1 / 2500
    even_odds, odds_scale, typical = 0.68, 0.12, 1.64
    doubt = (0, 1.8, 20), (-0.6, 1.8, 20)  # Its even odds are stricter than the others', so two songs need less.

    def song(self, features: list[np.ndarray]) -> fusion.Song:
        return fusion.Song(features[0])

    def distance(self, first: fusion.Song, second: fusion.Song) -> float:
        return self.even_odds * math.exp(-verifier.strength(first, second) * self.odds_scale / verifier.ODDS_SCALE)

    def frames(self, features: list[np.ndarray]) -> np.ndarray:
        return features[0]


class Qmax(Scorer):
    """Qmax as a distance: the root of the length over the score, with the geometric mean of both lengths."""

    name, title, feature, all_pairs_up_to = "qmax", "Qmax", CHROMA, 3_000
    even_odds, odds_scale, typical = 0.157, 0.1, 0.375

    def song(self, features: list[np.ndarray]) -> np.ndarray:
        return quantise(features[0])

    def distance(self, first: np.ndarray, second: np.ndarray) -> float:
        return (len(first) * len(second)) ** 0.25 / max(1, self._score(first, second))

    def _score(self, first: np.ndarray, second: np.ndarray) -> float:
        return float(scores_in_keys(first, second, LIKELIEST_KEY, STACK, KAPPA)[0])

    def frames(self, features: list[np.ndarray]) -> np.ndarray:
        return np.repeat(np.rint(255 * features[0].clip(min=0)).astype(np.uint8), 2, axis=0)


class Dmax(Qmax):
    """Chen, Li and Xiao's variant of Qmax."""

    name, title = "dmax", "Dmax"
    even_odds, odds_scale, typical = 0.077, 0.08, 0.146

    def _score(self, first: np.ndarray, second: np.ndarray) -> float:
        return dmax(first, second, STACK, KAPPA)


class Ellis(Scorer):
    """Beat-synchronous cross-correlation as a distance: the reciprocal of its peak."""

    name, title, feature, all_pairs_up_to = "ellis", "Ellis and Cotton's cross-correlation", BEATS, 800
    even_odds, odds_scale, typical = 0.67, 0.07, 1.12

    def song(self, features: list[np.ndarray]) -> ellis.BeatSong:
        return ellis.BeatSong(features)

    def distance(self, first: ellis.BeatSong, second: ellis.BeatSong) -> float:
        return 1 / max(1e-3, ellis.peak(first, second))

    def frames(self, features: list[np.ndarray]) -> np.ndarray:
        return np.rint(255 * features[1]).astype(np.uint8)  # The faster beats: near that rate, but not steady.


SCORERS: dict[str, Scorer] = {scorer.name: scorer for scorer in (Fusion(), Qmax(), Dmax(), Ellis())}


def scorer_named(name: str) -> Scorer:
    if name not in SCORERS:
        raise OptionError(f"unknown scorer {name!r}: choose from {', '.join(SCORERS)}")
    return SCORERS[name]
