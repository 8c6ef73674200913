"""Made-up songs and arrangements of them, for the demo and the tests."""

from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

RATE = 16_000
_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 3, 5, 7, 9, 10), (0, 2, 4, 5, 7, 9, 10))
_FORMS = ("ABAB", "AABAB", "ABCAB", "BABCB", "ABABC", "ABCB")
_CODECS = {".flac": "flac", ".mp3": "mp3", ".m4a": "aac", ".opus": "libopus", ".wav": "pcm_s16le"}
_WAVEFORM_SAMPLES = 1024

Note = tuple[float, float, int]  # Start and length in beats, and a MIDI pitch.


@dataclass(frozen=True)
class Section:
    """Eight bars of four beats."""

    melody: list[Note]
    chords: list[Note]
    bass: list[Note]


@dataclass(frozen=True)
class Arrangement:
    semitones: float = 0
    beats_per_minute: float = 112
    form: str = "ABAB"
    timbre: int = 0
    drums: float = 0.3


def compose(seed: int) -> dict[str, Section]:
    """A piece with sections A, B and C."""
    random = np.random.default_rng([seed, 1])
    scale, tonic = _SCALES[random.integers(len(_SCALES))], int(random.integers(12))

    def pitch(degree: int, octave: int) -> int:
        return 12 * (octave + degree // 7) + scale[degree % 7] + tonic

    piece = {}
    for name in "ABC":
        section, beat, degree = Section([], [], []), 0.0, int(random.integers(7))
        while beat < 32:
            length, root = min(float(random.choice([2, 4, 4])), 32 - beat), int(random.integers(7))
            borrowed = int(random.choice([-1, 0, 1], p=[0.12, 0.76, 0.12]))
            section.chords.extend((beat, length, 52 + (pitch(root + step, 0) + borrowed) % 12) for step in (0, 2, 4))
            section.bass.extend(
                (beat + half, 2, 38 + (pitch(root, 0) + borrowed) % 12) for half in range(0, int(length), 2)
            )
            end = beat + length
            while beat < end:
                held = min(float(random.choice([0.5, 1, 1, 2])), end - beat)
                degree = int(np.clip(degree + random.integers(-3, 4), 0, 9))
                section.melody.append((beat, held, pitch(degree, 5) + borrowed))
                beat += held
        piece[name] = section
    return piece


def arrange(seed: int) -> Arrangement:
    """A random key, tempo, form and sound in which to play a piece."""
    random = np.random.default_rng([seed, 2])
    return Arrangement(
        semitones=int(random.integers(-5, 7)) + random.uniform(-0.2, 0.2),
        beats_per_minute=random.uniform(96, 132),
        form=_FORMS[random.integers(len(_FORMS))],
        timbre=int(random.integers(1 << 30)),
        drums=random.uniform(0, 0.6),
    )


def render(piece: dict[str, Section], arrangement: Arrangement) -> np.ndarray:
    """Play a piece in an arrangement, as mono float32 samples at `RATE`."""
    random = np.random.default_rng([arrangement.timbre, 3])
    beat = 60 / arrangement.beats_per_minute * RATE
    voices = [
        (_waveform(random), random.uniform(0.5, 4), random.uniform(0.7, 1.3) * level) for level in (1.0, 0.5, 0.9)
    ]
    rendered = {}
    for name in sorted(set(arrangement.form)):
        sound = np.zeros(int(32 * beat) + 2, np.float32)
        for notes, (waveform, decay, level) in zip(
            (piece[name].melody, piece[name].chords, piece[name].bass), voices, strict=True
        ):
            for start, length, note in notes:
                time = np.arange(int(length * beat), dtype=np.float32) / RATE
                frequency = 440 * 2 ** ((note + arrangement.semitones - 69) / 12)
                envelope = level * np.exp(-decay * time) * np.minimum(1, 80 * np.minimum(time, time[::-1]))
                at = int(start * beat)
                sound[at : at + len(time)] += (
                    envelope * waveform[(time * (frequency * _WAVEFORM_SAMPLES)).astype(np.int32) % _WAVEFORM_SAMPLES]
                )
        hit = np.exp(-np.arange(int(beat / 3)) / 300)
        for count in range(32):
            sound[int(count * beat) :][: len(hit)] += arrangement.drums * hit * random.normal(size=len(hit))
        rendered[name] = sound
    sound = np.concatenate([rendered[name] for name in arrangement.form])
    return 0.8 * sound / np.abs(sound).max()


def _waveform(random: np.random.Generator) -> np.ndarray:
    harmonics = np.arange(1, 7)
    strengths = harmonics ** -random.uniform(0.8, 2) * random.uniform(0.4, 1, len(harmonics))
    phases = 2 * np.pi * np.outer(harmonics, np.arange(_WAVEFORM_SAMPLES)) / _WAVEFORM_SAMPLES
    return (strengths @ np.sin(phases)).astype(np.float32)


def write_audio(path: Path, samples: np.ndarray, tags: dict[str, str] | None = None, rate: int = RATE) -> None:
    """Encode mono samples in the format that the suffix names."""
    with path.open("wb") as file, av.open(file, "w") as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(_CODECS[path.suffix.lower()], rate=rate, layout="mono")
        assert isinstance(stream, av.AudioStream)
        for start in range(0, len(samples), 1 << 16):
            frame = av.AudioFrame.from_ndarray(
                samples[None, start : start + (1 << 16)].astype(np.float32), "flt", "mono"
            )
            frame.sample_rate, frame.pts = rate, start
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
