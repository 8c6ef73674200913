import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform

import coversets
from coversets.core.collection import Known, Links
from coversets.core.graph import Graph, owners
from coversets.core.scores import ListScores, MatrixScores
from coversets.evaluation.sets import set_measures
from coversets.linking.method import Auto
from coversets.linking.sets import link_sets
from coversets.linking.surprise import fit_chance
from coversets.neighbours.embeddings import EmbeddingScores
from tests.conftest import partition, planted
from training.simulator import collection


def as_lists(distances, depth):
    graph = MatrixScores(distances).nearest(depth)
    return ListScores(Graph.from_pairs(graph.size, graph.queries, graph.matches, graph.distances))


def test_surprise_is_minus_the_log_of_the_expected_count():
    matches = (np.arange(60)[:, None] + np.arange(1, 51)) % 60
    distances = np.tile(7 + 3 * np.log(np.arange(50) + 0.5), 60)
    chance = fit_chance(Graph.from_pairs(60, np.repeat(np.arange(60), 50), matches.ravel(), distances))
    surprise = (chance.level[0] - chance.distances[:50]) / chance.slope[0]
    np.testing.assert_allclose(surprise, -np.log(np.arange(50) + 0.5), atol=1e-5)


@given(st.integers(0, 1000), st.floats(0.3, 0.7))
def test_linkage_on_all_pairs_equals_scipy(seed, threshold):
    points = np.random.default_rng(seed).random((30, 2))
    probabilities = (1 - cdist(points, points) / 1.5).astype(np.float32)
    first, second = np.nonzero(~np.eye(30, dtype=bool))
    links = Links(np.arange(31) * 29, second.astype(np.int32), probabilities[first, second])
    expected = fcluster(linkage(squareform(1 - probabilities.astype(float)), "average"), 1 - threshold, "distance")
    assert partition(link_sets(links, np.zeros(30), Known(), threshold)) == partition(expected)


def test_beats_average_linkage_tuned_on_the_answers():
    distances, works = planted(sets=125, size=4, lone=400, sigma=0.25)
    tree = linkage(squareform(distances + 1 - np.eye(len(works))), "average")
    tuned = max(set_measures(fcluster(tree, cut, "distance"), works)["f"] for cut in tree[::5, 2])
    measures = coversets.evaluate(coversets.find(distances), works)
    assert measures["f"] > max(0.9, tuned + 0.1) and measures["map"] > measures["input_map"] + 0.2


@pytest.mark.parametrize("size", [10, 40, 400])
def test_collections_without_covers_stay_lone(size):
    in_sets = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        genres = random.normal(size=(5, 32))[random.integers(5, size=size)]
        for source in (planted(0, 2, size, 0.25, seed)[0], random.normal(size=(size, 32)) + 0.5 * genres):
            result = coversets.find(source, kind="distance" if source.shape[1] == size else "embeddings")
            in_sets.append(result.songs["set"].count() / size)
    assert np.mean(in_sets) < 0.03


@pytest.mark.parametrize("size", [2, 5, 200])
@pytest.mark.parametrize("value", [0, 0.5, np.nan])
def test_a_constant_matrix_has_no_sets(size, value):
    assert coversets.find(np.full((size, size), value), kind="distance").sets == []


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([1, 2, 8]), st.sampled_from([3, 30]))
def test_order_scale_and_shift_change_no_set(seed, digits, sets):
    distances, works = planted(sets, None, 30, 0.25, seed)
    distances = distances.round(digits)
    order = np.random.default_rng(seed).permutation(len(works))
    expected = partition(coversets.find(distances, kind="distance").labels)
    assert partition(coversets.find(distances[np.ix_(order, order)], kind="distance").labels, order) == expected
    assert partition(coversets.find(distances * 0.037 + 250, kind="distance").labels) == expected
    assert partition(coversets.find(-distances, kind="similarity").labels) == expected


@pytest.mark.parametrize(("sigma", "depth"), [(0, None), (0.1, None), (0.1, 10), (0.1, 3)])
def test_sets_larger_than_the_lists_stay_whole(sigma, depth):
    works = np.repeat(np.arange(302), [300, 80, *[1] * 300])
    noise = np.abs(np.triu(np.random.default_rng(0).normal(0, sigma, (680, 680)), 1))
    distances = np.where(works[:, None] == works, noise + noise.T, 1 - noise - noise.T)
    labels = Auto(as_lists(distances, depth) if depth else MatrixScores(distances)).group().labels
    assert set_measures(labels, works)["f"] > 0.99


