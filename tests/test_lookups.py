"""The calls of `Library` on a saved result."""

import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise

import pytest
import threadpoolctl
from scipy.special import expit

import coversets
from coversets.api import find as find_module
from coversets.library import tables
from coversets.runtime import blas
from tests.conftest import as_input, catalogue, made_up_chroma, planted, run_cli, set_ids

VECTORS, IDS, WORKS = catalogue()
TRIO, OTHER, LONE = (IDS[chosen].tolist() for chosen in (WORKS == 0, WORKS == 1, WORKS >= 40))
INPUTS = {
    **{kind: as_input(kind, VECTORS, IDS) for kind in ("lists", "matrix", "embeddings")},
    "chroma": {"source": made_up_chroma(24, frames=120)[0], "kind": "chroma"},
    "bare similarities": {"source": 1 - planted(size=None, sigma=0.2)[0]},
    "large sets": {"source": planted(sets=3, size=60)[0]},
    "upgma": as_input("matrix", VECTORS, IDS) | {"method": "upgma"},
    "scn": as_input("matrix", VECTORS, IDS) | {"method": "scn"},
}


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(tables, "_PAGE_BYTES", 512)


@pytest.mark.parametrize("is_saved_later", [False, True])
@pytest.mark.parametrize("kind", INPUTS)
def test_the_library_gives_back_the_result(tmp_path, kind, is_saved_later):
    found = coversets.find(**INPUTS[kind], output=None if is_saved_later else tmp_path)
    if is_saved_later:
        found.save(tmp_path)
    with coversets.Library(tmp_path) as library:
        result = library.result()
        assert [library.song(name) for name in found.ids] == found.songs.to_dicts()
        assert [library.members(each.id) for each in found.sets] == [each.members for each in found.sets]
    assert result.songs.equals(found.songs) and result.ranking().equals(found.ranking())
    assert (result.labels == found.labels).all() and result.sets == found.sets
    result.save(tmp_path / "again")
    assert (tmp_path / "again/sets.csv").read_bytes() == (tmp_path / "sets.csv").read_bytes()


@pytest.mark.parametrize("kind", ["lists", "matrix", "embeddings", "chroma"])
def test_the_evidence_adds_up_to_the_rankings_probability(tmp_path, kind):
    result = coversets.find(**INPUTS[kind], output=tmp_path)
    library, labels = coversets.Library(tmp_path), dict(zip(result.ids, result.labels, strict=True))
    for a, _, b, probability, distance in result.ranking(3)[::7].rows():
        explanation = library.explain(a, b)
        assert explanation.probability == pytest.approx(probability, abs=1e-6)
        assert expit(sum(piece.weight for piece in explanation.evidence)) == pytest.approx(probability, abs=1e-3)
        assert explanation.evidence[0].name == ("sound" if kind == "chroma" else "score")
        assert f"distance {distance:.4g}" in explanation.evidence[0].detail
        assert explanation.same_set == (labels[a] == labels[b]) == bool(explanation.path)


def test_explain_shows_the_chain_and_the_decision(tmp_path):
    known = [(LONE[0], LONE[1], 1), (LONE[1], LONE[2], 1), (TRIO[0], TRIO[1], 0)]
    coversets.find(**INPUTS["lists"], known=known, output=tmp_path)
    said = json.loads(run_cli("explain", LONE[0], LONE[2], "--in", tmp_path, "--json").out)
    assert (said["same_set"], said["probability"]) == (True, 1)
    assert [(link["a"], link["b"]) for link in said["path"]] == list(pairwise(LONE[:3]))
    apart = coversets.explain(*TRIO[:2], tmp_path)
    assert (apart.same_set, apart.probability, apart.path) == (False, 0, [])
    assert apart.evidence[0].name == "decision" and apart.evidence[1].weight > 0
    assert "are in one set" in run_cli("explain", *OTHER[:2], "--in", tmp_path).out
    assert "'nobody' is not a song" in run_cli("explain", "nobody", LONE[0], "--in", tmp_path).err


@pytest.mark.parametrize("kind", ["lists", "matrix", "embeddings", "upgma"])
def test_a_decision_shows_at_once_and_can_be_taken_back(tmp_path, kind):
    before, library = coversets.find(**INPUTS[kind], output=tmp_path), coversets.Library(tmp_path)
    number = library.song(TRIO[0])["set"]
    library.decide(LONE[0], LONE[1], True)
    assert library.members(41) == LONE[:2] and library.explain(*LONE[:2]).same_set
    library.decide(TRIO[0], TRIO[1], False)
    library.decide(TRIO[0], TRIO[2], False)
    assert library.members(number) == TRIO[1:] and library.song(TRIO[0])["set"] is None
    amended = set_ids(library.result())
    rerun = coversets.find(**INPUTS[kind], output=tmp_path)
    assert set_ids(rerun) == amended and set(rerun.changes["id"]) == {TRIO[0], *LONE[:2]}
    for a, b, _ in library.decisions().rows():
        library.decide(a, b, None)
    assert set_ids(library.result()) == set_ids(before) and library.decisions().is_empty()


