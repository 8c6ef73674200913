"""Sound for the page's players: the file itself where a browser may know its format, and otherwise a WAV of it."""

import hashlib
import os
import threading
from pathlib import Path

from coversets.audio.transcode import write_wav
from coversets.core.tracks import Track

_MEDIA_TYPES = {
    (".mp3", "mp3"): "audio/mpeg", (".flac", "flac"): "audio/flac", (".m4a", "aac"): "audio/mp4",
    (".wav", "pcm"): "audio/wav", (".ogg", "vorbis"): "audio/ogg", (".opus", "opus"): "audio/ogg",
}  # fmt: skip
_BYTES_KEPT, _LEAST_KEPT = 1 << 30, 4


class AudioFiles:
    """The latest WAV files stay in a scratch folder, since a player asks for each many times."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._lock = scratch, threading.Lock()

    def playable(self, track: Track, codec: str | None) -> tuple[Path, str]:
        """A file and its media type. With no `codec`, it is transcoded in any case."""
        if track.is_whole and (kind := _MEDIA_TYPES.get((track.path.suffix.lower(), codec or ""))):
            return track.path, kind
        identity = repr((track.path, track.start, track.end, track.path.stat().st_ctime_ns))
        path = self._scratch / f"{hashlib.sha256(os.fsencode(identity)).hexdigest()}.wav"
        with self._lock:
            if not path.exists():
                write_wav(track, part := path.with_suffix(".part"))
                part.replace(path)
                self._drop_oldest()
        return path, "audio/wav"

    def _drop_oldest(self) -> None:
        total = 0
        for place, path in enumerate(sorted(self._scratch.glob("*.wav"), key=os.path.getmtime, reverse=True)):
            total += path.stat().st_size
            if place >= _LEAST_KEPT and total > _BYTES_KEPT:
                path.unlink()
