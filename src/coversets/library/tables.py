"""Data frames of any size in a library, of which a few rows can be read without the rest.

A table is cut into pages of Arrow IPC. A page is named by its hash, so damage shows, and a page that did not change is
not written again. Tables named `family@token` belong to one run, and share pages with the rest of their family.
"""

import hashlib
import io
from bisect import bisect_left, bisect_right
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from coversets.library.database import Database

_PAGE_BYTES = 1 << 18
_PAGES_PER_SAVE = 512
_HASH_BYTES = 16
_PAGES_HELD = 128


def _hash(data: bytes | memoryview) -> bytes:
    return hashlib.sha256(data).digest()[:_HASH_BYTES]


def _hashes(joined: bytes) -> list[bytes]:
    return [joined[start : start + _HASH_BYTES] for start in range(0, len(joined), _HASH_BYTES)]


class Tables:
    """Reading takes several queries, so it belongs in a snapshot unless the caller is the sole writer."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent_page = lru_cache(_PAGES_HELD)(self._page)

    def __contains__(self, name: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM tables WHERE name = ?", name))

    def write(self, name: str, frame: pl.DataFrame) -> None:
        """Store or replace a table. Its pages are saved a part at a time, and it changes once all are there."""
        family, database = name.partition("@")[0], self._database
        # A power of two, so that pages keep their edges while the table grows.
        page_rows = 1 << max(0, (_PAGE_BYTES * len(frame) // max(1, int(frame.estimated_size()))).bit_length() - 1)
        stored, hashes = self._stored(family), []
        with database.batch() as batch:
            for start in range(0, max(1, len(frame)), page_rows):
                frame.slice(start, page_rows).write_ipc_stream(
                    page := io.BytesIO(), compression="uncompressed", compat_level=pl.CompatLevel.oldest()
                )
                hashes.append(_hash(page.getbuffer()))
                if hashes[-1] not in stored:
                    stored.add(hashes[-1])
                    batch.write("INSERT INTO pages VALUES (?, ?, ?)", family, hashes[-1], page.getbuffer())
                if len(hashes) % _PAGES_PER_SAVE == 0:
                    batch.save()
            row = name, family, len(frame), page_rows, b"".join(hashes)
            batch.write("INSERT OR REPLACE INTO tables VALUES (?, ?, ?, ?, ?)", *row)
        self._drop_unused_pages(family)

    def keep_runs(self, tokens: list[str]) -> None:
        """Drop the tables of all other runs, unfinished ones included. Only for the sole writer."""
        with self._database.transaction():
            for name, family in self._database.rows("SELECT name, family FROM tables"):
                if name != family and name.partition("@")[2] not in tokens:
                    self._database.write("DELETE FROM tables WHERE name = ?", name)
            for (family,) in self._database.rows("SELECT DISTINCT family FROM pages"):
                self._drop_unused_pages(family)

    def _stored(self, family: str) -> set[bytes]:
        return {page for (page,) in self._database.rows("SELECT hash FROM pages WHERE family = ?", family)}

    def _drop_unused_pages(self, family: str) -> None:
        lists = self._database.rows("SELECT hashes FROM tables WHERE family = ?", family)
        unused = self._stored(family).difference(*(_hashes(joined) for (joined,) in lists))
        self._database.write_each(
            "DELETE FROM pages WHERE family = ? AND hash = ?", ((family, page) for page in unused)
        )

    def _layout(self, name: str) -> tuple[str, int, int, list[bytes]]:
        found = self._database.rows("SELECT family, length, page_rows, hashes FROM tables WHERE name = ?", name)
        if not found:
            raise self._database.damaged()
        family, length, page_rows, joined = found[0]
        return family, length, page_rows, _hashes(joined)

    def _page(self, family: str, page: bytes) -> pl.DataFrame:
        data = self._database.one("SELECT data FROM pages WHERE family = ? AND hash = ?", family, page)
        if not isinstance(data, bytes) or _hash(data) != page:
            raise self._database.damaged()
        return pl.read_ipc_stream(data)

    def length(self, name: str) -> int:
        return self._layout(name)[1]

    def read(self, name: str, empty: dict[str, Any] | None = None) -> pl.DataFrame:
        """A whole table. With `empty`, one that was never written has no rows and this schema."""
        if empty is not None and name not in self:
            return pl.DataFrame(schema=empty)
        family, _, _, hashes = self._layout(name)
        return pl.concat((self._page(family, page) for page in hashes), rechunk=True)

    def take(self, name: str, rows: np.ndarray) -> pl.DataFrame:
        """Some rows of a table, in the order given."""
        family, _, page_rows, hashes = self._layout(name)
        if len(rows) == 1:  # A look-up, which needs no gathering.
            return self._recent_page(family, hashes[rows[0] // page_rows]).slice(int(rows[0]) % page_rows, 1).clone()
        numbers, places = np.unique(rows // page_rows, return_inverse=True)
        pages = [self._recent_page(family, hashes[number]) for number in numbers.tolist() or [0]]
        return pl.concat(pages, rechunk=False)[places * page_rows + rows % page_rows]

    def matching(self, name: str, value: str | int) -> pl.DataFrame:
        """The rows whose first column has this value, in a table that is sorted by that column."""
        family, length, _, hashes = self._layout(name)
        first = bisect_left(hashes, value, key=lambda page: self._recent_page(family, page)[-1, 0]) if length else 0
        parts = []
        for page in hashes[min(first, len(hashes) - 1) :]:
            frame = self._recent_page(family, page)
            keys: Any = frame.to_series()
            parts.append(frame[bisect_left(keys, value) : bisect_right(keys, value)])
            if not length or frame[-1, 0] != value:
                break
        return pl.concat(parts)

    def first_row(self, name: str) -> pl.DataFrame:
        """A sample that shows a table's columns and types."""
        family, _, _, hashes = self._layout(name)
        return self._recent_page(family, hashes[0]).head(1)
