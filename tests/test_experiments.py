import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp

from coversets.core.scores import MatrixScores
from coversets.experiments.catalogue import EXPERIMENTS
from coversets.experiments.generators import SETUPS, Setup, draw_works, noisy_distances, noisy_lists
from coversets.experiments.protocol import Case, sampled
from tests.conftest import planted, run_cli


def test_the_generator_has_the_papers_sizes_and_noise():
    random = np.random.default_rng(0)
    assert np.bincount(draw_works(Setup(20_000, None, 0), random)).mean() == pytest.approx(
        2 + 1 / np.expm1(0.5), abs=0.05
    )
    works = draw_works(SETUPS["2.3"], random)
    distances, same = noisy_distances(works, 0.25, random), works[:, None] == works
    assert len(works) == 900 and (distances == distances.T).all() and not distances.diagonal().any()
    assert 1 - distances[~same].mean() == pytest.approx(0.25 * np.sqrt(2 / np.pi), abs=0.002)


def test_lists_drawn_without_the_matrix_look_like_the_matrixs():
    random = np.random.default_rng(0)
    works = draw_works(Setup(400, None, 1400), random)
    drawn, exact = noisy_lists(works, 0.25, 10, random), MatrixScores(noisy_distances(works, 0.25, random)).nearest(10)
    assert (drawn.lengths == 10).mean() > 0.995
    for rank in (1, 5, 10):
        assert ks_2samp(drawn.distances[drawn.ranks == rank], exact.distances[exact.ranks == rank]).statistic < 0.06


def test_setups_scale_to_a_real_collection():
    works = sampled(Case(*planted(50, 7, 0)), SETUPS["2.3"], np.random.default_rng(0)).works
    assert sorted(np.bincount(works)) == [1] * 38 + [4] * 12


def test_the_2009_table_reproduces():
    rows = pl.DataFrame(json.loads(run_cli("reproduce", "2009-table2", "--trials", 2, "--json").out))
    without_lone = rows.filter(pl.col("setup") < "2.3").drop_nulls("paper")
    gaps = without_lone.select("method", gap=pl.col("value") - pl.col("paper"))
    assert len(gaps) == 16 and (gaps["gap"] > -0.06).all()
    assert (gaps.filter(pl.col("method").is_in(["complete", "upgma", "wpgma"]))["gap"] < 0.06).all()
    manual = (Path(__file__).parent.parent / "docs/papers.md").read_text(encoding="utf-8").split("### 2009, Table 2")[1]
    assert len(rows) == 40
    for method, setup, value in rows.select("method", "setup", "value").rows():
        cells = re.findall(r"([\d.]+) ±([\d.]+)", re.search(rf"^\| {method} .*", manual, re.MULTILINE)[0])
        mean, spread = map(float, cells[int(setup[-1]) - 1])
        assert value == pytest.approx(mean, abs=3 * spread), (method, setup)
    assert set(rows.sort("value").group_by("setup").last()["method"]) == {"auto"}


@pytest.mark.parametrize(
    "name",
    [name for name, experiment in EXPERIMENTS.items() if experiment.collection != "none" or "2010-figure" in name],
)
def test_experiments_run_on_a_named_collection(tmp_path, name):
    distances, works = planted(30, 4, 0, 0.25)
    np.save(tmp_path / "in.npy", distances)
    first = np.isin(np.arange(120), np.unique(works, return_index=True)[1])
    pl.DataFrame({"id": range(120), "work": works, "original": first}).write_csv(tmp_path / "labels.csv")
    options = "--input", tmp_path / "in.npy", "--labels", tmp_path / "labels.csv", "--jobs", 1
    outcome = run_cli("reproduce", name, "--trials", 1, "-o", tmp_path, *options)
    assert (outcome.status, outcome.err) == (0, "") and outcome.out.startswith(name)
    values = [row["value"] for row in json.loads((tmp_path / f"{name}.json").read_text())]
    assert len(set(values)) > 1 and np.isfinite(values).all()
    assert (tmp_path / f"{name}.png").exists() == ("figure" in name)


def test_a_real_data_experiment_asks_for_its_collection():
    outcome = run_cli("reproduce", "2009-table3")
    assert outcome.status == 2 and "--input" in outcome.err
