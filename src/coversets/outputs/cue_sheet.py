"""A set list as a cue sheet."""

import os
from collections.abc import Sequence
from pathlib import Path

from coversets.core.paths import absolute
from coversets.outputs.playlists import one_line

_FILE_TYPES = {".mp3": "MP3", ".aif": "AIFF", ".aiff": "AIFF"}


def _quoted(text: str) -> str:
    """A sheet has no escapes, so what would end the text or the line is replaced."""
    return '"{}"'.format(one_line(text).replace('"', "'"))


def cue_sheet(recording: Path, place: Path, tracks: Sequence[tuple[float, str]]) -> bytes:
    """The sheet to be saved at `place`, for tracks with their starts and titles."""
    file = absolute(recording)
    name = os.path.relpath(file, absolute(place).parent) if file.anchor == absolute(place).anchor else str(file)
    lines = [f"FILE {_quoted(name)} {_FILE_TYPES.get(file.suffix.lower(), 'WAVE')}"]
    for number, (start, title) in enumerate(tracks, 1):
        seconds, frames = divmod(round(75 * start), 75)
        lines += [f"  TRACK {number:02} AUDIO", f"    TITLE {_quoted(title)}"]
        lines.append(f"    INDEX 01 {seconds // 60:02}:{seconds % 60:02}:{frames:02}")
    return "".join(f"{line}\r\n" for line in lines).encode(errors="surrogateescape")
