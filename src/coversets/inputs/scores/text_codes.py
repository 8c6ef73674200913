"""Numbering the distinct texts of very long columns. Polars' own categories take twice as long."""

import numpy as np
import polars as pl

from coversets.runtime.compiled import kernel
from coversets.runtime.primitives import prefetch

_ROWS_AT_ONCE, _AHEAD = 1 << 18, 16
_CODE_BITS = np.uint64(32)
_CODE = np.uint64(0xFFFFFFFF)


def coded_texts(frame: pl.LazyFrame, columns: tuple[str, ...], rows: int) -> tuple[pl.Series, list[np.ndarray]]:
    """The distinct texts, null among them, and each column as rows of those.

    Texts are told apart by 96 bits of hash. Among 200 million, two agree by chance in one of 10¹² runs.
    """
    texts = {name: pl.col(name).cast(pl.String) for name in columns}
    hashes = {f"{name} {seed}": text.hash(seed) for name, text in texts.items() for seed in (1, 2)}
    codes, slots = [np.empty(rows, np.int32) for _ in columns], np.zeros((1, 2), np.uint64)
    distinct, count, start = [pl.Series(dtype=pl.String)], 0, 0
    for batch in frame.select(**texts, **hashes).collect_batches(chunk_size=_ROWS_AT_ONCE, engine="streaming"):
        for name, column in zip(columns, codes, strict=True):
            slots = _with_room(slots, count + len(batch))
            keys, checks = (batch[f"{name} {seed}"].to_numpy() for seed in (1, 2))
            new = _number(slots, count, keys, checks, column[start : start + len(batch)])
            distinct.append(batch[name].gather(new).alias("") + "")  # A copy, so that the batch can go.
            count += len(new)
        start += len(batch)
    return pl.concat(distinct, rechunk=True), codes


def _with_room(slots: np.ndarray, count: int) -> np.ndarray:
    """A slot holds a key, and then a check above its code plus 1. All zeros is a free one."""
    if 3 * count < 2 * len(slots):
        return slots
    larger = np.zeros((1 << (2 * count).bit_length(), 2), np.uint64)
    _move(slots, larger)
    return larger


@kernel
def _move(slots: np.ndarray, larger: np.ndarray) -> None:
    mask = len(larger) - 1
    for old in range(len(slots)):
        if slots[old, 1]:
            slot = np.int64(slots[old, 0]) & mask
            while larger[slot, 1]:
                slot = (slot + 1) & mask
            larger[slot, 0], larger[slot, 1] = slots[old, 0], slots[old, 1]


@kernel
def _number(slots: np.ndarray, count: int, keys: np.ndarray, checks: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Fill `codes`, and return the rows whose text is new."""
    mask, flat, new, added = len(slots) - 1, slots.reshape(-1), np.empty(len(keys), np.uint32), 0
    for row in range(len(keys)):
        if row and keys[row] == keys[row - 1] and checks[row] == checks[row - 1]:  # A query's rows come together.
            codes[row] = codes[row - 1]
            continue
        prefetch(flat, 2 * (np.int64(keys[min(row + _AHEAD, len(keys) - 1)]) & mask))
        slot, check = np.int64(keys[row]) & mask, checks[row] >> _CODE_BITS
        while slots[slot, 1] and (slots[slot, 0] != keys[row] or slots[slot, 1] >> _CODE_BITS != check):
            slot = (slot + 1) & mask
        if not slots[slot, 1]:
            new[added], added = row, added + 1
            slots[slot, 0], slots[slot, 1] = keys[row], check << _CODE_BITS | np.uint64(count + added)
        codes[row] = np.int64(slots[slot, 1] & _CODE) - 1
    return new[:added]
