"""The songs of a long recording, in order.

Windows of it look for songs in the library. Each song that some window likes is aligned with the recording around that,
given its likeliest start and end, and judged there as a whole song. The surest take their places first, and what is
left between them is searched again.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy
from scipy.special import expit

from coversets.audio.programme import Programme
from coversets.audio.views import damped
from coversets.core.evidence import MOST_LOG_ODDS
from coversets.core.features import VIEWS
from coversets.library.recording_index import RecordingIndex
from coversets.matching import fusion
from coversets.matching.identification import alignment_of_versions, identity
from coversets.matching.verdicts import Verdict
from coversets.runtime import tasks

# Lengths are in frames, of which a second has 4.3.
_WINDOW, _HOP = 430, 215
_WINDOWS_LIST, _GAPS_LIST, _LIKED_PER_WINDOW, _LIKED = 16, 50, 2, 0.15
_SHORTEST_SONG, _SHORTEST_UNKNOWN, _SHORTEST_PAUSE = 85, 170, 13
_SURE_CHANGE, _PULL = 1.0, 400  # A boundary gives up a whole change for so many frames from where it was expected.
_MOST_OVERLAP, _LONGEST_SOLO = 0.3, 260
_RIVALS, _LEAD_WEIGHT, _USUAL_LEAD = 12, 12.0, 0.04
_SCHEMA: dict[str, Any] = {
    "start": pl.Float64, "end": pl.Float64, "row": pl.Int64, "relation": pl.String, "probability": pl.Float64,
}  # fmt: skip

Span = tuple[int, int]


class _Entry(NamedTuple):
    """A song's place. Its `core` is what matched, and `span` reaches out from that to its likely start and end."""

    span: Span
    core: Span
    row: int
    log_odds: float
    verdict: Verdict


def setlist_of(programme: Programme, index: RecordingIndex) -> pl.DataFrame:
    """`start`, `end`, and for a known song its `row`, `relation` and `probability`."""
    finder = _Finder(programme, index)
    known = _in_their_places(finder.entries(finder.liked_by_windows()))
    known = _in_their_places([*known, *finder.entries(finder.liked_by(finder.unknown(known), _GAPS_LIST))])
    known = finder.tidied(known)
    rows: list[tuple] = [(*span, None, None, None) for span in finder.unknown(known)]
    for entry in known:
        rows.append(
            (*entry.span, entry.row, entry.verdict.identity.relation, expit(min(entry.log_odds, MOST_LOG_ODDS)))
        )
    table = pl.DataFrame(rows, _SCHEMA, orient="row").sort("start")
    return table.with_columns((pl.col("start", "end") / VIEWS.rate).round(1), pl.col("probability").round(6))


def _in_their_places(entries: list[_Entry]) -> list[_Entry]:
    """The likely entries that no surer one overlaps, in order."""
    kept: list[_Entry] = []
    for entry in sorted(entries, key=lambda entry: -entry.log_odds):
        start, stop = entry.core
        overlaps = (
            (min(stop, each.core[1]) - max(start, each.core[0])) / min(stop - start, each.core[1] - each.core[0])
            for each in kept
        )
        kept += [entry] if entry.log_odds >= 0 and max(overlaps, default=0) < _MOST_OVERLAP else []
    return sorted(kept, key=lambda entry: entry.core)


