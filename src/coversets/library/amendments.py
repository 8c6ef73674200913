"""Bringing a saved result into line with later decisions. Only the sets that they touch are formed again."""

import numpy as np
import polars as pl

from coversets.core.collection import Grouping, Links
from coversets.core.evidence import inferred_probabilities
from coversets.core.graph import Graph, owners
from coversets.core.layout import VERDICT_COLUMNS
from coversets.core.scores import ListScores
from coversets.library import decisions
from coversets.library.outcome import constraints, numbered, original_turns, songs_table
from coversets.library.saved import SavedRun, amended
from coversets.library.saving import links_of
from coversets.library.set_ids import lasting_set_ids
from coversets.linking.regroup import regrouped
from coversets.methods.constraints import constrained


def amend(saved: SavedRun, keys: np.ndarray) -> None:
    """Form the sets of these songs again, from the stored probabilities. It belongs in a transaction."""
    rows = saved.rows_of_keys(keys)
    if not len(rows := rows[rows >= 0]):
        return
    scope = _with_their_sets(saved, rows)
    scope = _with_their_sets(saved, np.r_[scope, _kept_out(saved, scope)])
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


def _kept_out(saved: SavedRun, rows: np.ndarray) -> np.ndarray:
    """The songs that would join these if nothing stood in the way, as an earlier decision may have."""
    if "links" in saved:
        links = links_of(*saved.take_groups("links", rows))
        return links.matches[
            inferred_probabilities(links.probabilities, links.evidence.values()) >= saved.run.threshold
        ]
    matches = saved.take_groups("lists", rows)[1]["match"].to_numpy()
    theirs, ours = (saved.take("state", songs)["unconstrained"].to_numpy() for songs in (matches, rows))
    return matches[np.isin(theirs, ours)]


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

    if "links" in saved:
        links = links_of(*saved.take_groups("links", scope))
        links = Links(links.starts, places(links.matches).astype(np.int32), links.probabilities, links.evidence)
        labels, confidence = regrouped(links, state["saturation"].to_numpy(), known, run.threshold, run.leniency)
    else:
        unconstrained = np.unique(state["unconstrained"].to_numpy(), return_inverse=True)[1]
        labels, confidence = constrained(unconstrained, known, scores), None
    marked = decisions.marked_originals(saved.store)
    turns = original_turns(marked, places(saved.rows_of_keys(marked[:, 0])), size)
    return songs_table(run, songs, scores, Grouping(numbered(labels, songs["id"]), None, confidence), inferred, turns)
