"""Spectral clustering and the spectral connectivity network (2010, section 3).

Similarity is exp(-d² / (s_i s_j)), where s is the distance to the `neighbour`-th nearest song, with a zero diagonal,
divided by the roots of both degrees. `height` cuts UPGMA in the method's own space, not in the input's units.
"""

from abc import abstractmethod
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.linalg

from coversets.core.collection import Grouping
from coversets.core.errors import OptionError
from coversets.core.method import Method, Parameters, require_positive, spread_over
from coversets.core.scores import MatrixScores, Scores
from coversets.core.unit import unit
from coversets.methods.linkage import Tree
from coversets.methods.thresholds import default_limit

Form = Literal["green", "projection", "spca"]
NEIGHBOUR = 7
LOWER_HALF = 0.8  # Chosen on the real sets. With it, all of them gain.


class Spectrum(NamedTuple):
    values: np.ndarray  # Largest first.
    vectors: np.ndarray  # One per column.
    degrees: np.ndarray

    def leading(self, dimensions: int | None, floor: float) -> int:
        """How many leading eigenvectors to keep: those asked for, or else those whose values pass the floor."""
        if dimensions is not None and not 1 <= dimensions <= len(self.values):
            raise OptionError(f"dimensions must be from 1 to the {len(self.values):,} songs, not {dimensions}")
        return dimensions or max(1, int((self.values > floor + 1e-9).sum()))


def spectrum_of(distances: np.ndarray, neighbour: int = NEIGHBOUR) -> Spectrum:
    """The eigenvalues and eigenvectors of the normalised similarities of a distance matrix."""
    require_positive(neighbour=neighbour)
    # A few negative distances are noise. If most are, the system's zero is elsewhere.
    squares = np.square(distances - distances.min() if (distances < 0).mean() > 0.25 else distances.clip(min=0))
    np.fill_diagonal(squares, 0)
    place = min(neighbour, len(squares) - 1)
    scales = np.sqrt(np.partition(squares, place, axis=1)[:, place])
    scales[scales == 0] = 1e-3 * np.sqrt(squares.mean()) or 1
    squares /= -scales[:, None]
    squares /= scales
    similarities = np.exp(squares.clip(min=-300, out=squares), out=squares)
    np.fill_diagonal(similarities, 0)
    degrees = similarities.sum(axis=1) + 1e-100
    similarities /= np.sqrt(degrees)[:, None]
    similarities /= np.sqrt(degrees)
    similarities[similarities < 1e-30] = 0  # LAPACK crawls on subnormal numbers.
    values, vectors = scipy.linalg.eigh(similarities, overwrite_a=True, check_finite=False, driver="evd")
    return Spectrum(values[::-1], vectors[:, ::-1], degrees)


def connectivity(
    spectrum: Spectrum, form: Form = "green", dimensions: int | None = None, lower_half: float = LOWER_HALF
) -> np.ndarray:
    """The connectivity of every two songs, by equations 4 to 6, from the leading `dimensions` eigenvectors.

    By default all count, which takes out hubs, and those under the median eigenvalue have `lower_half` of their weight,
    which takes out noise. The median stands for zero, since a zero diagonal lowers all eigenvalues alike.
    """
    if not 0 <= lower_half <= 1:
        raise OptionError(f"lower_half must be from 0 to 1, not {lower_half}")
    middle = float(np.median(spectrum.values))
    if form == "projection":
        vectors = np.ascontiguousarray(spectrum.vectors[:, : spectrum.leading(dimensions, middle)])
        return vectors @ vectors.T
    if dimensions is None:
        weights = (spectrum.values - middle) * np.where(spectrum.values > middle, 1, lower_half)
    else:
        weights = spectrum.values[: spectrum.leading(dimensions, 0)]
    vectors = np.ascontiguousarray(spectrum.vectors[:, 1 : len(weights)])
    vectors = vectors * spectrum.degrees[:, None] if form == "spca" else vectors
    return (vectors * weights[1:]) @ vectors.T


class _InOwnSpace(Method):
    """A method that makes new distances from the spectrum, and cuts UPGMA's tree of those."""

    bytes_per_pair = 56
    worth = 0.2  # For the default height.

    def __init__(self, scores: Scores) -> None:
        super().__init__(scores)
        self._spectra: dict[int, Spectrum] = {}
        self._last: tuple[tuple, MatrixScores, Tree] | None = None

    @abstractmethod
    def _space(self, spectrum: Spectrum, **shape: Any) -> np.ndarray: ...

    def _clustered(self, neighbour: int, **shape: Any) -> tuple[MatrixScores, Tree]:
        """The method's own distances and their tree. The last are kept, since tuning tries many heights."""
        if neighbour not in self._spectra:
            self._spectra = {neighbour: spectrum_of(self.distances, neighbour)}
        if self._last is None or self._last[0] != (neighbour, shape):
            space = self._space(self._spectra[neighbour], **shape)
            space = np.round(space / (np.abs(space).max() or 1), 9)  # What differs only by rounding must tie.
            self._last = (neighbour, shape), MatrixScores(space), Tree(space, "average")
        return self._last[1:]

    def _cut(self, height: float | None, neighbour: int, **shape: Any) -> tuple[np.ndarray, Scores, Parameters]:
        """The labels at a height, the method's own distances, and the parameters used."""
        space, tree = self._clustered(neighbour, **shape)
        height = default_limit(space, self.worth) if height is None else height
        return tree.labels(height), space, {"height": height, "neighbour": neighbour, **shape}

    def grid(self, steps: int) -> list[Parameters]:
        heights = self._clustered(NEIGHBOUR)[1].values("largest")
        return [{"height": height} for height in spread_over(heights, steps)]


class Spectral(_InOwnSpace):
    """UPGMA on the cosine distance between rows of the leading eigenvectors."""

    def _space(self, spectrum: Spectrum, **shape: Any) -> np.ndarray:
        # Noise spreads eigenvalues evenly about their median, so what passes its mirror image is structure.
        values = spectrum.values
        floor = min(2 * np.median(values) - np.quantile(values, 0.1), values[0] / 2)
        rows = spectrum.vectors[:, : spectrum.leading(shape.get("dimensions"), floor)]
        rows = unit(rows, np.float64)
        return 1 - rows @ rows.T

    def group(
        self, *, height: float | None = None, dimensions: int | None = None, neighbour: int = NEIGHBOUR
    ) -> Grouping:
        labels, _, used = self._cut(height, neighbour, dimensions=dimensions)
        return Grouping(labels, parameters=used)


class Scn(_InOwnSpace):
    """The spectral connectivity network. The ranking is by connectivity alone, and the sets are UPGMA's on it."""

    def _space(self, spectrum: Spectrum, **shape: Any) -> np.ndarray:
        return -connectivity(spectrum, **shape)

    def group(
        self,
        *,
        form: Form = "green",
        height: float | None = None,
        dimensions: int | None = None,
        neighbour: int = NEIGHBOUR,
        lower_half: float = LOWER_HALF,
    ) -> Grouping:
        labels, space, used = self._cut(height, neighbour, dimensions=dimensions, form=form, lower_half=lower_half)
        return Grouping(labels, order=space, sets_first=False, parameters=used)
