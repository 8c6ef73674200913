"""The words here are our own."""

import shutil
import subprocess
import wave

import numpy as np
import pytest
import scipy.signal

import coversets
from coversets.audio.synthesis import RATE, arrange, compose, render, write_audio
from coversets.library import transcripts
from coversets.words.phrases import PhraseIndex, Words
from coversets.words.transcription import WINDOW, _log_mel
from tests.conftest import record, run_cli

HARBOUR = """The harbour lights are burning over water cold and green. My brother mends the fishing nets beside the old
machine. We carry home the silver catch before the morning bell, and every window in the town has tales to tell."""
KITES = """Paper kites are climbing where the yellow meadows end. Nobody remembers who was first to call you friend.
Seven little horses wander slowly through the rain, looking for a garden and a railway and a train."""


def weight(first, second, *, is_written=False):
    return PhraseIndex([Words(first, is_written), Words(second, is_written)])(np.array([[0, 1]]))[0]


def test_shared_phrases_count_in_any_script_and_stock_phrases_do_not():
    assert weight(HARBOUR, HARBOUR.upper().replace("nets", "nests")) > 9
    chinese = "港口的灯光照在冰冷的绿水上 我的兄弟在旧机器旁边补渔网 我们在晨钟之前把银色的鱼带回家"
    assert weight(chinese, chinese.replace("绿", "蓝").replace(" ", "")) > 6
    assert weight(HARBOUR, KITES, is_written=True) < 0 == weight(HARBOUR, "")
    for stock in (
        "Thank you for watching! Please subscribe to my channel",
        "I'm going to make a hole in the middle",
        "la " * 90,
    ):
        assert weight(stock, stock) == 0


def test_the_spectrum_equals_librosas():
    import librosa

    samples = np.random.default_rng(0).normal(size=WINDOW).astype(np.float32)
    mel = librosa.feature.melspectrogram(y=samples, sr=16_000, n_fft=400, hop_length=160, n_mels=80, pad_mode="reflect")
    np.testing.assert_allclose(_log_mel(samples, 80), (np.log10(mel[:, :-1]) + 4) / 4, atol=1e-3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lyrics_need_no_model_and_follow_a_correction(tmp_path, encoding):
    def write_lrc(text):
        lines = (f"[00:{10 + number}.00]{line}" for number, line in enumerate(text.split(". ")))
        (tmp_path / "m/b.lrc").write_text("[ar:Reed Trio]\n" + "\n".join(lines), encoding=encoding)

    options = {"words": True, "words_model": tmp_path / "no model", "output": tmp_path / "out"}
    for piece, (name, lyrics) in enumerate({"a.flac": HARBOUR, "b.mp3": "", "c.flac": "[Instrumental]"}.items()):
        record(tmp_path / "m" / name, piece, piece, lyrics=lyrics)
    write_lrc(HARBOUR)
    assert [each.members for each in coversets.find(tmp_path / "m", **options).sets] == [["a.flac", "b.mp3"]]
    assert "harbour lights" in run_cli("explain", "a.flac", "b.mp3", "--in", tmp_path / "out").out
    assert not any("harbour" in (tmp_path / "out" / name).read_text() for name in ("sets.csv", "report.html"))
    query = record(tmp_path / "q.flac", 9, 9, lyrics=HARBOUR)
    assert coversets.search(query, tmp_path / "out", words=True)["same_song"].to_list() == [True, True, False]
    assert [coversets.compare(query, tmp_path / "m/a.flac", words=words).same_song for words in (False, True)] == [
        False,
        True,
    ]
    write_lrc(KITES)
    assert coversets.find(tmp_path / "m", **options).sets == []
    (tmp_path / "m/b.lrc").unlink()
    with pytest.raises(coversets.InputError, match="no model: is no folder"):
        coversets.find(tmp_path / "m", **options)


def sing(path, text, voice, piece):
    subprocess.run(["espeak-ng", "-v", voice, "-s", str(130 + 15 * piece), "-w", path, text], check=True)
    with wave.open(str(path)) as file:
        speech = np.frombuffer(file.readframes(-1), np.int16) / 2**15
        speech = scipy.signal.resample_poly(speech, RATE, file.getframerate())
    write_audio(path, speech + 0.04 * render(compose(piece), arrange(piece))[: len(speech)])


@pytest.mark.skipif(shutil.which("espeak-ng") is None, reason="the words' test needs espeak-ng on PATH")
def test_whisper_joins_two_tunes_with_one_text_and_resumes(tmp_path, monkeypatch):
    for piece, (name, text, voice) in enumerate(
        [("a", HARBOUR, "en-us"), ("b", ". ".join(HARBOUR.split(". ")[::-1]), "en-gb+f3"), ("c", KITES, "en-us")]
    ):
        sing(tmp_path / f"{name}.wav", text, voice, piece)
    for piece in (3, 4):
        record(tmp_path / f"instrumental {piece}.wav", piece, piece)
    heard, transcript = [], transcripts._transcript

    def interrupted(song, model):
        heard.append(song[0].path.name)
        if len(heard) == 3:
            raise KeyboardInterrupt
        return transcript(song, model)

    monkeypatch.setattr(transcripts, "_transcript", interrupted)
    options = {"output": tmp_path / "out", "words": True, "words_model": "openai/whisper-tiny", "jobs": 1}
    assert coversets.find(tmp_path, output=tmp_path / "out").sets == [] == heard
    with pytest.raises(KeyboardInterrupt):
        coversets.find(tmp_path, **options)
    assert [each.members for each in coversets.find(tmp_path, **options).sets] == [["a.wav", "b.wav"]]
    assert heard == ["a.wav", "b.wav", "c.wav", "c.wav", "instrumental 3.wav", "instrumental 4.wav"]
