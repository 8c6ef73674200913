"""Files and their features. A *digest* identifies a sound, so features outlive any change of name or tags."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from coversets.library.database import Database


class FileRecord(NamedTuple):
    """What a file held. `problem` says why it was skipped, under the settings in `problem_context`."""

    stamp: str
    size: int
    file_digest: bytes | None
    digest: bytes | None = None
    tags: str | None = None  # JSON.
    problem: str | None = None
    problem_context: str | None = None

    def tag_values(self) -> dict[str, str]:
        return json.loads(self.tags or "{}")


def stamp_of(status: os.stat_result) -> str:
    """Taggers can put the modification time back, but not the change time."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:16]


def file_records(database: Database) -> dict[bytes, FileRecord]:
    columns = ", ".join(FileRecord._fields)
    return {path: FileRecord(*record) for path, *record in database.rows(f"SELECT path, {columns} FROM files")}


def note_file(database: Database, path: bytes, name: str, record: FileRecord) -> None:
    database.write("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", path, name, *record)


def digests_with(database: Database, feature: str) -> set[bytes]:
    return {digest for (digest,) in database.rows("SELECT digest FROM features WHERE feature = ?", feature)}


def note_features(database: Database, digest: bytes, feature: str, packed: bytes) -> None:
    database.write("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", digest, feature, packed)


def packed_features(database: Database, digest: bytes, feature: str) -> bytes:
    packed = database.one("SELECT arrays FROM features WHERE feature = ? AND digest = ?", feature, digest)
    if packed is None:
        raise database.damaged()
    return packed


def song_keys(database: Database, digests: Sequence[bytes]) -> np.ndarray:
    """A lasting number per song. Several files of one sound are several songs."""
    keys = {(digest, copy): key for key, digest, copy in database.rows("SELECT key, digest, copy FROM songs")}
    copies: Counter[bytes] = Counter()
    found = []
    for digest in digests:
        song = digest, copies[digest]
        copies[digest] += 1
        if song not in keys:
            keys[song] = len(keys)
            database.write("INSERT INTO songs VALUES (?, ?, ?)", keys[song], *song)
        found.append(keys[song])
    database.save()
    return np.array(found, np.int32)


def all_features(database: Database, feature: str) -> dict[bytes, bytes]:
    return dict(database.rows("SELECT digest, arrays FROM features WHERE feature = ?", feature))


def has_files_below(database: Database, prefix: bytes) -> bool:
    return bool(database.rows("SELECT 1 FROM files WHERE path > ? AND path < ? LIMIT 1", prefix, prefix + b"\xff"))


def files_so_far(database: Database) -> list[tuple[str, bytes]]:
    """The id and digest of each usable file, for a library whose first run has not finished."""
    return database.rows("SELECT name, digest FROM files WHERE digest IS NOT NULL ORDER BY name")
