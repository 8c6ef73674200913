"""One audio file's features and tags: the task that runs for every file."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from coversets.audio import spectrum
from coversets.audio.beats import PREFERRED_TEMPOS, beat_chromas, noting_bands
from coversets.audio.chroma import chroma_of, fold, pool
from coversets.audio.views import as_view, views_of
from coversets.core.defaults import LEAST_CLIP_SECONDS, LEAST_SECONDS, LONGEST_MINUTES
from coversets.core.errors import InputError
from coversets.core.features import BEATS, CHROMA, HARMONY, SAMPLE_RATE, VIEWS, FeatureKind
from coversets.core.tracks import Track
from coversets.core.unit import unit
from coversets.runtime.progress import log


class Limits(NamedTuple):
    max_minutes: float
    least_seconds: float = LEAST_SECONDS


QUERY_LIMITS = Limits(LONGEST_MINUTES, LEAST_CLIP_SECONDS)


class Analysis(NamedTuple):
    """`digest` identifies the sound, whatever the file's name and tags."""

    features: list[np.ndarray]
    digest: bytes
    tags: dict[str, Any]  # With facts about the sound, such as its `seconds`.


class Sound(NamedTuple):
    """A decoded file. `bands` is empty unless it was asked for."""

    semitones: spectrum.Semitones
    bands: list[np.ndarray]
    digest: bytes
    tags: dict[str, Any]


def read_sound(track: Track, max_minutes: float, *, needs_bands: bool = False, is_inverted: bool = False) -> Sound:
    """Decode a file. Only the whole of it shows that a channel is inverted, so such a file is decoded twice."""
    from coversets.audio import container, decode  # PyAV is slow to load, and only audio needs it.

    digest, bands = hashlib.sha256(), list[np.ndarray]()
    with container.open_audio(track.path) as opened:
        decoding = decode.Decoding(track, opened)
        _check_length((track.end or decoding.stated_seconds) - track.start, max_minutes)
        blocks = _watched(decoding.samples(SAMPLE_RATE, is_inverted=is_inverted), max_minutes, digest.update)
        pitches = spectrum.pitch_spectrum(noting_bands(blocks, bands) if needs_bands else blocks)
        tags = decoding.facts(len(pitches) / spectrum.FRAME_RATE)
    if decoding.is_inverted and not is_inverted:
        return read_sound(track, max_minutes, needs_bands=needs_bands, is_inverted=True)
    return Sound(spectrum.semitones(pitches), bands, digest.digest()[:16], tags)


def read_windows(
    track: Track, rate: int, starts: Sequence[int], length: int, *, is_inverted: bool = False
) -> np.ndarray:
    """Some stretches of a file's samples, as (stretches, `length`). Past its end they are silent."""
    from coversets.audio import container, decode

    windows, at = np.zeros((len(starts), length), np.float32), 0
    with container.open_audio(track.path) as opened:
        decoding = decode.Decoding(track, opened)
        for block in decoding.samples(rate, is_inverted=is_inverted):
            for window, start in zip(windows, starts, strict=True):
                if (first := max(at, start)) < (stop := min(at + len(block), start + length)):
                    window[first - start : stop - start] = block[first - at : stop - at]
            if (at := at + len(block)) >= max(starts) + length:
                break
    if decoding.is_inverted and not is_inverted:
        return read_windows(track, rate, starts, length, is_inverted=True)
    return np.nan_to_num(windows).clip(-1, 1)


def skimmed_tags(track: Track, seconds: float) -> dict[str, Any] | None:
    """The tags of a file of which `seconds` were once decoded, at little cost. None if it must be decoded again."""
    from coversets.audio import container, decode

    with container.open_audio(track.path) as opened:
        decoding = decode.Decoding(track, opened)
        decoding.skim()
        return decoding.facts(seconds) if decoding.is_plain(seconds) else None


