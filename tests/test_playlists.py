import os
import sys
from unicodedata import normalize

import polars as pl
import pytest

from coversets.core.paths import id_of
from coversets.inputs.recordings.playlists import listed_files, read_list
from coversets.inputs.sources import load
from coversets.outputs.playlists import write_playlists

any_bytes = pytest.mark.skipif(sys.platform != "linux", reason="needs names of any bytes")


def touched(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def files_in(playlist):
    return list(listed_files(playlist, read_list(playlist)).values())


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("Band A/01 é#.mp3", b"Band%20A/01%20%C3%A9%23.mp3"),
        ("100%20.mp3", b"100%20.mp3"),
        (" lead.mp3", b" lead.mp3"),
        ("é/é.mp3", normalize("NFD", "é/é.mp3").encode()),
        ("e\u0301/é.mp3", "é/é.mp3".encode()),
        ("é a.mp3", b"e%CC%81%20a.mp3"),
        ("é.mp3", b"#EXTINF:1,\x83\x81\x83\x8d\xe9\n" + "é.mp3".encode()),
        ("é.mp3", "#EXTINF:1,メロ\r".encode() + b"\xe9.mp3"),
        pytest.param("caf\udce9.mp3", b"caf\xe9.mp3", marks=any_bytes),
        pytest.param("caf\udce9.mp3", b"caf%E9.mp3", marks=any_bytes),
    ],
)
def test_an_entry_finds_its_file(tmp_path, name, entry):
    file = touched(tmp_path / name)
    (tmp_path / "list.m3u").write_bytes(b"#EXTM3U\r\n" + entry + b"\r\n")
    (found,) = load(tmp_path / "list.m3u").items
    assert found.samefile(file)


@pytest.mark.skipif(os.name == "nt", reason="Windows would ask the network for the share")
def test_a_share_is_found_where_it_is_mounted(tmp_path):
    file = touched(tmp_path / "a b.mp3")
    path = file.as_uri().removeprefix("file://")
    (tmp_path / "list.m3u").write_text(f"file://nas{path}\nfile:/{path}\nfile:{path}\nfile://nas/no such share/a.mp3")
    assert files_in(tmp_path / "list.m3u") == [file, file, file, None]


@any_bytes
def test_exported_entries_exist_and_titles_are_one_plain_line(tmp_path):
    files = [touched(tmp_path / name) for name in (" a.mp3", "caf\udce9.mp3", "caf\\xe8.mp3", "b\n.mp3", "c.mp3 ")]
    titles = ["\x1b[2Ja\u2028b\x85c\x0bd\x9be", None, None, None, None]
    songs = pl.DataFrame({"id": [id_of(file, tmp_path) for file in files], "title": titles})
    write_playlists(tmp_path, songs.with_columns(set=pl.lit("1"), is_original=pl.lit("0")), tmp_path)
    lines = next(tmp_path.glob("*(set 1).m3u8")).read_text(encoding="utf-8").splitlines()
    assert len(lines) == 11 and all(map(str.isprintable, lines))
    assert files_in(next(tmp_path.glob("*(set 1).m3u8"))) == files
