"""A recording of several songs, such as a concert, read a little at a time: its views, and where songs may change."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from coversets.audio import spectrum
from coversets.audio.chroma import pool
from coversets.audio.views import plain_views
from coversets.core.defaults import SETLIST_HOURS
from coversets.core.errors import InputError
from coversets.core.features import SAMPLE_RATE, VIEWS
from coversets.core.tracks import Track
from coversets.core.unit import unit
from coversets.runtime.progress import step

_PART = 320  # Frames of the spectrum: half a minute, which has a tuning of its own.
_HELD, _BANDS = 3, 12  # A note lasts so many frames, and noise and talk do not.
_SMOOTHING, _CONTEXT = 13, 108  # Frames of the views: 3 and 25 seconds.


class Programme(NamedTuple):
    """All by frames of the views. `change` is up to about 2 where one song ends or another starts."""

    plain_views: np.ndarray
    is_music: np.ndarray
    change: np.ndarray


def programme_or_problem(path: Path) -> Programme | str:
    try:
        return read_programme(path)
    except InputError as error:
        return str(error)


def read_programme(path: Path, *, is_inverted: bool = False) -> Programme:
    """The `InputError` gives the reason alone, without the path."""
    from coversets.audio import container, decode

    parts, tuning = list[np.ndarray](), 0.0
    with container.open_audio(path) as opened:
        decoding = decode.Decoding(Track(path), opened)
        with step("Listening", decoding.stated_seconds or None) as advance:
            for pitches in _in_parts(spectrum.pitch_frames(decoding.samples(SAMPLE_RATE, is_inverted=is_inverted))):
                if max(decoding.stated_seconds, len(parts) * _PART / spectrum.FRAME_RATE) > 3600 * SETLIST_HOURS + 60:
                    raise InputError(f"too long: over {SETLIST_HOURS} hours")
                semitones = spectrum.semitones(pitches, tuning)
                parts.append(_described(pitches, semitones))
                tuning = semitones.tuning
                advance(len(pitches) / spectrum.FRAME_RATE)
    if decoding.is_inverted and not is_inverted:
        return read_programme(path, is_inverted=True)
    if sum(map(len, parts)) < _SMOOTHING:
        raise InputError("not readable as audio")
    views, bands, steadiness = np.hsplit(np.concatenate(parts), [36, 36 + _BANDS])
    steadiness = scipy.ndimage.uniform_filter1d(steadiness[:, 0], _SMOOTHING)
    is_music = steadiness > np.clip(0.4 * np.quantile(steadiness, 0.7), 0.1, 0.2)
    return Programme(views, is_music, _change(views, bands, is_music))


def _in_parts(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    pending: list[np.ndarray] = []
    for block in frames:
        pending.append(block)
        while sum(map(len, pending)) >= 2 * _PART:  # The last part takes the rest, so that none is short.
            part, *pending = np.split(np.concatenate(pending), [_PART])
            yield part
    if sum(map(len, pending)) > 2 * _HELD:
        yield np.concatenate(pending)


def _described(pitches: np.ndarray, semitones: spectrum.Semitones) -> np.ndarray:
    """The plain views, the levels of some bands, and how far the notes are held."""
    notes = unit(semitones.clarity - semitones.clarity.mean(axis=1, keepdims=True))
    held = np.pad((notes[_HELD:] * notes[:-_HELD]).sum(axis=1), (1, _HELD - 1), "edge")
    bands = np.log(pitches.reshape(len(pitches), _BANDS, -1).mean(axis=2) + 1e-2)
    return np.hstack([plain_views(semitones), pool(np.c_[bands, held], VIEWS.pooling) / np.float32(VIEWS.pooling)])


def _change(views: np.ndarray, bands: np.ndarray, is_music: np.ndarray) -> np.ndarray:
    """How far the key and the sound before each frame differ from those after it, and whether the music pauses."""

    def across(values: np.ndarray) -> np.ndarray:
        sums = np.cumsum(np.pad(values, ((_CONTEXT + 1, _CONTEXT), (0, 0)), "reflect"), axis=0, dtype=np.float64)
        steps = sums[2 * _CONTEXT :] + sums[: -2 * _CONTEXT] - 2 * sums[_CONTEXT:-_CONTEXT]
        distances = np.linalg.norm(steps[: len(values)], axis=1)
        return distances / (np.quantile(distances, 0.98) + 1e-9)

    novelty = (across(unit(views[:, :12])) + across(bands - bands.mean(axis=1, keepdims=True))) / 2
    return novelty.clip(max=1.2) + scipy.ndimage.uniform_filter1d(~is_music, 2 * _SMOOTHING, output=np.float64)
