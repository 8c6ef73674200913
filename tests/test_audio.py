import shutil

import numpy as np
import polars as pl
import pytest

import coversets
from coversets.audio.synthesis import RATE, write_audio
from tests.conftest import partition, record, run_cli, work_of


def tone(note, seconds=12, rate=RATE):
    return 0.3 * np.sin(2 * np.pi * 440 * 2 ** ((note - 69) / 12) * np.arange(seconds * rate) / rate)


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".m4a", ".opus"])
@pytest.mark.parametrize("detuning", [-0.4, 0, 0.4])
def test_a_note_lands_in_its_bin_in_any_format_and_tuning(tmp_path, suffix, detuning):
    write_audio(path := tmp_path / f"e{suffix}", tone(64 + detuning, rate=48_000), rate=48_000)
    chroma = coversets.chroma(path)
    assert chroma.shape == (pytest.approx(12 * 2.15, abs=1.5), 12)
    assert (chroma[1:-1, 4] > 0.8).all()


def test_silence_is_zeros(tmp_path):
    write_audio(path := tmp_path / "gap.flac", np.concatenate([tone(60), np.zeros(10 * RATE), tone(67)]))
    sounding = coversets.chroma(path).any(axis=1)
    assert sounding[:25].all() and not sounding[28:46].any() and sounding[49:].all()


def test_a_folder_gives_its_sets_and_tags(music):
    result = coversets.find(music)
    assert partition(result.labels) == partition([work_of(name) for name in result.ids])
    assert result.songs.row(0, named=True).items() >= {"id": "artist 0/work0 [live].flac", "title": "Song 0"}.items()


def test_one_job_gives_the_same_result(music):
    assert coversets.find(music, jobs=1).ranking().equals(coversets.find(music, jobs=2).ranking())


def test_bad_files_are_skipped_with_their_reasons(tmp_path):
    folder = tmp_path / "in"
    good = record(folder / "good.mp3", 1, 1)
    data = good.read_bytes()
    (folder / "damaged.mp3").write_bytes(data[: len(data) // 3] + b"\xff\x00" * 3000 + data[len(data) // 2 : -777])
    (folder / "empty.mp3").touch()
    (folder / "text.flac").write_text("not music")
    (folder / "cover.jpg").write_bytes(b"\xff\xd8\xff")
    (folder / "playlist.mp3").write_text("ffconcat version 1.0\nfile good.mp3\n")
    write_audio(folder / "silent.wav", np.zeros(20 * RATE))
    write_audio(folder / "short.wav", tone(60, 2))
    write_audio(folder / "long.wav", tone(60, 200))
    before = {path: path.read_bytes() for path in folder.iterdir()}

    outcome = run_cli("find", folder, "-o", tmp_path / "out", "--max-minutes", 3)
    assert outcome.status == 0 and "Skipped 6 files" in outcome.out
    reasons = {name: reason.split(":")[0] for name, reason in pl.read_csv(tmp_path / "out/skipped.csv").iter_rows()}
    assert reasons == {
        "empty.mp3": "empty file",
        "long.wav": "too long",
        "playlist.mp3": "not readable as audio",
        "short.wav": "too short",
        "silent.wav": "silent",
        "text.flac": "not readable as audio",
    }
    assert pl.read_csv(tmp_path / "out/sets.csv")["id"].to_list() == ["damaged.mp3", "good.mp3"]
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_files_of_different_rates_joined_end_to_end_decode_whole(tmp_path):
    write_audio(tmp_path / "a.mp3", tone(60))
    write_audio(tmp_path / "b.mp3", tone(67, rate=44_100), rate=44_100)
    (tmp_path / "both.mp3").write_bytes((tmp_path / "a.mp3").read_bytes() + (tmp_path / "b.mp3").read_bytes())
    notes = coversets.chroma(tmp_path / "both.mp3").argmax(axis=1)
    assert (notes[2:22] == 0).all() and (notes[30:48] == 7).all()


def test_links_exclusions_and_several_folders(tmp_path, music):
    for name in ("a/one.flac", "a/podcasts [old]/talk.flac", "a/skip.tmp.flac", "b/one.flac"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(music / "artist 0/work0 [live].flac", tmp_path / name)
    (tmp_path / "a/loop").symlink_to(tmp_path / "a")
    result = coversets.find([tmp_path / "a", tmp_path / "b"], exclude=["podcasts [old]", "*.tmp.*"])
    assert result.ids == ["a/one.flac", "b/one.flac"]


def test_one_song_is_a_collection(tmp_path, music):
    outcome = run_cli("find", music / "artist 0/work0 [live].flac", "-o", tmp_path)
    assert "0 sets" in outcome.out and "1 lone song" in outcome.out
    assert (tmp_path / "ranking.csv").read_text() == "query,rank,match,probability,distance\n"
