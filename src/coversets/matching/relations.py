"""Telling kinds of match apart: covers, copies of one recording, and long recordings that hold several songs."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from coversets.core.alignment import Alignment
from coversets.core.graph import components, distinct_pairs
from coversets.core.scores import Scores
from coversets.matching.copies import are_copies
from coversets.matching.identification import alignment_of
from coversets.matching.scorers import Scorer

_SURE = 1.0  # Log odds.
_MATCHES_STUDIED, _COPIES_STUDIED = 50, 3
_LONGEST_PREVIEW = 45  # Seconds. A song does not become a medley by having two previews.
_MOST_OVERLAP = 0.25
_LONGER_THAN_A_SONG = 1.5  # Times. So long a recording may hold it among others, however it was cut.


class Recordings(Protocol):
    """Songs by row, with a place to keep what is found out about their pairs."""

    scorer: Scorer

    def __len__(self) -> int: ...

    def details(
        self, name: str, find: Callable[[np.ndarray, np.ndarray], list[np.ndarray]], pairs: Sequence[tuple[int, int]]
    ) -> list[list[np.ndarray]]: ...


class Held(NamedTuple):
    """A song that a longer recording holds among others, from `start` to `end` seconds of that one."""

    holder: int
    start: float
    end: float
    song: int


def alignments(recordings: Recordings, pairs: Sequence[tuple[int, int]]) -> list[Alignment]:
    def as_arrays(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        shift, tempo_ratio, paths, lengths = alignment_of(first, second)
        return [np.array([shift, tempo_ratio, *lengths]), *(path.astype(np.float32) for path in paths)]

    details = recordings.details("alignment 3", as_arrays, pairs)
    return [
        Alignment(int(facts[0]), float(facts[1]), paths, (float(facts[2]), float(facts[3])))
        for facts, *paths in details
    ]


def relations(recordings: Recordings, scores: Scores, seconds: np.ndarray) -> tuple[np.ndarray, list[Held]]:
    """The pairs that are copies of one recording, and the songs that medleys and concerts hold."""
    graph = scores.nearest(_MATCHES_STUDIED)
    is_sure = (scores.log_odds or recordings.scorer.log_odds)(graph.distances) > _SURE
    pairs = np.column_stack([graph.queries, graph.matches])
    held = _held_songs(recordings, scores, pairs[is_sure], seconds)
    is_holder = np.isin(pairs, [each.holder for each in held])
    are_alike = np.divide(*np.sort(seconds[pairs]).T[::-1]) < _LONGER_THAN_A_SONG
    is_studied = (
        is_sure & (graph.ranks <= _COPIES_STUDIED) & (~is_holder.any(axis=1) | is_holder.all(axis=1) & are_alike)
    )
    pairs = distinct_pairs(pairs[is_studied])
    verdicts = recordings.details("copies 2", lambda a, b: [np.array([are_copies(a, b)])], pairs.tolist())
    return pairs[np.array([verdict[0] for (verdict,) in verdicts], bool)], held


def _held_songs(recordings: Recordings, scores: Scores, sure: np.ndarray, seconds: np.ndarray) -> list[Held]:
    """A holder surely matches unrelated songs, one after the other."""
    pairs: list[tuple[int, int]] = []
    songs, starts = np.unique(sure[:, 0], return_index=True)
    for song, near in zip(songs.tolist(), np.split(sure[:, 1], starts[1:]), strict=False):
        near = near[seconds[near] >= _LONGEST_PREVIEW]
        shorter = near[_LONGER_THAN_A_SONG * seconds[near] < seconds[song]]
        # A copy of the holder matches all of its songs, and would make them look related.
        found = max(
            _unrelated(recordings.scorer, scores, near), _unrelated(recordings.scorer, scores, shorter), key=len
        )
        pairs += [(song, other) for other in found] if len(found) > 1 else []
    by_holder: dict[int, list[Held]] = {}
    for (song, other), alignment in zip(pairs, alignments(recordings, pairs), strict=True):
        if alignment.paths and not any(_overlap(_span(alignment), each[1:3]) for each in by_holder.get(song, [])):
            by_holder.setdefault(song, []).append(Held(song, *_span(alignment), other))
    return [each for held in by_holder.values() if len(held) > 1 for each in sorted(held)]


def _unrelated(scorer: Scorer, scores: Scores, songs: np.ndarray) -> list[int]:
    """The first of each group of these songs that match each other."""
    if len(songs) < 2:
        return songs.tolist()
    first, second = np.triu_indices(len(songs), 1)
    is_related = scorer.log_odds(scores.between(songs[first], songs[second])) > 0
    groups = components(len(songs), first[is_related], second[is_related])
    return songs[np.sort(np.unique(groups, return_index=True)[1])].tolist()


def _overlap(first: tuple[float, float], second: tuple[float, float]) -> bool:
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return shared >= _MOST_OVERLAP * min(first[1] - first[0], second[1] - second[0])


def _span(alignment: Alignment) -> tuple[float, float]:
    """From the first to the last of the first song's main passages, as far as they lie together."""
    spans = [(float(path[0, 0]), float(path[-1, 0])) for path in alignment.paths]
    longest = max(spans, key=lambda span: span[1] - span[0])
    main = sorted(span for span in spans if span[1] - span[0] >= (longest[1] - longest[0]) / 2)
    runs = [[main[0]]]
    for before, span in pairwise(main):
        runs += [[]] if span[0] - before[1] > alignment.lengths[1] else []
        runs[-1].append(span)
    run = next(run for run in runs if longest in run)
    return round(run[0][0], 1), round(run[-1][1], 1)