def test_strong_hubs_are_undone():
    distances, works = planted(sets=40, size=2, lone=40)
    loudness = np.random.default_rng(0).lognormal(0, 1.5, (2, len(works)))
    result = coversets.find(np.exp(-2 * distances) * np.outer(*loudness), kind="similarity")
    measures = coversets.evaluate(result, works)
    assert measures["input_map"] < 0.4 and measures["f"] > 0.95


def test_probabilities_hold_on_fresh_simulations():
    """Each collection counts equally."""
    probabilities, answers, weights = [], [], []
    for index in range(200):
        if index != 12:  # A large one.
            scores, works = collection(12345, index)
            links = Auto(scores).group().links
            probabilities.append(links.probabilities)
            answers.append(works[owners(links.starts)] == works[links.matches])
            weights.append(np.full(len(links.matches), 1 / (scores.size + links.probabilities.sum())))
    probabilities, answers, weights = map(np.concatenate, (probabilities, answers, weights))
    for low, high in [(0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)]:
        inside = weights * ((probabilities >= low) & (probabilities <= high))
        assert np.average(answers, weights=inside) == pytest.approx(np.average(probabilities, weights=inside), abs=0.1)


def test_known_pairs_are_obeyed():
    distances, works = planted()
    trio = np.flatnonzero(works == 0)
    lone = np.flatnonzero(works >= 20)[:3]
    known = [(trio[0], trio[1], 0), (lone[0], lone[1], 1), (lone[1], lone[2], True)]
    result = coversets.find(distances, known=known)
    assert result.labels[trio[0]] != result.labels[trio[1]] and len(set(result.labels[lone])) == 1
    best = result.ranking(2).filter(query=lone[0])
    assert set(best["match"]) == set(lone[1:]) and (best["probability"] == 1).all()


def test_songs_known_to_be_one_share_their_matches():
    distances, works = planted(sets=60, size=4, lone=60, sigma=0.2)
    a, b, c, d = np.flatnonzero(works == 0)
    distances[a, [b, c, d]] = distances[[b, c, d], a] = 0.55  # No nearer to its set than to strangers.

    def belief(known):
        return coversets.find(distances, known=known).ranking(300).filter(query=a, match=c)["probability"].item()

    assert belief([(a, b, 0)]) <= belief(None) < 0.5 < belief([(a, b, 1)])


def test_contradictions_and_strangers_are_named(caplog):
    distances, works = planted()
    ids = [f"s{row}" for row in range(len(works))]
    with pytest.raises(coversets.InputError, match="'s1' and 's3' differ, but 's1' = 's2' = 's3'"):
        coversets.find(distances, ids=ids, known=[("s1", "s2", 1), ("s3", "s2", 1), ("s1", "s3", 0)])
    coversets.find(distances, ids=ids, known=[("s1", "nobody", 1)])
    assert "1 decision, such as that on 'nobody'" in caplog.text


def test_a_higher_minimum_trades_recall_for_precision():
    distances, works = planted(sets=100, size=None, lone=300, sigma=0.28)
    usual, strict = (
        coversets.evaluate(coversets.find(distances, **options), works) for options in ({}, {"min_probability": 0.9})
    )
    assert (
        strict["pair_precision"] > max(0.97, usual["pair_precision"]) and strict["pair_recall"] < usual["pair_recall"]
    )


def test_rescored_candidate_lists_do_not_weld_lone_songs():
    """A weak first stage picked the candidates, so each list ends in matches no better than random."""
    distances, works = planted(sets=40, size=2, lone=900, sigma=0.15)
    random = np.random.default_rng(0)
    hubs = random.normal(0, 0.04, len(works))
    distances = distances + hubs[:, None] + hubs + 9 * np.eye(len(works))
    queries = np.repeat(np.arange(len(works)), 30)
    matches = np.argsort(distances + random.normal(0, 0.25, distances.shape))[:, :30].ravel()
    labels = (
        Auto(ListScores(Graph.from_pairs(len(works), queries, matches, distances[queries, matches]))).group().labels
    )
    assert set_measures(labels, works)["precision"] > 0.95


@pytest.mark.parametrize("seed", range(2))
def test_in_a_large_catalogue_lone_songs_stay_out_of_tight_sets(seed):
    random, works = np.random.default_rng(seed), np.r_[np.arange(1000).repeat(3), 1000:9000]
    vectors = random.normal(size=(9000, 40))[works] + 0.4 * random.normal(size=(len(works), 40))
    graph = EmbeddingScores.of(vectors.astype(np.float32), "cosine").nearest(20)
    lists = pl.DataFrame({"query": graph.queries, "match": graph.matches, "distance": graph.distances})
    measures = coversets.evaluate(coversets.find(lists), works, top=3)
    assert measures["pair_precision"] > 0.97 and measures["pair_recall"] > 0.98
