"""Putting an outcome into a library, and getting it back."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core.collection import Collection, Grouping, Links
from coversets.core.graph import Graph
from coversets.core.layout import VERDICT_COLUMNS
from coversets.core.ranking import ranked_blocks
from coversets.core.scores import ListScores, Scores
from coversets.library.changes import note_reported
from coversets.library.outcome import Outcome, constraints, labels_of
from coversets.library.saved import SavedRun
from coversets.library.saved_scores import save_graph, save_space, saved_graph, saved_space
from coversets.library.set_ids import lasting_set_ids
from coversets.library.settings import Run
from coversets.library.store import Store
from coversets.library.vector_model import save_vector_model, saved_vector_model
from coversets.linking.combination import System
from coversets.linking.settling import settled
from coversets.matching.relations import Held
from coversets.neighbours.embeddings import WHOLE_ROWS_UP_TO, EmbeddingScores


def save_scores(store: Store, outcome: Outcome, top: int) -> None:
    """Write the large tables. They count for nothing until the settings name their run, so this holds no lock."""
    saved, scores, grouping = SavedRun(store, outcome.run), outcome.collection.scores, outcome.grouping
    lists = scores.nearest(max(top, outcome.run.depth or scores.size))
    if isinstance(scores, EmbeddingScores):
        saved.write_groups("vectors", scores.starts, values=outcome.vectors)
        save_space(saved, "space", scores.space)
        if outcome.vector_model is not None:
            save_vector_model(saved, outcome.vector_model)
    elif scores.complete:
        lists = _with_ranked_pairs(lists, scores, scores, grouping, top)
    save_graph(saved, "lists", lists)
    if (order := grouping.order) is not None and order is not scores:
        save_graph(saved, "order", _with_ranked_pairs(order.nearest(top), order, scores, grouping, top))
    for place, system in enumerate(outcome.also):
        save_graph(saved, f"also {place}", system.lists(scores.size, top))
    inferred = grouping.inferred or grouping
    if (links := inferred.links) is not None:
        saved.write_groups(
            "links", links.starts, match=links.matches, probability=links.probabilities, **links.evidence
        )
    saved.write("state", pl.DataFrame({"key": outcome.keys, "group": inferred.labels}))
    grouped = np.flatnonzero(np.bincount(inferred.labels)[inferred.labels] > 1).astype(np.int32)
    saved.write("groups", pl.DataFrame({"group": inferred.labels[grouped], "row": grouped}).sort("group", "row"))
    saved.write("rows", pl.DataFrame({"row": outcome.rows_by_key}))
    saved.write("ids", outcome.songs.select("id").with_row_index("row").select("id", "row").sort("id"))
    saved.write("inferred", outcome.inferred)
    saved.write(
        "skipped", pl.DataFrame(outcome.collection.skipped, {"path": pl.String, "reason": pl.String}, orient="row")
    )
    if outcome.held:
        saved.write("held", pl.DataFrame(outcome.held, orient="row"))
    if outcome.notes is not None:
        saved.write("notes", outcome.notes)
    if outcome.sources is not None:
        saved.write("sources", outcome.sources)


def save_sets(store: Store, outcome: Outcome, set_aside: list[Run]) -> None:
    """Write the rest, and make this the library's result."""
    saved = SavedRun(store, outcome.run)
    with store.transaction():
        saved.write("songs", outcome.songs)
        members = outcome.songs.select("set").with_row_index("row").drop_nulls()
        saved.write("members", members.select("set", "row").sort("set", "row"))
        store.update(run=outcome.run, set_aside=set_aside)
        store.tables.keep_runs([run.token for run in (outcome.run, *set_aside)])


def save_copy(store: Store, outcome: Outcome, top: int) -> None:
    """Make this the library's result, with the set ids that the user has already seen."""
    with store.transaction():
        save_scores(store, outcome, top)
        lasting_set_ids(store, outcome.keys, outcome.songs["set"], are_final=True)
        save_sets(store, outcome, [])
        note_reported(store, outcome.keys, outcome.songs)


