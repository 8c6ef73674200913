"""A dense matrix that is larger than this machine's memory, beside reading its file once."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import coversets
from benchmarks.measure import print_table, run_coversets
from benchmarks.samples import paper_works
from coversets.runtime import tasks


def write_matrix(path, works):
    """The papers' noise at sigma 0.14, drawn afresh for each direction of a pair."""

    def rows(songs):
        noise = np.abs(np.random.default_rng(songs.start).standard_normal((len(songs), len(works)), np.float32)) * 0.14
        return np.where(works[songs, None] == works, noise, 1 - noise)

    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (len(works),) * 2})
        for block in tasks.in_threads(rows, tasks.blocks(len(works), 64)):
            file.write(block)


def reading_seconds(path):
    began, buffer = time.perf_counter(), bytearray(1 << 24)
    with path.open("rb", 0) as file:
        while file.readinto(buffer):
            pass
    return time.perf_counter() - began


def main(quick):
    memory = psutil.virtual_memory().total
    works = paper_works(20_000 if quick else round((1.2 * memory / 4) ** 0.5))
    with tempfile.TemporaryDirectory() as folder:
        write_matrix(path := Path(folder, "matrix.npy"), works)
        reading = reading_seconds(path)
        run = run_coversets("find", path, "-o", out := Path(folder, "out"), "--kind", "distance")
        sizes = f"{path.stat().st_size / 2**30:.1f} of {memory / 2**30:.1f}"
        row = [f"{len(works):,}", sizes, round(reading), round(run.seconds), f"{run.mebibytes / 1024:.2f}"]
        print_table(
            ["Songs", "File of memory, GiB", "Reading it, s", "Command, s", "Peak GiB", "F"],
            [[*row, coversets.evaluate(out, works)["f"]]],
        )
