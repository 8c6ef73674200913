"""What a query is to a song: a copy of that recording, an excerpt of it, or another version, and where they match."""

import math
from typing import NamedTuple

import numpy as np

from coversets.core.alignment import Alignment
from coversets.core.features import VIEWS
from coversets.matching import fusion
from coversets.matching.copies import WHOLE_SHARE, share_held
from coversets.matching.excerpts import Resemblance, resemblance
from coversets.matching.passages import align
from coversets.matching.stretches import Stretch, shared_stretches

CLIP_FRAMES = 330  # 77 seconds.
_ONE_WINDOW = 70
_LEAST_SHARED = 0.5
_MOST_SPEED_CHANGE = 0.055  # Past it, the same notes at another tempo are a new performance, as a sequencer makes.


class Identity(NamedTuple):
    """`log_odds` are those of the flicker alone. `relation` holds if the two are one song at all."""

    relation: str
    log_odds: float
    likeness: float
    alignment: Alignment | None  # None for a version.


def is_clip(query: np.ndarray, song: np.ndarray) -> bool:
    """Whether a query's views are too short to be judged as a whole song against these."""
    return len(query) < min(CLIP_FRAMES, len(song) / 2)


def identity(query: np.ndarray, song: np.ndarray, songs: int = 2) -> Identity:
    """Of two songs' views, among so many songs. A query that holds a whole recording is a copy of it."""
    is_shorter = len(query) <= len(song)
    shorter, longer = (query, song) if is_shorter else (song, query)
    found = resemblance(shorter, longer)
    log_odds = found.log_odds(songs)
    stretches = _stretches(shorter, longer, found) if log_odds > 0 and found.is_itself else []
    share, stretches = share_held(shorter, stretches), _each_once(stretches)
    if share < _LEAST_SHARED or abs(np.log(slope := _slope(stretches))) > _MOST_SPEED_CHANGE:
        return Identity("version", log_odds, found.likeness, None)
    paths = [
        np.array([[each.start, each.other_start], [each.stop, each.other_stop]]) / VIEWS.rate for each in stretches
    ]
    lengths = len(query) / VIEWS.rate, len(song) / VIEWS.rate
    alignment = Alignment(found.shift % 12, slope, paths, lengths)
    if not is_shorter:
        alignment = Alignment(-found.shift % 12, 1 / slope, [path[:, ::-1] for path in paths], lengths)
    held = share * shorter.any(axis=1).sum() / max(1, int(song.any(axis=1).sum()))
    return Identity("copy" if held >= WHOLE_SHARE else "excerpt", log_odds, found.likeness, alignment)


def _stretches(shorter: np.ndarray, longer: np.ndarray, found: Resemblance) -> list[Stretch]:
    if len(shorter) > _ONE_WINDOW:
        return shared_stretches(shorter, longer, found.shift)
    origin = found.other_middle - found.speed * found.middle  # Where the clip starts, which may be before the song.
    start, stop = (np.array([-origin, len(longer) - origin]) / found.speed).clip(0, len(shorter))
    start, stop = math.ceil(start), math.floor(stop)
    return [Stretch(start, stop, origin + found.speed * start, origin + found.speed * stop, found.likeness)]


def _slope(stretches: list[Stretch]) -> float:
    return sum(each.frames for each in stretches) / sum(each.other_stop - each.other_start for each in stretches)


def _each_once(stretches: list[Stretch]) -> list[Stretch]:
    """Those that do not mostly repeat what a longer one has of the other song."""
    kept: list[Stretch] = []
    for each in sorted(stretches, key=lambda each: -each.frames):
        shared = (min(each.other_stop, other.other_stop) - max(each.other_start, other.other_start) for other in kept)
        kept += [each] if max(shared, default=0) < each.frames / 2 else []
    return sorted(kept)


def alignment_of(first: np.ndarray, second: np.ndarray) -> Alignment:
    """Align two songs' frames, in seconds. One recording is aligned by its flicker, which tells its repeats apart."""
    return identity(first, second).alignment or alignment_of_versions(first, second)


def alignment_of_versions(first: np.ndarray, second: np.ndarray) -> Alignment:
    """Align two songs' frames, in seconds, with a point of each path for every few seconds."""
    songs = fusion.Song(first), fusion.Song(second)
    shift, tempo_ratio, paths, lengths = align(*songs, fusion.best_match(*songs))
    sparse = [np.vstack([path[:-1:6], path[-1]]) / VIEWS.rate for path in paths]
    return Alignment(shift, tempo_ratio, sparse, (lengths[0] / VIEWS.rate, lengths[1] / VIEWS.rate))
