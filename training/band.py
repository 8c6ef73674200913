"""A made-up band for training: short mixes of a singer or a lead instrument, chords, bass and drums."""

import numpy as np
import scipy

from coversets.core.features import HOP, SAMPLE_RATE
from training.simulator import log_uniform

FRAMES = 64
SECONDS = FRAMES * HOP / SAMPLE_RATE
_TABLE, _CONTROL = 1024, 32  # Samples in a waveform, and between two points of a pitch curve.
_SCALES = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 3, 5, 7, 8, 11)
_VOWELS = np.array(
    [(730, 1090), (530, 1840), (300, 2250), (570, 840), (320, 870), (660, 1720), (500, 1400), (400, 1950)]
)


def hertz(note):
    return 440 * 2 ** ((note - 69) / 12)


def play(track, start, pitches, first, last, loudness):
    """Add a tone. `pitches` and `loudness` are curves, and its partials' strengths go from `first` to `last`."""
    at = int(start * SAMPLE_RATE)
    count = min(len(pitches) * _CONTROL, len(track) - at)
    if min(count, at + count) <= 0:
        return
    steps = np.repeat(hertz(pitches) * (_TABLE / SAMPLE_RATE), _CONTROL)[:count]
    places = (np.cumsum(steps) + at).astype(np.int32) & (_TABLE - 1)
    begin, end = (
        scipy.fft.irfft(np.r_[0, partials] * _TABLE / 2, _TABLE).astype(np.float32) for partials in (first, last)
    )
    share = np.linspace(0, 1, count, dtype=np.float32) ** 0.5
    wave = begin[places] + share * (end - begin)[places]
    tone = wave * np.repeat(loudness.astype(np.float32), _CONTROL)[:count]
    track[max(0, at) : at + count] += tone[max(0, -at) :]


def times_of(seconds):
    return np.arange(max(4, int(seconds * SAMPLE_RATE / _CONTROL))) * (_CONTROL / SAMPLE_RATE)


def partials_of(note):
    return hertz(note) * np.arange(1, max(2, min(60, int(4200 / hertz(note)))) + 1)


def wander(random, times, rate):
    knots = random.normal(size=int(times[-1] * rate) + 3)
    return np.interp(times * rate + random.random(), np.arange(len(knots)), knots)


def shaped(times, attack, decay, release):
    return (
        np.minimum(1, (times + 0.002) / attack) * np.exp(-decay * times) * np.minimum(1, (times[-1] - times) / release)
    )


def instrument(random, is_bass=False):
    """A function that plays a note on a track: plucked, struck, bowed or blown, alone or in a section."""
    tilt, is_held = random.uniform(0.7, 2.2) if is_bass else random.uniform(0.1, 1.7), random.random() < 0.45
    colour = random.lognormal(0, random.uniform(0.1, 0.8), 60) * np.where(
        np.arange(60) % 2, random.choice([1, 1, 1, 0.2]), 1
    )
    colour[0] *= random.choice([1, 1, 0.5, 0.25])
    attack, decay = (log_uniform(random, 0.01, 0.2), 0) if is_held else (0.004, log_uniform(random, 0.6, 6))
    players = 1 if is_bass else random.choice([1, 1, 2])
    vibrato = random.uniform(0, 0.2) * (is_held and not is_bass and random.random() < 0.4)

    def note_on(track, start, seconds, note):
        times, count = times_of(seconds + 0.06), len(partials_of(note))
        first = colour[:count] * np.arange(1, count + 1) ** -tilt * random.lognormal(0, 0.25, count)
        first /= np.linalg.norm(first)
        last = first * np.arange(1, count + 1) ** (0 if is_held else -0.7)
        for _ in range(players):
            pitches = note + random.normal(0, 0.03 * players**2) + vibrato * np.sin(35 * times + random.uniform(0, 6))
            play(track, start, pitches, first, last, shaped(times, attack, decay, 0.06) * random.lognormal(0, 0.25))

    return note_on


