import shutil
import struct

import mutagen.flac
import numpy as np
import pytest

import coversets
from coversets.audio.synthesis import RATE, arrange, compose, render, write_audio
from coversets.inputs.sources import load
from tests.conftest import record

SHEET = """REM DATE 1971
PERFORMER "Reed Trio"
TITLE "First Album"
FILE "{file}" WAVE
  TRACK 01 AUDIO
    TITLE "{title}"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE "Paper Kites"
    PERFORMER "Organ Band"
    INDEX 00 00:48:00
    INDEX 01 00:50:15
"""


def sheet(file="Album.wav", title="Amber"):
    return SHEET.format(file=file, title=title)


@pytest.fixture
def folder(tmp_path):
    first = np.resize(render(compose(1), arrange(1)), int(50.2 * RATE))
    (tmp_path / "m").mkdir()
    write_audio(tmp_path / "m/Album.flac", np.r_[first, render(compose(2), arrange(2))], {"title": "All of it"})
    return tmp_path / "m"


def tracks(source):
    loaded = load(source)
    return [
        (name, item.start, item.end, item.tags.get("title"))
        for name, item in zip(loaded.songs["id"], loaded.items, strict=True)
    ]


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("utf-8-sig", "Été à Noël"), ("utf-16", "Été"), ("cp1252", "Été à Noël \u2013 Größe"),
        ("cp1251", "Северная дорога"),
        ("cp932", "港のあかり"), ("gb18030", "港口的灯光"),
    ],
)  # fmt: skip
def test_encodings(folder, encoding, title):
    (folder / "rip.CUE").write_bytes(sheet(title=title).replace("\n", "\r\n").encode(encoding))
    assert tracks(folder) == [("Album.flac#01", 0, 50.2, title), ("Album.flac#02", 50.2, None, "Paper Kites")]


@pytest.mark.parametrize("file", ["Album.flac", "album.WAV", "C:\\Rips\\Album.wav", "CDImage.ape"])
def test_the_file_is_found_from_the_folder_the_sheet_or_the_audio(folder, file):
    (folder / "Album.cue").write_text(sheet(file))
    assert tracks(folder) == tracks(folder / "Album.cue") == tracks(folder / "Album.flac") and len(tracks(folder)) == 2


def test_a_sheet_opens_nothing_outside_its_folder(folder):
    record(folder.parent / "outside.flac", 3, 3)
    (folder / "x.cue").write_text(sheet("../outside.flac"))
    loaded = load(folder)
    assert loaded.songs["id"].to_list() == ["Album.flac"] and "not in its folder" in loaded.skipped[0][1]
    with pytest.raises(coversets.InputError, match="not in its folder"):
        load(folder / "x.cue")


def test_several_files_with_a_pregap_in_the_one_before(folder):
    record(folder / "Last.flac", 3, 3)
    more = '  TRACK 03 AUDIO\n    TITLE "Dust"\n    INDEX 00 01:40:00\nFILE "Last.wav" WAVE\n    INDEX 01 00:00:00\n'
    (folder / "x.cue").write_text(sheet() + more)
    assert tracks(folder)[1:] == [("Album.flac#02", 50.2, None, "Paper Kites"), ("Last.flac", 0, None, "Dust")]


def test_sheets_inside_a_flac(folder):
    def track(start, number, indexes):
        return struct.pack(">QB26xB", start, number, len(indexes)) + b"".join(
            struct.pack(">QB3x", *each) for each in indexes
        )

    file = mutagen.flac.FLAC(folder / "Album.flac")
    block = (
        bytes(395)
        + b"\3"
        + track(0, 1, [(0, 1)])
        + track(48 * RATE, 2, [(0, 0), (2 * RATE, 1)])
        + track(99 * RATE, 255, [])
    )
    file.metadata_blocks.append(mutagen.flac.CueSheet(block))
    file.save()
    assert tracks(folder) == [("Album.flac#01", 0, 50, None), ("Album.flac#02", 50, None, None)]
    file["CUESHEET"] = sheet()
    file.save()
    assert tracks(folder)[1] == ("Album.flac#02", 50.2, None, "Paper Kites")


def test_tracks_are_songs_through_a_correction_a_move_and_an_addition(folder, tmp_path):
    def find(*source, **options):
        return coversets.find(list(source), output=tmp_path / "out", **options)

    (folder / "Album.cue").write_text(sheet())
    record(folder / "single.mp3", 2, 2, date="1990")
    songs = find(folder, known=[("Album.flac#01", "single.mp3", 0)]).songs
    assert songs["title", "artist", "album", "date"].row(1) == ("Paper Kites", "Organ Band", "First Album", "1971")
    assert songs["duplicate_of"].to_list() == [None, None, "Album.flac#02"] and songs["seconds"][0] == pytest.approx(
        50.2, abs=0.2
    )
    coversets.export(tmp_path / "out", tmp_path / "lists", format="m3u8")
    assert (
        f"start-time=50.2\n#EXTVLCOPT:stop-time={50.2 + songs['seconds'][1]:.1f}\n{folder / 'Album.flac'}\n"
        in (tmp_path / "lists/Paper Kites (set 1).m3u8").read_text()
    )

    (folder / "Album.cue").write_text(sheet(title="Slow Tide"))
    result = find(moved := shutil.move(folder, tmp_path / "moved"))
    assert result.changes.is_empty() and result.songs["title"][0] == "Slow Tide"
    result = find(record(tmp_path / "new/cover.flac", 1, 5), add=True)
    assert (
        result.changes["id"].to_list() == ["new/cover.flac", "moved/Album.flac#01"]
        and result.songs["title"][0] == "Slow Tide"
    )
    (moved / "Album.cue").unlink()
    assert find(moved).ids == ["Album.flac", "single.mp3"]
