"""Pair scores, which are only ever added to. A row is one song's distances to some others, all by their keys."""

from collections.abc import Iterator

import numpy as np

from coversets.library.database import Database, pack

_ROWS_AT_ONCE = 1000


class PairScores:
    """The scores of one scorer, for the songs with these keys. Callers speak of songs by their place among those."""

    def __init__(self, database: Database, scorer: str, keys: np.ndarray) -> None:
        self._database, self._scorer, self._keys = database, scorer, keys
        self._places = np.full(database.one("SELECT count(*) FROM songs"), -1, np.int32)
        self._places[keys] = np.arange(len(keys))

    def stored(self) -> Iterator[tuple[int, np.ndarray, np.ndarray, bool]]:
        """Song, others, distances, and whether the row came from a search of the whole library."""
        query = "SELECT rowid, song, searched, arrays FROM scores WHERE rowid > ? AND scorer = ? ORDER BY rowid LIMIT ?"
        last = 0
        while rows := self._database.rows(query, last, self._scorer, _ROWS_AT_ONCE):
            last = rows[-1][0]
            for _, key, searched, packed in rows:
                if self._places[key] >= 0:
                    steps, distances = self._database.unpacked(packed)
                    others = self._places[np.cumsum(steps)]
                    yield int(self._places[key]), others[others >= 0], distances[others >= 0], bool(searched)

    def add(self, song: int, others: np.ndarray, distances: np.ndarray, *, searched: bool = False) -> None:
        order = np.argsort(self._keys[others])
        steps = np.diff(self._keys[others][order], prepend=0).astype(np.int32)  # Small steps compress well.
        row = self._scorer, int(self._keys[song]), searched, pack([steps, distances[order].astype(np.float32)])
        self._database.write("INSERT INTO scores VALUES (?, ?, ?, ?)", *row)


def stored_details(database: Database, name: str) -> dict[tuple[bytes, bytes], bytes]:
    """Packed findings of one sort about pairs of sounds, such as their passages."""
    return {(a, b): packed for a, b, packed in database.rows("SELECT a, b, arrays FROM details WHERE name = ?", name)}


def note_details(database: Database, name: str, a: bytes, b: bytes, packed: bytes) -> None:
    database.write("INSERT OR REPLACE INTO details VALUES (?, ?, ?, ?)", name, a, b, packed)
