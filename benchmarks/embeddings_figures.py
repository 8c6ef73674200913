"""A million embeddings of 256 values: the whole command beside its neighbour search, and that search's recall."""

import tempfile
import time
from pathlib import Path

import faiss
import numpy as np

import coversets
from benchmarks.measure import print_table, run_coversets, seconds_of
from benchmarks.real_sets import real_sets
from benchmarks.samples import paper_works
from coversets.experiments.generators import clustered_embeddings
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.neighbours.search import approximate_rows, exact_rows

DEPTH = 22  # What a large collection is searched to, the song itself included.
SAMPLE = 2048
FAISS_INDEXES = ["IVF{},PQ64x4fs,RFlat", "IVF{},PQ128x4fs,RFlat", "IVF{},PQ32x4fs,RFlat", "IVF{},Flat"]


def recalls(found, exact, works, size):
    """Of the exact nearest, and of the covers among those."""
    is_found = (exact[:, :, None] == found[: len(exact), None]).any(axis=2)
    is_cover = np.r_[works, np.full(size - len(works), -1)][exact] == works[: len(exact), None]
    return float(is_found.mean()), float(is_found[is_cover].mean())


def faiss_seconds(kind, placed, is_enough, to_beat):
    """To build an index and search it for all, scaled up from a sample, with the least effort that finds enough."""
    placed = np.pad(placed, ((0, 0), (0, -placed.shape[1] % 128)))  # The codes divide the values evenly.
    index = faiss.index_factory(placed.shape[1], kind.format(int(2 * len(placed) ** 0.5)), faiss.METRIC_INNER_PRODUCT)
    faiss.extract_index_ivf(index).cp.max_points_per_centroid = 40  # As ours has.
    building = seconds_of(lambda: (index.train(placed), index.add(placed)))
    for rescored in [f",k_factor_rf={factor}" for factor in (20, 5, 2)] if "RFlat" in kind else [""]:
        for probes in (round(2 ** (half / 2)) for half in range(4, 19)):
            faiss.ParameterSpace().set_index_parameters(index, f"nprobe={probes}{rescored}")
            began, found = time.perf_counter(), index.search(placed[: 2 * SAMPLE], DEPTH)[1]
            if (seconds := building + (time.perf_counter() - began) * len(placed) / 2 / SAMPLE) > to_beat:
                break
            to_beat = seconds if is_enough(found) else to_beat
    return to_beat


def searched(name, vectors, works):
    """The search's seconds, and a row with its recall for the first songs, as far as there are works."""
    placed, count = EmbeddingScores.of(vectors).vectors, min(SAMPLE, len(works))
    penalty, began = np.zeros(len(placed)), time.perf_counter()
    found = approximate_rows(placed, penalty, DEPTH, euclidean=False)
    seconds, began = time.perf_counter() - began, time.perf_counter()
    exact = exact_rows(placed[:SAMPLE], placed, penalty, DEPTH)[:count, 1:]
    exact_seconds = (time.perf_counter() - began) * len(placed) / SAMPLE
    ours = recalls(found, exact, works, len(placed))

    def is_enough(theirs):
        return recalls(theirs, exact, works, len(placed))[1] >= ours[1]

    peer, kind = exact_seconds, "Flat"
    for tried in FAISS_INDEXES:
        if (theirs := faiss_seconds(tried, placed, is_enough, peer)) < peer:
            peer, kind = theirs, tried
    times = (f"{each:.1f}" for each in (exact_seconds, seconds, peer))
    return seconds, [name, f"{len(placed):,}", *times, f"`{kind.format('')}`", *ours]


def among_look_alikes(vectors, size, random):
    """Real vectors first, then Gaussian ones with their mean and covariance."""
    units = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    mixes = random.standard_normal((size - len(units), len(units)), np.float32) / len(units) ** 0.5
    return np.concatenate([units, units.mean(axis=0) + mixes @ (units - units.mean(axis=0))])


def main(quick):
    random, rows = np.random.default_rng(0), []
    for real in real_sets():
        if real.options["kind"] == "embeddings":
            rows.append(searched(real.name, among_look_alikes(real.values, 200_000, random), real.works)[1])
    for size in (50_000, 100_000 if quick else 1_000_000):
        vectors = clustered_embeddings(works := paper_works(size), 256, random)
        search, row = searched("Made up", vectors, works)
        rows.append(row)
    print_table(
        [
            "Embeddings",
            "Songs",
            "Exact, s",
            "By cells, s",
            "FAISS, s",
            "Its index",
            "Recall of neighbours",
            "Recall of covers",
        ],
        rows,
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (("warm", vectors[:60_000]), ("whole", vectors)):
            np.save(path := Path(folder, "vectors.npy"), values)
            run = run_coversets("find", path, "-o", Path(folder, name), "--top", 3, "--no-report")
        f = coversets.evaluate(Path(folder, "whole"), works)["f"]
    row = [round(search), round(run.seconds), f"{run.seconds / search:.2f}", f"{run.mebibytes / 1024:.1f}", f]
    print_table(["Search alone, s", "Command, s", "Ratio", "Peak GiB", "F"], [row])
