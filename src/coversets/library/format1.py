"""What the first release stored, in today's form.

Its features, scores and files stay in their tables. Its songs, set ids, decisions and vectors are moved here, and the
result folder's files give back the rest of its result where they are still there.
"""

import io
import json
import os
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.core import layout
from coversets.core.collection import Collection, Grouping, Links
from coversets.core.errors import InputError
from coversets.core.graph import Graph
from coversets.core.paths import id_of
from coversets.core.scores import ListScores, Scores
from coversets.inputs.labels.ids import rows_of
from coversets.inputs.loaded import Loaded
from coversets.inputs.results import SavedResult, read_result, read_run, read_sets
from coversets.library.changes import note_reported
from coversets.library.columns import note_columns
from coversets.library.files import file_records
from coversets.library.outcome import Outcome, inferred_pairs, labels_of, songs_table
from coversets.library.registry import Registry
from coversets.library.saving import save_copy
from coversets.library.set_ids import lasting_set_ids
from coversets.library.settings import Reading, Run
from coversets.library.store import Store
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.neighbours.space import Space


def convert(store: Store) -> None:
    """Fill the tables of format 2 from those of format 1."""
    try:
        settings = {name: json.loads(value) for name, value in store.rows("SELECT name, value FROM settings")}
        catalogue = pl.read_parquet(io.BytesIO(data)) if (data := _blob(store, "catalogue")) else None
        kind = settings.get("reading", {}).get("kind")
        reading = Reading(**settings["reading"]) if kind in ("audio", "chroma") else None
        scores = _embedding_scores(store, settings["vectors"]) if kind == "embeddings" else None
    except (ValueError, KeyError, TypeError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise store.damaged() from error
    store.update(reading=reading, last_set=settings.get("last set", 0))
    if catalogue is None:
        return
    sources, root = (catalogue.select("digest"), None) if reading is None else _sources(store, catalogue)
    naming = "paths" if root else "given" if catalogue["id"].dtype == pl.String else "rows"
    run = Run(
        uuid.uuid4().hex,
        kind,
        naming,
        str(root) if root else None,
        kind,
        reading=reading,
        sameness=settings.get("sameness", 1),
    )
    if scores is not None:
        run = replace(run, **{name: settings["vectors"][name] for name in ("metric", "depth", "changed")})
    registry = Registry(store)
    keys = registry.enrol_all(catalogue["id"], catalogue["digest"], is_given=naming == "given" and reading is None)
    _convert_decisions(store, registry)
    registry.save()
    rows_by_key = registry.rows_by_key(keys, is_given=False)
    run, collection, grouping, songs, inferred = _result(store, run, catalogue, sources, scores)
    if "year" in songs:
        note_columns(store, keys, songs.select("year"))
    vectors = None if scores is None else _unplaced(scores.vectors, scores.space)
    save_copy(store, Outcome(run, collection, grouping, songs, keys, rows_by_key, [], inferred, sources, vectors), 1)


def _blob(store: Store, name: str) -> bytearray:
    return bytearray().join(part for (part,) in store.rows("SELECT data FROM blobs WHERE name = ? ORDER BY part", name))


def _embedding_scores(store: Store, settings: dict[str, Any]) -> EmbeddingScores:
    vectors, starts, list_starts, matches, distances, *space = (
        np.frombuffer(_blob(store, f"vectors {index}"), kind).reshape(shape)
        for index, (kind, shape) in enumerate(settings["arrays"])
    )
    size = len(starts) - 1
    for edges, total in ((starts, len(vectors)), (list_starts, len(matches))):  # They have no checksum.
        if edges[0] or edges[-1] != total or (np.diff(edges) < 0).any() or ((matches < 0) | (matches >= size)).any():
            raise store.damaged()
    scores = EmbeddingScores(vectors, Space(settings["metric"], *space), starts)
    scores.adopt(settings["depth"], Graph(list_starts, matches, distances, np.zeros(size, bool)))
    return scores


def _unplaced(placed: np.ndarray, space: Space) -> np.ndarray:
    """Vectors that the space puts where these are. Format 1 kept no others, and cosines need no lengths."""
    if not len(space.directions):
        return (placed + space.centre).astype(placed.dtype)
    centre, directions = space.centre.astype(placed.dtype), space.directions.astype(placed.dtype)
    rays = (
        placed + (placed @ directions.T * (space.shrinkage / (1 - space.shrinkage)).astype(placed.dtype)) @ directions
    )
    along, squares = rays @ centre, np.einsum("ij,ij->i", rays, rays)
    # From the centre, each ray goes out to the unit sphere.
    reach = (np.sqrt(along**2 + squares * (1 - centre @ centre)) - along) / np.where(squares > 0, squares, 1)
    return (centre + reach[:, None] * rays) * (squares > 0)[:, None]


def _sources(store: Store, catalogue: pl.DataFrame) -> tuple[pl.DataFrame, Path | None]:
    """Each recording's digest, file and tags, and the folder that the ids are paths in."""
    found = defaultdict[bytes | None, list[tuple[str, Path | None, str | None]]](list)
    for encoded, record in file_records(store).items():
        path = Path(os.fsdecode(encoded))
        found[record.digest].append((id_of(path, None), path, record.tags))
    rows = []
    root: Path | None = None
    for name, digest in catalogue.select("id", "digest").iter_rows():
        fitting = [each for each in found[digest] if each[0].endswith(f"/{name}")]
        _, file, tags = max(fitting, key=lambda each: bool(each[1] and each[1].exists()), default=("", None, None))
        rows.append((digest, file and os.fsencode(file), tags))
        root = file.parents[name.count("/")] if file else root
    return pl.DataFrame(rows, {"digest": pl.Binary, "path": pl.Binary, "tags": pl.String}, orient="row"), root


def _convert_decisions(store: Store, registry: Registry) -> None:
    known = store.rows("SELECT a, a_digest, b, b_digest, same FROM known")
    songs = list(dict.fromkeys(end for row in known for end in (row[:2], row[2:4])))
    table = pl.DataFrame(songs, {"id": pl.String, "digest": pl.Binary}, orient="row")
    names = table["id"].cast(registry.songs["id"].dtype, strict=False)
    names = table["id"] if names.has_nulls() else names
    keys = registry.recognise(names, table["digest"])
    absent = np.flatnonzero(keys < 0)
    keys[absent] = registry.reserve(names[absent])
    registry.set_digests(keys[absent], table["digest"][absent])
    key_of = dict(zip(songs, keys.tolist(), strict=True))
    rows = ((key_of[row[:2]], key_of[row[2:4]], row[4]) for row in known)
    store.write_each("INSERT INTO decisions (a, b, same) VALUES (?, ?, ?)", rows)


def _result(
    store: Store, run: Run, catalogue: pl.DataFrame, sources: pl.DataFrame, scores: Scores | None
) -> tuple[Run, Collection, Grouping, pl.DataFrame, pl.DataFrame]:
    """The result as its files have it, or if they are gone or of another run, its sets alone."""
    ids, labels, size = catalogue["id"], labels_of(catalogue), len(catalogue)
    sets = catalogue["set"].cast(pl.Int64)
    if (files := _matching_files(store, catalogue)) is None:
        scores = scores or ListScores(Graph.from_pairs(size, *np.zeros((3, 0))))
        grouping, inferred = Grouping(labels), inferred_pairs()
        songs = ids.to_frame().hstack(songs_table(run, ids.to_frame(), scores, grouping, inferred, None))
        return run, Collection(ids.to_frame(), scores, run.description), grouping, songs.with_columns(sets), inferred
    ends, facts = (files.ranking["query"].to_numpy(), files.ranking["match"].to_numpy()), read_run(files.folder)
    run = replace(run, description=facts.get("input", run.description), method=facts.get("method", "auto"))
    scores = scores or ListScores(Graph.from_pairs(size, *ends, files.ranking["distance"].to_numpy()))
    grouping = Grouping(labels)
    if files.ranking["probability"].count():
        both = np.concatenate(ends), np.concatenate(ends[::-1]), -np.tile(files.ranking["probability"].to_numpy(), 2)
        graph = Graph.from_pairs(size, *both)
        links = Links(graph.starts, graph.matches, -graph.distances.astype(np.float32))
        grouping = Grouping(labels, links)
    songs = files.songs
    if "set_kind" not in songs:  # Only recordings had copies.
        songs = songs.with_columns(duplicate_of=None, set_kind=pl.when(sets.is_not_null()).then(pl.lit("covers")))
    songs = songs.with_columns(
        ids, sets, pl.col("confidence").cast(pl.Float32, strict=False), pl.col("is_original") == "1",
        pl.col("duplicate_of").cast(ids.dtype, strict=False),
    )  # fmt: skip
    later = {"original_probability": pl.Float32, "original_reason": pl.String, "set_flag": pl.String}
    songs = songs.with_columns(pl.lit(None, kind).alias(name) for name, kind in later.items())
    copies = np.column_stack([np.arange(size), rows_of(songs["duplicate_of"], ids)])
    inferred = inferred_pairs(copy=copies[copies[:, 1] >= 0])
    return run, Collection(ids.to_frame(), scores, run.description), grouping, songs, inferred


def _matching_files(store: Store, catalogue: pl.DataFrame) -> SavedResult | None:
    with suppress(InputError):
        expected = catalogue.select(pl.col("id", "set").cast(pl.String))
        files = read_result(store.folder, expected["id"])
        return files if "confidence" in files.songs and files.songs.select("id", "set").equals(expected) else None
    return None


def adopt_sets(store: Store, loaded: Loaded, *, add: bool) -> None:
    """Take the set ids and years from a result that the first release found in a matrix or lists, with no library."""
    if store.settings.run is not None or not (store.folder / layout.RUN).exists():
        return
    facts = read_run(store.folder)
    if "format" in facts or not facts.get("input", "").startswith(("a ", "neighbour lists")):
        return
    if add:
        raise InputError(f"{store.folder}: has a result, but not its scores: run once on all of them, without --add")
    if "reported" in store.tables or not loaded.has_given_ids or not (store.folder / layout.SETS).exists():
        return
    songs = read_sets(store.folder).with_columns(pl.col("set").cast(pl.Int64, strict=False))
    if songs["id"].is_in(loaded.songs["id"].cast(pl.String).implode()).any():
        numbers = songs["id"].cast(loaded.songs["id"].dtype, strict=False)
        songs, registry = songs if numbers.has_nulls() else songs.with_columns(numbers), Registry(store)
        with store.transaction():
            keys = registry.enrol_all(songs["id"], None, is_given=True)
            registry.save()
            lasting_set_ids(store, keys, songs["set"], are_final=True)
            note_reported(store, keys, songs)
            if "year" in songs:
                note_columns(store, keys, songs.select("year"))
