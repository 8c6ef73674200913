"""What the link model believes of a collection, before any known pair has a say."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from coversets.core.collection import Links
from coversets.core.evidence import SCORE, SOUND, log_odds_of
from coversets.core.graph import Graph, entries_of, owners, starts_of
from coversets.linking.candidates import UNLISTED
from coversets.linking.network import ROUNDS, ensembles_for, tempered
from coversets.linking.pair_features import Norms
from coversets.linking.preparation import Prepared
from coversets.linking.rounds import Rounds
from coversets.linking.song_features import SATURATION, TOP_BELIEF
from coversets.linking.surprise import DEPTH, Chance
from coversets.runtime import tasks

_SONGS_PER_LOG_ODDS = 12
_LIFT_BY_COVERED_SHARE = (0.7, 0.9), (4.6, 7.5)


@dataclass(frozen=True)
class Context:
    """What the model saw, as far as it takes to score a new song. Song `i` is row `rows[i]` of the collection.

    `rounds` has each one's figures of the collection, and its norms.
    """

    rows: np.ndarray
    graph: Graph
    chance: Chance
    rounds: list[tuple[np.ndarray, Norms]]


@dataclass(frozen=True)
class Beliefs:
    """By the collection's rows. Of `copies`, only the row that stands for each recording has links.

    `saturation` is how far each song's list is covers to its very end. There is no `context` if nothing stands out.
    """

    links: Links
    saturation: np.ndarray
    copies: np.ndarray
    context: Context | None

    def recordings(self) -> np.ndarray:
        """For each row, the one that stands for its recording."""
        rows = np.arange(len(self.saturation))
        rows[self.copies[:, 1]] = self.copies[:, 0]
        return rows


def beliefs_about(prepared: Prepared, size: int) -> Beliefs:
    """Run the model on a collection of `size` rows."""
    saturation, slots, rows = np.zeros(size, np.float32), np.zeros(size, np.int64), prepared.rows
    if prepared.chance is None:
        links = Links(starts_of(slots), np.zeros(0, np.int32), np.zeros(0, np.float32))
        return Beliefs(links, saturation, prepared.copies, None)
    rounds, seen = Rounds(prepared.graph, prepared.chance, prepared.log_odds), []
    evidence = {SOUND: rounds.own_odds.clip(-50, 50).astype(np.float16)} if len(rounds.own_odds) else {}
    with tasks.unchanging(rounds.pairs):
        for number, ensemble in enumerate(ensembles_for(len(rows)), 1):
            norms, label = rounds.norms, f"Scoring links, round {number} of {ROUNDS}"
            seen.append((rounds.advance(ensemble, label, spares_sure=True), norms))
            evidence = evidence or {SCORE: log_odds_of(rounds.belief)}  # The first round knows of no other beliefs.
    _believe_identical(rounds, prepared.graph)
    if prepared.best_odds is not None:
        np.minimum(rounds.belief, _most_by_own_odds(rounds, prepared.best_odds), out=rounds.belief)
    saturation[rows], slots[rows] = rounds.songs[:, SATURATION], np.diff(rounds.pairs.starts)
    matches = rounds.pairs.other if len(rows) == size else rows.astype(np.int32)[rounds.pairs.other]
    context = Context(rows, prepared.graph, replace(prepared.chance, distances=np.zeros(0, np.float32)), seen)
    return Beliefs(
        Links(starts_of(slots), matches, tempered(rounds.belief), evidence), saturation, prepared.copies, context
    )


def _believe_identical(rounds: Rounds, graph: Graph) -> None:
    """A long list that is all at no distance has nothing for the model to weigh. A matrix of 0 and 1 has such lists."""
    songs = np.flatnonzero(graph.lengths > DEPTH)
    songs = songs[~graph.distances[np.c_[graph.starts[songs], graph.starts[songs + 1] - 1]].any(axis=1)]
    slots = entries_of(rounds.pairs.starts, songs)
    slots = slots[rounds.pairs.rank[slots] != UNLISTED]
    rounds.belief[slots] = rounds.belief[rounds.pairs.twin[slots]] = rounds.songs[songs, SATURATION] = 1


def _most_by_own_odds(rounds: Rounds, best: np.ndarray) -> np.ndarray:
    """Per slot, what the best own odds of both its songs allow.

    A collection has little to set against the sound if it has few songs, or if most of them are lone.
    """
    songs = owners(rounds.pairs.starts)
    covered = float((rounds.songs[:, TOP_BELIEF] > 0.5).mean())
    lift = min((len(best) - 2) / _SONGS_PER_LOG_ODDS, np.interp(covered, *_LIFT_BY_COVERED_SHARE))
    return expit(np.minimum(best[songs], best[rounds.pairs.other]) + lift)
