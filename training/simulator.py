"""Simulated collections for the link model: who covers whom, what a system scores, and how a user hands it over."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from coversets.core.graph import Graph
from coversets.core.scores import ListScores, MatrixScores
from coversets.experiments.generators import drawn_lists, noisy_distances, noisy_lists
from coversets.neighbours.embeddings import EmbeddingScores


class World(NamedTuple):
    """The mix of collections that one model is trained on."""

    collections: int
    size_shares: list[float]  # Up to 12, 60, 400 and 1,200 songs.
    depths: list[int]
    has_vector_search: bool


_DEPTHS = [3, 4, 5, 7, 10, 10, 10, 15, 20, 20, 30, 50]
WORLDS = {
    "general": World(14_000, [0.07, 0.36, 0.51, 0.06], [*_DEPTHS, 50], has_vector_search=True),
    "small": World(15_000, [0.07, 0.34, 0.49, 0.1], _DEPTHS, has_vector_search=False),
}


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def draw_works(random, size):
    """A work number per song. Catalogues' set sizes fall off as a power (MSD) or are log-normal (SHS100K)."""
    shares = [0, 1, random.uniform(0.5, 1), random.uniform(0.1, 0.5), random.uniform(0.01, 0.1)]
    covered = size * shares[random.choice(5, p=[0.33, 0.31, 0.1, 0.13, 0.13])]
    shape = random.choice(6, p=[0.2, 0.14, 0.19, 0.12, 0.21, 0.14])
    fixed, mean = random.choice([3, 4, 4, 5, 7, 10, 13]), log_uniform(random, 0.5, 12)
    power, median = random.uniform(1.8, 3), log_uniform(random, 4, 20)
    scatter = random.uniform(0.25, 0.9)
    large = log_uniform(random, 0.03, 0.25) * min(size, 1500)
    draws = [
        lambda: 2 + random.binomial(2, 0.02),
        lambda: fixed,
        lambda: 2 + random.exponential(mean),
        lambda: 1 + random.zipf(power),
        lambda: median * random.lognormal(0, scatter),
        lambda: large * random.lognormal(0, 0.7) if random.random() < 0.75 else 2 + random.exponential(2),
    ]
    sizes, left = [], int(np.ceil(covered))
    while left > 1:
        sizes.append(int(np.clip(draws[shape](), 2, min(left, 500, max(2, size * 0.45)))))
        left -= sizes[-1]
    sizes += [1] * (size - sum(sizes))
    return np.repeat(np.arange(len(sizes)), sizes)


def symmetric(random, size, draw="normal"):
    noise = np.triu(getattr(random, draw)(size=(size, size)), 1)
    return noise + noise.T


def skeleton_families(random, work_count):
    """A family per work, and how much of its family's skeleton it shows. Most works have none."""
    share = random.choice([0, random.uniform(0.02, 0.2), random.uniform(0.2, 0.7)], p=[0.3, 0.5, 0.2])
    family_count = max(1, int(work_count * share / log_uniform(random, 2, 10)))
    kinship = random.beta(random.uniform(2, 8), 2, work_count) * (random.random(work_count) < share)
    return random.integers(family_count, size=work_count), kinship


def branches(random, works):
    """A branch per song: versions in one branch (one performer, one arrangement) are nearer than the rest."""
    counts = np.bincount(works)[works]
    per_work = np.ceil(counts / log_uniform(random, 1, 10)).astype(int)
    return np.unique(works * 1000 + random.integers(per_work), return_inverse=True)[1]


def curved_style(random, works, width):
    """Unit vectors on a curved surface of few dimensions, where chance neighbours stand out as covers do."""
    count, genre_count = random.integers(2, 16), random.integers(1, 12)
    genres = random.normal(size=(genre_count, count))[random.integers(genre_count, size=works.max() + 1)]
    of_work = random.normal(size=genres.shape) + genres * random.uniform(0, 2)
    place = of_work[works] * random.uniform(0, 1.5) + random.normal(size=(len(works), count))
    place *= np.arange(1, count + 1) ** -random.uniform(0, 0.7)
    place *= log_uniform(random, 0.6, 2.2) / np.sqrt(np.square(place).sum(axis=1).mean())
    return np.cos(place @ random.normal(size=(count, width)) + random.uniform(0, 2 * np.pi, width)) * np.sqrt(2 / width)


