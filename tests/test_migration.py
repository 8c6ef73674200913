"""Never remake the files of `stores/format-1`: they are what the first release wrote."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import coversets
from coversets.library.feature_cache import PairBatch
from coversets.matching.scorers import SCORERS
from tests.conftest import as_input, set_ids

IDS = np.array([f"s{row:02}" for row in range(40)])


@pytest.fixture
def stores(tmp_path):
    return shutil.copytree(Path(__file__).parent / "stores/format-1", tmp_path / "stores")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def written_ids(folder):
    sets = pl.read_csv(folder / "sets.csv").drop_nulls("set").group_by("set").agg("id")
    return {frozenset(members): number for number, members in sets.rows()}


def true_ids(folder):
    """The written sets, less the false ones that the first release made of lone songs."""
    false = {"s20", "s22"}, {"s23", "s31"}
    return {members: number for members, number in written_ids(folder).items() if members not in false}


def test_chroma_keeps_its_scores_set_ids_and_decisions(stores, monkeypatch):
    chromas, before = dict(np.load(stores / "chroma.npz")), contents(stores / "chroma")
    library = coversets.Library(stores / "chroma")
    assert library.search(chromas["0"]).filter("same_song")["set"].to_list() == [1, 1, 1]
    assert library.members(2) == ["3", "4"] and contents(stores / "chroma") == before
    with monkeypatch.context() as unchanged:  # Scores last for as long as their scorer's version does.
        unchanged.setattr(SCORERS["auto"], "version", 1)
        unchanged.setattr(PairBatch, "scored", lambda *_: pytest.fail("a pair was scored again"))
        assert len(coversets.find(chromas, kind="chroma", output=stores / "chroma").ids) == len(chromas)
    again = coversets.find(chromas, kind="chroma", output=stores / "chroma")
    assert [(each.id, each.members) for each in again.sets] == [(1, ["0", "1", "2"]), (2, ["3", "4"])]
    assert again.changes.is_empty() and library.explain("3", "4").evidence[0].name == "decision"


def test_bare_embeddings_are_searched_and_known_again(stores):
    vectors, before = np.load(stores / "embeddings.npy"), contents(stores / "embeddings")
    found = coversets.search(vectors[0], stores / "embeddings").filter("same_song")
    assert found["match"].sort().to_list() == [0, 1, 2] and contents(stores / "embeddings") == before
    again = coversets.find(vectors[::-1], output=stores / "embeddings")
    assert again.songs["set"][-1] == found["set"][0] and again.changes.is_empty()


def test_a_result_is_read_with_no_rerun(stores):
    before, library = contents(stores / "named"), coversets.Library(stores / "named")
    assert set_ids(library.result()) == written_ids(stores / "named")
    a, _, b, probability, _ = pl.read_csv(stores / "named/ranking.csv").row(0)
    assert library.explain(a, b).probability == pytest.approx(probability, abs=1e-6)
    assert set(library.decisions().rows()) == {("s38", "s39", 1), ("s30", "s31", 1)}
    assert contents(stores / "named") == before
    library.decide("s20", "s21", True)
    assert coversets.Library(stores / "named").members(library.song("s20")["set"]) == ["s20", "s21", "s22"]


@pytest.mark.parametrize("add", [False, True])
def test_embeddings_keep_set_ids_years_and_waiting_decisions(stores, add):
    vectors, before = np.load(stores / "named.npy"), true_ids(stores / "named")
    rows = [0, 1, 2, 39] if add else slice(None)
    result = coversets.find(vectors[rows], ids=IDS[rows], add=add, output=stores / "named")
    new = {members: number for members, number in set_ids(result).items() if members not in before}
    assert before.items() < set_ids(result).items() and set(new) == {frozenset(IDS[:3]), frozenset(IDS[38:])}
    assert min(new.values()) > 8 and result.songs.filter(id="s10")["year"].item() == "2010"
    fresh = coversets.find(vectors, ids=IDS).ranking(39).sort("query", "match")["distance"]
    np.testing.assert_allclose(result.ranking(39).sort("query", "match")["distance"], fresh, atol=1e-4)


def test_a_result_with_no_library_keeps_its_set_ids(stores):
    vectors, before = np.load(stores / "named.npy"), true_ids(stores / "matrix")
    source = as_input("matrix", vectors / np.linalg.norm(vectors, axis=1, keepdims=True), IDS)
    with pytest.raises(coversets.InputError, match="without --add"):
        coversets.find(**source, add=True, output=stores / "matrix")
    result = coversets.find(**source, output=stores / "matrix")
    now = dict(result.songs.select("id", "set").rows())
    assert all(now[name] == number for members, number in before.items() for name in members)
    assert result.changes.filter(change="added")["id"].to_list() == ["s00", "s01", "s02"]


KILLED = """
import os, sys
from pathlib import Path
from coversets.library.store import Store

store, left = Store.open(Path(sys.argv[1])), int(sys.argv[2])
store.rows("PRAGMA cache_size = 1")  # So that changes reach the file before the commit.

def count(statement):
    global left
    if (left := left - 1) == 0 or statement == "COMMIT":
        os._exit(9)

store._connection.set_trace_callback(count)
store.upgrade()
"""


@pytest.mark.parametrize("statements", [25, 120, -1])
def test_a_kill_during_the_migration_loses_nothing(stores, statements):
    def dump():
        with closing(sqlite3.connect(stores / "named/library.sqlite")) as connection:
            return [connection.execute("PRAGMA user_version").fetchone(), *connection.iterdump()]

    before, expected = dump(), true_ids(stores / "named")
    assert subprocess.run([sys.executable, "-c", KILLED, stores / "named", str(statements)]).returncode == 9
    assert (stores / "named/library.sqlite-journal").exists() and dump() == before
    vectors = np.load(stores / "named.npy")
    assert set_ids(coversets.find(vectors[3:39], ids=IDS[3:39], output=stores / "named")) == expected
