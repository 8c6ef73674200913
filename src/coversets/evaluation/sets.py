"""Measures of sets against works. Both are integer labels from 0, one per song."""

import numpy as np


def set_measures(labels: np.ndarray, works: np.ndarray) -> dict[str, float | None]:
    """Precision, recall and F of the sets by song, and precision and recall by pair.

    `f` is B-cubed, in which a song counts itself. `f_literal` leaves it out, as the 2009 paper's text does. There, a
    song left alone has precision 1, and a song with no cover has recall 1.
    """
    _, overlap, overlap_sizes = np.unique(
        labels.astype(np.int64) * (works.max() + 1) + works, return_inverse=True, return_counts=True
    )
    right, found, true = overlap_sizes[overlap], np.bincount(labels)[labels], np.bincount(works)[works]
    precision, recall = (right / found).mean(), (right / true).mean()
    literal = [np.where(size > 1, (right - 1) / np.maximum(size - 1, 1), 1).mean() for size in (found, true)]
    return {
        "f": _harmonic(precision, recall),
        "precision": float(precision),
        "recall": float(recall),
        "f_literal": _harmonic(*literal),
        "pair_precision": _share((right - 1).sum(), (found - 1).sum()),
        "pair_recall": _share((right - 1).sum(), (true - 1).sum()),
    }


def _harmonic(precision: float, recall: float) -> float:
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def _share(part: np.integer, whole: np.integer) -> float | None:
    return float(part / whole) if whole else None
