"""A stretch of an audio file that is a song of its own, as a cue sheet's tracks are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_OF_THE_WHOLE_FILE = ("title", "work_id", "iswc", "isrc", "movement", "medley", "lyrics")


@dataclass(frozen=True)
class Track:
    """From `start` to `end` seconds, or with no `end` to the file's own. `tags` are the sheet's."""

    path: Path
    start: float = 0
    end: float | None = None
    tags: Mapping[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, path: Path, facts: Mapping[str, Any]) -> Track:
        """The track that has these facts, which for a plain file is all of it."""
        return cls(path, facts.get("start", 0), facts.get("end"), facts.get("sheet", {}))

    @property
    def is_whole(self) -> bool:
        return not self.start and self.end is None

    def facts(self, of_the_file: Mapping[str, Any]) -> dict[str, Any]:
        """The file's facts as they hold for this track, with what it takes to find the track again."""
        if self.is_whole:
            return dict(of_the_file) | ({"sheet": dict(self.tags)} if self.tags else {})
        own = {name: value for name, value in of_the_file.items() if name not in _OF_THE_WHOLE_FILE}
        return own | {"start": self.start, "end": self.end, "sheet": dict(self.tags)}


def as_track(item: Path | Track) -> Track:
    return item if isinstance(item, Track) else Track(item)


def tags_in(facts: Mapping[str, Any]) -> dict[str, Any]:
    """A recording's facts with its sheet's tags, which stand above an album file's, and below a song file's own."""
    sheet = facts.get("sheet", {})
    return {**facts, **sheet} if "start" in facts else {**sheet, **facts}
