"""`compare`: are these two recordings one song?"""

import json
import os
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from coversets.audio.analysis import QUERY_LIMITS, Analysis, analyse, analyse_chroma, warn_if_partial
from coversets.core.alignment import Passage, passages_of, signed_semitones
from coversets.core.defaults import model_for_words
from coversets.core.errors import InputError, OptionError
from coversets.core.evidence import MOST_LOG_ODDS
from coversets.core.features import HARMONY, VIEWS, FeatureKind
from coversets.core.tracks import Track
from coversets.inputs.recordings.chroma_files import twelve_bins
from coversets.inputs.recordings.files import is_chroma_file
from coversets.inputs.recordings.frame_rate import FrameRate, check_frame_rate, chroma_of_item, frame_rate_for
from coversets.library.transcripts import Listener
from coversets.linking.clues import odds_with_words
from coversets.matching.copies import are_copies
from coversets.matching.identification import alignment_of_versions, identity
from coversets.matching.scorers import SCORERS
from coversets.matching.verdicts import Verdict
from coversets.report.pair import is_page, write_pair_report
from coversets.words.phrases import PhraseIndex

_FIRST_NOTES = {"C": 0, "A": -3}  # Each one's roll to C.


@dataclass(frozen=True)
class Comparison:
    """`semitones` is B above A, from -5 to 6, and `tempo_ratio` is B over A. They mean little unless `same_song`.

    `duplicate` is whether the two are copies of one recording. `passages` are in the order of A. `relation` is
    what A is to B, as in `search`, and `reverse_relation` what B is to A. `phrases` are those that both sing, if
    words were asked for.
    """

    same_song: bool
    probability: float
    duplicate: bool
    semitones: int
    tempo_ratio: float
    passages: list[Passage] = field(default_factory=list)
    relation: str | None = None
    phrases: list[str] = field(default_factory=list)
    reverse_relation: str | None = None


def compare(
    a: Any, b: Any, *, frame_rate: float | None = None, first_note: str = "C",
    report: str | PathLike[str] | None = None, words: bool = False, words_model: str | PathLike[str] | None = None,
) -> Comparison:  # fmt: skip
    """Compare two audio files, chroma files or chroma arrays.

    `frame_rate` is that of chroma, and by default what it states, or else a guess. `first_note` is that of
    its first bin, where its format does not say. `report` is where to write a page that shows and plays the pair.
    `words` and `words_model` are as for `find`.
    """
    check_frame_rate(frame_rate)
    model = model_for_words(words, words_model)
    if first_note.upper() not in _FIRST_NOTES:
        raise OptionError(f"first_note must be {' or '.join(_FIRST_NOTES)}, not {first_note!r}")
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"{report}: a report's name must end in .html")
    if report is not None and Path(report).is_file() and not is_page(Path(report)):
        raise OptionError(f"{report}: exists, and is no earlier report: choose a new name")
    items = [
        Path(item) if isinstance(item, str | PathLike) else twelve_bins(np.asarray(item), name)
        for item, name in zip((a, b), "AB", strict=True)
    ]
    chromas = [item for item in items if not isinstance(item, Path) or is_chroma_file(item)]
    rate, feature = frame_rate_for(chromas, None, frame_rate, are_few=True), HARMONY if chromas else VIEWS
    analyses = [
        _analysis(item, name, feature, rate, first_note.upper()) for item, name in zip(items, "AB", strict=True)
    ]
    if model is not None and chromas:
        raise OptionError("words can be heard in audio only")
    views = [analysis.features[0] for analysis in analyses]
    verdict, phrases = _verdict(views), list[str]()
    log_odds = verdict.log_odds
    if model is not None:
        index = PhraseIndex(Listener(model).words_of(_sources(items, analyses)))
        chance, phrases = verdict.scorer.chance_share(np.array(verdict.distance)), index.phrases_of(0, 1)
        log_odds = float(odds_with_words(log_odds, index(np.array([[0, 1]]))[0], chance, 2))
    identified, same_song = identity(views[0], views[1]), log_odds >= 0
    alignment = identified.alignment or alignment_of_versions(*views)
    is_heard = same_song and verdict.is_placed
    comparison = Comparison(
        same_song,
        round(float(expit(min(log_odds, MOST_LOG_ODDS))), 4),
        same_song and are_copies(*views),
        signed_semitones(alignment.shift),
        round(alignment.tempo_ratio, 3),
        passages_of(alignment) if is_heard else [],
        identified.relation if same_song else None,
        phrases,
        identity(views[1], views[0]).relation if same_song else None,
    )
    if report is not None:
        files = [Path(item if isinstance(item, str | PathLike) else name) for item, name in ((a, "A"), (b, "B"))]
        title = "Copies of one recording" if comparison.duplicate else "One song" if same_song else "Different songs"
        shown = alignment if is_heard else None
        songs_shown = list(zip(files, (analysis.tags for analysis in analyses), strict=True))
        write_pair_report(Path(report), title, comparison.probability, shown, songs_shown, is_audio=not chromas)
    return comparison


def _verdict(views: list[np.ndarray]) -> Verdict:
    """With the shorter as the query, so that the order makes no difference."""
    scorer, (query, song) = SCORERS["auto"], sorted(views, key=lambda frames: (len(frames), frames.tobytes()))
    return Verdict(scorer, query, song, scorer.distance(scorer.song([query]), scorer.song([song])))


def _sources(items: list[Any], analyses: list[Analysis]) -> pl.DataFrame:
    rows = [(each.digest, os.fsencode(item), json.dumps(each.tags)) for item, each in zip(items, analyses, strict=True)]
    return pl.DataFrame(rows, ["digest", "path", "tags"], orient="row")


def _analysis(item: Path | np.ndarray, name: str, feature: FeatureKind, rate: FrameRate, first_note: str) -> Analysis:
    if isinstance(item, Path) and not is_chroma_file(item):
        analysis = partial(analyse, Track(item), feature, QUERY_LIMITS)
    else:
        frames, frames_a_second = rate.timed(chroma := chroma_of_item(item, None))
        frames = np.roll(frames, 0 if chroma.is_first_note_known else _FIRST_NOTES[first_note], axis=1)
        analysis = partial(analyse_chroma, frames, frames_a_second, feature, QUERY_LIMITS)
    try:
        analysed = analysis()
    except InputError as error:
        raise InputError(f"{item if isinstance(item, Path) else name}: {error}") from error
    warn_if_partial(item, analysed.tags)
    return analysed
