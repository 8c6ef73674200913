import json

import igraph
import numpy as np
import polars as pl
import pytest
import pytrec_eval

import coversets
from tests.conftest import partition, planted, run_cli, work_of

DISTANCES, WORKS = planted(sigma=0.3)
IDS = [f"{['a b', '100%', '=x', '<é&>', 'c,d'][row % 5]} {row:02}" for row in range(len(WORKS))]
LABELS = dict(zip(IDS, WORKS, strict=True))


@pytest.fixture(scope="module", params=["auto", "upgma"])
def result(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("result")
    return folder, coversets.find(DISTANCES, ids=IDS, method=request.param, output=folder, top=89)


def exported(folder, path, name):
    assert run_cli("export", folder, "--format", name, "-o", path).status == 0
    return path


@pytest.mark.parametrize("name", ["mirex", "mirex-sparse", "trec"])
def test_runs_read_back_with_our_map(result, tmp_path, name):
    path = exported(result[0], tmp_path / "run.txt", name)
    assert coversets.evaluate(path, LABELS)["map"] == pytest.approx(coversets.evaluate(result[1], WORKS)["map"])


def test_pytrec_eval_gets_our_map(result, tmp_path):
    with exported(result[0], tmp_path / "run.trec", "trec").open(encoding="utf-8") as file:
        run = pytrec_eval.parse_run(file)
    works = {name.replace("%", "%25").replace(" ", "%20"): work for name, work in LABELS.items()}
    qrels = {a: {b: 1 for b in works if b != a and works[a] == works[b]} for a in works if works[a] < 20}
    theirs = np.mean([query["map"] for query in pytrec_eval.RelevanceEvaluator(qrels, {"map"}).evaluate(run).values()])
    assert theirs == pytest.approx(coversets.evaluate(result[0], LABELS)["map"])


def test_json_parquet_and_graphml_hold_the_result(result, tmp_path):
    folder, found = result
    document = json.loads(exported(folder, tmp_path / "a.json", "json").read_text(encoding="utf-8"))
    assert [cover_set["members"] for cover_set in document["sets"]] == [cover_set.members for cover_set in found.sets]
    assert pl.read_parquet(exported(folder, tmp_path / "a.parquet", "parquet"))["match"].equals(
        found.ranking(89)["match"]
    )
    assert (
        pl.read_parquet(exported(folder, tmp_path / "b.parquet", "parquet-sets"))["set"].to_list()
        == found.songs["set"].to_list()
    )
    graph = igraph.Graph.Read_GraphML(str(exported(folder, tmp_path / "a.graphml", "graphml")))
    assert (graph.vs["name"], graph.ecount()) == (IDS, 90 * 89)


def test_export_refuses_what_it_cannot_do(result, tmp_path):
    folder = result[0]
    assert run_cli("export", folder, "--format", "xls", "-o", tmp_path / "a").status == 2
    assert "audio" in run_cli("export", folder, "--format", "m3u8", "-o", tmp_path / "a").err
    assert "would replace it" in run_cli("export", folder, "--format", "json", "-o", folder / "sets.csv").err


def test_a_playlist_per_set(music, tmp_path):
    found = coversets.find(music, output=tmp_path / "out")
    playlists = sorted(exported(tmp_path / "out", tmp_path / "lists", "m3u8").iterdir())
    assert len(playlists) == 3
    lines = playlists[0].read_text(encoding="utf-8").splitlines()
    assert lines[0] == "#EXTM3U" and lines[1].startswith("#EXTINF:-1,Artist")
    assert lines[2] == str(music / found.sets[0].original) and len(coversets.find(playlists[0]).sets[0].members) == 3


def test_the_mirex_call(music, tmp_path):
    paths = [str(path) for path in sorted(music.rglob("*.*"), reverse=True)] + [str(music / "missing work9.wav")]
    (tmp_path / "collection").write_text("\n".join(paths))
    (tmp_path / "queries").write_text("\n".join(paths[3:0:-1]) + "\n")
    outcome = run_cli("mirex", tmp_path / "collection", tmp_path / "queries", tmp_path / "work", tmp_path / "out.txt")
    assert (outcome.status, outcome.out) == (0, "")
    lines = (tmp_path / "out.txt").read_text().splitlines()
    assert lines[1:17] == [
        *(f"{index}\t{path}" for index, path in enumerate(paths, 1)),
        "\t".join(["Q/R", *map(str, range(1, 16))]),
    ]
    rows = np.loadtxt(lines[17:])
    assert rows[:, 0].tolist() == [4, 3, 2] and rows.shape == (3, 16) and (rows >= 0).all()
    for index, *distances in rows:
        nearest = [paths[place] for place in np.argsort(distances)[:3]]
        assert (
            nearest[0] == paths[int(index) - 1]
            and len(partition(work_of(path.split("/")[-1]) for path in nearest)) == 1
        )


@pytest.mark.parametrize(
    "name", ["table", "trec", "mirex", "mirex-sparse", "json", "parquet", "parquet-sets", "graphml", "decisions"]
)
def test_an_export_replaces_only_an_earlier_one(result, tmp_path, name):
    coversets.find(DISTANCES[5:, 5:], output=tmp_path / "earlier")
    coversets.export(tmp_path / "earlier", tmp_path / "export", format=name)
    first = exported(result[0], tmp_path / "first", name).read_bytes()
    assert len(exported(result[0], tmp_path / "export", name).read_bytes()) == len(first)
    pl.DataFrame({"query": [1], "match": [2], "distance": [0.5]}).write_parquet(tmp_path / "lists")
    (tmp_path / "decided").write_text("a,b,same\nx,y,1\n")
    for own in (tmp_path / "lists", tmp_path / "decided"):
        before = own.read_bytes()
        with pytest.raises(coversets.InputError, match="choose a new name"):
            coversets.export(result[0], own, format=name)
        assert own.read_bytes() == before


def test_playlists_of_sets_that_have_gone_are_removed(music, tmp_path):
    sets = coversets.find(music, output=tmp_path / "out").sets
    coversets.export(tmp_path / "out", lists := tmp_path / "lists", format="m3u8")
    (lists / "Mine (set 99).m3u8").write_text("a.mp3\n")
    with coversets.Library(tmp_path / "out") as library:
        for song in sets[0].members[1:]:
            library.take_out(song)
        left = [each.id for each in library.result().sets]
    coversets.export(tmp_path / "out", lists, format="m3u8")
    assert len(left) == len(sets) - 1
    assert sorted(int(file.stem.split()[-1][:-1]) for file in lists.iterdir()) == [*sorted(left), 99]
