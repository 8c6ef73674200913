"""Pair scores, which are only ever added to. A row is one song's distances to some others.

A *circle* is a group of songs that the cascade has given the chance to meet: of any two, one was searched for among
songs that included the other. It starts from the largest part of an earlier circle, and grows with each search.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from coversets.library.database import Batch, Database
from coversets.library.packing import pack

_ROWS_AT_ONCE = 1000
_CIRCLES_KEPT = 16  # To forget one costs only a search.
_FIRST_CIRCLE = 2  # Format 1 marked searches with 1, whichever songs they saw.


class PairScores:
    """The scores of one scorer, for the songs with these digests. Callers speak of songs by their place among those."""

    def __init__(self, database: Database, scorer: str, digests: Sequence[bytes]) -> None:
        self._database, self._scorer, self._numbers = database, scorer, _song_numbers(database, digests)
        self._places = np.full(database.one("SELECT count(*) FROM songs"), -1, np.int32)
        self._places[self._numbers] = np.arange(len(digests))

    def stored(self) -> Iterator[tuple[int, np.ndarray, np.ndarray, int]]:
        """Song, others, distances, and the circle that the row's search let the song into, or 0."""
        query = "SELECT rowid, song, searched, arrays FROM scores WHERE rowid > ? AND scorer = ? ORDER BY rowid LIMIT ?"
        last = 0
        while rows := self._database.rows(query, last, self._scorer, _ROWS_AT_ONCE):
            last = rows[-1][0]
            for _, number, circle, packed in rows:
                if self._places[number] >= 0:
                    steps, distances = self._database.unpacked(packed)
                    others = self._places[np.cumsum(steps)]
                    yield int(self._places[number]), others[others >= 0], distances[others >= 0], circle

    def add(self, batch: Batch, song: int, others: np.ndarray, distances: np.ndarray, circle: int = 0) -> None:
        order = np.argsort(self._numbers[others])
        steps = np.diff(self._numbers[others][order], prepend=0).astype(np.int32)  # Small steps compress well.
        row = self._scorer, int(self._numbers[song]), circle, pack([steps, distances[order].astype(np.float32)])
        batch.write("INSERT INTO scores VALUES (?, ?, ?, ?)", *row)

    def largest_circle(self, searched: dict[int, list[int]]) -> np.ndarray:
        """Which songs are in the circle that has most of them. `searched` holds those that joined each circle."""
        largest = np.zeros(len(self._numbers), bool)
        for circle, packed in self._database.rows("SELECT number, arrays FROM circles WHERE scorer = ?", self._scorer):
            is_inside = np.isin(self._numbers, np.cumsum(self._database.unpacked(packed)[0]))
            is_inside[searched.get(circle, [])] = True
            largest = max(is_inside, largest, key=np.count_nonzero)
        return largest

    def new_circle(self, founders: np.ndarray) -> int:
        """Start a circle with the songs of this mask, and return its number."""
        database, steps = self._database, np.diff(np.sort(self._numbers[founders]), prepend=0).astype(np.int32)
        with database.transaction():
            number = (database.one("SELECT max(number) FROM circles") or _FIRST_CIRCLE - 1) + 1
            database.write("INSERT INTO circles VALUES (?, ?, ?)", number, self._scorer, pack([steps]))
            database.write("DELETE FROM circles WHERE scorer = ? AND number <= ?", self._scorer, number - _CIRCLES_KEPT)
        return number


def _song_numbers(database: Database, digests: Sequence[bytes]) -> np.ndarray:
    """The number that each song's scores are under. Several files of one sound are several songs."""
    numbers = {(digest, copy): number for number, digest, copy in database.rows("SELECT key, digest, copy FROM songs")}
    copies: Counter[bytes] = Counter()
    found, new = [], []
    for digest in digests:
        song = digest, copies[digest]
        copies[digest] += 1
        if song not in numbers:
            numbers[song] = len(numbers)
            new.append((numbers[song], *song))
        found.append(numbers[song])
    database.write_each("INSERT INTO songs VALUES (?, ?, ?)", new)
    return np.array(found, np.int32)


def stored_details(database: Database, name: str) -> dict[tuple[bytes, bytes], bytes]:
    """Packed findings of one sort about pairs of sounds, such as their passages."""
    return {(a, b): packed for a, b, packed in database.rows("SELECT a, b, arrays FROM details WHERE name = ?", name)}


def note_details(batch: Batch, name: str, a: bytes, b: bytes, packed: bytes) -> None:
    batch.write("INSERT OR REPLACE INTO details VALUES (?, ?, ?, ?)", name, a, b, packed)
