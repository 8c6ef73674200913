"""Files and their features. A *digest* identifies a sound, so features outlive any change of name or tags."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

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

    def with_tags(self, values: dict[str, Any]) -> "FileRecord":
        return self._replace(tags=json.dumps(self.tag_values() | values))

    @property
    def identity(self) -> bytes | None:
        """The digest that the registry knows the song by: its first, if an older reader got the sound wrong."""
        return bytes.fromhex(self.tag_values().get("known_as", "")) or self.digest

    def known_as(self, identity: bytes | None) -> "FileRecord":
        return self if identity in (None, self.digest) else self.with_tags({"known_as": (identity or b"").hex()})


def stamp_of(status: os.stat_result) -> str:
    """What changes whenever a file does. Taggers can put the modification time back, but not the change time."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def file_digest(path: Path) -> bytes:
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
