import contextlib

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coversets
from coversets.inputs.recordings.chroma_files import read_chroma
from coversets.inputs.sources import load
from tests.conftest import partition, record, work_of
from tests.test_formats import damaged, table


@pytest.fixture(scope="module")
def chromas(music):
    return {path.parent.name + path.stem: coversets.chroma(path) for path in sorted(music.rglob("*.*"))}


def finer(chroma, parts):
    return sum(
        weight * np.roll(np.kron(chroma, np.eye(parts)[0]), step, axis=1)
        for step, weight in ((0, 1), (1, 0.3), (-1, 0.3))
    )


def write_datacos(path, chroma):
    with h5py.File(path.with_suffix(".h5"), "w") as file:
        file["hpcp"], file.attrs["track_id"] = np.roll(np.repeat(chroma, 40, axis=0), 3, axis=1), "P_1"


def annotator_rows(chroma):
    return [
        [f"{frame / 10.77:.6f}", *row] for frame, row in enumerate(np.roll(np.repeat(chroma, 5, axis=0), 3, axis=1))
    ]


WRITERS = {
    "frames first": np.save,
    "bins first": lambda path, chroma: np.save(path, chroma.T),
    "below zero": lambda path, chroma: np.save(path, chroma - 2),
    "36 bins": lambda path, chroma: np.save(path, finer(chroma, 3)),
    "24 bins": lambda path, chroma: np.save(path, finer(chroma, 2)),
    "bass and treble": lambda path, chroma: np.save(path, np.hstack([chroma**2, chroma])),
    "da-tacos": write_datacos,
    "sonic annotator": lambda path, chroma: path.with_name(f"{path.name}_vamp_nnls-chroma_chroma.csv").write_text(
        table(annotator_rows(chroma))
    ),
}


@pytest.mark.parametrize("form", WRITERS)
def test_chroma_folders_give_the_sets_of_the_audio(tmp_path, chromas, form):
    for name, chroma in chromas.items():
        WRITERS[form](tmp_path / name, chroma)
    result = coversets.find(tmp_path)
    assert partition(result.labels) == partition(map(work_of, result.ids))
    assert ("taken as 2.15" in result.collection.description) == (form not in ("da-tacos", "sonic annotator"))
    first = read_chroma(tmp_path / result.ids[0]).frames
    assert first.mean(axis=0).argmax() == next(iter(chromas.values())).mean(axis=0).argmax()


def test_a_high_frame_rate_is_guessed_or_given(chromas):
    fast = {name: np.repeat(np.tile(chroma, (3, 1)), 16, axis=0) for name, chroma in chromas.items()}
    guessed, given = coversets.find(fast, kind="chroma"), coversets.find(fast, kind="chroma", frame_rate=34.45)
    assert "taken as 34.5" in guessed.collection.description
    assert partition(guessed.labels) == partition(given.labels) == partition(map(work_of, fast))


def test_one_sonic_annotator_file_for_many_songs(tmp_path, chromas):
    rows = [
        [f'"{name}.mp3"' if not frame else "", *row]
        for name, chroma in chromas.items()
        for frame, row in enumerate(annotator_rows(chroma))
    ]
    (tmp_path / "all.csv").write_text(table(rows))
    result = coversets.find(tmp_path / "all.csv", kind="chroma")
    assert result.ids == [f"{name}.mp3" for name in chromas] and len(result.sets) == 3


def test_a_bad_chroma_file_is_skipped(tmp_path, chromas):
    for name, chroma in list(chromas.items())[:3]:
        np.save(tmp_path / name, chroma)
    np.save(tmp_path / "z.npy", np.ones((50, 13)))
    assert coversets.find(tmp_path).skipped == [
        ("z.npy", "chroma is numbers in 12, 24 or 36 bins, not float64 (50, 13)")
    ]


@settings(max_examples=300)
@given(data=st.data())
def test_a_damaged_chroma_table_gives_a_result_or_our_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "chroma.csv"
    path.write_bytes(data.draw(damaged(table(annotator_rows(np.eye(12)[:3])).encode())))
    with contextlib.suppress(coversets.InputError):
        assert read_chroma(path).frames.shape[1] == 12


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["list.M3U", "list.m3u8", "list.txt"])
def test_playlists_name_their_files(tmp_path, name, encoding):
    (tmp_path / "disc 1").mkdir()
    for file in ("disc 1/Beyoncé #1.mp3", "disc 1/b.flac", "c%.ogg", "unlisted.mp3"):
        (tmp_path / file).touch()
    entries = [
        "#EXTM3U",
        "#EXTINF:1,x",
        "disc 1/Beyoncé #1.mp3",
        "",
        "disc 1\\b.flac",
        (tmp_path / "c%.ogg").as_uri(),
        "http://127.0.0.1:9/a.mp3",
    ]
    (tmp_path / name).write_bytes("\r\n".join(entries).encode(encoding))
    loaded = load(tmp_path / name)
    assert loaded.songs["id"].to_list() == ["c%.ogg", "disc 1/Beyoncé #1.mp3", "disc 1/b.flac"]
    assert loaded.skipped == [("http://127.0.0.1:9/a.mp3", "a URL, and nothing is fetched")]


def test_tags_that_are_not_utf8_stay_text(tmp_path):
    path = record(tmp_path / "song.wav", 1, 1, title="CafX noir")
    path.write_bytes(path.read_bytes().replace(b"CafX noir", b"Caf\xe9 noir"))
    assert coversets.find(tmp_path).songs["title"].to_list() == ["Caf\ufffd noir"]


def test_bins_and_snapshots_are_passed_over_unless_named(tmp_path):
    bins = [
        "#recycle", "#Snapshot/GMT+01", "@Recycle", "@Recently-Snapshot", ".@__thumb", ".recycle/me", ".snapshots/1",
        "@GMT-2020.01.01-00.00.00", "$Recycle.Bin/S-1-5", "RECYCLER", "c/Recycler/S-1-5", "System Volume Information",
        ".TRASH-1000/files", "me/.local/share/Trash/files",
    ]  # fmt: skip
    albums = ["Alice Cooper/Trash", "ZZ Top/Recycler"]
    for folder in (*bins, *albums):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "a.mp3").touch()
    assert load(tmp_path).songs["id"].to_list() == [f"{album}/a.mp3" for album in albums]
    for folder in ("#recycle", "c/Recycler", "me/.local/share/Trash"):
        assert len(load(tmp_path / folder).songs) == 1
