"""The tags that we use, from the names that taggers give them in each format."""

import mmap
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

# In lower case, letters and digits only. FFmpeg has already renamed the commonest, such as ID3's TIT2 and TDRC.
_SPELLINGS = {
    "title": ["title"],
    "artist": ["artist", "albumartist"],
    "album": ["album"],
    "date": ["date", "year", "tyer", "tye", "wmyear", "releasedate", "datereleased", "daterelease", "daterecorded"],
    "original_date": [
        "originaldate", "originalreleasedate", "origdate", "tdor", "xdor", "wmoriginalreleasetime",
        "originalyear", "originalreleaseyear", "origyear", "tory", "tor", "wmoriginalreleaseyear",
    ],
    "work_id": ["musicbrainzworkid"],
    "composer": ["composer", "wmcomposer", "writer"],
    "iswc": ["iswc"],
    "isrc": ["isrc", "tsrc", "trc", "wmisrc"],
    "movement": ["movement", "movementnumber", "movementname"],
    "lyrics": ["lyrics", "unsyncedlyrics", "syncedlyrics", "wmlyrics", "uslt"],
}  # fmt: skip
_COMPILATION = ("compilation", "tcmp", "wmiscompilation", "itunescompilation")
_VARIOUS = ("various artists", "various", "va")
_QUALIFIER = re.compile(r"^.*/(?=date_)|(?<=^lyrics)-.*")  # As in Matroska's ALBUM/DATE_RELEASED, or lyrics-eng.
_LONGEST = 20_000  # Characters of a tag.
_WORK_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BETWEEN_VALUES = rb"(?:\0|\0\0\0\x34data\0\0\0\x01\0\0\0\0)"  # In ID3 and APE, or in MP4.
_YEAR = re.compile(r"(?<!\d)(?:1[89]|20)\d\d")


def read_tags(*sources: Mapping[str, str]) -> dict[str, str]:
    """Our tags from FFmpeg's metadata, of which the first source counts most. `compilation` is `1` or absent."""
    found = defaultdict[str, list[str]](list)
    for source in sources:
        for key, value in source.items():
            if text := value.encode(errors="surrogateescape").decode(errors="replace").strip():
                found["".join(filter(str.isalnum, _QUALIFIER.sub("", key.lower())))].append(text)
    tags = {}
    for name, keys in _SPELLINGS.items():
        values = [value for key in keys for value in found[key]]
        if values := _earliest_first(values) if name.endswith("date") else values:
            tags[name] = values[0][:_LONGEST]
    is_marked = any(value.lower() in ("1", "true", "yes") for key in _COMPILATION for value in found[key])
    if is_marked or any(artist.lower() in _VARIOUS for artist in found["albumartist"]):
        tags["compilation"] = "1"
    return tags


def is_medley(path: Path, work_ids: str) -> bool:
    """Whether a file names several works. Of a tag with several values FFmpeg may give one, so the bytes are asked."""
    if len(found := set(_WORK_ID.findall(work_ids))) != 1:
        return len(found) > 1
    known, other = found.pop().encode(), _WORK_ID.pattern.encode()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        around = data[max(0, at - 52) : at + 88] if (at := data.find(known)) >= 0 else b""
    return any(a != b for a, b in re.findall(b"(%s)%s(%s)" % (other, _BETWEEN_VALUES, other), around))


def _earliest_first(dates: list[str]) -> list[str]:
    """The dates that hold a year, which beets' `0000` does not."""
    years = {date: year[0] for date in dates if (year := _YEAR.search(date))}
    return sorted(years, key=years.__getitem__)
