"""The kernels of cross recurrence alignment: stacked similarity, nearest frames, and the longest path.

A song is an int16 array of (frames, bins) with a multiple of 12 bins, whose frames are `UNIT` long. A *plot* is
a uint8 array with a row per stack of the first song and a column per frame of the second, padded to whole
vectors. A stack belongs to its last frame, so the first `stack - 1` columns are empty. Scores count half
points, so that the gap penalty of 0.5 is an integer.
"""

import numpy as np

from coversets.matching.simd import (
    LANES,
    bytes_of,
    count,
    high_product,
    load,
    maximum,
    narrow,
    select,
    shorts_of,
    store,
    widen,
)
from coversets.runtime.compiled import kernel

UNIT = 176  # The product of two frames fits in 16 bits, rounding included.
MAX_FRAMES = 16_000  # So do two half points per frame.
MAX_STACK = 16  # And so does a stack of products, each divided by 16.
MARGIN = LANES  # Zeros before each row of 16-bit values, which steps from the left read.
LIKELIEST_KEY = np.array([-1])
_HIGHEST_SCORE = 32_000  # Dmax can earn more than two half points per frame.
_AT_ONCE = 4  # Frames that share each load of the other song.
_LEAST_LEVEL = 2  # Below this, a similarity is the pair's mean plus rounding: two drones match nowhere.


@kernel
def quantise(chroma: np.ndarray) -> np.ndarray:
    """Scale float32 frames to `UNIT` length and round them. Frames of zeros are silence, and are dropped."""
    song = np.empty(chroma.shape, np.int16)
    kept = 0
    for frame in range(chroma.shape[0]):
        energy = 0.0
        for pitch in range(chroma.shape[1]):
            energy += np.float64(chroma[frame, pitch]) ** 2
        if energy > 0:
            scale = UNIT / np.sqrt(energy)
            for pitch in range(chroma.shape[1]):
                song[kept, pitch] = np.int16(np.rint(chroma[frame, pitch] * scale))
            kept += 1
    return song[:kept]


@kernel
def mean_frame(song: np.ndarray) -> np.ndarray:
    total = np.zeros(song.shape[1], np.int32)
    for frame in range(song.shape[0]):
        for pitch in range(song.shape[1]):
            total[pitch] += song[frame, pitch]
    return total / max(1, song.shape[0])


@kernel
def key_fit(first_mean: np.ndarray, second_mean: np.ndarray) -> np.ndarray:
    """The mean product of two songs' frames, if the second is 0 to 11 semitones above the first."""
    fit = np.zeros(12)
    for shift in range(12):
        for view in range(0, len(first_mean), 12):
            for pitch in range(12):
                fit[shift] += first_mean[view + pitch] * second_mean[view + (pitch + shift) % 12]
    return fit


@kernel
def _aligned_bytes(size: int) -> np.ndarray:
    spare = np.empty(size + LANES, np.uint8)
    start = -np.int64(spare.ctypes.data) % LANES
    return spare[start : start + size]


@kernel
def short_rows(rows: int, width: int) -> np.ndarray:
    """Zeroed int16 rows that start on cache lines."""
    values = _aligned_bytes(2 * rows * width).view(np.int16)
    values[:] = 0
    return values.reshape(rows, width)


@kernel
def _fill_products(first: np.ndarray, frame: int, second_by_pitch: np.ndarray, products: np.ndarray) -> None:
    """A sixteenth of the products of four frames with the whole second song, each in its row of a ring."""
    (bins, used), (kept, stride), last = second_by_pitch.shape, products.shape, len(first) - 1
    a, b, c, d = first[frame], first[min(frame + 1, last)], first[min(frame + 2, last)], first[min(frame + 3, last)]
    for column in range(0, used, LANES):
        p = q = r = s = shorts_of(0)
        for view in range(0, bins, 12):
            for step in range(12):
                values, pitch = load(second_by_pitch, (view + step) * used + column), np.uint64(view + step)
                p, q = p + shorts_of(a[pitch]) * values, q + shorts_of(b[pitch]) * values
                r, s = r + shorts_of(c[pitch]) * values, s + shorts_of(d[pitch]) * values
        for ahead, product in enumerate((p, q, r, s)):
            store(products, (frame + ahead) % kept * stride + MARGIN + column, product >> shorts_of(4))


