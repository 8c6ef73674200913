"""Changes to a recording that must not stop it from matching itself. Sound is mono float32 at `RATE`."""

from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
import scipy.signal

from coversets.audio import decode
from coversets.audio.container import open_audio
from coversets.core.features import SAMPLE_RATE
from coversets.core.tracks import Track

RATE = SAMPLE_RATE


class Altered(NamedTuple):
    sound: np.ndarray
    semitones: float = 0
    tempo: float = 1


def read(path):
    with open_audio(path) as container:
        return np.concatenate(list(decode.Decoding(Track(path), container).samples(RATE)))


def stretched(sound, tempo):
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=RATE, format="flt", layout="mono", time_base=Fraction(1, RATE))
    graph.link_nodes(source, graph.add("atempo", f"{tempo:.5f}"), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "flt", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    graph.push(frame)
    graph.push(None)
    parts = []
    try:
        while True:
            parts.append(graph.pull().to_ndarray()[0])
    except av.error.EOFError:
        return np.concatenate(parts)


def shifted(sound, semitones):
    speed = Fraction(2 ** (semitones / 12)).limit_denominator(200)
    return stretched(scipy.signal.resample_poly(sound, speed.denominator, speed.numerator), 1 / float(speed))


def alterations(sound, other, random):
    for semitones in (-5, 6, 0.5):
        yield f"{semitones:+} semitones", Altered(shifted(sound, semitones), semitones=semitones)
    for tempo in (0.6, 0.8, 1.3, 1.7):
        yield f"tempo {tempo}", Altered(stretched(sound, tempo), tempo=tempo)
    yield "3 semitones up at tempo 1.7", Altered(stretched(shifted(sound, 3), 1.7), 3, 1.7)
    yield "another song before it", Altered(np.concatenate([other, sound]))
    start = len(sound) // 3 + int(random.integers(RATE))
    yield "cut to 45 seconds", Altered(sound[start : start + 45 * RATE])
    room = np.r_[1, 0.03 * random.normal(size=RATE) * np.exp(-np.arange(RATE) / (0.2 * RATE))]
    echoing = scipy.signal.fftconvolve(sound, room)
    yield "reverberation and noise at 5 dB", Altered(echoing + 0.56 * echoing.std() * random.normal(size=len(echoing)))
    brighter = np.tanh(2 * scipy.signal.lfilter([1, -0.6], 1, sound) / np.abs(sound).max())
    yield "remastered", Altered(np.r_[np.zeros(int(random.integers(RATE))), brighter])
    yield "a minute edited out", Altered(np.r_[sound[:start], sound[start + 60 * RATE + 321 :]])
