"""Every method on a matrix of 675 songs, and of 2,135, which has ten times the pairs."""

from functools import partial

import numpy as np

import coversets
from benchmarks.jobs import FRESH, Job, print_jobs
from benchmarks.samples import paper_matrix
from coversets.api.methods import METHODS


def jobs(folder, scale):
    distances, _ = paper_matrix(round(675.2 * scale**0.5))
    np.save(path := folder / "distances.npy", distances)
    for name in METHODS:
        arguments = ["find", path, "-o", FRESH, "--kind", "distance", "--method", name]
        call = partial(coversets.find, distances, kind="distance", method=name)
        yield Job(f"`{name}`", arguments, call, "`eigh`", partial(np.linalg.eigh, distances))


def main(quick):
    print_jobs(jobs, quick)
