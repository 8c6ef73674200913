"""Where two songs match: passages by time, and the key shift and tempo ratio that they show."""

import numpy as np

from coversets.core.alignment import Alignment
from coversets.matching import fusion
from coversets.matching.alignment import MARGIN, key_fit, longest_path, mean_frame, recurrence, short_rows
from coversets.runtime.compiled import kernel

_STEP, _STACK, _KAPPA = 2.0, 6, 0.05
_MOST_PASSAGES = 12
_SHORTEST = 16  # Half points: about four seconds of unbroken match.
_EDIT_SPAN, _LEAST_EDIT = 8, 6  # Compared frames.
_TEMPO_SPAN, _LONG_SILENCE = 30, 20


def align(first: fusion.Song, second: fusion.Song, match: fusion.Match) -> Alignment:
    """The best local alignments that use no stretch of either song twice, in frames."""
    a, b = fusion.at_ratio(first.views, second.views, match.tempo_ratio, _STEP)
    lengths = float(first.places[-1] + 1), float(second.places[-1] + 1)
    if min(len(a), len(b)) < _STACK:
        return Alignment(match.shift, 1.0, [], lengths)
    mean_product = key_fit(mean_frame(a), mean_frame(b))[match.shift]
    plot, by_row, by_column = recurrence(a, b, match.shift, mean_product, _STACK, _KAPPA)
    scores = short_rows(len(plot) + 2, MARGIN + len(by_column))
    sides = (first.views, match.tempo_ratio), (second.views, 1 / match.tempo_ratio)
    steps = np.array([fusion.step_for(views, ratio, _STEP) for views, ratio in sides])
    found: list[np.ndarray] = []
    least = _SHORTEST
    while len(found) < _MOST_PASSAGES and (score := longest_path(plot, by_row, by_column, scores)) >= least:
        least = max(least, min(3 * _SHORTEST, score // 2))
        points = max(_between_edits(_densest_part(_best_path(scores, plot, by_row, by_column))), key=len)
        plot[points[0, 0] : points[-1, 0] + 1] = plot[:, points[0, 1] : points[-1, 1] + 1] = 0
        # A row is a stack's first frame and a column its last. A path runs through the stacks' middles.
        middles = points + np.array([_STACK / 2, 1 - _STACK / 2])
        found.append(np.vstack([middles[0] - _STACK / 2, middles, middles[-1] + _STACK / 2]) * steps)
    paths = [part for path in found for part in _around_silences(path, first, second)]
    return Alignment(match.shift, _tempo_ratio(found) if found else 1.0, paths, lengths)


def _around_silences(path: np.ndarray, first: fusion.Song, second: fusion.Song) -> list[np.ndarray]:
    """The path with the silent frames put back, in parts where it crosses a long silence."""
    sides = zip(path.T, (first, second), strict=True)
    timed = np.stack(
        [song.places[frames.astype(int).clip(0, len(song.places) - 1)] + frames % 1 for frames, song in sides], axis=1
    )
    parts = np.split(timed, np.flatnonzero((np.diff(timed - path, axis=0) > _LONG_SILENCE).any(axis=1)) + 1)
    return [part for part in parts if 2 * len(part) >= _SHORTEST or len(part) == max(map(len, parts))]


def _tempo_ratio(paths: list[np.ndarray]) -> float:
    """The paths' typical slope, so that a pause or a skipped bar does not count as tempo."""
    spans = [min(_TEMPO_SPAN, len(path) - 1) for path in paths]
    moves = np.concatenate([path[span:] - path[:-span] for path, span in zip(paths, spans, strict=True)])
    slopes = np.log(moves[:, 0] / moves[:, 1])
    usual = np.abs(slopes - np.quantile(slopes, 0.5, method="nearest")) < 0.08
    return float(moves[usual, 0].sum() / moves[usual, 1].sum())


def _between_edits(points: np.ndarray) -> list[np.ndarray]:
    """A path in parts where one song skips ahead of the other, as Qmax does over a cut at its steepest."""
    if len(points) < 2 * _EDIT_SPAN:
        return [points]
    slope = np.median(np.divide(*(points[_EDIT_SPAN:] - points[:-_EDIT_SPAN]).T))
    moves = np.diff(points, axis=0)
    return np.split(points, np.flatnonzero(np.abs(moves[:, 0] - slope * moves[:, 1]) > _LEAST_EDIT) + 1)


def _densest_part(points: np.ndarray) -> np.ndarray:
    """A path's recurring points, less its thin ends: Qmax strays into unrelated music while it breaks even."""
    total = np.r_[0, np.cumsum(np.where(points[:, 2], 1.0, -1.5))]
    stop = int((total - np.minimum.accumulate(total)).argmax())
    part = points[int(total[:stop].argmin()) : stop]
    return part[part[:, 2] > 0, :2]


@kernel
def _best_path(scores: np.ndarray, plot: np.ndarray, by_row: np.ndarray, by_column: np.ndarray) -> np.ndarray:
    """Trace the best path back from its end: the row, the column and whether it recurs, for each point."""
    row, column = divmod(scores.argmax(), scores.shape[1])
    points, count = np.empty((len(plot), 3), np.int64), 0
    while row >= 0 and scores[row, column] > 0:
        count += 1
        points[-count, 0], points[-count, 1] = row, column - MARGIN
        points[-count, 2] = plot[row, column - MARGIN] >= max(by_row[row], by_column[column - MARGIN])
        down, across = 1, 1
        for step_down, step_across in ((2, 1), (1, 2)):
            if scores[row - step_down, column - step_across] > scores[row - down, column - across]:
                down, across = step_down, step_across
        row, column = row - down, column - across
    return points[len(plot) - count :]
