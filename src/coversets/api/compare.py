"""`compare`: are these two recordings one song?"""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from coversets.audio.analysis import Analysis, analyse, from_chroma
from coversets.core.alignment import signed_semitones
from coversets.core.defaults import LONGEST_MINUTES
from coversets.core.errors import InputError, OptionError
from coversets.core.features import CHROMA, HARMONY, VIEWS, FeatureKind
from coversets.inputs.recordings.chroma_files import CHROMA_SUFFIXES, Chroma, read_chroma, twelve_bins
from coversets.library.ingest import check_frame_rate
from coversets.matching.copies import are_copies
from coversets.matching.relations import alignment_of
from coversets.matching.scorers import SCORERS
from coversets.report.pair import write_pair_report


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
    a: Any, b: Any, *, frame_rate: float | None = None, report: str | PathLike[str] | None = None
) -> Comparison:
    """Compare two audio files, chroma files or chroma arrays.

    `frame_rate` is that of chroma, and by default what it states, or else that of `coversets.chroma`. `report` is
    where to write a page that shows and plays the pair.
    """
    check_frame_rate(frame_rate)
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"{report}: a report's name must end in .html")
    is_audio = [
        isinstance(item, str | PathLike) and Path(item).suffix.lower() not in CHROMA_SUFFIXES for item in (a, b)
    ]
    feature = VIEWS if all(is_audio) else HARMONY
    analyses = [
        _analysis(item, name, feature if audio else None, frame_rate)
        for item, name, audio in zip((a, b), "AB", is_audio, strict=True)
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
        write_pair_report(Path(report), title, comparison.probability, alignment, songs_shown, is_audio=all(is_audio))
    return comparison


def _analysis(item: Any, name: str, audio_feature: FeatureKind | None, frame_rate: float | None) -> Analysis:
    is_path = isinstance(item, str | PathLike)
    if audio_feature is None:
        chroma = read_chroma(Path(item)) if is_path else Chroma(twelve_bins(np.asarray(item), name), None)
    try:
        if audio_feature is not None:
            return analyse(Path(item), audio_feature, LONGEST_MINUTES)
        return Analysis(
            from_chroma(chroma.frames, frame_rate or chroma.rate or CHROMA.rate, VIEWS, LONGEST_MINUTES), b"", {}
        )
    except InputError as error:
        raise InputError(f"{item if is_path else name}: {error}") from error
