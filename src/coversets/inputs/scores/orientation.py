"""Whether a square matrix holds distances or similarities. Taking one for the other gives a confident wrong answer.

The diagonal shows which end is near, unless it is zero or missing: some tools leave zeros among similarities.
Then the values must show it. Close pairs form a thin tail on one side, and are close to each other's neighbours.
"""

import numpy as np
from scipy.special import ndtri

from coversets.core.errors import InputError
from coversets.runtime.progress import log

_SAMPLES = (200, 600)  # Songs. The larger is looked at only if the smaller leaves it open.
_CLEAR = 3.0


def holds_similarities(values: np.ndarray, kind: str | None, name: str) -> bool:
    if len(values) == 1:
        return kind == "similarity"
    for sample in _SAMPLES:
        # A leading block holds whole sets more often than a scattered sample does.
        side, is_sure = _side(np.array(values[:sample, :sample], np.float64), sample >= min(len(values), _SAMPLES[-1]))
        if kind is not None:
            if side == (-1 if kind == "similarity" else 1):
                other = "similarities" if side > 0 else "distances"
                log.warning(f"{name} is read as --kind {kind}, but its values look like {other}.")
            return kind == "similarity"
        if is_sure:
            return side > 0
    raise InputError(
        f"{name}: cannot tell what this square array holds: say --kind distance, --kind similarity or --kind embeddings"
    )


def _side(block: np.ndarray, is_all: bool) -> tuple[int, bool]:
    """1 if high looks close, -1 if low does, or 0; and whether that is sure enough to act on."""
    diagonal = block.diagonal().copy()
    block[~np.isfinite(block)] = np.nan
    np.fill_diagonal(block, np.nan)
    by_diagonal = _diagonal_side(block, diagonal)
    if by_diagonal and diagonal[np.isfinite(diagonal)].any():
        return by_diagonal, True
    if by_diagonal and is_all and np.nanmax(block) == np.nanmin(block):
        return 0, True  # All pairs are alike, so it makes no difference.
    lean = _lean(block)
    if by_diagonal * lean >= min(_CLEAR, len(block) / 4):
        return by_diagonal, True
    return int(np.sign(lean)) * (abs(lean) >= _CLEAR), not np.isfinite(diagonal).any() and abs(lean) >= 2 * _CLEAR


def _diagonal_side(block: np.ndarray, diagonal: np.ndarray) -> int:
    """1 if a song scores itself above nearly all others, -1 if below, else 0."""
    known = (~np.isnan(block[np.isfinite(diagonal)])).sum()
    for side in (-1, 1):
        if known and (side * (diagonal[:, None] - block)[np.isfinite(diagonal)] >= 0).sum() >= 0.97 * known:
            return side
    return 0


def _lean(block: np.ndarray) -> float:
    """Evidence, on the scale of standard deviations, that high values (above 0) or low ones mean close."""
    known = ~np.isnan(block)
    if known.sum() < 6 or np.nanmax(block) == np.nanmin(block):
        return 0.0
    values = block[known]
    # Ranks within columns and then rows undo hubs, whether they add to scores or multiply them.
    normal = _normal_ranks(_normal_ranks(_normal_ranks(block.T).T).T).T
    pairs = _without_song_effects(np.nan_to_num(normal), known)
    triangles = np.einsum("ij,ij", pairs @ pairs, pairs) / np.sqrt(6 * len(block) ** 3)
    skew = (_without_song_effects(np.nan_to_num(block - np.median(values)), known) ** 3).sum() / np.sqrt(
        12 * len(values)
    )
    # A reciprocal or an exponential can put the long tail on the far side, but cannot undo triangles.
    return float(triangles if abs(triangles) > 2 * _CLEAR else triangles + np.clip(skew, -2 * _CLEAR, 2 * _CLEAR))


def _without_song_effects(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Symmetric, with rows and columns of mean 0 and deviation about 1."""
    values = values / (np.abs(values).max() or 1)
    for _ in range(6):
        counts = np.maximum(1, known.sum(axis=1, keepdims=True))
        values = (values - values.sum(axis=1, keepdims=True) / counts) * known
        values = (values / np.sqrt(np.square(values).sum(axis=1, keepdims=True) / counts + 1e-30)).T
        known = known.T
    values = values + values.T
    return values / (np.sqrt(np.square(values).sum() / known.sum()) + 1e-30)


def _normal_ranks(rows: np.ndarray) -> np.ndarray:
    normal = np.full_like(rows, np.nan)
    for row, values in zip(normal, rows, strict=True):
        known = values[~np.isnan(values)]
        ordered = np.sort(known)
        row[~np.isnan(values)] = ndtri(
            (ordered.searchsorted(known) + ordered.searchsorted(known, "right")) / (2 * len(known))
        )
    return normal
