import socket
import subprocess
import sys
import threading
import time

import numpy as np
import polars as pl
import pytest
from distributed import Client

import coversets
from coversets import cluster, tasks
from coversets.evaluation.sets import set_measures
from coversets.experiments.generators import Setup, clustered_embeddings, draw_works, noisy_lists
from coversets.neighbours import embeddings, search
from coversets.neighbours.embeddings import EmbeddingScores
from tests.conftest import run_cli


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


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture(scope="module")
def dask():
    """A real scheduler on loopback, and a way to start worker processes."""
    address, processes = free_address(), []

    def start(program, *arguments):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{program}",
            *arguments,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        return processes[-1]

    def worker():
        return start("worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny")

    start("scheduler", "--host", address)
    worker(), worker()
    with Client(address, timeout=60, set_as_default=False) as client:
        client.wait_for_workers(2, 60)
        yield address, client, worker
    for process in processes:
        process.kill()
        process.wait()


def test_a_cluster_gives_the_local_result(dask, music, tmp_path, monkeypatch):
    address, client, _ = dask
    names, run = set(), cluster.Cluster.run
    monkeypatch.setattr(
        cluster.Cluster, "run", lambda self, task, *rest: names.add(task.__name__) or run(self, task, *rest)
    )
    assert run_cli("find", music, "-o", tmp_path / "there", "--cluster", address).status == 0
    coversets.find(music, output=tmp_path / "here")
    assert (tmp_path / "there/ranking.csv").read_bytes() == (tmp_path / "here/ranking.csv").read_bytes()
    for source in (lists_of(5000)[0], vectors_of(1000)[0], vectors_of(21_000)[0]):
        assert coversets.find(source, cluster=client).ranking(3).equals(coversets.find(source).ranking(3))
    assert names == {"hear_audio", "_score", "_score_block", "_nearest_in_block", "_exact_block"}


def test_a_worker_killed_midway_changes_nothing(dask):
    _, client, worker = dask
    lists, victim = lists_of(60_000)[0], worker()
    client.wait_for_workers(3, 60)

    def kill_once_busy():
        while not any(client.processing().values()):
            time.sleep(0.01)
        victim.kill()

    threading.Thread(target=kill_once_busy, daemon=True).start()
    assert coversets.find(lists, cluster=client).ranking(3).equals(coversets.find(lists).ranking(3))
    assert victim.wait(5) != 0


def test_a_file_that_workers_cannot_see_is_an_error(dask, music):
    def hide_files(is_hidden):
        from pathlib import Path

        from coversets.pipeline import hearing

        hearing.real = getattr(hearing, "real", hearing.heard)
        hearing.heard = (lambda _, analysis: hearing.real(Path("elsewhere"), analysis)) if is_hidden else hearing.real

    dask[1].run(hide_files, True)
    try:
        assert "workers cannot see" in run_cli("find", music, "-o", music.with_name("unseen"), "--cluster", dask[0]).err
    finally:
        dask[1].run(hide_files, False)


def test_an_unreachable_scheduler_is_one_line(tmp_path, music, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    outcome = run_cli("find", music, "-o", tmp_path, "--cluster", address := free_address())
    assert (outcome.status, outcome.err) == (1, f"Error: no Dask scheduler answers at {address}\n")
    assert not tasks.on_cluster()
