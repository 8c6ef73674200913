"""From decoded frames, of any rate and channels, to blocks of mono float32 samples."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import cast

import av
import numpy as np
from av.audio.frame import format_dtypes

_BLOCK = 1 << 16  # The resampler is slow on single packets, and on whole files.
_MOST_PLACED = 8  # Channels.
_STRIDE = 251  # Polarity shows in a few of the samples.


def joined(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """The frames, joined into blocks of about `_BLOCK` samples."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # The rate or the channels changed, as where two files were joined.
            if (block := queue.read()) is not None:
                yield block
            queue = av.AudioFifo()
            queue.write(frame)
        if queue.samples >= _BLOCK and (block := queue.read()) is not None:
            yield block
    if (block := queue.read()) is not None:
        yield block


def mono_samples(blocks: Iterable[av.AudioFrame], rate: int, *, is_inverted: bool = False) -> Iterator[np.ndarray]:
    """Mix and resample. With `is_inverted`, the right channel of stereo is first turned over."""
    for _, alike in _by_form(blocks):
        resampler, weights = av.AudioResampler("flt", "mono", rate), None
        for block in alike:
            block.pts, channels = None, block.layout.nb_channels
            if is_inverted and channels == 2:
                weights = np.array([1, -1]) / np.sqrt(2)
            try:
                frames = resampler.resample(block if weights is None else _mixed(block, weights))
            except av.FFmpegError:  # FFmpeg mixes only channels whose places it knows or can guess.
                resampler, weights = av.AudioResampler("flt", "mono", rate), np.full(channels, 1 / channels)
                frames = resampler.resample(_mixed(block, weights))
            for frame in frames:
                yield frame.to_ndarray()[0]


def stereo_samples(blocks: Iterable[av.AudioFrame], rate: int) -> Iterator[np.ndarray]:
    """For listening: 16 bits, as (samples, 2)."""
    for _, alike in _by_form(blocks):
        resampler = av.AudioResampler("s16", "stereo", rate)
        for block in alike:
            block.pts, channels = None, block.layout.nb_channels
            for frame in resampler.resample(
                block if channels <= _MOST_PLACED else _mixed(block, np.full(channels, 1 / channels))
            ):
                yield frame.to_ndarray().reshape(-1, 2)


def _by_form(blocks: Iterable[av.AudioFrame]) -> Iterator[tuple[tuple, Iterator[av.AudioFrame]]]:
    return groupby(blocks, lambda block: (block.format.name, block.layout.name, block.sample_rate))


def _mixed(block: av.AudioFrame, weights: np.ndarray) -> av.AudioFrame:
    (packed,) = av.AudioResampler("flt").resample(block)
    samples = packed.to_ndarray().reshape(-1, len(weights)) @ weights.astype(np.float32)
    mixed = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    mixed.sample_rate = block.sample_rate
    return mixed


def _some_pairs(block: av.AudioFrame) -> np.ndarray:
    """Every `_STRIDE`th sample of stereo, as (2, samples), with no copy of the others."""
    kind, planes = format_dtypes[block.format.name], block.planes
    views = [
        np.frombuffer(cast(bytes, plane), kind, 2 * block.samples // len(planes)).reshape(block.samples, -1)
        for plane in planes
    ]
    return np.concatenate([view[::_STRIDE].T for view in views], dtype=float)


class Polarity:
    """Measures how far the two channels of stereo agree, as its blocks pass."""

    def __init__(self) -> None:
        self._products = np.zeros((2, 2))

    def noting(self, blocks: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
        for block in blocks:
            if block.layout.nb_channels == 2 and block.format.name in format_dtypes:
                pairs = _some_pairs(block)
                if (np.abs(pairs) < 1e15).all():  # Floating-point files can hold NaN and worse.
                    pairs -= pairs.mean(axis=1, keepdims=True)
                    self._products += pairs @ pairs.T
            yield block

    @property
    def agreement(self) -> float:
        """1 for equal channels, 0 for unrelated ones or no stereo, and -1 for channels that cancel."""
        return float(2 * self._products[0, 1] / (self._products.trace() or 1))
