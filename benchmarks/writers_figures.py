"""Every export of 20,000 songs with 10 matches each. The MIREX matrix has 1,000 songs, and the playlists 5."""

from functools import partial

import numpy as np
import polars as pl

import coversets
from benchmarks.jobs import Job, print_jobs
from benchmarks.measure import covers80_audio
from benchmarks.samples import as_table, paper_lists
from coversets.api.export import FORMATS


def copy_table(source, target):
    pl.read_csv(source).write_csv(target)


def jobs(folder, scale):
    sources = {"lists": as_table(paper_lists(20_000 * scale, 10)[0])}
    sources["mirex"] = as_table(paper_lists(round(1000 * scale**0.5), 10)[0])
    sources["m3u8"] = sorted(covers80_audio().iterdir())[: 5 * scale]
    for name, source in sources.items():
        coversets.find(source, output=folder / name, top=10, report=False)
    for name in FORMATS:
        result, target = folder / (name if name in sources else "lists"), folder / f"export.{name}"
        baseline = "Polars copying the ranking", partial(copy_table, result / "ranking.csv", folder / "copy.csv")
        if name == "mirex":
            square = pl.DataFrame(np.full((round(1000 * scale**0.5),) * 2, 2.0))
            baseline = "Polars writing a matrix", partial(square.write_csv, folder / "square.csv")
        call = partial(coversets.export, result, target, format=name)
        yield Job(f"`{name}`", ["export", result, "--format", name, "-o", target], call, *baseline)


def main(quick):
    print_jobs(jobs, quick)
