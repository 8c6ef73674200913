"""Neighbour lists of one and ten million songs, through the command line, beside igraph's Louvain step."""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measure import print_table, run_coversets
from benchmarks.methods_figures import louvain_peer, paper_lists
from coversets.evaluation.sets import set_measures
from coversets.inputs.labels import integer_labels


def runs(folder, size):
    graph, works = paper_lists(size, 10)
    pl.DataFrame({"query": graph.queries, "match": graph.matches, "distance": graph.distances}).write_parquet(
        path := folder / "lists.parquet"
    )
    if size <= 1_000_000:
        yield [f"{size:,}", "igraph's Louvain step alone", f"{louvain_peer(graph)[1]:.1f}", None, None]
    del graph
    for method in ("auto", "components", "modularity"):
        run = run_coversets("find", path, "-o", folder / "out", "--top", 3, "--no-report", "--method", method)
        labels = integer_labels(pl.read_csv(folder / "out/sets.csv", columns=["set"], infer_schema=False)["set"])
        yield [
            f"{size:,}",
            f"`{method}`",
            f"{run.seconds:.1f}",
            f"{run.mebibytes / 1024:.2f}",
            set_measures(labels, works)["f"],
        ]


def main(quick):
    with tempfile.TemporaryDirectory() as folder:
        list(runs(Path(folder), 20_000))  # To compile.
        sizes = (100_000,) if quick else (1_000_000, 10_000_000)
        print_table(
            ["Songs", "Method", "Seconds", "Peak GiB", "F"], (row for size in sizes for row in runs(Path(folder), size))
        )