@kernel
def similarity_plot(first: np.ndarray, second: np.ndarray, shift: int, stack: int, mean_product: float) -> np.ndarray:
    """The cosine of every two stacks, in 255 levels from the pair's mean up to 1."""
    frames, bins = second.shape
    used = -(-frames // LANES) * LANES
    width = used | LANES  # An odd number of cache lines, so that a column spreads over the whole cache.
    second_by_pitch = short_rows(bins, used)
    for pitch in range(bins):
        source = pitch - pitch % 12 + (pitch + shift) % 12
        for frame in range(frames):
            second_by_pitch[pitch, frame] = second[frame, source]
    is_stack = _aligned_bytes(used)
    is_stack[:] = 0
    is_stack[stack - 1 : frames] = 255

    floor = int(max(0.0, mean_product) * stack / 16)
    gain = int(min(32767.0, 255 * 65536 / max(1.0, UNIT * UNIT * stack / 16 - floor)))
    stride = MARGIN + used
    kept = stack + _AT_ONCE
    products, sums = short_rows(kept, stride), short_rows(2, stride)
    plot = _aligned_bytes((len(first) - stack + 1) * width).reshape(-1, width)
    for frame in range(len(first)):
        if frame % _AT_ONCE == 0:
            _fill_products(first, frame, second_by_pitch, products)
        newest, oldest = frame % kept * stride + MARGIN, (frame + _AT_ONCE) % kept * stride + MARGIN - stack
        now, before = frame % 2 * stride + MARGIN, (frame + 1) % 2 * stride + MARGIN - 1
        row = max(0, frame - stack + 1) * width
        for column in range(0, used, LANES):
            total = load(sums, before + column) + load(products, newest + column) - load(products, oldest + column)
            store(sums, now + column, total)
            level = narrow(high_product(maximum(total, shorts_of(floor)) - shorts_of(floor), shorts_of(gain)))
            store(plot, row + column, level & load(is_stack, column))
        if used < width:
            store(plot, row + used, bytes_of(0))
    return plot


@kernel
def row_levels(plot: np.ndarray, used: int, wanted: int) -> np.ndarray:
    """The level of each row's `wanted`-th highest point, found bit by bit."""
    rows, width = plot.shape
    levels = np.zeros(rows, np.uint8)
    for start in range(0, rows, 16):  # Rows take turns, so that none waits for its own last count.
        for bit in range(7, -1, -1):
            for row in range(start, min(rows, start + 16)):
                known = levels[np.uint64(row)]
                trial = bytes_of(known | 1 << bit)
                found = 0
                for column in range(0, used, LANES):
                    found += count(load(plot, row * width + column) >= trial)
                levels[np.uint64(row)] = known | np.int64(found >= wanted) << bit
    return levels


@kernel
def column_levels(plot: np.ndarray, used: int, wanted: int) -> np.ndarray:
    """The level of each column's `wanted`-th highest point, found bit by bit."""
    rows, width = plot.shape
    levels = _aligned_bytes(used)
    one = bytes_of(1)
    for column in range(0, used, LANES):
        level = bytes_of(0)
        for bit in range(7, -1, -1):
            trial = level + bytes_of(1 << bit)
            found = shorts_of(0)
            for start in range(0, rows, 508):  # A byte counts to 255.
                stop = min(rows, start + 508)
                even = odd = bytes_of(0)
                for row in range(start, stop - 1, 2):
                    even = select(load(plot, row * width + column) >= trial, even + one, even)
                    odd = select(load(plot, (row + 1) * width + column) >= trial, odd + one, odd)
                if stop % 2:
                    even = select(load(plot, (stop - 1) * width + column) >= trial, even + one, even)
                found = found + widen(even) + widen(odd)
            level = select(found >= shorts_of(wanted), trial, level)
        store(levels, column, maximum(level, bytes_of(_LEAST_LEVEL)))
    return levels


@kernel
def longest_path(plot: np.ndarray, by_row: np.ndarray, by_column: np.ndarray, scores: np.ndarray) -> int:
    """Qmax in half points, where a point recurs if it reaches its row's and its column's level.

    `scores` is zeroed int16 rows, `MARGIN` wider than `by_column`. Three rows are enough; with two more than the
    plot has, it keeps every point's score.
    """
    rows, width = plot.shape
    depth, stride = scores.shape
    best = zero = shorts_of(0)
    now, last, second_last = 0, depth - 1, depth - 2
    for row in range(rows):
        row_level = bytes_of(by_row[row])
        for column in range(0, len(by_column), LANES):
            recurs = load(plot, row * width + column) >= maximum(row_level, load(by_column, column))
            at = MARGIN + column
            reach = maximum(load(scores, last * stride + at - 1), load(scores, last * stride + at - 2))
            reach = maximum(reach, load(scores, second_last * stride + at - 1))
            score = select(recurs, reach + shorts_of(2), maximum(reach - shorts_of(1), zero))
            store(scores, now * stride + at, score)
            best = maximum(best, score)
        now, last, second_last = (now + 1 if now + 1 < depth else 0), now, last
    return largest_lane(best)


@kernel
def longest_wide_path(plot: np.ndarray, by_row: np.ndarray, by_column: np.ndarray) -> int:
    """Dmax in half points: steps of up to three in one song, which also earn the recurrences that they skip."""
    rows, width = plot.shape
    stride = MARGIN + len(by_column)
    scores, earned = short_rows(4, stride), short_rows(4, stride)
    best = zero = shorts_of(0)
    for row in range(rows):
        now, last = row % 4 * stride + MARGIN, (row + 3) % 4 * stride + MARGIN
        second_last, third_last = (row + 2) % 4 * stride + MARGIN, (row + 1) % 4 * stride + MARGIN
        for column in range(0, len(by_column), LANES):
            recurs = load(plot, row * width + column) >= maximum(bytes_of(by_row[row]), load(by_column, column))
            store(earned, now + column, select(recurs, shorts_of(2), zero))
        for column in range(0, len(by_column), LANES):
            above, left = load(earned, last + column), load(earned, now + column - 1)
            farther_down = load(scores, third_last + column - 1) + load(earned, second_last + column)
            farther_across = load(scores, last + column - 3) + load(earned, now + column - 2)
            down = maximum(load(scores, second_last + column - 1), farther_down) + above
            across = maximum(load(scores, last + column - 2), farther_across) + left
            reach = maximum(load(scores, last + column - 1), maximum(down, across))
            reach = select(reach >= shorts_of(_HIGHEST_SCORE), shorts_of(_HIGHEST_SCORE), reach)
            recurs = load(earned, now + column) >= shorts_of(2)
            score = select(recurs, reach + shorts_of(2), maximum(reach - shorts_of(1), zero))
            store(scores, now + column, score)
            best = maximum(best, score)
    return largest_lane(best)


@kernel
def largest_lane(vector: object) -> int:
    values = np.empty(LANES, np.int16)
    store(values, 0, vector)
    return int(values.max())


@kernel
def recurrence(
    first: np.ndarray, second: np.ndarray, shift: int, mean_product: float, stack: int, kappa: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A plot with the levels that its rows' and columns' nearest share `kappa` reach."""
    plot = similarity_plot(first, second, shift, stack, mean_product)
    used = -(-len(second) // LANES) * LANES
    by_row = row_levels(plot, used, max(1, round(kappa * (len(second) - stack + 1))))
    by_column = column_levels(plot, used, max(1, round(kappa * len(plot))))
    return plot, by_row, by_column


@kernel
def best_key(first: np.ndarray, second: np.ndarray) -> int:
    """The semitones that the second song is above the first, by their mean frames."""
    return int(key_fit(mean_frame(first), mean_frame(second)).argmax())


@kernel
def scores_in_keys(first: np.ndarray, second: np.ndarray, shifts: np.ndarray, stack: int, kappa: float) -> np.ndarray:
    """Qmax for each key shift. A shift of -1 is the one in which the mean frames agree best."""
    scores = np.zeros(len(shifts))
    if min(len(first), len(second)) < stack:
        return scores
    fit = key_fit(mean_frame(first), mean_frame(second))
    for index in range(len(shifts)):
        shift = int(fit.argmax()) if shifts[index] < 0 else shifts[index]
        plot, by_row, by_column = recurrence(first, second, shift, fit[shift], stack, kappa)
        scores[index] = longest_path(plot, by_row, by_column, short_rows(3, MARGIN + len(by_column))) / 2
    return scores


@kernel
def dmax(first: np.ndarray, second: np.ndarray, stack: int, kappa: float) -> float:
    """Dmax of two songs, in the key in which their mean frames agree best."""
    if min(len(first), len(second)) < stack:
        return 0.0
    fit = key_fit(mean_frame(first), mean_frame(second))
    return longest_wide_path(*recurrence(first, second, int(fit.argmax()), fit.max(), stack, kappa)) / 2


@kernel
def sketch_scores(sketch: np.ndarray, frames: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Score a sketch against those at `rows`, by Qmax relative to their lengths.

    Each is aligned in the likeliest key, and in the next if that is close.
    """
    scores, mean, stack = np.zeros(len(rows)), mean_frame(sketch), 3
    for index in range(len(rows)):
        other = frames[starts[rows[index]] : starts[rows[index] + 1]]
        if min(len(sketch), len(other)) >= stack:
            fit = key_fit(mean, mean_frame(other))
            close = fit.max() - 0.5 * (fit.max() - fit.mean())
            for _ in range(2):
                shift = int(fit.argmax())
                if fit[shift] >= close:
                    plot, by_row, by_column = recurrence(sketch, other, shift, fit[shift], stack, 0.06)
                    score = longest_path(plot, by_row, by_column, short_rows(3, MARGIN + len(by_column)))
                    scores[index], fit[shift] = max(scores[index], score), -np.inf
        scores[index] = (scores[index] + 1) / (1 + len(sketch) * len(other)) ** 0.25
    return scores
