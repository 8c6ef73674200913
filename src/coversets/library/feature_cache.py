"""A library's songs, fetched as they are needed."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from coversets.library.database import Database
from coversets.library.files import packed_features
from coversets.library.packing import pack, unpack
from coversets.library.pair_scores import note_details, stored_details
from coversets.matching.scorers import Scorer
from coversets.runtime import tasks

_SONGS_HELD = {"views": 8_000, "chroma": 60_000, "beats": 1_000}  # Each comes to about half a gibibyte.


class FeatureCache:
    """Songs by row. Sent to a cluster, it takes their features along."""

    def __init__(self, database: Database, feature: str, digests: Sequence[bytes], scorer: Scorer) -> None:
        self.database, self.feature, self.digests, self.scorer = database, feature, digests, scorer
        self._carried: list[bytes] | None = None
        self._start()

    def _start(self) -> None:
        self.song = lru_cache(_SONGS_HELD[self.scorer.feature.name])(lambda row: self.scorer.song(self.features(row)))

    def __len__(self) -> int:
        return len(self.digests)

    def __getstate__(self) -> dict[str, Any]:
        carried = self._carried or [packed_features(self.database, digest, self.feature) for digest in self.digests]
        return {"digests": self.digests, "scorer": self.scorer, "_carried": carried}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._start()

    def features(self, row: int) -> list[np.ndarray]:
        if self._carried is not None:
            return unpack(self._carried[row])
        return self.database.unpacked(packed_features(self.database, self.digests[row], self.feature))

    def frames(self, row: int) -> np.ndarray:
        return self.scorer.frames(self.features(row))

    def distances(self, row: int, others: np.ndarray) -> np.ndarray:
        """Score one song against others. A pair goes in the order of its digests, so that it always rounds alike."""
        pairs = (sorted((row, other), key=self.digests.__getitem__) for other in others.tolist())
        return np.array([self.scorer.distance(self.song(a), self.song(b)) for a, b in pairs], np.float32)

    @property
    def scorer_key(self) -> str:
        return f"{self.scorer.name} {self.scorer.version} on {self.feature}"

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
