"""Audio files as mono float32 samples at `SAMPLE_RATE`, a block at a time, and their tags."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import av.container
import numpy as np

from coversets.core.errors import InputError
from coversets.core.features import SAMPLE_RATE

_BLOCK = 1 << 16  # The resampler is slow on single packets, and on whole files.

# A playlist or script with an audio file's name would make FFmpeg open other files and URLs.
_ONLY_THIS_FILE = {
    "protocol_whitelist": "none",
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,iff,matroska,mov,mp3,mpc,mpc8,"
    "ogg,shn,tak,tta,w64,wav,wv",
}
# Before version 19, PyAV must be told to open a file whose tags are not UTF-8. From then on it has no such option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}


@contextmanager
def open_audio(path: Path) -> Iterator[av.container.InputContainer]:
    """Open a file that holds sound. The `InputError` gives the reason alone, without the path."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError("not a regular file")
        with path.open("rb") as file:
            if not file.peek(1):
                raise InputError("empty file")
            with av.open(file, "r", container_options=_ONLY_THIS_FILE, **_ANY_TAGS) as container:
                if not container.streams.audio:
                    raise InputError("no audio stream")
                yield container
    except av.FFmpegError as error:
        raise InputError("not readable as audio") from error
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from error


def read_tags(container: av.container.InputContainer) -> dict[str, str]:
    """The tags that we use, where the file has them. `compilation` is `1` or absent."""
    found = {**container.streams.audio[0].metadata, **container.metadata}  # Ogg keeps tags on the stream.
    plain = {"".join(filter(str.isalnum, key)).lower(): value.strip() for key, value in found.items()}
    spellings = {
        "title": ["title"],
        "artist": ["artist", "albumartist"],
        "album": ["album"],
        "date": ["date", "year"],
        "original_date": ["originaldate", "tdor", "originalyear", "tory"],
        "work_id": ["musicbrainzworkid"],
    }
    tags = {name: next(filter(None, map(plain.get, keys)), "") for name, keys in spellings.items()}
    if plain.get("compilation") == "1" or plain.get("albumartist", "").lower() in ("various artists", "various", "va"):
        tags["compilation"] = "1"
    raw = {name: value.encode(errors="surrogateescape") for name, value in tags.items() if value}
    return {name: value.decode(errors="replace") for name, value in raw.items()}


def samples(container: av.container.InputContainer) -> Iterator[np.ndarray]:
    """Decode the first audio stream into blocks of samples. A damaged file gives whatever decodes."""
    resampler, form = av.AudioResampler("flt", "mono", SAMPLE_RATE), None
    for block in _blocks(container):
        block_form = (block.format.name, block.layout.name, block.sample_rate)
        if form not in (None, block_form):
            resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        form, block.pts = block_form, None
        for frame in resampler.resample(block):
            yield frame.to_ndarray()[0]


def _blocks(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    """The decoded frames, joined into blocks of about `_BLOCK` samples."""
    queue = av.AudioFifo()
    for frame in _decoded_frames(container):
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # The rate or the channels changed, as where two files were joined.
            if (block := queue.read()) is not None:
                yield block
            queue = av.AudioFifo()
            queue.write(frame)
        if queue.samples >= _BLOCK and (block := queue.read()) is not None:
            yield block
    if (block := queue.read()) is not None:
        yield block


def _decoded_frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    stream = container.streams.audio[0]
    if stream.codec_context is None:
        raise InputError("no decoder for its codec")
    stream.codec_context.thread_count = 1  # Files are spread over the cores already.
    try:
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                continue
    except av.FFmpegError:  # The container breaks off here.
        return
