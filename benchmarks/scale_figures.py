"""Neighbour lists of one and ten million songs, through the command line, beside igraph's Louvain step."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import coversets
from benchmarks.measure import best_of, print_table, run_coversets, run_python
from benchmarks.samples import as_table, louvain_peer, paper_lists
from coversets.core.scores import ListScores
from coversets.methods.communities import Modularity


def runs(folder, size):
    graph, works = paper_lists(size, 10)
    as_table(graph).write_parquet(path := folder / "lists.parquet")
    if size <= 1_000_000:
        yield [f"{size:,}", "igraph's Louvain step alone", f"{louvain_peer(graph)[1]:.1f}", None, None]
    del graph
    for method in ("auto", "components", "modularity"):
        shutil.rmtree(folder / "out", ignore_errors=True)
        run = run_coversets("find", path, "-o", folder / "out", "--top", 3, "--no-report", "--method", method)
        f = coversets.evaluate(folder / "out", works)["f"]
        yield [f"{size:,}", f"`{method}`", f"{run.seconds:.1f}", f"{run.mebibytes / 1024:.2f}", f]
        if method == "auto":
            yield from later_jobs(folder, size)


def later_jobs(folder, size):
    """Look-ups in a new process each, and a day that sends one list in a thousand again."""
    pl.scan_parquet(folder / "lists.parquet").tail(size // 100).sink_parquet(folder / "day.parquet")
    opening = f"import coversets; coversets.Library({str(folder / 'out')!r})"
    command, out = ["-m", "coversets"], folder / "out"
    jobs = {
        "then `song`": ["-c", f"{opening}.song({size // 2})"],
        "then `explain`": [*command, "explain", *coversets.Library(out).members(1000)[:2], "--in", out],
        "then `decide`": ["-c", f"{opening}.decide(1, 2, True)"],
        "then `--add`": [*command, "find", folder / "day.parquet", "-o", out, "--add", "--top", 3, "--no-report"],
    }
    for name, arguments in jobs.items():
        run = run_python(*arguments)
        yield [f"{size:,}", name, f"{run.seconds:.2f}", f"{run.mebibytes / 1024:.2f}", None]


def louvain(size):
    graph, _ = paper_lists(size, 3)
    peer, seconds, modularity = louvain_peer(graph)
    method = Modularity(ListScores(graph))
    ours = best_of(lambda: method.group(threshold=np.inf), 1)
    reached = peer.modularity(method.group(threshold=np.inf).labels.tolist(), "weight")
    print_table([f"Louvain, {size:,} songs", "Seconds", "Times as fast", "Modularity"], [
        ["igraph", f"{seconds:.1f}", 1, f"{modularity:.4f}"],
        ["coversets, building the network too", f"{ours:.1f}", f"{seconds / ours:.1f}", f"{reached:.4f}"],
    ])  # fmt: skip


def main(quick):
    sizes = (100_000,) if quick else (1_000_000, 10_000_000)
    with tempfile.TemporaryDirectory() as folder:
        list(runs(Path(folder), 20_000))  # To compile.
        rows = (row for size in sizes for row in runs(Path(folder), size))
        print_table(["Songs", "Method", "Seconds", "Peak GiB", "F"], rows)
    louvain(sizes[0])
