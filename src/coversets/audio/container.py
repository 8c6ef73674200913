"""Opening an audio file, and what it says of itself before any sound is decoded."""

import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import av.container
import av.stream

from coversets.core.errors import InputError

# A playlist or script with an audio file's name would make FFmpeg open other files and URLs.
_ONLY_THIS_FILE = {
    "protocol_whitelist": "none",
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,flv,iff,live_flv,matroska,mov,mp3,"
    "mpc,mpc8,mpeg,mpegts,ogg,shn,tak,tta,w64,wav,wv",
}
# Before version 19, PyAV must be told to open a file whose tags are not UTF-8. From then on it has no such option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}
_GUESSED_LENGTH = ("aac", "ac3", "amr", "dts", "eac3", "mp3", "mpeg", "mpegts")
_OGG_LINK = b"OggS\x00\x02"  # A page that begins a stream.
_LONGEST_OGG_PAGE = 65_307
_MP3_FRAMES = re.compile(rb"(?:(?:Xing|Info)\0\0\0[\x01\x03\x05\x07\x09\x0b\x0d\x0f]|VBRI.{10})(.{4})", re.DOTALL)
# FFmpeg fits these formats' lengths to the bytes that are there. Only the size in the header shows what is missing.
_STATED_SIZE = re.compile(rb"\ARIFF(.{4})WAVE|\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{32}(.{8})", re.DOTALL)
_UNKNOWN_SIZE = 0x7FFF_0000  # Programs that write to a pipe state this much or more.
_HEADER_BYTES, _CHUNK_BYTES = 2048, 1 << 20


@contextmanager
def open_audio(path: Path, start: int = 0) -> Iterator[av.container.InputContainer]:
    """Open a file that holds sound, from this byte on. The `InputError` gives the reason alone, without the path."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError("not a regular file")
        with path.open("rb") as file:
            if not file.peek(1):
                raise InputError("empty file")
            options = _ONLY_THIS_FILE | {"skip_initial_bytes": str(start)}
            with av.open(file, "r", container_options=options, **_ANY_TAGS) as container:
                if not container.streams.audio:
                    raise InputError("no audio stream")
                yield container
    except av.FFmpegError as error:
        raise InputError("not readable as audio") from error
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from error


def default_stream(container: av.container.InputContainer) -> av.AudioStream:
    """The audio stream that a player would choose: of those with a decoder, the one marked as default, or the first."""
    streams = [stream for stream in container.streams.audio if stream.codec_context is not None]
    if not streams:
        raise InputError("no decoder for its codec")
    return max(streams, key=lambda stream: bool(stream.disposition & av.stream.Disposition.default))


def format_of(stream: av.AudioStream) -> str:
    """The codec's name, with one name for all the sample types of plain PCM, and one for those of DSD."""
    return re.sub(r"^(pcm|dsd)_(?!alaw|mulaw).*", r"\1", stream.codec_context.codec.canonical_name)


def stated_seconds(container: av.container.InputContainer, stream: av.AudioStream) -> float:
    """The stream's length by the container, or 0 where that is only a guess, or may be a video's."""
    if container.format.name in _GUESSED_LENGTH:
        return 0
    if stream.duration and stream.time_base and container.format.name != "asf":
        return float(stream.duration * stream.time_base)
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", stream.metadata.get("DURATION", "")):  # Matroska's.
        seconds = 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
        return min(seconds, (container.duration or 0) / av.time_base)  # The tag can outlive a cut.
    timed = [each for each in container.streams if not each.disposition & av.stream.Disposition.attached_pic]
    return (container.duration or 0) / av.time_base if len(timed) == 1 else 0


def stated_mp3_frames(path: Path, first_frame: int) -> int:
    """How many frames an MP3's encoder counted, in the header before the byte `first_frame`. 0 if it has none."""
    found = _MP3_FRAMES.search(_bytes_at(path, max(0, first_frame - _HEADER_BYTES), min(first_frame, _HEADER_BYTES)))
    return int.from_bytes(found[1]) if found else 0


def share_present(path: Path) -> float:
    """How much is there of the bytes that a WAV's or WMA's header states. 1 for other files."""
    found = _STATED_SIZE.search(_bytes_at(path, 0, _HEADER_BYTES))
    stated = int.from_bytes(found[1] or found[2], "little") if found else 0
    return min(1, path.stat().st_size / stated) if 0 < stated < _UNKNOWN_SIZE else 1


def next_ogg_link(path: Path, after: int, before: int | None = None) -> int | None:
    """The byte at which the next of the Ogg files starts that were joined to make this one."""
    end = path.stat().st_size if before is None else before
    for start in range(after + 1, end, _CHUNK_BYTES):
        if (place := _bytes_at(path, start, min(end - start, _CHUNK_BYTES + len(_OGG_LINK))).find(_OGG_LINK)) >= 0:
            return start + place
    return None


def ends_inside_ogg_page(path: Path) -> bool:
    """Whether an Ogg file was cut off. It states no length, but each page states its own."""
    tail = _bytes_at(path, max(0, path.stat().st_size - _LONGEST_OGG_PAGE), _LONGEST_OGG_PAGE)
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def _bytes_at(path: Path, start: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(count)
