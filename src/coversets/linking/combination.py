"""Several systems' beliefs about the same songs, combined with no labels.

A system's weight of evidence is learned from the others, as in record linkage: how much oftener do the pairs that they
believe in stand at some level of its belief than other pairs do? A useless system earns none. What two systems have in
common beyond the covers, such as their chance neighbours, is counted once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import expit

from coversets.core.collection import Known, Links
from coversets.core.evidence import MOST_LOG_ODDS, log_odds_of
from coversets.core.graph import Graph, distinct, owners, starts_of
from coversets.core.scores import Scores
from coversets.linking.beliefs import Beliefs, beliefs_about
from coversets.linking.preparation import prepare
from coversets.linking.settling import settled

_UNLISTED = -11.0  # The log odds of a pair that a system does not list.
# A system's levels of belief, by how many pairs are above.
_PAIRS_PER_SONG = np.array([0.1, 0.25, 0.5, 1, 2, 4, 8, 16])
_PRIOR_COVERS = 1.0
_LEAST_TAUGHT = 25  # Pairs. A system that believes in fewer teaches with its best guesses.
_NEAR_PER_SONG, _SAME_FROM = 5, 0.7


@dataclass(frozen=True)
class System:
    """Further scores. `rows` are their songs' places in the collection, or -1. `own` is before any whitening."""

    name: str
    scores: Scores
    rows: np.ndarray
    own: Scores

    def lists(self, size: int, depth: int) -> Graph:
        """Its own nearest, among the rows of a collection of this size."""
        graph = self.own.nearest(depth + min(depth, int((self.rows < 0).sum())))
        queries, matches = self.rows[graph.queries], self.rows[graph.matches]
        is_kept = (queries >= 0) & (matches >= 0)
        return Graph.from_pairs(size, queries[is_kept], matches[is_kept], graph.distances[is_kept]).head(depth)


class _View(NamedTuple):
    """One system's log odds for every pair that any system lists, and whether it has both songs."""

    log_odds: np.ndarray
    is_known: np.ndarray
    pairs_known: float


def combined(first: Beliefs, also: Sequence[System]) -> Beliefs:
    """The collection's beliefs with those of further systems. Each one's share is evidence under its name."""
    size, song_of = len(first.saturation), first.recordings()
    listed = [_pairs_of(first.links, np.arange(size), size)]
    has_song = [np.diff(first.links.starts) > 0]
    for system in also:
        beliefs = beliefs_about(prepare(system.scores), system.scores.size)
        links = settled(beliefs.links, Known(beliefs.copies))
        rows = np.where(system.rows >= 0, song_of[system.rows], -1)
        listed.append(_pairs_of(links, rows, size))
        has_song.append(np.isin(np.arange(size), rows[np.diff(links.starts) > 0]))
    keys = distinct(*(keys for keys, _ in listed))
    queries, matches = np.divmod(keys, size)
    views = []
    for (own_keys, log_odds), has in zip(listed, has_song, strict=True):
        spread = np.full(len(keys), _UNLISTED)
        np.maximum.at(spread, keys.searchsorted(own_keys), log_odds)
        views.append(_View(spread, has[queries] & has[matches], has.sum() * (has.sum() - 1.0)))

    # Each system in turn leads, and the others add their evidence. A pair is as likely as its best case.
    cases = np.array([_case(lead, views, size) for lead in range(len(views)) if _may_lead(views[lead], views[0], size)])
    total = cases.sum(axis=1).max(axis=0).clip(-20, MOST_LOG_ODDS)
    added = _shares_of_gain(total - views[0].log_odds, views, cases[0])
    evidence = {name: np.zeros(len(keys), np.float16) for name in first.links.evidence}
    for name, piece in first.links.evidence.items():
        evidence[name][keys.searchsorted(listed[0][0])] = piece
    evidence |= {system.name: piece.astype(np.float16) for system, piece in zip(also, added, strict=True)}
    starts = starts_of(np.bincount(queries, minlength=size))
    return replace(first, links=Links(starts, matches.astype(np.int32), expit(total).astype(np.float32), evidence))


