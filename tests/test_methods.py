import itertools
import json
import random

import igraph
import numpy as np
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import silhouette_score

import coversets
from coversets.api.methods import METHODS
from coversets.evaluation.sets import set_measures
from coversets.methods import kmedoids
from coversets.methods.louvain import louvain
from coversets.methods.spectral import connectivity, spectrum_of
from tests.conftest import partition, planted, run_cli, work_of

RULES = {"single": "single", "complete": "complete", "upgma": "average", "wpgma": "weighted"}


def sets_of(distances, method, **parameters):
    return partition(coversets.find(distances, kind="distance", method=method, **parameters).labels)


def from_joins(size, joins):
    distances = 1 - np.eye(size)
    for (a, b), distance in joins.items():
        distances[a, b] = distances[b, a] = distance
    return distances


def groups(*members):
    return set(map(frozenset, members))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_solves_an_easy_case_with_no_parameters(method):
    distances, works = planted(sets=30, size=4, lone=0 if method in ("kmedoids", "spectral") else 40)
    result = coversets.find(distances, method=method)
    measures = coversets.evaluate(result, works)
    assert measures["f"] > 0.93 and measures["map"] > 0.99
    order = np.random.default_rng(0).permutation(len(works))
    assert partition(coversets.find(distances[np.ix_(order, order)], method=method).labels, order) == partition(
        result.labels
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [1, 2, 3, 12])
@pytest.mark.parametrize("fill", [0, 1, np.nan, None])
def test_every_method_takes_tiny_and_degenerate_input(tmp_path, method, size, fill):
    values = np.random.default_rng(0).random((size, size)) if fill is None else np.full((size, size), fill)
    result = coversets.find(values, kind="distance", method=method)
    result.save(tmp_path)
    assert len(result.labels) == size == pl.read_csv(tmp_path / "sets.csv").height


@pytest.mark.parametrize("method", RULES)
@given(seed=st.integers(0, 100), threshold=st.floats(0.05, 1.1))
def test_linkage_agrees_with_scipy(method, seed, threshold):
    points = np.random.default_rng(seed).random((25, 3))
    distances = cdist(points, points)
    tree = hierarchy.linkage(squareform(distances), RULES[method])
    expected = partition(hierarchy.fcluster(tree, threshold, "distance"))
    assert sets_of(distances, method, threshold=threshold) == expected
    assert (
        partition(coversets.find(5 - distances, kind="similarity", method=method, threshold=5 - threshold).labels)
        == expected
    )
    assert sets_of(distances, method, threshold=threshold, cut="inconsistency") == partition(
        hierarchy.fcluster(tree, threshold)
    )


def test_the_mean_cophenetic_cut_worked_by_hand():
    distances = from_joins(4, {(0, 1): 0.1, (0, 2): 0.4, (1, 2): 0.4})  # The trio's mean is 0.3.
    assert sets_of(distances, "upgma", threshold=0.31, cut="mean") == groups([0, 1, 2], [3])
    assert (
        sets_of(distances, "upgma", threshold=0.29, cut="mean")
        == sets_of(distances, "upgma", threshold=0.31)
        == groups([0, 1], [2], [3])
    )


def test_components_obey_both_thresholds():
    distances = from_joins(5, {(0, 1): 0.1, (2, 3): 0.1, (1, 2): 0.3, (3, 4): 0.6})
    assert sets_of(distances, "components", threshold=0.5) == groups([0, 1, 2, 3], [4])
    assert sets_of(distances, "components", threshold=0.5, rank=1) == groups([0, 1], [2, 3], [4])
    assert sets_of(distances, "components", threshold=0.7, rank=1) == groups([0, 1], [2, 3, 4])


def test_triangles_cut_a_bridge_unless_it_is_outside_the_margin():
    joins = {pair: 0.1 for trio in ([0, 1, 2], [3, 4, 5]) for pair in itertools.combinations(trio, 2)}
    distances = from_joins(6, joins | {(2, 3): 0.2})  # The bridge makes four incomplete triangles, and no complete one.
    apart, together = groups([0, 1, 2], [3, 4, 5]), groups(range(6))
    assert sets_of(distances, "components", threshold=0.5) == together
    assert sets_of(distances, "triangles", threshold=0.5, alpha=2) == apart
    assert sets_of(distances, "triangles-margin", threshold=0.5, alpha=2, margin=2.9) == apart
    assert (
        sets_of(distances, "triangles-margin", threshold=0.5, alpha=2, margin=2.7) == together
    )  # 1/0.21 - 1/0.51 is 2.8.


