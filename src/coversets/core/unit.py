"""Scaling rows to length 1."""

import numpy as np
from numpy.typing import DTypeLike


def unit(rows: np.ndarray, precision: DTypeLike = np.float32) -> np.ndarray:
    """Each row scaled to length 1. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))[:, None]
    return (rows * (1 / np.where(lengths > 0, lengths, 1))).astype(precision, copy=False)
