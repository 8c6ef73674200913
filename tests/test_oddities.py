"""One odd thing in a collection leaves the other sets as they were."""

import numpy as np
import polars as pl
import pytest

import coversets
from coversets.experiments.generators import noisy_distances
from tests.conftest import run_cli

SEEDS = range(4)


def songs(seed, sets=80, lone=260, width=48):
    """Unit vectors in genres, with covers of which some are hard, and their works."""
    random = np.random.default_rng(seed)
    works = random.permutation(np.r_[np.repeat(np.arange(sets), random.integers(2, 5, sets)), sets + np.arange(lone)])
    genres = 0.4 * random.normal(size=(6, width))[random.integers(6, size=sets + lone)]
    vectors = (random.normal(size=genres.shape) + genres)[works]
    vectors += random.uniform(0.3, 0.75, (len(works), 1)) * random.normal(size=vectors.shape)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), works


def distances_of(vectors):
    return (1 - vectors @ vectors.T).clip(0)


def lists_of(distances, depth):
    """`depth` may have a number for each song."""
    order = np.argsort(distances + 1e12 * np.eye(len(distances)), axis=1, kind="stable")[:, :-1]
    queries, places = np.nonzero(np.arange(len(order) - 1) < np.broadcast_to(depth, len(order))[:, None])
    matches = order[queries, places]
    return pl.DataFrame({"query": queries, "match": matches, "distance": distances[queries, matches]})


def found(kind, vectors, **options):
    source = {
        "embeddings": vectors,
        "distance": distances_of(vectors),
        "neighbours": lists_of(distances_of(vectors), 50),
    }
    return coversets.find(source[kind], kind=kind, **options)


def pairs(result, works):
    """The true and the false pairs in sets, among the songs that have works, whose ids are their rows."""
    labels = result.labels[np.argsort(np.array(result.ids, int))][: len(works)]
    joined, same = np.triu(labels[:, None] == labels, 1), works[:, None] == works
    return np.array([(joined & same).sum(), (joined & ~same).sum()])


def assert_unchanged(clean, odd, within=0.05):
    """Each gives a result from vectors and a generator. Pairs are added up over several collections."""
    (true, false), (odd_true, odd_false) = (
        sum(pairs(run(songs(seed)[0], np.random.default_rng(seed)), songs(seed)[1]) for seed in SEEDS)
        for run in (clean, odd)
    )
    assert true > 900 and odd_true == pytest.approx(true, rel=within) and odd_false <= false


def with_copies(vectors, random, manner):
    rows = {"of one": np.zeros(40, int), "of all": np.arange(len(vectors)), "near": random.integers(20, size=60)}[
        manner
    ]
    copies = vectors[rows] + (manner == "near") * 0.002 * random.normal(size=vectors[rows].shape)
    return np.r_[vectors, copies / np.linalg.norm(copies, axis=1, keepdims=True)]


@pytest.mark.parametrize("kind", ["embeddings", "distance", "neighbours"])
@pytest.mark.parametrize("manner", ["of one", "of all", "near"])
def test_copies(kind, manner):
    assert_unchanged(
        lambda vectors, _: found(kind, vectors),
        lambda vectors, random: found(kind, with_copies(vectors, random, manner)),
    )


@pytest.mark.parametrize("kind", ["embeddings", "distance", "neighbours"])
def test_copies_are_reported(kind):
    vectors, works = songs(0)
    sizes = np.bincount(works)[works]
    covered, lone = int(np.argmax(sizes == 4)), int(np.argmax(sizes == 1))
    table = found(kind, np.r_[vectors, vectors[[covered, lone]]]).songs.with_columns(
        pl.col("id", "duplicate_of").cast(int)
    )
    copies = table.drop_nulls("duplicate_of")
    assert {(*sorted(row[:2]), row[2]) for row in copies.select("id", "duplicate_of", "set_kind").rows()} == {
        (covered, len(works), "covers"),
        (lone, len(works) + 1, "copies"),
    }


@pytest.mark.parametrize("marker", [-1, 999, 1e6, 1e9, 3.4e38])
@pytest.mark.parametrize("manner", ["a cell", "a song", "in lists"])
def test_markers(marker, manner):
    def odd(vectors, random):
        distances = distances_of(vectors)
        if manner == "in lists":
            lists = lists_of(distances, 20)
            return coversets.find(lists.with_columns(lists["distance"].scatter([19, 79], marker)))
        if manner == "a cell":
            distances[3, 7] = marker
        else:
            distances = np.pad(distances, (0, 1), constant_values=marker)
        return coversets.find(distances, kind="distance")

    def clean(vectors, _):
        return (
            coversets.find(lists_of(distances_of(vectors), 20)) if manner == "in lists" else found("distance", vectors)
        )

    assert_unchanged(clean, odd)


