"""Each set's likely original. Each piece of evidence gives each version log odds, and a set shares out one chance."""

from typing import NamedTuple

import numpy as np
import polars as pl

from coversets.core.errors import OptionError
from coversets.core.scores import Scores
from coversets.originals.centrality import distance_sums, network_remoteness
from coversets.originals.dates import PLAIN, date_weights, years_of
from coversets.originals.descriptions import composer_weights, kind_weights, kinds_of

RULES = ("auto", "medoid", "closeness", "betweenness")
BASES = ("", "tie", "date", "given", *RULES[1:], "description", "composer")
_MOST_CENTRAL = 0.5  # Log odds, against the least central. The 2009 paper found it only a little better than chance.
_REASONS = {
    "given": "you said so",
    "medoid": "it is the nearest to all the others",
    "closeness": "it has the shortest paths to the others",
    "betweenness": "most paths between the others pass through it",
    "composer": "its artist is the composer",
    "tie": "nothing tells the likeliest versions apart",
}


class Originals(NamedTuple):
    """Per song: whether it is its set's likely original, or tied for that, and an index into `BASES`.

    `probability` is that of being the first of its set, and NaN alone. Only the likely original has a `reason`.
    """

    is_original: np.ndarray
    basis: np.ndarray
    probability: np.ndarray
    reason: pl.Series


class _Piece(NamedTuple):
    basis: str
    weights: np.ndarray
    reasons: pl.Series | None = None  # Per song, where it is not the basis's own.


def check_rule(rule: str) -> None:
    if rule not in RULES:
        raise OptionError(f"unknown rule for originals {rule!r}: choose from {', '.join(RULES)}")


def likely_originals(
    labels: np.ndarray,
    scores: Scores,
    songs: pl.DataFrame | None = None,
    rule: str = "auto",
    copy_of: np.ndarray | None = None,
    turns: np.ndarray | None = None,
) -> Originals:
    """Choose each set's original.

    `copy_of` is the row that stands for each song's recording. Copies have no vote, and are never chosen. `turns` is
    above 0 for the songs that the user has marked, of which a set's latest settle it.
    """
    if copy_of is not None:
        rows = np.arange(len(labels))
        labels = np.where(copy_of == rows, labels, labels.max() + 1 + rows)
    pieces = [_centrality(labels, scores, "medoid" if rule == "auto" else rule)]
    if rule == "auto" and songs is not None and songs.width > 1:
        pieces[:0] = _by_tags(labels, songs, copy_of)
    if turns is not None:
        is_given = (np.bincount(labels, turns) > 0)[labels]
        pieces = [piece._replace(weights=piece.weights * ~is_given) for piece in pieces]
        pieces.append(_Piece("given", -100.0 * (turns < _highest(labels, turns))))
    total, is_in_set = np.sum([piece.weights for piece in pieces], axis=0), np.bincount(labels)[labels] > 1
    below_best = total - _highest(labels, total)
    is_original, odds = (below_best > -1e-9) & is_in_set, np.exp(below_best)
    probability = np.where(is_in_set, odds / np.bincount(labels, odds)[labels], np.nan).astype(np.float32)
    basis, reason = _grounds(labels, pieces, is_original, odds)
    return Originals(is_original, basis[labels if copy_of is None else labels[copy_of]], probability, reason)


def _highest(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each song, the highest value in its set."""
    highest = np.full(labels.max() + 1, -np.inf)
    np.maximum.at(highest, labels, values.astype(np.float64, copy=False))
    return highest[labels]


def _centrality(labels: np.ndarray, scores: Scores, rule: str) -> _Piece:
    remoteness = distance_sums(labels, scores) if rule == "medoid" else network_remoteness(labels, scores, rule)
    least = -_highest(labels, -remoteness)
    beyond = np.where(np.isclose(remoteness, least, rtol=1e-9, atol=0), 0, remoteness - least)
    return _Piece(
        rule, -_MOST_CENTRAL * (beyond > 0) * (0.5 + 0.5 * beyond / _highest(labels, beyond).clip(min=1e-300))
    )


def _by_tags(labels: np.ndarray, songs: pl.DataFrame, copy_of: np.ndarray | None) -> list[_Piece]:
    (years, doubts), kinds = years_of(songs, copy_of), kinds_of(songs)
    table = pl.DataFrame({"label": labels, "year": years, "is_late": doubts > PLAIN, "kind": kinds})
    year, is_earliest = (
        pl.col("year").cast(pl.Int32, strict=False),
        pl.col("year") == pl.col("year").min().over("label"),
    )
    is_doubted = (pl.col("is_late") & ~is_earliest & year.is_not_null()).any().over("label")
    caveat = pl.when(is_doubted).then(pl.lit(", though a later date may be a reissue's")).otherwise(pl.lit(""))
    reasons = table.select(
        date=pl.when(is_earliest)
        .then(pl.format("it has the earliest date, {}{}", year, caveat))
        .otherwise(pl.lit("others have later dates")),
        kind=pl.format("another version is {}", pl.col("kind").drop_nulls().first().over("label")),
    )
    return [
        _Piece("date", date_weights(labels, years, doubts), reasons["date"]),
        _Piece("description", kind_weights(kinds), reasons["kind"]),
        _Piece("composer", composer_weights(labels, songs)),
    ]


def _grounds(
    labels: np.ndarray, pieces: list[_Piece], is_original: np.ndarray, odds: np.ndarray
) -> tuple[np.ndarray, pl.Series]:
    """Per set, the piece that most favours its original over the others. Per song, all that do, in words."""
    chosen, others = np.flatnonzero(is_original), ~is_original * (odds + 1e-6) ** 0.25
    rivals = np.bincount(labels, others)[labels[chosen]].clip(min=1e-9)
    leads = np.array(
        [
            piece.weights[chosen] - np.bincount(labels, piece.weights * others)[labels[chosen]] / rivals
            for piece in pieces
        ]
    )
    basis, is_tie = np.zeros(labels.max() + 1, np.uint8), np.bincount(labels, is_original)[labels[chosen]] > 1
    bases = np.array([BASES.index(piece.basis) for piece in pieces])
    basis[labels[chosen]] = np.where(is_tie, BASES.index("tie"), bases[leads.argmax(axis=0)])
    told = [
        pl.when(pl.Series(~is_tie & (lead > 0.2 * leads.max(axis=0)))).then(
            pl.lit(_REASONS[piece.basis] if piece.reasons is None else piece.reasons.gather(chosen))
        )
        for piece, lead in zip(pieces, leads, strict=True)
    ]
    tie = pl.when(pl.Series(is_tie)).then(pl.lit(_REASONS["tie"]))
    reasons = pl.select(pl.concat_str(*told, tie, separator="; ", ignore_nulls=True)).to_series()
    return basis, reasons.gather(pl.Series(np.where(is_original, np.cumsum(is_original) - 1, -1)).replace(-1, None))
