import itertools
import json

import numpy as np
import polars as pl
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.cluster import pair_confusion_matrix

import coversets
from coversets.evaluation.ranking import ranking_measures
from coversets.evaluation.sets import set_measures
from tests.conftest import planted, run_cli


def trec_means(run, works):
    qrels = {str(q): {str(m): 1 for m in np.flatnonzero(works == work) if m != q} for q, work in enumerate(works)}
    judge = pytrec_eval.RelevanceEvaluator(
        {q: found for q, found in qrels.items() if found}, {"map", "recip_rank", "P_10"}
    )
    return pl.DataFrame(list(judge.evaluate(run).values())).mean().row(0, named=True)


def test_a_matrix_scores_as_in_pytrec_eval():
    distances, works = planted(size=None, sigma=0.35)
    expected = trec_means(
        {str(q): {str(m): -d for m, d in enumerate(row) if m != q} for q, row in enumerate(distances)}, works
    )
    measures = coversets.evaluate(distances, works, kind="distance")
    assert measures["map"] == pytest.approx(expected["map"])
    assert measures["mrr"] == pytest.approx(expected["recip_rank"])
    assert measures["top10"] == pytest.approx(10 * expected["P_10"])
    assert (measures["queries_without_cover"], measures["f"]) == (30, None)


def test_a_saved_result_scores_as_in_pytrec_eval_and_as_in_python(tmp_path):
    distances, works = planted(size=6, sigma=0.35)
    result = coversets.find(distances, kind="distance")
    result.save(tmp_path / "out", top=4)
    pl.DataFrame({"id": range(len(works)), "work": works}).reverse().write_csv(tmp_path / "labels.csv")
    outcome = run_cli("evaluate", tmp_path / "out", "--labels", tmp_path / "labels.csv", "--json")
    measures, run = json.loads(outcome.out), {}
    for query, rank, match, *_ in pl.read_csv(tmp_path / "out/ranking.csv").iter_rows():
        run.setdefault(str(query), {})[str(match)] = -rank
    assert measures["map"] == pytest.approx(trec_means(run, works)["map"])
    own = {
        str(q): {str(m): -row[m] for m in [m for m in np.argsort(row) if m != q][:4]} for q, row in enumerate(distances)
    }
    assert measures["input_map"] == pytest.approx(trec_means(own, works)["map"])
    in_python = coversets.evaluate(result, works, top=4)
    assert measures.pop("map_interval") == pytest.approx(in_python.pop("map_interval"))
    assert measures == pytest.approx(in_python)
    assert measures["depth"] == 4 and "A set has 6 songs" in outcome.err


@given(
    st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=6).filter(
        lambda cells: any(hit for _, hit in cells)
    )
)
def test_ties_score_the_mean_over_their_orders(cells):
    keys, hits = np.array(sorted(cells)).T
    works = np.r_[0, np.where(hits, 0, 1 + np.arange(len(hits)))]
    outcomes = []
    for order in itertools.permutations(range(len(keys))):
        if (np.diff(keys[list(order)]) >= 0).all():
            ranks = np.flatnonzero(hits[list(order)]) + 1
            outcomes.append([(np.arange(1, len(ranks) + 1) / ranks).mean(), 1 / ranks[0], ranks[0]])
    lists = [(np.zeros(len(keys), int), 1 + np.arange(len(keys)), keys)]
    measures = ranking_measures(lists, works, np.arange(len(works)) == 0)
    assert [measures[name] for name in ("map", "mrr", "mean_first_rank")] == pytest.approx(np.mean(outcomes, axis=0))


def test_input_order_earns_nothing():
    works = np.repeat(np.arange(50), 2)
    assert coversets.evaluate(coversets.find(np.ones((100, 100)), kind="distance"), works, top=5)["map"] < 0.06


def test_set_measures_worked_by_hand():
    measures = set_measures(np.array([0, 0, 1, 1, 2]), np.array([0, 0, 0, 1, 2]))
    precision, recall = (1 + 1 + 0.5 + 0.5 + 1) / 5, (2 / 3 + 2 / 3 + 1 / 3 + 1 + 1) / 5
    assert measures["f"] == pytest.approx(2 * precision * recall / (precision + recall))
    assert measures["f_literal"] == pytest.approx(0.6)  # Precisions 1, 1, 0, 0, 1 and recalls 1/2, 1/2, 0, 1, 1.


def test_pairwise_measures_equal_scikit_learn():
    labels, works = np.random.default_rng(0).integers(8, size=(2, 60))
    (_, wrong), (missed, right) = pair_confusion_matrix(works, labels)
    measures = set_measures(labels, works)
    assert (measures["pair_precision"], measures["pair_recall"]) == pytest.approx(
        (right / (right + wrong), right / (right + missed))
    )


def test_labels_that_do_not_fit_are_named():
    distances, works = planted()
    ids = [f"dir/song{row}.mp3" for row in range(len(works))]
    result = coversets.find(distances, kind="distance", ids=ids)
    stems = {f"song{row}": work for row, work in enumerate(works)}
    assert coversets.evaluate(result, stems) == coversets.evaluate(result, works)
    del stems["song7"]
    with pytest.raises(coversets.InputError, match=r"no label for 1 song, such as 'dir/song7\.mp3'"):
        coversets.evaluate(result, stems)
    assert coversets.evaluate(result, stems, partial=True)["songs"] == len(works)
    with pytest.raises(coversets.InputError, match="3 labels for 90 songs"):
        coversets.evaluate(result, [1, 2, 3])
