import operator
import os
import socket
import subprocess
import sys
import threading
import time

import pytest
from dask import config
from distributed import Client, LocalCluster

import coversets
from coversets.neighbours import embeddings, search
from coversets.runtime import cluster, tasks
from tests.conftest import documented, run_cli
from tests.test_scale import lists_of, vectors_of


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture(scope="module")
def dask():
    """A real scheduler on loopback, and a way to start worker processes."""
    address, processes = free_address(), []

    def start(program, *more):
        """The manual's command, at our address."""
        line = documented("large.md", f"dask {program}")[0].replace("tcp://10.0.0.1:8786", address)
        arguments = line.replace("10.0.0.1", address).replace("--nworkers 8", "--nworkers 1").split()
        command = [sys.executable, "-m", *arguments, *more, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        return processes[-1]

    def worker():
        return start("worker", "--host", "127.0.0.1", "--no-nanny")

    start("scheduler")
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
    assert names == {"ingest_audio", "scored", "_score_block", "_nearest_in_block", "_exact_block"}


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

        from coversets.library import ingest_task

        ingest_task.real = getattr(ingest_task, "real", ingest_task.ingested)
        ingest_task.ingested = (
            (lambda _, analysis: ingest_task.real(Path("elsewhere"), analysis)) if is_hidden else ingest_task.real
        )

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


def test_the_graph_goes_out_once_for_all_rounds(dask, monkeypatch):
    sent, scatter = [], dask[1].scatter

    def noting(parcels, **options):
        sent.extend(type(parcel.contents).__name__ for parcel in parcels.values())
        return scatter(parcels, **options)

    monkeypatch.setattr(dask[1], "scatter", noting)
    coversets.find(lists_of(20_000)[0], cluster=dask[1])
    assert (sent.count("Candidates"), sent.count("Norms")) == (1, 4)


def policies(client):
    return client.run_on_scheduler(
        lambda dask_scheduler: [type(policy).__name__ for policy in dask_scheduler.extensions["amm"].policies]
    )


def wait_until(is_done):
    deadline = time.monotonic() + 30
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_shared_data_stays_on_every_worker_and_other_data_is_managed_as_before(dask):
    client, value = dask[1], [5]
    with cluster.connected(client) as run, run.holding(value):
        assert list(run.run(operator.mul, [2], (value,), None)) == [[5, 5]]
        with cluster.connected(client) as shorter_run:
            assert list(shorter_run.run(operator.mul, [2], (3,), None)) == [6]
        ours, other = run._sent((value,))[0], client.scatter("other", broadcast=True)
        client.amm.run_once()
        wait_until(lambda: len(client.who_has([other])[other.key]) == 1)
        assert len(client.who_has([ours])[ours.key]) == len(client.nthreads()) > 1
        ours.release(), other.release()
    assert policies(client) == ["ReduceReplicas"] and client.amm.running()
    wait_until(lambda: not any(client.has_what().values()))


def test_a_run_that_vanishes_leaves_the_scheduler_as_it_was(dask):
    address, client, _ = dask
    with Client(address, set_as_default=False) as vanishing:
        assert list(cluster.Cluster(vanishing).run(operator.mul, [2], (3,), None)) == [6]
        assert policies(client) != ["ReduceReplicas"]
    wait_until(lambda: policies(client) == ["ReduceReplicas"])


def test_the_search_by_cells_runs_on_the_cluster_too(dask, monkeypatch):
    monkeypatch.setattr(embeddings, "WHOLE_ROWS_UP_TO", 0)
    monkeypatch.setattr(search, "APPROXIMATE_FROM", 0)
    vectors = vectors_of(6000)[0]
    assert coversets.find(vectors, cluster=dask[1]).ranking(3).equals(coversets.find(vectors).ranking(3))


def test_only_the_item_that_kills_workers_is_lost():
    def double(item):
        return os._exit(1) if item == 1 else 2 * item

    local = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    with (
        config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", silence_logs=50, **local) as workers,
        Client(workers, set_as_default=False) as client,
        tasks.using(None, client),
    ):
        assert list(tasks.in_processes(double, range(4), rescue=str)) == [0, "crashed", 4, 6]


def test_a_worker_with_another_version_is_named(dask, tmp_path):
    (tmp_path / "coversets-0.0.dist-info").mkdir()
    (tmp_path / "coversets-0.0.dist-info/METADATA").write_text("Name: coversets\nVersion: 0.0\n")
    dask[1].run(lambda folder: __import__("sys").path.insert(0, folder), str(tmp_path))
    try:
        with pytest.raises(coversets.ClusterError, match=r"worker at tcp://127.* has coversets 0.0: install"):
            coversets.find(lists_of(100)[0], cluster=dask[1])
    finally:
        dask[1].run(lambda folder: __import__("sys").path.remove(folder), str(tmp_path))