@pytest.mark.parametrize(
    ("kind", "metric"), [("embeddings", "auto"), ("embeddings", "euclidean"), ("distance", "auto")]
)
def test_empty_vectors(kind, metric):
    def odd(vectors, _):
        result = found(kind, np.r_[vectors, np.zeros((150, vectors.shape[1]))], metric=metric)
        assert result.songs["set"][len(vectors) :].count() == 0
        return result

    assert_unchanged(lambda vectors, _: found(kind, vectors, metric=metric), odd)


def test_pieces():
    pieces = [songs(seed, sets=8, lone=35) for seed in range(40)]
    tables = [lists_of(distances_of(vectors), 20) for vectors, _ in pieces]
    apart = sum(pairs(coversets.find(table), works) for table, (_, works) in zip(tables, pieces, strict=True))
    starts = np.cumsum([0, *(len(works) for _, works in pieces)])
    whole = pl.concat(
        table.with_columns(pl.col("query", "match") + start) for table, start in zip(tables, starts, strict=False)
    )
    together = pairs(
        coversets.find(whole), np.concatenate([works + 100 * place for place, (_, works) in enumerate(pieces)])
    )
    assert together[0] > 0.95 * apart[0] > 800 and together[1] <= apart[1]


@pytest.mark.parametrize("manner", ["one long", "all uneven"])
def test_uneven_lists(manner):
    def odd(vectors, random):
        depths = random.integers(20, 100, len(vectors)) if manner == "all uneven" else np.full(len(vectors), 20)
        depths[0] = len(vectors)
        return coversets.find(lists_of(distances_of(vectors), depths))

    assert_unchanged(lambda vectors, _: coversets.find(lists_of(distances_of(vectors), 20)), odd)


def test_the_length_of_lists():
    vectors, works = songs(0)
    counts = np.array(
        [pairs(coversets.find(lists_of(distances_of(vectors), depth)), works) for depth in (10, 15, 30, 100)]
    )
    assert counts[:, 0].min() > 0.85 * counts[:, 0].max() and counts[:, 1].max() < 0.1 * counts[:, 0].min()


@pytest.mark.parametrize("rank", [2, 3, 4, 8])
def test_vectors_of_low_rank_form_no_large_set(rank):
    random = np.random.default_rng(rank)
    result = coversets.find(random.normal(size=(1000, rank)) @ random.normal(size=(rank, 64)), kind="embeddings")
    assert np.bincount(result.labels).max() <= 5 and result.songs["set"].count() < 50


def test_a_correct_decision_drives_no_song_out():
    vectors, works = songs(1)
    before, known = coversets.find(vectors).labels, []
    for work in range(80):
        known.append((*np.flatnonzero(works == work)[:2], True))
    after = coversets.find(vectors, known=known).labels
    assert (after[:, None] == after)[before[:, None] == before].all()


def test_the_summary_names_copies(tmp_path):
    vectors, works = songs(0)
    lone = int(np.argmax(np.bincount(works)[works] == 1))
    np.save(tmp_path / "vectors.npy", np.r_[vectors, vectors[[lone, lone]]])
    assert "3 copies" in run_cli("find", tmp_path / "vectors.npy", "-o", tmp_path / "out", "--no-report").out


@pytest.mark.parametrize("depth", [None, 20, 10])
def test_the_near_covers_of_a_large_set_are_no_copies(depth):
    works = np.repeat(np.arange(303), [120, 40, 10, *[1] * 300])
    distances = noisy_distances(works, 0.1, np.random.default_rng(0))
    result = coversets.find(distances if depth is None else lists_of(distances, depth), kind="distance")
    assert result.songs["duplicate_of"].count() == 0 and len(result.sets) == 3


def test_chance_in_similarities_that_are_mostly_zero_makes_few_false_pairs():
    true, false = 0, 0
    for seed in range(4):
        random, works = np.random.default_rng(seed), np.r_[np.repeat(np.arange(60), 2), 60 + np.arange(60)]
        chance = 0.0007 * random.lognormal(0, 1, (180, 180)) * (random.random((180, 180)) < 0.35)
        shared = (works[:, None] == works) * random.uniform(0, 0.15, (180, 180))
        labels = coversets.find(np.triu(chance + shared) + np.triu(chance + shared, 1).T, kind="similarity").labels
        is_joined = np.triu(labels[:, None] == labels, 1)
        true, false = true + is_joined[works[:, None] == works].sum(), false + is_joined[works[:, None] != works].sum()
    assert true >= 160 and false <= true / 10
