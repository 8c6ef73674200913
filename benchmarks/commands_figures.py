"""Every command at a usual size and at ten times that, from the command line and from Python."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import coversets
from benchmarks.measure import best_of, covers80_audio, print_table, run_coversets, run_python
from coversets.experiments.generators import Setup, clustered_embeddings, draw_works, noisy_distances


def jobs(folder, scale):
    """Each one's name, arguments and Python call. `scale` multiplies the songs, or for a matrix the pairs."""
    random, out, labels = np.random.default_rng(0), folder / "out", folder / "labels.csv"
    works = draw_works(Setup(round(100 * scale**0.5), 4, round(300 * scale**0.5)), random)
    np.save(matrix := folder / "matrix.npy", noisy_distances(works, 0.25, random).astype(np.float32))
    pl.DataFrame({"id": range(len(works)), "work": works}).write_csv(labels)
    yield "`find`, matrix of 700", ["find", matrix, "-o", out], lambda: coversets.find(matrix)
    yield "`evaluate`", ["evaluate", out, "--labels", labels], lambda: coversets.evaluate(out, labels)
    yield (
        "`export`",
        ["export", out, "--format", "trec", "-o", folder / "run"],
        lambda: coversets.export(out, folder / "run", format="trec"),
    )
    yield (
        "`tune`, upgma",
        ["tune", matrix, "--labels", labels, "--method", "upgma"],
        lambda: coversets.tune(matrix, labels, method="upgma"),
    )

    vectors = clustered_embeddings(draw_works(Setup(400 * scale, None, 1600 * scale), random), 256, random)
    np.save(table := folder / "vectors.npy", vectors[200:])
    np.save(queries := folder / "queries.npy", vectors[:200])
    yield "`find`, 3,000 embeddings", ["find", table, "-o", folder / "vectors"], lambda: coversets.find(table)
    yield (
        "`search`, 200 embeddings",
        ["search", queries, "--in", folder / "vectors"],
        lambda: coversets.search(queries, folder / "vectors"),
    )

    paths = sorted(covers80_audio().iterdir())
    (listed := folder / "songs.txt").write_text("\n".join(map(str, paths[: 5 * scale])))
    yield "`find`, 5 recordings", ["find", listed, "-o", folder / "audio"], lambda: coversets.find(listed)
    yield (
        "`search`, one recording",
        ["search", paths[-1], "--in", folder / "audio"],
        lambda: coversets.search(paths[-1], folder / "audio"),
    )
    yield "`mirex`, library filled", ["mirex", listed, listed, folder / "audio", folder / "mirex.txt"], None
    if scale == 1:
        yield "`compare`", ["compare", *paths[:2]], lambda: coversets.compare(*paths[:2])
        yield "`demo`", ["demo", "-o", folder / "demo"], None
        yield "`reproduce`, 2009 Table 2, one trial", ["reproduce", "2009-table2", "--trials", 1], None
        yield "`--help`", ["--help"], None


def main(quick):
    rows = {}
    for scale in (1,) if quick else (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            for name, arguments, call in jobs(Path(folder), scale):
                seconds = call and f"{best_of(call, 1):.2f}"
                run = run_coversets(*arguments)
                rows.setdefault(name, []).extend([f"{run.seconds:.2f}", seconds, round(run.mebibytes)])
    baseline = run_python("-c", "import av, numba, polars, scipy.sparse, typer")
    rows["Baseline: importing our libraries"] = [f"{baseline.seconds:.2f}", None, round(baseline.mebibytes)]
    header = ["Job", "Command, s", "Python, s", "MiB", "Ten times: command, s", "Python, s", "MiB"]
    print_table(header, ([name, *cells, *[None] * (6 - len(cells))] for name, cells in rows.items()))
