"""Bringing a saved result into line with later decisions. Only the sets that they touch are formed again."""

import numpy as np
import polars as pl

from coversets.core.collection import Grouping, Links
from coversets.core.graph import Graph, owners
from coversets.core.layout import VERDICT_COLUMNS
from coversets.core.scores import ListScores
from coversets.library import decisions
from coversets.library.outcome import constraints, numbered, original_turns, songs_table
from coversets.library.saved import SavedRun, amended
from coversets.library.saving import links_of
from coversets.library.set_ids import lasting_set_ids
from coversets.linking.settling import constrained


def amend(saved: SavedRun, keys: np.ndarray) -> None:
    """Form the sets of these songs again, from the stored probabilities. It belongs in a transaction."""
    rows = saved.rows_of_keys(keys)
    if not len(rows := rows[rows >= 0]):
        return
    scope = np.unique(rows)
    while len(wider := saved.groups_of(_with_their_sets(saved, scope))) > len(scope):
        scope = wider
    verdicts = _verdicts(saved, scope)

    everyone = saved.songs()["set"]
    numbers = everyone.scatter(scope, verdicts["set"] + saved.store.settings.last_set)
    ids = lasting_set_ids(saved.store, saved.read("state")["key"].to_numpy(), numbers)
    changed, earlier = saved.amendments()
    all_changed = np.union1d(changed, scope)
    before = amended(saved.take("songs", all_changed).select(verdicts.columns), all_changed, changed, earlier)
    after = amended(before, all_changed, scope, verdicts.with_columns(ids.gather(scope)))
    saved.write("amendments", after.with_columns(row=all_changed))


def _with_their_sets(saved: SavedRun, rows: np.ndarray) -> np.ndarray:
    sets = saved.songs(rows)["set"].drop_nulls().unique()
    return np.unique(np.concatenate([rows, *map(saved.members, sets)]))


def _verdicts(saved: SavedRun, scope: np.ndarray) -> pl.DataFrame:
    """The new rows of `sets.csv` for these songs, whose sets hold no others."""
    run, size, state = saved.run, len(scope), saved.take("state", scope)
    songs = saved.take("songs", scope).drop(VERDICT_COLUMNS, strict=False)

    def places(rows: np.ndarray) -> np.ndarray:
        """Each row's place in the scope, or -1."""
        found = scope.searchsorted(rows).clip(max=size - 1)
        return np.where(scope[found] == rows, found, -1)

    starts, lists = saved.take_groups("lists", scope)
    matches = places(lists["match"].to_numpy())
    inside = (array[matches >= 0] for array in (owners(starts), matches, lists["distance"].to_numpy()))
    scores = ListScores(Graph.from_pairs(size, *inside))

    decided, inferred = saved.decisions_in_force(), saved.read("inferred")
    decided = decisions.in_force(decided, places(decisions.ends_of(decided)))
    inferred = inferred.with_columns(pl.Series(end, places(inferred[end].to_numpy())) for end in "ab")
    inferred = inferred.filter(pl.min_horizontal("a", "b") >= 0)
    known = constraints(decided, inferred, size, run.method)

    labels, links = np.unique(state["group"].to_numpy(), return_inverse=True)[1], None
    if "links" in saved:  # The songs outside come last, and stay apart. They count against a lone song's confidence.
        links = links_of(*saved.take_groups("links", scope))
        outside = np.setdiff1d(links.matches, scope)
        matches = np.where(
            np.isin(links.matches, scope), places(links.matches), size + outside.searchsorted(links.matches)
        )
        links = Links(np.pad(links.starts, (0, len(outside)), "edge"), matches.astype(np.int32), links.probabilities)
        labels = np.r_[labels, size + np.arange(len(outside))]
    grouping = constrained(Grouping(labels, links), known, scores)
    labels, confidence = grouping.labels[:size], None if grouping.confidence is None else grouping.confidence[:size]
    marked = decisions.marked_originals(saved.store)
    turns = original_turns(marked, places(saved.rows_of_keys(marked[:, 0])), size)
    return songs_table(run, songs, scores, Grouping(numbered(labels, songs["id"]), None, confidence), inferred, turns)
