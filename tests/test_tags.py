import mediafile
import mutagen
import pytest
from mutagen.id3 import ID3, TXXX

from coversets.audio.analysis import Limits, analyse
from coversets.core.features import VIEWS
from coversets.core.tracks import Track
from tests.made_up_files import encode, tune

SOUND = tune(1, seconds=12)
CODECS = {".mp3": "mp3", ".flac": "flac", ".m4a": "aac", ".wma": "wmav2", ".wv": "wavpack", ".opus": "libopus"}


def blank(folder, suffix, **options):
    return encode(folder / f"a{suffix}", SOUND, codec=CODECS.get(suffix, "flac"), **options)


def tags_of(path):
    return analyse(Track(path), VIEWS, Limits(40)).tags


@pytest.mark.parametrize("suffix", CODECS)
def test_what_beets_writes_is_read(tmp_path, suffix):
    file = mediafile.MediaFile(path := blank(tmp_path, suffix))
    file.update({"title": "T", "artist": "A", "year": 1999, "original_year": 1969, "comp": True, "mb_workid": "w"})
    file.save()
    expected = {"title": "T", "artist": "A", "date": "1999", "original_date": "1969", "work_id": "w"}
    assert tags_of(path).items() >= (expected | {"compilation": "1"}).items()
    file.update({"original_year": 0, "comp": False})
    file.save()
    assert not {"original_date", "compilation"} & set(tags_of(path))


@pytest.mark.parametrize(
    ("suffix", "written", "name"),
    [
        (".flac", {"ORIGYEAR": "1969"}, "original_date"),
        (".flac", {"ORIGINAL RELEASE DATE": "1969"}, "original_date"),
        (".flac", {"ORIGINALDATE": "0000", "ORIGINALYEAR": "1969"}, "original_date"),
        (".flac", {"DATE": "0000-00-00", "YEAR": "1969"}, "date"),
        (".flac", {"DATE": "2011", "RELEASEDATE": "1969"}, "date"),
        (".wma", {"WM/OriginalReleaseTime": "1969"}, "original_date"),
        (".wma", {"WM/OriginalReleaseTime": "0000", "WM/OriginalReleaseYear": "1969"}, "original_date"),
    ],
)
def test_other_spellings_of_dates(tmp_path, suffix, written, name):
    file = mutagen.File(path := blank(tmp_path, suffix))
    file.update(written)
    file.save()
    assert tags_of(path)[name] == "1969"


def test_matroska_and_id3_dates(tmp_path):
    assert tags_of(blank(tmp_path, ".mka", tags={"DATE_RELEASED": "1969-05-01"}))["date"] == "1969-05-01"
    tags = ID3(path := blank(tmp_path, ".mp3"))
    tags.add(TXXX(desc="ORIGYEAR", text="1969"))
    tags.save(v2_version=3)
    assert tags_of(path)["original_date"] == "1969"

    tags.delete()
    frames = b"TOR\0\0\5\0" + b"1968" + b"TYE\0\0\5\0" + b"1999"
    path.write_bytes(b"ID3\2\0\0\0\0\0" + bytes([len(frames)]) + frames + path.read_bytes())
    assert tags_of(path).items() >= {"original_date": "1968", "date": "1999"}.items()
