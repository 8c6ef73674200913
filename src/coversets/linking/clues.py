"""Adding the evidence of titles, credits and words to what the link model believes.

A pair has two cases, and the better one stands. One is the link model's log odds plus the clues. The other starts from
the clues, and asks the score only to confirm them, for the model's low probabilities say little about that.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse
from scipy.special import expit

from coversets.core.collection import Links
from coversets.core.evidence import CODE, MOST_LOG_ODDS, TITLE, WORDS, Clues, Kinship, log_odds_of
from coversets.core.graph import distinct_pairs, entries_of, owners, starts_of
from coversets.core.scores import Scores
from coversets.linking.beliefs import Beliefs
from coversets.linking.further_links import slots_of, with_pairs
from coversets.linking.namesake_odds import prior_odds, sound_weights
from coversets.linking.surprise import depth_for

_WORTH_WEIGHING = 0.02
_UNCONFIRMED, _UNCONFIRMED_ODDS = 0.6, -0.7  # From this chance share on, a title alone cannot lift a pair higher.
_LEAST_FOR_A_TITLE, _MOST_AGAINST = 0.1, 0.7
_FEWEST_SONGS, _BESIDE_THE_MODEL = 100, 0.6
_SURE, _THROUGH_A_THIRD = 1.5, 0.9


def with_clues(beliefs: Beliefs, clues: Clues, scores: Scores) -> Beliefs:
    """The beliefs with each kind of clue as evidence under its name."""
    song_of = beliefs.recordings()
    links = with_pairs(beliefs.links, distinct_pairs(song_of[clues.proposed]), scores)
    pairs = distinct_pairs(np.r_[_likely_pairs(links, _WORTH_WEIGHING), song_of[clues.proposed]])
    slots = slots_of(links, pairs)
    believed, chances = log_odds_of(links.probabilities[slots], np.float64), _chance_shares(pairs, scores, links)
    pieces = {name: weigh(pairs) for name, weigh in clues.weighers.items()}

    namesakes = _among(pairs, clues.namesakes, song_of)
    places = namesakes["place"].to_numpy()
    priors, crowding = prior_odds(namesakes.with_columns(chance=chances[places]))
    by_name = (priors + sound_weights(chances[places], crowding)).clip(
        max=np.where(chances[places] < _UNCONFIRMED, np.inf, _UNCONFIRMED_ODDS)
    )
    pieces[TITLE] = _against_other_titles(pairs, places, believed, clues.is_titled)
    pieces[CODE], is_code = np.zeros(len(pairs)), namesakes["kinship"].to_numpy() == Kinship.CODE
    lifts = (by_name - believed[places]).clip(min=_LEAST_FOR_A_TITLE)
    pieces[CODE][places], pieces[TITLE][places] = lifts * is_code, lifts * ~is_code
    if WORDS in pieces:
        without = believed + sum(pieces.values()) - pieces[WORDS]
        pieces[WORDS] = odds_with_words(without, pieces[WORDS], chances, scores.size) - without

    total = (believed + sum(pieces.values())).clip(-20, MOST_LOG_ODDS)
    both = np.r_[slots, slots_of(links, pairs[:, ::-1])]
    links.probabilities[both] = np.tile(expit(total), 2)
    for name, piece in pieces.items():
        if piece.any():
            links.evidence[name] = np.zeros(len(links.matches), np.float16)
            links.evidence[name][both] = np.tile(piece, 2)
    return replace(beliefs, links=_spread(links, pairs[(total > _SURE) & (believed < 0)], scores))


def odds_with_words(log_odds: Any, weights: Any, chance_shares: np.ndarray, songs: int) -> np.ndarray:
    """Pairs' log odds once their words are weighed. Words can join what the sound does not, as where a tune is new."""
    by_words = weights + sound_weights(chance_shares) - np.log(max(_FEWEST_SONGS, songs))
    return np.where(weights > 0, np.maximum(log_odds + weights * _BESIDE_THE_MODEL, by_words), log_odds + weights)


def _likely_pairs(links: Links, least: float) -> np.ndarray:
    slots = np.flatnonzero(links.probabilities > least)
    return np.column_stack([links.starts.searchsorted(slots, "right") - 1, links.matches[slots]])


def _among(pairs: np.ndarray, namesakes: pl.DataFrame, song_of: np.ndarray) -> pl.DataFrame:
    """The namesakes that are not copies, each pair of recordings once, with its `place` among the pairs."""
    ends = np.sort(song_of[namesakes.select("a", "b").to_numpy().reshape(-1, 2)])
    places = (pairs @ [1 << 32, 1]).searchsorted(ends @ [1 << 32, 1])
    return (
        namesakes.with_columns(place=places)
        .filter(ends[:, 0] != ends[:, 1])
        .filter(pl.col("place").is_first_distinct())
    )


def _chance_shares(pairs: np.ndarray, scores: Scores, links: Links) -> np.ndarray:
    """For each pair, the share of unrelated pairs that score as well: by its ranks, and by the scorer's own level."""
    graph, ends = scores.nearest(depth_for(scores.size)), np.concatenate(pairs.T)
    distances = scores.between(ends, np.concatenate(pairs.T[::-1]))
    entries, asking = entries_of(graph.starts, ends), owners(starts_of(graph.lengths[ends]))
    is_nearer = graph.distances[entries] < distances[asking]
    is_stranger = links.between(graph.queries, graph.matches)[entries] < 0.5
    strangers = np.bincount(asking, is_nearer & is_stranger, len(ends)).reshape(2, -1)
    if scores.chance_share is not None:
        return np.maximum(scores.chance_share(distances[: len(pairs)]), np.sqrt(strangers.prod(axis=0)) / scores.size)
    is_unlisted = (np.bincount(asking, is_nearer, len(ends)) == graph.lengths[ends]).reshape(2, -1).all(axis=0)
    return np.where(is_unlisted, _UNCONFIRMED, np.sqrt((strangers + 0.5).prod(axis=0)) / max(1, scores.size - 1))


def _against_other_titles(
    pairs: np.ndarray, named: np.ndarray, believed: np.ndarray, is_titled: np.ndarray
) -> np.ndarray:
    """Two titles count against as far as the sure covers here keep theirs, but little: covers get translated."""
    are_titled, is_named = is_titled[pairs].all(axis=1), np.isin(np.arange(len(pairs)), named)
    sure = are_titled & (believed > 2)
    return are_titled * max(-_MOST_AGAINST, np.log((np.count_nonzero(sure & ~is_named) + 1.5) / (sure.sum() + 2)))


def _spread(links: Links, lifted: np.ndarray, scores: Scores) -> Links:
    """A song that a clue has joined to one version is as likely to be that one's other versions."""
    likely, shape = _likely_pairs(links, 0.5), (scores.size,) * 2
    strong, new = (
        scipy.sparse.csr_array((links.between(*pairs.T), pairs.T), shape)
        for pairs in (likely, np.r_[lifted, lifted[:, ::-1]])
    )
    first, middle = new.tocoo().coords
    onward, step = entries_of(strong.indptr, middle), owners(starts_of(np.diff(strong.indptr)[middle]))
    ends = np.column_stack([first[step], strong.indices[onward]])
    is_pair = ends[:, 0] != ends[:, 1]
    reached = (_THROUGH_A_THIRD * new.data[step] * strong.data[onward])[is_pair]
    links = with_pairs(links, distinct_pairs(ends), scores)
    for pairs in (ends[is_pair], ends[is_pair, ::-1]):
        np.maximum.at(links.probabilities, slots_of(links, pairs), reached)
    return links
