"""Scoring one new song's pairs by what the model already believes of a collection.

Only the songs around the newcomer are looked at, so the work does not grow with the collection.
"""

from dataclasses import replace

import numpy as np

from coversets.core.collection import Links
from coversets.core.graph import Graph, distinct, entries_of, owners, starts_of
from coversets.core.scores import row_quantiles
from coversets.linking.beliefs import Context
from coversets.linking.candidates import candidates_of
from coversets.linking.network import ensembles_for, tempered
from coversets.linking.oddities import SURE_COPY_SHARE
from coversets.linking.pair_features import STRONG_BELIEF
from coversets.linking.rounds import Seen
from coversets.linking.song_features import describe_beliefs, song_table
from coversets.linking.surprise import Chance, chance_like

_NO_ODDS = np.zeros(0, np.float32)


class Newcomers:
    """Songs are numbered as in the context's graph, which has one for each recording."""

    def __init__(self, context: Context, links: Links, copies: np.ndarray) -> None:
        self._links, self._context, graph = links, context, context.graph
        self._depth = max(1, int(np.median(graph.lengths)))
        self._last = np.where(graph.lengths > 0, graph.distances[graph.starts[1:] - 1], -np.inf)
        self._queries = graph.queries
        self._listings = np.argsort(graph.matches, kind="stable")
        self._listing_starts = starts_of(np.bincount(graph.matches, minlength=graph.size))
        self._song_of = np.full(len(links.starts) - 1, -1)
        self._song_of[context.rows] = np.arange(graph.size)
        self._song_of[copies[:, 1]] = self._song_of[copies[:, 0]]

    def probabilities(self, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """That a newcomer is one song with each of these rows of the collection, from its distance to every song."""
        depth = min(self._depth, len(distances))
        reach = np.partition(distances, depth - 1)[depth - 1]
        matches = np.flatnonzero((distances <= reach) & (distances < np.inf) | (distances < self._last))
        if len(matches) and distances[nearest := int(distances.argmin())] <= SURE_COPY_SHARE * reach < np.inf:
            _, matches, found = self._believed(np.array([nearest]), 0)
            matches, found = np.r_[matches, nearest], np.r_[found, 1]
        else:
            found = self._scored(distances, matches, reach) if len(matches) else _NO_ODDS
        by_song = dict(zip(matches.tolist(), found.tolist(), strict=True))
        return np.array([by_song.get(song, 0.0) for song in self._song_of[rows].tolist()])

    def _believed(self, songs: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Both ends of these songs' links that are likelier than `least`, and their probabilities."""
        links, rows = self._links, self._context.rows[songs]
        slots = entries_of(links.starts, rows)
        ends = np.repeat(songs, links.starts[rows + 1] - links.starts[rows])
        is_kept = links.probabilities[slots] > least
        return ends[is_kept], self._song_of[links.matches[slots[is_kept]]], links.probabilities[slots[is_kept]]

    def _scored(self, distances: np.ndarray, matches: np.ndarray, reach: float) -> np.ndarray:
        near = distinct(matches, self._believed(matches, STRONG_BELIEF)[1])
        songs, graph, chance = self._surroundings(distances, near, reach)
        pairs, blocks = candidates_of(graph, chance), [(0, graph.size)]
        table = song_table(graph, chance, pairs, blocks)
        first, second, probabilities = self._believed(near, 0)
        first, second = songs.searchsorted(first), np.where(np.isin(second, songs), songs.searchsorted(second), -1)
        known = Graph(
            starts_of(np.bincount(first, minlength=graph.size)),
            second.astype(np.int32),
            probabilities,
            graph.split_ties,
        )
        held = np.nan_to_num(known.lookup(owners(pairs.starts), pairs.other), posinf=0)

        own = np.arange(pairs.starts[-2], pairs.starts[-1])
        belief, is_wanted = np.zeros_like(held), np.zeros(len(held), bool)
        is_wanted[own] = is_wanted[pairs.twin[own]] = True
        for ensemble, (figures, norms) in zip(ensembles_for(len(distances)), self._context.rounds, strict=True):
            slots, features = Seen(pairs, table, belief, _NO_ODDS, norms).features(blocks[0], is_wanted)
            belief = held
            belief[slots] = belief[pairs.twin[slots]] = ensemble.probabilities(features, figures)
            describe_beliefs(blocks[0], pairs, belief, table)
        found = np.zeros(graph.size, np.float32)
        found[pairs.other[own]] = belief[own]
        return tempered(found[songs.searchsorted(matches)])

    def _surroundings(self, distances: np.ndarray, near: np.ndarray, reach: float) -> tuple[np.ndarray, Graph, Chance]:
        """Every pair of the `near` songs, and the newcomer's, among the songs that they reach. It comes after those."""
        whole, context = self._context.graph, self._context
        entries = distinct(entries_of(whole.starts, near), self._listings[entries_of(self._listing_starts, near)])
        queries, matches = self._queries[entries], whole.matches[entries]
        listed = near[(distances[near] <= reach) & (distances[near] < np.inf)]
        listing = near[distances[near] < self._last[near]]
        songs = distinct(queries, matches, near)
        queries = np.concatenate([queries, listing, np.full(len(listed), whole.size)])
        matches = np.concatenate([matches, np.full(len(listing), whole.size), listed])
        values = np.r_[whole.distances[entries], distances[listing], distances[listed]]
        places = np.empty(whole.size + 1, np.int32)  # Only the pages that are written cost anything.
        places[songs], places[-1] = np.arange(len(songs)), len(songs)
        graph = Graph.from_pairs(len(songs) + 1, places[queries], places[matches], values)
        graph = graph.head(self._depth)  # The newcomer pushes a song out of each list that it enters.
        if whole.background is not None:
            own = row_quantiles(np.sort(distances)[None], (0.5, 0.85))
            graph = replace(graph, background=np.r_[whole.background[songs], own])
        chance = chance_like(graph, context.chance)
        cut = np.flatnonzero(~np.isin(songs, near))  # Their lists are here only in part.
        chance.level[cut], chance.slope[cut] = context.chance.level[songs[cut]], context.chance.slope[songs[cut]]
        return songs, graph, chance
