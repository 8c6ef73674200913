import json
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import coversets
from coversets.audio.synthesis import RATE, Arrangement, arrange, compose, render, write_audio
from tests.conftest import partition, record, run_cli

BASE = Arrangement(form="ABCAB", beats_per_minute=110)


def saved(path, sound):
    write_audio(path, 0.9 * sound / np.abs(sound).max())
    return path


@pytest.fixture(scope="module")
def sound():
    return render(compose(7), BASE)


@pytest.fixture(scope="module")
def original(tmp_path_factory, sound):
    return saved(tmp_path_factory.mktemp("original") / "original.flac", sound)


@pytest.mark.parametrize(("semitones", "tempo"), [(-5, 1), (6, 0.6), (2, 1.7), (0.4, 1.25), (-2, 2), (0, 0.9)])
def test_key_and_tempo_are_reported(tmp_path, original, semitones, tempo):
    cover = render(compose(7), replace(BASE, semitones=semitones, beats_per_minute=110 * tempo, timbre=5))
    found = coversets.compare(original, path := saved(tmp_path / "cover.wav", cover))
    assert (found.same_song, found.duplicate, found.semitones) == (True, False, round(semitones))
    assert found.tempo_ratio == pytest.approx(tempo, rel=0.02)
    back = coversets.compare(path, original)
    assert (back.probability, back.semitones % 12) == (found.probability, -round(semitones) % 12)


def test_passages_are_timed_through_silence_and_other_music(tmp_path, original, sound):
    other = render(compose(8), BASE)[: 40 * RATE]
    path = saved(tmp_path / "b.wav", np.r_[other, np.zeros(20 * RATE), sound[20 * RATE : 50 * RATE]])
    found = json.loads(run_cli("compare", original, path, "--json").out)
    assert found["same_song"] and found["passages"] == [
        pytest.approx({"a_start": 20, "a_end": 50, "b_start": 60, "b_end": 90}, abs=2.5)
    ]


def test_different_songs_get_a_no(tmp_path, original):
    verdicts = [coversets.compare(original, record(tmp_path / "other.wav", piece, piece)) for piece in range(20, 28)]
    assert not any(verdict.same_song or verdict.passages for verdict in verdicts)
    assert run_cli("compare", original, tmp_path / "other.wav").out.startswith("No:")


def test_chroma_compares_with_audio(original):
    found = coversets.compare(original, np.roll(coversets.chroma(original), 4, axis=1))
    assert (found.same_song, found.semitones, round(found.tempo_ratio, 1)) == (True, 4, 1)


def test_an_unusable_file_is_named(tmp_path, original):
    write_audio(silent := tmp_path / "silent.wav", np.zeros(20 * RATE))
    assert run_cli("compare", original, silent).err == f"Error: {silent}: silent\n"
    assert run_cli("compare", original, tmp_path / "gone.mp3").status == 1


@pytest.mark.parametrize("versions", [2, 3, 8])
def test_a_folder_of_one_song_is_one_set(tmp_path, versions):
    for version in range(versions):
        record(tmp_path / f"{version}.wav", 3, version)
    assert [len(cover_set.members) for cover_set in coversets.find(tmp_path).sets] == [versions]


@pytest.mark.parametrize("songs", [2, 5])
def test_a_few_unrelated_songs_stay_apart(tmp_path, songs):
    for piece in range(songs):
        record(tmp_path / f"{piece}.wav", piece, piece)
    assert coversets.find(tmp_path).sets == []


def test_copies_are_marked_listed_apart_and_have_no_vote(tmp_path, sound):
    folder = tmp_path / "music"
    record(folder / "cover.wav", 7, 1)
    saved(folder / "hit 1.flac", sound)
    saved(folder / "hit 2.mp3", np.r_[np.zeros(999), np.tanh(2 * sound)])
    saved(folder / "hit 3.m4a", sound[10 * RATE + 500 : 70 * RATE])
    shutil.copy(record(folder / "lone 1.wav", 9, 9), folder / "lone 2.wav")
    outcome = run_cli("find", folder, "-o", tmp_path / "out")
    sets = pl.read_csv(tmp_path / "out/sets.csv")
    assert sets["duplicate_of"].to_list() == [None, None, "hit 1.flac", "hit 1.flac", None, "lone 1.wav"]
    assert sets["set_kind"].to_list() == ["covers"] * 4 + ["copies"] * 2
    assert (sets["is_original"].to_list(), sets["original_basis"][0]) == ([1, 1, 0, 0, 0, 0], "tie")
    assert "2 versions and 2 copies" in outcome.out and outcome.out.count("(a copy of hit 1.flac)") == 2
    assert outcome.out.index("cover.wav") < outcome.out.index("only copies") < outcome.out.index("lone 1.wav")
    assert coversets.compare(folder / "hit 1.flac", folder / "hit 2.mp3").duplicate


@pytest.mark.parametrize(("versions", "arrangement"), [(1, 0), (1, 50), (3, 50)])
def test_a_medley_does_not_weld_two_sets(tmp_path, versions, arrangement):
    for piece in (1, 2):
        for version in range(versions):
            record(tmp_path / f"{piece}-{version}.wav", piece, version)
    saved(tmp_path / "medley.wav", np.concatenate([render(compose(piece), arrange(arrangement)) for piece in (1, 2)]))
    result = coversets.find(tmp_path)
    assert partition(result.labels[:-1]) == partition([name[0] for name in result.ids[:-1]])
    assert result.labels[-1] not in result.labels[:-1] and result.songs["holds"][-1].count(";") == 1


def test_chroma_may_start_at_a_and_be_at_a_high_rate(tmp_path):
    write_audio(song := tmp_path / "a.wav", np.tile(render(compose(3), Arrangement()), 3))
    chroma = np.repeat(np.roll(coversets.chroma(song), 3, axis=1), 16, axis=0)
    as_it_is, told = coversets.compare(song, chroma), coversets.compare(song, chroma, first_note="A")
    assert (as_it_is.semitones, told.semitones, told.same_song) == (3, 0, True)
    assert told.tempo_ratio == pytest.approx(1, abs=0.02)
