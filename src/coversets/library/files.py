"""Files and their features. A *digest* identifies a sound, so features outlive any change of name or tags."""

import hashlib
import json
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from coversets.core.tracks import Track, as_track
from coversets.library.database import Batch, Database


class FileRecord(NamedTuple):
    """What a file held. `problem` says why it was skipped, under the settings in `problem_context`."""

    stamp: str
    size: int
    file_digest: bytes | None
    digest: bytes | None = None
    tags: str | None = None  # JSON: the tags, and facts such as `seconds`.
    problem: str | None = None
    problem_context: str | None = None

    def tag_values(self) -> dict[str, Any]:
        return json.loads(self.tags or "{}")

    def with_tags(self, values: dict[str, Any]) -> FileRecord:
        return self._replace(tags=json.dumps(self.tag_values() | values))

    def with_sheet(self, tags: Mapping[str, str]) -> FileRecord:
        """With the tags that its cue sheet has now."""
        return self if self.tag_values().get("sheet", {}) == tags else self.with_tags({"sheet": dict(tags)})

    @property
    def identity(self) -> bytes | None:
        """The digest that the registry knows the song by: its first, if an older reader got the sound wrong."""
        return bytes.fromhex(self.tag_values().get("known_as", "")) or self.digest

    def known_as(self, identity: bytes | None) -> FileRecord:
        return self if identity in (None, self.digest) else self.with_tags({"known_as": (identity or b"").hex()})


def stamp_of(status: os.stat_result) -> str:
    """What changes whenever a file does. Taggers can put the modification time back, but not the change time."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def place_of(item: Path | Track) -> bytes:
    """What a file, or a track of one, is recorded under."""
    track = as_track(item)
    return os.fsencode(track.path) + (b"" if track.is_whole else f"\0{track.start} {track.end}".encode())


def bytes_digest(item: Path | Track) -> bytes:
    """The digest of a file's bytes, or for a track that of those and its times."""
    track = as_track(item)
    whole = _file_digest(track.path, stamp_of(track.path.stat()))
    return whole if track.is_whole else hashlib.sha256(whole + repr((track.start, track.end)).encode()).digest()[:16]


@lru_cache(1)  # An album's tracks come one after the other.
def _file_digest(path: Path, stamp: str) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:16]


def file_records(database: Database) -> dict[bytes, FileRecord]:
    """Every file that the library has seen, by path."""
    columns = ", ".join(FileRecord._fields)
    return {path: FileRecord(*record) for path, *record in database.rows(f"SELECT path, {columns} FROM files")}


def note_file(batch: Batch, path: bytes, name: str, record: FileRecord) -> None:
    batch.write("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", path, name, *record)


def digests_with(database: Database, feature: str) -> set[bytes]:
    return {digest for (digest,) in database.rows("SELECT digest FROM features WHERE feature = ?", feature)}


def _versions_up_to(feature: str) -> list[str]:
    """A feature's name, and then those of its earlier versions."""
    name, version, *rest = feature.split(" ")
    return [" ".join([name, str(number), *rest]) for number in range(int(version), 0, -1)]


def digests_with_any(database: Database, feature: str) -> set[bytes]:
    """The sounds that have this feature, in this version or an earlier one."""
    return set().union(*(digests_with(database, name) for name in _versions_up_to(feature)))


def note_features(batch: Batch, digest: bytes, feature: str, packed: bytes) -> None:
    batch.write("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", digest, feature, packed)


def packed_features(database: Database, digest: bytes, feature: str) -> bytes:
    for name in _versions_up_to(feature):
        if packed := database.one("SELECT arrays FROM features WHERE feature = ? AND digest = ?", name, digest):
            return packed
    raise database.damaged()


def all_features(database: Database, feature: str) -> dict[bytes, bytes]:
    return dict(database.rows("SELECT digest, arrays FROM features WHERE feature = ?", feature))


def has_files_below(database: Database, folder: Path) -> bool:
    prefix = os.fsencode(folder / "x")[:-1]
    return bool(database.rows("SELECT 1 FROM files WHERE path > ? AND path < ? LIMIT 1", prefix, prefix + b"\xff"))


def files_so_far(database: Database) -> list[tuple[str, bytes]]:
    """The id and digest of each usable file, for a library whose first run has not finished."""
    return database.rows("SELECT name, digest FROM files WHERE digest IS NOT NULL ORDER BY name")
