import shutil

import numpy as np
import polars as pl
import pytest

import coversets
from coversets.core.graph import Graph
from coversets.library.list_union import united
from tests.conftest import as_input, catalogue, made_up_chroma, nearest_lists, partition, run_cli, set_ids

VECTORS, IDS, WORKS = catalogue()
TRUTH = partition(WORKS, IDS)


def found(result):
    return partition(result.labels, result.ids)


@pytest.mark.parametrize("held", ["lists", "matrix"])
@pytest.mark.parametrize("is_similarity", [False, True])
def test_a_days_lists_are_enough(tmp_path, held, is_similarity):
    def values(table):
        return table.select("query", "match", score=-pl.col("distance") if is_similarity else "distance")

    first = as_input(held, VECTORS[:160], IDS[:160])
    first["source"] = values(first["source"]) if held == "lists" else first["source"] * (-1 if is_similarity else 1)
    before = set_ids(coversets.find(**first | {"kind": "similarity" if is_similarity else "distance"}, output=tmp_path))
    for start, stop in ((160, 199), (199, 200), (199, 200)):
        day = values(nearest_lists(VECTORS[:stop], IDS[:stop], slice(start, stop))).sample(
            fraction=1, shuffle=True, seed=0
        )
        result = coversets.find(day, add=True, output=tmp_path)
    assert found(result) == TRUTH and result.changes.is_empty()
    assert all(
        number == next(now for members, now in set_ids(result).items() if members >= old)
        for old, number in before.items()
    )


def test_joined_lists_start_as_one_search_would():
    def graph(table, size):
        ends = (table[end].str.slice(1).cast(pl.Int32).to_numpy() for end in ("query", "match"))
        return Graph.from_pairs(size, *ends, table["distance"].to_numpy())

    held = graph(nearest_lists(VECTORS[:190], IDS[:190]), 190)
    new = graph(nearest_lists(VECTORS, IDS, slice(190, 200), depth=199), 200)
    joined = united(200, held, np.arange(190), new, np.arange(200)).head(10)
    np.testing.assert_array_equal(joined.matches, graph(nearest_lists(VECTORS, IDS), 200).matches)


def test_a_corrected_list_replaces_the_wrong_one(tmp_path):
    wrong, (stranger, other) = VECTORS.copy(), np.flatnonzero(WORKS >= 40)[:2]
    wrong[stranger] = VECTORS[other] + 0.01
    assert found(coversets.find(nearest_lists(wrong, IDS), output=tmp_path)) != TRUTH
    assert found(coversets.find(nearest_lists(VECTORS, IDS, [stranger]), add=True, output=tmp_path)) == TRUTH


@pytest.mark.parametrize("has_ids", [False, True])
def test_added_vectors_give_the_result_of_them_all(tmp_path, has_ids):
    for rows in (slice(0, 135), slice(135, 199), slice(199, 200), slice(190, 200)):  # The second is a square.
        result = coversets.find(VECTORS[rows], ids=IDS[rows] if has_ids else None, add=True, output=tmp_path)
    assert result.ranking(5).equals(coversets.find(VECTORS, ids=IDS if has_ids else None).ranking(5))


def test_added_files_meet_those_that_are_held_even_once_they_are_gone(tmp_path):
    chromas, out = list(made_up_chroma(12, frames=120)[0].values()), tmp_path / "out"
    for day, rows in enumerate(([0, 3, 7], [1, 4], [2])):
        (folder := tmp_path / f"day {day}").mkdir()
        for number, row in enumerate(rows):
            np.save(folder / f"{number}.npy", chromas[row])
        result = coversets.find(folder, add=True, output=out)
        if day == 1:
            shutil.rmtree(tmp_path / "day 0")
    assert set_ids(result) == {
        frozenset(f"day {day}/0.npy" for day in range(3)): 1,
        frozenset(f"day {day}/1.npy" for day in range(2)): 2,
    }
    assert len(result.ids) == 6 and result.changes.rows() == [("added", "day 2/0.npy", 1, None)]
    moved = coversets.find((tmp_path / "day 1").rename(tmp_path / "sorted"), add=True, output=out)
    assert "sorted/1.npy" in moved.ids and len(moved.ids) == 6 and moved.changes.is_empty()


