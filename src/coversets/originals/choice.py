"""The choice of each set's likely original: by date where dates can be trusted, and otherwise by centrality."""

from typing import NamedTuple

import numpy as np
import polars as pl

from coversets.core.errors import OptionError
from coversets.core.scores import Scores
from coversets.originals.centrality import distance_sums, network_remoteness
from coversets.originals.dates import years_of

RULES = ("auto", "medoid", "closeness", "betweenness")
BASES = ("", "tie", "date", "given", *RULES[1:])


class Originals(NamedTuple):
    """Per song: whether it is its set's likely original, or tied for that, and an index into `BASES`."""

    is_original: np.ndarray
    basis: np.ndarray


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
    sizes = np.bincount(labels)
    centrality = "medoid" if rule == "auto" else rule
    remoteness = distance_sums(labels, scores) if centrality == "medoid" else network_remoteness(labels, scores, rule)
    basis = np.full(len(sizes), BASES.index(centrality), np.uint8)
    if rule == "auto" and songs is not None and songs.width > 1:
        years, trusted = years_of(songs, copy_of)
        earliest = _least_in_set(labels, years)
        # The earliest date proves something only against a later one that is trusted.
        dated = np.bincount(labels, trusted & ~earliest) > 0
        remoteness[dated[labels] & ~earliest] = np.inf
        basis[dated] = BASES.index("date")
    if turns is not None:
        is_given = np.bincount(labels, turns) > 0
        remoteness = np.where(is_given[labels], -turns, remoteness)
        basis[is_given] = BASES.index("given")
    is_original = _least_in_set(labels, remoteness) & (sizes[labels] > 1)
    basis[np.bincount(labels, is_original) > 1] = BASES.index("tie")
    basis[sizes < 2] = 0
    return Originals(is_original, basis[labels if copy_of is None else labels[copy_of]])


def _least_in_set(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Mark the songs whose value is their set's least, but for rounding."""
    least = np.full(labels.max() + 1, np.inf)
    np.minimum.at(least, labels, values)
    return np.isclose(values, least[labels], rtol=1e-9, atol=0)
