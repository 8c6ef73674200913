import json

import numpy as np
import polars as pl
import pytest
import scipy.signal

import coversets
from coversets.audio.programme import read_programme
from coversets.audio.synthesis import RATE, Arrangement, arrange, compose, render, write_audio
from coversets.matching.alignment import key_fit
from tests.conftest import run_cli


def sound_of(piece):
    """No section is repeated, so each place is one of a kind."""
    return np.concatenate(
        [render(compose(100 * part + piece), Arrangement(piece, 100 + 3 * piece, "ABC", piece)) for part in (1, 2)]
    )


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passages")
    for piece in range(8):
        write_audio(folder / f"{piece}.flac", sound_of(piece), {"title": f'Song "{"abcdefgh"[piece]}"'})
    coversets.find(folder, output=folder / "out")
    return folder / "out"


def through_a_phone(sound, speed, random):
    sound = scipy.signal.resample(sound, int(len(sound) / speed))
    sound = scipy.signal.sosfilt(scipy.signal.butter(4, [300, 3400], "band", fs=RATE, output="sos"), sound)
    return sound + 0.3 * np.roll(sound, 900) + 0.3 * sound.std() * random.normal(size=len(sound))


@pytest.mark.parametrize(("seconds", "speed"), [(8, 1), (12, 0.97), (12, 1.04), (30, 1.02)])
def test_a_clip_is_named_and_placed_and_an_absent_one_is_not(out, tmp_path, seconds, speed):
    random = np.random.default_rng(seconds)
    for piece in (3, 9):
        write_audio(
            tmp_path / f"{piece}.mp3", through_a_phone(sound_of(piece)[40 * RATE :][: seconds * RATE], speed, random)
        )
    known, absent = coversets.search(tmp_path, out, top=1).rows(named=True)
    assert (known["match"], known["relation"], absent["relation"], absent["passages"]) == (
        "3.flac",
        "excerpt",
        None,
        [],
    )
    assert known["passages"][0]["b_start"] - known["passages"][0]["a_start"] == pytest.approx(40, abs=1)


def test_search_tells_a_copy_from_a_version_and_writes_csv(out, tmp_path):
    write_audio(tmp_path / "=copy.mp3", sound_of(2))
    write_audio(tmp_path / "cover.mp3", render(compose(102), arrange(5)))
    said = run_cli("search", tmp_path, "--in", out, "--top", 1, "--csv", tmp_path / "found.csv").out
    assert said == "=copy.mp3 is a copy of 2.flac.\ncover.mp3 is a version of 2.flac.\n"
    table = pl.read_csv(tmp_path / "found.csv")
    assert table["query", "relation"].rows() == [("'=copy.mp3", "copy"), ("cover.mp3", "version")]
    assert table["match_end"][0] == pytest.approx(len(sound_of(2)) / RATE, abs=2)


def test_passages_break_at_a_cut_in_a_copy_and_in_a_cover(tmp_path):
    write_audio(tmp_path / "a.flac", sound_of(1))
    cover = np.concatenate([render(compose(100 * part + 1), Arrangement(3, 103, "ABC", 77)) for part in (1, 2)])
    for sound in (sound_of(1), cover):
        write_audio(tmp_path / "b.flac", np.delete(sound, np.s_[40 * RATE : 60 * RATE]))
        passages = coversets.compare(tmp_path / "a.flac", tmp_path / "b.flac").passages
        offsets = [(each.a_start - each.b_start, each.a_end - each.b_end) for each in passages]
        np.testing.assert_allclose(offsets, [(0, 0), (20, 20)], atol=2)


