"""The one object that opens a library's file and commits to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from coversets.core import layout
from coversets.core.errors import InputError
from coversets.core.layout import FORMAT
from coversets.library.database import Database, sole_writer
from coversets.library.settings import Settings
from coversets.library.tables import Tables
from coversets.outputs.files import staged

_APPLICATION_ID = 0x43565253
_SINCE_FORMAT_1 = {
    "files": """path BLOB PRIMARY KEY, name TEXT NOT NULL, stamp TEXT NOT NULL, size INTEGER NOT NULL, file_digest BLOB,
        digest BLOB, tags TEXT, problem TEXT, problem_context TEXT""",
    "features": "digest BLOB, feature TEXT, arrays BLOB NOT NULL, PRIMARY KEY (feature, digest)",
    "songs": "key INTEGER PRIMARY KEY, digest BLOB NOT NULL, copy INTEGER NOT NULL, UNIQUE (digest, copy)",
    "scores": "scorer TEXT NOT NULL, song INTEGER NOT NULL, searched INTEGER NOT NULL, arrays BLOB NOT NULL",
    "details": "name TEXT, a BLOB, b BLOB, arrays BLOB NOT NULL, PRIMARY KEY (name, a, b)",
}
_SINCE_FORMAT_2 = {
    "state": "settings TEXT NOT NULL",
    "tables": "name TEXT PRIMARY KEY, family TEXT, length INTEGER, page_rows INTEGER, hashes BLOB NOT NULL",
    "pages": "family TEXT, hash BLOB, data BLOB NOT NULL, PRIMARY KEY (family, hash)",
    "circles": "number INTEGER PRIMARY KEY, scorer TEXT NOT NULL, arrays BLOB NOT NULL",
    "decisions": "number INTEGER PRIMARY KEY AUTOINCREMENT, a INTEGER NOT NULL, b INTEGER NOT NULL, same INTEGER",
    "originals": "key INTEGER PRIMARY KEY, turn INTEGER NOT NULL",
    "meanings": "option TEXT NOT NULL, statement TEXT NOT NULL, name TEXT NOT NULL, key INTEGER NOT NULL",
}


class Store(Database):
    """A library's file. One of format 1 is read through temporary tables, until something is written to it."""

    def __init__(self, path: Path | None) -> None:
        super().__init__(path)
        self.tables = Tables(self)

    @property
    def folder(self) -> Path:
        assert self.path is not None
        return self.path.parent

    @classmethod
    def new(cls, path: Path | None = None) -> Self:
        """An empty library, by default in memory."""
        store = cls(path)
        store.rows("PRAGMA page_size = 16384")
        with store.transaction():
            store._create(_SINCE_FORMAT_1 | _SINCE_FORMAT_2)
            store.rows(f"PRAGMA application_id = {_APPLICATION_ID}")
            store.rows(f"PRAGMA user_version = {FORMAT}")
        return store

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The library of a result folder. Opening changes nothing."""
        if not (path := folder / layout.LIBRARY).is_file():
            raise InputError(f"{folder}: has no {layout.LIBRARY}: run `coversets find` with this folder as its output")
        store = cls(path)
        try:
            store._check_format()
        except BaseException:
            store.close()
            raise
        return store

    @classmethod
    @contextmanager
    def for_run(cls, folder: Path) -> Iterator[Self]:
        """The folder's library, made or brought up to date if need be, with all other runs kept out."""
        with sole_writer(folder):
            if not (folder / layout.LIBRARY).exists():
                with staged(folder) as stage:  # So that a file of no bytes can only be damage.
                    cls.new(stage / layout.LIBRARY).close()
                    (folder / f"{layout.LIBRARY}-journal").unlink(missing_ok=True)
            store = cls.open(folder)
            if store.one("PRAGMA quick_check(1)") != "ok":
                store.close()
                raise store.damaged()
            store.upgrade()
            yield store

    def _check_format(self) -> None:
        if not self.one("PRAGMA page_count"):
            raise self.damaged()
        if self.one("PRAGMA application_id") != _APPLICATION_ID:
            raise InputError(f"{self.path}: not a coversets library, and left as it is")
        if (version := self.one("PRAGMA user_version")) > FORMAT:
            raise InputError(f"{self.path}: has format {version}, and this coversets knows {FORMAT}: upgrade coversets")

    def _create(self, tables: dict[str, str], *, is_temporary: bool = False) -> None:
        for name, columns in tables.items():
            self.rows(f"CREATE TABLE {'temp' if is_temporary else 'main'}.{name} ({columns})")
        self.write("INSERT INTO state VALUES (?)", Settings().to_json())

    def is_current(self) -> bool:
        return bool(self.one("PRAGMA user_version") == FORMAT)

    def _migrate(self, *, is_temporary: bool) -> None:
        from coversets.library.format1 import convert  # It needs most of the package, and look-ups need little.

        self._create(_SINCE_FORMAT_2, is_temporary=is_temporary)
        convert(self)

    def _drop_temporary_tables(self) -> None:
        for name in _SINCE_FORMAT_2:
            self.rows(f"DROP TABLE IF EXISTS temp.{name}")

    def upgrade(self) -> None:
        """Bring the file to today's format in one transaction, which a kill leaves whole or undone."""
        with self.transaction():
            self._drop_temporary_tables()
            if not self.is_current():
                self._migrate(is_temporary=False)
                for name in ("settings", "known", "blobs"):
                    self.rows(f"DROP TABLE {name}")
                self.rows(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A snapshot in today's format, whichever the file has."""
        with self.snapshot():
            is_provisional = bool(self.rows("SELECT 1 FROM sqlite_temp_master"))
            if self.is_current() and is_provisional:  # A run has upgraded the file since the last look.
                self._drop_temporary_tables()
            elif not self.is_current() and not is_provisional:
                self._migrate(is_temporary=True)
            yield

    @property
    def settings(self) -> Settings:
        try:
            return Settings.from_json(self.one("SELECT settings FROM state"))
        except (ValueError, TypeError, KeyError) as error:
            raise self.damaged() from error

    def update(self, **changes: Any) -> None:
        """Change some of the settings."""
        with self.transaction():
            self.write("UPDATE state SET settings = ?", replace(self.settings, **changes).to_json())