def singer(random):
    """A function that sings a syllable on a track, sliding from the note before."""
    throat, tilt = random.uniform(0.9, 1.2), random.uniform(0, 1.1)
    vibrato, speed = random.choice([0.05, 0.25, 0.5, 0.8]) * random.uniform(0.5, 1.2), random.uniform(4.5, 7)
    looseness, before = log_uniform(random, 0.05, 0.4), [0.0]

    chest = log_uniform(random, 0.05, 0.6)

    def vowel(frequencies):
        formants = np.r_[_VOWELS[random.integers(len(_VOWELS))] * random.lognormal(0, 0.1, 2), 2550, 3300] * throat
        peaks = 1 / np.sqrt(1 + ((frequencies[:, None] - formants) / np.array([70, 90, 140, 200])) ** 2) ** 1.5
        strengths = (peaks @ [1, 1, 0.9, 0.6] + 0.06 + chest * (frequencies < formants[0])) * frequencies**-tilt
        return strengths * random.lognormal(0, 0.25, len(strengths)) / np.linalg.norm(strengths)

    def note_on(track, start, seconds, note):
        is_tied = random.random() < 0.4
        times = times_of(seconds + 0.03 if is_tied else max(0.6 * seconds, seconds - random.uniform(0.02, 0.1)))
        source = before[0] - note if is_tied and abs(before[0] - note) < 8 else -random.exponential(5 * looseness)
        pitches = note + source * np.exp(-times / log_uniform(random, 0.015, 0.08)) + random.normal(0, 0.6 * looseness)
        pitches += looseness * wander(random, times, 9)
        pitches += vibrato * np.sin(2 * np.pi * speed * times) * np.minimum(1, times / random.uniform(0.1, 0.6))
        pitches -= random.exponential(4 * looseness) * (not is_tied) * np.exp((times - times[-1]) / 0.04)
        loudness = shaped(times, 0.03, random.uniform(-0.3, 1), 0.04) * np.exp(0.2 * wander(random, times, 6))
        play(track, start, pitches, *(vowel(partials_of(note)) for _ in "ab"), loudness * random.lognormal(0, 0.3))
        before[0] = note

    return note_on


def tune(random, beat, notes, rest_share):
    """Start, length and note of a line that mostly moves by step."""
    start, place = -random.uniform(0, beat), random.integers(len(notes))
    lengths = [[0.25, 0.25, 0.5, 0.5, 1], [0.5, 0.5, 0.5, 1, 2], [0.5, 1, 1, 1, 2]][random.integers(3)]
    while start < SECONDS:
        length = max(0.13, beat * random.choice(lengths))
        place = int(np.clip(place + random.choice([-3, -2, -1, -1, 0, 0, 1, 1, 2, 3]), 0, len(notes) - 1))
        if random.random() < rest_share:
            length *= random.choice([1, 2, 4])
        else:
            yield start + random.normal(0, 0.015), length, notes[place]
        start += length


def strummed(random, beat, chords, lowest):
    """Start, length and note of the chords: held, repeated or broken."""
    manner, step, span = random.integers(3), beat * random.choice([0.5, 1, 1, 2]), random.integers(10, 22)
    for start, length, classes in chords:
        notes = [note for note in range(lowest, lowest + span) if note % 12 in classes]
        for at in [start] if manner == 0 else np.arange(start, start + length - 0.01, step / manner):
            held = length if manner == 0 else min(start + length - at, step * random.choice([0.6, 1, 1.5]))
            for note in notes if manner < 2 else [random.choice(notes)]:
                yield at + random.uniform(0, 0.02), held, note


def drums(random, beat, count):
    track = np.zeros(count, np.float32)
    for _ in range(random.integers(2, 5)):
        times = np.arange(int(0.3 * SAMPLE_RATE)) / SAMPLE_RATE
        pitch, sweep = log_uniform(random, 45, 260), np.exp(-times * 30) * random.uniform(0, 1.5) + 1
        noise = scipy.signal.lfilter([1], [1, -random.uniform(-0.3, 0.9)], random.normal(size=len(times)))
        hit = np.sin(2 * np.pi * pitch * np.cumsum(sweep) / SAMPLE_RATE) * (random.random() < 0.7)
        hit = (hit + noise * log_uniform(random, 0.05, 1.5)) * np.exp(-times * log_uniform(random, 7, 40))
        for start in np.arange(random.uniform(0, beat), SECONDS, beat * random.choice([0.5, 1, 2, 2])):
            part = track[int(start * SAMPLE_RATE) :][: len(hit)]
            part += hit[: len(part)]
    return track