def warn_if_partial(name: object, tags: Mapping[str, Any]) -> None:
    """Name a file that decoded only in part, with how much of it was used."""
    if "whole_seconds" in tags:
        whole = tags["whole_seconds"]
        used = f"{tags['seconds']:.0f} of its {whole:.0f} s" if whole else f"the first {tags['seconds']:.0f} s"
        log.warning(f"{name}: decodes only in part, so {used} were used")


class _Extraction(NamedTuple):
    """How one kind of feature is made: from semitones and the bands that beats need, or from chroma and its rate."""

    of_audio: Callable[[spectrum.Semitones, list[np.ndarray]], list[np.ndarray]]
    of_chroma: Callable[[np.ndarray, float], list[np.ndarray]]
    needs_bands: bool = False


def _one_view(frames: np.ndarray, rate: float) -> list[np.ndarray]:
    return [as_view(pool(frames, rate / VIEWS.rate))]


def _steady_beats(frames: np.ndarray, rate: float) -> list[np.ndarray]:
    """Stand-ins for beats, which chroma lacks: frames at two steady tempos."""
    return [unit(np.sqrt(pool(frames, rate * 60 / tempo).clip(min=0))) for tempo in PREFERRED_TEMPOS]


_EXTRACTIONS = {
    VIEWS.name: _Extraction(lambda semitones, _: [views_of(semitones)], _one_view),
    HARMONY.name: _Extraction(
        lambda semitones, _: _one_view(fold(semitones.clarity, 40, 96), spectrum.FRAME_RATE), _one_view
    ),
    CHROMA.name: _Extraction(
        lambda semitones, _: [chroma_of(semitones)], lambda frames, rate: [unit(pool(frames, rate / CHROMA.rate))]
    ),
    BEATS.name: _Extraction(
        lambda semitones, bands: beat_chromas(semitones, np.concatenate(bands)), _steady_beats, needs_bands=True
    ),
}


def analyse(track: Track, feature: FeatureKind, limits: Limits) -> Analysis:
    """An audio file's features, digest and tags. The `InputError` gives the reason alone, without the path."""
    extraction = _EXTRACTIONS[feature.name]
    semitones, bands, digest, tags = read_sound(track, limits.max_minutes, needs_bands=extraction.needs_bands)
    if len(semitones.clarity) < 2:
        raise InputError("not readable as audio" if track.is_whole else "starts after its file has ended")
    _check_sounding(semitones.clarity, spectrum.FRAME_RATE, limits)
    return Analysis(extraction.of_audio(semitones, bands), digest, tags)


def analyse_chroma(frames: np.ndarray, rate: float, feature: FeatureKind, limits: Limits) -> Analysis:
    """Features from another tool's chroma, which has `rate` frames a second."""
    _check_length(len(frames) / rate, limits.max_minutes)
    frames = frames - frames.min(axis=1, keepdims=True).clip(max=0)  # Decibels, or centred values.
    _check_sounding(frames, rate, limits)
    return Analysis(_EXTRACTIONS[feature.name].of_chroma(frames, rate), b"", {"seconds": len(frames) / rate})


def _check_sounding(frames: np.ndarray, rate: float, limits: Limits) -> None:
    seconds = np.count_nonzero(frames.any(axis=1)) / rate
    if seconds == 0:
        raise InputError("silent")
    if seconds < limits.least_seconds:
        raise InputError(f"too short: {seconds:.1f} s of sound, and {limits.least_seconds:g} s are needed")


def _check_length(seconds: float, max_minutes: float) -> None:
    if seconds > 60 * max_minutes:
        raise InputError(f"too long: over {max_minutes:g} minutes (see --max-minutes, or `coversets setlist`)")


def _watched(blocks: Iterable[np.ndarray], max_minutes: float, digest: Callable[[bytes], None]) -> Iterator[np.ndarray]:
    total = 0
    for block in blocks:
        digest(block[-total % 16 :: 16].tobytes())  # A sample of the samples is as telling, and quicker.
        total += len(block)
        _check_length(total / SAMPLE_RATE, max_minutes)
        yield block