@given(st.integers(0, 1000), st.sampled_from([0.25, 1, 3]))
def test_triangles_equal_a_count_over_the_whole_graph(seed, alpha):
    distances, _ = planted(3, 3, 2, 0.4, seed)
    joined = (distances <= 0.5) & ~np.eye(11, dtype=bool)

    def objective():
        edges = [
            int(joined[a, b]) + int(joined[b, c]) + int(joined[a, c])
            for a, b, c in itertools.combinations(range(11), 3)
        ]
        return edges.count(3) - alpha * edges.count(2)

    pairs = [(a, b) for a, b in itertools.combinations(range(11), 2) if joined[a, b] or (joined[a] & joined[b]).any()]
    for a, b in sorted(pairs, key=lambda pair: -distances[pair]):
        before = objective()
        joined[a, b] = joined[b, a] = not joined[a, b]
        if objective() <= before:
            joined[a, b] = joined[b, a] = not joined[a, b]
    expected = partition(scipy.sparse.csgraph.connected_components(joined)[1])
    assert sets_of(distances, "triangles", threshold=0.5, rank=10, alpha=alpha) == expected


@pytest.mark.parametrize("sigma", [0.2, 0.3, 0.4])
def test_modularity_is_within_a_hundredth_of_igraph(sigma):
    distances, _ = planted(250, None, 600, sigma)
    np.fill_diagonal(distances, np.inf)
    weights = np.where(distances <= np.sort(distances)[:, 2:3], 1 / (distances.clip(0) + 0.01), 0)
    network = scipy.sparse.csr_array(np.maximum(weights, weights.T))
    peer = igraph.Graph.Weighted_Adjacency(network.toarray(), "undirected")
    random.seed(0)  # igraph draws its order of songs from this.
    theirs = np.mean([peer.community_multilevel("weight").modularity for _ in range(20)])
    assert peer.modularity(louvain(network, 1), "weight") > 0.99 * theirs


def test_potts_keeps_the_small_sets_that_modularity_merges():
    trios = {pair: 0.1 for first in range(0, 150, 3) for pair in itertools.combinations(range(first, first + 3), 2)}
    ring = from_joins(150, trios | {(first - 1, first): 0.12 for first in range(0, 150, 3)})
    assert len(sets_of(ring, "modularity", threshold=0.2)) < 30
    assert sets_of(ring, "modularity", threshold=0.2, objective="potts") == partition(np.arange(150) // 3)


@given(st.integers(0, 1000), st.integers(2, 6))
def test_no_swap_improves_the_medoids_and_the_silhouette_equals_scikit_learn(seed, k):
    points = np.random.default_rng(seed).random((20, 2))
    costs = cdist(points, points).astype(np.float32)
    medoids = kmedoids._greedy_order(costs)[:k].copy()
    labels = kmedoids._swapped(costs, medoids)
    swaps = (np.r_[np.delete(medoids, place), song] for place in range(k) for song in range(20))
    assert costs[medoids].min(axis=0).sum() <= min(costs[swap].min(axis=0).sum() for swap in swaps) + 1e-5
    assert kmedoids._mean_silhouette(costs, labels, k) == pytest.approx(
        silhouette_score(costs, labels, metric="precomputed"), abs=1e-5
    )


def test_the_three_forms_of_scn_follow_their_equations():
    distances = planted(5, 3, 5)[0]
    scale = np.sort(distances)[:, 7]
    similarity = np.exp(-(distances**2) / np.outer(scale, scale)) - np.eye(20)
    degrees = np.diag(similarity.sum(axis=1))
    root = np.linalg.inv(np.sqrt(degrees))
    values, vectors = np.linalg.eigh(root @ similarity @ root)
    green = sum(
        (value - np.median(values)) * (1 if value > np.median(values) else 0.8) * np.outer(vector, vector)
        for value, vector in zip(values[:-1], vectors.T, strict=False)
    )
    spectrum = spectrum_of(distances)
    np.testing.assert_allclose(connectivity(spectrum), green, atol=1e-10)
    whole = root @ similarity @ root - np.outer(vectors[:, -1], vectors[:, -1])
    np.testing.assert_allclose(connectivity(spectrum, dimensions=20), whole, atol=1e-10)
    np.testing.assert_allclose(connectivity(spectrum, "spca"), degrees @ green @ degrees, atol=1e-9)
    np.testing.assert_allclose(connectivity(spectrum, "projection", 4), vectors[:, -4:] @ vectors[:, -4:].T, atol=1e-10)
    best = coversets.find(distances, method="scn").ranking(1)["match"]
    assert best.to_list() == (green - np.eye(20)).argmax(axis=1).tolist()


def test_scn_gains_on_nearly_flat_scores_with_hubs():
    random, works = np.random.default_rng(0), np.repeat(np.arange(80), 2)
    hubs, noise = random.normal(0, 0.01, 160), np.triu(random.normal(0, 0.005, (160, 160)), 1)
    distances = (1 - 0.015 * (works[:, None] == works) + hubs[:, None] + hubs + noise + noise.T) * (1 - np.eye(160))
    measures = coversets.evaluate(coversets.find(distances, kind="distance", method="scn"), works)
    assert measures["map"] > measures["input_map"] + 0.1


def test_the_ranking_follows_the_papers_rule():
    distances = planted(sigma=0.3)[0]
    result = coversets.find(distances, method="upgma")
    ruled = distances / distances.max() + 2 * (result.labels[:, None] != result.labels) + 9 * np.eye(90)
    assert result.ranking(6)["match"].to_list() == np.argsort(ruled)[:, :6].ravel().tolist()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_obeys_known_pairs(method):
    distances, works = planted(size=4)
    (a, b, c, _), (x, y) = np.flatnonzero(works == 0), np.flatnonzero(works >= 20)[:2]
    labels = coversets.find(distances, method=method, known=[(a, b, 0), (b, c, 1), (x, y, 1)]).labels
    assert labels[a] != labels[b] == labels[c] and labels[x] == labels[y]


def test_a_dense_method_that_cannot_fit_is_refused_with_those_that_can():
    with pytest.raises(coversets.InputError, match=r"upgma needs about .* fit: auto, components, triangles,"):
        coversets.find(np.ones((1_000_000, 2), np.float32), method="upgma")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "pm1"}, "choose from auto, kmedoids"),
        ({"method": "upgma", "rank": 2}, "takes threshold, cut, depth"),
        ({"method": "upgma", "cut": "x"}, "one of largest, mean, inconsistency"),
        ({"method": "components", "rank": "1.5"}, "whole number"),
        ({"method": "components", "rank": 0}, "above 0"),
    ],
)
def test_wrong_names_list_the_right_ones(options, message):
    with pytest.raises(coversets.OptionError, match=message):
        coversets.find(planted()[0], **options)


