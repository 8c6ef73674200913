"""What the user says lasts: decisions, originals and columns."""

import datetime
import json
import shutil

import igraph
import numpy as np
import pandas as pd
import polars as pl
import pytest

import coversets
from coversets.library import admission, ingest
from tests.conftest import as_input, catalogue, made_up_chroma, record, run_cli, set_ids

CHROMAS = list(made_up_chroma(24, frames=120)[0].values())
TRIO, LONE = CHROMAS[:3], CHROMAS[12:]


def save(folder, **songs):
    folder.mkdir(parents=True, exist_ok=True)
    for name, chroma in songs.items():
        np.save(folder / name, chroma)
    return folder


def members(result):
    return [cover_set.members for cover_set in result.sets]


@pytest.fixture
def known(tmp_path):
    (path := tmp_path / "known.csv").write_text("a,b,same\na.npy,b.npy,1\n")
    return path


def test_a_decision_stays_with_its_sounds(tmp_path, known, caplog):
    first, second = save(tmp_path / "A", a=LONE[0], b=LONE[1]), save(tmp_path / "B", a=LONE[2], b=LONE[3])
    coversets.find(first, known=known, output=(out := tmp_path / "out"))
    assert members(coversets.find(second, output=out)) == [] and "1 decision" in caplog.text
    assert coversets.Library(out).decisions().rows() == [("a.npy (absent)", "b.npy (absent)", 1)]
    coversets.export(out, tmp_path / "all.csv", format="decisions")
    assert members(coversets.find(second, known=tmp_path / "all.csv", output=out)) == []
    assert len(coversets.Library(out).decisions()) == 1
    (first / "a.npy").rename(first / "x.npy")
    assert members(coversets.find(first, output=out)) == [["b.npy", "x.npy"]]
    assert members(coversets.find(second, known=known, output=out)) == [["a.npy", "b.npy"]]


@pytest.mark.parametrize("is_edited", [False, True])
def test_the_same_command_works_after_a_song_is_renamed_or_withdrawn(tmp_path, known, is_edited):
    folder = save(tmp_path / "music", a=LONE[0], b=LONE[1], c=LONE[2])

    def find():
        if is_edited:
            known.write_text(known.read_text() + "\n")
        return members(coversets.find(folder, known=known, output=tmp_path / "out"))

    find()
    (folder / "a.npy").rename(folder / "z.npy")
    save(folder / "other", a=LONE[3])
    assert find() == find() == [["b.npy", "z.npy"]]
    (folder / "z.npy").rename(tmp_path / "away")
    assert find() == []
    (tmp_path / "away").rename(folder / "back.npy")
    assert find() == [["b.npy", "back.npy"]]


def test_an_unchanged_file_neither_binds_a_namesake_nor_undoes_a_correction(tmp_path, known):
    folder, options = save(tmp_path / "music", a=LONE[0], b=LONE[1]), {"known": known, "output": tmp_path / "out"}
    coversets.find(folder, **options)
    (folder / "a.npy").rename(folder / "z.npy")
    assert members(coversets.find(save(folder, a=LONE[2]), **options)) == [["b.npy", "z.npy"]]
    coversets.Library(tmp_path / "out").decide("b.npy", "z.npy", False)
    assert members(coversets.find(folder, **options)) == []


def test_a_growing_file_adds_only_its_new_rows(tmp_path, known):
    folder = save(tmp_path / "music", a=LONE[0], b=LONE[1], c=LONE[2], d=LONE[3])
    (years := tmp_path / "years.csv").write_text("id,year\na.npy,1960\n")
    options = {"known": known, "ids": years, "output": tmp_path / "out"}
    coversets.find(folder, **options)
    coversets.Library(tmp_path / "out").decide("a.npy", "b.npy", None)
    (folder / "a.npy").rename(folder / "z.npy")
    known.write_text(known.read_text() + "c.npy,d.npy,1\n")
    result = coversets.find(save(folder, a=LONE[4]), **options)
    assert members(result) == [["c.npy", "d.npy"]] and result.songs.drop_nulls("year")["id"].to_list() == ["z.npy"]


def test_a_song_that_is_encoded_again_keeps_its_decisions(tmp_path):
    record(tmp_path / "music/a.wav", 1, 1)
    record(tmp_path / "music/b.wav", 2, 2)
    coversets.find(tmp_path / "music", known=[("a.wav", "b.wav", 1)], output=tmp_path / "out")
    (tmp_path / "music/a.wav").unlink()
    record(tmp_path / "music/a.mp3", 1, 1)
    result = coversets.find(tmp_path / "music", output=tmp_path / "out")
    assert members(result) == [["a.mp3", "b.wav"]] and result.changes.is_empty()
    record(tmp_path / "music/a.mp3", 1, 3)
    assert members(coversets.find(tmp_path / "music", output=tmp_path / "out")) == []


