"""A library's songs, fetched as they are needed."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from coversets.library.database import Database
from coversets.library.files import all_features, note_features, packed_features
from coversets.library.packing import pack, unpack
from coversets.library.pair_scores import note_details, stored_details
from coversets.matching.scorers import Scorer
from coversets.runtime import tasks

_SONGS_HELD = {"views": 8_000, "chroma": 60_000, "beats": 1_000}  # Each comes to about half a gibibyte.


class FeatureCache:
    """Songs by row."""

    def __init__(self, database: Database, feature: str, digests: Sequence[bytes], scorer: Scorer) -> None:
        self.database, self.feature, self.digests, self.scorer = database, feature, digests, scorer
        self.song = lru_cache(_SONGS_HELD[scorer.feature.name])(lambda row: scorer.song(self.features(row)))

    def __len__(self) -> int:
        return len(self.digests)

    def packed(self, row: int) -> bytes:
        return packed_features(self.database, self.digests[row], self.feature)

    def features(self, row: int) -> list[np.ndarray]:
        return self.database.unpacked(self.packed(row))

    def frames(self, row: int) -> np.ndarray:
        return self.scorer.frames(self.features(row))

    @property
    def scorer_key(self) -> str:
        return f"{self.scorer.name} {self.scorer.version} on {self.feature}"

    def derived(
        self, name: str, make: Callable[[np.ndarray], list[np.ndarray]], *, keep: bool
    ) -> Iterator[list[np.ndarray]]:
        """What `make` gives for each song's frames, unless the library has it. With `keep`, it has from now on."""
        kept = all_features(self.database, name := f"{name} of {self.feature}")
        new = {digest: row for row, digest in enumerate(self.digests) if digest not in kept}
        made = tasks.in_threads(lambda row: pack(make(self.frames(row))), list(new.values()), label="Sketching")
        with self.database.batch() as batch:
            for digest, packed in zip(new, made, strict=True):
                kept[digest] = packed
                if keep:
                    note_features(batch, digest, name, packed)
                    batch.checkpoint()
        return (self.database.unpacked(kept[digest]) for digest in self.digests)

    def details(
        self, name: str, find: Callable[[np.ndarray, np.ndarray], list[np.ndarray]], pairs: Sequence[tuple[int, int]]
    ) -> list[list[np.ndarray]]:
        """What `find` says of each pair's frames, worked out once and kept in the library."""
        name = f"{name} on {self.feature}"
        kept = stored_details(self.database, name) if len(pairs) else {}
        keys = [(self.digests[a], self.digests[b]) for a, b in pairs]
        new = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in kept}
        found = tasks.in_threads(
            lambda pair: pack(find(*map(self.frames, pair))), list(new.values()), label="Studying matches"
        )
        with self.database.batch() as batch:
            for key, packed in zip(new, found, strict=True):
                kept[key] = packed
                note_details(batch, name, *key, packed)
                batch.checkpoint()
        return [self.database.unpacked(kept[key]) for key in keys]


class PairBatch:
    """One song to be scored against some others. Sent to a cluster, it takes along the features of those alone."""

    def __init__(self, cache: FeatureCache, row: int, others: np.ndarray) -> None:
        self.row, self.others, self._scorer = row, others, cache.scorer
        self._digests: Any = cache.digests
        self._packed: Callable[[int], bytes] = cache.packed
        self._song: Callable[[int], Any] = cache.song

    def __getstate__(self) -> tuple:
        rows = [self.row, *self.others.tolist()]
        digests, packed = {row: self._digests[row] for row in rows}, {row: self._packed(row) for row in rows}
        return self.row, self.others, self._scorer, digests, packed

    def __setstate__(self, state: tuple) -> None:
        self.row, self.others, scorer, self._digests, packed = state
        self._scorer, self._packed = scorer, packed.__getitem__  # The scheduler sends it on.
        self._song = lru_cache(2)(lambda row: scorer.song(unpack(packed[row])))

    def scored(self) -> tuple[int, np.ndarray, np.ndarray]:
        """The song, the others and their distances. A pair goes in the order of its digests, to round alike."""
        pairs = (sorted((self.row, other), key=self._digests.__getitem__) for other in self.others.tolist())
        distances = [self._scorer.distance(self._song(a), self._song(b)) for a, b in pairs]
        return self.row, self.others, np.array(distances, np.float32)
