"""Intervals, paired tests, cluster labels, the estimator and the plots."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, pair_confusion_matrix
from sklearn.utils.estimator_checks import check_estimator

import coversets
from coversets.estimator import CoverSetClusterer
from coversets.evaluation.uncertainty import mean_interval, paired_p_value
from tests.conftest import planted, record, run_cli


@pytest.mark.parametrize("count", [40, 1500])
def test_intervals_and_tests_agree_with_scipy(count):
    random = np.random.default_rng(count)
    works = np.repeat(np.arange(count), random.integers(2, 7, count))
    values = random.random(count)[works] * random.uniform(0.8, 1, len(works))
    sums, sizes = np.bincount(works, values), np.bincount(works)
    theirs = stats.bootstrap(
        (sums, sizes), lambda a, b, axis: a.sum(axis) / b.sum(axis), paired=True, method="percentile", n_resamples=4000,
        rng=1,
    )  # fmt: skip
    assert mean_interval(values, works) == pytest.approx(
        theirs.confidence_interval, abs=0.12 * theirs.standard_error * 2
    )
    gains = values - values.mean() + 1.5 * theirs.standard_error
    test = stats.permutation_test((np.bincount(works, gains),), np.sum, permutation_type="samples", rng=1)
    assert 0.05 < test.pvalue < 0.3 and paired_p_value(gains, works) == pytest.approx(test.pvalue, abs=0.02)


def test_two_runs_are_compared_by_id_and_query(tmp_path):
    (good, works), noise = planted(30, 3, 10, 0.25), np.random.default_rng(0).normal(0, 0.2, (100, 100))
    names, poor = [f"=s{row}" for row in range(100)], good + noise * (1 - np.eye(100))
    np.savez(tmp_path / "good.npz", distances=good, ids=names)
    np.savez(tmp_path / "poor.npz", distances=poor[::-1, ::-1], ids=names[::-1])
    pl.DataFrame({"id": names, "work": works}).write_csv(labels := tmp_path / "labels.csv")
    arguments = "evaluate", tmp_path / "good.npz", "--labels", labels, "--against", tmp_path / "poor.npz"
    measures = json.loads(run_cli(*arguments, "--queries", tmp_path / "each.csv", "--json").out)

    def precisions(distances):
        rows = [(np.delete(works == works[row], row), -np.delete(distances[row], row)) for row in range(100)]
        return np.array([average_precision_score(*row) for row in rows if row[0].any()])

    assert measures["map_difference"] == pytest.approx((precisions(good) - precisions(poor)).mean())
    assert measures["p_value"] < 0.01 and measures["map_interval"][0] < measures["map"] < measures["map_interval"][1]
    written = pl.read_csv(tmp_path / "each.csv")
    assert written["average_precision"].to_numpy() == pytest.approx(precisions(good))
    assert written["id"].to_list() == [
        "'" + name for name in coversets.query_measures(tmp_path / "good.npz", labels)["id"]
    ]
    assert "Gain over the other run" in run_cli(*arguments).out
    assert "exists already" in run_cli(*arguments, "--queries", labels).err
    same = coversets.evaluate(tmp_path / "good.npz", labels, against=good)
    assert (same["map_difference"], same["p_value"]) == (0, 1)
    with pytest.raises(coversets.InputError, match="the same songs"):
        coversets.evaluate(good, works, against=good[:50, :50])


def test_anyones_cluster_labels_are_scored(tmp_path):
    works, clusters = [0, 0, 0, 1, 1, 2, 3], np.array([5, 5, 9, 9, 9, -1, -1])
    (_, false), (missed, true) = pair_confusion_matrix(works, [5, 5, 9, 9, 9, 0, 1])
    measures = coversets.evaluate(clusters, works)
    assert (measures["pair_precision"], measures["pair_recall"]) == (true / (true + false), true / (true + missed))
    assert measures["map"] is measures["map_interval"] is None
    pl.DataFrame({"id": list("abcdefg"), "work": works}).write_csv(labels := tmp_path / "labels.csv")
    table = pl.DataFrame({"ID": list("abcdefg"), "Cluster": clusters}).reverse()
    table.write_csv(tmp_path / "theirs.csv", separator=";")
    table.write_parquet(tmp_path / "theirs.parquet")
    as_r_writes = table.with_columns(pl.col("Cluster").replace(-1, None), Title=pl.lit("x"), Certainty=0.5)
    as_r_writes.write_csv(tmp_path / "theirs.tsv", separator="\t", null_value="NA")
    np.save(tmp_path / "theirs.npy", clusters.astype(float))
    for run in (table, *tmp_path.glob("theirs.*")):
        assert coversets.evaluate(run, labels) == pytest.approx(measures)
    assert run_cli("evaluate", tmp_path / "theirs.csv", "--labels", labels).out.startswith("Sets of 7 songs")


@pytest.mark.parametrize("lone", ["", "NA", "#N/A", "-1"])
def test_songs_with_no_work_are_not_one_work(tmp_path, lone):
    (labels := tmp_path / "labels.csv").write_text(f"id,work\n0,a\n1,a\n2,{lone}\n3,{lone}\n")
    assert coversets.evaluate([0, 0, 1, 2], labels)["f"] == 1


def test_the_estimator_passes_scikit_learns_checks():
    check_estimator(CoverSetClusterer(method="upgma", metric="euclidean", parameters={"threshold": 1.5}), on_skip=None)
    blobs = {"check_clustering": "Three broad blobs in a plane are genres, not songs."}
    check_estimator(CoverSetClusterer(), expected_failed_checks=blobs, on_skip=None)
    distances, works = planted(30, 3, 10, 0.1)
    assert coversets.evaluate(CoverSetClusterer(metric="precomputed").fit_predict(distances), works)["f"] > 0.98


def test_plots_show_the_runs_own_values(tmp_path):
    distances, works = planted(30, 3, 10, 0.1)
    result = coversets.find(distances, ids=[f"$\\{row}$" for row in range(100)], output=tmp_path / "out")
    assert coversets.plot_precision_recall(tmp_path / "out", works).axes[0].lines[0].get_xydata()[-1].tolist() == [1, 1]
    points = coversets.plot_calibration(result, works).axes[0].lines[0].get_xydata()
    assert points[[0, -1]] == pytest.approx(np.array([[0, 0], [1, 1]]), abs=0.02)
    figure = coversets.plot_set(result, result.sets[0].id)
    assert [text.get_text() for text in figure.axes[0].texts] == sorted(result.sets[0].members, key=result.ids.index)
    assert [line.get_linestyle() for line in figure.axes[0].lines].count("-") == 3
    figure.savefig(tmp_path / "set.png")
    record(a := tmp_path / "a.wav", 100, 50)
    record(b := tmp_path / "b.wav", 100, 51)
    passage, line = coversets.compare(a, b).passages[0], coversets.plot_alignment(a, b).axes[0].lines[0]
    assert line.get_xydata().tolist() == [[passage.a_start, passage.b_start], [passage.a_end, passage.b_end]]