def test_a_name_in_another_folder_is_another_song(tmp_path):
    save(tmp_path / "music/x", a=LONE[0], b=LONE[1], c=LONE[2])
    save(tmp_path / "music/y", d=LONE[3])
    known = [("gone/a.npy", "y/d.npy", 1), ("b", "C:\\music\\x\\c.npy", 1)]
    assert members(coversets.find(tmp_path / "music", known=known)) == [["x/b.npy", "x/c.npy"]]


def test_a_decision_waits_for_a_song_that_was_never_there(tmp_path, known, caplog):
    folder, out = save(tmp_path / "music", b=LONE[1], c=LONE[2]), tmp_path / "out"
    assert members(coversets.find(folder, known=known, output=out)) == [] and "'a.npy'" in caplog.text
    assert members(coversets.find(save(tmp_path / "other", a=LONE[4], b=LONE[1]), output=out)) == []
    assert members(coversets.find(save(folder, a=LONE[0]), output=out)) == [["a.npy", "b.npy"]]


def test_a_copy_stands_in_for_a_decided_song(tmp_path, known):
    folder, out = save(tmp_path / "music", a=LONE[0], b=LONE[1], copy=LONE[0]), tmp_path / "out"
    coversets.find(folder, known=known, ids=pl.DataFrame({"id": ["a.npy"], "year": [1969]}), output=out)
    (folder / "a.npy").unlink()
    result = coversets.find(folder, output=out)
    assert members(result) == [["b.npy", "copy.npy"]] and result.songs["year"].to_list() == [None, 1969]
    folder = folder.rename(tmp_path / "moved")
    assert coversets.find(folder, output=out).changes.is_empty()
    assert members(coversets.find(folder, known=[("b.npy", "copy.npy", None)], output=out)) == []


def interrupt(*_, **__):
    raise KeyboardInterrupt


def test_all_is_stored_before_any_file_is_read(tmp_path, known, monkeypatch):
    folder, out = save(tmp_path / "music", a=LONE[0], b=LONE[1], c=LONE[2]), tmp_path / "out"
    years = pl.DataFrame({"id": ["a.npy", "c.npy"], "year": [1969, 2001]})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ingest, "ingest_items", interrupt)
        coversets.find(folder, known=known, ids=years, originals=["b.npy"], output=out)
    (folder / "a.npy").rename(folder / "z.npy")
    result = coversets.find(save(folder, a=LONE[3]), output=out)
    assert [(each.members, each.original) for each in result.sets] == [(["b.npy", "z.npy"], "b.npy")]
    assert result.songs["year"].to_list() == [None, None, 2001, 1969]


def test_all_is_stored_before_vectors_are_searched(tmp_path, monkeypatch):
    vectors, _, works = catalogue()
    a, b = np.flatnonzero(works >= 40)[:2].tolist()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(admission, "vector_scores", interrupt)
        coversets.find(vectors, known=[(a, b, 1)], output=tmp_path)
    assert frozenset((199 - a, 199 - b)) in set_ids(coversets.find(vectors[::-1], output=tmp_path))


def test_a_given_id_outlives_new_scores_of_any_kind(tmp_path):
    (vectors, ids, works), turned = catalogue(), np.linalg.qr(np.random.default_rng(0).normal(size=(64, 64)))[0]
    pair = ids[works >= 40][:2].tolist()
    first = set_ids(coversets.find(vectors, ids=ids, known=[(*pair, 1)], output=tmp_path))
    for kind in ("embeddings", "lists", "matrix"):
        assert set_ids(coversets.find(**as_input(kind, vectors @ turned, ids), output=tmp_path)) == first
    assert frozenset(pair) in first


def test_a_contradiction_of_stored_decisions_is_named_and_changes_nothing(tmp_path):
    vectors, ids, _ = catalogue()
    coversets.find(vectors, ids=ids, known=[("t001", "t002", 1), ("t002", "t003", 1)], output=tmp_path)
    with pytest.raises(coversets.InputError, match="'t001' = 't002' = 't003'"):
        coversets.find(vectors, ids=ids, known=[("t007", "t008", 1), ("t001", "t003", 0)], output=tmp_path)
    assert len(coversets.Library(tmp_path).decisions()) == 2


