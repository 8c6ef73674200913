"""One audio file's features and tags: the task that runs for every file."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from coversets.audio import decode, spectrum
from coversets.audio.beats import beat_chromas, noting_bands
from coversets.audio.chroma import chroma_of
from coversets.errors import InputError

MIN_SECONDS = 10
MAX_MINUTES = 75.0


class Analysis(NamedTuple):
    features: list[np.ndarray]
    tags: dict[str, str]


def read_semitones(
    path: Path, max_minutes: float, bands: list[np.ndarray] | None = None
) -> tuple[np.ndarray, dict[str, str]]:
    with decode.open_audio(path) as container:
        blocks = _limited(decode.samples(container), max_minutes)
        blocks = blocks if bands is None else noting_bands(blocks, bands)
        return spectrum.semitones(spectrum.pitch_spectrum(blocks)), decode.read_tags(container)


def analyse(path: Path, feature: str, max_minutes: float) -> Analysis | str:
    """The analysis for a scorer's kind of feature, or the reason why there is none."""
    bands: list[np.ndarray] = []
    try:
        semitones, tags = read_semitones(path, max_minutes, bands if feature == "beats" else None)
    except InputError as error:
        return str(error)
    seconds = semitones.any(axis=1).sum() / spectrum.FRAME_RATE
    if seconds == 0:
        return "silent" if len(semitones) > 1 else "not readable as audio"
    if seconds < MIN_SECONDS:
        return f"too short: {seconds:.1f} s of sound, and {MIN_SECONDS} s are needed"
    return Analysis(
        beat_chromas(semitones, np.concatenate(bands)) if feature == "beats" else [chroma_of(semitones)], tags
    )


def _limited(blocks: Iterable[np.ndarray], max_minutes: float) -> Iterator[np.ndarray]:
    total = 0
    for block in blocks:
        total += len(block)
        if total > max_minutes * 60 * decode.RATE:
            raise InputError(f"too long: over {max_minutes:g} minutes (see --max-minutes)")
        yield block
