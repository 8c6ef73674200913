"""Every reader and writer at two sizes, beside the library underneath doing the least that it can."""

import tempfile
from pathlib import Path

import h5py
import numpy as np
import polars as pl

import coversets
from benchmarks.measure import best_of, print_table
from benchmarks.methods_figures import paper_lists
from coversets.inputs.labels import labels_for
from coversets.inputs.sources import load
from coversets.outputs.exports import WRITERS


def matrix_readers(folder, size):
    values = np.random.default_rng(0).random((size, size), np.float32)
    pl.DataFrame(values).write_csv(folder / "m.csv", include_header=False, float_precision=4)
    np.save(folder / "m.npy", values)
    np.savez(folder / "m.npz", distances=values)
    with h5py.File(folder / "m.h5", "w") as file:
        file["distances"] = values
    peers = {
        "csv": lambda path: pl.read_csv(path, has_header=False),
        "npy": np.load,
        "npz": lambda path: np.load(path)["distances"],
        "h5": lambda path: h5py.File(path)["distances"][()],
    }
    for suffix, peer in peers.items():
        path = folder / f"m.{suffix}"
        yield (
            f"Matrix, `.{suffix}`",
            f"{size:,} square",
            best_of(lambda path=path: load(path, kind="distance"), 1),
            best_of(lambda path=path, peer=peer: peer(path), 1),
        )


def list_readers(folder, songs):
    graph, works = paper_lists(songs, 10)
    numbered = pl.DataFrame({"query": graph.queries, "match": graph.matches, "distance": graph.distances})
    named = numbered.with_columns(pl.format("track/{}.flac", end).alias(end) for end in ("query", "match"))
    for ids, frame in (("numbers", numbered), ("text", named)):
        for suffix, write, peer in (
            ("csv", frame.write_csv, pl.read_csv),
            ("parquet", frame.write_parquet, pl.read_parquet),
        ):
            write(path := folder / f"lists.{suffix}")
            yield (
                f"Lists, `.{suffix}`, ids as {ids}",
                f"{10 * songs:,} rows",
                best_of(lambda path=path: load(path), 1),
                best_of(lambda path=path, peer=peer: peer(path), 1),
            )
    pl.DataFrame({"id": range(len(works)), "work": works}).write_csv(path := folder / "labels.csv")
    yield (
        "Labels",
        f"{songs:,} rows",
        best_of(lambda: labels_for(pl.Series(range(len(works))), path), 1),
        best_of(lambda: pl.read_csv(path), 1),
    )


def writers(folder, songs):
    graph, _ = paper_lists(songs, 10)
    coversets.find(
        pl.DataFrame({"query": graph.queries, "match": graph.matches, "distance": graph.distances}),
        output=folder / "out",
    )
    peer = best_of(lambda: pl.read_csv(folder / "out/ranking.csv").write_csv(folder / "copy.csv"), 1)
    for name in WRITERS:
        yield (
            f"`export`, {name}",
            f"{songs:,} songs",
            best_of(lambda name=name: coversets.export(folder / "out", folder / name, format=name), 1),
            peer,
        )
    for name in ("trec", "mirex-sparse", "mirex"):
        yield f"Reading {name}", f"{songs:,} songs", best_of(lambda name=name: load(folder / name), 1), peer


def main(quick):
    with tempfile.TemporaryDirectory() as name:
        groups = [(matrix_readers, (3_162, 10_000)), (list_readers, (100_000, 1_000_000)), (writers, (500, 5_000))]
        rows = (
            row for group, sizes in groups for size in sizes[: 1 if quick else 2] for row in group(Path(name), size)
        )
        print_table(
            ["Job", "Size", "Seconds", "Baseline", "Times the baseline"],
            ([*row, f"{row[2] / row[3]:.1f}"] for row in rows),
        )
