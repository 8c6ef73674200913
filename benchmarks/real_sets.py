"""The labelled real collections, and further ones derived from them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.measure import data_folder

FILES = {
    "covers80": ("qmax", "distance"),
    "youtubecovers-2dfm": ("embeddings", "embeddings"),
    "covers80-cnn": ("embeddings", "embeddings"),
    "covers80-xcorr": ("similarity", "similarity"),
    "mtc-ann": ("similarity", "similarity"),
    "classical330": ("qmax", "distance"),
}


class Labelled(NamedTuple):
    name: str
    values: np.ndarray
    works: np.ndarray
    options: dict

    def subset(self, rows):
        values = self.values[rows] if self.options["kind"] == "embeddings" else self.values[np.ix_(rows, rows)]
        return self._replace(values=values, works=self.works[rows])

    def mostly_lone(self, random, extra=0):
        """One version of each work, and `extra` more recordings."""
        order = random.permutation(len(self.works))
        firsts = order[np.unique(self.works[order], return_index=True)[1]]
        return self.subset(np.r_[firsts, order[~np.isin(order, firsts)][:extra]])


def labels_of(name):
    return pl.read_csv(data_folder() / name / "labels.csv", infer_schema=False)


def real_sets():
    for name, (file, kind) in FILES.items():
        works = np.unique(labels_of(name)["work"], return_inverse=True)[1]
        yield Labelled(name, np.load(data_folder() / name / f"{file}.npy"), works, {"kind": kind})


def derived_sets():
    """Other distances, features and samples of the same recordings."""
    sets = {labelled.name: labelled for labelled in real_sets()}
    for name in ("youtubecovers-2dfm", "covers80-cnn"):
        for metric in ("cosine", "euclidean"):
            yield sets[name]._replace(name=f"{name}, {metric}", options={"kind": "embeddings", "metric": metric})
    for name in ("covers80-xcorr", "mtc-ann"):
        yield sets[name]._replace(name=f"{name}, logarithm", values=np.log(sets[name].values + 1e-3))
    for name in ("covers80", "classical330"):
        scores = 1 / (sets[name].values + np.eye(len(sets[name].works)) / 100)
        yield sets[name]._replace(name=f"{name}, reciprocal", values=scores, options={"kind": "similarity"})
    for name in ("youtubecovers-2dfm", "mtc-ann", "classical330"):
        rows = np.random.default_rng(0).permutation(len(sets[name].works))[:100]
        yield sets[name].subset(rows)._replace(name=f"{name}, 100 songs")
    chromas = [np.load(data_folder() / "classical330/cens" / f"{name}.npy") for name in labels_of("classical330")["id"]]
    patches = [np.lib.stride_tricks.sliding_window_view(chroma, 24, axis=0) for chroma in chromas]
    vectors = np.array([np.median(np.abs(np.fft.rfft2(patch)), axis=0).ravel() for patch in patches])
    yield Labelled("classical330, Fourier magnitudes", vectors, sets["classical330"].works, {"kind": "embeddings"})