def test_a_set_list_with_applause_a_crossfade_a_repeat_and_an_unknown_song(out, tmp_path):
    random, sound, starts = np.random.default_rng(0), np.zeros(0), []
    for place, piece in enumerate([1, 9, 4, 6, 1]):
        song = np.concatenate(
            [render(compose(100 * part + piece), Arrangement(place, 118, "ABC", 50 + place)) for part in (1, 2)]
        )
        song = sound_of(piece) if piece == 6 else song
        if piece == 6:
            fade = np.linspace(0, 1, 4 * RATE)
            sound, song[: len(fade)] = sound[: -len(fade)], fade * song[: len(fade)] + fade[::-1] * sound[-len(fade) :]
        else:
            sound = np.r_[sound, 0.05 * random.normal(size=9 * RATE)]
        starts.append(len(sound) / RATE)
        sound = np.r_[sound, song]
    (tmp_path / "m").mkdir()
    write_audio(concert := tmp_path / "m/concert.flac", sound)
    listed = json.loads(run_cli("setlist", concert, "--in", out, "--json", "--cue", tmp_path / "m/concert.cue").out)
    assert [(each["match"], each["relation"]) for each in listed] == [
        ("1.flac", "version"), (None, None), ("4.flac", "version"), ("6.flac", "copy"), ("1.flac", "version"),
    ]  # fmt: skip
    np.testing.assert_allclose([each["start"] for each in listed], starts, atol=5)
    tracks = coversets.find(tmp_path / "m").songs
    assert tracks["id", "title"].row(2) == ("concert.flac#03", "Song 'e'") and tracks["set"][0] == tracks["set"][4]
    assert run_cli("setlist", concert, "--in", out, "--cue", tmp_path / "m/concert.cue").status == 2


def test_a_recording_halfway_between_two_keys_keeps_to_one(tmp_path):
    parts = [render(compose(1), Arrangement(semitones, 100, "AB", 1)) for semitones in (0.44, 0.56, 0.44)]
    write_audio(tmp_path / "drifting.flac", np.concatenate(parts))
    thirds = np.array_split(read_programme(tmp_path / "drifting.flac").plain_views[:, :12], 3)
    assert [key_fit(thirds[0].mean(axis=0), third.mean(axis=0)).argmax() for third in thirds] == [0, 0, 0]


def test_a_file_of_several_songs_holds_them_and_is_no_copy_or_version(tmp_path):
    for name in ("side.flac", "side.mp3"):
        write_audio(tmp_path / name, np.concatenate([sound_of(piece) for piece in (1, 9, 2)]))
    for piece in (1, 2):
        write_audio(tmp_path / f"{piece}.flac", sound_of(piece))
    songs = coversets.find(tmp_path, output=tmp_path / "out").songs
    assert [each.name for each in coversets.explain("side.flac", "2.flac", tmp_path / "out").evidence] == [
        "medley",
        "sound",
    ]
    assert songs["holds"].to_list() == [None, None, "1.flac; 2.flac", "1.flac; 2.flac"]
    assert songs["set", "duplicate_of"].rows() == [(None, None), (None, None), (1, None), (1, "side.flac")]


def test_a_duplicate_has_its_whole_sound_in_the_other(tmp_path):
    write_audio(tmp_path / "a.flac", sound_of(1))
    write_audio(tmp_path / "b.flac", np.r_[sound_of(1)[: 70 * RATE], sound_of(2)[: 30 * RATE]])
    write_audio(tmp_path / "c.flac", sound_of(1)[72 * RATE :])
    assert coversets.find(tmp_path).songs["duplicate_of"].to_list() == [None, None, "a.flac"]
    assert coversets.find(tmp_path, originals=["c.flac"]).songs["duplicate_of"].count() == 0


def test_a_clip_that_begins_before_its_song_is_an_excerpt(out, tmp_path):
    hiss = 0.01 * np.random.default_rng(0).normal(size=2 * RATE)
    write_audio(tmp_path / "early.wav", np.r_[hiss, sound_of(3)[: 14 * RATE]])
    (found,) = coversets.search(tmp_path / "early.wav", out, top=1).rows(named=True)
    assert (found["match"], found["relation"]) == ("3.flac", "excerpt")
    assert found["passages"][0]["a_start"] - found["passages"][0]["b_start"] == pytest.approx(2, abs=0.5)
