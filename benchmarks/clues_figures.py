"""What titles and the sung words add to the sound, and what they cost."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import coversets
from benchmarks.links_figures import pair_counts
from benchmarks.measure import covers80_audio, folder_from, print_table
from benchmarks.real_sets import labels_of
from benchmarks.wild_figures import accuracy, cache_of, labelled

ENDINGS = ["", " (Live)", " - 2009 Remaster", " (feat. Someone)"]
EVIDENCE = {"Sound": {"tags": False}, "Sound and tags": {}, "Sound and words": {"tags": False, "words": True}}
DRAWS = 4


def titled_collections(random):
    labels = labels_of("covers80")
    true = labels.with_columns(title=pl.col("work") + pl.Series(random.choice(ENDINGS, len(labels))))
    yield "True titles", true
    works = labels["work"].unique().sort().to_numpy()

    def namesakes(songs):
        """One version of each work, in pairs that share a made-up title."""
        lone = songs.sample(fraction=1, shuffle=True, seed=int(random.integers(1 << 30)))
        lone = lone.unique("work", keep="first", maintain_order=True)
        return lone.with_columns(title=pl.Series([works[row // 2][::-1] for row in range(len(lone))]))

    for _ in range(DRAWS):
        is_kept = pl.col("work").is_in(random.permutation(works)[:40])
        yield (
            "Half of them, and 20 pairs of namesakes",
            pl.concat([true.filter(is_kept), namesakes(labels.filter(~is_kept))]),
        )
    for _ in range(DRAWS):
        yield "40 pairs of namesakes", namesakes(labels)


def on_covers80(out):
    def row(name, songs, **options):
        result = coversets.find([covers80_audio() / id for id in songs["id"]], output=out, report=False, **options)
        works = np.array([dict(songs.select("id", "work").rows())[id] for id in result.ids])
        return [name, coversets.evaluate(result, works)["map"], *pair_counts(result.labels, works)]

    yield row("Words, and no titles", labels_of("covers80"), **EVIDENCE["Sound and words"])
    for name, songs in titled_collections(np.random.default_rng(0)):
        yield row(name, songs, ids=songs.select("id", "title"))


def on_wild(folder, out):
    for name, options in EVIDENCE.items():
        start = time.perf_counter()
        result = coversets.find(folder, output=out, top=100, report=False, **options)
        seconds = time.perf_counter() - start
        for half in accuracy(result, labelled(result.songs["id"]), cache_of(result)):
            yield [name, *half[:4], f"{seconds:.1f}"]


def main(quick):
    """The runs share a library, so each one's time is what it adds. With `quick`, that starts as a copy of a result."""
    folder = folder_from("WILD", "the wild library")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        if quick:
            shutil.copytree(folder_from("WILD_RESULT", "a result of it"), out)
        print_table(["wild", "Half", "Recall of songs", "MAP of songs", "False sets", "Seconds"], on_wild(folder, out))
        print_table(["covers80", "MAP", "True pairs found", "False pairs", "Of true pairs"], on_covers80(out))
