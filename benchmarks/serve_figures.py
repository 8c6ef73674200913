"""`serve`: its start, a look-up beside a route that does nothing, a decision, and many clients at once."""

import multiprocessing
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import uvicorn
from fastapi import FastAPI

import coversets
from benchmarks.measure import print_table
from coversets.experiments.generators import Setup, clustered_embeddings, draw_works
from tests.browsers import served
from tests.test_scale import lists_of

CLIENTS = 8


def milliseconds(call, arguments):
    times = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        times.append(1000 * (time.perf_counter() - start))
    return float(np.median(times))


def empty_app():
    app = FastAPI()
    app.get("/")(lambda: {})
    return app


def empty_route():
    """The milliseconds of a server that does nothing."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(empty_app, factory=True, log_level="error"))
        process = multiprocessing.get_context("spawn").Process(target=server.run, args=([listener],))
        process.start()
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False, timeout=60
            ) as client:
                return milliseconds(lambda _: client.get("/").raise_for_status(), range(300))
        finally:
            process.terminate()


def timings(folder, size):
    result = coversets.find(lists_of(size)[0], output=folder, top=3, report=False)
    songs, start = result.songs["id"].sample(300, seed=0).cast(str).to_list(), time.perf_counter()
    with served(folder) as client:
        client.get("/api/sets").raise_for_status()
        first_page = time.perf_counter() - start

        def decide_and_show(pair):
            client.post("/api/decisions", json={"a": pair[0], "b": pair[1], "same": True}).raise_for_status()
            client.get("/api/sets").raise_for_status()

        look_up = milliseconds(lambda id: client.get("/api/song", params={"id": id}).raise_for_status(), songs)
        decision = milliseconds(decide_and_show, zip(songs[:9], songs[9:18], strict=True))
    return [f"{size:,}", f"{first_page:.1f}", f"{look_up:.1f}", f"{look_up / empty_route():.1f}", round(decision)]


def crowd(folder, seconds):
    """Requests and errors, among look-ups, searches and decisions."""
    random = np.random.default_rng(0)
    vectors = clustered_embeddings(draw_works(Setup(1500, None, 5000), random), 64, random)
    coversets.find(vectors, output=folder / "out", report=False)
    np.save(query := folder / "query.npy", vectors[:1])
    with served(folder / "out") as client, ThreadPoolExecutor(CLIENTS) as pool:
        end = time.monotonic() + seconds

        def work(first):
            statuses = []
            while time.monotonic() < end:
                pair = {"a": str(first), "b": str(first + CLIENTS), "same": len(statuses) % 8 == 0}
                statuses += [
                    client.post("/api/decisions", json=pair).status_code,
                    client.post("/api/search", params={"name": query.name}, content=query.read_bytes()).status_code,
                    client.get("/api/song", params={"id": first}).status_code,
                    client.get("/api/sets").status_code,
                ]
            return statuses

        statuses = np.concatenate(list(pool.map(work, range(CLIENTS))))
    return [CLIENTS, seconds, len(statuses), int((statuses != 200).sum())]


def main(quick):
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Songs", "To the first page, s", "Look-up, ms", "Times an empty route", "Decision and new page, ms"]
        sizes = (10_000,) if quick else (10_000, 1_000_000)
        print_table(header, (timings(Path(scratch, str(size)), size) for size in sizes))
        print_table(["Clients", "Seconds", "Requests", "Errors"], [crowd(Path(scratch), 5 if quick else 60)])
