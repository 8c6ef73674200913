"""Accuracy of the audio path: covers80 by scorer, verdicts on pairs, altered recordings, and classical chroma."""

import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.spatial.distance import squareform

import coversets
from benchmarks import alterations
from benchmarks.measure import covers80_audio, data_folder, print_table
from benchmarks.real_sets import labels_of
from coversets.audio.synthesis import write_audio
from coversets.matching.alignment import MARGIN, key_fit, longest_path, short_rows
from coversets.matching.scorers import SCORERS
from coversets.matching.simd import LANES
from coversets.runtime import tasks


def by_scorer(folder, labels, library):
    for scorer in SCORERS:
        result = coversets.find(folder, scorer=scorer, tags=False, output=library, report=False)
        tune, test, whole = (coversets.evaluate(result, labels, split=split) for split in ("tune", "test", None))
        yield [
            f"`{scorer}`",
            whole["input_map"],
            tune["map"],
            test["map"],
            whole["map"],
            whole["f"],
            whole["pair_precision"],
        ]


def exact_qmax(a, b, stack=9, kappa=0.095):
    """Qmax with each row's and column's nearest share found exactly, where the product rounds to 255 levels."""
    b = np.roll(b, -int(key_fit(a.mean(axis=0), b.mean(axis=0)).argmax()), axis=1)
    first, second = (
        np.lib.stride_tricks.sliding_window_view(song, (stack, 12)).reshape(-1, 12 * stack) for song in (a, b)
    )
    cosines, recurs = first @ second.T, True
    for axis, count in enumerate(cosines.shape):
        recurs &= cosines >= np.sort(cosines, axis).take([-max(1, round(kappa * count))], axis)
    plot = np.pad(recurs, ((0, 0), (0, -len(second) % LANES))).astype(np.uint8)
    levels = (np.ones(count, np.uint8) for count in plot.shape)
    return longest_path(plot, *levels, short_rows(3, MARGIN + plot.shape[1])) / 2


def shortcut(folder, labels):
    songs = [chroma[chroma.any(axis=1)] for chroma in (coversets.chroma(folder / name) for name in labels["id"])]
    pairs = list(combinations(songs, 2))
    for name, score in (("`coversets.qmax`", coversets.qmax), ("With exact thresholds", exact_qmax)):
        scores = tasks.in_threads(lambda pair, score=score: score(*pair), pairs)
        distances = [(len(a) * len(b)) ** 0.25 / max(1, found) for (a, b), found in zip(pairs, scores, strict=True)]
        yield [name, coversets.evaluate(squareform(distances), labels["work"].to_list(), kind="distance")["map"]]


def verdicts(folder, labels, library):
    """`compare` says yes where the scorer's own odds pass even, so all its verdicts follow from `find`'s distances."""
    pairs = coversets.find(folder, tags=False, output=library, report=False).ranking(len(labels))
    pairs = pairs.join(labels, left_on="query", right_on="id").join(labels, left_on="match", right_on="id")
    for split in ("tune", "test", "all"):
        chosen = pairs if split == "all" else pairs.filter(split=split, split_right=split)
        yes, same = (
            SCORERS["auto"].log_odds(chosen["distance"].to_numpy()) >= 0,
            (chosen["work"] == chosen["work_right"]).to_numpy(),
        )
        yield [split, f"{yes[same].mean():.1%}", f"{yes[~same].mean():.2%}"]


def small_folders(folder, labels, library):
    def find(ids):
        return coversets.find([folder / name for name in ids], tags=False, output=library, report=False)

    shuffles = [labels.sample(fraction=1, shuffle=True, seed=seed) for seed in range(20)]
    in_sets = [find(shuffled.unique("work", keep="first")["id"]).songs["set"].count() for shuffled in shuffles]
    print(
        f"\nIn a set, given one version per work, in 20 draws: mean {np.mean(in_sets):.1f}, most {max(in_sets)} of 80"
    )
    for works in (1, 3, 10):
        samples = [
            labels.filter(labels["work"].is_in(shuffled["work"].unique(maintain_order=True)[:works].implode()))
            for shuffled in shuffles
        ]
        yield [works, float(np.mean([coversets.evaluate(find(sample["id"]), sample)["f"] for sample in samples]))]


def altered(paths, scratch):
    random, outcomes = np.random.default_rng(0), defaultdict(list)
    for path, other in zip(paths, paths[1:] + paths[:1], strict=True):
        for name, (sound, semitones, tempo) in alterations.alterations(
            alterations.read(path), alterations.read(other), random
        ):
            write_audio(copy := scratch / "altered.wav", 0.9 * sound / np.abs(sound).max(), rate=alterations.RATE)
            found = coversets.compare(path, copy)
            right = abs(found.semitones - semitones) <= 0.5, abs(found.tempo_ratio / tempo - 1) < 0.03
            outcomes[name].append([found.same_song, *right, found.duplicate])
    return [
        [name, *(f"{count} of {len(paths)}" for count in np.sum(results, axis=0))] for name, results in outcomes.items()
    ]


def main(quick):
    folder, labels = covers80_audio(), labels_of("covers80")
    with tempfile.TemporaryDirectory() as name:
        library = Path(name, "library")
        print_table(
            ["Scorer", "MAP of its scores", "MAP, `tune`", "MAP, `test`", "MAP, all", "F", "Pairwise precision"],
            by_scorer(folder, labels, library),
        )
        print_table(["Qmax", "MAP"], shortcut(folder, labels))
        print_table(["`compare`", "Yes for covers", "Yes for others"], verdicts(folder, labels, library))
        print_table(["Works in the folder", "Mean F"], list(small_folders(folder, labels, library)))
        paths = [
            folder / name
            for name in labels.filter(split="test").unique("work", keep="first", maintain_order=True)["id"][
                : 4 if quick else 10
            ]
        ]
        print_table(
            ["Alteration", "Same song", "Key right", "Tempo within 3 %", "Called a copy"], altered(paths, Path(name))
        )
    classical = coversets.evaluate(coversets.find(data_folder() / "classical330/cens"), labels_of("classical330"))
    print(f"\nclassical330 as chroma: MAP {classical['map']:.4f}, F {classical['f']:.3f}")