def embeddings(random, works, widest=400):
    size, work_count = len(works), works.max() + 1
    width = int(log_uniform(random, 12, widest))
    spectrum = np.arange(1, width + 1) ** -random.uniform(0, 1.2)

    def normal(count):
        return random.normal(size=(count, width))

    genre_count = random.integers(2, 20)
    family, kinship = skeleton_families(random, work_count)
    kinship = kinship[:, None] * random.uniform(0.5, 1)
    centres = normal(work_count) * np.sqrt(1 - kinship**2) + normal(family.max() + 1)[family] * kinship
    centres *= random.lognormal(0, random.uniform(0, 0.3), (work_count, 1))
    centres += normal(genre_count)[random.integers(genre_count, size=work_count)] * random.uniform(0, 0.7)

    dimensions = (spectrum**2).sum() ** 2 / (spectrum**4).sum()
    difficulty = random.uniform(0.45, 1.5) if random.random() < 0.7 else log_uniform(random, 0.08, 0.5)
    spread = difficulty * (dimensions / 20) ** 0.3 * random.lognormal(0, random.uniform(0.05, 0.55), (size, 1))
    spread *= random.lognormal(0, random.uniform(0, 0.35), (work_count, 1))[works]
    branch, inherited = branches(random, works), random.choice([0, random.uniform(0, 0.8)])
    noise = normal(size) * np.sqrt(1 - inherited**2) + normal(branch.max() + 1)[branch] * inherited
    noise += random.uniform(0, 0.5) * normal(genre_count)[random.integers(genre_count, size=size)]
    noise *= np.arange(1, width + 1) ** random.uniform(-0.15, 0.1)
    vectors = (centres[works] + spread * noise) * spectrum / np.sqrt(1 + spread**2) ** random.uniform(0.7, 1)

    if random.random() < 0.55:  # A few strong directions of style, such as tempo or instrumentation.
        count, group_count = random.integers(1, 6), random.integers(2, 6)
        group = random.choice(group_count, size=work_count, p=random.dirichlet(np.ones(group_count)))
        style = random.normal(size=(work_count, count))[works] * random.uniform(0, 1.5)
        style += random.normal(size=(size, count)) * random.uniform(0.3, 1)
        style += random.normal(size=(group_count, count))[group][works] * random.uniform(0, 2)
        strength = np.sqrt(np.square(vectors).sum() / np.square(style).sum()) * random.uniform(0.3, 1.3)
        vectors += style @ normal(count) / np.sqrt(width) * strength
    if random.random() < 0.45:
        vectors += (
            curved_style(random, works, width) * np.sqrt(np.square(vectors).sum() / size) * random.uniform(0.5, 2)
        )
    vectors += random.uniform(0, 1.5) * normal(1) * spectrum
    if random.random() < 0.25:  # Magnitudes, or the output of a rectified layer.
        vectors = np.abs(vectors) if random.random() < 0.5 else np.maximum(vectors, 0) + 1e-3
    return vectors


def alignment_scores(random, works):
    """Similarities whose chance part has a heavy tail, as the best of many local alignments does."""
    size, work_count = len(works), works.max() + 1
    width = random.integers(2, 20)
    style = random.normal(size=(work_count, width))[works] * random.uniform(0, 1.5) + random.normal(size=(size, width))
    style /= np.linalg.norm(style, axis=1, keepdims=True)
    tail = random.uniform(0, 1)
    chance = tail * 0.78 * symmetric(random, size, "gumbel") + (1 - tail) * symmetric(random, size)
    between_works = symmetric(random, work_count, random.choice(["normal", "gumbel"])) * random.uniform(0, 0.7)
    scores = chance + between_works[works][:, works] + style @ style.T * np.sqrt(width) * random.uniform(0, 0.8)

    if random.random() < 0.4:
        curved = curved_style(random, works, 200)
        scores += curved @ curved.T * random.uniform(1, 7)

    strength = log_uniform(random, 3, 25)
    loyalty = random.beta(random.uniform(1, 5), random.uniform(0.7, 2), size)
    if random.random() < (0.4 if np.bincount(works).max() > 15 else 0.12):  # Performances of one score.
        strength, loyalty = log_uniform(random, 15, 80), random.beta(random.uniform(6, 15), 3, size)
    elif random.random() < 0.4:  # Some covers share next to nothing with their song.
        loyalty *= np.where(random.random(size) < random.uniform(0, 0.15), 0.15, 1)
    branch = branches(random, works)
    same = works[:, None] == works
    covers = np.outer(loyalty, loyalty) * random.lognormal(0, random.uniform(0.1, 0.7), work_count)[works]
    covers *= np.exp(symmetric(random, size) * random.uniform(0.05, 0.5))
    covers *= np.where(branch[:, None] == branch, 1, 1 - random.choice([0, random.uniform(0, 0.6)]))
    family, kinship = skeleton_families(random, work_count)
    kin = (kinship[works] * loyalty) ** 0.75
    cousins = (family[works][:, None] == family[works]) * np.outer(kin, kin)
    scores += np.where(
        same, covers * strength, cousins * min(strength * random.uniform(0.4, 1.5), random.uniform(5, 13))
    )

    hubs = random.normal(0, random.uniform(0.1, 1.0), size) * random.choice([1, 1, 2.5])
    if random.random() < 0.3:  # A few odd recordings are far from everything.
        hubs -= random.exponential(3, size) * (random.random(size) < 0.05)
    liveliness = random.lognormal(0, random.uniform(0, 0.2), size)
    scores = scores * np.outer(liveliness, liveliness) + hubs[:, None] + hubs
    if random.random() < 0.25:  # One-way scores.
        scores += random.normal(size=(size, size)) * random.uniform(0, 0.7)
        scores += random.normal(size=(size, 1)) * random.uniform(0, 2)
    return scores


