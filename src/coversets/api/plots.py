"""Pictures in one call, for notebooks. Each returns a Matplotlib figure, and needs the extra `plot`."""

from __future__ import annotations  # So that `inspect` needs none of the types that load late.

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from coversets.api.compare import compare
from coversets.api.library import Library
from coversets.api.result import Result
from coversets.core.errors import InputError, OptionError
from coversets.core.ranking import ranked_blocks
from coversets.evaluation.faults import calibration, precision_recall
from coversets.inputs.labels.works import labels_for
from coversets.outputs.folder import ranking_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DEPTH, _MOST_DRAWN, _FAINTEST_LINK = 50, 200, 0.05


def plot_alignment(a: Any, b: Any, **options: Any) -> Figure:
    """The passages in which two recordings match. The arguments are those of `compare`."""
    figure, axes = _figure(xlabel="Seconds into A", ylabel="Seconds into B")
    found = compare(a, b, **options)
    for passage in found.passages:
        axes.plot([passage.a_start, passage.a_end], [passage.b_start, passage.b_end], color="C0", linewidth=3)
    how = f"{found.semitones:+} semitones, tempo {found.tempo_ratio:.2f}" if found.same_song else "no shared passage"
    axes.set(title=f"Probability {found.probability:.2f}: {how}", xlim=(0, None), ylim=(0, None))
    return figure


def plot_precision_recall(result: Any, labels: Any, *, partial: bool = False) -> Figure:
    """Of a `Result` or a result folder's pairs, from the likeliest on. `labels` are as for `evaluate`."""
    figure, axes = _figure(xlabel="Recall of pairs", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.plot(*np.reshape(precision_recall(*_labelled_pairs(result, labels, partial)), (-1, 2)).T)
    return figure


def plot_calibration(result: Any, labels: Any, *, partial: bool = False) -> Figure:
    """Matches' probabilities against the share of them that is right. `labels` are as for `evaluate`."""
    figure, axes = _figure(xlabel="Probability of a match", ylabel="Share that is right")
    pairs, works = _labelled_pairs(result, labels, partial)
    if pairs["probability"].has_nulls():
        raise InputError("only the method `auto` gives probabilities")
    is_right = works[pairs["query"].to_numpy()] == works[pairs["match"].to_numpy()]
    axes.plot(*calibration(pairs["probability"].to_numpy(), is_right).T, "o-")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    return figure


def plot_set(result: Any, set: int) -> Figure:
    """A set's songs in a ring, the likely original as a star. The likelier a link is, the darker."""
    figure, axes = _figure(title=f"Set {set}", aspect="equal", xlim=(-1.9, 1.9), ylim=(-1.3, 1.3))
    result = _opened(result)
    songs = result.songs.with_row_index("#").filter(set=set)
    if not 0 < len(songs) <= _MOST_DRAWN:
        raise InputError(f"set {set} has {len(songs):,} songs, and a picture takes 2 to {_MOST_DRAWN}")
    places = np.exp(2j * np.pi * np.arange(len(songs)) / len(songs))
    ends, links = np.array(np.triu_indices(len(songs), 1)), result.grouping.links
    strengths = np.full(ends.shape[1], 0.5) if links is None else links.between(*songs["#"].to_numpy()[ends])
    for line, strength in zip(places[ends.T], strengths, strict=True):
        if strength >= _FAINTEST_LINK:
            axes.plot(line.real, line.imag, color="C0", alpha=float(strength), linewidth=3 * strength)
    for place, (name, is_original) in zip(places, songs.select("id", "is_original").iter_rows(), strict=True):
        axes.plot(place.real, place.imag, "C1*" if is_original else "C1o", markersize=16 if is_original else 8)
        side = "left" if place.real > 0 else "right"
        axes.text(1.1 * place.real, 1.1 * place.imag, str(name), ha=side, va="center", size=8, parse_math=False)
    axes.set_axis_off()
    return figure


def _figure(**properties: Any) -> tuple[Figure, Axes]:
    if find_spec("matplotlib") is None:
        raise OptionError('plots need Matplotlib: pip install "coversets[plot]"')
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(layout="constrained", subplot_kw=properties)
    pyplot.close(figure)  # Or a notebook would show it twice.
    return figure, axes


def _opened(result: Any) -> Result:
    return result if isinstance(result, Result) else Library(result).result()


def _labelled_pairs(result: Any, labels: Any, partial: bool) -> tuple[pl.DataFrame, np.ndarray]:
    """The ranking by row numbers, and each row's work."""
    result = _opened(result)
    rows, blocks = (
        pl.int_range(len(result.songs), eager=True),
        ranked_blocks(result.collection.scores, result.grouping, _DEPTH),
    )
    works = labels_for(result.collection.songs["id"], labels, partial=partial)["work"].to_numpy()
    return pl.concat(ranking_frame(block, rows) for block in blocks), works
