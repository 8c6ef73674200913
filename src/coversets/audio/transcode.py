"""A recording as a WAV file, which every browser plays and seeks in."""

import wave
from pathlib import Path

from coversets.audio import container, decode
from coversets.core.tracks import Track

_RATE = 44_100


def write_wav(track: Track, path: Path) -> None:
    with container.open_audio(track.path) as opened, wave.open(str(path), "wb") as file:
        file.setparams((2, 2, _RATE, 0, "NONE", ""))
        for block in decode.Decoding(track, opened).stereo(_RATE):
            file.writeframesraw(block.tobytes())
