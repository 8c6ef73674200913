"""`auto` on real and synthetic collections: accuracy, false sets, calibration and speed."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

import coversets
from benchmarks.measure import best_of, print_table
from benchmarks.real_sets import Labelled, derived_sets, real_sets
from coversets.experiments.generators import SETUPS, Setup, draw_works, noisy_distances

PLOT = Path(__file__).parent.parent / "docs/calibration.png"


def synthetic(setup, seed):
    random = np.random.default_rng(seed)
    works = draw_works(setup, random)
    return Labelled("", noisy_distances(works, 0.25, random), works, {"kind": "distance"})


def beliefs(result, works):
    """Every match's probability and whether it is right, then the same for every song's confidence."""
    ranking = result.ranking(len(works))
    right = works[ranking["query"]] == works[ranking["match"]]
    together = result.labels[:, None] == result.labels
    peers = together.sum(axis=1) - 1
    true_peers = (together & (works[:, None] == works)).sum(axis=1) - 1
    placed = np.where(peers > 0, true_peers / np.maximum(peers, 1), np.bincount(works)[works] == 1)
    return (ranking["probability"].to_numpy(), right), (result.songs["confidence"].to_numpy(), placed)


def accuracy(labelled):
    result = coversets.find(labelled.values, **labelled.options)
    measures = coversets.evaluate(result, labelled.works)
    (probability, right), _ = beliefs(result, labelled.works)
    sure = float(right[probability >= 0.9].mean()) if (probability >= 0.9).any() else None
    return [measures["input_map"], measures["map"], measures["f"], sure]


def lone_share(labelled, trials=50):
    random = np.random.default_rng(0)
    samples = (labelled.mostly_lone(random) for _ in range(trials))
    return float(
        np.mean(
            [
                coversets.find(sample.values, **sample.options).songs["set"].count() / len(sample.works)
                for sample in samples
            ]
        )
    )


def plot_calibration():
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots(1, 2)
    edges = [0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1.01]
    for labelled in real_sets():
        result = coversets.find(labelled.values, **labelled.options)
        for plot, (stated, right) in zip(axes, beliefs(result, labelled.works), strict=True):
            bins = [np.digitize(stated, edges) == index for index in range(len(edges))]
            points = [(stated[inside].mean(), right[inside].mean()) for inside in bins if inside.sum() >= 10]
            plot.plot(*zip(*points, strict=True), "o-", markersize=4, label=labelled.name)
    for plot, name in zip(axes, ("Probability of a match", "Confidence of a song"), strict=True):
        plot.plot([0, 1], [0, 1], color="grey", linestyle=":")
        plot.set(xlabel=name, ylabel="Share that is right")
    axes[1].legend(frameon=False, fontsize=8, loc="upper left")
    figure.savefig(PLOT, dpi=100)


def main(quick):
    header = ["Collection", "MAP before", "MAP", "F", "Right at 0.9 or more", "In a set, given one version per work"]
    for sets in (real_sets(), derived_sets()):
        print_table(header, ([labelled.name, *accuracy(labelled), lone_share(labelled)] for labelled in sets))
    trials = range(5 if quick else 20)
    print_table(header[:5], (
        [f"Setup {name}", *map(float, np.mean([accuracy(synthetic(SETUPS[name], seed)) for seed in trials], axis=0))]
        for name in ("2.1", "2.2", "2.3", "2.4")
    ))  # fmt: skip
    plot_calibration()

    distances = synthetic(Setup(305, 7, 0), 0).values
    theirs = best_of(lambda: linkage(squareform(distances + 1, checks=False), "average"))
    ours = best_of(lambda: coversets.find(distances, kind="distance"))
    print_table(["2,135 songs", "Seconds"], [["SciPy's average linkage", theirs], ["`coversets.find`", ours]])
