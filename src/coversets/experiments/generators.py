"""The synthetic collections of Serrà et al. (2009), section 3.

Two versions of a song are |N(0, sigma)| apart, and any other two songs 1 - |N(0, sigma)|, which can be negative.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtri

from coversets.core.collection import pairs_within
from coversets.core.graph import Graph


class Setup(NamedTuple):
    sets: int
    size: int | None  # None is variable: floor(2 + an exponential of mean 2).
    lone: int


SETUPS = {
    "1.1": Setup(25, 4, 0),
    "1.2": Setup(25, None, 0),
    "1.3": Setup(25, 4, 100),
    "1.4": Setup(25, None, 100),
    "2.1": Setup(125, 4, 0),
    "2.2": Setup(125, None, 0),
    "2.3": Setup(125, 4, 400),
    "2.4": Setup(125, None, 400),
    "3": Setup(525, None, 0),
}


def draw_works(setup: Setup, random: np.random.Generator) -> np.ndarray:
    """A work number per song, in random order."""
    variable = (2 + random.exponential(2, setup.sets)).astype(int)
    sizes = np.concatenate(
        [variable if setup.size is None else np.full(setup.sets, setup.size), np.ones(setup.lone, int)]
    )
    return random.permutation(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes))


def noisy_distances(works: np.ndarray, sigma: float, random: np.random.Generator) -> np.ndarray:
    noise = np.triu(np.abs(random.normal(0, sigma, (len(works), len(works)))), 1)
    noise += noise.T
    return np.where(works[:, None] == works, noise, 1 - noise)


def drawn_lists(
    works: np.ndarray,
    depth: int,
    cover_distance: Callable[[np.ndarray, np.ndarray], np.ndarray],
    quantile: Callable[[np.ndarray], np.ndarray],
    random: np.random.Generator,
    popularity: np.ndarray | None = None,
) -> Graph:
    """Each song's nearest, drawn without the matrix.

    The nearest share of all non-cover pairs is a random set of pairs, with distances from that end of their
    distribution, whose `quantile` function is given. The share is large enough to fill nearly every list.
    """
    size = len(works)
    per_song = min(depth + 4.5 * np.sqrt(depth) + 3, size - 1)
    first, second = random.choice(size, (2, int(size * per_song / 2)), p=popularity).astype(np.int32)
    unrelated = works[first] != works[second]
    first, second = first[unrelated], second[unrelated]
    far = quantile((1 - random.random(len(first))) * per_song / (size - 1)).astype(np.float32)
    covers = pairs_within(works)
    distances = np.concatenate([far, cover_distance(*covers).astype(np.float32)])
    first, second = np.concatenate([first, covers[0]]), np.concatenate([second, covers[1]])
    both_ways = np.concatenate([first, second]), np.concatenate([second, first]), np.tile(distances, 2)
    return Graph.from_pairs(size, *both_ways).head(depth)


def noisy_lists(works: np.ndarray, sigma: float, depth: int, random: np.random.Generator) -> Graph:
    """The lists that `noisy_distances` would give, for collections too large for a matrix."""
    return drawn_lists(
        works,
        depth,
        lambda first, _: np.abs(random.normal(0, sigma, len(first))),
        lambda share: 1 + sigma * ndtri(share / 2),
        random,
    )


def lineages(random: np.random.Generator, sets: int = 525) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Simulate covers that descend from originals: their distances, works and original flags.

    Each cover is a random step from the original or, as often, from a cover.
    """
    works = np.sort(draw_works(Setup(sets, None, 0), random))
    is_original = np.r_[True, works[1:] != works[:-1]]
    points = random.normal(size=(len(works), 24))
    first = 0
    for song in range(len(works)):
        if is_original[song]:
            first = song
        else:
            parent = first if random.random() < 0.5 else random.integers(first, song)
            points[song] = points[parent] + points[song] * random.uniform(0.3, 0.9)
    distances = squareform(pdist(points) * random.lognormal(0, 0.08, len(works) * (len(works) - 1) // 2))
    return distances / np.median(distances), works, is_original


def clustered_embeddings(works: np.ndarray, width: int, random: np.random.Generator) -> np.ndarray:
    """Float32 vectors with genres, which unrelated works share, and hubs: bland songs that lie near the middle."""
    spectrum = np.arange(1, width + 1, dtype=np.float32) ** -0.4
    genres = random.standard_normal((50, width), np.float32)
    centres = random.standard_normal((works.max() + 1, width), np.float32)
    genre_of, middle = random.integers(len(genres), size=len(centres)), random.standard_normal(width, np.float32)
    vectors = np.empty((len(works), width), np.float32)
    for start in range(0, len(works), 1 << 14):
        chosen = works[start : start + (1 << 14)]
        noise, character = (random.lognormal(mean, 0.25, (len(chosen), 1)) for mean in (-0.7, 0))
        own = centres[chosen] + noise * random.standard_normal((len(chosen), width), np.float32)
        vectors[start : start + len(chosen)] = (
            character * own + 0.6 * genres[genre_of[chosen]] + 0.5 * middle
        ) * spectrum
    return vectors
