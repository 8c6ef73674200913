"""Joining a day's neighbour lists to those that a library holds, as one search of all the songs would have them."""

import numpy as np

from coversets.core.graph import Graph, entries_of

_WHOLE_LIST = 3, 5  # A new list stands for the old one if it is as long, counting within these bounds.


def united(size: int, held: Graph, held_rows: np.ndarray, new: Graph, new_rows: np.ndarray) -> Graph:
    """Both graphs over `size` songs, among which theirs have these rows.

    A pair that is given again takes its new distance. So that old songs know of new ones, each new pair also enters its
    match's list, if it is nearer than the end of that.
    """
    held, new = _renumbered(held, held_rows, size), _renumbered(new, new_rows, size)
    queries, new_queries = held.queries, new.queries
    is_held = np.zeros(size, bool)
    is_held[held_rows] = True
    is_resent = (new.lengths >= held.lengths.clip(*_WHOLE_LIST)) & (
        np.bincount(new_queries, is_held[new.matches], size) > 0
    )

    entries = np.flatnonzero((new.lengths > 0)[queries])
    asked, matched, distances = queries[entries], held.matches[entries], held.distances[entries]
    given = new.lookup(asked, matched, either_way=False)
    is_repeated = given < np.inf
    is_withdrawn = ~is_repeated & is_resent[asked] & (distances < _ends(new)[asked])
    is_kept = np.ones(len(queries), bool)
    is_kept[entries[is_repeated | is_withdrawn]] = False
    is_stale = is_withdrawn | (is_repeated & ~np.isclose(given, distances))
    is_kept[_twins(held, asked[is_stale], matched[is_stale], distances[is_stale])] = False

    kept = Graph.from_pairs(
        size, np.r_[queries[is_kept], new_queries], np.r_[held.matches[is_kept], new.matches],
        np.r_[held.distances[is_kept], new.distances],
    )  # fmt: skip
    ends = _ends(held)
    del held, queries
    is_mirrored = (new.distances <= ends[new.matches]) & ~is_resent[new.matches]
    is_mirrored &= kept.lookup(new.matches, new_queries, either_way=False) == np.inf
    mirrored = new.matches[is_mirrored], new_queries[is_mirrored], new.distances[is_mirrored]
    return Graph.from_pairs(size, *map(np.append, (kept.queries, kept.matches, kept.distances), mirrored, strict=True))


def _renumbered(graph: Graph, rows: np.ndarray, size: int) -> Graph:
    rows = rows.astype(np.int32)
    return Graph.from_pairs(size, np.repeat(rows, graph.lengths), rows[graph.matches], graph.distances)


def _ends(graph: Graph) -> np.ndarray:
    """The distance at which each list ends, or minus infinity if it is empty."""
    ends, has_list = np.full(graph.size, -np.inf), graph.lengths > 0
    ends[has_list] = graph.distances[graph.starts[1:][has_list] - 1]
    return ends


def _twins(graph: Graph, queries: np.ndarray, matches: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The entries that hold these pairs the other way round, at the same distance."""
    lengths, entries = graph.lengths[matches], entries_of(graph.starts, matches)
    is_twin = graph.matches[entries] == np.repeat(queries, lengths)
    return entries[is_twin & np.isclose(graph.distances[entries], np.repeat(distances, lengths))]