@pytest.mark.parametrize("kind", ["chroma", "embeddings"])
def test_each_days_files_may_have_the_same_names(tmp_path, kind):
    songs = list(made_up_chroma(12, frames=120)[0].values())[6:] if kind == "chroma" else VECTORS
    (inbox := tmp_path / "inbox").mkdir()
    for day in (0, 1, 1, 2):
        np.save(inbox / "01.npy", songs[day])
        result = coversets.find(inbox, kind=kind, add=True, output=tmp_path / "out")
    assert len(set(result.ids)) == len(result.ids) == 3 and result.changes.rows() == [("added", "01.npy", None, None)]


def test_a_held_song_that_another_scorer_cannot_read_comes_back(tmp_path, caplog):
    chromas, options = (
        list(made_up_chroma(6, frames=120)[0].items()),
        {"kind": "chroma", "add": True, "output": tmp_path},
    )
    coversets.find(dict(chromas[:2]), **options)
    assert len(coversets.find(dict(chromas[2:]), scorer="qmax", **options).ids) == 4 and "2 songs" in caplog.text
    assert len(coversets.find(dict(chromas[2:]), **options).ids) == 6


@pytest.mark.parametrize("kind", ["lists", "embeddings"])
def test_forgetting_add_is_said_and_costs_nothing(tmp_path, kind, caplog):
    def day(start, stop):
        lists = {"source": nearest_lists(VECTORS[:stop], IDS[:stop], slice(start, stop))}
        return lists if kind == "lists" else as_input(kind, VECTORS[start:stop], IDS[start:stop])

    coversets.find(**day(0, 190), output=tmp_path)
    assert not caplog.text
    coversets.find(**day(190, 195), output=tmp_path)
    assert "of the library's 190 songs" in caplog.text and "--add" in caplog.text
    coversets.find(**day(195, 200), output=tmp_path)
    assert found(coversets.find(**day(195, 200), add=True, output=tmp_path)) == TRUTH


def test_songs_that_were_withdrawn_stay_away(tmp_path):
    coversets.find(VECTORS[:190], ids=IDS[:190], output=tmp_path)
    coversets.find(VECTORS[10:190], ids=IDS[10:190], output=tmp_path)
    assert coversets.find(VECTORS[190:], ids=IDS[190:], add=True, output=tmp_path).ids == IDS[10:].tolist()


def test_a_folder_that_has_gone_empty_is_named(tmp_path, music):
    folder, out = shutil.copytree(music, tmp_path / "music"), tmp_path / "out"
    before = set_ids(coversets.find(folder, output=out))
    (folder / "artist 2").rename(tmp_path / "away")
    (folder / "artist 2").mkdir()
    warning = run_cli("find", folder, "-o", out).err
    assert "artist 2 is empty" in warning and "--add" in warning
    assert set_ids(coversets.find(folder, add=True, output=out)) == before


@pytest.mark.parametrize(
    ("held", "added", "message"),
    [
        (as_input("lists", VECTORS, IDS), as_input("embeddings", VECTORS, IDS), "embeddings with ids to a library of"),
        (as_input("embeddings", VECTORS, IDS), {"source": VECTORS}, "with no ids"),
        ({"source": VECTORS}, {"source": VECTORS[:, :9]}, "9 values each"),
        (as_input("matrix", VECTORS, IDS), as_input("matrix", VECTORS, None), "need ids"),
        (as_input("matrix", VECTORS, IDS), {"source": VECTORS @ VECTORS.T, "ids": IDS}, "cannot add similarities"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, held, added, message):
    before = coversets.find(**held, output=tmp_path).songs
    with pytest.raises(coversets.InputError, match=message):
        coversets.find(**added, add=True, output=tmp_path)
    assert coversets.Library(tmp_path).result().songs.equals(before)
