"""Essentia's cover song pipeline with its documented settings, on all cores: `FOLDER OUTPUT.npy [EVERY]`.

Each unordered pair is aligned once, as in coversets. With `EVERY`, only every so-manieth pair is.
"""

import json
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path

import essentia
import numpy as np

essentia.log.infoActive = essentia.log.warningActive = False

import essentia.standard as es  # noqa: E402
from essentia.pytools.spectral import hpcpgram  # noqa: E402

RATE = 16_000
# Frames of 4,096 samples, and a hop that gives the two frames a second that Qmax is meant for.
FRAME, HOP, POOLED = 4096, 2048, 4


def features(path):
    frames = hpcpgram(
        es.MonoLoader(filename=str(path), sampleRate=RATE)(), sampleRate=RATE, frameSize=FRAME, hopSize=HOP
    )
    pooled = frames[: len(frames) // POOLED * POOLED].reshape(-1, POOLED, 12).mean(axis=1)
    return pooled / np.maximum(pooled.max(axis=1, keepdims=True), 1e-9)


def qmax(a, b):
    plot = es.ChromaCrossSimilarity(frameStackSize=9, frameStackStride=1, binarizePercentile=0.095, oti=True)(a, b)
    return es.CoverSongSimilarity(disOnset=0.5, disExtension=0.5, alignmentType="serra09", distanceType="symmetric")(
        plot
    )[1]


def main(folder, output, every="1"):
    began = time.perf_counter()
    with ProcessPoolExecutor() as pool:
        songs = list(pool.map(features, sorted(Path(folder).iterdir())))
        listened = time.perf_counter()
        pairs = list(combinations(range(len(songs)), 2))
        chosen = pairs[:: int(every)]
        scores = list(pool.map(qmax, [songs[a] for a, _ in chosen], [songs[b] for _, b in chosen], chunksize=8))
    distances = np.zeros((len(songs), len(songs)))
    for (a, b), score in zip(chosen, scores, strict=True):
        distances[a, b], distances[b, a] = np.sqrt([len(songs[b]), len(songs[a])]) / max(score, 1)
    np.save(output, distances)
    print(json.dumps({"seconds": listened - began + (time.perf_counter() - listened) * len(pairs) / len(chosen)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
