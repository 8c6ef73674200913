"""Every method on a matrix of 675 songs, and of 2,135, which has ten times the pairs."""

from functools import partial

import numpy as np

import coversets
from benchmarks.jobs import FRESH, Job, print_jobs
from benchmarks.measure import print_table
from benchmarks.real_sets import real_sets
from benchmarks.samples import paper_matrix
from coversets.api.methods import METHODS


def jobs(folder, scale):
    distances, _ = paper_matrix(round(675.2 * scale**0.5))
    np.save(path := folder / "distances.npy", distances)
    for name in METHODS:
        arguments = ["find", path, "-o", FRESH, "--kind", "distance", "--method", name]
        call = partial(coversets.find, distances, kind="distance", method=name)
        yield Job(f"`{name}`", arguments, call, "`eigh`", partial(np.linalg.eigh, distances))


def on_real_sets(methods):
    for each in real_sets():
        results = (coversets.find(each.values, method=method, **each.options) for method in methods)
        found = [coversets.evaluate(result, each.works) for result in results]
        alone = coversets.evaluate(np.arange(len(each.works)), each.works)["f"]
        pairs = [(found[0]["input_map"], alone), *((measures["map"], measures["f"]) for measures in found)]
        yield [each.name, *("{:.3f}, {:.3f}".format(*pair) for pair in pairs)]


def main(quick):
    methods = ["scn", "spectral", "kmedoids", "upgma"]
    print_table(["MAP and F", "Doing nothing", *methods], on_real_sets(methods))
    print_jobs(jobs, quick)
