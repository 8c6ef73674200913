"""What the page shows, whether it is saved as a report or served. These types are also the server's API."""

from typing import Literal, NotRequired, TypedDict

Id = str | int


class Song(TypedDict):
    """A row of `sets.csv`. Lists leave out empty cells and your own columns."""

    id: Id
    set: NotRequired[int | None]
    confidence: NotRequired[float | None]
    is_original: NotRequired[bool]
    original_probability: NotRequired[float | None]
    original_basis: NotRequired[str | None]
    original_reason: NotRequired[str | None]
    duplicate_of: NotRequired[Id | None]
    title: NotRequired[str | None]
    artist: NotRequired[str | None]
    album: NotRequired[str | None]
    date: NotRequired[str | None]
    seconds: NotRequired[float | None]
    start: NotRequired[float | None]
    holds: NotRequired[str | None]


class CoverSet(TypedDict):
    """`songs` are its first few, the likely original first. `change` is since the run before the last."""

    id: int
    size: int
    copies: int
    kind: Literal["covers", "copies"]
    confidence: float | None
    flag: str | None
    change: Literal["new", "changed"] | None
    songs: list[Song]


class Alignment(TypedDict):
    """Each path is a list of [seconds in A, seconds in B]. `semitones` and `tempo` are B's against A's."""

    semitones: int
    tempo: float
    lengths: list[float]
    paths: list[list[list[float]]]


class Pair(TypedDict):
    """Two songs that are worth a listen. They are `namesakes` if they share a title that the sound does not confirm."""

    songs: list[Song]
    probability: float | None
    together: bool
    namesakes: bool


class Match(TypedDict):
    song: Song
    probability: float | None
    together: bool


class Part(TypedDict):
    """A stretch of a long recording. Unknown music has no `song`."""

    start: float
    end: float
    song: Song | None


class Decision(TypedDict):
    a: str
    b: str
    same: bool


class Change(TypedDict):
    change: Literal["added", "removed", "moved"]
    id: Id
    set: int | None
    previous_set: int | None


class Skipped(TypedDict):
    path: str
    reason: str


class Group(TypedDict):
    """The songs of one work in one set. `ids` are the first of `size`."""

    work: str | None
    set: int | None
    size: int
    ids: list[str]


class Fault(TypedDict):
    """A set that mixes works, or a work that is split. `groups` are the first of `size`."""

    kind: Literal["mixed", "split"]
    size: int
    groups: list[Group]


class Evaluation(TypedDict):
    measures: dict[str, object]
    curve: list[list[float]]
    faults: list[Fault]
    fault_count: int
    unlabelled: int


class Overview(TypedDict):
    """`clarity` counts the songs with a confidence from 0.9, from 0.7, and lower."""

    title: str
    description: str
    run: str
    counts: dict[str, int]
    clarity: list[int] | None
    has_audio: bool
    has_scores: bool


class Page[Item](TypedDict):
    total: int
    items: list[Item]
