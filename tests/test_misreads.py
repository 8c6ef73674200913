"""Tables and arrays as their tools really write them, which once gave wrong results with no warning."""

import sqlite3

import faiss
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import coversets
from coversets.inputs.recordings.chroma_files import read_chroma
from coversets.inputs.scores import lists
from coversets.inputs.sources import load
from coversets.inputs.tables import text
from coversets.library import database
from tests.conftest import catalogue, made_up_chroma, nearest_lists, partition, record, run_cli

VECTORS, IDS, WORKS = catalogue()
TRUTH, LISTS = partition(WORKS, IDS), nearest_lists(VECTORS, IDS)
FRAME = pd.DataFrame(VECTORS.astype(float).round(4)).add_prefix("e")
NAMED = FRAME.assign(id=IDS)


def found(source, **options):
    result = coversets.find(source, **options)
    return partition(result.labels, result.ids)


FRAMES = {
    "shuffled": NAMED.sample(frac=1, random_state=0),
    "filtered, with no ids": FRAME.set_index(FRAME.index * 2 + FRAME.index // 7),
    "ids as a nameless index": FRAME.set_index(IDS),
    "ids as a named index": FRAME.assign(isrc=IDS).set_index("isrc"),
    "a named index beside ids": NAMED.assign(batch=np.arange(200) % 7).set_index("batch"),
    "from dask": NAMED.assign(__null_dask_index__=np.arange(200) % 50),
    "with text": NAMED.assign(genre="pop", added=pd.Timestamp("2020-01-01"), title="1999", isrc=IDS[::-1] + "x"),
    "a vector column": pd.DataFrame({"id": IDS, "moods": [["sad"]] * 200, "v": list(FRAME.to_numpy())}).iloc[::-1],
}


@pytest.mark.parametrize("form", ["frame", "parquet", "csv"])
@pytest.mark.parametrize("name", FRAMES)
def test_indexes_and_text_are_no_values(tmp_path, name, form):
    source = frame = FRAMES[name]
    if form == "csv" and name in ("a vector column", "a named index beside ids"):
        frame = NAMED  # Text has no lists, and does not say what was an index.
    if form != "frame":
        getattr(frame, f"to_{form}")(source := tmp_path / f"a.{form}")
    loaded = load(source)
    rows = np.arange(200) if "no ids" in name else IDS.searchsorted(loaded.songs["id"].to_list())
    np.testing.assert_allclose(loaded.values, FRAME.to_numpy()[rows])


def test_parts_go_in_the_order_of_their_numbers(tmp_path):
    for number, part in enumerate(np.array_split(VECTORS, 12)):
        pl.DataFrame(part).write_parquet(tmp_path / f"part.{number}.parquet")
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        np.testing.assert_array_equal(load(source).values, VECTORS)
    record(tmp_path / "_Incoming/a.wav", 1, 1)
    assert load(tmp_path).kind == "audio"


def test_ids_that_are_the_row_numbers_in_another_order_name_the_rows():
    order = np.random.default_rng(0).permutation(200)
    assert found(VECTORS, ids=order) == partition(WORKS, map(str, order))


def searched(index, queries, ids=None):
    if ids is None:
        index.add(VECTORS)
    else:
        (index := faiss.IndexIDMap(index)).add_with_ids(VECTORS, ids)
    return index.search(queries, 11)


@pytest.mark.parametrize("index", [faiss.IndexFlatL2, faiss.IndexFlatIP])
@pytest.mark.parametrize("scale", [1, 7000])
def test_a_search_with_ids_of_its_own(index, scale):
    ids = np.random.default_rng(0).permutation(200) * scale
    assert found(searched(index(64), VECTORS, ids)) == partition(WORKS, ids.tolist())
    assert found(searched(index(64), VECTORS, ids), ids=IDS.tolist()) == TRUTH


def test_a_search_for_some_of_the_songs():
    asked = np.arange(60, 200, 2)
    distances, indices = searched(faiss.IndexFlatL2(64), VECTORS[asked])
    loaded = load((distances, indices), ids=IDS.tolist())
    names, graph = loaded.songs["id"].to_numpy(), loaded.graph
    assert set(names) == set(IDS) and set(zip(names[graph.queries], names[graph.matches], strict=True)) == {
        (IDS[query], IDS[match]) for query, row in zip(asked, indices, strict=True) for match in row[1:]
    }
    with pytest.raises(coversets.InputError, match="which song it is for"):
        load((distances[:, 1:], indices[:, 1:]))


def test_a_searchs_arrays_in_two_files_or_of_a_binary_index(tmp_path):
    index, bits = (
        faiss.IndexBinaryFlat(512),
        np.packbits(VECTORS @ np.random.default_rng(0).normal(size=(64, 512)) > 0, 1),
    )
    index.add(bits)
    for number, arrays in enumerate([searched(faiss.IndexFlatL2(64), VECTORS), index.search(bits, 11)]):
        (folder := tmp_path / str(number)).mkdir()
        files = [folder / "z.npy", folder / "a.npy"]
        for file, array in zip(files, arrays, strict=True):
            np.save(file, array)
        np.savez(tmp_path / "both.npz", *arrays[::-1])
        for source in (arrays[::-1], files, folder, tmp_path / "both.npz"):
            assert found(source, ids=IDS) == TRUTH


@pytest.mark.parametrize("arrays", [[VECTORS @ VECTORS.T] * 3, [VECTORS[:90], VECTORS[90:]]])
def test_whole_collections_are_not_taken_for_tracks(tmp_path, arrays):
    for number, array in enumerate(arrays):
        np.save(tmp_path / f"{number}.npy", array)
    with pytest.raises(coversets.InputError, match="whole collection"):
        load(sorted(tmp_path.iterdir()))
    assert len(load(tmp_path, kind="embeddings").songs) == len(arrays)


@pytest.mark.parametrize("last", ["orphan,,", "orphan,-1,3.4e38", "orphan,,\nTotal,,", "orphan,,\nSum,2000,{total}"])
def test_a_track_with_no_match_is_lone_and_a_total_is_none(tmp_path, last):
    (path := tmp_path / "lists.csv").write_text(LISTS.write_csv() + last.format(total=LISTS["distance"].sum()))
    assert found(path) == TRUTH | {frozenset(["orphan"])}


def test_a_track_that_only_the_ids_name_is_lone():
    assert found(LISTS, ids=["orphan", *IDS]) == TRUTH | {frozenset(["orphan"])}
    numbered = LISTS.with_columns(pl.col("query", "match").str.slice(1).cast(pl.Int64) + 1)
    assert found(numbered, ids=["orphan", *IDS]) == TRUTH | {frozenset(["orphan"])}
    assert found(numbered, ids=range(201)) == partition([-1, *WORKS])


def test_totals_around_a_table_of_numbers(tmp_path):
    matrix = pd.DataFrame((1 - VECTORS @ VECTORS.T).round(3), IDS, IDS)
    matrix["Total"] = matrix.sum(axis=1)
    for table in (matrix, FRAME.set_index(IDS)):
        pd.concat([table, table.sum().to_frame("Total").T]).to_csv(tmp_path / "a.csv")
        assert found(tmp_path / "a.csv") == TRUTH
    FRAME.set_index(np.r_[IDS[:-1], ["Total"]]).to_csv(tmp_path / "a.csv")
    assert load(tmp_path / "a.csv").songs["id"][-1] == "Total"


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize(
    "table",
    [
        LISTS.select(track_id="query", neighbor_id="match", cosine=1 - pl.col("distance")),
        LISTS.select(
            weight=pl.col("distance") * 0, cosine=1 - pl.col("distance"), track_id="query", neighbor_id="match"
        ),
        LISTS.select(pl.col("query", "match").str.slice(1).cast(pl.Int64), cosine=1 - pl.col("distance")).rename(
            {"query": "track_id", "match": "neighbor_id"}
        ),
    ],
)
def test_columns_names_the_roles(tmp_path, form, table):
    getattr(table, f"write_{form}")(path := tmp_path / f"a.{form}")
    assert "--columns" in run_cli("find", path, "-o", tmp_path / "out").err
    roles = "query=track_id, match=Neighbor ID,similarity=cosine"
    assert "Found 40 sets holding 120" in run_cli("find", path, "--columns", roles, "-o", tmp_path / "out").out
    assert "no column 'cos'" in run_cli("find", path, "--columns", "score=cos", "-o", tmp_path / "out").err
    assert run_cli("find", path, "--columns", "left=cosine", "-o", tmp_path / "out").status == 2


def test_columns_picks_the_ids_and_the_vectors():
    table = pl.DataFrame({"id": range(200), "isrc": IDS, "mood": VECTORS[::-1], "clews": VECTORS})
    with pytest.raises(coversets.InputError, match="mood, clews"):
        load(table)
    assert found(table, columns={"id": "isrc", "embedding": "clews"}) == TRUTH


@pytest.mark.parametrize("kind", ["distance", "embeddings"])
def test_the_inputs_own_map_is_the_inputs_however_sets_csv_is_sorted(tmp_path, kind):
    vectors = VECTORS + np.random.default_rng(0).normal(size=(200, 3)) @ VECTORS[:3]
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    expected, labels = (
        coversets.evaluate(1 - units @ units.T, WORKS, kind="distance")["map"],
        dict(zip(IDS, WORKS, strict=True)),
    )
    source = vectors if kind == "embeddings" else 1 - units @ units.T
    result = coversets.find(source, kind=kind, ids=IDS, top=199, output=tmp_path)
    before = coversets.evaluate(tmp_path, labels)
    pl.read_csv(tmp_path / "sets.csv").sort("confidence").write_csv(tmp_path / "sets.csv")
    assert coversets.evaluate(tmp_path, labels) == coversets.evaluate(tmp_path, WORKS) == before
    assert before["input_map"] == pytest.approx(expected) == coversets.evaluate(result, labels)["input_map"]
    assert expected < 0.9


@pytest.mark.parametrize(("yes", "no"), [("1.00", "0.00"), ("1,0", "0,0"), ("x", ""), ("1E+00", "0"), ("TRUE", "No")])
def test_yes_and_no_in_any_spelling(yes, no):
    result, is_first = coversets.find(VECTORS, ids=IDS), pl.Series(WORKS).is_first_distinct().to_numpy()

    def hits(values):
        return coversets.evaluate(result, pl.DataFrame({"id": IDS, "work": WORKS, "original": values}))["originals"]

    assert hits(np.where(is_first, yes, no)) == hits(is_first) != []
    with pytest.raises(coversets.InputError, match="row 1: original must be 1 or 0, not 'maybe'"):
        hits(["maybe"] * 200)


def test_a_no_break_space_is_part_of_an_id(tmp_path):
    (tmp_path / "run").write_text(
        "a\u00a0b Q0 c 1 5 x\nc Q0 a\u00a0b 1 5 x\nc Q0 d 2 1 x\nd Q0 a\u00a0b 1 1 x\n", "utf-8"
    )
    (tmp_path / "qrels").write_text("c 0 a\u00a0b 1\n", "utf-8")
    assert coversets.evaluate(tmp_path / "run", tmp_path / "qrels")["map"] == 1


def test_ids_with_spaces_around_them_read_back(tmp_path):
    chromas = dict(zip([" a", "a", "b ", "=c", "d\ne", "f"], made_up_chroma(6, frames=120)[0].values(), strict=True))
    coversets.find(chromas, kind="chroma", known=[(" a", "f", 1)], output=tmp_path / "a")
    coversets.export(tmp_path / "a", tmp_path / "known.csv", format="decisions")
    coversets.find(
        chromas, kind="chroma", known=tmp_path / "known.csv", ids=tmp_path / "a/sets.csv", output=tmp_path / "b"
    )
    assert coversets.Library(tmp_path / "b").decisions().rows() == [(" a", "f", 1)]
    coversets.export(tmp_path / "b", tmp_path / "sets.parquet", format="parquet-sets")
    assert pl.read_parquet(tmp_path / "sets.parquet")["id"].to_list() == list(chromas)


def test_mirex_lists_with_more_commas_and_with_no_query(tmp_path):
    pairs = LISTS.group_by("query", maintain_order=True).agg(pl.format("{},{},", "match", "distance").str.join("\t"))
    (path := tmp_path / "a.txt").write_text("System\n" + "".join(f"{a},\t{b}\n" for a, b in pairs.rows()) + "orphan\n")
    assert found(path) == TRUTH | {frozenset(["orphan"])}
    path.write_text("System\n\ta,0.1\n")
    with pytest.raises(coversets.InputError, match="line 2: the query is missing"):
        load(path)


def test_sonic_annotators_times_in_samples(tmp_path):
    rows = np.column_stack([2048 * np.arange(50), np.random.default_rng(0).random((50, 12))])
    np.savetxt(tmp_path / "a.csv", rows, ["%d", *["%.3f"] * 12], ",")
    assert read_chroma(tmp_path / "a.csv").rate == 44_100 / 2048


def test_acoss_raw_matrix_and_an_hdf5_file_that_is_still_open(tmp_path):
    similarities = (VECTORS @ VECTORS.T + 1) * (1 - np.eye(200, dtype=np.float32))
    similarities.tofile(tmp_path / "Serra09_x_qmax_dmat")
    assert found(tmp_path / "Serra09_x_qmax_dmat", ids=IDS) == TRUTH
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["similarity"] = similarities
        assert found(tmp_path / "a.h5", ids=IDS) == TRUTH


def test_the_limits_guard_every_way_in(tmp_path, monkeypatch):
    monkeypatch.setattr(lists, "MAX_ROWS", 99)
    queries = pd.DataFrame(VECTORS[:5] @ VECTORS.T, IDS[:5], IDS)
    for source in (LISTS, searched(faiss.IndexFlatL2(64), VECTORS), scipy.sparse.csr_array(VECTORS[:64]), queries):
        with pytest.raises(coversets.InputError, match="the limit is 99"):
            load(source)
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1000)
    (tmp_path / "a.csv").write_text(LISTS.write_csv() + "x" * 1000 + ",b,1\n")
    with pytest.raises(coversets.InputError, match="line 2002: longer than the limit"):
        load(tmp_path / "a.csv")


def test_a_share_that_cannot_lock_is_not_called_busy(tmp_path, monkeypatch):
    def refusing(*_, **__):
        error = sqlite3.OperationalError("database is locked")
        error.sqlite_errorcode = sqlite3.SQLITE_BUSY
        raise error

    with database.sole_writer(tmp_path), pytest.raises(coversets.BusyError):
        coversets.find(VECTORS, output=tmp_path)
    monkeypatch.setattr(sqlite3, "connect", refusing)
    with pytest.raises(coversets.StorageError, match="cannot lock"):
        coversets.find(VECTORS, output=tmp_path)