def as_distances(random, scores):
    """Systems report the same evidence on very different scales."""
    scores = scores - np.median(scores)
    return [
        lambda: -scores,
        lambda: np.exp(-scores * random.uniform(0.05, 0.3)),
        lambda: 1 / (scores - scores.min() + random.uniform(1, 8)),
        lambda: -np.exp(np.arcsinh(scores / 6) * 6 * random.uniform(0.05, 0.6)),
        lambda: -np.tanh(np.exp(np.minimum(scores * random.uniform(0.15, 0.7), 30)) * random.uniform(0.01, 0.1)),
    ][random.choice(5, p=[0.2, 0.24, 0.22, 0.22, 0.12])]()


def with_copies(random, works):
    """The rows of a collection in which a few recordings appear more than once."""
    rows = np.arange(len(works))
    if len(works) < 6 or random.random() > 0.12:
        return rows
    copied = random.choice(rows, max(1, int(len(rows) * log_uniform(random, 0.005, 0.3))))
    return np.concatenate([rows, copied])


def dense_collection(random, size):
    # A small collection is a sample of a larger world, with that world's scales.
    works = draw_works(random, size)
    world = np.concatenate([works, works.max() + 1 + np.arange(max(0, 30 - size))])
    rows = with_copies(random, works)
    family = random.choice(3, p=[0.14, 0.33, 0.53])
    if family == 1:
        metric = random.choice(["auto", "cosine", "euclidean"], p=[0.55, 0.3, 0.15])
        return EmbeddingScores.of(embeddings(random, world)[rows], metric), works[rows]
    if family == 0:
        sigma = random.uniform(0.17, 0.33) if random.random() < 0.8 else random.uniform(0.01, 0.17)
        distances = noisy_distances(world, sigma, random)
    else:
        distances = as_distances(random, alignment_scores(random, world))
    np.fill_diagonal(distances, distances.min() - random.uniform(0, 0.3) * (np.median(distances) - distances.min()))
    distances = distances[rows][:, rows]
    if family == 2 and random.random() < 0.08:  # Similarities that grow with each song's length or loudness.
        loudness = random.lognormal(0, random.uniform(0.2, 1.2, (2, 1)), (2, len(rows)))
        distances = (distances - distances.max() - 0.1 * distances.std()) * np.outer(*loudness)
    if random.random() < 0.1:  # Scores written with few digits.
        low, high = np.quantile(distances, [0.05, 0.75])
        distances = np.round(distances / ((high - low) * log_uniform(random, 0.01, 0.5) + 1e-12))
    if random.random() < 0.03:
        distances[random.random(distances.shape) < random.uniform(0, 0.3)] = np.nan
    return MatrixScores(distances), works[rows]


def blobs(random, works, width):
    vectors = random.normal(size=(works.max() + 1, width))[works] + random.uniform(0, 2) * random.integers(2)
    return vectors + random.normal(size=(len(works), width)) * log_uniform(random, 0.03, 0.7)


