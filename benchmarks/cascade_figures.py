"""What a song costs among 50,000, with the default scorer: the wild library among distractors that are made from it.

Every song is sketched and indexed. Only those of wild that have a cover, and as many lone ones, are searched for.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import coversets
from benchmarks.library_figures import distractor
from benchmarks.measure import print_table, run_python
from benchmarks.wild_figures import cache_of, labelled, wild_result
from coversets.core.graph import Graph
from coversets.core.unit import unit
from coversets.library import cascade
from coversets.library.feature_cache import FeatureCache
from coversets.library.files import note_features
from coversets.library.packing import pack

SIZE = 50_000


def digests_of(cache):
    return [*cache.digests, *(number.to_bytes(16) for number in range(SIZE - len(cache)))]


def add_distractors(cache):
    views, random = [cache.frames(row) for row in range(len(cache))], np.random.default_rng(0)
    views = [frames.reshape(-1, 3, 12) for frames in views if len(frames) > 260]
    with cache.database.batch() as batch:
        for digest in digests_of(cache)[len(cache) :]:
            frames = np.rint(255 * unit(distractor(views, random).reshape(-1, 12).astype(np.float32)))
            note_features(batch, digest, cache.feature, pack([frames.astype(np.uint8).reshape(-1, 36)]))
            batch.checkpoint()


def search(out):
    """Print the processor seconds a song, and the share of true pairs of songs that are scored, and verified."""
    result = coversets.Library(out).result()
    table, small = labelled(result.songs["id"]), cache_of(result)
    cache = FeatureCache(small.database, small.feature, digests_of(small), small.scorer)
    works = np.unique(table["work"], return_inverse=True)[1]
    pairs = np.argwhere(np.triu(works[:, None] == works, 1) & (table["part"] == "songs").to_numpy()[:, None])
    covered = np.unique(pairs)
    songs = np.union1d(covered, np.flatnonzero(np.bincount(works)[works] == 1)[: len(covered)])
    began = time.process_time()
    index = cascade.sketch_index(cache, keep=True)
    cascade.traces_of(cache, keep=True)
    indexed = time.process_time()
    rows = list(cascade._searched(songs, Graph.from_pairs(SIZE, *np.zeros((3, 0), np.int32)), index, cache))
    seconds = (indexed - began) / SIZE + (time.process_time() - indexed) / len(songs)
    distances = cascade._graph_of(rows, SIZE).lookup(*pairs.T)
    print(seconds, np.isfinite(distances).mean(), (cache.scorer.log_odds(distances, SIZE) > 0).mean())


def main(quick):
    with tempfile.TemporaryDirectory() as name:
        add_distractors(cache_of(wild_result(out := Path(name, "out"), quick)))
        run = run_python("-m", __name__, out)
        size = (out / "library.sqlite").stat().st_size / SIZE / 1000
    seconds, *shares = map(float, run.output.split()[-3:])
    print_table(
        ["Processor seconds a song", "Peak GiB", "kB a song", "True pairs scored", "Over even odds"],
        [[seconds, f"{run.mebibytes / 1024:.1f}", round(size), *shares]],
    )


if __name__ == "__main__":
    search(sys.argv[1])