class _Finder:
    def __init__(self, programme: Programme, index: RecordingIndex) -> None:
        self._programme, self._index, self._length = programme, index, len(programme.change)
        self._works, self._pauses = index.works, _runs(~programme.is_music, _SHORTEST_PAUSE)

    def _views(self, span: Span) -> np.ndarray:
        return damped(self._programme.plain_views[slice(*span)])

    def liked_by_windows(self) -> list[tuple[Span, int]]:
        starts = np.linspace(0, max(0, self._length - _WINDOW), max(1, round(self._length / _HOP) - 1)).astype(int)
        windows = [(start, min(self._length, start + _WINDOW)) for start in starts.tolist()]
        return self.liked_by(
            [each for each in windows if self._programme.is_music[slice(*each)].mean() > 0.25], _WINDOWS_LIST
        )

    def liked_by(self, spans: list[Span], count: int) -> list[tuple[Span, int]]:
        """Each span's best few songs. Those that spans in a row like come once, with all of those."""
        liked: dict[int, list[Span]] = {}
        for span in spans[:1]:
            self._index.short_list(self._views(span), count)  # It loads the index, which threads would each do.
        for span, ranked in zip(spans, tasks.in_threads(self._ranked, spans, count, label="Searching"), strict=True):
            for score, row in ranked[:_LIKED_PER_WINDOW]:
                runs = liked.setdefault(row, [])
                is_near = runs and span[0] <= runs[-1][1] and span[1] - runs[-1][0] < 1.2 * self._frames_of(row)
                if score > _LIKED:
                    runs.append((runs.pop()[0] if is_near else span[0], span[1]))
        return [(span, row) for row, runs in liked.items() for span in runs]

    def _frames_of(self, row: int) -> int:
        return len(self._index.cache.song(row).views)

    def _ranked(self, span: Span, count: int) -> list[tuple[float, int]]:
        """Some songs' match scores for a span, best first."""
        song = fusion.Song(views := self._views(span))
        rows = self._index.short_list(views, count).tolist() if len(song.views) >= _SHORTEST_SONG else []
        return sorted(((fusion.best_match(song, self._index.cache.song(row)).score, row) for row in rows), reverse=True)

    def entries(self, liked: list[tuple[Span, int]]) -> list[_Entry]:
        return [entry for entry in tasks.in_threads(self._entry, liked, label="Placing songs") if entry]

    def _entry(self, liked: tuple[Span, int]) -> _Entry | None:
        (start, stop), row = liked
        song, margin = self._index.cache.frames(row), max(_HOP, self._frames_of(row) - (stop - start)) // 2
        around = max(0, start - margin), min(self._length, stop + margin)
        if (placed := self._placed(around, (start, stop), song)) is None:
            return None
        core, expected = placed
        span = self._boundary(expected[0], core[0]), self._boundary(expected[1], core[1])
        if not (views := self._views(span)).any(axis=1).sum() >= _SHORTEST_SONG:
            return None
        distance = self._index.cache.scorer.distance(fusion.Song(views), self._index.cache.song(row))
        verdict = self._index.verdict(views, row, distance)
        return _Entry(span, core, row, self._with_lead(verdict, span, row), verdict)

    def _placed(self, around: Span, liked: Span, song: np.ndarray) -> tuple[Span, tuple[float, float]] | None:
        """The frames that match a song, and those at which it would start and end."""
        views, frames = self._views(around), self._views(liked)
        is_itself = identity(frames[len(frames) // 3 :][:_SHORTEST_SONG], song, len(self._index.cache)).alignment
        alignment = (is_itself and identity(views, song).alignment) or alignment_of_versions(views, song)
        paths = sorted((path * VIEWS.rate + [around[0], 0] for path in alignment.paths), key=lambda path: path[0, 0])
        if not paths:
            return None
        longest = max(paths, key=lambda path: path[-1, 0] - path[0, 0])
        before = [stop for _, stop in self._pauses if stop < longest[0, 0] + _SHORTEST_SONG]
        after = [start for start, _ in self._pauses if start > longest[-1, 0] - _SHORTEST_SONG]
        first, last = max(before, default=0), min(after, default=self._length)
        paths = [path for path in paths if path is longest or first < path[:, 0].mean() < last]
        core = max(first, int(paths[0][0, 0])), min(last, int(paths[-1][-1, 0]))
        head, tail = paths[0][0, 1] * alignment.tempo_ratio, (len(song) - paths[-1][-1, 1]) * alignment.tempo_ratio
        expected = max(first, core[0] - min(head, _LONGEST_SOLO)), min(last, core[1] + min(tail, _LONGEST_SOLO))
        return (core, expected) if core[1] - core[0] > _SHORTEST_SONG // 2 else None

    def _boundary(self, expected: float, matched: int) -> int:
        """The clearest change near where one is expected, which cuts little from what matched."""
        reach = np.arange(
            max(0, min(int(expected), matched) - _HOP // 2),
            min(self._length, max(int(expected), matched) + _HOP // 2) + 1,
        )
        change = np.r_[2, self._programme.change[1:], 2][reach]
        return int(reach[(change - np.abs(reach - expected) / _PULL).argmax()])

    def _with_lead(self, verdict: Verdict, span: Span, row: int) -> float:
        """A doubtful song's log odds, by how far it leads the library's other songs there."""
        if not -8 < verdict.log_odds < 5:
            return verdict.log_odds
        song = fusion.Song(verdict.query)
        own = fusion.best_match(song, self._index.cache.song(row)).score
        rivals = [score for score, other in self._ranked(span, _RIVALS) if self._works[other] != self._works[row]]
        if len(rivals) < _RIVALS // 2:
            return verdict.log_odds
        return verdict.log_odds + _LEAD_WEIGHT * (own - rivals[0] - _USUAL_LEAD)

    def tidied(self, entries: list[_Entry]) -> list[_Entry]:
        """The entries with the parts of one performance joined, neighbours parted, and no pause at their ends."""
        tidy = entries[:1]
        for entry in entries[1:]:
            last = tidy[-1]
            between = min(last.core[1], entry.core[0]), max(last.core[1], entry.core[0]) + 1
            has_pause = any(
                start < between[1] + _HOP // 4 and stop > between[0] - _HOP // 4 for start, stop in self._pauses
            )
            is_close = entry.span[0] - last.span[1] < _SHORTEST_UNKNOWN
            fits_once = entry.core[1] - last.core[0] < 1.6 * self._frames_of(entry.row)
            if self._works[entry.row] == self._works[last.row] and is_close and fits_once and not has_pause:
                surer = max(last, entry, key=lambda each: each.log_odds)
                tidy[-1] = surer._replace(span=(last.span[0], entry.span[1]), core=(last.core[0], entry.core[1]))
                continue
            if is_close:
                at = between[0] + int(self._programme.change[slice(*between)].argmax())
                tidy[-1], entry = last._replace(span=(last.span[0], at)), entry._replace(span=(at, entry.span[1]))
            tidy.append(entry)
        return [entry._replace(span=self._music_in(entry.span)) for entry in tidy]

    def _music_in(self, span: Span) -> Span:
        start, stop = span
        for first, last in self._pauses:
            start = last if first - _SHORTEST_PAUSE <= start < last < stop else start
            stop = first if start < first < stop <= last + _SHORTEST_PAUSE else stop
        return start, stop

    def unknown(self, entries: list[_Entry]) -> list[Span]:
        """The music that is left, in songs as far as pauses and changes tell them apart."""
        is_left = np.ones(self._length, bool)
        for span in (*(entry.span for entry in entries), *self._pauses):
            is_left[slice(*span)] = False
        return [song for run in _runs(is_left, _SHORTEST_UNKNOWN) for song in self._songs_in(run)]

    def _songs_in(self, span: Span) -> Iterator[Span]:
        change = self._programme.change[slice(*span)]
        peaks = scipy.signal.find_peaks(change, _SURE_CHANGE, distance=_WINDOW)[0]
        inner = peaks[(peaks > _WINDOW) & (peaks < len(change) - _WINDOW)] + span[0]
        return pairwise([span[0], *inner.tolist(), span[1]])


def _runs(marks: np.ndarray, shortest: int) -> list[Span]:
    edges = np.flatnonzero(np.diff(np.r_[False, marks, False])).reshape(-1, 2).tolist()
    return [(start, stop) for start, stop in edges if stop - start >= shortest]
