import re
import wave

import numpy as np
import pytest

import coversets
from coversets.audio.analysis import Limits, analyse
from coversets.audio.synthesis import RATE
from coversets.core.features import VIEWS
from coversets.core.tracks import Track
from tests.conftest import run_cli
from tests.made_up_files import chain, cut, encode, tune

SOUND, OTHER = tune(1), tune(2)
CODECS = {".flac": "flac", ".mp3": "mp3", ".wav": "pcm_s16le", ".aiff": "pcm_s16be", ".mka": "flac", ".wma": "wmav2"}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("plain") / "plain.flac", SOUND, codec="flac")


def assert_sounds_like(path, plain):
    found, expected = coversets.chroma(path), coversets.chroma(plain)
    assert len(found) == pytest.approx(len(expected), abs=1)
    assert np.median((found[:80] * expected[:80]).sum(axis=1)) > 0.95
    assert "whole_seconds" not in analyse(Track(path), VIEWS, Limits(40)).tags


@pytest.mark.parametrize("suffix", [".flac", ".mp3", ".wav"])
@pytest.mark.parametrize("sides", [0, 0.4])
def test_an_inverted_channel_is_turned_over(tmp_path, suffix, sides):
    left, right = 0.6 * (SOUND + sides * OTHER), 0.6 * (SOUND - sides * OTHER)
    inverted = encode(tmp_path / f"inverted{suffix}", [left, -right], codec=CODECS[suffix], bit_rate=128_000)
    assert_sounds_like(inverted, encode(tmp_path / "upright.flac", [left, right], codec="flac"))


def test_a_passage_out_of_phase_is_mixed_as_any_other(tmp_path):
    right = np.where(np.arange(len(SOUND)) < 10 * RATE, -SOUND, SOUND)
    assert not coversets.chroma(encode(tmp_path / "a.flac", [SOUND, right], codec="flac"))[:20].any()


@pytest.mark.parametrize(
    "forms",
    [
        [("flac", 16_000, 1), ("flac", 44_100, 1)],
        [("flac", 44_100, 1), ("flac", 16_000, 1)],
        [("flac", 44_100, 1), ("flac", 48_000, 2)],
        [("libopus", 48_000, 1), ("libopus", 48_000, 1)],
        [("libopus", 48_000, 1), ("libopus", 48_000, 2), ("flac", 22_050, 1), ("libopus", 48_000, 1)],
    ],
)
def test_a_chained_ogg_decodes_whole(tmp_path, plain, forms):
    parts = zip(np.split(SOUND, len(forms)), forms, strict=True)
    links = [([part] * channels, codec, rate) for part, (codec, rate, channels) in parts]
    assert_sounds_like(chain(tmp_path / "chain.ogg", *links), plain)


@pytest.mark.parametrize(("suffix", "codec"), [(".mka", "flac"), (".m4a", "aac")])
def test_the_default_stream_is_used(tmp_path, plain, suffix, codec):
    assert_sounds_like(encode(tmp_path / f"two{suffix}", OTHER, SOUND, codec=codec, default=1), plain)


@pytest.mark.parametrize(
    ("suffix", "container", "codec"),
    [
        (".wmv", "asf", "wmav2"),
        (".mpg", "mpeg", "mp2"),
        (".3gp", "3gp", "aac"),
        (".flv", "flv", "aac"),
        (".ogv", "ogg", "flac"),
        (".weba", "webm", "libopus"),
        (".mpga", "mp3", "mp3"),
        (".mp4", "mpegts", "aac"),
    ],
)
def test_other_containers_are_found_and_read(tmp_path, plain, suffix, container, codec):
    path = encode(tmp_path / f"a{suffix}", SOUND, codec=codec, container=container, rate=48_000)
    assert coversets.find(tmp_path).ids == [path.name]
    assert_sounds_like(path, plain)


@pytest.mark.parametrize("channels", [9, 13])
def test_any_number_of_channels_is_mixed(tmp_path, plain, channels):
    with wave.open(str(path := tmp_path / "many.wav"), "wb") as file:
        file.setparams((channels, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.outer(30_000 * SOUND, np.arange(channels) > 1).astype("<i2").tobytes())
    assert_sounds_like(path, plain)


@pytest.mark.parametrize("name", ["list.mpg", "list.mp4", "list.flv"])
def test_a_file_opens_no_other(tmp_path, name):
    encode(tmp_path / "a.ts", SOUND, codec="aac", container="mpegts")
    (tmp_path / name).write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:40\n#EXTINF:40,\n{tmp_path}/a.ts\n#EXT-X-ENDLIST\n")
    with pytest.raises(coversets.InputError, match="not readable as audio"):
        coversets.chroma(tmp_path / name)


@pytest.mark.parametrize("suffix", CODECS)
def test_a_cut_file_says_how_much_was_used(tmp_path, suffix):
    path = encode(tmp_path / f"a{suffix}", SOUND, codec=CODECS[suffix])
    assert "whole_seconds" not in analyse(Track(path), VIEWS, Limits(40)).tags
    tags = analyse(Track(cut(path)), VIEWS, Limits(40)).tags
    assert (tags["seconds"], tags["whole_seconds"]) == (pytest.approx(24, abs=3), pytest.approx(40, abs=1))


def test_a_cut_ogg_has_no_length_to_tell(tmp_path, caplog):
    coversets.chroma(cut(encode(tmp_path / "a.opus", SOUND, codec="libopus", rate=48_000)))
    assert re.search(r"a.opus: decodes only in part, so the first 2\d s were used", caplog.text)


def test_every_command_names_a_partial_file(tmp_path, plain):
    path, out = cut(encode(tmp_path / "in/cut.wav", SOUND, codec="pcm_s16le")), tmp_path / "out"
    find = ("find", path.parent, "-o", out)
    for command in (find, find, ("compare", plain, path), ("search", path, "--in", out)):
        assert "cut.wav: decodes only in part, so 24 of its 40 s were used" in run_cli(*command).err
