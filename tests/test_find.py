import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import coversets
from coversets.outputs import folder as result_folder
from tests.conftest import partition, planted, run_cli


def clustered_vectors(seed=0):
    random = np.random.default_rng(seed)
    works = np.r_[np.repeat(np.arange(20), 3), 20 + np.arange(40)]
    return random.normal(size=(60, 64))[works] + 0.4 * random.normal(size=(100, 64)) + 2, works


@pytest.mark.parametrize("kind", ["distance", "similarity", "embeddings"])
def test_each_kind_of_array_is_recognised_and_solved(tmp_path, kind):
    distances, works = planted()
    values, works = {
        "distance": (distances, works),
        "similarity": (1 - distances, works),
        "embeddings": clustered_vectors(),
    }[kind]
    np.save(tmp_path / "in.npy", values.astype(np.float32))
    outcome = run_cli("find", tmp_path / "in.npy", "-o", tmp_path / "out", "--top", 5)
    assert outcome.status == 0 and kind[:8] in outcome.out.splitlines()[0]
    sets = pl.read_csv(tmp_path / "out/sets.csv")
    assert sets.columns[:5] == ["id", "set", "confidence", "is_original", "original_basis"]
    assert partition([number or -row - 1 for row, number in enumerate(sets["set"])]) == partition(works)
    ranking = pl.read_csv(tmp_path / "out/ranking.csv")
    assert ranking["rank"].to_list() == [1, 2, 3, 4, 5] * len(works)
    assert (
        ranking["probability"].to_numpy().reshape(-1, 5)[:, :-1]
        >= ranking["probability"].to_numpy().reshape(-1, 5)[:, 1:]
    ).all()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_plain_metrics_equal_scipy(metric):
    vectors, _ = clustered_vectors()
    ranking = coversets.find(vectors, metric=metric).ranking(1000)
    assert len(ranking) == 100 * 99
    np.testing.assert_allclose(
        ranking["distance"], cdist(vectors, vectors, metric)[ranking["query"], ranking["match"]], rtol=1e-5
    )


def test_the_original_is_the_medoid_and_a_pair_ties():
    distances, _ = planted(size=None, sigma=0.05)
    result = coversets.find(distances, kind="distance")
    assert {len(cover_set.members) for cover_set in result.sets} >= {2, 3, 4}
    for cover_set in result.sets:
        members = cover_set.members
        if len(members) == 2:
            assert (cover_set.original, cover_set.original_basis, cover_set.original_candidates) == (
                None,
                "tie",
                members,
            )
        else:
            medoid = members[distances[np.ix_(members, members)].sum(axis=1).argmin()]
            assert (cover_set.original, cover_set.original_basis) == (medoid, "medoid")


def test_the_library_is_quiet_and_leaves_arrays_alone(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for values in (planted()[0], clustered_vectors()[0]):
        values.flags.writeable = False
        assert coversets.find(values).ranking().height
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("kind", ["distance", "embeddings"])
def test_tiny_collections_are_valid(tmp_path, size, kind):
    values = np.random.default_rng(0).random((size, size if kind == "distance" else 8))
    result = coversets.find(values, kind=kind)
    result.save(tmp_path)
    assert len(result.labels) == size and len(result.ranking()) == size * (size - 1)


def test_unusable_input_gets_one_line(tmp_path):
    (tmp_path / "empty").mkdir()
    np.save(tmp_path / "wide.npy", np.ones((3, 5)))
    np.save(tmp_path / "objects.npy", np.array([{}, []], object))
    np.save(tmp_path / "nan.npy", np.array([[1, 2, 3], [4, np.nan, 6]]))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "wide.npy").read_bytes()[:-9])
    for name, options, cause in [
        ("empty", [], "no audio"),
        ("missing", [], "no such file"),
        ("wide.npy", ["--kind", "distance"], "must be square"),
        ("objects.npy", [], "pickle"),
        ("nan.npy", [], "row 1, column 1"),
        ("cut.npy", [], "cut off"),
    ]:
        outcome = run_cli("find", tmp_path / name, "-o", tmp_path / "out", *options)
        assert (outcome.status, outcome.out, len(outcome.err.splitlines())) == (1, "", 1)
        assert name in outcome.err and cause in outcome.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "options", [["--method", "x"], ["--kind", "x"], ["--param", "x=1"], ["--param", "x"], ["--top", "0"]]
)
def test_a_wrong_call_exits_2(tmp_path, options):
    np.save(tmp_path / "in.npy", planted()[0])
    assert run_cli("find", tmp_path / "in.npy", "-o", tmp_path / "out", *options).status == 2


def test_a_failed_write_leaves_the_earlier_result(tmp_path, monkeypatch):
    coversets.find(planted(seed=1)[0]).save(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(result_folder, "ranking_frame", full_disk)
    with pytest.raises(coversets.StorageError, match="No space left"):
        coversets.find(planted(seed=2)[0]).save(tmp_path)
    assert before == {path.name: path.read_bytes() for path in tmp_path.iterdir()}


def test_the_users_own_file_is_not_replaced(tmp_path):
    (tmp_path / "sets.csv").write_text("my DJ sets")
    with pytest.raises(coversets.InputError, match="not written by coversets"):
        coversets.find(planted()[0]).save(tmp_path)
    assert (tmp_path / "sets.csv").read_text() == "my DJ sets"


def test_ids_stay_text_in_spreadsheets_and_terminals(tmp_path):
    distances, works = planted(sets=5, size=4, lone=20)
    odd = ["=1+1", "'=1+1", "@a", "-b", "007", "NA", "Beyoncé [live]", 'a,"b"', "\x1b[31mred", "'Til"]
    ids = [f"{odd[row % 10]}{row // 10 or ''}" for row in range(len(works))]
    result = coversets.find(distances, ids=ids)
    result.save(tmp_path / "out")
    written = pl.read_csv(tmp_path / "out/sets.csv", infer_schema=False)["id"]
    assert written.to_list()[:10] == ["'=1+1", "''=1+1", "'@a", "'-b", *odd[4:]]
    assert coversets.evaluate(tmp_path / "out", dict(zip(ids, works, strict=True)))["f"] == 1

    np.save(tmp_path / "in.npy", distances)
    outcome = run_cli("find", tmp_path / "in.npy", "--ids", tmp_path / "out/sets.csv", "-o", tmp_path / "again")
    assert (tmp_path / "again/ranking.csv").read_bytes() == (tmp_path / "out/ranking.csv").read_bytes()
    assert "\x1b" not in outcome.out and "\\x1b[31mred" in outcome.out and "Beyoncé [live]" in outcome.out


def test_the_demo_finds_its_truth(tmp_path):
    outcome = run_cli("demo", "-o", tmp_path)
    assert outcome.status == 0 and "True song" in outcome.out
    assert coversets.evaluate(tmp_path, tmp_path / "truth.csv")["f"] > 0.95


def test_help_imports_no_numerical_library():
    code = "import sys, coversets.cli.main; print({'numpy', 'numba', 'polars', 'scipy', 'av'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