def _pairs_of(links: Links, rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A number for each link in the collection's rows, and its log odds."""
    queries, matches = rows[owners(links.starts)].astype(np.int64), rows[links.matches]
    is_kept = (queries >= 0) & (matches >= 0) & (queries != matches)
    return (queries * size + matches)[is_kept], log_odds_of(links.probabilities[is_kept], np.float64).clip(
        max=MOST_LOG_ODDS
    )


def _may_lead(view: _View, first: _View, size: int) -> bool:
    """Not if the first system has sets of its own, and the two agree only by chance, as when rows are misaligned.

    Nor if it takes most pairs for one song, as sparse similarities do when they are read as distances.
    """
    ours, theirs = (np.count_nonzero(each.log_odds > 0) for each in (first, view))
    if view is not first and theirs > view.pairs_known / 3:
        return False
    is_telling = any(_weights(*pair, size).any() for pair in ((view, first), (first, view)))
    return view is first or bool(ours < 0.2 * theirs) or is_telling


def _case(lead: int, views: list[_View], size: int) -> np.ndarray:
    """Per system, its part in each pair's log odds when this one leads."""
    parts, counted = np.zeros((len(views), len(views[lead].log_odds))), [views[lead]]
    parts[lead] = views[lead].log_odds
    for place, view in enumerate(views):
        if place != lead:
            weights = _weights(view, views[lead], size)
            parts[place] = (1 - max(_overlap(view, other, size) for other in counted)) * weights
            counted.append(view)
    return parts


def _weights(view: _View, teacher: _View, size: int) -> np.ndarray:
    """The log of how much likelier each pair's level in this system is for a cover than for any pair."""
    falling = np.sort(view.log_odds)[::-1]
    edges = np.unique(np.r_[falling[(2 * size * _PAIRS_PER_SONG).astype(int).clip(max=len(falling) - 1)], _UNLISTED])
    levels, both = edges.searchsorted(view.log_odds), view.is_known & teacher.is_known
    usual = np.bincount(levels[view.is_known], minlength=len(edges) + 1) / max(1.0, view.pairs_known)
    usual[0] = max(1e-3, 1 - usual[1:].sum())
    taught = teacher.log_odds[both]
    least = max(_UNLISTED, np.sort(taught)[-2 * _LEAST_TAUGHT :].min(initial=0))
    covers = np.bincount(levels[both], expit(taught.clip(min=0)) * (taught > least), len(edges) + 1) / 2
    # A higher level never weighs less.
    ratios = scipy.optimize.isotonic_regression(
        (covers + _PRIOR_COVERS * usual) / (covers.sum() + _PRIOR_COVERS) / (usual + 1e-12), weights=usual + 1e-12
    ).x
    is_telling = _is_above_chance(covers, usual)
    return np.where(view.is_known & is_telling, np.log(ratios.clip(min=0.1))[levels], 0.0)


def _is_above_chance(covers: np.ndarray, usual: np.ndarray) -> bool:
    """Whether the covers gather at the top of a system's levels, by more than chance could do."""
    seen, expected = np.cumsum(covers[::-1]), np.cumsum(usual[::-1]) * covers.sum()
    return bool((seen > 2 * expected + 3 * np.sqrt(expected) + 1).any())


def _overlap(first: _View, second: _View, size: int) -> float:
    """How far two systems agree on the near pairs that neither believes in: 0 as by chance, and 1 wholly."""
    is_doubted = (np.maximum(first.log_odds, second.log_odds) < -2) & first.is_known & second.is_known
    count = min(2 * _NEAR_PER_SONG * size, int(is_doubted.sum()) // 4)
    if not count:
        return 0.0
    ours, theirs = (np.argsort(-view.log_odds[is_doubted], kind="stable")[:count] for view in (first, second))
    by_chance = count / min(first.pairs_known, second.pairs_known)
    shared = 2 - len(distinct(ours, theirs)) / count
    return float(np.clip((shared - by_chance) / (1 - by_chance) / _SAME_FROM, 0, 1))


def _shares_of_gain(gain: np.ndarray, views: list[_View], parts: np.ndarray) -> np.ndarray:
    """What each further system added to the first: its evidence, and any rest to the one that believes most."""
    shares = parts[1:].copy()
    keenest = np.argmax([view.log_odds for view in views[1:]], axis=0)
    shares[keenest, np.arange(len(gain))] += gain - shares.sum(axis=0)
    return shares
