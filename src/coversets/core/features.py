"""The kinds of feature that recordings are compared by."""

from dataclasses import dataclass

SAMPLE_RATE, HOP = 11_025, 1024  # Of the spectrum that all features of audio come from.


@dataclass(frozen=True)
class FeatureKind:
    """Raise `version` whenever a feature's values change, so that libraries make them again.

    A song whose file is gone keeps its earlier version, so versions must stay comparable.
    """

    name: str
    version: int
    pooling: float  # Frames of the spectrum per frame.
    keeps_time: bool = True  # Whether frames are evenly spaced, so that passages can be timed.
    chroma_version: int = 1  # For features that are made from chroma.

    @property
    def key(self) -> str:
        """The name that libraries store the features under."""
        return f"{self.name} {self.version}"

    @property
    def rate(self) -> float:
        """Frames a second."""
        return SAMPLE_RATE / HOP / self.pooling


VIEWS = FeatureKind("views", 2, 2.5)
HARMONY = FeatureKind("harmony", 1, 2.5)  # The one view that chroma has, for comparing audio with chroma.
CHROMA = FeatureKind("chroma", 1, 5)
BEATS = FeatureKind("beats", 1, 5, keeps_time=False)