def in_a_room(random, samples, most_echo):
    times = np.arange(int(log_uniform(random, 0.2, 2) * SAMPLE_RATE))
    echo = random.normal(size=len(times)) * np.exp(-6 * times / len(times))
    echo *= most_echo * log_uniform(random, 0.1, 1) / np.linalg.norm(echo)
    echo[0] = 1
    length = scipy.fft.next_fast_len(len(samples) + len(echo), real=True)
    frequencies = np.log(np.arange(length // 2 + 1) * SAMPLE_RATE / length + 20)
    gains = np.interp(frequencies, np.linspace(3.5, 8.6, 8), random.lognormal(0, 0.35, 8))
    gains *= 1 / (1 + np.exp(4 * (np.log(log_uniform(random, 20, 160)) - frequencies)))
    spectrum = scipy.fft.rfft(samples, length) * scipy.fft.rfft(echo.astype(np.float32), length) * gains
    return scipy.fft.irfft(spectrum, length)[: len(samples)]


def notes_by_frame(line):
    notes, times = np.zeros(FRAMES, np.int64), np.arange(FRAMES) * HOP / SAMPLE_RATE
    for start, length, note in line:
        notes[(times >= start) & (times < start + length)] = note
    return notes


def clip(seed, index):
    """Samples, and the melody's MIDI note at each frame of their spectrum, or 0."""
    random, count = np.random.default_rng([seed, index]), (FRAMES + 1) * HOP
    beat, scale = log_uniform(random, 0.35, 0.85), (np.array(_SCALES[random.integers(3)]) + random.integers(12)) % 12
    bar, shift = beat * random.choice([1, 2, 2, 4, 4]), random.uniform(0, beat)
    chords = [
        (start, bar, scale[(random.integers(7) + np.array([0, 2, 4, 6])[: random.choice([3, 3, 4])]) % 7])
        for start in np.arange(-shift, SECONDS, bar)
    ]

    tuning = random.uniform(-0.2, 0.2)

    def part(voice, line, decibels):
        track = np.zeros(count, np.float32)
        for start, length, note in line:
            voice(track, start, length, note + tuning)
        return track * (
            10 ** (decibels / 20) / (np.sqrt(np.square(track).sum() / max(1, np.count_nonzero(track))) + 1e-9)
        )

    def in_scale(lowest):
        return [note for note in range(lowest, lowest + 14) if note % 12 in scale]

    is_sung = random.random() < 0.75
    lowest = random.integers(45, 68) if is_sung else random.integers(56, 75)
    melody = list(tune(random, beat, in_scale(lowest), random.uniform(0.03, 0.25))) if random.random() < 0.92 else []
    lead = part(singer(random) if is_sung else instrument(random), melody, 0)
    if is_sung and random.random() < 0.3:  # A second voice, in unison or in harmony below.
        below, notes = random.choice([0, 0, 2, 3]), in_scale(lowest - 14) + in_scale(lowest)
        second = [(start, length, notes[notes.index(note) - below]) for start, length, note in melody]
        lead += part(singer(random), second, random.uniform(-14, -4))

    backing = np.zeros(count, np.float32)
    for _ in range(random.integers(1, 5)):
        register = random.integers(40, 72 if is_sung else lowest - 8)
        backing += part(instrument(random), strummed(random, beat, chords, register), random.uniform(-8, 0))
    if is_sung and random.random() < 0.4:
        fills = tune(random, beat, in_scale(random.integers(52, 76)), 0.3)
        backing += part(instrument(random), fills, random.uniform(-14, -3))
    backing = in_a_room(random, backing, 2).astype(np.float32)
    floor, step = random.integers(29, 42), beat * random.choice([0.5, 1, 2, 4])
    bass = [
        (
            at,
            min(step, start + length - at) * 0.95,
            floor + (classes[random.choice(3, p=[0.8, 0.05, 0.15])] - floor) % 12,
        )
        for start, length, classes in chords
        for at in np.arange(start, start + length - 0.01, step)
    ]
    backing += part(instrument(random, is_bass=True), bass, random.uniform(-9, 5))
    if random.random() < 0.65:
        hits = drums(random, beat, count)
        backing += hits * (10 ** (random.uniform(-12, 2) / 20) / hits.std())
    mix = lead + backing * (10 ** (random.uniform(-7, 8 if is_sung else 3) / 20) / backing.std())
    noise = scipy.signal.lfilter([1], [1, -random.uniform(0.3, 0.95)], random.normal(size=count)).astype(np.float32)
    mix = in_a_room(random, mix + noise * (mix.std() / noise.std() * random.uniform(0.05, 0.8) ** 2), 0.9)
    mix = np.tanh(mix * (log_uniform(random, 0.05, 0.6) / mix.std()))

    return mix.astype(np.float32), notes_by_frame(melody)
