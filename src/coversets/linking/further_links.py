"""Adding pairs that the link model did not see to its links."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from coversets.core.collection import Links
from coversets.core.evidence import SCORE, SOUND
from coversets.core.graph import Graph, distinct_pairs, starts_of
from coversets.core.scores import Scores
from coversets.linking.beliefs import Beliefs

_UNLISTED, _BRIEF_DEPTH = -9.0, 20


def slots_of(links: Links, pairs: np.ndarray) -> np.ndarray:
    """Each pair's slot under its first song, or -1."""
    numbered = Graph(links.starts, links.matches, np.arange(len(links.matches), dtype=np.float64), np.zeros(0, bool))
    return np.nan_to_num(numbered.lookup(*pairs.T, either_way=False), posinf=-1).astype(np.int64)


def with_pairs(links: Links, pairs: np.ndarray, scores: Scores) -> Links:
    """New links that have these distinct pairs too, each as likely as its own score makes it."""
    new = pairs[slots_of(links, pairs) < 0]
    odds = np.full(len(new), _UNLISTED) if scores.log_odds is None else scores.log_odds(scores.between(*new.T))
    songs, matches, odds = np.concatenate(new.T), np.concatenate(new.T[::-1]), np.tile(odds.clip(-20, 9), 2)
    order = np.argsort(songs, kind="stable")
    at, odds = links.starts[songs[order] + 1], odds[order]
    evidence = links.evidence or {SCORE if scores.log_odds is None else SOUND: np.zeros(0, np.float16)}
    return Links(
        starts_of(np.diff(links.starts) + np.bincount(songs, minlength=len(links.starts) - 1)),
        np.insert(links.matches, at, matches[order]),
        np.insert(links.probabilities, at, expit(odds)),
        {name: np.insert(piece, at, odds * (name in (SCORE, SOUND))) for name, piece in evidence.items()},
    )


def with_brief_songs(beliefs: Beliefs, scores: Scores) -> Beliefs:
    """The model leaves brief recordings out, so they are linked to their nearest by their own odds alone."""
    assert scores.is_brief is not None
    song_of, graph = beliefs.recordings(), scores.nearest(_BRIEF_DEPTH)
    pairs = song_of[np.column_stack([graph.queries, graph.matches])[scores.is_brief[graph.queries]]]
    return replace(beliefs, links=with_pairs(beliefs.links, distinct_pairs(pairs), scores))