def _with_ranked_pairs(lists: Graph, values: Scores, scores: Scores, grouping: Grouping, top: int) -> Graph:
    """The lists and the ranking's other pairs, so that the ranking can be had again with no matrix."""
    queries, matches = [lists.queries], [lists.matches]
    distances = [lists.distances]
    for block in ranked_blocks(scores, grouping, top):
        is_new = lists.lookup(block.query, block.match, either_way=False) == np.inf
        queries.append(block.query[is_new])
        matches.append(block.match[is_new])
        distances.append(values.between(queries[-1], matches[-1]))
    return Graph.from_pairs(lists.size, *map(np.concatenate, (queries, matches, distances)))


def saved_vectors(saved: SavedRun) -> tuple[np.ndarray, np.ndarray]:
    """The embeddings as they were given, and where each song's start."""
    starts, vectors = saved.read_groups("vectors")
    return vectors["values"].to_numpy(), starts


def embedding_scores(saved: SavedRun, vectors: np.ndarray, starts: np.ndarray) -> EmbeddingScores:
    """The scores of a run's own vectors, with the lists that it found if they are many."""
    space = saved_space(saved)
    scores = EmbeddingScores(space.placed(vectors), space, starts, vectors)
    if len(vectors) > WHOLE_ROWS_UP_TO:  # Fewer are searched again, which gives the model their whole rows.
        graph = saved_graph(saved)
        scores.adopt(max(saved.run.depth or 0, int(graph.lengths.min())), graph)
    return scores


def links_of(starts: np.ndarray, table: pl.DataFrame) -> Links:
    columns = {column.name: column.to_numpy(writable=True) for column in table}
    return Links(starts, columns.pop("match"), columns.pop("probability"), columns)


def saved_outcome(saved: SavedRun) -> Outcome:
    """A whole result as it now stands."""
    run, songs, state, inferred = saved.run, saved.songs(), saved.read("state"), saved.read("inferred")
    decided, vectors, links = saved.decisions_in_force(), None, None
    scores: Scores
    if "vectors" in saved:
        vectors, starts = saved_vectors(saved)
        scores = embedding_scores(saved, vectors, starts)
    else:
        scores = ListScores(saved_graph(saved))
        scores.top_similarity = run.top_similarity
    if "links" in saved:
        links = links_of(*saved.read_groups("links"))
    order = ListScores(saved_graph(saved, "order")) if "order" in saved else None
    found = Grouping(state["group"].to_numpy(writable=True), links, None, order, run.sets_first, run.parameters)
    grouping = replace(found, labels=labels_of(songs), inferred=found)
    if links is not None:
        known = constraints(decided, inferred, len(songs), run.method)
        grouping = replace(
            grouping, links=settled(links, known), confidence=songs["confidence"].to_numpy(writable=True)
        )
    audio_root = Path(run.root) if run.root and run.kind == "audio" else None
    described = songs.drop(VERDICT_COLUMNS, strict=False)
    collection = Collection(described, scores, run.description, saved.read("skipped").rows(), audio_root)
    keys, rows_by_key = state["key"].to_numpy(), saved.read("rows")["row"].to_numpy()
    sources = saved.read("sources") if "sources" in saved else None
    return Outcome(
        run, collection, grouping, songs, keys, rows_by_key, decided, inferred, sources, vectors,
        [_saved_system(saved, place) for place in range(len(run.also))], saved_vector_model(saved),
        saved.read("notes") if "notes" in saved else None,
        [Held(*row) for row in saved.read("held").rows()] if "held" in saved else [],
    )  # fmt: skip


def _saved_system(saved: SavedRun, place: int) -> System:
    lists = ListScores(saved_graph(saved, f"also {place}"))
    return System(saved.run.also[place], lists, np.arange(lists.size), lists)
