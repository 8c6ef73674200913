import numpy as np
import polars as pl
import pytest

import coversets
from coversets.library.set_ids import lasting_set_ids
from coversets.library.store import Store
from coversets.library.vector_digests import vector_digests
from tests.conftest import as_input, catalogue, run_cli, set_ids

KINDS = ["lists", "matrix", "embeddings"]


@pytest.mark.parametrize(
    "runs",
    [
        pytest.param({"abc de": "1 2", "abcde": "1", "de abc": "2 1"}, id="a merge, undone"),
        pytest.param({"ab cde": "1 2", "edcba": "2"}, id="the larger part of a merge"),
        pytest.param({"ab": "1", "abcde": "1", "ab cde": "2 1"}, id="the larger part of a split"),
        pytest.param({"ab cd": "1 2", "cd": "2", "ef": "3", "ab ef cd": "1 3 2"}, id="songs that return"),
        pytest.param({"ab": "1", "a b": "0 0", "cd a b": "2 0 0", "ac b": "2 0"}, id="no id is used again"),
        pytest.param({"ab cd": "1 2", "ac": "1", "cd ab": "2 1"}, id="a false set in a partial run"),
        pytest.param({"abcd": "1", "ab": "1", "cd": "1", "abcde": "1"}, id="one set, seen in parts"),
        pytest.param({"abc": "1", "ac b": "1 0", "a bc": "0 1"}, id="a song that comes back in"),
        pytest.param({"abcde": "1", "ab c d e": "1 0 0 0", "abf cde": "1 2"}, id="songs that left have no claim"),
        pytest.param({"abcde": "1", "ab": "1", "ab cde": "1 2"}, id="an unchanged set"),
        pytest.param({"ab": "1", "ac b": "2 0", "ab c": "1 0"}, id="one song is not the set"),
    ],
)
def test_worked_histories(runs):
    """A run is its sets of letters, with the id that each must get."""
    store = Store.new()
    for run, expected in runs.items():
        sets = run.split()
        keys = np.array([ord(letter) for members in sets for letter in members])
        labels = [label if len(members) > 1 else None for label, members in enumerate(sets, 1) for _ in members]
        ids = lasting_set_ids(store, keys, pl.Series(labels, dtype=pl.Int64)).fill_null(0)
        assert ids.to_list() == [int(id) for id, members in zip(expected.split(), sets, strict=True) for _ in members]


@pytest.mark.parametrize("kind", KINDS)
def test_ids_outlive_growth_partial_runs_and_other_methods(tmp_path, kind):
    vectors, ids, _ = catalogue()

    def find(rows, **options):
        return set_ids(coversets.find(**as_input(kind, vectors[rows], ids[rows]), output=tmp_path, **options))

    first, whole = find(slice(20, None)), find(slice(None))
    unchanged = first.keys() & whole.keys()
    assert len(unchanged) > 25 and all(first[members] == whole[members] for members in unchanged)
    find(slice(0, 60))
    find(slice(None), method="single", threshold=0.75)
    assert find(slice(None, None, -1)) == whole


def test_changes_and_the_summary_say_what_changed(tmp_path):
    vectors, ids, works = catalogue()
    trio, pair, lone = ids[works == 0], ids[works == 1], ids[works >= 40]

    def find(absent, *options):
        rows = ~np.isin(ids, absent)
        as_input("lists", vectors[rows], ids[rows])["source"].write_csv(tmp_path / "lists.csv")
        out = run_cli("find", tmp_path / "lists.csv", "-o", tmp_path / "out", *options).out
        return (
            out,
            pl.read_csv(tmp_path / "out/changes.csv"),
            dict(pl.read_csv(tmp_path / "out/sets.csv")[:, :2].rows()),
        )

    out, changes, before = find([trio[0], pair[0]])
    assert changes.columns == ["change", "id", "set", "previous_set"] and changes.is_empty() and "last run" not in out
    (tmp_path / "known.csv").write_text(f"a,b,same\n{lone[0]},{lone[1]},1\n")
    out, changes, _ = find(pair[:2], "--known", tmp_path / "known.csv")
    assert set(changes.rows()) == {
        ("added", trio[0], before[trio[1]], None),
        ("removed", pair[1], None, before[pair[1]]),
        ("moved", pair[2], None, before[pair[1]]),
        ("moved", lone[0], 41, None),
        ("moved", lone[1], 41, None),
    }
    assert "1 song added, 1 song removed, 3 songs moved, 1 set new, 1 set changed, 1 set gone" in out
    assert "Nothing has changed" in find(pair[:2])[0]


def test_bare_rows_keep_their_sets_only_in_their_own_input(tmp_path):
    (vectors, _, works), other = catalogue(), catalogue(seed=1)[0]
    a, b = np.flatnonzero(works >= 40)[:2].tolist()
    distances = 1 - vectors @ vectors.T
    first = set_ids(coversets.find(distances[:180, :180], kind="distance", known=[(a, b, 1)], output=tmp_path))
    foreign = coversets.find(1 - other @ other.T, kind="distance", output=tmp_path)
    assert foreign.labels[a] != foreign.labels[b] and min(set_ids(foreign).values()) > max(first.values())
    distances[a, np.argsort(distances[a])[1]] += 0.01
    grown = set_ids(coversets.find(distances, kind="distance", output=tmp_path))
    unchanged = first.keys() & grown.keys()
    assert frozenset((a, b)) in unchanged and len(unchanged) > 25
    assert all(first[members] == grown[members] for members in unchanged)


def test_distinct_binary_vectors_have_distinct_digests():
    vectors = np.unique(np.random.default_rng(0).integers(2, size=(50_000, 64)), axis=0)
    assert vector_digests(vectors, None).n_unique() == len(vectors) == 50_000
    assert vector_digests(np.array([[0.0, 1], [-0.0, 1]]), None).n_unique() == 1


def test_a_users_own_changes_file_is_not_replaced(tmp_path):
    (tmp_path / "run.json").write_text('{"coversets": "0.1.0"}')
    (tmp_path / "changes.csv").write_text("my notes")
    with pytest.raises(coversets.InputError, match="not written by coversets"):
        coversets.find(catalogue()[0], output=tmp_path)
