"""`auto` on real and synthetic collections: accuracy, false sets, calibration and speed."""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

import coversets
from benchmarks.measure import best_of, data_folder, print_table
from benchmarks.real_sets import Labelled, derived_sets, labels_of, real_sets
from benchmarks.samples import paper_works
from coversets.evaluation.faults import calibration
from coversets.experiments.generators import SETUPS, Setup, clustered_embeddings, draw_works, noisy_distances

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


def against_plainer_rules(labelled):
    """F with one plain threshold on the probabilities, and F of UPGMA with its threshold tuned on the answers."""
    plain = coversets.find(labelled.values, min_probability=0.5, **labelled.options)
    tuned = coversets.tune(labelled.values, labelled.works, method="upgma", **labelled.options)
    return [coversets.evaluate(plain, labelled.works)["f"], tuned.value]


def pair_counts(labels, works):
    joined, same = np.triu(labels[:, None] == labels, 1), np.triu(works[:, None] == works, 1)
    return int((joined & same).sum()), int((joined & ~same).sum()), int(same.sum())


def among_lone_songs(distances, works):
    """The share of lone songs that are put in a set, and of true pairs that lie in one."""
    labels = coversets.find(distances, kind="distance").labels
    true, _, possible = pair_counts(labels, works)
    return float((np.bincount(labels)[labels] > 1)[np.bincount(works)[works] == 1].mean()), true / possible


def wild_library():
    table, distances = labels_of("wild"), np.load(data_folder() / "wild/distances.npy")
    works, random = np.unique(table["work"].fill_null(table["id"]), return_inverse=True)[1], np.random.default_rng(1)
    halves = [random.permutation(len(works))[: len(works) // 2] for _ in range(20)]
    found = [among_lone_songs(distances[np.ix_(rows, rows)], works[rows]) for rows in halves]
    yield ["Whole", *among_lone_songs(distances, works)]
    yield ["Mean of 20 random halves", *map(float, np.mean(found, axis=0))]
    yield ["Worst of those", max(lone for lone, _ in found), min(recall for _, recall in found)]


def two_systems():
    qmax = next(real_sets())
    words, sound = (np.load(data_folder() / "covers80/words.npy"), "similarity"), (qmax.values, "distance")
    noise = np.random.default_rng(0).random(qmax.values.shape), "distance"
    for name, (source, kind), also in [
        ("Words", words, []),
        ("Qmax", sound, []),
        ("Qmax and words", sound, [words]),
        ("Qmax twice", sound, [sound]),
        ("Qmax and noise", sound, [noise]),
    ]:
        result = coversets.find(source, kind=kind, also=also)
        measures = coversets.evaluate(result, qmax.works)
        yield [name, measures["map"], measures["f"], *pair_counts(result.labels, qmax.works)[:2]]


def one_query():
    vectors = clustered_embeddings(paper_works(30_100), 256, np.random.default_rng(0))
    queries = vectors[:: len(vectors) // 50]
    held = np.delete(vectors, np.s_[:: len(vectors) // 50], axis=0)
    with tempfile.TemporaryDirectory() as folder:
        coversets.find(held, output=folder, report=False)
        with coversets.Library(folder) as library:
            ours = best_of(lambda: [library.search(query) for query in queries]) / len(queries)
    theirs = best_of(lambda: [np.argpartition(held @ -query, 10) for query in queries]) / len(queries)
    return [1000 * theirs, 1000 * ours, f"{ours / theirs:.0f}"]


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
    for labelled in real_sets():
        result = coversets.find(labelled.values, **labelled.options)
        for plot, (stated, right) in zip(axes, beliefs(result, labelled.works), strict=True):
            plot.plot(*calibration(stated, right).T, "o-", markersize=4, label=labelled.name)
    for plot, name in zip(axes, ("Probability of a match", "Confidence of a song"), strict=True):
        plot.plot([0, 1], [0, 1], color="grey", linestyle=":")
        plot.set(xlabel=name, ylabel="Share that is right")
    axes[1].legend(frameon=False, fontsize=8, loc="upper left")
    figure.savefig(PLOT, dpi=100)


def main(quick):
    header = ["Collection", "MAP before", "MAP", "F", "Right at 0.9 or more", "In a set, given one version per work"]
    for sets in (real_sets(), derived_sets()):
        rows = ([each.name, *accuracy(each), lone_share(each), *against_plainer_rules(each)] for each in sets)
        print_table([*header, "F at a plain 0.5", "F of tuned UPGMA"], rows)
    print_table(["wild", "Lone songs in a set", "True pairs in one set"], wild_library())
    print_table(["covers80", "MAP", "F", "True pairs, of 89", "False pairs"], two_systems())
    print_table(["NumPy's scan, ms", "`Library.search`, ms", "Ratio"], [one_query()])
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
