"""Whether a square matrix holds distances or similarities. Taking one for the other gives a confident wrong answer.

The diagonal shows which end is near, unless it is zero or missing: some tools leave zeros among similarities.
Then the values must show it. Close pairs form a thin tail on one side, and are close to each other's neighbours.
"""

import numpy as np
from scipy.special import ndtri

from coversets.core.errors import UnclearKindError
from coversets.runtime.progress import log

_SAMPLE_SIZES = (200, 600)  # Songs. The larger is looked at only if the smaller leaves it open.
_CLEAR_LEAN = 3.0


def holds_similarities(values: np.ndarray, kind: str | None, name: str) -> bool:
    """Whether high values are close. A given `kind` wins, with a warning if the values look like the opposite."""
    if len(values) == 1:
        return kind == "similarity"
    for sample in _SAMPLE_SIZES:
        # A leading block holds whole sets more often than a scattered sample does.
        block = np.array(values[:sample, :sample], np.float64)
        side, is_sure = _close_side(block, sample >= min(len(values), _SAMPLE_SIZES[-1]))
        if kind is not None:
            if side == (-1 if kind == "similarity" else 1):
                other = "similarities" if side > 0 else "distances"
                log.warning(f"{name} is read as --kind {kind}, but its values look like {other}.")
            return kind == "similarity"
        if is_sure:
            return side > 0
    raise UnclearKindError(
        f"{name}: cannot tell what this square array holds: say --kind distance, --kind similarity or --kind embeddings"
    )


def _close_side(block: np.ndarray, is_all: bool) -> tuple[int, bool]:
    """Which end looks close (1 if high, -1 if low, or 0), and whether that is sure enough to act on."""
    diagonal = block.diagonal().copy()
    block[~np.isfinite(block)] = np.nan
    np.fill_diagonal(block, np.nan)
    by_diagonal = _diagonal_side(block, diagonal)
    if by_diagonal and diagonal[np.isfinite(diagonal)].any():
        return by_diagonal, True
    if by_diagonal and is_all and np.nanmax(block) == np.nanmin(block):
        return 0, True  # All pairs are alike, so it makes no difference.
    lean = _lean(block)
    if by_diagonal * lean >= min(_CLEAR_LEAN, len(block) / 4):
        return by_diagonal, True
    is_sure = not np.isfinite(diagonal).any() and abs(lean) >= 2 * _CLEAR_LEAN
    return int(np.sign(lean)) * (abs(lean) >= _CLEAR_LEAN), is_sure


def _diagonal_side(block: np.ndarray, diagonal: np.ndarray) -> int:
    """Which end is close, by the diagonal: 1 if a song scores itself above nearly all others, -1 if below, else 0."""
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
    if abs(triangles) > 2 * _CLEAR_LEAN:
        return float(triangles)
    return float(triangles + np.clip(skew, -2 * _CLEAR_LEAN, 2 * _CLEAR_LEAN))


def _without_song_effects(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The values less each song's own level and spread.

    The result is symmetric, with rows and columns of mean 0 and deviation about 1.
    """
    values = values / (np.abs(values).max() or 1)
    for _ in range(6):
        counts = np.maximum(1, known.sum(axis=1, keepdims=True))
        values = (values - values.sum(axis=1, keepdims=True) / counts) * known
        values = (values / np.sqrt(np.square(values).sum(axis=1, keepdims=True) / counts + 1e-30)).T
        known = known.T
    values = values + values.T
    return values / (np.sqrt(np.square(values).sum() / known.sum()) + 1e-30)


def _normal_ranks(rows: np.ndarray) -> np.ndarray:
    """Each value as the normal quantile of its rank within its row. NaN stays so."""
    normal = np.full_like(rows, np.nan)
    for row, values in zip(normal, rows, strict=True):
        known = values[~np.isnan(values)]
        ordered = np.sort(known)
        row[~np.isnan(values)] = ndtri(
            (ordered.searchsorted(known) + ordered.searchsorted(known, "right")) / (2 * len(known))
        )
    return normal
