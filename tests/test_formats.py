import contextlib
import json
import pickle

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import coversets
from coversets.inputs.labels.works import labels_for
from coversets.inputs.loaded import Lists, Matrix, Vectors
from coversets.inputs.sources import load
from tests.conftest import partition, planted, run_cli

DISTANCES, WORKS = planted(8, 3, 8)
DISTANCES, SIZE = DISTANCES.round(4), 32
IDS = ["007", "NA", "Beyoncé [live]", "a b", *(f"s{row:02}" for row in range(4, SIZE))]
NEAREST = np.argsort(DISTANCES, axis=1, kind="stable")[:, :11]
PAIRS = [(IDS[query], IDS[match], DISTANCES[query, match]) for query in range(SIZE) for match in NEAREST[query]]
VECTORS = np.random.default_rng(0).normal(size=(SIZE, 5)).round(4)


def table(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def named_rows(values):
    return [[name, *row] for name, row in zip(IDS, values, strict=True)]


def mirex(queries):
    lines = ["My system", *(f"{index}\t{name}" for index, name in enumerate(IDS, 1))]
    return (
        table([[line] for line in lines])
        + table([["Q/R", *range(1, SIZE + 1)], *([query + 1, *DISTANCES[query]] for query in queries)], "\t").rstrip()
    )


TEXTS = {
    "bare.csv": table(DISTANCES),
    "spaces.txt": table(DISTANCES, " "),
    "named.csv": table([["", *IDS], *named_rows(DISTANCES)]),
    "corner.tsv": table([["id", *IDS], *named_rows(DISTANCES)[::-1]], "\t"),
    "from_r.csv": table([IDS, *named_rows(DISTANCES)]),
    "header.csv": table([IDS, *DISTANCES]),
    "rows.csv": table(named_rows(DISTANCES)),
    "pandas.csv": pd.DataFrame(DISTANCES).to_csv(),
    "pandas_no_index.csv": pd.DataFrame(DISTANCES).to_csv(index=False),
    "lists.csv": table([["query", "match", "distance"], *PAIRS]),
    "scores.csv": table([["Query ID", "Neighbor", "score"], *((a, b, round(1 - d, 4)) for a, b, d in PAIRS)]),
    "mirex.txt": mirex(range(SIZE)),
    "queries.txt": mirex(range(0, SIZE, 2)),
    "sparse.txt": "My system\n"
    + table(([IDS[q], *(f"{IDS[m]},{DISTANCES[q, m]}" for m in NEAREST[q])] for q in range(SIZE)), "\t"),
    "run.trec": table(
        ([a.replace(" ", "%20"), "Q0", b.replace(" ", "%20"), 1, -d, "coversets"] for a, b, d in PAIRS), " "
    ),
}
VECTOR_TEXTS = {
    "bare.csv": table(VECTORS),
    "rows.tsv": table(named_rows(VECTORS), "\t"),
    "header.csv": table([["track_id", *"abcde", "year", "work"], *([*row, 1999, 5] for row in named_rows(VECTORS))]),
    "id_last.csv": table([[*"abcde", "ID"], *([*vector, name] for name, vector in zip(IDS, VECTORS, strict=True))]),
    "numbered.csv": table([row + 100, *vector] for row, vector in enumerate(VECTORS)),
}
SAVINGS = {
    "plain": lambda text: text.encode(),
    "mark and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "empty rows": lambda text: (text.replace("\n", "\n\n", 3) + "\n\n").encode(),
}
SPREADSHEET_SAVINGS = {
    "semicolons": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "title": lambda text: ("Results of 3 May\n\n" + text).encode(),
    "spaces": lambda text: text.replace(",", ", ").encode(),
    "trailing commas": lambda text: text.replace("\n", ",,\n").encode(),
}
CASES = [
    (name, saving) for name in TEXTS for saving in SAVINGS | (SPREADSHEET_SAVINGS if name.endswith(".csv") else {})
]


def assert_is_the_collection(source, least_pairs=10 * SIZE, **options):
    result = coversets.find(source, **options)
    ranking = result.ranking(SIZE).drop_nulls("distance")
    rows = {name: IDS.index(name) if name in IDS else int(name) for name in result.ids}
    first, second = (ranking[end].replace_strict(rows, return_dtype=pl.Int64) for end in ("query", "match"))
    assert len(ranking) >= least_pairs and len(rows) == SIZE
    assert np.ptp(ranking["distance"].to_numpy() - DISTANCES[first, second]) < 1e-3


@pytest.mark.parametrize(("name", "saving"), CASES)
def test_text_scores_read_the_same_however_they_were_saved(tmp_path, name, saving):
    (path := tmp_path / f"[a] {name.upper()}").write_bytes((SAVINGS | SPREADSHEET_SAVINGS)[saving](TEXTS[name]))
    assert_is_the_collection(path)


@pytest.mark.parametrize("saving", SAVINGS | SPREADSHEET_SAVINGS)
@pytest.mark.parametrize("name", VECTOR_TEXTS)
def test_tables_of_embeddings(tmp_path, name, saving):
    text = VECTOR_TEXTS[name].replace("\t", ",") if saving in SPREADSHEET_SAVINGS else VECTOR_TEXTS[name]
    (path := tmp_path / name).write_bytes((SAVINGS | SPREADSHEET_SAVINGS)[saving](text))
    loaded = load(path)
    assert isinstance(loaded, Vectors) and (loaded.values == VECTORS).all()
    assert loaded.songs["id"][2] == {"bare.csv": 2, "numbered.csv": "102"}.get(name, "Beyoncé [live]")


def test_binary_files_and_python_objects(tmp_path):
    near = np.take_along_axis(DISTANCES, NEAREST, axis=1)
    sparse = scipy.sparse.csr_array((near.ravel(), NEAREST.ravel(), np.arange(SIZE + 1) * 11))
    lists = pl.DataFrame(PAIRS, ["query", "match", "distance"], orient="row")
    np.savez(tmp_path / "one.npz", anything=DISTANCES, ids=IDS)
    np.savez_compressed(tmp_path / "faiss.npz", D=near, I=NEAREST)
    scipy.sparse.save_npz(tmp_path / "sparse.npz", sparse)
    lists.write_parquet(tmp_path / "[x].parquet")
    for name, options in (("serra_Ds.h5", {}), ("packed_Ds.h5", {"compression": "gzip"})):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("qmax", data=(2 - DISTANCES) * (1 - np.eye(SIZE)), dtype="f4", **options)
            file["dmax"] = np.zeros((SIZE, SIZE))
    for path in tmp_path.iterdir():
        assert_is_the_collection(path)
    frames = (
        lists,
        lists.lazy(),
        pd.DataFrame(lists.to_dict(as_series=False)),
        pd.DataFrame(DISTANCES, IDS, IDS),
        pl.DataFrame(DISTANCES),
    )
    for source in (sparse, (near, NEAREST), (NEAREST, 1 - near), DISTANCES.astype(">f4"), DISTANCES.tolist(), *frames):
        assert_is_the_collection(source)
    assert_is_the_collection(np.where(DISTANCES > 0.9, np.nan, DISTANCES), kind="distance")
    column = pl.DataFrame({"id": IDS, "embedding": VECTORS.tolist()})
    assert (load(column).values == VECTORS).all() and load(column).songs["id"].to_list() == IDS


def test_one_name_in_two_unicode_forms_is_one_song(tmp_path):
    for name in ("lists.csv", "named.csv"):
        (tmp_path / name).write_text(TEXTS[name].replace("\u00e9", "e\u0301", 1), encoding="utf-8")
        assert_is_the_collection(tmp_path / name)


@pytest.mark.parametrize("name", ["拎炽慈泵" * 4, "\x1b[32mCafé\x1b[0m", "Диси", "é"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_short_tables_keep_their_letters(tmp_path, name, encoding):
    (tmp_path / "labels.csv").write_bytes(f"id,work\n007,x\n{name},x\n".encode(encoding))
    assert labels_for(pl.Series(["007", name]), tmp_path / "labels.csv")["work"].to_list() == [0, 0]


def test_float32_files_are_mapped(tmp_path):
    np.save(tmp_path / "in.npy", DISTANCES.astype(np.float32))
    assert isinstance(load(tmp_path / "in.npy").values, np.memmap)


def test_similarities_are_never_taken_for_distances(tmp_path):
    assert load(1 - DISTANCES).similarity and load(-DISTANCES).similarity and not load(DISTANCES).similarity
    np.save(path := tmp_path / "acoss.npy", (2 - DISTANCES) * (1 - np.eye(SIZE)))
    for unclear in (path, np.random.default_rng(0).random((20, 20))):
        with pytest.raises(coversets.InputError, match="--kind"):
            load(unclear)
    assert "look like similarities" in run_cli("find", path, "--kind", "distance", "-o", tmp_path / "out").err
    assert run_cli("find", path, "--kind", "similarity", "-o", tmp_path / "out").err == ""
    shuffled = pl.DataFrame(
        [pair for pair in PAIRS if pair[0] != pair[1]][:20], ["query", "match", "score"], orient="row"
    ).sample(20, shuffle=True, seed=0)
    with pytest.raises(coversets.InputError, match="--kind"):
        load(shuffled)


def test_queries_by_collection_scores_only_the_queries(tmp_path):
    (path := tmp_path / "queries.txt").write_text(TEXTS["queries.txt"], encoding="utf-8")
    measures = coversets.evaluate(path, dict(zip(IDS, WORKS, strict=True)))
    assert (measures["map"], measures["queries"] + measures["queries_without_cover"]) == (1, SIZE // 2)


def test_a_folder_of_segments_uses_the_nearest_two(tmp_path):
    segments = np.random.default_rng(0).normal(size=(9, 40))
    np.save(tmp_path / "a.npy", segments[0])
    np.save(tmp_path / "b.npy", segments[1:6])
    for start in range(3):
        np.save(tmp_path / f"c-\u2581start-{start * 135}.npy", segments[6 + start])
    ranking = coversets.find(tmp_path, metric="cosine").ranking()
    assert ranking.filter(query="b.npy", match="c")["distance"].item() == pytest.approx(
        cdist(segments[1:6], segments[6:], "cosine").min()
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "0,1,2\n1,0,3,4\n2,3,0\n", "line 2: 4 cells"),
        ("m.csv", "0,1,2\n1,0,3\n\n2,3", "line 4: 2 cells"),
        ("m.csv", "0,1,2\n1,0,x\n2,3,0\n", "line 2: column 3: 'x' is not a number"),
        ("m.csv", "#DIV/0!,.1,.2,.3\n.1,0,3,4\n.2,3,0,5\n.3,4,5,0\n", "line 1: column 1: '#DIV/0!' is not a number"),
        ("m.csv", ",a,b\na,0,1\nb,1,0\nc,1,1\n", "'c' has no column"),
        ("m.csv", ",a,b\na,0,1\na,1,0\n", "line 3: the id 'a' is repeated"),
        ("e.csv", "id,x,y,z\na,1,2,3\nb,1,,3\n", "embeddings must be finite"),
        ("l.csv", "query,match,distance\na,b,0.1\n\na,,0.2\n", "line 4: the match is missing"),
        ("l.csv", "query,match,distance\na,b,0.1\na,c,far\n", "line 3: the distance 'far' is not a number"),
        ("l.csv", "query;match;distance\na;b;1,234\na;c;987\n", "line 2: .* decimal or a thousands comma"),
        ("l.csv", "query,match\na,b\n", "need a distance or a similarity column"),
        ("l.parquet", "PAR1 cut", "not a whole Parquet"),
        ("m.h5", "\x89HDF", "not a whole HDF5"),
        ("m.npz", "PK", "not a whole .npz"),
        ("m.pkl", "anything", "pickle"),
        ("m.csv", " \n", "empty"),
    ],
)
def test_bad_files_name_the_place_and_the_rule(tmp_path, name, text, message):
    (path := tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(coversets.InputError, match=f"{name}.*{message}"):
        load(path)


def test_no_file_runs_code_or_opens_another(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    (tmp_path / "a.npy").write_bytes(pickle.dumps(Trap()))
    np.savez(tmp_path / "b.npz", distances=np.array([[Trap()]]))
    DISTANCES.tofile(tmp_path / "secret")
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file.create_dataset("distances", (SIZE, SIZE), "f8", external=[(str(tmp_path / "secret"), 0, 8 * SIZE**2)])
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("distances", (10**7, 10**7), "f4", chunks=(64, 64))
    for name in ("a.npy", "b.npz", "c.h5", "huge.h5"):
        with pytest.raises(coversets.InputError, match=name):
            load(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


CLIQUES = [
    {
        "clique_id": f"C-{work}",
        "versions": [{"version_id": f"V-{name}", "youtube_video": [{"url": f"watch?v=y{name}"}]} for name in names],
    }
    for work, names in ((1, "ab"), (2, "c"))
]
LABELS = {
    "table.csv": ("Made in May\nTrack ID; Work\n007;x\nNA;x\nc;\n", ["007", "NA", "c"]),
    "list1.list": ("Song/a+LP+01\nSong/b+LP+02\nOther/c+LP+03\n", ["a+LP+01.mp3", "b+LP+02.mp3", "c+LP+03.mp3"]),
    "datacos.json": (
        json.dumps({"W_1": {"P_1": {}, "P_2": {}}, "W_2": {"P_3": {}}}),
        [f"W_hpcp/P_{number}_hpcp.h5" for number in (1, 2, 3)],
    ),
    "SHS100K-TEST": ("5\t0\n5\t1\n6\t0\n", ["5-0", "5-1", "6-0"]),
    "shs.txt": (
        "# comment\n%1,2, Title\nTRA<SEP>AR<SEP>-1\nTRB<SEP>AR<SEP>4\n%-3, Other\nTRC<SEP>AR<SEP>5\n",
        ["TRA", "TRB", "TRC"],
    ),
    "discogs.jsonl": ("".join(json.dumps(clique) + "\n" for clique in CLIQUES), ["V-a", "V-b", "V-c"]),
    "discogs-yt.json": ("".join(json.dumps(clique) + "\n" for clique in CLIQUES), ["ya.npy", "yb.npy", "yc.npy"]),
    "light.json": (json.dumps({clique["clique_id"]: clique["versions"] for clique in CLIQUES}), ["V-a", "V-b", "V-c"]),
    "qrels": ("a%20x 0 b 1\nb 0 a%20x 1\nb 0 z 0\n", ["a x", "b", "c"]),
}


@pytest.mark.parametrize("saving", ["plain", "mark and crlf", "empty rows"])
@pytest.mark.parametrize("name", LABELS)
def test_label_formats(tmp_path, name, saving):
    (path := tmp_path / name).write_bytes(SAVINGS[saving](LABELS[name][0]))
    assert partition(labels_for(pl.Series(LABELS[name][1]), path)["work"]) == partition("xxy")


def test_a_folder_per_work_is_labels(tmp_path):
    for name in (names := ["one/a.mp3", "one/b.mp3", "two/a.mp3", "loose.mp3"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert partition(labels_for(pl.Series(names), tmp_path)["work"]) == partition("xxyz")


@st.composite
def damaged(draw, data):
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)) | st.integers(0, 60))
        insert = draw(
            st.binary(max_size=3) | st.sampled_from([b"\n", b",", b'"', b"\t", b" ", b"\r", b"inf", b"-", b"1e999"])
        )
        data[start : start + draw(st.sampled_from([0, 1, 5, 300, 10**6]))] = insert
    return bytes(data)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    np.save(folder / "a.npy", DISTANCES)
    np.savez(folder / "a.npz", distances=DISTANCES, ids=IDS)
    scipy.sparse.save_npz(folder / "s.npz", scipy.sparse.csr_array(DISTANCES), compressed=False)
    pl.DataFrame(PAIRS, ["query", "match", "distance"], orient="row").write_parquet(folder / "a.parquet")
    texts = TEXTS | {f"v{name}": text for name, text in VECTOR_TEXTS.items()}
    return folder, {path.name: path.read_bytes() for path in sorted(folder.iterdir())} | {
        name: text.encode() for name, text in texts.items()
    }


@settings(max_examples=1500)
@given(data=st.data())
def test_a_damaged_score_file_gives_a_result_or_our_error(samples, data):
    folder, contents = samples
    name = data.draw(st.sampled_from(list(contents)))
    (folder / name).write_bytes(data.draw(damaged(contents[name])))
    with contextlib.suppress(coversets.InputError):
        loaded = load(folder / name)
        assert len(loaded.songs) == (
            loaded.graph.size
            if isinstance(loaded, Lists)
            else len(loaded.values)
            if isinstance(loaded, Matrix | Vectors)
            else len(loaded.items)
        )


@settings(max_examples=600)
@given(data=st.data())
def test_a_damaged_label_file_gives_a_result_or_our_error(samples, data):
    text, ids = LABELS[name := data.draw(st.sampled_from(list(LABELS)))]
    (path := samples[0] / name).write_bytes(data.draw(damaged(text.encode())))
    with contextlib.suppress(coversets.InputError):
        assert len(labels_for(pl.Series(ids), path)) == 3


@pytest.mark.parametrize("space", [" ", "\t", "   ", "\u00a0"])
def test_any_white_space_parts_the_fields_of_a_run(tmp_path, space):
    (path := tmp_path / "run").write_text("a Q0 b 1 5 x\n a Q0 c 2 3 x \n".replace(" ", space), encoding="utf-8")
    assert set(coversets.find(path).ranking().filter(query="a").select("match", "distance").rows()) == {
        ("b", 0),
        ("c", 2),
    }
