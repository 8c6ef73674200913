"""covers80 hidden among distractors, as chroma, with `--scorer qmax`.

A distractor takes one random recording, backwards and, half the time, upside down in pitch. It makes three sections of
it, each a mosaic of short snippets, and repeats those in random order to the length of a real song. So it has real
noise, one key and a song's repetition, but shares no long stretch with any other track.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import coversets
from benchmarks import essentia_peer
from benchmarks.measure import best_of, covers80_audio, print_table, run_coversets
from benchmarks.real_sets import labels_of
from coversets.evaluation.sets import set_measures
from coversets.inputs.results import read_result


def distractor(chromas, random):
    source = np.roll(
        chromas[random.integers(len(chromas))][::-1, ..., :: random.choice([1, -1])], random.integers(12), axis=-1
    )

    def phrase():
        starts = random.integers(len(source) - 8, size=random.integers(3, 7))
        return np.concatenate([source[start : start + random.integers(3, 8)] for start in starts])

    sections = [np.concatenate([phrase()] * random.integers(1, 4)) for _ in range(3)]
    frames = np.concatenate([sections[index] for index in random.integers(3, size=150)])[: len(source)]
    # Real repeats are never exact.
    return (frames + 0.3 * source[random.integers(len(source), size=len(frames))]).astype(np.float16)


def main(quick):
    labels, random = labels_of("covers80"), np.random.default_rng(0)
    chromas = [coversets.chroma(covers80_audio() / name) for name in labels["id"]]
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "chroma")).mkdir()
        for song, chroma in zip(labels["id"], chromas, strict=True):
            np.save(folder / f"{song}.npy", chroma)

        def grow_to(size):
            for number in range(len(list(folder.iterdir())), size):
                np.save(folder / f"distractor {number}.npy", distractor(chromas, random))

        def find(title, out, *options):
            run = run_coversets("find", folder, "-o", Path(name, out), "--scorer", "qmax", *options)
            score = coversets.evaluate(Path(name, out), labels, partial=True)["map"]
            print(f"| {title} | {run.seconds:.1f} | {run.mebibytes:.0f} | {score:.3f} |", flush=True)
            return run.seconds

        print_table(["Run", "Seconds", "Peak MiB", "MAP of covers80"], [])
        grow_to(5_000)
        find("5,000 tracks, cascade", "grown")
        grow_to(5_050)
        find("1 % added", "grown")
        find("5,050 afresh", "fresh")
        agreement = set_measures(*(read_result(Path(name, out)).labels for out in ("grown", "fresh")))["f"]
        if quick:
            return print(f"\nF between the grown and the fresh sets: {agreement:.3f}")
        all_pairs = find("5,050, `--exhaustive`", "exhaustive", "--exhaustive") * (50_000 / 5_050) ** 2
        grow_to(50_000)
        cascade = find("50,000 tracks, cascade", "large")
        print(f"\nF between the grown and the fresh sets: {agreement:.3f}")
        print(f"All pairs of 50,000 would take {all_pairs:,.0f} s, which is {all_pairs / cascade:.0f} times as long.")
        began = time.perf_counter()
        with coversets.Library(Path(name, "large")) as library:
            library.search(covers80_audio() / labels["id"][0])
            opening = time.perf_counter() - began
            search = best_of(lambda: library.search(covers80_audio() / labels["id"][0]), 2)
        peer = 20 * best_of(lambda: essentia_peer.qmax(chromas[0][:500], chromas[1][:500]))
        print(f"The first search takes {opening:.1f} s, a later one {search:.2f} s, Essentia's 20 pairs {peer:.2f} s.")
        print(f"The library holds {Path(name, 'large/library.sqlite').stat().st_size / 50_000_000:.1f} kB per track.")
