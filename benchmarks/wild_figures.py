"""A real, messy library of mostly lone songs: accuracy by halves, the shortlist, `compare`'s verdicts, and the cost."""

import resource
import shutil
import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl

import coversets
from benchmarks.measure import data_folder, folder_from, print_table, run_coversets
from benchmarks.real_sets import labels_of
from coversets.library.cascade import LONG_LIST, sketch_index
from coversets.library.feature_cache import FeatureCache, PairBatch
from coversets.matching.scorers import SCORERS
from coversets.runtime import tasks


def labelled(ids):
    """Each song's `work`, its `part`, and the `half` that its work's name hashes to."""
    parts = pl.read_csv(data_folder() / "wild/files.csv", infer_schema=False).select("id", "part")
    table = (
        ids.to_frame()
        .join(labels_of("wild"), "id", maintain_order="left")
        .join(parts, "id", "left", maintain_order="left")
    )
    table = table.with_columns(
        pl.col("work").replace("", None).fill_null(pl.col("id")), pl.col("part").fill_null("songs")
    )
    return table.with_columns(
        half=pl.Series([("tune", "test")[zlib.crc32(work.encode()) % 2] for work in table["work"]])
    )


def wild_result(out, quick):
    """The wild library's result by sound alone. With `quick` it starts from a copy of an earlier one."""
    if quick:
        shutil.copytree(folder_from("WILD_RESULT", "a result of the wild library"), out)
    return coversets.find(folder_from("WILD", "the wild library"), output=out, tags=False, report=False)


def cache_of(result):
    digests = result.outcome.sources["digest"].to_list()
    return FeatureCache(result.store, result.outcome.run.reading.feature, digests, SCORERS["auto"])


def processor_seconds(call):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    call()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def decode(path):
    subprocess.run(["ffmpeg", "-v", "quiet", "-threads", "1", "-i", path, "-vn", "-f", "null", "-"], check=False)


def accuracy(result, table, cache):
    works, labels = np.unique(table["work"], return_inverse=True)[1], result.labels
    same, index = np.triu(works[:, None] == works, 1), sketch_index(cache, keep=False)
    is_listed = np.zeros_like(same)
    for song in np.flatnonzero(np.bincount(works)[works] > 1):
        is_listed[song, index.like_song(song, LONG_LIST, round(0.003 * len(works)))] = True
    is_false = pl.DataFrame({"set": labels, "work": works}).select(pl.col("work").n_unique().over("set") > 1)["work"]
    in_sets = result.songs.with_columns(is_false, table["half"]).filter(set_kind="covers")
    for half in ("tune", "test", None):
        is_judged = ((table["part"] == "songs") & (table["half"] == half if half else True)).to_numpy()
        pairs, sets = same & is_judged[:, None], (in_sets.filter(half=half) if half else in_sets).unique("set")
        queries = table.with_columns(split=pl.Series(np.where(is_judged, "judged", "other"))).select(
            "id", "work", "split"
        )
        yield [
            half or "all",
            float((labels[:, None] == labels)[pairs].mean()),
            coversets.evaluate(result, queries, split="judged", top=100)["map"],
            f"{sets['work'].sum()} of {len(sets)}",
            float((is_listed | is_listed.T)[pairs].mean()),
        ]


def verdicts(result, table, cache):
    work_of = dict(table.select("id", "work").rows())
    sure = result.ranking(100).filter(pl.col("probability") >= 0.9).select("query", "match").rows()
    works, random = table["work"].to_numpy(), np.random.default_rng(0)
    batches = [
        PairBatch(cache, song, random.choice(np.flatnonzero(works != work), 20)) for song, work in enumerate(works)
    ]
    distances = np.concatenate([found for _, _, found in tasks.in_threads(PairBatch.scored, batches)])
    print(f"\nRight at 0.9 or more: {np.mean([work_of[a] == work_of[b] for a, b in sure]):.3f}")
    print(f"`compare` says yes to {(cache.scorer.log_odds(distances) >= 0).mean():.2%} of unrelated pairs")


def main(quick):
    folder = folder_from("WILD", "the wild library")
    with tempfile.TemporaryDirectory() as scratch:
        run_coversets("demo", "-o", Path(scratch, "warm"))
        ours = processor_seconds(
            lambda: run_coversets("find", folder, "-o", Path(scratch, "out"), "--top", 100, "--no-tags")
        )
        result = coversets.Library(Path(scratch, "out")).result()
        table, cache = labelled(result.songs["id"]), cache_of(result)
        print_table(
            ["Half", "Recall of songs", "MAP of songs", "False sets", "In the shortlist's top 0.3 %"],
            accuracy(result, table, cache),
        )
        verdicts(result, table, cache)
    every = 10 if quick else 1
    theirs = every * processor_seconds(lambda: tasks.fill(decode, [folder / name for name in table["id"][::every]]))
    print_table(
        ["Processor seconds", "FFmpeg's, only decoding", "Ratio"],
        [[round(ours), round(theirs), f"{ours / theirs:.1f}"]],
    )
