"""One SQLite connection that threads can share, with SQLite's errors turned into ours.

Transactions are short and the journal is SQLite's default, so that others can read during a run, on any file system.
"""

import sqlite3
import tempfile
import threading
import time
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from coversets.core import layout
from coversets.core.errors import BusyError, CoversetsError, DamagedLibraryError, StorageError, writing
from coversets.library.packing import unpack

_SECONDS_BETWEEN_SAVES = 1.0
_PATIENCE_SECONDS = 60
_SECONDS_FOR_A_FILE = 3  # A server holds a folder only while it writes `sets.csv`.


class Database:
    """With no path it lives in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path, self._lock = path, threading.RLock()
        with self._guarded():
            # Never read-only: after a crash, the first to open the file must be able to roll its journal back.
            address = ":memory:" if path is None else path.absolute()
            self._connection = sqlite3.connect(
                address, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, self._connection.close)  # A result keeps its library open for as long as it lives.
            self._connection.execute("PRAGMA secure_delete = OFF")  # Some builds write zeros over all that is replaced.

    def damaged(self) -> DamagedLibraryError:
        return DamagedLibraryError(
            f"{self.path}: is damaged, and left as it is: restore it, or move it away to start afresh"
        )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.ProgrammingError, sqlite3.IntegrityError:
            raise
        except sqlite3.DatabaseError as error:
            raise self._error_for(error) from error

    def _error_for(self, error: sqlite3.DatabaseError) -> CoversetsError:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            return BusyError(f"{self.path}: another program has held it for {_PATIENCE_SECONDS} seconds")
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):  # The last is a lost table.
            return self.damaged()
        return StorageError(f"{self.path}: {error}; what was saved so far is safe")

    def snapshot(self) -> AbstractContextManager[None]:
        """Read things that belong together. Other threads, and other processes' changes, wait meanwhile."""
        return self._transaction("BEGIN")

    def transaction(self) -> AbstractContextManager[None]:
        """Make all of the block's changes or none. Inside another transaction, it is part of that one."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[None]:
        with self._guarded():
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute(opening)
                yield

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """Collect one caller's changes during slow work. They are saved even if that work fails."""
        batch = Batch(self)
        try:
            yield batch
        finally:
            batch.save()

    def rows(self, query: str, *values: Any) -> list[tuple]:
        with self._guarded():
            return self._connection.execute(query, values).fetchall()

    def one(self, query: str, *values: Any) -> Any:
        return next((row[0] for row in self.rows(query, *values)), None)

    def write(self, statement: str, *values: Any) -> None:
        self.write_each(statement, [values])

    def write_each(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction():
            self._connection.executemany(statement, rows)

    def unpacked(self, data: bytes) -> list[np.ndarray]:
        try:
            return unpack(data)
        except (zlib.error, TypeError) as error:
            raise self.damaged() from error

    def copy_to(self, path: Path) -> None:
        with self._guarded(), closing(sqlite3.connect(path)) as target:
            self._connection.backup(target)

    def close(self) -> None:
        with self._lock:
            self._connection.close()


class Batch:
    """Changes that wait to be saved together, so that no transaction stays open during slow work."""

    def __init__(self, database: Database) -> None:
        self._database, self._saved_at = database, time.monotonic()
        self._pending: list[tuple[str, Sequence[Any]]] = []

    def write(self, statement: str, *values: Any) -> None:
        self._pending.append((statement, values))

    def checkpoint(self) -> None:
        """Save, if the last time was a while ago."""
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        pending, self._pending = self._pending, []
        if pending:
            with self._database.transaction():
                for statement, values in pending:
                    self._database.rows(statement, *values)
        self._saved_at = time.monotonic()


@contextmanager
def sole_writer(folder: Path, patience: float = _SECONDS_FOR_A_FILE) -> Iterator[None]:
    """Keep other runs out of a folder. An open SQLite transaction works on every system, and ends with its process."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    if (lock := _exclusive(folder / layout.LOCK, patience)) is None:
        # SQLite also calls a file busy if it cannot be locked at all, which a new file shows.
        with writing(folder), tempfile.TemporaryDirectory(dir=folder) as scratch:
            if (trial := _exclusive(Path(scratch, layout.LOCK), 0)) is None:
                raise StorageError(f"{folder}: its file system cannot lock files: choose a folder on a local disk")
            trial.close()
        raise BusyError(f"{folder}: another run is writing here")
    with closing(lock):
        yield


def _exclusive(path: Path, patience: float) -> sqlite3.Connection | None:
    """A connection that holds the file's lock, or None if it is busy."""
    try:
        lock = sqlite3.connect(path, timeout=patience, isolation_level=None)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return None
        raise StorageError(f"cannot write to {path.parent}: {error}") from error
    return lock