def test_a_decision_reaches_the_ranking_the_search_and_exports(tmp_path):
    coversets.find(**INPUTS["embeddings"], output=tmp_path)
    library, query = coversets.Library(tmp_path), VECTORS[LONE[0] == IDS]
    assert library.search(query, top=1).select("match", "set").row(0) == (LONE[0], None)
    library.decide(LONE[0], LONE[1], True)
    assert library.search(query, top=1)["set"].item() == 41 and library.song(LONE[0])["confidence"] == 1
    assert library.result().ranking(1).filter(query=LONE[0]).select("match", "probability").row(0) == (LONE[1], 1)
    coversets.export(tmp_path, tmp_path / "sets.json", format="json")
    assert json.loads((tmp_path / "sets.json").read_text())["sets"][-1]["members"] == LONE[:2]


def test_a_decision_during_a_run_is_in_its_result(tmp_path, monkeypatch):
    coversets.find(**INPUTS["lists"], output=tmp_path)
    constrained = find_module.constrained

    def deciding(*arguments):
        coversets.Library(tmp_path).decide(LONE[0], LONE[1], True)
        return constrained(*arguments)

    monkeypatch.setattr(find_module, "constrained", deciding)
    result = coversets.find(**INPUTS["lists"], output=tmp_path)
    assert set_ids(result)[frozenset(LONE[:2])] == 41 and len(result.changes) == 2


def test_wrong_calls_are_refused(tmp_path):
    coversets.find(**INPUTS["lists"], known=[(*LONE[:2], 1), (*LONE[1:3], 1)], output=tmp_path)
    library = coversets.Library(tmp_path)
    for call, message in [
        (lambda: library.song("nobody"), "not a song"),
        (lambda: library.members(999), "no set"),
        (lambda: library.members(None), "no set"),
        (lambda: library.decide("nobody", LONE[0], True), "not a song"),
        (lambda: library.decide(LONE[0], LONE[0], False), "twice"),
        (lambda: library.decide(LONE[0], LONE[2], False), "contradict"),
        (lambda: library.decide(LONE[0], LONE[5], "no"), "True, False or None"),
        (lambda: library.search(VECTORS[:1]), "holds scores"),
    ]:
        with pytest.raises(coversets.InputError, match=message):
            call()
    assert len(library.decisions()) == 2


def test_threads_share_a_library_while_runs_replace_its_result(tmp_path):
    coversets.find(**INPUTS["embeddings"], output=tmp_path)
    library, threads_before = coversets.Library(tmp_path), threadpoolctl.threadpool_info()

    def use(turn):
        a, b = LONE[2 * turn : 2 * turn + 2]
        if turn % 12 == 0:
            coversets.find(**INPUTS["embeddings"], output=tmp_path / str(turn))
        assert len(library.result().ids) == 200
        if turn == 5:
            coversets.find(**INPUTS["embeddings"], output=tmp_path)
        library.decide(a, b, True)
        assert library.members(library.song(a)["set"]) == [a, b] and library.explain(a, b).probability == 1
        assert library.search(VECTORS[a == IDS], top=1)["match"].item() == a

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(use, range(24)))
    assert len(library.decisions()) == 24 and len(library.result().sets) == 64
    assert threadpoolctl.threadpool_info()[: len(threads_before)] == threads_before


def test_a_librarys_calls_leave_blas_alone(tmp_path, monkeypatch):
    coversets.find(**INPUTS["embeddings"], output=tmp_path)
    monkeypatch.setattr(blas, "_libraries", lambda: pytest.fail("a process-wide limit was set"))
    library = coversets.Library(tmp_path)
    library.decide(*LONE[:2], True)
    assert len(library.search(VECTORS[:3], top=1, jobs=2)) == 3 and len(library.result().ids) == 200


def test_one_changed_byte_is_damage(tmp_path):
    coversets.find(**INPUTS["lists"], output=tmp_path)
    with closing(sqlite3.connect(tmp_path / "library.sqlite")) as connection, connection:
        for row, data in connection.execute("SELECT rowid, data FROM pages WHERE family = 'songs'").fetchall():
            connection.execute("UPDATE pages SET data = ? WHERE rowid = ?", [data.replace(b"t0", b"t9", 1), row])
    with pytest.raises(coversets.DamagedLibraryError):
        coversets.Library(tmp_path).song("t000")


def test_a_look_up_loads_no_compiler(tmp_path):
    coversets.find(**INPUTS["lists"], output=tmp_path)
    code = f"import sys, coversets; coversets.explain(*{TRIO[:2]}, sys.argv[1])\n"
    code += "print({'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True).stdout == "set()\n"


def test_saving_again_replaces_only_a_library_with_nothing_to_lose(tmp_path):
    first, second = (coversets.find(planted(seed=seed)[0]) for seed in (1, 2))
    first.save(tmp_path)
    second.save(tmp_path)
    assert coversets.Library(tmp_path).result().sets == second.sets
    coversets.Library(tmp_path).decide(0, 1, True)
    before = (tmp_path / "library.sqlite").read_bytes()
    first.save(tmp_path)
    assert (tmp_path / "library.sqlite").read_bytes() == before
