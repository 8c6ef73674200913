"""Several systems' scores for the same songs."""

import json

import numpy as np
import polars as pl
import pytest

import coversets
from coversets.experiments.generators import noisy_distances
from tests.conftest import nearest_lists, partition, planted, run_cli

WORKS = np.r_[np.repeat(np.arange(60), 2), 60 + np.arange(130)]
IDS = np.array([f"t{row:03}" for row in range(len(WORKS))])


def system(seed, works=WORKS, sigma=0.25):
    return noisy_distances(works, sigma, np.random.default_rng(seed))


def embeddings():
    random = np.random.default_rng(5)
    vectors = random.normal(size=(WORKS.max() + 1, 32))[WORKS] + 0.9 * random.normal(size=(len(WORKS), 32))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def measures(source, **options):
    return coversets.evaluate(coversets.find(source, kind="distance", **options), WORKS)


def test_two_systems_beat_each():
    first, second = system(0), system(1)
    alone, both = [measures(first), measures(second)], measures(first, also=(second, "distance"))
    assert both["map"] > max(each["map"] for each in alone) + 0.08 and both["f"] > max(each["f"] for each in alone)
    assert both["also_map"] == {"system 2": pytest.approx(alone[1]["input_map"])}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("other", ["the same", "useless", "of other songs"])
def test_a_system_that_adds_nothing_does_no_harm(other, seed):
    first = system(seed, sigma=0.22)
    second = {
        "the same": 3 * first + 1,
        "useless": np.random.default_rng(seed).random(first.shape),
        "of other songs": system(9, np.random.default_rng(seed).permutation(WORKS), 0.25),
    }[other]
    alone, both = measures(first), measures(first, also=(second, "distance"))
    assert both["map"] > alone["map"] - 0.01 and both["f"] > alone["f"] - 0.01


def test_the_order_of_the_systems_changes_no_set():
    first, second = system(0), system(1)
    results = (coversets.find(a, kind="distance", also=(b, "distance")) for a, b in ((first, second), (second, first)))
    assert len({frozenset(partition(result.labels)) for result in results}) == 1


def test_songs_are_matched_by_id_in_any_order(caplog):
    vectors, order = embeddings(), np.random.default_rng(0).permutation(len(WORKS))
    results = [
        coversets.find(system(0), kind="distance", ids=IDS, also={"ours": nearest_lists(vectors[rows], IDS[rows])})
        for rows in (np.arange(len(WORKS)), order, order[:200])
    ]
    assert partition(results[0].labels) == partition(results[1].labels)
    assert "ours lacks 50 songs of the 250" in caplog.text
    maps = [coversets.evaluate(result, WORKS)["map"] for result in results]
    assert maps[0] > maps[2] > measures(system(0))["map"]


def test_systems_that_do_not_fit_are_refused():
    with pytest.raises(coversets.InputError, match="system 2: has 100 rows and no ids, and the input has 250"):
        coversets.find(system(0), kind="distance", also=embeddings()[:100])
    with pytest.raises(coversets.InputError, match="its ids, such as 'xt000', are not the input's"):
        coversets.find(system(0), kind="distance", ids=IDS, also=nearest_lists(embeddings(), np.char.add("x", IDS)))
    with pytest.raises(coversets.InputError, match="also needs the method auto"):
        coversets.find(system(0), kind="distance", method="upgma", also=embeddings())


def test_the_command_keeps_each_system_for_evaluate_and_explain(tmp_path):
    np.save(tmp_path / "first.npy", system(0))
    np.save(tmp_path / "words.npy", -system(1))
    np.save(tmp_path / "vectors.npy", embeddings())
    pl.DataFrame({"id": range(len(WORKS)), "work": WORKS}).write_csv(tmp_path / "labels.csv")
    find = "find", tmp_path / "first.npy", "--kind", "distance", "-o", tmp_path / "out", "--top", 249
    also = "--also", f"similarity={tmp_path / 'words.npy'}", "--also", tmp_path / "vectors.npy"
    assert "Combined it with words.npy, vectors.npy." in run_cli(*find, *also).out

    shown = json.loads(run_cli("evaluate", tmp_path / "out", "--labels", tmp_path / "labels.csv", "--json").out)
    assert shown["also_map"] == pytest.approx({
        "words.npy": coversets.evaluate(system(1), WORKS, kind="distance")["map"],
        "vectors.npy": coversets.evaluate(embeddings(), WORKS)["map"],
    })  # fmt: skip
    for first in range(0, 20, 2):
        explained = coversets.explain(first, first + 1, tmp_path / "out")
        assert [piece.name for piece in explained.evidence] == ["score", "words.npy", "vectors.npy", "neighbours"]
        total = sum(piece.weight for piece in explained.evidence)
        assert 1 / (1 + np.exp(-total)) == pytest.approx(explained.probability, abs=0.002)
    assert "The last run also had words.npy, vectors.npy" in run_cli(*find).err


def test_sparse_similarities_that_are_called_distances_do_no_harm():
    distances, works = planted()
    random = np.random.default_rng(0)
    shared = ((works[:, None] == works) + 0.02 * (random.random(distances.shape) < 0.1)) * random.random(
        distances.shape
    )
    alone, both = (coversets.find(distances, also=also).labels for also in (None, (shared + shared.T, "distance")))
    np.testing.assert_array_equal(both, alone)
