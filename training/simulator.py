"""Simulated collections for the link model: who covers whom, what a system scores, and how a user hands it over."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from coversets.core.graph import Graph
from coversets.core.scores import ListScores, MatrixScores
from coversets.experiments.generators import drawn_lists, noisy_distances, noisy_lists
from coversets.matching.scorers import doubt_among
from coversets.neighbours.embeddings import EmbeddingScores

_SIZES, _SIZE_SHARES = [(2, 12), (12, 60), (60, 400), (400, 1400)], [0.08, 0.32, 0.53, 0.07]
_DEPTHS = [3, 4, 5, 7, 9, 10, 10, 10, 15, 19, 20, 20, 20]


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def dominant_from(size):
    """Sets larger than this dominate a collection. A few large and loose groups are far oftener genres than songs."""
    return max(13, size / 10)


def draw_works(random, size, lone_share=0.3, *, may_dominate=True, cases=(0.32, 0.22, 0.27, 0.19)):
    """A work number per song. Catalogues' set sizes fall off as a power (MSD) or are log-normal (SHS100K).

    `cases` are the odds that all songs have a cover, or most, or under half, or under a tenth.
    """
    shares = [0, 1, random.uniform(0.45, 1), random.uniform(0.1, 0.5), random.uniform(0.01, 0.1)]
    lone_share = max(lone_share, 0.55 if size < 30 else 0)  # Few songs are seldom brought together by being covers.
    case = random.choice(5, p=[lone_share, *(1 - lone_share) * np.array(cases)])
    covered = size * shares[case]
    shape = random.choice(6, p=[0.2, 0.24, 0.17, 0.1, 0.18, 0.11] if case < 3 else [0.24, 0.12, 0.2, 0.28, 0.1, 0.06])
    fixed, mean = random.choice([3, 3, 3, 4, 4, 5, 7, 10, 13]), log_uniform(random, 0.5, 12)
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
    sizes, left, largest = [], int(np.ceil(covered)), 500 if may_dominate else min(500, dominant_from(size))
    while left > 1:
        sizes.append(int(np.clip(draws[shape](), 2, min(left, largest, max(2, size * 0.45)))))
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
    difficulty = random.uniform(0.45, 1.5) if random.random() < 0.75 else log_uniform(random, 0.08, 0.5)
    spread = difficulty * (dimensions / 20) ** 0.3 * random.lognormal(0, random.uniform(0.05, 0.55), (size, 1))
    spread *= random.lognormal(0, random.uniform(0, 0.35), (work_count, 1))[works]
    branch, inherited = branches(random, works), random.choice([0, random.uniform(0, 0.8)])
    noise = normal(size) * np.sqrt(1 - inherited**2) + normal(branch.max() + 1)[branch] * inherited
    noise += random.uniform(0, 0.5) * normal(genre_count)[random.integers(genre_count, size=size)]
    noise *= np.arange(1, width + 1) ** random.uniform(-0.15, 0.1)
    vectors = (centres[works] + spread * noise) * spectrum / np.sqrt(1 + spread**2) ** random.uniform(0.7, 1)

    if random.random() < 0.65:  # A few strong directions of style, such as tempo or instrumentation.
        count, group_count = random.integers(1, 6), random.integers(2, 8)
        group = random.choice(group_count, size=work_count, p=random.dirichlet(np.ones(group_count)))
        style = random.normal(size=(work_count, count))[works] * random.uniform(0, 1.5)
        style += random.normal(size=(size, count)) * random.uniform(0.3, 1)
        style += random.normal(size=(group_count, count))[group][works] * random.uniform(0, 3)
        if random.random() < 0.4:  # Style saturates, so that songs crowd at its extremes.
            style = np.tanh(style / style.std() * random.uniform(0.7, 2.5))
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


def few_directions(random, works):
    """Vectors that span few directions, as after UMAP, or from a collapsed model. Only near ones count."""
    size, width = len(works), random.integers(2, 9)
    genres = random.normal(size=(random.integers(1, 9), width)) * random.uniform(0, 2)
    centres = genres[random.integers(len(genres), size=works.max() + 1)] + random.normal(size=(works.max() + 1, width))
    vectors = centres[works] + random.normal(size=(size, width)) * log_uniform(random, 0.01, 0.3)
    if random.random() < 0.5:
        return vectors
    return vectors @ random.normal(size=(width, 48)) + random.normal(size=(size, 48)) * log_uniform(random, 1e-3, 0.1)


def any_embeddings(random, works, widest=400):
    return few_directions(random, works) if random.random() < 0.1 else embeddings(random, works, widest)


def sparse_scores(random, works):
    """Similarities by shared rare things, such as phrases: mostly zero, with a long tail, and blind to some songs."""
    size, things = len(works), int(log_uniform(random, 1000, 20_000))
    popularity = np.arange(20, things + 20) ** -random.uniform(0, 0.8)
    wordiness = random.lognormal(0, random.uniform(0.2, 0.9), size) * (random.random(size) > random.uniform(0, 0.06))
    usual = np.sqrt(log_uniform(random, 0.03, 1.2) / np.square(popularity / popularity.sum()).sum())
    holders = np.repeat(np.arange(size), random.poisson(usual * wordiness))
    held = random.choice(things, len(holders), p=popularity / popularity.sum())
    lengths = random.lognormal(0, random.uniform(0.1, 0.7), things)
    table = csr_array((lengths[held] * random.lognormal(0, 0.25, len(held)), (holders, held)), (size, things))
    chance = (table @ table.T).toarray()
    totals = np.outer(*[np.sqrt(chance.diagonal() + usual * log_uniform(random, 0.02, 2))] * 2)
    clarity = random.beta(random.uniform(0.7, 3), 1, size) * np.minimum(1, wordiness) ** random.uniform(0.01, 1)
    covers = np.outer(clarity, clarity) * np.exp(symmetric(random, size) * random.uniform(0.3, 1.0))
    covers *= log_uniform(random, 3, 40) * (np.quantile(chance, 0.99) + 1)
    shared = chance + (works[:, None] == works) * np.floor(covers)
    return shared / totals ** random.choice([0, 1, 1, random.uniform(0.3, 1)])


def own_odds(random, distances, scores, works, size):
    """A scorer's own chance level, as a function of distance. It was read off other music, so it is a bit off."""
    is_pair = ~np.eye(len(works), dtype=bool)
    usual, rare = np.quantile(scores[is_pair & (works[:, None] != works)], (0.9, 0.99))
    scale = (rare - usual) / np.log(10)
    even = usual + scale * (np.log(50) + random.normal(0, 0.7))
    order = np.argsort(distances[is_pair])[:: max(1, is_pair.sum() // 2000)]
    order = np.r_[np.argsort(distances[is_pair])[:200], order[200 // max(1, is_pair.sum() // 2000) + 1 :]]
    log_odds = (scores[is_pair][order] - even) / scale * random.lognormal(-0.15, 0.25) - doubt_among(size)
    return partial(np.interp, xp=distances[is_pair][order], fp=log_odds)


def alignment_scores(random, works, *, is_ours=False):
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

    strength = log_uniform(random, 8 if is_ours else 3, 25)
    loyalty = random.beta(random.uniform(1, 5), random.uniform(0.7, 2), size)
    largest = np.bincount(works).max()
    if largest > dominant_from(size) or random.random() < (
        0.25 if largest > 15 else 0.12
    ):  # Performances of one score.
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

    hubs = random.normal(0, random.uniform(0.1, 1.0), size) * (0.7 if is_ours else random.choice([1, 1, 2.5]))
    if random.random() < 0.3:  # A few odd recordings are far from everything.
        hubs -= random.exponential(3, size) * (random.random(size) < 0.05)
    liveliness = random.lognormal(0, random.uniform(0, 0.2), size)
    scores = scores * np.outer(liveliness, liveliness) + hubs[:, None] + hubs
    if not is_ours and random.random() < 0.25:  # One-way scores.
        scores += random.normal(size=(size, size)) * random.uniform(0, 0.7)
        scores += random.normal(size=(size, 1)) * random.uniform(0, 2)
    return scores


def as_distances(random, scores, *, is_ours=False):
    """Systems report the same evidence on very different scales."""
    scores = scores - np.median(scores)
    return [
        lambda: -scores,
        lambda: np.exp(-scores * random.uniform(0.05, 0.3)),
        lambda: 1 / (scores - scores.min() + random.uniform(1, 8)),
        lambda: -np.exp(np.arcsinh(scores / 6) * 6 * random.uniform(0.05, 0.6)),
        lambda: -np.tanh(np.exp(np.minimum(scores * random.uniform(0.15, 0.7), 30)) * random.uniform(0.01, 0.1)),
    ][random.integers(1, 3) if is_ours else random.choice(5, p=[0.2, 0.24, 0.22, 0.22, 0.12])]()


def with_copies(random, works):
    """The rows of a collection in which some recordings appear more than once."""
    rows = np.arange(len(works))
    if len(works) < 6 or random.random() > 0.1:
        return rows
    pool = rows if random.random() < 0.6 else random.choice(rows, random.integers(1, 4))
    return np.concatenate(
        [rows, random.choice(pool, min(60, max(1, int(len(rows) * log_uniform(random, 0.005, 0.3)))))]
    )


def dense_collection(random, size):
    family = random.choice(5, p=[0.11, 0.33, 0.35, 0.08, 0.13])
    has_own_odds = family == 4
    works = draw_works(random, size, 0.85 if has_own_odds and size < 8 else 0.3, may_dominate=family in (2, 4))
    if has_own_odds and size < 40 and random.random() < 0.04:
        works[:] = 0  # A folder of one song's versions.
    # A small collection is a sample of a larger world, with that world's scales.
    world = np.concatenate([works, works.max() + 1 + np.arange(max(0, (80 if has_own_odds else 30) - size))])
    if has_own_odds:
        scores = alignment_scores(random, world, is_ours=True)
        distances = as_distances(random, scores, is_ours=True)
        matrix = MatrixScores(distances[:size, :size])
        matrix.log_odds = own_odds(random, distances, scores, world, size)
        return matrix, works
    rows = with_copies(random, works)
    blur = log_uniform(random, 0.05, 0.4) * (np.arange(len(rows)) >= size)  # Closer copies are merged before the model.
    if family == 1:
        metric = random.choice(["auto", "cosine", "euclidean"], p=[0.5, 0.35, 0.15])
        vectors = any_embeddings(random, world)[rows]
        vectors += blur[:, None] * vectors.std(axis=0) * random.normal(size=vectors.shape)
        return EmbeddingScores.of(vectors, metric), works[rows]
    if family == 0:
        sigma = random.uniform(0.17, 0.33) if random.random() < 0.8 else random.uniform(0.01, 0.17)
        distances = noisy_distances(world, sigma, random)
    elif family == 3:
        distances = -(sparse_scores(random, world) ** random.choice([1, 1, 0.5]))
    else:
        distances = as_distances(random, alignment_scores(random, world))
    np.fill_diagonal(distances, distances.min() - random.uniform(0, 0.3) * (np.median(distances) - distances.min()))
    distances = distances[rows][:, rows]
    spread = np.subtract(*np.quantile(distances, [0.75, 0.25]))
    distances += np.maximum.outer(blur, blur) * spread * symmetric(random, len(rows)) if blur.any() else 0
    if family == 2 and random.random() < 0.08:  # Similarities that grow with each song's length or loudness.
        loudness = random.lognormal(0, random.uniform(0.2, 1.2, (2, 1)), (2, len(rows)))
        distances = (distances - distances.max() - 0.1 * distances.std()) * np.outer(*loudness)
    if random.random() < 0.08:  # Scores written with few digits.
        low, high = np.quantile(distances, [0.05, 0.75])
        distances = np.round(distances / ((high - low) * log_uniform(random, 0.01, 0.5) + 1e-12))
    if random.random() < 0.03:
        distances[random.random(distances.shape) < random.uniform(0, 0.3)] = np.nan
    return MatrixScores(distances), works[rows]


def blobs(random, works, width):
    """Round clouds of covers, none of them far out, around centres that may form genres."""
    genres = random.normal(size=(random.integers(1, 12), width)) * random.choice([0, random.uniform(0, 0.8)])
    centres = random.normal(size=(works.max() + 1, width)) + genres[random.integers(len(genres), size=works.max() + 1)]
    spread = random.uniform(0.03, 0.5 + 0.25 * np.log2(width / 8)) * random.uniform(
        random.choice([1, 0.6, 0.3]), 1, len(works)
    )
    return (
        centres[works]
        + random.uniform(0, 2) * (random.random() < 0.3)
        + spread[:, None] * random.normal(size=(len(works), width))
    )


def clean_collection(random, size):
    """A system that is nearly always right: covers are near, and the rest are far, with a gap between."""
    works = draw_works(random, size, 0.12, cases=(0.08, 0.6, 0.24, 0.08))
    same = works[:, None] == works
    if random.random() < 0.7:
        vectors = blobs(random, works, int(log_uniform(random, 12, 256)))
        return EmbeddingScores.of(vectors, random.choice(["auto", "auto", "cosine", "euclidean"])), works
    noise = symmetric(random, size, random.choice(["normal", "uniform"]))
    noise = np.where(same, 1, -1) * np.abs(noise) if random.random() < 0.5 else noise
    levels = random.choice([0, 1], p=[0.1, 0.9]) * log_uniform(random, 0.01, 0.17) * random.lognormal(0, 0.3, 2)
    return MatrixScores(~same + noise * levels[same.astype(int)]), works


def in_pieces(random, scores, works):
    """All distances, less those between pieces that were searched apart: an index's cells, or separate catalogues."""
    distances, count = scores.rows(range(scores.size)), max(2, int(scores.size / log_uniform(random, 15, 120)))
    if random.random() < 0.6:
        pieces = np.nan_to_num(distances[:, random.choice(scores.size, count, replace=False)], posinf=-1e9).argmin(
            axis=1
        )
    else:
        pieces = random.integers(count, size=works.max() + 1)[works]
    return MatrixScores(np.where(pieces[:, None] == pieces, distances, np.nan))


def rescored(random, scores):
    """The distances of only those pairs that a weaker first stage picked, so that lists end in poor matches."""
    distances = scores.rows(range(scores.size))
    ranks = distances.argsort(axis=1).argsort(axis=1)
    rough = ndtri((ranks + 0.5) / scores.size) + random.normal(size=distances.shape) * log_uniform(random, 0.3, 2.5)
    rough += random.normal(size=scores.size) * random.uniform(0, 0.5)
    is_picked = rough.argsort(axis=1).argsort(axis=1) < random.choice([10, 20, 30, 30, 60, 100])
    return MatrixScores(np.where(is_picked, distances, np.nan))


def as_lists(random, scores, works):
    """Only each song's nearest are handed over: equally many, unevenly many, or those within a radius."""
    log_odds, depth, source = scores.log_odds, int(random.choice(_DEPTHS)), random.random()
    if scores.size > 60 and (log_odds or source < 0.1):
        scores, depth = rescored(random, scores), 15 if log_odds else depth
    elif scores.size > 60 and source < 0.3:
        scores = in_pieces(random, scores, works)
    graph = scores.nearest(depth)
    kept = np.ones(len(graph.matches), bool)
    manner = 0 if log_odds else random.choice(4, p=[0.76, 0.12, 0.06, 0.06])
    if manner == 1:
        kept = graph.ranks <= random.integers(3, depth + 1, graph.size)[graph.queries]
    elif manner == 2:
        kept = (random.random(graph.size) < random.uniform(0.3, 0.95))[graph.queries]
    elif manner == 3 and len(kept):
        kept = graph.distances <= np.quantile(graph.distances, random.uniform(0.2, 0.9))
    lists = ListScores(Graph.from_pairs(graph.size, graph.queries[kept], graph.matches[kept], graph.distances[kept]))
    lists.log_odds = log_odds
    return lists


def catalogue(random, size):
    """Lists of a collection too large for a matrix."""
    works = draw_works(random, size)
    depth = int(random.choice([3, 5, 10, 10, 10, 20] if size > 20_000 else [3, 5, 10, 20, 20]))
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


def embedding_catalogue(random, size, blob_share=0.3):
    """Lists from a vector search, which may be approximate and so miss some neighbours."""
    works = draw_works(random, size, may_dominate=False)
    vectors = (
        blobs(random, works, int(log_uniform(random, 16, 128)))
        if random.random() < blob_share
        else any_embeddings(random, works, 128)
    )
    scores = EmbeddingScores.of(vectors, random.choice(["auto", "auto", "cosine", "euclidean"]))
    depth = int(random.choice([5, 10, 10, 20, 20] if size < 20_000 else [10, 20]))
    if size < 2500 and random.random() < 0.35:
        return scores, works
    if size < 3500 and random.random() < 0.35:
        scores = in_pieces(random, scores, works)
        return ListScores(replace(scores.nearest(depth), background=None)), works
    queries, matches, distances = scores.nearest_to(scores, depth + depth // 2)
    found = random.random(len(queries)) > random.choice([0, 0, random.uniform(0, 0.3)])
    return ListScores(Graph.from_pairs(size, queries[found], matches[found], distances[found]).head(depth)), works


def collection(seed, index):
    """Scores and works. One collection in 15,000 has a million songs."""
    random = np.random.default_rng([seed, index])
    if index % 15_000 == 7999:
        return catalogue(random, 1_000_000)
    if index % 80 == 49:
        return catalogue(random, int(log_uniform(random, 2000, 100_000 if index % 800 == 49 else 8000)))
    if index % 40 == 12:
        is_large = index % 3000 == 12
        return embedding_catalogue(random, int(log_uniform(random, *((20_000, 50_000) if is_large else (700, 5000)))))
    if index % 40 == 33:  # Only among so many does a lone song often lie near a whole set by chance.
        return embedding_catalogue(random, int(log_uniform(random, 4000, 25_000)), blob_share=0.7)
    size = int(log_uniform(random, *_SIZES[random.choice(len(_SIZES), p=_SIZE_SHARES)]))
    scores, works = (clean_collection if random.random() < 0.24 else dense_collection)(random, size)
    share = (size > 200) * 0.4 if scores.log_odds else 0.55 if np.bincount(works).max() > 20 else 0.42
    return as_lists(random, scores, works) if random.random() < share else scores, works
