"""Opening a library, and the form in which it holds arrays.

Transactions are short and the journal is SQLite's default, so that a search can read during a run, on any file system.
"""

import io
import json
import sqlite3
import threading
import time
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from coversets.core import layout
from coversets.core.errors import InputError

FORMAT = 1
_APPLICATION_ID = 0x43565253
_PART_BYTES = 1 << 26
_SECONDS_BETWEEN_SAVES = 1.0
_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE files (
    path BLOB PRIMARY KEY, name TEXT NOT NULL, stamp TEXT NOT NULL, size INTEGER NOT NULL, file_digest BLOB,
    digest BLOB, tags TEXT, problem TEXT, problem_context TEXT
);
CREATE TABLE features (digest BLOB, feature TEXT, arrays BLOB NOT NULL, PRIMARY KEY (feature, digest));
CREATE TABLE songs (key INTEGER PRIMARY KEY, digest BLOB NOT NULL, copy INTEGER NOT NULL, UNIQUE (digest, copy));
CREATE TABLE scores (scorer TEXT NOT NULL, song INTEGER NOT NULL, searched INTEGER NOT NULL, arrays BLOB NOT NULL);
CREATE TABLE details (name TEXT, a BLOB, b BLOB, arrays BLOB NOT NULL, PRIMARY KEY (name, a, b));
CREATE TABLE known (a TEXT, b TEXT, a_digest BLOB, b_digest BLOB, same INTEGER NOT NULL);
CREATE TABLE blobs (name TEXT, part INTEGER, data BLOB NOT NULL, PRIMARY KEY (name, part));
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Database:
    """One connection, which threads may share. With no path it lives in memory."""

    def __init__(self, path: Path | None, *, writing: bool = True) -> None:
        self.path, self._lock = path, threading.RLock()
        self._pending: list[tuple[str, Sequence[Any]]] = []
        self._saved_at = time.monotonic()
        with self._errors():
            # Never read-only: after a crash, the first to open the file must be able to roll its journal back.
            address = ":memory:" if path is None else path.absolute()
            self._connection = sqlite3.connect(address, timeout=60, isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._connection.close)  # A result keeps its library open for as long as it lives.
        try:
            self._check(writing)
        except InputError:
            self._connection.close()
            raise

    def _check(self, writing: bool) -> None:
        application, version, pages = (
            self.one(f"PRAGMA {name}") for name in ("application_id", "user_version", "page_count")
        )
        if writing and not pages:
            with self._errors():
                self._connection.executescript(_SCHEMA)
        elif application != _APPLICATION_ID:
            raise InputError(f"{self.path}: not a coversets library, and left as it is")
        elif version > FORMAT:
            raise InputError(f"{self.path}: has format {version}, and this coversets knows {FORMAT}: upgrade coversets")
        elif writing and self.one("PRAGMA quick_check(1)") != "ok":
            raise self.damaged()

    def damaged(self) -> InputError:
        return InputError(f"{self.path}: is damaged, and left as it is: restore it, or move it away to start afresh")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.OperationalError as error:
            raise InputError(f"{self.path}: {error}; what was saved so far is safe") from error
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            raise self.damaged() from error

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Within it, a writer's changes wait, so that what is read belongs together."""
        self.rows("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def rows(self, query: str, *values: Any) -> list[tuple]:
        with self._errors():
            return self._connection.execute(query, values).fetchall()

    def one(self, query: str, *values: Any) -> Any:
        return next((row[0] for row in self.rows(query, *values)), None)

    def write(self, statement: str, *values: Any) -> None:
        """Queue a change. `checkpoint` and `save` make the queue lasting, all of it or none."""
        self._pending.append((statement, values))

    def checkpoint(self) -> None:
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        pending, self._pending = self._pending, []
        with self._errors(), self._connection:
            self._connection.execute("BEGIN")
            for statement, values in pending:
                self._connection.execute(statement, values)
        self._saved_at = time.monotonic()

    def setting(self, name: str, default: Any = None) -> Any:
        value = self.one("SELECT value FROM settings WHERE name = ?", name)
        return default if value is None else json.loads(value)

    def set(self, name: str, value: Any) -> None:
        self.write("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def blob(self, name: str) -> bytearray:
        """Empty if there is none."""
        data = bytearray()
        with self._errors():
            for (part,) in self._connection.execute("SELECT data FROM blobs WHERE name = ? ORDER BY part", [name]):
                data += part
        return data

    def set_blob(self, name: str, data: Any) -> None:
        """`data` is any contiguous buffer, which is not copied before it is saved."""
        self.write("DELETE FROM blobs WHERE name = ?", name)
        view = memoryview(data).cast("B") if memoryview(data).nbytes else memoryview(b"")
        for part, start in enumerate(range(0, len(view), _PART_BYTES)):
            self.write("INSERT INTO blobs VALUES (?, ?, ?)", name, part, view[start : start + _PART_BYTES])

    def unpacked(self, data: bytes) -> list[np.ndarray]:
        try:
            return unpack(data)
        except (zlib.error, TypeError) as error:
            raise self.damaged() from error

    def copy_to(self, path: Path) -> None:
        with self._errors(), closing(sqlite3.connect(path)) as target:
            self._connection.backup(target)

    def close(self) -> None:
        self._connection.close()


def pack(arrays: Iterable[np.ndarray]) -> bytes:
    """Compressed, with a checksum: a line of JSON with each array's type and shape, then their bytes."""
    arrays = [np.ascontiguousarray(array) for array in arrays]
    header = json.dumps([[array.dtype.str, array.shape] for array in arrays]).encode()
    return zlib.compress(b"".join([header, b"\n", *(array.tobytes() for array in arrays)]), 1)


def unpack(data: bytes) -> list[np.ndarray]:
    stream = io.BytesIO(zlib.decompress(data))
    arrays = [np.empty(shape, kind) for kind, shape in json.loads(stream.readline())]
    for array in arrays:
        stream.readinto(array.reshape(-1).view(np.uint8).data)
    return arrays


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """An open SQLite transaction is a lock that works on every system, and ends with its process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = sqlite3.connect(folder / layout.LOCK, timeout=0, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot write to {folder}: {getattr(error, 'strerror', error)}") from error
    with closing(lock):
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise InputError(
                f"{folder}: another run is writing here" if busy else f"cannot write to {folder}: {error}"
            ) from error
        yield
