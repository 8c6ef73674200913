"""A million embeddings of 256 values: the whole command beside its neighbour search, and that search's recall."""

import tempfile
import time
from pathlib import Path

import numpy as np

import coversets
from benchmarks.measure import print_table, run_coversets
from coversets.experiments.generators import Setup, clustered_embeddings, draw_works
from coversets.methods.surprise import depth_for
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.neighbours.search import approximate_rows, exact_rows


def main(quick):
    size, random = 100_000 if quick else 1_000_000, np.random.default_rng(0)
    works = draw_works(Setup(round(size / 2 / 3.54), None, size // 2), random)
    vectors = clustered_embeddings(works, 256, random)
    placed, depth = EmbeddingScores.of(vectors).vectors, depth_for(len(works)) + 1
    began = time.perf_counter()
    found = approximate_rows(placed, depth, euclidean=False)[:2000]
    search = time.perf_counter() - began
    exact = exact_rows(placed[:2000], placed, np.zeros(len(placed)), depth)[:, 1:]
    is_found, is_cover = (exact[:, :, None] == found[:, None]).any(axis=2), works[exact] == works[:2000, None]
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "vectors.npy"), vectors)
        run = run_coversets("find", path, "-o", Path(folder, "out"), "--top", 3, "--no-report")
        f = coversets.evaluate(Path(folder, "out"), works)["f"]
    print_table(
        [
            "Embeddings",
            "Search alone, s",
            "Command, s",
            "Ratio",
            "Peak GiB",
            "Recall of neighbours",
            "Recall of covers",
            "F",
        ],
        [
            [
                f"{size:,}",
                round(search),
                round(run.seconds),
                f"{run.seconds / search:.2f}",
                f"{run.mebibytes / 1024:.1f}",
                float(is_found.mean()),
                float(is_found[is_cover].mean()),
                f,
            ]
        ],
    )
