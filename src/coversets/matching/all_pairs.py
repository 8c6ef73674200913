"""Every song against every other."""

import numpy as np

from coversets import tasks
from coversets.matching.alignment import qmax_score, quantise
from coversets.matching.qmax import KAPPA, STACK


def qmax_distances(chromas: list[np.ndarray]) -> np.ndarray:
    """The root of the songs' mean length over Qmax, with the geometric mean so that it is symmetric."""
    songs = [quantise(chroma) for chroma in chromas]
    scores = np.zeros((len(songs), len(songs)), np.float32)
    order = [row for pair in zip(range(len(songs)), reversed(range(len(songs))), strict=True) for row in pair][
        : len(songs)
    ]
    for row, values in zip(order, tasks.in_threads(_row, order, songs, label="Comparing songs"), strict=True):
        scores[row, :row] = scores[:row, row] = values
    lengths = np.array([len(song) for song in songs], np.float32) ** 0.25
    return np.outer(lengths, lengths) / np.maximum(scores, 1)


def _row(row: int, songs: list[np.ndarray]) -> list[float]:
    return [qmax_score(songs[row], other, STACK, KAPPA) for other in songs[:row]]
