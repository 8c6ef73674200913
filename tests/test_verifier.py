"""Telling one tune from the same chords, and hearing the tune in the first place."""

import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

import coversets
from coversets.audio import analysis
from coversets.audio.melody import melody_of
from coversets.audio.spectrum import pitch_spectrum
from coversets.audio.synthesis import RATE, Arrangement, arrange, compose, render, write_audio
from coversets.core.features import VIEWS
from coversets.core.tracks import Track
from coversets.library.feature_cache import FeatureCache, PairBatch
from coversets.library.files import all_features
from coversets.library.store import Store
from coversets.matching import fusion, verifier
from coversets.matching.scorers import SCORERS
from coversets.neighbours import search
from tests.conftest import made_up_chroma, set_ids
from training.band import FRAMES, clip


def test_the_melody_is_heard_over_a_band():
    heard = loudest = total = 0
    for samples, notes in (clip(1, index) for index in range(30)):  # Training had the seed 0.
        spectrum, is_sung = pitch_spectrum([samples])[:FRAMES], notes > 0
        heard += (melody_of(spectrum).argmax(axis=1) == notes % 12)[is_sung].sum()
        loudest += ((spectrum[:, 30:].argmax(axis=1) // 3 + 43) % 12 == notes % 12)[is_sung].sum()
        total += is_sung.sum()
    assert heard > 0.75 * total > 1.3 * loudest


def test_the_melody_does_not_depend_on_where_blocks_begin():
    spectrum = pitch_spectrum([np.concatenate([clip(1, index)[0] for index in range(5)])])
    np.testing.assert_allclose(melody_of(spectrum)[60:-20], melody_of(spectrum[37:])[23:-20], atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_agreement_equals_the_plain_recurrence(seed):
    random = np.random.default_rng(seed)
    first, second = (0.35 * random.normal(size=(length, 12)).astype(np.float32) for length in (30, 41))
    second[5:25] = first[8:28]
    totals = np.zeros((32, 43))
    for row, column in np.ndindex(30, 41):
        reach = max(totals[row + 1, column + 1], totals[row, column + 1] - 0.5, totals[row + 1, column] - 0.5)
        totals[row + 2, column + 2] = max(0, reach + first[row] @ second[column] - 0.25)
    assert verifier._longest_agreement(first, second.T.copy()) == pytest.approx(totals.max(), rel=1e-5)


def on_one_loop(seed):
    """A tune of its own over the four chords that all these pieces have."""
    random, piece = np.random.default_rng(seed), compose(seed)
    bars = [(4 * bar, [(0, 4, 7), (7, 11, 2), (9, 0, 4), (5, 9, 0)][bar % 4]) for bar in range(8)]
    for name, section in piece.items():
        starts = np.flatnonzero(random.random(64) < 0.6) / 2
        piece[name] = replace(
            section,
            melody=[
                (start, end - start, 72 + random.choice([0, 2, 4, 7, 9]))
                for start, end in zip(starts, [*starts[1:], 32], strict=True)
            ],
            chords=[(start, 4, 52 + (note - 52) % 12) for start, chord in bars for note in chord],
            bass=[(start + half, 2, 36 + chord[0]) for start, chord in bars for half in (0, 2)],
        )
    return piece


def test_songs_on_one_loop_are_no_covers(tmp_path):
    for number, seed in enumerate([0, 0, 1, 2, 3, 4, 5]):
        write_audio(tmp_path / f"{number}.wav", render(on_one_loop(seed), arrange(number)))
    assert [cover_set.members for cover_set in coversets.find(tmp_path).sets] == [["0.wav", "1.wav"]]
    assert coversets.compare(tmp_path / "0.wav", tmp_path / "1.wav").probability > 0.9
    assert max(coversets.compare(tmp_path / "0.wav", tmp_path / f"{n}.wav").probability for n in range(2, 7)) < 0.9


def test_hopeless_pairs_are_given_up_and_covers_at_any_tempo_are_not(tmp_path):
    def song(piece, tempo):
        write_audio(
            path := tmp_path / "song.wav", render(compose(piece), Arrangement(tempo % 7, tempo, "ABCABC", tempo))
        )
        return fusion.Song(analysis.analyse(Track(path), VIEWS, analysis.Limits(10)).features[0])

    first = song(0, 100)
    for cover in (song(0, 55), song(0, 110), song(0, 185)):
        assert fusion.best_match(first, cover, may_give_up=True) == fusion.best_match(first, cover)
    noise = fusion.Song(np.random.default_rng(0).integers(1, 120, first.views.shape, np.uint8))
    estimate, whole = (fusion.best_match(first, noise, may_give_up=choice).score for choice in (True, False))
    assert estimate != whole and max(estimate, whole) < -0.3


def test_sweeps_tones_and_short_tunes_prove_nothing(tmp_path):
    for number, (seconds, low, high) in enumerate(
        [(60, 50, 3000), (80, 20, 5000), (70, 100, 2000), (50, 440, 440), (65, 330, 330)]
    ):
        sweep = scipy.signal.chirp(np.arange(seconds * RATE) / RATE, low, seconds, high, "logarithmic")
        write_audio(tmp_path / f"sweep {number}.wav", 0.5 * sweep)
    for number in range(25):
        write_audio(tmp_path / f"tune {number}.wav", render(compose(number), Arrangement(form="A"))[: 12 * RATE])
    assert coversets.find(tmp_path).sets == []


def test_a_library_of_earlier_features_is_searched_and_brought_up_to_date(tmp_path, music, monkeypatch):
    folder, out = shutil.copytree(music, tmp_path / "music"), tmp_path / "out"
    gone = folder / "artist 1/work0 [live].MP3"
    with monkeypatch.context() as earlier:
        earlier.setattr(SCORERS["auto"], "feature", replace(VIEWS, version=1))
        before = coversets.find(
            folder, output=out, known=[("artist 0/work3 [live].flac", "artist 0/work4 [live].MP3", 1)]
        )
    assert coversets.search(gone, out)["same_song"].sum() == 3
    gone.unlink()
    after = coversets.find(folder, output=out, add=True)
    assert set_ids(after) == set_ids(before) and len(after.sets) == 4 and after.changes.is_empty()
    assert len(all_features(Store.open(out), analysis.VIEWS.key)) == len(after.ids) - 1


def test_a_batch_of_pairs_travels_with_its_own_features_alone(tmp_path):
    result = coversets.find(made_up_chroma(30)[0], kind="chroma", output=tmp_path)
    run, digests = result.outcome.run, result.outcome.sources["digest"].to_list()
    cache = FeatureCache(Store.open(tmp_path), run.reading.feature, digests, SCORERS["auto"])
    sent = pickle.dumps(batch := PairBatch(cache, 4, np.array([3, 9])))
    assert len(sent) < 4 * len(cache.packed(0))
    np.testing.assert_array_equal(pickle.loads(sent).scored()[2], batch.scored()[2])


def test_long_lists_from_cells_hold_the_nearest(monkeypatch):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(2000, 24)).repeat(2, axis=0) + 0.3 * random.normal(size=(4000, 24))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    exact = search.LongLists(vectors)
    monkeypatch.setattr(search, "APPROXIMATE_FROM", 1000)
    by_cells = search.LongLists(vectors)
    for row in range(0, 100, 2):
        assert exact(vectors[row], 40)[0].tolist() == sorted(np.argsort(vectors @ -vectors[row])[:40])
        assert {row, row + 1} < set(by_cells(vectors[row], 40)[0])
    assert any(set(exact(query, 40)[0]) != set(by_cells(query, 40)[0]) for query in vectors[:50])
