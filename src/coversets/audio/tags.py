"""The tags that we use, from the names that taggers give them in each format."""

import re
from collections import defaultdict
from collections.abc import Mapping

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
}  # fmt: skip
_COMPILATION = ("compilation", "tcmp", "wmiscompilation", "itunescompilation")
_VARIOUS = ("various artists", "various", "va")
_MATROSKA_LEVEL = re.compile(r"^.*/(?=date_)")  # As in ALBUM/DATE_RELEASED.
_YEAR = re.compile(r"(?<!\d)(?:1[89]|20)\d\d")


def read_tags(*sources: Mapping[str, str]) -> dict[str, str]:
    """Our tags from FFmpeg's metadata, of which the first source counts most. `compilation` is `1` or absent."""
    found = defaultdict[str, list[str]](list)
    for source in sources:
        for key, value in source.items():
            if text := value.encode(errors="surrogateescape").decode(errors="replace").strip():
                found["".join(filter(str.isalnum, _MATROSKA_LEVEL.sub("", key.lower())))].append(text)
    tags = {}
    for name, keys in _SPELLINGS.items():
        values = [value for key in keys for value in found[key]]
        if values := _earliest_first(values) if name.endswith("date") else values:
            tags[name] = values[0]
    is_marked = any(value.lower() in ("1", "true", "yes") for key in _COMPILATION for value in found[key])
    if is_marked or any(artist.lower() in _VARIOUS for artist in found["albumartist"]):
        tags["compilation"] = "1"
    return tags


def _earliest_first(dates: list[str]) -> list[str]:
    """The dates that hold a year, which beets' `0000` does not."""
    years = {date: year[0] for date in dates if (year := _YEAR.search(date))}
    return sorted(years, key=years.__getitem__)
