"""`compare`: are these two recordings one song?"""

from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from coversets.audio.analysis import Analysis, analyse, analyse_chroma, warn_if_partial
from coversets.core.alignment import signed_semitones
from coversets.core.defaults import LONGEST_MINUTES
from coversets.core.errors import InputError, OptionError
from coversets.core.features import HARMONY, VIEWS, FeatureKind
from coversets.inputs.recordings.chroma_files import twelve_bins
from coversets.inputs.recordings.files import is_chroma_file
from coversets.inputs.recordings.frame_rate import FrameRate, check_frame_rate, chroma_of_item, frame_rate_for
from coversets.matching.copies import are_copies
from coversets.matching.relations import alignment_of
from coversets.matching.scorers import SCORERS
from coversets.report.pair import write_pair_report

_FIRST_NOTES = {"C": 0, "A": -3}  # Each one's roll to C.


@dataclass(frozen=True)
class Passage:
    """A stretch of A and the stretch of B that it matches, in seconds."""

    a_start: float
    a_end: float
    b_start: float
    b_end: float


@dataclass(frozen=True)
class Comparison:
    """`semitones` is B above A, from -5 to 6, and `tempo_ratio` is B over A. They mean little unless `same_song`.

    `duplicate` is whether the two are copies of one recording. `passages` are in the order of A.
    """

    same_song: bool
    probability: float
    duplicate: bool
    semitones: int
    tempo_ratio: float
    passages: list[Passage] = field(default_factory=list)


def compare(
    a: Any, b: Any, *, frame_rate: float | None = None, first_note: str = "C", report: str | PathLike[str] | None = None
) -> Comparison:
    """Compare two audio files, chroma files or chroma arrays.

    `frame_rate` is that of chroma, and by default what it states, or else a guess. `first_note` is that of
    its first bin, where its format does not say. `report` is where to write a page that shows and plays the pair.
    """
    check_frame_rate(frame_rate)
    if first_note.upper() not in _FIRST_NOTES:
        raise OptionError(f"first_note must be {' or '.join(_FIRST_NOTES)}, not {first_note!r}")
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"{report}: a report's name must end in .html")
    items = [
        Path(item) if isinstance(item, str | PathLike) else twelve_bins(np.asarray(item), name)
        for item, name in zip((a, b), "AB", strict=True)
    ]
    chromas = [item for item in items if not isinstance(item, Path) or is_chroma_file(item)]
    rate, feature = frame_rate_for(chromas, None, frame_rate, are_few=True), HARMONY if chromas else VIEWS
    analyses = [
        _analysis(item, name, feature, rate, first_note.upper()) for item, name in zip(items, "AB", strict=True)
    ]
    scorer, views = SCORERS["auto"], [analysis.features[0] for analysis in analyses]
    songs = (scorer.song([frames]) for frames in sorted(views, key=np.ndarray.tobytes))
    probability = float(scorer.probability(np.array(scorer.distance(*songs))))
    alignment, same_song = alignment_of(*views), probability >= 0.5
    ends = sorted(np.round(path[[0, -1]].T.ravel(), 1).tolist() for path in alignment.paths) if same_song else []
    comparison = Comparison(
        same_song,
        round(probability, 4),
        same_song and are_copies(*views),
        signed_semitones(alignment.shift),
        round(alignment.tempo_ratio, 3),
        [Passage(*times) for times in ends],
    )
    if report is not None:
        files = [Path(item if isinstance(item, str | PathLike) else name) for item, name in ((a, "A"), (b, "B"))]
        title = "Copies of one recording" if comparison.duplicate else "One song" if same_song else "Different songs"
        songs_shown = list(zip(files, (analysis.tags for analysis in analyses), strict=True))
        write_pair_report(Path(report), title, comparison.probability, alignment, songs_shown, is_audio=not chromas)
    return comparison


def _analysis(item: Path | np.ndarray, name: str, feature: FeatureKind, rate: FrameRate, first_note: str) -> Analysis:
    if isinstance(item, Path) and not is_chroma_file(item):
        analysis = partial(analyse, item, feature, LONGEST_MINUTES)
    else:
        frames, frames_a_second = rate.timed(chroma := chroma_of_item(item, None))
        frames = np.roll(frames, 0 if chroma.is_first_note_known else _FIRST_NOTES[first_note], axis=1)
        analysis = partial(analyse_chroma, frames, frames_a_second, feature, LONGEST_MINUTES)
    try:
        analysed = analysis()
    except InputError as error:
        raise InputError(f"{item if isinstance(item, Path) else name}: {error}") from error
    warn_if_partial(item, analysed.tags)
    return analysed
