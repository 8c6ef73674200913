"""Lyrics that come with a recording: in its tags, or in an `.lrc` file of the same name."""

import re
from contextlib import suppress
from pathlib import Path

import charset_normalizer

LONGEST = 20_000  # Characters, of which the rest is left out.
_LRC_BYTES = 400_000  # Some time every syllable.
_MARKS = re.compile(r"\[[^\]\n]*\]|<[\d:.]+>")  # Times, headers, and labels such as [Chorus].


def lyrics_beside(path: Path) -> str | None:
    for candidate in (path.with_suffix(".lrc"), path.with_suffix(".LRC"), Path(f"{path}.lrc")):
        with suppress(OSError):
            if candidate.is_file() and candidate.stat().st_size <= _LRC_BYTES:
                return str(charset_normalizer.from_path(candidate).best() or "")
    return None


def sung_part(lyrics: str) -> str:
    return _MARKS.sub("", lyrics)[:LONGEST].strip()