@pytest.mark.parametrize("method", ["upgma", "components", "triangles-margin", "modularity", "spectral"])
def test_tuned_options_give_the_stated_value_and_carry_over(tmp_path, method):
    distances, works = planted(60, 4, 60, 0.22)
    np.save(matrix := tmp_path / "in.npy", 2 - distances)
    pl.DataFrame({"id": range(len(works)), "work": works}).write_csv(labels := tmp_path / "labels.csv")
    tuning = json.loads(run_cli("tune", matrix, "--labels", labels, "--method", method, "--json").out)
    options = run_cli("tune", matrix, "--labels", labels, "--method", method).out.splitlines()[-1].split()
    run_cli("find", matrix, "-o", tmp_path / "out", *options)
    assert coversets.evaluate(tmp_path / "out", labels)["f"] == pytest.approx(tuning["value"])
    untuned = coversets.evaluate(coversets.find(matrix, method=method), labels)["f"]
    assert tuning["untuned"] == pytest.approx(untuned) and tuning["value"] > untuned
    other, other_works = planted(60, 4, 60, 0.22, seed=1)
    carried = coversets.find(2 - other, method=method, **tuning["parameters"])
    assert set_measures(carried.labels, other_works)["f"] > tuning["value"] - 0.08


@pytest.mark.parametrize("scorer", ["qmax", "dmax", "ellis"])
def test_each_scorer_ranks_covers_first(music, scorer):
    result = coversets.find(music, scorer=scorer)
    assert coversets.evaluate(result, [work_of(name) for name in result.ids])["input_map"] > 0.9


def test_tuning_sees_its_split_only():
    """On a line, one split's covers lie 1 apart with strangers at 3, and the other's covers lie 5 apart."""
    places = np.array([0, 1, 4, 5, 100, 105, 120, 125])
    labels = pl.DataFrame({"id": range(8), "work": list("aabbccdd"), "split": ["near"] * 4 + ["far"] * 4})
    options = {"method": "single", "kind": "distance", "cut": "largest"}
    near, far = (
        coversets.tune(np.abs(places[:, None] - places), labels, split=split, **options) for split in ("near", "far")
    )
    assert 1 <= near.parameters["threshold"] < 3 and 5 <= far.parameters["threshold"] < 15
    assert (near.value, far.value) == (1, 1) and near.held_out == far.held_out == pytest.approx(2 / 3)


def test_kmedoids_finds_sets_and_not_genres():
    random, works = np.random.default_rng(0), np.repeat(np.arange(60), 3)
    vectors = random.normal(size=(60, 32))[works] + 0.4 * random.normal(size=(180, 32))
    vectors[:90, 0] += 40
    assert coversets.evaluate(coversets.find(vectors, method="kmedoids", metric="euclidean"), works)["f"] > 0.9
