import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coversets
from coversets.audio import spectrum
from coversets.audio.chroma import chroma_of
from coversets.audio.synthesis import RATE, arrange, compose, render
from coversets.core.features import SAMPLE_RATE
from coversets.matching import alignment


def plain_qmax(a, b, stack=9, kappa=0.095):
    """The published measure, in floating point, one cell at a time."""
    a, b = (song / np.linalg.norm(song, axis=1, keepdims=True) for song in (a, b))
    b = max((np.roll(b, -shift, axis=1) for shift in range(12)), key=lambda turned: a.mean(0) @ turned.mean(0))
    a, b = (np.hstack([song[step : len(song) - stack + 1 + step] for step in range(stack)]) for song in (a, b))
    distance = np.linalg.norm(a[:, None] - b, axis=2)
    by_row = np.sort(distance, axis=1)[:, max(1, round(kappa * len(b))) - 1]
    by_column = np.sort(distance, axis=0)[max(1, round(kappa * len(a))) - 1]
    recurs = (distance <= by_row[:, None]) & (distance <= by_column)
    q = np.zeros((len(a) + 2, len(b) + 2))
    for i, j in np.ndindex(recurs.shape):
        best = max(q[i + 1, j + 1], q[i, j + 1], q[i + 1, j])
        q[i + 2, j + 2] = best + 1 if recurs[i, j] else max(0, best - 0.5)
    return q.max()


def synthetic_chroma(piece, arrangement):
    sound = render(compose(piece), arrange(arrangement))
    sound = librosa.resample(sound, orig_sr=RATE, target_sr=SAMPLE_RATE)
    return chroma_of(spectrum.semitones(spectrum.pitch_spectrum([sound])))


def path_score(recurs):
    plot = np.zeros((len(recurs), -(-recurs.shape[1] // 64) * 64), np.uint8)
    plot[:, : recurs.shape[1]] = recurs
    rows, columns = np.ones(len(plot), np.uint8), np.ones(plot.shape[1], np.uint8)
    return alignment.longest_path(plot, rows, columns, alignment.short_rows(3, 64 + plot.shape[1])) / 2


def test_agrees_with_the_plain_version_on_music():
    songs = [synthetic_chroma(piece, 3 * piece + version) for piece in range(3) for version in range(2)]
    pairs = [(a, b) for index, a in enumerate(songs) for b in songs[:index]]
    ours, plain = np.array([(coversets.qmax(a, b), plain_qmax(a, b)) for a, b in pairs]).T
    assert plain.max() > 1.5 * np.median(plain)
    np.testing.assert_allclose(ours, plain, rtol=0.08, atol=3)


def test_a_path_worked_by_hand():
    recurs = np.zeros((7, 7), bool)
    recurs[[0, 1, 3, 5], [0, 1, 2, 4]] = True  # A step, a knight's move, and one gap.
    assert path_score(recurs) == 3.5


@given(st.integers(0, 1000), st.integers(5, 200), st.integers(5, 200), st.floats(0.02, 0.4))
def test_the_alignment_step_equals_librosa(seed, rows, columns, density):
    recurs = np.random.default_rng(seed).random((rows, columns)) < density
    padded = np.pad(recurs, ((2, 0), (2, 0))).astype(float)  # librosa treats its first two rows and columns apart.
    assert path_score(recurs) == librosa.sequence.rqa(padded, gap_onset=0.5, gap_extend=0.5, backtrack=False).max()


@given(st.integers(0, 1000), st.integers(1, 1200), st.integers(1, 4), st.floats(0.01, 1))
def test_levels_are_exact_order_statistics(seed, rows, vectors, share):
    plot = np.random.default_rng(seed).integers(2, 256, (rows, 64 * vectors), dtype=np.uint8)
    across, down = max(1, int(share * plot.shape[1])), max(1, int(share * rows))
    assert (alignment.row_levels(plot, plot.shape[1], across) == np.sort(plot, axis=1)[:, -across]).all()
    assert (alignment.column_levels(plot, plot.shape[1], down) == np.sort(plot, axis=0)[-down]).all()


@given(st.integers(0, 1000), st.integers(9, 140), st.integers(9, 140), st.integers(0, 11))
def test_is_symmetric_and_ignores_key_and_loudness(seed, first, second, shift):
    random = np.random.default_rng(seed)
    a, b = random.random((first, 12)) ** 4, random.random((second, 12)) ** 4
    assert coversets.qmax(a, b) == coversets.qmax(b, a) == coversets.qmax(a, 4 * np.roll(b, shift, axis=1))


def test_an_hour_aligns_with_itself_in_full():
    song = np.random.default_rng(0).random((7800, 12)) ** 4
    assert coversets.qmax(song, song) == 7800 - 8


def test_silence_and_drones_match_nothing():
    assert coversets.qmax(np.zeros((200, 12)), np.zeros((200, 12))) == 0
    assert coversets.qmax(np.ones((200, 12)), np.ones((200, 12))) == 0
    a, b = np.random.default_rng(0).random((2, 100, 12)) ** 4
    silence = np.zeros((300, 12))
    assert coversets.qmax(np.vstack([a, silence]), np.vstack([b, silence])) == coversets.qmax(a, b)


@pytest.mark.parametrize(
    ("chroma", "message"),
    [(np.ones((12, 50)), "shape"), (np.full((50, 12), np.nan), "NaN"), (np.ones((20_000, 12)), "limit is 16,000")],
)
def test_bad_chroma_is_named(chroma, message):
    with pytest.raises(coversets.InputError, match=message):
        coversets.qmax(np.ones((50, 12)), chroma)


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 140), st.floats(0.02, 0.4))
def test_dmax_equals_its_recurrence(seed, rows, columns, density):
    recurs = np.random.default_rng(seed).random((rows, columns)) < density
    r, d = np.pad(recurs, ((3, 0), (3, 0))).astype(float), np.zeros((rows + 3, columns + 3))
    for i, j in np.ndindex(rows, columns):
        i, j = i + 3, j + 3
        best = max(
            d[i - 1, j - 1],
            d[i - 2, j - 1] + r[i - 1, j],
            d[i - 1, j - 2] + r[i, j - 1],
            d[i - 3, j - 1] + r[i - 2, j] + r[i - 1, j],
            d[i - 1, j - 3] + r[i, j - 2] + r[i, j - 1],
        )
        d[i, j] = best + 1 if r[i, j] else max(0, best - 0.5)
    plot = np.pad(recurs, ((0, 0), (0, -columns % 64))).astype(np.uint8)
    levels = np.ones(rows, np.uint8), np.ones(plot.shape[1], np.uint8)
    assert alignment.longest_wide_path(plot, *levels) / 2 == d.max()