def test_exported_decisions_read_back(tmp_path):
    vectors, ids, _ = catalogue()
    ids = ["=1+1", *ids[1:]]
    decided = [("=1+1", "t001", 1), ("t002", "t003", 0), ("t004", "later", 1)]
    coversets.find(
        vectors, ids=ids, known=[*decided, ("t005", "t006", 1), ("t006", "t005", None)], output=tmp_path / "a"
    )
    assert run_cli("export", tmp_path / "a", "--format", "decisions", "-o", tmp_path / "all.csv").status == 0
    assert (tmp_path / "all.csv").read_text() == "a,b,same\n'=1+1,t001,1\nt002,t003,0\nt004,later,1\n"
    coversets.find(vectors, ids=ids, known=tmp_path / "all.csv", output=tmp_path / "b")
    assert coversets.Library(tmp_path / "b").decisions().rows() == decided


def test_originals_settle_it_until_another_is_marked(tmp_path):
    vectors, ids, works = catalogue()
    trio = ids[works == 0].tolist()
    years = pl.DataFrame({"id": ids, "year": 1800 + np.arange(200) + 60 - np.arange(200) // 3})

    def original(**options):
        result = coversets.find(vectors, ids=years, output=tmp_path / "out", **options)
        return next((each.original, each.original_basis) for each in result.sets if trio[0] in each.members)

    (listed := tmp_path / "originals.txt").write_text(f"{trio[2]}\nnot here yet\n")
    assert original() == (trio[0], "date")
    assert original(originals=listed) == original() == (trio[2], "given")
    assert original(originals=[trio[1]]) == (trio[1], "given")
    assert original(originals=pl.DataFrame({"id": trio, "original": 0})) == (trio[0], "date")


OWN = {
    "plays": [3, None], "price": [0.5, 12.25], "cleared": [True, False], "code": ["007", "=x"],
    "signed": [datetime.date(2020, 2, 29), None], "year": [1969, 2001], "#": [1, 2], "<a & \"b\">": ["<", "&"],
}  # fmt: skip


@pytest.mark.parametrize("form", ["csv", "parquet", "pandas"])
@pytest.mark.parametrize("kind", ["lists", "matrix", "embeddings"])
def test_own_columns_last_with_their_types(tmp_path, form, kind):
    vectors, ids, _ = catalogue()
    table = pl.DataFrame({"id": ids} | {name: values * 100 for name, values in OWN.items()} | {"set": "mine"})
    given, out = tmp_path / f"ids.{form}", tmp_path / "out"
    if form == "pandas":
        given = pd.DataFrame(table.to_dict(as_series=False)).astype({"plays": "Int64"})
    else:
        getattr(table, f"write_{form}")(given)
    source = as_input(kind, vectors, ids)
    coversets.find(**source | {"ids": given}, output=out)
    result = coversets.find(**source | {"ids": None}, output=out)
    expected = table.drop("id").rename({"set": "your_set"})
    assert result.songs[expected.columns].equals(expected) and result.songs[expected.columns].schema == expected.schema
    assert pl.read_csv(out / "sets.csv", infer_schema=False)["code"][:2].to_list() == ["007", "'=x"]
    for name in ("parquet-sets", "json", "graphml"):
        coversets.export(out, tmp_path / name, format=name)
    assert pl.read_parquet(tmp_path / "parquet-sets")[expected.columns].schema == expected.schema
    song = json.loads((tmp_path / "json").read_text())["songs"][0]
    assert [song[name] for name in ("plays", "cleared", "code", "signed")] == [3, True, "007", "2020-02-29"]
    node = igraph.Graph.Read_GraphML(str(tmp_path / "graphml")).vs[0]
    assert (node["price"], node["cleared"], node["code"]) == (0.5, True, "007")


def test_a_later_table_changes_only_what_it_has(tmp_path):
    folder, out = save(tmp_path / "music", a=TRIO[0], b=TRIO[1], c=TRIO[2]), tmp_path / "out"
    first = {"id": ["a.npy", "b.npy", "c.npy"], "year": [1990, 1980, 1970], "moods": [["sad"], [], None]}
    coversets.find(folder, ids=pl.DataFrame(first), output=out)
    shutil.move(folder / "a.npy", folder / "z.npy")
    second = {"id": ["b.npy", "c.npy"], "year": [1985, None], "label": ["x", "y"]}
    songs = coversets.find(folder, ids=pl.DataFrame(second), output=out).songs
    assert songs.select("id", "year", "moods", "label", "is_original").rows() == [
        ("b.npy", 1985, [], "x", True),
        ("c.npy", None, None, "y", False),
        ("z.npy", 1990, ["sad"], None, False),
    ]
    assert pl.read_csv(out / "sets.csv")["moods"][2] == '["sad"]'
