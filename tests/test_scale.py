import numpy as np
import polars as pl
import pytest

import coversets
from coversets.core import scores
from coversets.evaluation.sets import set_measures
from coversets.experiments.generators import Setup, clustered_embeddings, draw_works, noisy_lists
from coversets.neighbours import embeddings, search
from coversets.neighbours.embeddings import EmbeddingScores
from tests.conftest import planted, run_cli


def lists_of(size):
    random = np.random.default_rng(0)
    works = draw_works(Setup(size // 7, None, size // 2), random)
    graph = noisy_lists(works, 0.14, 10, random)
    return pl.DataFrame({"query": graph.queries, "match": graph.matches, "distance": graph.distances}), works


def vectors_of(size):
    random = np.random.default_rng(0)
    works = draw_works(Setup(size // 7, None, size // 2), random)
    return clustered_embeddings(works, 64, random), works


@pytest.mark.parametrize(("method", "least"), [("auto", 0.99), ("components", 0.95), ("modularity", 0.95)])
def test_lists_of_many_songs(tmp_path, method, least):
    lists, works = lists_of(120_000)
    lists.write_parquet(path := tmp_path / "lists.parquet")
    assert run_cli("find", path, "-o", tmp_path / "out", "--top", 3, "--method", method).status == 0
    assert coversets.evaluate(tmp_path / "out", works)["f"] > least
    assert (tmp_path / "out/report.html").stat().st_size < 20e6


@pytest.mark.parametrize("metric", ["auto", "euclidean"])
def test_the_three_searches_agree(monkeypatch, metric):
    vectors, works = vectors_of(6000)
    whole = EmbeddingScores.of(vectors, metric).nearest(10)
    monkeypatch.setattr(embeddings, "WHOLE_ROWS_UP_TO", 0)
    tiled = EmbeddingScores.of(vectors, metric).nearest(10)
    np.testing.assert_allclose(
        tiled.distances[tiled.starts[:-1] + 9], whole.distances[whole.starts[:-1] + 9], rtol=1e-4
    )
    monkeypatch.setattr(search, "APPROXIMATE_FROM", 0)
    found = EmbeddingScores.of(vectors, metric).nearest(10).lookup(whole.queries, whole.matches) < np.inf
    assert found[works[whole.queries] == works[whole.matches]].mean() > 0.97
    assert set_measures(coversets.find(vectors, metric=metric).labels, works)["f"] > 0.85


@pytest.mark.parametrize("metric", ["auto", "euclidean"])
def test_the_search_by_cells_takes_copies_and_zeros(monkeypatch, metric):
    vectors = vectors_of(6000)[0][:, :37]
    vectors[:2500], vectors[2500:2600] = vectors[-1], 0
    monkeypatch.setattr(embeddings, "WHOLE_ROWS_UP_TO", 0)
    monkeypatch.setattr(search, "APPROXIMATE_FROM", 0)
    graph = EmbeddingScores.of(vectors, metric).nearest(5)
    assert (graph.lengths[:2500] >= 5).all() and not graph.distances[: graph.starts[2500]].any()
    assert set(graph.lengths[2500:2600] > 0) == {metric == "euclidean"}


@pytest.mark.parametrize(("kind", "order"), [("distance", "C"), ("similarity", "C"), ("distance", "F")])
def test_a_matrix_too_large_to_hold_gives_the_same_result(tmp_path, monkeypatch, kind, order):
    distances = planted(sets=60, lone=100)[0]
    distances += np.random.default_rng(0).normal(0, 0.02, distances.shape)
    distances[::7, ::3] = np.nan
    np.save(path := tmp_path / "matrix.npy", np.asarray(distances if kind == "distance" else -distances, order=order))
    held = coversets.find(np.load(path), kind=kind)
    monkeypatch.setattr(scores, "_PORTABLE_BYTES", 0)
    mapped = coversets.find(path, kind=kind)
    assert mapped.songs.equals(held.songs) and mapped.ranking(70).equals(held.ranking(70))


def test_changes_to_a_private_mapping_survive(tmp_path, monkeypatch):
    np.save(path := tmp_path / "matrix.npy", planted()[0])
    matrix = np.load(path, "c")
    matrix[3, 5], matrix.flags.writeable = 0.125, False
    monkeypatch.setattr(scores, "_PORTABLE_BYTES", 0)
    coversets.find(matrix, kind="distance")
    assert matrix[3, 5] == 0.125


def test_parquet_in_parts_is_one_table(tmp_path):
    lists, _ = lists_of(1000)
    for number, part in enumerate(lists.iter_slices(3333)):
        (folder := tmp_path / f"shard={number % 2}").mkdir(exist_ok=True)
        part.write_parquet(folder / f"part-{number}.snappy.parquet")
    for mark in ("_SUCCESS", "shard=0/.part-0.crc"):
        (tmp_path / mark).touch()
    for source in (tmp_path, sorted(tmp_path.rglob("*.parquet"))):
        assert coversets.find(source).ranking(3).equals(coversets.find(lists).ranking(3))
    lists.cast({"query": pl.String}).write_parquet(tmp_path / "part-9.parquet")
    with pytest.raises(coversets.InputError, match="same columns and types"):
        coversets.find(tmp_path)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("a.parquet", "--columns query=track,match=other"),
        ("a.csv", "--columns query=track,match=other"),
        ("a.csv.gz", "unpack"),
        ("a.xlsx", "as CSV"),
    ],
)
def test_lists_that_cannot_be_read_get_advice(tmp_path, name, advice):
    lists = lists_of(100)[0].rename({"query": "track", "match": "other"})
    with (tmp_path / name).open("wb") as file:
        (lists.write_parquet if name.endswith("parquet") else lists.write_csv)(file)
    assert advice in run_cli("find", tmp_path / name, "-o", tmp_path / "out").err


def test_a_ranking_that_a_spreadsheet_sorted_scores_the_same(tmp_path):
    distances, works = planted(sigma=0.3)
    coversets.find(distances, ids=[f'=song, "{row}"' for row in range(len(works))], output=tmp_path)
    expected, ranking = coversets.evaluate(tmp_path, works), pl.read_csv(tmp_path / "ranking.csv")
    for edited, separator in ((ranking.sort("match"), ","), (ranking, ";"), (ranking[:, [2, 1, 0, 3, 4]], ",")):
        edited.write_csv(tmp_path / "ranking.csv", separator=separator)
        assert coversets.evaluate(tmp_path, works) == expected


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr("coversets.inputs.scores.lists.MAX_ROWS", 99)
    with pytest.raises(coversets.InputError, match="100 rows, and the limit is 99"):
        coversets.find(lists_of(100)[0].head(100))