def clean_collection(random, size):
    """A system that is nearly always right: covers are near, and the rest are far, with a gap between."""
    works = draw_works(random, size)
    same = works[:, None] == works
    if random.random() < 0.4:
        vectors = blobs(random, works, int(log_uniform(random, 8, 256)))
        return EmbeddingScores.of(vectors, random.choice(["auto", "auto", "cosine", "euclidean"])), works
    noise = symmetric(random, size, random.choice(["normal", "uniform"]))
    noise = np.where(same, 1, -1) * np.abs(noise) if random.random() < 0.5 else noise
    levels = random.choice([0, 1], p=[0.1, 0.9]) * log_uniform(random, 0.01, 0.17) * random.lognormal(0, 0.3, 2)
    return MatrixScores(~same + noise * levels[same.astype(int)]), works


def as_lists(random, scores, depths):
    """Only each song's nearest are handed over: equally many, unevenly many, or those within a radius."""
    depth = int(random.choice(depths))
    graph = scores.nearest(depth)
    kept = np.ones(len(graph.matches), bool)
    manner = random.choice(4, p=[0.76, 0.1, 0.07, 0.07])
    if manner == 1:
        kept = graph.ranks <= random.integers(3, depth + 1, graph.size)[graph.queries]
    elif manner == 2:
        kept = (random.random(graph.size) < random.uniform(0.3, 0.95))[graph.queries]
    elif manner == 3 and len(kept):
        kept = graph.distances <= np.quantile(graph.distances, random.uniform(0.2, 0.9))
    return ListScores(Graph.from_pairs(graph.size, graph.queries[kept], graph.matches[kept], graph.distances[kept]))


def catalogue(random, size):
    """Lists of a collection too large for a matrix."""
    works = draw_works(random, size)
    depth = int(random.choice([3, 5, 10, 10, 10, 20] if size > 20_000 else [3, 5, 10, 20, 50]))
    if random.random() < 0.5:
        sigma = random.uniform(0.8, 1.5) / (1.7 - ndtri(0.5 / size)) * 0.95
        return ListScores(noisy_lists(works, sigma, depth, random)), works
    loyalty = random.beta(random.uniform(1, 5), random.uniform(0.7, 2), size)
    strength, wobble = log_uniform(random, 1.3, 4) * np.log(size), random.uniform(0.05, 0.5)
    popularity = random.lognormal(0, random.uniform(0, 0.7), size)
    bend = random.choice([1e-3, random.uniform(-0.04, 0.15)])

    def distance(score):
        return np.expm1(-score * bend) / bend

    def cover_distance(first, second):
        score = strength * loyalty[first] * loyalty[second] * random.lognormal(0, wobble, len(first))
        return distance(score + random.gumbel(size=len(first)))

    graph = drawn_lists(
        works, depth, cover_distance, lambda share: distance(-np.log(share)), random, popularity / popularity.sum()
    )
    return ListScores(graph), works


def embedding_catalogue(random, size):
    """Lists from a vector search, which may be approximate and so miss some neighbours."""
    works = draw_works(random, size)
    vectors = (
        blobs(random, works, int(log_uniform(random, 16, 128)))
        if random.random() < 0.3
        else embeddings(random, works, 128)
    )
    scores = EmbeddingScores.of(vectors, random.choice(["auto", "auto", "cosine", "euclidean"]))
    depth = int(random.choice([5, 10, 10, 20, 20, 50, 50] if size < 20_000 else [10, 20]))
    if size < 2500 and random.random() < 0.25:
        return scores, works
    queries, matches, distances = scores.nearest_to(scores, depth + depth // 2)
    found = random.random(len(queries)) > random.choice([0, 0, random.uniform(0, 0.3)])
    return ListScores(Graph.from_pairs(size, queries[found], matches[found], distances[found]).head(depth)), works


def collection(seed, index, world=WORLDS["general"]):
    """Scores and works. One collection in 5,000 has a million songs."""
    random = np.random.default_rng([seed, index])
    if index % 5000 == 4999:
        return catalogue(random, 1_000_000)
    if index % 50 == 49:
        return catalogue(random, int(log_uniform(random, 2000, 100_000 if index % 250 == 49 else 10_000)))
    if world.has_vector_search and index % 25 == 12:
        is_large = index % 750 == 12
        return embedding_catalogue(random, int(log_uniform(random, *((20_000, 60_000) if is_large else (700, 7000)))))
    low, high = [(2, 12), (12, 60), (60, 400), (400, 1200)][random.choice(4, p=world.size_shares)]
    size = int(log_uniform(random, low, high))
    scores, works = (clean_collection if random.random() < 0.1 and size < 700 else dense_collection)(random, size)
    return (
        as_lists(random, scores, world.depths)
        if random.random() < (0.55 if np.bincount(works).max() > 20 else 0.3)
        else scores
    ), works
